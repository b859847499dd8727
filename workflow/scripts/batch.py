"""Runs a batch of trials, and stores each result as it comes: batch.py PLAN

A trial's .json file records what was measured, and an .npz file beside it holds what was found.
Every status is stored, but only "ok" replaces an intact "ok" record, and "crashed" replaces no
intact result.
A trial's status file says how it ended in this run, so that a restarted batch resumes.
"""

import gc
import json
import platform
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from freshness import ChangedError, Freshness
from loading import ROOT
from outlierbench.system.files import atomic_output
from outlierbench.system.hardware import describe_machine
from planning.fingerprints import algorithm_sources, harness_sources
from planning.stored import CHECKSUM_KEY, RAN_OUT, compute_checksum, is_measured, read_record
from trials.worker import Worker

from results import FORMAT_VERSION

Settings = dict[str, Any]


class PlannedTrial(NamedTuple):
    spec: Settings
    file: Path
    status_file: Path
    smaller: list[Path]

    @property
    def data(self) -> Path:
        return Path("data/prepared", self.spec["data"])

    @property
    def log_file(self) -> Path:
        return self.status_file.with_suffix(".log")

    def is_finished(self) -> bool:
        """Return whether an earlier attempt of this run's job has stored a result."""
        status = read_record(self.status_file).get("status")
        return status not in (None, "crashed") and is_measured(self.file)


class AlgorithmRun:
    """The trials of one algorithm with one set of parameters, which share a worker."""

    def __init__(self, trials: list[PlannedTrial], shared: Settings, retry_count: int) -> None:
        self._trials, self._shared, self._retry_count = trials, shared, retry_count
        self._worker, self._freshness = Worker(shared["limits"]), Freshness()
        self._is_checked = False

    def run(self) -> None:
        with self._worker:
            for together in _sharing_a_search(self._trials):
                if trials := [trial for trial in together if not self._is_settled(trial)]:
                    self._run_together(trials, self._retry_count)

    def _is_settled(self, trial: PlannedTrial) -> bool:
        """Stores its record if that is clear without running it."""
        if error := read_record(trial.data / "facts.json").get("error"):
            trial.log_file.write_text(f"See logs/prepare/{trial.data.name}.log\n")
            self._store(trial, {"status": "crashed", "error": error})
            return True
        if ran_out := [r for r in map(read_record, trial.smaller) if r.get("status") in RAN_OUT]:
            # It is outdated whenever the trial that ran out is.
            opened = ran_out[0].get("data_opened", {}) | ran_out[0].get("opened", {})
            self._store(trial, {"status": "skipped", "opened": opened})
        return bool(ran_out)

    def _run_together(self, trials: list[PlannedTrial], retry_count: int) -> None:
        start_time = time.monotonic()
        with self._measure(trials) as (facts, array_files):
            facts["wall_seconds"] = (time.monotonic() - start_time) / len(trials)
            if facts["status"] == "ok":
                for trial, array_file in zip(trials, array_files, strict=True):
                    self._store(trial, facts, array_file)
                return
        if len(trials) > 1:  # a smaller k may still succeed
            for trial in trials:
                self._run_together([trial], retry_count)
        elif facts["status"] == "crashed" and retry_count:
            self._run_together(trials, retry_count - 1)
        else:
            self._store(trials[0], facts)

    @contextmanager
    def _measure(self, trials: list[PlannedTrial]) -> Iterator[tuple[Settings, list[Path]]]:
        """Yield the measurement, and each trial's temporary .npz file if its status is "ok"."""
        first, specs = trials[0], [trial.spec for trial in trials]
        with ExitStack() as stack:
            try:
                self._check_code(first.spec)
                measurement = self._worker.measured(specs, first.data, first.log_file)
                facts, array_files, opened_files = stack.enter_context(measurement)
                fingerprints = self._freshness.confirm(opened_files)
            except ChangedError as error:
                facts, array_files = {"status": "crashed", "error": str(error)}, []
            if facts["status"] != "crashed":
                facts["opened"] = fingerprints
            yield facts, array_files

    def _check_code(self, spec: Settings) -> None:
        if not self._is_checked:
            try:
                sources = algorithm_sources(spec["class"], spec["file"])
            except FileNotFoundError:
                raise ChangedError(spec["file"]) from None
            self._freshness.expect_code(spec["file"] or spec["class"], spec["code"], sources)
            self._freshness.expect_code("the harness", spec["harness"], harness_sources())
            self._freshness.expect_versions(spec["packages"])
            self._is_checked = True

    def _store(self, trial: PlannedTrial, facts: Settings, array_file: Path | None = None) -> None:
        if "error" in facts:
            with trial.log_file.open("a") as log:
                print(facts["error"], file=log)
        keeps_previous_result = _should_keep_result(trial.file, facts["status"])
        if not keeps_previous_result:
            record = {"format_version": FORMAT_VERSION, "spec": trial.spec, **self._shared}
            record |= read_record(trial.data / "facts.json")
            record |= {"dataset_rows": record.get("rows")} | facts
            if array_file:
                with ZipFile(array_file) as archive:
                    record[CHECKSUM_KEY] = compute_checksum(archive)
            _replace_result(trial.file, record, array_file)
        [repeat] = facts.get("repeats", [{}])
        status = {
            "status": facts["status"],
            "error": facts.get("error"),
            "seconds": repeat.get("seconds"),
            "wall_seconds": facts.get("wall_seconds", 0),
            "keeps_previous_result": keeps_previous_result,
        }
        with atomic_output(trial.status_file) as temporary_path:
            temporary_path.write_text(json.dumps(status))


def _should_keep_result(record_file: Path, new_status: str) -> bool:
    """Return whether the result in `record_file` takes precedence over one with `new_status`."""
    if new_status == "ok" or not is_measured(record_file):
        return False
    return new_status == "crashed" or read_record(record_file)["status"] == "ok"


def _replace_result(record_file: Path, record: Settings, array_file: Path | None) -> None:
    """Write both files before renaming either, so that an interruption keeps the previous pair."""
    stored_array_file = record_file.with_suffix(".npz")
    with ExitStack() as stack:
        temporary_record = stack.enter_context(atomic_output(record_file))
        if array_file:
            shutil.move(array_file, stack.enter_context(atomic_output(stored_array_file)))
        temporary_record.write_text(json.dumps(record))
    if not array_file:
        stored_array_file.unlink(missing_ok=True)


def _sharing_a_search(trials: list[PlannedTrial]) -> list[list[PlannedTrial]]:
    """Those that may share a search and differ only in k come together, and all others alone."""
    groups = defaultdict(list)
    for trial in trials:
        but_k = trial.spec | {"params": trial.spec["params"] | {"k": None}}
        groups[json.dumps(but_k if trial.spec["shares_search"] else trial.spec)].append(trial)
    return list(groups.values())


def _provenance() -> dict[str, str]:
    commit = ""
    if (ROOT / ".git").exists() and shutil.which("git"):
        describe = ["git", "-C", str(ROOT), "describe", "--always", "--dirty", "--exclude=*"]
        commit = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    packages = [
        f"{name} {version(name)}" for name in ("outlierbench", "numpy", "numba", "scikit-learn")
    ]
    return {
        "commit": commit,
        "versions": ", ".join([f"Python {platform.python_version()}", *packages]),
        "machine": describe_machine(),
        "date": datetime.now(UTC).strftime("%Y-%m-%d"),
    }


def run_batch(plan: Settings) -> None:
    shared = {"limits": plan["limits"], **_provenance()}
    for group in plan["groups"]:
        trials = [
            PlannedTrial(spec, Path(file), Path(status_file), list(map(Path, smaller_files)))
            for spec, file, status_file, smaller_files in group
        ]
        for file in trials[0].file, trials[0].status_file:
            file.parent.mkdir(parents=True, exist_ok=True)
        unfinished_trials = [trial for trial in trials if not trial.is_finished()]
        AlgorithmRun(unfinished_trials, shared, plan["retry_count"]).run()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("The trials were stopped."))
    run_batch(json.loads(Path(sys.argv[1]).read_bytes()))
    gc.freeze()  # or the collections at exit would traverse all imported modules
