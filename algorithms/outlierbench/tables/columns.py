"""Chooses the columns to detect on. Every engine and interface makes its choice here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from outlierbench.errors import InputError
from outlierbench.tables.column_names import is_pandas_index
from outlierbench.tables.column_summary import ColumnSummary, ColumnType
from outlierbench.tables.identifiers import is_named_id, is_row_counter


class Choice(NamedTuple):
    """What the user asked for."""

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    label: str | None = None
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    decimal: str = "."
    last_row: str | None = None  # "data" or "total", where it looks like a total
    categories: Sequence[str] = ()

    @property
    def as_text(self) -> list[str]:
        """The columns in which 07 and 7.0 are not the same as 7."""
        return [*self.keep, *self.categories, *([self.label] if self.label else [])]

    def candidates(
        self, names: Sequence[str], extras: Sequence[str] = (), own: Sequence[str] = ()
    ) -> list[str]:
        """The columns to use if they can be. Checks every name that the user gave.

        `own` are the output's columns beyond the usual three.
        """
        label, known = [self.label] if self.label else [], set(names)
        for name in [*self.columns, *self.ignore, *self.keep, *self.categories, *label]:
            if name not in known:
                raise InputError(f"there is no column {name!r}; there are {listed(names)}")
        if self.label in self.columns:
            raise InputError(f"column {self.label!r} cannot be both the label and in --columns")
        if clash := {"row", "score", "outlier", *own} & {name.lower() for name in self.keep}:
            raise InputError(f"cannot keep {min(clash)!r}: the output has such a column of its own")
        chosen = dict.fromkeys(self.columns or [name for name in names if name not in extras])
        return [name for name in chosen if name not in (*self.ignore, *label)]


class ChosenColumns(NamedTuple):
    widths: dict[str, int]  # the columns that are used, and how many numbers a row has in each
    left: list[str]
    ids: list[str]  # those among the left that are ids or row counters

    @property
    def features(self) -> list[str]:
        """A name for each number of a row."""
        return [
            name if width == 1 else f"{name}[{item}]"
            for name, width in self.widths.items()
            for item in range(width)
        ]

    def column_of(self, feature: int) -> str:
        return [name for name, width in self.widths.items() for _ in range(width)][feature]

    def describe(self) -> str:
        used = [n if w == 1 else f"{n} (a vector of {w})" for n, w in self.widths.items()]
        left = [f"{name} (an id)" if name in self.ids else name for name in self.left]
        text = f"Used {len(used)} column(s): {listed(used)}."
        return f"{text}\nLeft out {len(left)}: {listed(left, len(left))}." if left else text


def choose_columns(
    names: Sequence[str], candidates: Mapping[str, ColumnSummary], by_name: bool
) -> ChosenColumns:
    """All candidates if the user chose them `by_name`, or else those with measurements."""
    if by_name:
        used, ids = list(candidates), []
        if wrong := [name for name in used if candidates[name].type is ColumnType.OTHER]:
            raise InputError(f"column {wrong[0]!r} does not hold numbers")
    else:
        numeric = {name: each for name, each in candidates.items() if each.holds_numbers}
        integers = {name: each.integers for name, each in numeric.items() if each.integers}
        ids = [name for name in numeric if is_pandas_index(name)]
        ids += [name for name, each in integers.items() if is_named_id(name, each)]
        counters = [name for name, each in integers.items() if is_row_counter(each, each.row_count)]
        # Evenly rising values are what was measured if there is nothing else.
        if numeric.keys() - {*ids, *counters}:
            ids += counters
        used = [name for name in numeric if name not in ids]
    if not used:
        remedy = "name an id in --columns to use it" if ids else "check --delimiter"
        raise InputError(f"no numeric column is left among {listed(names)}: {remedy}")
    widths = {name: candidates[name].width for name in used}
    return ChosenColumns(widths, [name for name in names if name not in widths], ids)


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(printable(name[:60]) for name in names[:most]) + more


def printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def bad_cell(
    row: int, name: str, problem: str, line: int | None = None, of: str = ""
) -> InputError:
    """The `problem` ends where a remedy can follow. Rows are counted from 1."""
    return InputError(
        (f"line {line}: " if line else "")
        + f"row {row}, column {name[:60]!r}: {problem}"
        + f"correct the cell, or leave the column out{of} with --ignore {name[:60]!r}"
    )
