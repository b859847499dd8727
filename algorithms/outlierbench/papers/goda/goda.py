"""GODA's steps.

Wang, Zhu, Yu and Bai, Parallel Outlier Detection Algorithm in Heterogeneous Distributed
Environment, Journal of Hunan University (Natural Sciences), 2020, no. 10. docs/papers/goda.md lists
where the text had to be corrected.
"""

from functools import partial
from typing import ClassVar

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.checks.parameters import RADIUS, SEED, K, one_of, whole_number
from outlierbench.detector import Detector, scores_by_row
from outlierbench.engines.interface import Block, Engine, Job, Task, first_distribution, joined
from outlierbench.engines.routing import groups
from outlierbench.papers.goda import gddp
from outlierbench.papers.goda.gddp import Grid
from outlierbench.papers.goda.pivot import PivotOrder
from outlierbench.shards import Table, column_ranges, scatter, shard, take_shard
from outlierbench.system.tally import counting_into


class GODA(Detector):
    """Exact DB(k, r) on workers of unequal speed. The scores are `DBOutlier`'s.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours that an inlier has, not counting the row itself.
    r : float, default=1.0
        The radius, in the data's units.
    levels : int, default=4
        The number of grades into which the workers are sorted by speed.
    balance : {"gddp", "equal"}, default="gddp"
        How cells are shared among the workers. "equal" ignores their speeds, for comparison.
    seed : int, default=0
        The seed of the pivots. It changes the work, but never the result.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Attributes
    ----------
    grades_ : ndarray of int
        The measured grade of each worker.

    Examples
    --------
    >>> GODA(k=2, r=2, nodes=2).fit([[0], [1], [2], [4], [20]]).scores_
    array([0. , 0. , 0. , 0.5, 1. ])
    """

    constraints: ClassVar = {
        "k": K,
        "r": RADIUS,
        "levels": whole_number("the number of grades of workers", 1, 64),
        "balance": one_of("how cells are shared among workers", "gddp", "equal"),
        "seed": SEED,
    }

    def __init__(
        self,
        k: int = 20,
        r: float = 1.0,
        *,
        levels: int = 4,
        balance: str = "gddp",
        seed: int = 0,
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        self.k, self.r, self.levels, self.balance, self.seed = k, r, levels, balance, seed
        self.engine, self.nodes = engine, nodes

    def _score(self, job: Job, table: Table) -> Floats:
        speeds = measure_speeds(job)
        self.grades_ = gddp.grades(speeds, self.levels)
        by_speed = self.balance == "gddp"
        scatter(job, table, self.grades_.tolist() if by_speed else len(speeds))
        grid, counts = choose_grid(job, gddp.segments(self.grades_))
        job.run(partial(distribute, grid), keys=len(counts))
        if by_speed:
            assignments = gddp.first_assignments(counts, self.grades_)
        else:
            assignments = gddp.equal_assignments(counts, len(speeds))
        scheduler = gddp.CellScheduler(counts, *assignments, speeds)
        scan = partial(local_phase, grid, np.flatnonzero(counts), self.k, self.r, self.seed)
        batches = job.deal(scan, scheduler)
        answers = [batch.answer for batch in batches.values()]
        answers.append(global_phase(job, grid, batches, self.k, self.r))
        return scores_by_row(len(table), 0.0, answers)


def measure_speeds(job: Job) -> Floats:
    """Every worker runs the same test job, after one that loads its code."""
    for worker in range(job.engine.workers):
        job.send(worker)
    job.run(warm_up, speed_test)
    # The test is the last task of each key.
    seconds = {record.key: record.end - record.start for record in job.records}
    return 1 / np.maximum([seconds[worker] for worker in range(job.engine.workers)], 1e-6)


def warm_up(task: Task) -> None:
    rows = np.random.default_rng(0).random((4096, 8))
    with counting_into([]):  # these rows are not the table's
        task.kept["order"] = order = PivotOrder(rows, 0, 0.5)
        order.count_within(rows[:1], 1)


def speed_test(task: Task) -> None:
    order = task.kept.pop("order")
    with counting_into([]):
        order.count_within(order.rows(np.arange(0, 4096, 8)), 4096)


def choose_grid(job: Job, segments: int) -> tuple[Grid, Ints]:
    """The grid over the pair of columns that fills it most evenly, and its cells' counts."""
    borders = gddp.interval_borders(*column_ranges(job), segments)

    def counted(choices: list[tuple[int, ...]]) -> Ints:
        by_shard = job.run(partial(count_cells, borders, choices)).values()
        return np.sum(list(by_shard), axis=0).reshape(len(choices), -1)

    choices = gddp.candidate_axes(counted([(column,) for column in range(len(borders))]))
    counts = counted(choices)
    best = int(np.argmin(counts.var(axis=1)))
    grid = Grid(choices[best], borders[list(choices[best])])
    return grid, counts[best, np.argsort(grid.numbers, None)]


def count_cells(borders: Floats, choices: list[tuple[int, ...]], task: Task) -> Ints:
    return gddp.count_cells(shard(task).rows, borders, choices)


@first_distribution
def distribute(grid: Grid, task: Task) -> None:
    rows, ids = take_shard(task)
    for cell, chosen in groups(grid.cells_of(rows)):
        task.send(cell, rows=rows[chosen], ids=ids[chosen], cell=cell)


def local_phase(grid: Grid, occupied: Ints, k: int, r: float, seed: int, task: Task) -> Block:
    """Two scans of a batch of cells, which find its local outliers and what they lack of k.

    Those that no other batch can affect are part of the answer. The rest go to the master.
    """
    rows, rng = joined(task.inbox, "rows"), np.random.default_rng(seed)
    order = task.kept["order"] = PivotOrder(rows, int(rng.integers(len(rows))), r)
    undecided = order.first_scan(k, rng.random(len(rows)) < 0.5)
    # The second scan counts afresh, so nothing is counted twice. It also meets the row itself.
    missing = k + 1 - order.count_within(order.rows(undecided), k + 1)
    outliers, missing = undecided[missing > 0], missing[missing > 0]
    rows, ids = order.rows(outliers), joined(task.inbox, "ids")[order.order[outliers]]
    cells = {block.cell for block in task.inbox}
    doubtful = ~grid.deep_inside(rows, r)
    doubtful[doubtful] = grid.within(rows[doubtful], set(occupied.tolist()) - cells, r)
    return Block(
        rows=rows[doubtful],
        ids=ids[doubtful],
        missing=missing[doubtful],
        cells=cells,
        answer=Block(ids=ids[~doubtful], scores=missing[~doubtful] / k),
    )


def global_phase(job: Job, grid: Grid, batches: dict[int, Block], k: int, r: float) -> Block:
    """Sends each candidate to every other batch with a cell within r, and adds the counts."""
    rows, ids, missing = (joined(batches.values(), name) for name in ("rows", "ids", "missing"))
    owners = np.repeat(list(batches), [len(batch.ids) for batch in batches.values()])
    queried = {}
    for key, batch in batches.items():
        queried[key] = np.flatnonzero((owners != key) & grid.within(rows, batch.cells, r))
        job.send(key, rows=rows[queried[key]], remaining_k=missing[queried[key]])
    for key, answer in job.run(count_neighbors).items():
        missing[queried[key]] -= answer.counts
    return Block(ids=ids, scores=np.maximum(missing, 0) / k)


def count_neighbors(task: Task) -> Block:
    [queries] = task.inbox
    return Block(counts=task.kept.pop("order").count_within(queries.rows, queries.remaining_k))
