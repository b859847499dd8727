"""A detector of your own, which runs on every engine: the distance from the mean row."""

from functools import partial

import numpy as np
from outlierbench.arrays import Floats
from outlierbench.detector import Detector
from outlierbench.engines import Engine, Job, Task
from outlierbench.shards import Table, scatter, shard


class CentreDistance(Detector):
    def __init__(
        self, contamination: float = 0.015, engine: str | Engine = "local", nodes: int | None = None
    ) -> None:
        self.contamination, self.engine, self.nodes = contamination, engine, nodes

    def _score(self, job: Job, table: Table) -> Floats:
        scatter(job, table, job.engine.workers)
        centre = sum(job.run(add_up).values()) / len(table)
        return np.concatenate(list(job.run(partial(measure, centre)).values()))


def add_up(task: Task) -> Floats:
    return shard(task).rows.sum(axis=0, dtype=float)


def measure(centre: Floats, task: Task) -> Floats:
    return np.linalg.norm(shard(task).rows - centre, axis=1)
