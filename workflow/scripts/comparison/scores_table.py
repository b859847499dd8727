"""The table of datasets by methods."""

from typing import Any

import pandas as pd
from markup.text_table import TableCell, TextTable
from plots.notes import on_comparison
from plots.outcomes import NO_VALUE
from plots.panels import Panel
from plots.style import Styles

from comparison.number_text import metric_text, metric_title
from comparison.rank_tests import ranks_of
from comparison.ranking import Ranking, sign_of
from comparison.score_grid import ScoreGrid, common_part, on_common_part


def tabulate_scores(
    panel: Panel, rows: pd.DataFrame, styles: Styles
) -> tuple[list[TextTable], pd.DataFrame]:
    ranking = Ranking(panel, rows, styles)
    grid, sign = ranking.grid, sign_of(panel)
    means = grid.means.loc[common_part(grid.means.notna())].mean()
    summary = pd.DataFrame({"Mean": means, "Mean rank": ranks_of(ranking.losses).mean()})
    summary = summary.reindex(grid.means.columns).T
    best, best_overall = _best(sign * grid.means), _best(summary.mul([sign, 1], axis=0))

    def cell(dataset: str, method: str) -> TableCell:
        if (status := grid.status.at[dataset, method]) != "ok":
            return TableCell(NO_VALUE[status])
        mean, deviation = grid.means.at[dataset, method], grid.deviations.at[dataset, method]
        spread = "" if pd.isna(deviation) else metric_text(deviation, panel)
        return TableCell(metric_text(mean, panel), spread, best.at[dataset, method])

    def overall(name: str, method: str) -> TableCell:
        if pd.isna(value := summary.at[name, method]):
            return TableCell("–")
        text = metric_text(value, panel) if name == "Mean" else f"{value:.2f}"
        return TableCell(text, bold=best_overall.at[name, method])

    methods = list(grid.means)
    remarks = {"Mean": on_common_part("Means", grid.means.notna()), "Mean rank": ranking.note}
    notes = [*on_comparison(rows, panel), *_on_cells(grid, sign), *remarks.values()]
    table = TextTable(
        metric_title(panel),
        ["Dataset", *methods],
        [[TableCell(name), *(cell(name, each) for each in methods)] for name in grid.means.index],
        [[TableCell(name), *(overall(name, each) for each in methods)] for name in summary.index],
        " ".join([*notes, *grid.on_missing_cells()]),
    )
    lines = [_line(grid, name) | _winners(best.loc[name]) for name in grid.means.index]
    lines += [
        {"dataset": name, **values.rename(_heading), "note": remarks[name]}
        | _winners(best_overall.loc[name])
        for name, values in summary.iterrows()
    ]
    return [table], pd.DataFrame(lines).assign(y_name=panel["y"])


def _best(losses: pd.DataFrame) -> pd.DataFrame:
    ranks = ranks_of(losses)
    return ranks.eq(ranks.min(axis=1), axis=0) & (losses.shape[1] > 1)


def _winners(best: pd.Series) -> dict[str, str]:
    return {"best": "; ".join(best.index[best])}


def _heading(method: str) -> str:
    is_taken = method in ("dataset", "note", "best", "y_name", "panel")
    return f"{method} (method)" if is_taken else method


def _line(grid: ScoreGrid, dataset: str) -> dict[str, Any]:
    """A row of the CSV file."""
    line: dict[str, Any] = {"dataset": dataset}
    for method, mean in grid.means.loc[dataset].items():
        missing = NO_VALUE.get(grid.status.at[dataset, method])
        line[_heading(method)] = missing or float(f"{mean:.10g}")
        line[f"{method} deviation"] = grid.deviations.at[dataset, method]
    notes = grid.notes.loc[dataset]
    return line | {"note": "; ".join(f"{name}: {note}" for name, note in notes.items() if note)}


def _on_cells(grid: ScoreGrid, sign: int) -> list[str]:
    varies = grid.deviations.notna()
    notes = ["Each cell was measured once."]
    if varies.any(axis=None):
        notes = ["Cells show the mean ± the standard deviation over seeds, samples or repeats."]
        if (grid.means.notna() & ~varies).any(axis=None):
            notes.append("One without a deviation was measured once.")
    if grid.means.shape[1] > 1:
        notes.append(f"The {'lowest' if sign > 0 else 'highest'} before rounding is in bold.")
    return notes
