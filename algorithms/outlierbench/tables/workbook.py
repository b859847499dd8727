"""Reads a sheet of an .xlsx workbook as rows of text."""

from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL

from outlierbench.errors import InputError
from outlierbench.tables.text import HEAD_ROWS, LineAccount, TextOptions, read_rows


def read_workbook(path: Path, options: TextOptions) -> tuple[pa.Table, LineAccount, list[str]]:
    """The table, the account of the sheet's rows, and a remark if there are other sheets."""
    rows, valueless = [], set()
    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        sheet, sheets = _chosen_sheet(book, options.sheet), len(book.worksheets)
        sheet.reset_dimensions()  # some programs record too few rows
        for cells in sheet.rows:
            rows.append([_as_text(cell.value, options.decimal) for cell in cells])
            valueless |= {
                cell.coordinate
                for cell in cells
                if cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n"
            }
    if valueless:
        _refuse_uncalculated(path, sheet.title, valueless)
    margin = min((row.index(next(filter(None, row))) for row in rows if any(row)), default=0)
    width = max(map(len, rows), default=0)
    records = (
        (number, 1, (row + [""] * width)[margin:width], False)
        for number, row in enumerate(rows[options.skip :], options.skip + 1)
    )
    table, lines = read_rows(records, options, "\t", HEAD_ROWS, min(options.skip, len(rows)))
    remark = f"Read the sheet {sheet.title!r}, of {sheets}: --sheet chooses another."
    return table, lines, [remark] if sheets > 1 else []


def _chosen_sheet(book: Any, name: str | None) -> Any:
    """By default, the first visible sheet that has more numbers than a cover sheet would."""
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is not None:
        if name not in sheets:
            raise InputError(f"there is no sheet {name!r} of cells; there are {', '.join(sheets)}")
        return sheets[name]

    def rank(sheet: Any) -> tuple[bool, int]:
        rows = islice(sheet.values, HEAD_ROWS)
        with_numbers = sum(any(isinstance(value, int | float) for value in row) for row in rows)
        return sheet.sheet_state == "visible", min(with_numbers, 20)

    return max(sheets.values(), key=rank)


def _refuse_uncalculated(path: Path, name: str, valueless: set[str]) -> None:
    """A formula that was saved without its value would be read as an empty cell."""
    with closing(load_workbook(path, read_only=True)) as book:
        book[name].reset_dimensions()
        for cell in (cell for cells in book[name].rows for cell in cells):
            if cell.data_type == "f" and cell.coordinate in valueless:
                raise InputError(
                    f"cell {cell.coordinate} of the sheet {name!r} has a formula with no saved "
                    "value: open the workbook in a spreadsheet program, and save it again"
                )


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0").replace(".", decimal)
    return "" if value is None else str(value)
