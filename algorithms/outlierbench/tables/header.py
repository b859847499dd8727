"""Finds the header among the first rows of a text file or a sheet."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

from outlierbench.errors import InputError
from outlierbench.tables.cell_text import is_missing, is_word, looks_numeric, pattern_of
from outlierbench.tables.records import Cells, Record, usual_width

_ENOUGH_ROWS = 10  # to tell what is usual in a column


class RowShape(NamedTuple):
    """What the table's rows are like."""

    width: int
    used_width: int  # without the empty cells at the end
    numeric: list[int]  # the columns that hold numbers
    patterns: dict[int, str]  # the commonest pattern of each other column

    def numbers(self, cells: Cells) -> list[str]:
        return [cell.strip() for cell in self._numeric_cells(cells) if _is_value(cell)]

    def words(self, cells: Cells) -> int:
        """How many cells have a word where the rows have numbers."""
        return sum(map(is_word, self._numeric_cells(cells)))

    def has_usual_code(self, cells: Cells) -> bool:
        """Whether a cell is a date or a code like those of the rows, which no name would be."""
        return any(
            "0" in pattern and pattern_of(cells[column]) == pattern
            for column, pattern in self.patterns.items()
            if column < len(cells)
        )

    def _numeric_cells(self, cells: Cells) -> Cells:
        return [cells[column] for column in self.numeric if column < len(cells)]


def shape_of(rows: Sequence[Cells]) -> RowShape:
    """Goes by the later half of the first rows, which has no title or header."""
    later = rows[len(rows) // 2 :]
    width = usual_width(later)
    later = [cells for cells in later if len(cells) == width]
    numeric = [
        column for column, cells in enumerate(zip(*later, strict=True)) if _holds_values(cells)
    ]
    others = set(range(width)) - set(numeric)
    patterns = {column: mode(pattern_of(cells[column]) for cells in later) for column in others}
    return RowShape(width, mode(map(used_width, later)), numeric, patterns)


def used_width(cells: Cells) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def find_header(rows: Sequence[Record], shape: RowShape, has_header: bool | None) -> Record | None:
    """The row with the columns' names, if any. What comes before it is a title."""
    if has_header is False:
        return None
    if not shape.numeric:
        return rows[0]

    def is_data(cells: Cells) -> bool:
        like_a_row = len(shape.numbers(cells)) > shape.words(cells) or shape.has_usual_code(cells)
        return len(cells) >= shape.used_width and like_a_row

    first_data = next((place for place, row in enumerate(rows) if is_data(row[2])), len(rows))
    above = rows[: min(first_data, len(rows) - 1)]
    worded = [row for row in above if shape.words(row[2]) and not shape.numbers(row[2])]
    full = [row for row in worded if _names_every_column(row[2], shape)]
    # Of several, a title is set apart by a blank line, and a row of units follows directly.
    while len(full) > 1 and full[1][0] > full[0][0] + full[0][1]:
        del full[0]
    if full:
        return full[0]
    # Names can be numbers too, as in country,2000,2005.
    for place, row in enumerate(rows[: first_data + 1]):
        below = [cells for _, _, cells, _ in rows[place + 1 :] if len(cells) == shape.width]
        could_be = len(row[2]) >= shape.used_width and not shape.has_usual_code(row[2])
        if could_be and _could_be_names(row[2], below, shape):
            if has_header or shape.words(row[2]) or _is_years_with_label(row[2], below, shape):
                return row
            if not any(len(title[2]) >= shape.used_width - 1 > 0 for title in worded):
                raise InputError(
                    f"line {row[0]}, {' '.join(row[2][:4])[:40]!r} ..., could be a header or a "
                    "row: use --header or --no-header"
                )
    if worded:
        return max(worded, key=lambda row: sum(bool(cell.strip()) for cell in row[2]))
    return rows[0] if has_header else None


def column_names(header: Record, rows: Sequence[Cells], shape: RowShape) -> Cells:
    line, _, cells, _ = header
    names = [cell.strip() for cell in cells]
    counts_rows = [row[0] for row in rows[:3]] == ["1", "2", "3"]
    if len(names) == shape.width - 1 == shape.used_width - 1 and counts_rows:
        names = ["", *names]  # R's write.table gives its row numbers no name
    if len(names) < shape.used_width or used_width(names) > shape.width:
        raise InputError(
            f"line {line}: the header, {' '.join(names)[:40]!r}, has {used_width(names)} name(s) "
            f"and the rows have {shape.used_width} cells: if it is a title use --skip, and if "
            "commas are decimal marks use --delimiter ';' --decimal ,"
        )
    return (names + [""] * shape.width)[: shape.width]


def distinct_names(names: list[str]) -> list[str]:
    """An empty or repeated name gets its column's number."""
    given, taken = set(names), dict[str, None]()
    for number, name in enumerate(names, 1):
        new = name
        while not new or new in taken or (new != name and new in given):
            new = f"{new}_{number}" if new else f"column{number}"
        taken[new] = None
    return list(taken)


def _names_every_column(cells: Cells, shape: RowShape) -> bool:
    """The first column may lack a name, as one of row names does."""
    names = (cells + [""] * shape.width)[1 : shape.used_width]
    return all(name.strip() for name in names) and used_width(cells) <= shape.width


def _holds_values(cells: Sequence[str]) -> bool:
    values = sum(map(_is_value, cells))
    return 2 * values >= len(cells) or values >= max(1, sum(map(is_word, cells)))


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) and not is_missing(cell)


def _could_be_names(cells: Cells, below: Sequence[Cells], shape: RowShape) -> bool:
    """Whether a row's numbers are in order, and unlike those below, as years or wavelengths are."""
    columns = [c for c in shape.numeric if c < len(cells) and _is_value(cells[c])]
    values = [_value(cells[column]) for column in columns]
    if not values or not _in_order(values):
        return False
    others = [[_value(row[column]) for column in columns] for row in below]
    if _are_years(values) and not any(map(_are_years, others)):
        return len(values) > 1 or any(map(is_word, cells))
    if values == list(range(len(values))) or values == list(range(1, len(values) + 1)):
        return len(values) + (values[0] == 0) > 2
    return (
        len(values) > 1 and all(map(_is_unlike, values, zip(*others, strict=True))) and bool(others)
    )


def _is_unlike(value: float, column: Sequence[float]) -> bool:
    """Whether a value lies outside a column's range, or is a whole number among fractions."""
    known = [each for each in column if not math.isnan(each)]
    if len(known) < _ENOUGH_ROWS:
        return False
    mostly_fractions = 2 * sum(each % 1 > 0 for each in known) > len(known)
    return not min(known) <= value <= max(known) or (value % 1 == 0 and mostly_fractions)


def _is_years_with_label(cells: Cells, below: Sequence[Cells], shape: RowShape) -> bool:
    """Whether it is like country,2000,2005, over numbers that are nothing like years."""
    values = [_value(cell) for row in below for cell in shape.numbers(row)]
    near_years = sum(1500 <= value <= 2300 and value % 1 == 0 for value in values)
    years = _are_years(list(map(_value, shape.numbers(cells))))
    return years and any(map(is_word, cells)) and 4 * near_years < len(values)


def _are_years(values: Sequence[float]) -> bool:
    return all(1800 <= value <= 2200 and value % 1 == 0 for value in values)


def _in_order(values: Sequence[float]) -> bool:
    steps = [after - before for before, after in pairwise(values)]
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _value(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return float("nan")
