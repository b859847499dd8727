"""Pays, before the timed fit, the costs that only a process's first fit has."""

import time
import traceback
from collections.abc import Callable
from copy import copy
from typing import Any

from outlierbench.engines import Engine, LocalEngine
from outlierbench.neighbors.compiling import load_kernels

from trials.adapters import detect

_SAMPLE_ROWS = 300, 3000  # the second is for a detector that fails on the first
_IDLE_SECONDS, _MOST_WAITS = 0.02, 50


def load_kernels_everywhere(engine: Engine, spec: dict[str, Any]) -> None:
    """This process has them from the one that it was forked from."""
    if spec["engine"] == "spark":
        with engine.job() as job:
            for key in range(engine.workers):
                job.send(key)
            job.run(lambda task: load_kernels())


def warm_up_engines(engine: Engine, spec: dict[str, Any]) -> list[Engine]:
    """The first is never paced, and fills the cache of kernels for other processes.

    Those of mrjob last for one task, so that is all that can be done for them.
    """
    unpaced = LocalEngine(engine.nodes)
    return [unpaced, engine] if spec["engine"] == "spark" else [unpaced]


def wait_until_idle() -> None:
    """BLAS's threads spin for a while after they start or work, and would slow the timed fit."""
    for _ in range(_MOST_WAITS):
        used = time.process_time()
        time.sleep(_IDLE_SECONDS)
        if time.process_time() - used < _IDLE_SECONDS / 10:
            return


def detect_sample(
    new_detector: Callable[[], Any], table: Any, new: Any, spec: dict[str, Any]
) -> None:
    """A failure is only logged, since the detector may need more rows than a sample has."""
    counts = [spec["params"].get(name) for name in ("k", "top", "n_neighbors")]
    least = max((count for count in counts if isinstance(count, int)), default=0)
    for rows in _SAMPLE_ROWS:
        try:
            # Copies, because a detector may write to its input.
            samples = [copy(each[: least + rows]) for each in (table, new) if each is not None]
            detect(new_detector(), *samples)()
            return
        except Exception:
            print(f"The warm-up on {least + rows} rows failed.", flush=True)
            traceback.print_exc()
