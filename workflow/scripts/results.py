"""Stored results: their format versions, and what their columns are called in a figure."""

import json
import re
from pathlib import Path
from typing import Any

from outlierbench.system.files import FORMULA, atomic_output

FORMAT_VERSION = 2
# A formula behind apostrophes of its own is escaped too, so that reading restores any text.
_ESCAPED_PREFIX = f"'*{FORMULA.removeprefix('^')}"

# The only columns that may be averaged over. They are listed outermost first, since repeats on one
# dataset say nothing about other datasets.
REPLICATES = ["sample", "seed", "repeat"]

SHARES = {
    "idle_share": "Finishing spread (share)",
    "all_finite": "Only finite scores (share)",
    "flagged": "Rows flagged (share)",
    "accuracy": "Accuracy",
    "accuracy_of_none": "Flagging nothing",
    "sensitivity": "Sensitivity",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "precision_at_n": "Precision at N",
    "overlap": "Accuracy (overlap with exact)",
    "neighbor_recall": "Neighbour recall",
    "pruned": "Rows pruned (share)",
    "pruned_dense": "Pruned as dense (share)",
    "pruned_flood": "Pruned by the flood (share)",
    "pruned_isolated": "Pruned as isolated (share)",
    "pruned_near_1": "Pruned by LOF near 1 (share)",
    "sent": "Sent to the master (share)",
    "suspect_precision": "Precision of the literal rule",
}
METRICS = SHARES | {
    "seconds": "Time (s)",
    "load_seconds": "Loading (s)",
    "startup_seconds": "Start-up (s)",
    "warmup_seconds": "Warm-up (s)",
    "wall_seconds": "Whole trial (s)",
    "peak_megabytes": "Peak memory (MB)",
    "distances": "Distance evaluations",
    "rows_sent": "Traffic (rows)",
    "bytes_sent": "Traffic (bytes)",
    "megabytes_moved": "Sent by workers (MB)",
    "megabytes_carried": "State carried between stages (MB)",
    "megabytes_fetched": "Fetched from other machines (MB)",
    "overruns": "Tasks that overran their pace",
    "attempts": "Attempts",
    "load_ratio": "Largest / smallest partition",
}
LABELS = METRICS | {
    "dataset": "Dataset",
    "rows": "Rows",
    "columns": "Dimensions",
    "deviation": "Standard deviation",
    "sample": "Sample",
    "seed": "Seed",
    "nodes": "Nodes",
    "engine": "Engine",
    "algorithm": "Algorithm",
    "theta": "Threshold θ",
    "intervals": "Intervals",
    "blocks": "Blocks",
    "partitions": "Partitions",
}
NOT_SETTINGS = {
    *METRICS,
    *REPLICATES,
    *("trial", "params", "status", "error", "undefined", "most_copies", "published_roc_auc"),
    *("dataset_label", "dataset_rows", "own_dataset", "stand_in", "data_sha256", "limit_seconds"),
    *("node_kind", "share", "machines", "machine", "commit", "versions", "date", "format_version"),
    "runner",
}
_OWN_COLUMNS = (NOT_SETTINGS - {"seed"}) | {
    *("experiment", "algorithm", "dataset", "rows", "columns", "measure", "against", "protocol"),
}
PARAMETER_PREFIX = "param_"
_HIGHER_IS_BETTER = [
    *("accuracy", "sensitivity", "precision", "recall", "f1", "roc_auc", "average_precision"),
    *("precision_at_n", "overlap", "neighbor_recall", "suspect_precision", "all_finite"),
]
_LOWER_IS_BETTER = [
    *("seconds", "load_seconds", "startup_seconds", "warmup_seconds", "peak_megabytes"),
    *("distances", "rows_sent", "bytes_sent", "megabytes_moved", "idle_share", "load_ratio"),
    *("megabytes_carried", "megabytes_fetched"),
]
# The kinds of figure that have one panel for all datasets.
OVER_DATASETS = "scores", "ranks", "tradeoff", "published"
_TEXT_COLUMNS = [
    *("experiment", "algorithm", "dataset", "dataset_label", "commit", "trial", "node"),
    *("error", "undefined", "section"),
]


def column_of(parameter: str) -> str:
    """A detector's parameter may have the name of one of our columns, as `algorithm` does."""
    return PARAMETER_PREFIX + parameter if parameter in _OWN_COLUMNS else parameter


def better_of(panel: dict[str, Any]) -> str | None:
    """Whether a "higher" or a "lower" value of the panel's y is better, if that is known."""
    known = dict.fromkeys(_HIGHER_IS_BETTER, "higher") | dict.fromkeys(_LOWER_IS_BETTER, "lower")
    return panel.get("better", known.get(panel["y"]))


def read_csv(path: str | Path) -> Any:
    """Read what `write_csv` wrote, without the apostrophes that it added.

    Only an empty cell is missing, since a dataset or a method may be called NA.
    """
    import pandas as pd

    types = dict.fromkeys(_TEXT_COLUMNS, str)
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    return _replace_in_text(table, f"^'({_ESCAPED_PREFIX})", r"\1")


def read_results(*paths: str | Path) -> Any:
    import pandas as pd

    tables = [read_csv(path) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        _check_version(table["format_version"].max(), path)
    return pd.concat(tables, ignore_index=True)


def read_trial(path: Path) -> dict[str, Any]:
    """A trial's record, in the current format whichever release stored it."""
    record = json.loads(path.read_text())
    _check_version(record["format_version"], path)
    if record["format_version"] == 1:  # where the first distribution was known by its name
        for repeat in record.get("repeats", []):
            for task in repeat["tasks"]:
                task["first_distribution"] = task["stage"] == "distribute"
    return record


def _check_version(version: int, path: str | Path) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a later outlierbench: upgrade to read it")


def write_csv(table: Any, path: str | Path) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    with atomic_output(Path(path)) as draft:
        escaped_table = _replace_in_text(table, f"^({_ESCAPED_PREFIX})", r"'\1")
        escaped_table.to_csv(draft, index=False, float_format="%.10g")


def _replace_in_text(table: Any, pattern: str, replacement: str) -> Any:
    """Apply a regular expression to the table's column names and text cells."""
    table = table.replace(pattern, replacement, regex=True)
    return table.rename(columns=lambda name: re.sub(pattern, replacement, str(name)))
