"""The picture that outlierbench detect --plot draws."""

import textwrap
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from sklearn.decomposition import PCA

from outlierbench.arrays import Floats
from outlierbench.cli.summary import Outcome
from outlierbench.system.files import atomic_output
from outlierbench.tables.columns import printable

_MOST_POINTS = 30_000


def draw(outcome: Outcome, path: Path) -> None:
    with atomic_output(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # it is drawn as a box
        score_figure(outcome).savefig(draft, dpi=130)


def score_figure(outcome: Outcome) -> Figure:
    """A histogram of the scores, the rows projected on two dimensions, and any reasons."""
    assert outcome.plotted
    names, rows, scores, outliers = outcome.plotted
    listed = len(outcome.top) if outcome.has_reasons else 0
    below = 0.6 + 0.25 * listed if listed else 0
    figure = Figure((10, 4.2 + below), layout="constrained")
    parts: Any = figure.subfigures(2, height_ratios=[4, below]) if listed else [figure]
    histogram, projection = parts[0].subplots(1, 2)
    if listed:
        _draw_reasons(parts[1].subplots(), outcome.top.to_pylist())
    bins = _score_bins(histogram, scores)
    points = rows
    if rows.shape[1] > 2:
        names = ["First principal component", "Second principal component"]
        points = PCA(2, random_state=0).fit_transform(rows) if np.ptp(rows, axis=0).any() else rows
    elif rows.shape[1] == 1:
        names, points = [*names, "Score"], np.column_stack([rows, scores])
    kinds = {"inliers": (~outliers, "#56B4E9", "."), "outliers": (outliers, "#D55E00", "x")}
    for label, (chosen, color, marker) in kinds.items():
        some = points[chosen][:: max(1, chosen.sum() // _MOST_POINTS)]
        projection.plot(
            *some.T[:2], marker, color=color, markersize=4, label=label, rasterized=True
        )
    heights, colors = (
        [np.clip(scores[kind[0]], bins[0], bins[-1]) for kind in kinds.values()],
        [kind[1] for kind in kinds.values()],
    )
    histogram.hist(heights, bins.tolist(), stacked=True, log=True, color=colors)
    histogram.set(xlabel="Score", ylabel="Rows")
    for axis in histogram.xaxis, histogram.yaxis:
        axis.set_major_formatter("{x:.7g}")
        axis.set_minor_formatter(NullFormatter())
    projection.set_xlabel(names[0], parse_math=False)
    projection.set_ylabel(names[1], parse_math=False)
    projection.legend()
    sampled = f" (a sample of {len(rows):,} is drawn)" if len(rows) < outcome.rows else ""
    figure.suptitle(f"{outcome.flagged:,} outliers among {outcome.rows:,} rows{sampled}")
    return figure


def _score_bins(histogram: Axes, scores: Floats) -> Floats:
    """Where a few scores are far higher than the rest, the axis becomes logarithmic."""
    low, high = scores.min(), scores.max()
    if low > 0 and high > 30 * low:
        histogram.set_xscale("log")
        if high < 1000 * low:
            histogram.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        return np.geomspace(low, high, 60)
    if low < 0 and high > 30:
        histogram.set_xscale("asinh")
        powers = 10.0 ** np.arange(0, np.log10(high), np.ceil(np.log10(high) / 4))
        histogram.set_xticks([0, *powers])
        return np.sinh(np.linspace(np.arcsinh(low), np.arcsinh(high), 60))
    return np.histogram_bin_edges(scores.round(9), 60)


def _draw_reasons(axes: Axes, top: list[dict[str, Any]]) -> None:
    axes.set_axis_off()
    lines = [("Rank", "Row", "Score", "Reason")]
    for each in top:
        reason = textwrap.shorten(printable(each["reason"]), 120, placeholder=" ...")
        lines.append((each["rank"], f"{each['row']:,}", f"{each['score']:.4g}", reason))
    for place, line in enumerate(lines):
        style: Any = {"size": 9, "weight": "normal" if place else "bold", "parse_math": False}
        for left, side, text in zip((0.04, 0.13, 0.21, 0.23), "rrrl", line, strict=True):
            align = "right" if side == "r" else "left"
            axes.text(left, 1 - place / len(lines), text, ha=align, va="top", clip_on=True, **style)
