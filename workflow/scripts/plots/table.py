"""A table with a column for each algorithm."""

from typing import Any

import pandas as pd
from markup.text_table import TableCell, TextTable

from plots.notes import notes_on
from plots.outcomes import NO_VALUE, OVERRAN, outcome
from plots.panels import Panel
from plots.pooling import groups, hidden_settings, is_timing, origins
from plots.style import Styles, axis_label, font_scale, label_of, value_text
from results import better_of

_ROW_INCHES = 0.22


def tabulate_cells(
    panel: Panel, rows: pd.DataFrame, styles: Styles
) -> tuple[list[TextTable], pd.DataFrame]:
    """The table as it is read, and a row of numbers for each cell."""
    y = panel["y"]
    by = [
        *(column for column in panel["by"] if column != "algorithm"),
        *origins(rows, is_timing(y)),
    ]
    hidden = [name for _, own in rows.groupby("algorithm") for name in hidden_settings(own, by)]
    by = list(dict.fromkeys([*by, *hidden]))
    names = {name: styles.label(name) for name in rows.algorithm}
    form = "{:,.2f}" if is_timing(y) or y not in rows or rows[y].max() < 100 else "{:,.0f}"
    cells, lines = [], []
    for settings, row in groups(rows, by):
        texts, values = dict.fromkeys(names, "–"), {}
        for algorithm, each in row.groupby("algorithm"):
            cells.append(cell := settings | {"algorithm": algorithm} | outcome(each, y))
            texts[algorithm] = NO_VALUE.get(cell["status"]) or form.format(cell["value"])
            texts[algorithm] += "*" * (OVERRAN in cell["note"])
            values[algorithm] = cell["value"]
        best = _best_of(pd.Series(values), panel)
        lines.append(
            [TableCell(value_text(value)) for value in settings.values()]
            + [TableCell(text, bold=algorithm in best) for algorithm, text in texts.items()]
        )
    numbers = pd.DataFrame(cells).sort_values([*by, "algorithm"]).drop(columns=["low", "high"])
    title = f"{axis_label(panel, 'y')} {panel.get('title', '')}".strip()
    header, notes = [*map(label_of, by), *names.values()], notes_on(rows, numbers, styles)
    return [TextTable(title, header, lines, notes=notes, names=len(by))], numbers.assign(y_name=y)


def _best_of(values: pd.Series, panel: Panel) -> pd.Index:
    """None if there is only one, or if neither more nor less of the metric is better."""
    better = better_of(panel)
    if not better or len(values) < 2:
        return values.index[:0]
    return values.index[values == (values.min() if better == "lower" else values.max())]


def draw_table(axes: Any, panel: Panel, rows: pd.DataFrame, styles: Styles) -> pd.DataFrame:
    [written], numbers = tabulate_cells(panel, rows, styles)
    text = pd.DataFrame([[cell.text for cell in row] for row in written.body], None, written.header)
    axes.set_axis_off()
    axes.set_title(axis_label(panel, "y"))
    lengths = [2 + max(map(len, [name, *column])) for name, column in text.items()]
    table = axes.table(
        text.to_numpy(),
        colLabels=text.columns,
        colWidths=lengths,
        bbox=(0, 0, 1, 1),
        cellLoc="right",
        colLoc="right",
    )
    table.auto_set_font_size(False)
    for (row, _), cell in table.get_celld().items():
        cell.visible_edges = "horizontal" if row == 0 else "B" if row == len(text) else "open"
        cell.PAD = 0.02
    scale = font_scale()
    axes.figure.make_room(0.068 * sum(lengths) * scale, _ROW_INCHES * (len(text) + 2) * scale)
    return numbers
