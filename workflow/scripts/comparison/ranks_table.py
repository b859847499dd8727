"""The mean ranks and their tests, as text."""

import pandas as pd
from markup.text_table import TableCell, TextTable
from plots.notes import on_comparison
from plots.panels import Panel
from plots.style import Styles, axis_label

from comparison.rank_tests import RankTests, p_text
from comparison.ranking import Ranking


def tabulate_ranks(
    panel: Panel, rows: pd.DataFrame, styles: Styles
) -> tuple[list[TextTable], pd.DataFrame]:
    ranking, metric = Ranking(panel, rows, styles), axis_label(panel, "y")
    tests, grid = ranking.tests(), ranking.grid
    ranks = tests.mean_ranks
    ranks = ranks.reindex([*ranks.index, *grid.means.columns.difference(ranks.index, sort=False)])
    missing = grid.means.isna().sum()[ranks.index]
    notes = [*on_comparison(rows, panel), ranking.note, tests.summary, *grid.on_missing_cells()]
    table = TextTable(f"Mean ranks by {metric}", ["Method", "Mean rank"], notes=" ".join(notes))
    for method, rank in ranks.items():
        text = "–" if pd.isna(rank) else f"{rank:.2f}"
        is_best = rank == ranks.min() and len(ranks) > 1
        table.body.append([TableCell(method), TableCell(text, bold=is_best)])
    if missing.any():
        table.header.append("Datasets without a result")
        for row, count in zip(table.body, missing, strict=True):
            row.append(TableCell(str(count)))
    numbers = pd.DataFrame({"mean_rank": ranks, "datasets": len(ranking.losses)})
    numbers = numbers.assign(missing=missing, friedman_chi2=tests.statistic, friedman_p=tests.p)
    tables = [table]
    if tests.pairwise is not None:
        tables.append(_pairwise_table(tests.pairwise, tests, metric))
        numbers = numbers.join(tests.pairwise.add_prefix("p against "))
    numbers = numbers.assign(y_name=panel["y"], note=f"{ranking.note} {tests.summary}")
    return tables, numbers.rename_axis("method").reset_index()


def _pairwise_table(p_values: pd.DataFrame, tests: RankTests, metric: str) -> TextTable:
    """The lower triangle, with the best method first."""
    methods = list(p_values)
    body = [
        [TableCell(method)]
        + [TableCell(p_text(p), bold=p < tests.alpha) for p in p_values[method].iloc[:place]]
        + [TableCell("")] * (len(methods) - 1 - place)
        for place, method in enumerate(methods)
    ]
    return TextTable(
        f"Holm-corrected p-values of the Wilcoxon tests on {metric}",
        ["Method", *methods[:-1]],
        body[1:],
        notes=f"Those below {tests.alpha:g} are in bold.",
    )
