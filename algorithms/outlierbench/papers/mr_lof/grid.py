"""The grid that MR_LOF and its baselines share. Only occupied cells are stored."""

from functools import partial
from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.engines.interface import Block, Job, Task, joined
from outlierbench.papers.cells import occupied
from outlierbench.shards import column_ranges, shard


class OccupiedCells(NamedTuple):
    cells: Floats  # their coordinates, in order
    counts: Ints


def lay_grid(job: Job, intervals: int) -> tuple[OccupiedCells, dict[int, Ints]]:
    """Counts the rows of every cell. Each shard keeps `cells`: the number of each row's cell.

    Those numbers are the shard's own. Also returns, by shard, what they are in the whole grid.
    """
    low, high = column_ranges(job)
    found = job.run(partial(count_cells, low, np.where(high > low, high - low, 1), intervals))
    cells, counts, numbers = occupied(
        *(joined(found.values(), name) for name in OccupiedCells._fields)
    )
    ends = np.cumsum([len(block.counts) for block in found.values()])[:-1]
    return OccupiedCells(cells, counts), dict(zip(found, np.split(numbers, ends), strict=True))


def count_cells(low: Floats, span: Floats, intervals: int, task: Task) -> Block:
    coordinates = np.minimum(np.floor((shard(task).rows - low) / span * intervals), intervals - 1)
    cells, counts, task.kept["cells"] = occupied(coordinates)
    return Block(cells=cells, counts=counts)


def touching(cells: Floats) -> Ints:
    """Two rows that list each pair of cells with a face in common, both ways round."""
    # A cell's hash is linear in its coordinates, so a neighbour's is one addition away.
    steps = np.random.default_rng(0).integers(2**63, size=(cells.shape[1],), dtype=np.uint64)
    hashes = cells.astype(np.uint64) @ steps
    order = np.argsort(hashes)
    ordered = hashes[order]
    pairs = []
    for axis, step in enumerate(steps):
        places = np.minimum(np.searchsorted(ordered, ordered + step), len(order) - 1)
        matches = np.flatnonzero(ordered[places] == ordered + step)
        these, those = order[matches], order[places[matches]]
        real = (cells[those] - cells[these] == (np.arange(len(steps)) == axis)).all(axis=1)
        pairs += [[these[real], those[real]], [those[real], these[real]]]
    return np.hstack(pairs)


def dense_cells(counts: Ints, dense: int) -> Flags:
    return (counts >= dense) & (dense > 0)


def beside(flagged: Flags, pairs: Ints) -> Flags:
    """Which cells touch a flagged one."""
    return np.bincount(pairs[0][flagged[pairs[1]]], minlength=len(flagged)) > 0


def peaks(counts: Ints, pairs: Ints) -> Flags:
    """The cells that no neighbour outnumbers. Of equals, the earlier cell wins."""
    this, that = pairs
    beaten = (counts[that] > counts[this]) | ((counts[that] == counts[this]) & (that < this))
    return np.bincount(this[beaten], minlength=len(counts)) == 0


def ranks_in_cell(cells: Ints, *keys: Floats | Ints) -> Ints:
    """Each row's place within its cell, in order of the keys, the first key first."""
    order = np.lexsort([*keys[::-1], cells])
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return ranks
