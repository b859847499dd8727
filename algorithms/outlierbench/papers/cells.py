"""Cells of a grid, or buckets of a hash: points with whole-number coordinates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors import find_copies

Keys = NDArray[np.bytes_]


def cell_keys(coordinates: Any) -> Keys:
    """One value for each cell, which sorts as its coordinates do."""
    shifted = np.clip(coordinates, -(2**31), 2**31 - 1).astype(np.int64) + 2**31
    return shifted.astype(">u4", order="C").view(f"S{4 * shifted.shape[1]}").ravel()


def occupied(coordinates: Floats, counts: Ints | None = None) -> tuple[Floats, Ints, Ints]:
    """The distinct cells in order, their counts, and which of them each given one is."""
    first, kind, totals = find_copies(coordinates, counts)
    order = np.argsort(cell_keys(coordinates[first]))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return coordinates[first[order]], totals[order], ranks[kind]


def even_ranges(counts: Ints, parts: int) -> Ints:
    """A part for each cell, so that parts are runs of cells with about equally many rows."""
    middles = np.cumsum(counts) - counts / 2
    return (middles * parts / counts.sum()).astype(np.int64)
