"""A detector that uses the calls in the release's docs/plugins.md which its example omits."""

import numpy as np
from outlierbench.detector import Detector
from outlierbench.engines import count_distances, first_distribution
from outlierbench.shards import scatter, shard


class MedianDistance(Detector):
    """The distance to the columns' medians, which the task of key 0 computes."""

    def __init__(self, top=5, engine="local", nodes=None):
        self.top, self.engine, self.nodes = top, engine, nodes

    def _score(self, job, table):
        scatter(job, table, 2)
        scores = job.run(keep_rows, send_rows, send_centre, compute_distances)
        return np.concatenate([scores[key] for key in (0, 1)])


@first_distribution
def keep_rows(task):
    task.kept["own_rows"] = shard(task).rows


def send_rows(task):
    task.send(0, rows=task.kept["own_rows"])


def send_centre(task):
    if task.inbox:
        rows = np.concatenate([block.rows for block in task.inbox])
        for key in 0, 1:
            task.send(key, rows=np.median(rows, axis=0, keepdims=True))


def compute_distances(task):
    [block] = task.inbox
    count_distances(len(task.kept["own_rows"]))
    return np.linalg.norm(task.kept["own_rows"] - block.rows, axis=1)
