"""Turns a table that was read into the rows to detect on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Floats
from outlierbench.checks.values import unusable_cell
from outlierbench.errors import InputError
from outlierbench.system.threads import each_in_parallel
from outlierbench.tables import totals
from outlierbench.tables.cell_text import (
    describe_bad_cell,
    is_text,
    is_word,
    lists_or_text,
    looks_numeric,
)
from outlierbench.tables.column_summary import summarize
from outlierbench.tables.columns import Choice, ChosenColumns, bad_cell, choose_columns
from outlierbench.tables.formats import Source
from outlierbench.tables.header import distinct_names
from outlierbench.tables.text import LineAccount


class Body(NamedTuple):
    """A file's rows, without a total, under distinct names."""

    table: pa.Table
    lines: LineAccount | None
    extras: Sequence[str]  # see Source
    nominal: Sequence[str]

    def refuse_total(self, sums: Floats, choice: Choice) -> None:
        """If the `column_sums` show that the last row is the total of the others."""
        if choice.last_row is None and totals.adds_up(sums):
            raise _total_error(len(self.table), self.lines)


def body_of(source: Source, choice: Choice) -> Body:
    given, lines = source.table.column_names, source.lines
    table = source.table.rename_columns(names := distinct_names(given))
    if choice.last_row == "total":
        end = len(table) - max(1, totals.labelled_totals(table))
        table = table[:end]
        if lines:
            lines = LineAccount(
                lines.of_rows[:end], lines.others | {"total": list(lines.of_rows[end:])}
            )
    if not len(table):
        raise InputError("the file has no rows")
    if choice.last_row is None and totals.labelled_totals(table):
        raise _total_error(len(table), lines)
    # The first columns hold the rows' names if they have no names, as pandas and R save them.
    unnamed = next((place for place, name in enumerate(given) if name), 1)
    return Body(table, lines, [*source.extras, *names[:unnamed]], source.nominal)


def select(body: Body, choice: Choice) -> tuple[Floats, ChosenColumns]:
    """The rows' numbers, for a detector that takes nothing else."""
    names, lines = body.table.column_names, body.lines
    candidates = choice.candidates(names, body.extras)
    column_of = dict(zip(names, body.table.columns, strict=True))
    if lines:
        texts = [name for name in candidates if is_text(column_of[name].type)]
        column_of |= {name: lists_or_text(column_of[name]) for name in texts}
    found = each_in_parallel(
        lambda name: summarize(column_of[name], choice.decimal), candidates, len(body.table)
    )
    summaries = {name: summary for name, (summary, _) in zip(candidates, found, strict=True)}
    values = {
        name: each for name, (_, each) in zip(candidates, found, strict=True) if each is not None
    }
    chosen = choose_columns(names, summaries, bool(choice.columns))
    parts = [
        values[name][None] if name in values else _vectors(column_of[name], name, width)
        for name, width in chosen.widths.items()
    ]
    rows = _side_by_side(parts)
    if cell := unusable_cell(rows):
        row, feature, what = cell
        name = chosen.column_of(feature)
        first_cells = [column_of[each][0].as_py() for each in chosen.widths] if lines else []
        could_be_header = row == 0 and any(isinstance(c, str) and is_word(c) for c in first_cells)
        problem = _problem(column_of[name], row, what, could_be_header)
        if lines and what.startswith("NaN") and column_of[name].type == pa.float64():
            problem = "the cell is empty, or has a mark such as NA in place of a number; "
        raise bad_cell(row + 1, name, problem, lines.of_rows[row] if lines else None)
    body.refuse_total(totals.column_sums(rows), choice)
    return rows, chosen


def _side_by_side(parts: list[Floats]) -> Floats:
    """Rows from arrays of columns, a few at a time, so that no third copy is made."""
    rows = np.empty((parts[0].shape[1], sum(map(len, parts))))
    step = max(256, (1 << 18) // rows.shape[1])
    for start in range(0, len(rows), step):
        rows[start : start + step] = np.concatenate([p[:, start : start + step] for p in parts]).T
    return rows


def _vectors(column: pa.ChunkedArray, name: str, width: int) -> Floats:
    """A column of lists, with the rows on the last axis."""
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    if len(wrong := np.flatnonzero(lengths != width)):
        problem = f"the list has {lengths[wrong[0]]} values, and most have {width}; "
        raise bad_cell(wrong[0] + 1, name, problem)
    values = pc.list_flatten(column).cast(pa.float64(), safe=False).to_numpy()
    return values.reshape(len(column), width).T


def _problem(column: pa.ChunkedArray, row: int, what: str, could_be_header: bool) -> str:
    if is_text(column.type) and what.startswith("NaN"):
        cell = (column[row].as_py() or "").strip()
        if not (cell.isalpha() and looks_numeric(cell)):
            return describe_bad_cell(cell, could_be_header)
    return f"the value is {what}; "


def _total_error(row: int, lines: LineAccount | None) -> InputError:
    where = f"line {lines.of_rows[-1]}: " if lines else ""
    return InputError(
        f"{where}row {row}, the last, looks like the total of the others: "
        "use --last-row total to leave it out, or --last-row data to score it"
    )
