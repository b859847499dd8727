"""FOMAUC, reconstructed from descriptions of Cui et al. (2009).

The non-empty cells are indexed in a tree. Dense cells that no sparse cell touches are dropped,
and the remaining rows are scored among themselves, with the queries split among the nodes.
"""

from functools import partial

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.detector import scores_by_row
from outlierbench.engines.interface import Job, Task, first_distribution, joined
from outlierbench.neighbors import Index, Search
from outlierbench.papers.mr_lof.grid import (
    OccupiedCells,
    dense_cells,
    lay_grid,
    peaks,
    ranks_in_cell,
    touching,
)
from outlierbench.papers.mr_lof.grid_detector import GridDetector
from outlierbench.papers.mr_lof.split_lof import further_stages, search_share
from outlierbench.shards import Table, node_count, scatter, take_shard


class FOMAUC(GridDetector):
    """LOF among the rows that a grid does not prune, a baseline of MR_LOF.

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

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> X[7] = 30
    >>> int(FOMAUC().fit(X).scores_.argmax())
    7
    """

    def _score(self, job: Job, table: Table) -> Floats:
        nodes = node_count(job, table)
        scatter(job, table, nodes)
        grid, numbers = lay_grid(job, self.intervals)
        remaining = remaining_cells(grid, self.dense)
        context = ~remaining & peaks(grid.counts, touching(grid.cells))
        self.pruned_ = {"dense": grid.counts[~remaining].sum() / len(table)}
        found = job.run(
            partial(distribute, nodes, numbers, remaining, context, self.k),
            partial(search_remaining, nodes, remaining, self.k, self.search),
            *further_stages(nodes),
        )
        return scores_by_row(len(table), 1.0, found.values())


def remaining_cells(grid: OccupiedCells, dense: int) -> Flags:
    """The sparse cells, and the dense ones that touch one, which is to lie 1 away from it."""
    remaining = ~dense_cells(grid.counts, dense)
    if remaining.any() and not remaining.all():
        tree = Index(grid.cells[remaining], search="tree")
        remaining[~remaining] = tree.count_within(1, 1, grid.cells[~remaining]) > 0
    return remaining


def _sampled(cells: Ints, ids: Ints, remaining: Flags, k: int) -> Flags:
    """All rows of remaining cells, and the first k + 1 of any other."""
    return remaining[cells] | (ranks_in_cell(cells, ids) <= k)


@first_distribution
def distribute(
    nodes: int, numbers: dict[int, Ints], remaining: Flags, context: Flags, k: int, task: Task
) -> None:
    """A few rows of each dropped region's fullest cell stay, for outliers to be compared with."""
    rows, ids = take_shard(task)
    cells = numbers[task.key][task.kept.pop("cells")]
    sent = np.flatnonzero((remaining | context)[cells])
    sent = sent[_sampled(cells[sent], ids[sent], remaining, k)]
    kept = {"rows": rows[sent], "ids": ids[sent], "cells": cells[sent]}
    for node in range(nodes):
        task.send(node, **kept)


def search_remaining(nodes: int, remaining: Flags, k: int, search: Search, task: Task) -> None:
    rows, ids, cells = (joined(task.inbox, name) for name in ("rows", "ids", "cells"))
    kept = _sampled(cells, ids, remaining, k)
    k = min(k, kept.sum() - 1)
    search_share(nodes, k, search, rows[kept], ids[kept], remaining[cells[kept]], task)
