"""The critical-difference diagram."""

import math
from typing import Any

import pandas as pd
from comparison.ranking import Ranking

from plots.panels import Panel
from plots.style import Styles, axis_label, font_scale, say_not_recorded

_LINE_INCHES, _CHARACTER_INCHES = 0.15, 0.06
_BAR_SPACING = 0.55  # in lines of text
_NAMES_SHARE = 0.3  # of the width, on each side
_MOST_TICKS = 15
_INK = "#222222"


def draw_ranks(axes: Any, panel: Panel, rows: pd.DataFrame, styles: Styles) -> pd.DataFrame:
    from scikit_posthocs import critical_difference_diagram

    ranking = Ranking(panel, rows, styles)
    tests = ranking.tests()
    ranks, count = tests.mean_ranks, len(tests.mean_ranks)
    notes = [ranking.note, tests.summary]
    axes.grid(False)
    if ranks.empty:
        say_not_recorded(axes, "no ranks")
        axes.set_axis_off()
    else:
        # The library gets verdicts in place of p-values, so that its bars follow our tests, and
        # numbers in place of names, since it keeps them in sets, whose order would vary.
        alike = pd.DataFrame(0.0, range(count), range(count))
        if tests.differ is not None:
            alike = pd.DataFrame(1.0 - tests.differ.to_numpy())
        artists = critical_difference_diagram(
            ranks.reset_index(drop=True),
            alike,
            ax=axes,
            label_fmt_left="{label}",
            label_fmt_right="{label}",
            elbow_props={"color": "#777777", "linewidth": 0.6},
            marker_props={"s": 0},
            # A bar may pass a method that does not belong to it, so its members have dots.
            crossbar_props={"color": _INK, "linewidth": 1.3, "marker": "o", "markersize": 3},
        )
        _dress(axes, artists, ranks)
        axes.set_xlabel(f"Mean rank by {axis_label(panel, 'y')} (1 is best)")
        if artists["crossbars"]:
            notes.append("The dots on one bar are methods of which no two differ significantly.")
    axes.figure.remark(axes, *notes, *ranking.grid.on_missing_cells())
    return ranks.rename_axis("method").reset_index(name="mean_rank")


def _dress(axes: Any, artists: dict[str, Any], ranks: pd.Series) -> None:
    """Moves the names out to the ends of the scale, and the bars closer together."""
    first, last = math.ceil(ranks.min()) - 1, math.floor(ranks.max()) + 1
    first, last = max(1, first), max(2, min(len(ranks), last))
    ends = {"right": first - 0.02 * (last - first), "left": last + 0.02 * (last - first)}
    bars = [bar for [bar] in artists["crossbars"]]
    levels = -min((bar.get_ydata()[0] for bar in bars), default=0)
    for bar in bars:
        bar.set_ydata(_BAR_SPACING * bar.get_ydata())
    names = _wrapped_names(axes.figure, ranks)
    spacing, lowest = max(name.count("\n") + 1 for name in names), 0.0
    for label, elbow in zip(artists["labels"], artists["elbows"], strict=True):
        place, side = int(label.get_text()), label.get_horizontalalignment()
        rank, height = ranks.iloc[place], spacing * (label.get_position()[1] + levels)
        height -= _BAR_SPACING * levels
        if spacing > 1:
            text = names[place]
        else:
            name = ranks.index[place]
            text = f"{name} ({rank:.2f}) " if side == "right" else f" ({rank:.2f}) {name}"
        label.set(text=text, position=(ends[side], height), color=_INK)
        elbow.set_data([ends[side], rank, rank], [height, height, 0])
        lowest = min(lowest, height)
    axes.set(xlim=tuple(ends.values()), ylim=(lowest - 0.5, 0))
    axes.set_xticks(range(first, last + 1, math.ceil((last - first) / _MOST_TICKS)))
    axes.spines["top"].set(visible=True, bounds=(first, last))
    axes.xaxis.set_label_position("top")
    width = 2.5 + 2 * _CHARACTER_INCHES * max(len(label.get_text()) for label in artists["labels"])
    height = 0.6 + 0.25 * (len(axes.figure.axes) > 1) - _LINE_INCHES * lowest
    axes.figure.make_room(width * font_scale(), height * font_scale())


def _wrapped_names(figure: Any, ranks: pd.Series) -> list[str]:
    """In a narrow figure they take several lines, to leave room for the scale."""
    names = [f"{name} ({rank:.2f})" for name, rank in ranks.items()]
    if not figure.given_width:
        return names
    characters = _NAMES_SHARE * figure.given_width / (_CHARACTER_INCHES * font_scale())
    return ["\n".join(figure.wrapped(name, characters)) for name in names]
