"""PENL (Hung and Cheung, 2002): DB(k, r) by a block nested loop, with shards sent round a ring."""

from functools import partial

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.engines.interface import Job, Task, first_distribution
from outlierbench.neighbors import Index
from outlierbench.papers.goda.baseline import RadiusBaseline
from outlierbench.shards import Table, node_count, scatter, take_shard


class PENL(RadiusBaseline):
    """Exact DB(k, r) by a nested loop, a baseline of GODA. The scores are `DBOutlier`'s.

    Every worker gets an equal shard, whatever its speed.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours that an inlier has, not counting the row itself.
    r : float, default=1.0
        The radius, in the data's units.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Examples
    --------
    >>> PENL(k=2, r=2, nodes=2).fit([[0], [1], [2], [4], [20]]).scores_
    array([0. , 0. , 0. , 0.5, 1. ])
    """

    def _score(self, job: Job, table: Table) -> Floats:
        ring = min(node_count(job, table), len(table))
        scatter(job, table, ring)
        turns = [partial(compare_shard, self.r, ring, turn) for turn in range(ring)]
        missing = job.run(partial(distribute, self.k), *turns)
        return np.concatenate(list(missing.values())) / self.k


@first_distribution
def distribute(k: int, task: Task) -> None:
    rows, _ = take_shard(task)
    # Each row will meet itself once, so it needs one more than k.
    task.kept.update(rows=rows, missing=np.full(len(rows), k + 1))


def compare_shard(r: float, ring: int, turn: int, task: Task) -> Floats:
    """Counts the visiting shard for each row that still lacks neighbours, and passes it on."""
    rows, missing = task.kept["rows"], task.kept["missing"]
    visitor = task.inbox[0].rows if turn else rows
    if len(undecided := np.flatnonzero(missing)):
        loop = Index(visitor, search="naive", keep_order=True)
        missing[undecided] -= loop.count_within(r, missing[undecided], rows[undecided])
    if turn < ring - 1:
        task.send((task.key + 1) % ring, rows=visitor)
    else:
        task.kept.clear()
    return missing
