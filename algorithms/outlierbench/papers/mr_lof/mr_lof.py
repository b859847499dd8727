"""MR_LOF: a grid discards dense regions on the workers, and the master scores where data is sparse.

Chen, Zhang, Li, Zhang and Liu, Design and application of outlier mining algorithm in data-intensive
computing environments, Journal of Shandong University of Technology 27(5), 2013.
docs/papers/mr_lof.md lists where the text had to be interpreted.
"""

from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.checks.parameters import number, one_of, whole_number
from outlierbench.detector import scores_by_row
from outlierbench.engines.interface import (
    Block,
    Engine,
    Job,
    Task,
    count_distances,
    first_distribution,
    joined,
)
from outlierbench.engines.routing import send_by_key
from outlierbench.neighbors import Search
from outlierbench.papers.cells import even_ranges
from outlierbench.papers.mr_lof.grid import (
    beside,
    dense_cells,
    lay_grid,
    peaks,
    ranks_in_cell,
    touching,
)
from outlierbench.papers.mr_lof.grid_detector import GridDetector
from outlierbench.papers.mr_lof.partial_lof import PartialLOF
from outlierbench.shards import Table, node_count, scatter, take_shard


class MRLOF(GridDetector):
    """An approximate LOF that scores only the rows outside a grid's dense regions.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours, not counting the row itself.
    theta : float, default=2.5
        Flag the scores above this.
    intervals : int, default=64
        The number of intervals that the grid cuts each column into.
    dense : int, default=20
        The number of rows that make a cell dense. With 0, no cell is.
    near : float, default=1.1
        If the farthest row of a group has a LOF of at most this, the others are not scored.
    blocks : int, default=8
        The number of ranges of cells, which are pruned separately.
    rules : {"repaired", "literal"}, default="repaired"
        With "literal", as in the paper, no row of a discarded cell is kept for its neighbours' LOF,
        and the rows of isolated sparse cells are flagged unchecked, with a score of twice `theta`.
    search : {"auto", "tree", "loop", "naive"}, default="auto"
        How neighbours are searched. The result is the same.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Attributes
    ----------
    pruned_ : dict
        For each pruning rule, the share of the rows that it removed. They score 1.
    suspects_ : ndarray of bool
        The rows of isolated sparse cells, which the paper reports without a check.
    sent_ : float
        The share of the rows that reached the master.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> X[7] = 30
    >>> int(MRLOF().fit(X).scores_.argmax())
    7
    """

    constraints: ClassVar = {
        "near": number("a LOF of at most this counts as near 1"),
        "blocks": whole_number("the number of ranges of cells that are pruned separately", 1),
        "rules": one_of(
            "whether the paper's pruning is followed to the letter", "repaired", "literal"
        ),
    }

    def __init__(
        self,
        k: int = 20,
        theta: float = 2.5,
        *,
        intervals: int = 64,
        dense: int = 20,
        near: float = 1.1,
        blocks: int = 8,
        rules: str = "repaired",
        search: Search = "auto",
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        super().__init__(
            k, theta, intervals=intervals, dense=dense, search=search, engine=engine, nodes=nodes
        )
        self.near, self.blocks, self.rules = near, blocks, rules

    def _score(self, job: Job, table: Table) -> Floats:
        scatter(job, table, node_count(job, table))
        grid, numbers = lay_grid(job, self.intervals)
        layout = Layout(
            grid.counts, touching(grid.cells), self.dense, self.k, self.rules == "literal"
        )
        block_of = even_ranges(grid.counts, self.blocks)
        sent = job.run(
            partial(distribute, numbers, block_of),
            partial(prune_block, layout, block_of),
            keys=self.blocks,
        ).values()
        rows, ids, cells, distances = (
            joined(sent, name) for name in ("rows", "ids", "cells", "distances")
        )
        # Step 5: with no borders left, steps 2 and 3 again.
        status = classify_cells(layout, np.ones(len(grid.counts), bool))
        kept = rows_to_keep(layout, status, cells, distances, ids)
        ids, cells, distances = ids[kept], cells[kept], distances[kept]
        scored, scores = np.zeros(len(ids), bool), np.zeros(0)
        if len(ids):
            lof = PartialLOF(rows[kept], min(self.k, len(ids) - 1), self.search)
            scored, scores = score_sparse_regions(
                lof, status, cells, distances, ids, self.k, self.near
            )
        suspects = joined(sent, "suspects")
        answers = [Block(ids=ids[scored], scores=scores)]
        answers += [Block(ids=suspects, scores=2 * self.theta)] if layout.literal else []

        self.sent_ = len(rows) / len(table)
        self.suspects_ = np.isin(np.arange(len(table)), suspects)
        self.pruned_ = {
            "flood": grid.counts[status.flooded].sum() / len(table),
            "isolated": grid.counts[status.isolated].sum() / len(table),
            "near 1": (status.remaining[cells] & ~scored).sum() / len(table),
        }
        return scores_by_row(len(table), 1.0, answers)


class Layout(NamedTuple):
    counts: Ints
    pairs: Ints  # the cells that touch
    dense: int
    k: int
    literal: bool


class CellStatus(NamedTuple):
    """One flag for each cell."""

    flooded: Flags
    isolated: Flags  # dense, with only empty neighbours
    suspect: Flags  # sparse, with only empty neighbours
    context: Flags  # discarded, but beside a sparse cell, whose LOF needs its rows

    @property
    def remaining(self) -> Flags:
        return ~(self.flooded | self.isolated)


@first_distribution
def distribute(numbers: dict[int, Ints], block_of: Ints, task: Task) -> None:
    """Step 1: each row goes to the block of its cell."""
    rows, ids = take_shard(task)
    cells = numbers[task.key][task.kept.pop("cells")]
    send_by_key(task, block_of[cells], rows=rows, ids=ids, cells=cells)


def distances_from_expectation(rows: Floats, cells: Ints) -> Floats:
    """Step 1: each row's distance from its cell's E, the mean without the Max and the Min."""
    order = np.argsort(cells, kind="stable")
    _, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
    # From the cell's first row, so that a large offset costs no precision.
    ordered = rows[order] - np.repeat(rows[order[starts]], counts, axis=0)
    total, high, low = (f.reduceat(ordered, starts) for f in (np.add, np.maximum, np.minimum))
    trimmed = (counts >= 3)[:, None]
    expectation = (total - trimmed * (high + low)) / (counts[:, None] - 2 * trimmed)
    distances = np.empty(len(rows))
    count_distances(len(rows))
    gaps = ordered - np.repeat(expectation, counts, axis=0)
    # Each in its own power of two, so that the squares of tiny gaps do not underflow.
    exponents = np.frexp(np.abs(gaps).max(axis=1))[1]
    lengths = np.linalg.norm(np.ldexp(gaps, -exponents[:, None]), axis=1)
    distances[order] = np.ldexp(lengths, exponents)
    return distances


def flood(dense: Flags, seeds: Flags, pairs: Ints) -> Flags:
    """Step 2: the dense cells that a seed reaches through dense cells."""
    links = pairs[:, dense[pairs].all(axis=0)]
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(len(dense),) * 2)
    regions = connected_components(graph, directed=False)[1]
    return np.isin(regions, regions[seeds])


def classify_cells(layout: Layout, inside: Flags) -> CellStatus:
    """Steps 2 and 3, for the cells `inside` a block. Its border cells are left alone."""
    dense = dense_cells(layout.counts, layout.dense)
    inner = inside & ~beside(~inside, layout.pairs)
    alone = inner & ~beside(np.ones_like(dense), layout.pairs)
    near_sparse = beside(~dense, layout.pairs)
    flooded = inner & flood(dense & inside, dense & inner & ~alone & ~near_sparse, layout.pairs)
    return CellStatus(flooded, alone & dense, alone & ~dense, flooded & near_sparse)


def rows_to_keep(
    layout: Layout, status: CellStatus, cells: Ints, distances: Floats, ids: Ints
) -> Flags:
    """The rows of remaining and context cells, and k + 1 from the peak of each discarded region.

    Without those, outliers around tight clusters would be compared only with each other.
    """
    if layout.literal:
        return (status.remaining & ~status.suspect)[cells]
    kept = (status.remaining | status.context)[cells]
    extra = np.flatnonzero(~kept & peaks(layout.counts, layout.pairs)[cells])
    kept[extra] = ranks_in_cell(cells[extra], distances[extra], ids[extra]) <= layout.k
    return kept


def prune_block(layout: Layout, block_of: Ints, task: Task) -> Block:
    """Steps 1 to 4 on a worker: what it returns goes to the master."""
    rows, ids, cells = (joined(task.inbox, name) for name in ("rows", "ids", "cells"))
    distances = distances_from_expectation(rows, cells)
    status = classify_cells(layout, block_of == task.key)
    kept = rows_to_keep(layout, status, cells, distances, ids)
    sent = {"rows": rows, "ids": ids, "cells": cells, "distances": distances}
    return Block(suspects=ids[status.suspect[cells]], **{name: sent[name][kept] for name in sent})


def score_sparse_regions(
    lof: PartialLOF,
    status: CellStatus,
    cells: Ints,
    distances: Floats,
    ids: Ints,
    k: int,
    near: float,
) -> tuple[Flags, Floats]:
    """Steps 6 and 7: which rows get their own LOF, and what it is.

    A cell's rows are taken k at a time outward from E. If the farthest has a LOF near 1, so have
    the others. Suspects always get their own.
    """
    ranks = ranks_in_cell(cells, distances, ids)
    last = (ranks % k == k - 1) | (ranks == np.bincount(cells)[cells] - 1)
    tested = status.remaining[cells] & last
    group = cells * (ranks.max() + 1) + ranks // k
    doubtful = group[tested][lof.scores(tested) > near]
    scored = tested | np.isin(group, doubtful) | status.suspect[cells]
    return scored, lof.scores(scored)
