"""Our means beside the published ones."""

import pandas as pd
from markup.text_table import TableCell, TextTable
from plots.notes import on_comparison
from plots.panels import Panel
from plots.pooling import is_timing
from plots.style import Styles

from comparison.number_text import metric_text, metric_title
from comparison.score_grid import ScoreGrid, with_methods

_HEADER = ["Method", "Datasets", "Ours", "Published", "Difference", "Largest differences"]
_MOST_DIFFERENCES = 3
_NOTHING = "There is nothing to compare: no published value is known for these methods and data."


def tabulate_published(
    panel: Panel, rows: pd.DataFrame, styles: Styles
) -> tuple[list[TextTable], pd.DataFrame]:
    column = f"published_{panel['y']}"
    title = f"{metric_title(panel)}, ours and published"
    if column not in rows or rows[column].isna().all():
        table = TextTable(title, notes=" ".join([_NOTHING, *on_comparison(rows, panel)]))
        return [table], pd.DataFrame([{"status": "unrecorded", "note": _NOTHING}])
    rows = with_methods(rows, styles, is_timing(panel["y"]))
    rows = rows[rows.groupby("method")[column].transform("count") > 0]
    grid, published = ScoreGrid(rows, panel["y"]), rows.groupby(["method", "dataset_label"])[column]
    table, numbers, compared = TextTable(title, _HEADER, ends_in_prose=True), [], set()
    for method, ours in grid.means.items():
        cells = pd.DataFrame({"ours": ours}).assign(published=published.mean()[method])
        cells["difference"] = cells.ours - cells.published
        both = cells.dropna()
        compared.add(tuple(both.index))
        table.body.append(list(map(TableCell, [method, *_texts(both, len(cells), panel)])))
        mean = {"dataset": "Mean", **both.mean(), "note": f"over {len(both)} of {len(cells)}"}
        cells = cells.assign(status=grid.status[method], note=grid.notes[method])
        each = pd.concat([pd.DataFrame([mean]), cells.rename_axis("dataset").reset_index()])
        numbers.append(each.assign(method=method))
    notes = [
        *on_comparison(rows, panel),
        "Both means of a method are over the datasets that have both values.",
        *["These differ between methods, so rows cannot be compared."] * (len(compared) > 1),
        "A difference is ours minus the published value.",
    ]
    table.notes = " ".join([*notes, *grid.on_missing_cells()])
    columns = ["method", "dataset", "ours", "published", "difference", "status", "note"]
    return [table], pd.concat(numbers)[columns].assign(y_name=panel["y"])


def _texts(both: pd.DataFrame, datasets: int, panel: Panel) -> list[str]:
    count = str(datasets) if len(both) == datasets else f"{len(both)} of {datasets}"
    if both.empty:
        return [count, "–", "–", "–", ""]
    largest = both.difference[both.difference.abs().nlargest(_MOST_DIFFERENCES).index]
    return [
        count,
        metric_text(both.ours.mean(), panel),
        metric_text(both.published.mean(), panel),
        metric_text(both.difference.mean(), panel, "+"),
        "; ".join(f"{name} {metric_text(value, panel, '+')}" for name, value in largest.items()),
    ]
