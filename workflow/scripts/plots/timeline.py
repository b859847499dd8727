"""When each node was busy, and with which stage."""

from typing import Any

import pandas as pd

from plots.outcomes import NO_VALUE, outcome
from plots.panels import Panel
from plots.pooling import groups
from plots.series import split_series
from plots.style import COLORS, Styles, say_not_recorded, setting_text

_LEAST_SHARE = 0.03  # of the busy time, for a stage to get a colour of its own


def timeline_panels(
    panel: Panel, rows: pd.DataFrame, tasks: pd.DataFrame, styles: Styles
) -> list[tuple[Panel, pd.DataFrame]]:
    """A panel for each algorithm and setting, on the largest input that most of them finished."""
    if rows.empty:
        return [(panel, rows)]
    rows = rows.assign(rows=rows.rows.fillna(rows.rows.max()))
    failures = (rows.status != "ok").groupby(rows.rows, dropna=False).mean()
    size = failures.iloc[::-1].idxmin()
    panels = []
    for look, own in split_series(rows, styles, timed=True, x="rows"):
        first = own.sort_values("rows", key=lambda sizes: abs(sizes - size), kind="stable").iloc[0]
        panels.append((panel | {"label": look["label"], "first": first}, own))
    tasks = tasks[tasks.trial.isin([each["first"].trial for each, _ in panels])]
    busy = (tasks.end - tasks.start).groupby(tasks.stage).sum().sort_values(ascending=False)
    named = busy.index[busy > _LEAST_SHARE * busy.sum()]
    shared = {"tasks": tasks, "colors": dict(zip(named, COLORS[1:], strict=False))}
    return [(each | shared, own) for each, own in panels]


def draw_timeline(axes: Any, panel: Panel, rows: pd.DataFrame, styles: Styles) -> pd.DataFrame:
    """The first repeat of one trial. The failures of the others are listed with its numbers."""
    label, first = panel["label"], panel["first"]
    tasks = panel["tasks"][panel["tasks"].trial == first.trial]
    nodes = sorted(tasks.node.unique())
    for stage, each in tasks.groupby("stage", sort=False):
        axes.barh(
            each.node.map(nodes.index),
            each.end - each.start,
            left=each.start,
            color=panel["colors"].get(stage, "#CCCCCC"),
            edgecolor="white",
            linewidth=0.4,
            label=str(stage).replace("_", " ") if stage in panel["colors"] else "other stages",
        )
    title = f"{label}, {setting_text('rows', first.rows)}"
    axes.set_title(title if first.status == "ok" else f"{title}: {NO_VALUE[first.status]}")
    axes.set_yticks(range(len(nodes)), nodes)
    axes.set(xlabel="Time (s)", ylabel="Node", ylim=(len(nodes) - 0.4, -0.6))
    axes.set_xlim(0, panel["tasks"].end.max() if len(panel["tasks"]) else 1)
    sizes = [size | outcome(each, "seconds") for size, each in groups(rows, ["rows"])]
    failed = [size for size in sizes if size["status"] != "ok"]
    if tasks.empty and first.status == "ok":
        say_not_recorded(axes)
        failed.append({"rows": first.rows, "status": "unrecorded", "note": NO_VALUE["unrecorded"]})
    numbers = tasks[["stage", "node", "start", "end", "rows_in"]].assign(series=label)
    if failed:
        missing = pd.DataFrame(failed)[["rows", "status", "note"]].assign(series=label)
        return pd.concat([numbers.assign(rows=first.rows, status="ok"), missing])
    return numbers
