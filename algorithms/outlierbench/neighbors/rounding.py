"""Finds heaps whose rows differ only by float64 rounding, such as 0.3 and 0.1 + 0.2."""

from typing import Any

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.neighbors.index import Index
from outlierbench.neighbors.kernels.projection import projection_keys
from outlierbench.neighbors.neighborhoods import Neighborhoods

# Values this close, relatively, are taken for rounding even if each occurs only once.
_LAST_DIGITS = 1e-13
_LARGEST_ERROR = 4e-9  # below any step in which measurements are recorded
_RESIDUE_BITS = 20


def rounding_error(values: Any, extent: float) -> Floats:
    """How far apart values of this size can be from rounding, in a table of that extent."""
    return np.maximum(_relative_error(values), _largest_residue(extent))


def _relative_error(values: Any) -> Floats:
    """A few units in the last place, or more if the values are differences of larger numbers."""
    size = np.abs(values)
    return np.maximum(2.0**-51 * size, np.minimum(1e-6 * size, _LARGEST_ERROR))


def _largest_residue(extent: float) -> float:
    """What a subtraction can leave in place of 0. A flat column may come from numbers near 1."""
    return max(min(1e-9 * extent, _LARGEST_ERROR), 2.0**-50 if extent >= 2.0**-60 else 0)


def _is_residue(values: Floats, extent: float) -> Flags:
    """Such as 0.1 + 0.2 - 0.3. Unlike a measurement in small units, it has few significant bits."""
    few_bits = np.ldexp(np.frexp(values)[0], _RESIDUE_BITS) % 1 == 0
    return few_bits & (np.abs(values) <= _largest_residue(extent))


def merge_rounded_heaps(index: Index, k: int) -> Index:
    """The index in which over k rows that are equal but for rounding have become exact copies."""
    positions, groups = _close_in_projection(index, k)
    rows = index.rows(positions)
    # Groups split at every gap in a column that rounding cannot explain.
    for column in range(rows.shape[1]):
        if not len(positions):
            return index
        order = np.lexsort([rows[:, column], groups])
        values = rows[order, column]
        gaps = np.diff(values) > rounding_error(values[1:], index.extent)
        groups = np.cumsum(np.append(0, gaps | (np.diff(groups[order]) > 0)))
        large = _in_large_group(groups, index.weights[positions[order]], k)
        positions, rows, groups = positions[order[large]], rows[order[large]], groups[large]
    if not len(positions):
        return index
    _, starts, groups = np.unique(groups, return_index=True, return_inverse=True)
    low, high = np.minimum.reduceat(rows, starts), np.maximum.reduceat(rows, starts)
    middle, width = (low + high) / 2, high - low
    # Rounding yields few different values, so they repeat. Those of a narrow real spread do not.
    totals = np.bincount(groups, index.weights[positions])
    repeats = 2 * _distinct_values(rows, groups) <= totals[:, None]
    narrow = width <= _relative_error(middle)
    is_zero = np.logical_and.reduceat(_is_residue(rows, index.extent), starts) & (width > 0)
    from_rounding = is_zero | (narrow & (repeats | (width <= _LAST_DIGITS * np.abs(middle))))
    merges = np.isin(groups, np.flatnonzero(from_rounding.all(axis=1)))
    if not merges.any():
        return index
    all_rows = index.rows()
    all_rows[positions[merges]] = np.where(is_zero, 0, middle)[groups[merges]]
    merged = Index(all_rows, index.weights, index.search, extent=index.extent, metric=index.metric)
    merged.positions = merged.positions[index.positions]
    return merged


def snapped_to_heaps(new_rows: Floats, index: Index, k: int) -> Floats:
    """The new rows, where each that equals a heap but for rounding has become a copy of it."""
    heaps = Index(index.rows(np.flatnonzero(index.weights > k)))
    nearest = Neighborhoods(heaps, 1, new_rows).nearest(1, np.arange(len(new_rows)))[1]
    heap = heaps.rows(nearest[:, 0])
    both_zero = (heap == 0) & _is_residue(new_rows, index.extent or 1)
    same = both_zero | (np.abs(new_rows - heap) <= _relative_error(heap))
    return np.where(same.all(axis=1, keepdims=True), heap, new_rows)


def _close_in_projection(index: Index, k: int) -> tuple[Ints, Ints]:
    """A quick filter: the runs of over k rows that nearly coincide along one direction."""
    low, high, _ = index.range
    direction = np.random.default_rng(0).uniform(0.5, 1, len(low)) * (high > low)
    errors = rounding_error(np.maximum(high, -low), index.extent)
    step = max((direction * errors).sum(), (direction * (high - low)).sum() / 2**31)
    # A key holds a row's projection in whole steps, above its position. That spares an argsort.
    keys = projection_keys(
        index.tree.leaves.rows, low * index.scale, direction / max(step * index.scale, 1e-300)
    )
    keys.sort()
    close = np.flatnonzero(np.diff(keys) < 2 << 32)
    keys = keys[np.union1d(close, close + 1)]
    groups = np.cumsum(np.diff(keys, prepend=keys[:1]) >= 2 << 32, dtype=np.int64)
    positions = (keys & 0xFFFFFFFF).astype(np.int64)
    large = _in_large_group(groups, index.weights[positions], k)
    return positions[large], groups[large]


def _in_large_group(groups: Ints, counts: Ints, k: int) -> Flags:
    """Which items are in a group of several distinct rows, and of over k rows in all."""
    return ((np.bincount(groups) > 1) & (np.bincount(groups, counts) > k))[groups]


def _distinct_values(rows: Floats, groups: Ints) -> Ints:
    """How many different values each column has in each group. The groups are in order."""
    order = np.lexsort([rows.T, np.broadcast_to(groups, rows.T.shape)])
    ordered, starts = np.take_along_axis(rows.T, order, 1).T, np.diff(groups, prepend=-1) > 0
    new = (ordered != np.roll(ordered, 1, axis=0)) | starts[:, None]
    return np.add.reduceat(new, np.flatnonzero(starts), dtype=np.int64)
