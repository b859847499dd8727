"""One metric against another, with one point for each method over all datasets."""

from typing import Any

import numpy as np
import pandas as pd
from comparison.score_grid import ScoreGrid, common_part, on_common_part, with_methods

from plots.curves import GUIDE, baseline_name, baseline_of
from plots.panels import Panel
from plots.pooling import is_timing
from plots.scales import format_ticks
from plots.style import Styles, label_of, say_not_recorded

_LONGEST_LINE = 28


def draw_tradeoff(axes: Any, panel: Panel, rows: pd.DataFrame, styles: Styles) -> pd.DataFrame:
    x, y = panel["x"], panel["y"]
    rows = with_methods(rows, styles, is_timing(x) or is_timing(y))
    across, up = ScoreGrid(rows, x), ScoreGrid(rows, y)
    usable = across.means.notna() & up.means.notna()
    datasets, methods = common_part(usable)
    points = pd.DataFrame(index=usable.columns).assign(
        x=_mean(across.means.loc[datasets, methods], x),
        value=_mean(up.means.loc[datasets, methods], y),
    )
    looks = dict(zip(rows.method, rows.look, strict=True))
    for method, point in points.dropna().iterrows():
        look = looks[method] | {"label": None, "linestyle": "", "markersize": 5}
        axes.plot(point.x, point.value, **look, zorder=3)
        name = "\n".join(axes.figure.wrapped(method, _LONGEST_LINE))
        axes.figure.point_names.append((axes, name, (point.x, point.value)))
    shown = rows[rows.dataset_label.isin(datasets)]
    baseline = pd.Series([baseline_of(panel, each) for _, each in shown.groupby("dataset")]).mean()
    if pd.notna(baseline):
        axes.axhline(baseline, label=baseline_name(panel), **GUIDE)
    axes.set(xlabel=label_of(x), ylabel=label_of(y))
    if datasets.empty:
        say_not_recorded(axes, "nothing to compare")
        axes.set_xticks([])
    else:
        for name, values in ("x", points.x), ("y", points.value):
            if name in panel.get("log", "") and values.min() > 0:
                axes.set(**{f"{name}scale": "log"})
        axes.margins(0.12)
        format_ticks(axes)
    note = on_common_part("Means", usable)
    axes.figure.remark(
        axes,
        note,
        *["Times are geometric means."] * (is_timing(x) or is_timing(y)),
        *up.on_missing_cells(),
        *across.on_missing_cells(),
    )
    points = points.assign(x_name=x, y_name=y, baseline=baseline, datasets=len(datasets))
    points["missing"] = (~usable).sum()
    return points.assign(note=note).rename_axis("method").reset_index()


def _mean(cells: pd.DataFrame, column: str) -> pd.Series:
    """The arithmetic mean of times would be little more than that of the largest dataset."""
    if is_timing(column):
        with np.errstate(divide="ignore"):
            return np.exp(np.log(cells).mean())
    return cells.mean()
