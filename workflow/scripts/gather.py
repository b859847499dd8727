"""Gathers a paper's trials into a tidy table, with a row for each repeat of each point."""

import gc
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import metrics
import numpy as np
import pandas as pd
from freshness import Freshness
from loading import SCRIPTS
from planning.sources import Sources
from task_metrics import from_tasks

from results import read_trial, write_csv

_COPIED = [
    *("status", "error", "rows", "columns", "stand_in", "node_kind", "share", "machines"),
    *("attempts", "load_seconds", "startup_seconds", "warmup_seconds", "wall_seconds"),
    "peak_megabytes",
    *("data_sha256", "commit", "versions", "machine", "date"),
]
_TASK_COLUMNS = [
    "format_version",
    "trial",
    "stage",
    "node",
    "start",
    "end",
    "cpu",
    "rows_in",
    "rows_sent",
]


def point_rows(point: dict[str, Any], file: Path) -> list[dict[str, Any]]:
    record = read_trial(file)
    spec = record["spec"]
    row = {"format_version": record["format_version"], **point}
    row |= {"repeat": spec.get("repeat", 0), "params": json.dumps(spec["params"])}
    row |= {"measure": spec["measure"], "limit_seconds": record["limits"]["seconds"]}
    row |= {name: record.get(name, row.get(name)) for name in _COPIED} | {"undefined": None}
    if spec.get("runner"):
        row["runner"] = spec["runner"]
    if spec.get("protocol"):
        row["dataset_rows"] = record.get("dataset_rows")
    if record["status"] != "ok":
        return [row | {"seconds": np.nan}]
    with _open_arrays(file.with_suffix(".npz")) as found:
        row |= metrics.from_findings(found)
        if point["against"]:
            data = Path("data/prepared", spec["data"])
            _require_usable(data, point)
            settings = point | spec["params"] | {"protocol": spec.get("protocol")}
            row |= metrics.AGAINST[point["against"]](found, data, settings)
    # A record of format version 1 holds all the repeats of its point.
    return [
        row | {"repeat": number, "seconds": repeat["seconds"]} | from_tasks(repeat["tasks"])
        for number, repeat in enumerate(record["repeats"], row["repeat"])
    ]


@contextmanager
def _open_arrays(array_file: Path) -> Iterator[Any]:
    """Name a damaged file that planning accepted: see `planning.stored.is_measured`."""
    try:
        with np.load(array_file) as arrays:
            yield arrays
    except BadZipFile as error:
        sys.exit(f"{array_file} is damaged ({error}). Delete it to measure its trial again.")
    except Exception as error:
        error.add_note(f"Raised while computing the metrics of {array_file}.")
        raise


def _require_usable(data: Path, point: dict[str, Any]) -> None:
    if error := json.loads((data / "facts.json").read_text()).get("error"):
        sys.exit(f"The results on {point['dataset']} cannot be judged, after an error in {error}")
    if point["against"] == "labels" and not (data / "labels.npy").exists():
        sys.exit(f"{point['experiment']} is against labels, but {point['dataset']} has no labels.")


def task_rows(file: Path) -> list[dict[str, Any]]:
    """The tasks of a trial's first repeat, timed from its start."""
    record = read_trial(file)
    tasks = [task for repeat in record.get("repeats", [])[:1] for task in repeat["tasks"]]
    began = min((task["start"] for task in tasks), default=0)
    shared = {"format_version": record["format_version"], "trial": file.stem}
    return [t | shared | {"start": t["start"] - began, "end": t["end"] - began} for t in tasks]


if __name__ == "__main__":
    gc.freeze()  # or each collection would traverse all imported modules
    job: Any = globals()["snakemake"]
    freshness = Freshness()
    freshness.expect_code("gather.py", job.params.code, Sources(SCRIPTS / "gather.py"))
    files = {Path(file).stem: Path(file) for file in job.params.files}
    rows = [row for point in job.params.points for row in point_rows(point, files[point["trial"]])]
    timelines = [
        point for point in job.params.points if point["experiment"] in job.params.timelines
    ]
    drawn = {point["trial"] for point in timelines}
    tasks = [row for trial in sorted(drawn) for row in task_rows(files[trial])]
    freshness.confirm([])
    write_csv(pd.DataFrame(rows), job.output.table)
    write_csv(pd.DataFrame(tasks, columns=_TASK_COLUMNS), job.output.tasks)
