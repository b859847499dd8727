"""Work, traffic and balance, from the records of a trial's tasks."""

from collections import defaultdict
from typing import Any


def from_tasks(tasks: list[dict[str, Any]]) -> dict[str, Any]:
    """Traffic counts what is sent after the stage that is marked as the first distribution."""
    if not tasks:
        return {}
    first = max((i + 1 for i, task in enumerate(tasks) if task["first_distribution"]), default=0)
    stages = defaultdict(list)
    for task in tasks[first:]:
        if task["key"] >= 0:
            stages[task["stage"]].append(task)
    metrics = {
        # A detector of someone's own may not count them.
        "distances": sum(task.get("distances", 0) for task in tasks) or None,
        "rows_sent": sum(task["rows_sent"] for task in tasks[first:]),
        "bytes_sent": sum(task["bytes_sent"] for task in tasks[first:]),
        "megabytes_moved": sum(task["bytes_sent"] for task in tasks if task["key"] >= 0) / 1e6,
        "overruns": sum(task["overran"] for task in tasks),
    }
    for kind in "carried", "fetched":  # which only the engines of a cluster count
        if total := sum(task.get(f"bytes_{kind}", 0) for task in tasks):
            metrics[f"megabytes_{kind}"] = total / 1e6
    if stages:
        longest = max(stages.values(), key=lambda stage: sum(task["cpu"] for task in stage))
        began = min(task["start"] for task in longest)
        ends = {
            task["node"]: task["end"] - began for task in sorted(longest, key=lambda t: t["end"])
        }
        metrics["idle_share"] = 1 - min(ends.values()) / max(ends.values())
    return metrics
