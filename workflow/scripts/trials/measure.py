"""What a trial does within its own process."""

import pickle
import random
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import psutil
from loading import get_raw_table_file, part_files
from outlierbench.detector import Detector
from outlierbench.engines import Engine, LocalEngine
from outlierbench.errors import InputError
from outlierbench.shards import NpyParts
from protocols import divide

from trials.adapters import Findings, detect, findings_by_k
from trials.placement import start_engine
from trials.trial_notes import Notes
from trials.warm_up import detect_sample, load_kernels_everywhere, wait_until_idle, warm_up_engines

Settings = dict[str, Any]

_MOST_ATTEMPTS = 3
# A forked process spends some milliseconds on copying the pages that its first fit touches.
_RETIMED_BELOW_SECONDS, _MOST_GAIN = 0.1, 6


def measure(
    detector_class: Any, specs: list[Settings], data: Path, folder: Path, log: Path, notes: Notes
) -> None:
    """Several specs differ only in k. What each finds is saved in the folder, under its number."""
    spec = specs[0]
    start = perf_counter()
    table, new = _tables(spec, data)
    notes.note(load_seconds=perf_counter() - start, rows=len(table))
    with ExitStack() as resources:
        start = perf_counter()
        engine, placement = start_engine(spec, log, resources)
        notes.note(startup_seconds=perf_counter() - start, **placement)

        start = perf_counter()
        load_kernels_everywhere(engine, spec)
        if spec["measure"] == "time":
            for warm in warm_up_engines(engine, spec):
                new_detector = partial(_new_detector, detector_class, spec, warm)
                with notes.under_time_limit():
                    detect_sample(new_detector, table, new, spec)
            wait_until_idle()
        notes.note(warmup_seconds=perf_counter() - start)

        new_detector = partial(_new_detector, detector_class, spec, engine)
        if spec["shares_search"]:
            with notes.under_time_limit():
                found = findings_by_k(new_detector(), table, [s["params"]["k"] for s in specs])
            repeat: Settings = {"seconds": None, "tasks": []}
        else:
            repeat, read_findings = _timed_detection(new_detector, table, new, notes)
            with notes.under_time_limit():
                found = [read_findings()]
            if spec["measure"] == "quality" and repeat["seconds"] < _RETIMED_BELOW_SECONDS:
                again, _ = _timed_detection(new_detector, *_tables(spec, data), notes)
                repeat = steadier(repeat, again)
    for number, each in enumerate(found):
        shape = (len(table if new is None else new),)
        if not np.shape(each["scores"]) == np.shape(each["outliers"]) == shape:
            raise InputError("the detector must give one score and one label for each row")
        np.savez(folder / f"{number}.npz", **each)
    notes.note(repeats=[repeat], status="ok", final_bytes=psutil.Process().memory_info().rss)


def steadier(first: Settings, again: Settings) -> Settings:
    """The second of two fits, unless it is so fast that it must have had a cached answer."""
    return again if again["seconds"] > first["seconds"] / _MOST_GAIN else first


def warm_up_for_quality(detector_class: Any, spec: Settings, data: Path, notes: Notes) -> None:
    """Once for all the trials that will be forked from this process."""
    table, new = _tables(spec, data)
    with notes.under_time_limit():
        detect_sample(partial(_new_detector, detector_class, spec, LocalEngine()), table, new, spec)


def _tables(spec: Settings, data: Path) -> tuple[Any, Any]:
    """The rows to fit, and the new rows to score if there are any."""
    if (raw_table_file := get_raw_table_file(data)).exists():
        table = pickle.loads(raw_table_file.read_bytes())
    else:
        table = NpyParts(part_files(data))
        # On a real cluster the workers read their own rows, so that the driver need not hold them.
        if spec["protocol"] or spec["engine"] == "local":
            table = np.asarray(table)
    if spec["protocol"]:
        return divide(spec["protocol"], np.load(data / "labels.npy")).tables(table)
    return table, None


def _new_detector(detector_class: Any, spec: Settings, engine: Engine) -> Any:
    # For a detector that draws from the global generators, whose state all forks would share.
    seed = spec["repeat"] + (spec["seed"] << 16)
    random.seed(seed)
    np.random.seed(seed % 2**32)
    detector = detector_class(**spec["params"])
    return detector.set_params(engine=engine) if isinstance(detector, Detector) else detector


def _timed_detection(
    new_detector: Callable[[], Any], table: Any, new: Any, notes: Notes
) -> tuple[Settings, Callable[[], Findings]]:
    for attempt in range(1, _MOST_ATTEMPTS + 1):
        notes.note(attempts=attempt)
        with notes.under_time_limit():
            detector = new_detector()
            start = perf_counter()
            read_findings = detect(detector, table, new)
            seconds = perf_counter() - start
        tasks = [asdict(task) for task in getattr(detector, "tasks_", [])]
        if not any(task["overran"] for task in tasks):
            break
    return {"seconds": seconds, "tasks": tasks}, read_findings
