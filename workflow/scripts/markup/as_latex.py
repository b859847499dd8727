r"""Tables and captions as LaTeX, for a paper to \input."""

import math
from collections.abc import Iterator
from dataclasses import replace

from markup.formulas import Formulas
from markup.latex_text import latex_text, with_definitions
from markup.text_table import TableCell, TextTable

_MOST_ROWS, _MOST_COLUMNS = 50, 18  # of one page
_MOST_ROOMY_ROWS = 30
# Widths in characters, beyond which a table spans two columns, and a long one lies on its side.
_WIDEST_COLUMN, _WIDEST_UPRIGHT = 70, 115
_MOST_LEVEL_HEADINGS = 8
# The packages that would do this (adjustbox) are not in every installation.
_SHRINK_TO_FIT = r"""\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi
\ifdim\dimexpr\ht0+\dp0>.8\textheight\sbox0{\resizebox*{!}{.8\textheight}{\usebox0}}\fi
\usebox0"""


def latex_caption(caption: str, formulas: Formulas) -> str:
    return with_definitions(f"\\caption{{{latex_text(caption, formulas)}}}\n")


def latex_tables(
    tables: list[TextTable], name: str, caption: str, formulas: Formulas, notes_in_caption: bool
) -> str:
    """A float for each table, or for each page of a large one."""
    floats = []
    for number, table in enumerate((page for each in tables for page in _pages(each)), 1):
        heading = f"{table.title}."
        if number == 1:  # its caption is the author's own, so the metric and unit go in the notes
            heading, table = caption, replace(table, notes=f"{heading} {table.notes}".strip())
        if notes_in_caption:
            heading, table = f"{heading} {table.notes}", replace(table, notes="")
        # In a paper of two columns, a wide table spans both.
        environment = "table*" if _width(table) + len(table.header) > _WIDEST_COLUMN else "table"
        lines = [
            rf"\begin{{{environment}}}[tp]",
            r"\centering",
            rf"\caption{{{latex_text(heading.strip(), formulas)}}}",
            rf"\label{{tab:{name}{f'-{number}' if number > 1 else ''}}}",
            *(_tabular(table, formulas) if table.header else []),
        ]
        if table.notes:
            notes = latex_text(table.notes, formulas)
            lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {notes}}}")
        floats.append("\n".join([*lines, f"\\end{{{environment}}}\n"]))
    needs = "% Needs \\usepackage{booktabs,graphicx}, and amsmath and amssymb for some maths.\n"
    return needs + with_definitions("\n".join(floats))


def _pages(table: TextTable) -> Iterator[TextTable]:
    """Each repeats the columns that name the rows. The notes come once, at the end."""
    row_runs = _even_runs(0, len(table.body), _MOST_ROWS)
    column_runs = _even_runs(table.names, len(table.header), _MOST_COLUMNS)
    for columns in column_runs:
        for rows in row_runs:
            is_first = (rows, columns) == (row_runs[0], column_runs[0])
            summary = table.summary if rows == row_runs[-1] else []
            yield replace(
                table,
                title=table.title if is_first else f"{table.title}, continued",
                header=table.header[: table.names] + table.header[columns],
                body=[row[: table.names] + row[columns] for row in table.body[rows]],
                summary=[row[: table.names] + row[columns] for row in summary],
                notes=table.notes if (rows, columns) == (row_runs[-1], column_runs[-1]) else "",
            )


def _even_runs(start: int, stop: int, most: int) -> list[slice]:
    if stop <= start:
        return [slice(0)]
    length = math.ceil((stop - start) / math.ceil((stop - start) / most))
    return [slice(first, first + length) for first in range(start, stop, length)]


def _width(table: TextTable) -> int:
    is_level = 0 < len(table.header) <= _MOST_LEVEL_HEADINGS
    headings = [list(map(TableCell, table.header))] if is_level else []
    columns = zip(*headings, *table.body, *table.summary, strict=True)
    return sum(max(len(cell.text + cell.deviation) for cell in column) for column in columns)


def _tabular(table: TextTable, formulas: Formulas) -> Iterator[str]:
    def line(cells: list[TableCell]) -> str:
        return " & ".join(_cell(cell, formulas) for cell in cells) + r" \\"

    is_long = len(table.body) > _MOST_ROOMY_ROWS
    is_sideways = is_long and _width(table) > _WIDEST_UPRIGHT
    columns = ["l" if table.is_text(place) else "r" for place in range(len(table.header))]
    header = [latex_text(name, formulas) for name in table.header]
    if len(header) > _MOST_LEVEL_HEADINGS:
        turn = r"\rotatebox[origin=rB]{-90}" if is_sideways else r"\rotatebox{90}"
        for place in range(table.names, len(header)):
            header[place] = rf"\multicolumn{{1}}{{c}}{{{turn}{{{header[place]}}}}}"
    yield r"\smallskip\small"
    if is_long or _width(table) > _WIDEST_UPRIGHT or len(header) > _MOST_LEVEL_HEADINGS:
        yield r"\setlength{\tabcolsep}{2.5pt}\renewcommand{\arraystretch}{.9}"
    yield rf"\sbox0{{\begin{{tabular}}{{@{{}}{''.join(columns)}@{{}}}}"
    yield from [r"\toprule", " & ".join(header) + r" \\", r"\midrule", *map(line, table.body)]
    if table.summary:
        yield from [r"\midrule", *map(line, table.summary)]
    yield from [r"\bottomrule", r"\end{tabular}}"]
    if is_sideways:
        yield r"\sbox0{\rotatebox{90}{\usebox0}}"
    yield _SHRINK_TO_FIT


def _cell(cell: TableCell, formulas: Formulas) -> str:
    text = latex_text(cell.text, formulas)
    text = rf"\textbf{{{text}}}" if cell.bold else text
    return rf"{text}$\scriptstyle\pm{{{cell.deviation}}}$" if cell.deviation else text
