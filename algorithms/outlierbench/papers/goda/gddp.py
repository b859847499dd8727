"""GDDP: a grid over the two most even columns, whose cells are assigned by the workers' speeds."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.neighbors import TIE
from outlierbench.papers.cells import even_ranges

# A speed exactly on a level's border, as 3/4 of the best is, would change grade with timing noise.
_NOISE = 0.25
_MOST_CANDIDATES = 32  # columns, since every pair of them costs a pass over the rows


def grades(speeds: Floats, levels: int, noise: float = _NOISE) -> Ints:
    """Step 1: from 1 to `levels`, by each worker's speed beside the fastest."""
    return np.maximum(np.ceil(levels * speeds / speeds.max() - noise), 1).astype(np.int64)


def segments(worker_grades: Ints) -> int:
    """Step 2: into how many intervals each axis is cut."""
    return math.ceil(math.sqrt(worker_grades.sum()))


def interval_borders(low: Floats, high: Floats, count: int) -> Floats:
    """For each column, the borders of equal intervals. The outer ones are infinite."""
    borders = np.linspace(low, high, count + 1, axis=1)
    borders[:, 0], borders[:, -1] = -np.inf, np.inf
    return borders


def intervals_of(values: Floats, borders: Floats) -> Ints:
    return np.searchsorted(borders[1:-1], values, side="right")


def candidate_axes(counts: Ints) -> list[tuple[int, ...]]:
    """Step 3: the pairs among the columns that fill their intervals most evenly."""
    best = np.argsort(counts.var(axis=1), kind="stable")
    best = best[: min(max(2, -(-len(counts) // 2)), _MOST_CANDIDATES)]
    return list(combinations(sorted(best.tolist()), min(2, len(best))))


def count_cells(rows: Floats, borders: Floats, choices: Sequence[tuple[int, ...]]) -> Ints:
    """For each choice of one or two axes, the rows in each cell, as [choice, interval, ...]."""
    side = borders.shape[1] - 1
    kind = np.min_scalar_type(side**2)
    axes = {axis for choice in choices for axis in choice}
    intervals = {axis: intervals_of(rows[:, axis], borders[axis]).astype(kind) for axis in axes}
    counts = np.empty((len(choices), *[side] * len(choices[0])), np.int64)
    for (first, *second), into in zip(choices, counts, strict=True):
        cells = intervals[first] * side + intervals[second[0]] if second else intervals[first]
        into.flat = np.bincount(cells, minlength=into.size)
    return counts


class Grid(NamedTuple):
    """One or two axes with their borders. Cells are numbered as a snake: each touches the next."""

    axes: tuple[int, ...]
    borders: Floats

    @property
    def numbers(self) -> Ints:
        side = self.borders.shape[1] - 1
        numbers = np.arange(side ** len(self.axes)).reshape((side,) * len(self.axes))
        if len(self.axes) == 2:
            numbers[1::2] = numbers[1::2, ::-1]
        return numbers

    def cells_of(self, rows: Floats) -> Ints:
        each = zip(self.axes, self.borders, strict=True)
        return self.numbers[tuple(intervals_of(rows[:, axis], borders) for axis, borders in each)]

    def bounds(self, cells: Ints | int) -> tuple[Floats, Floats]:
        """The lower and upper borders of cells, with the grid's axes last."""
        places = np.stack(np.unravel_index(np.argsort(self.numbers, None), self.numbers.shape), -1)
        each_axis = np.arange(len(self.axes))
        return self.borders[each_axis, places[cells]], self.borders[each_axis, places[cells] + 1]

    def deep_inside(self, rows: Floats, r: float) -> Flags:
        """Lemma 1: which rows are more than r from every side of their cell."""
        values, (low, high) = rows[:, self.axes], self.bounds(self.cells_of(rows))
        return np.minimum(values - low, high - values).min(axis=1) > r * TIE**2

    def within(self, rows: Floats, cells: Iterable[int], r: float) -> Flags:
        """Which rows are within r of any of the cells."""
        values, near = rows[:, self.axes], np.zeros(len(rows), bool)
        for cell in cells:
            gaps = values - np.clip(values, *self.bounds(cell))
            near |= np.linalg.norm(gaps, axis=1) <= r * TIE**2
        return near


def quotas(worker_grades: Ints, rows: int) -> Floats:
    return worker_grades * rows / worker_grades.sum()


def first_assignments(counts: Ints, worker_grades: Ints) -> tuple[dict[int, list[int]], list[int]]:
    """Step 4: each worker's run of occupied cells, strongest first, and the cells left over."""
    waiting = np.flatnonzero(counts).tolist()
    limits = quotas(worker_grades, counts.sum())
    assignments = {}
    for worker in np.argsort(-worker_grades, kind="stable").tolist():
        assignments[worker] = _take(waiting, counts, limits[worker])
    return assignments, waiting


def equal_assignments(counts: Ints, workers: int) -> tuple[dict[int, list[int]], list[int]]:
    """What GDDP is compared with: all cells assigned at once, in equal shares."""
    cells = np.flatnonzero(counts)
    owners = even_ranges(counts[cells], workers)
    return {worker: cells[owners == worker].tolist() for worker in range(workers)}, []


def _take(waiting: list[int], counts: Ints, rows: float) -> list[int]:
    """Removes cells from the front while they fit into `rows`, but at least one."""
    fitting = max(1, int(np.searchsorted(np.cumsum(counts[waiting]), rows, side="right")))
    taken, waiting[:fitting] = waiting[:fitting], []
    return taken


class CellScheduler:
    """Step 5: gives an idle worker about as many rows as it can do before all should finish."""

    def __init__(
        self, counts: Ints, assignments: dict[int, list[int]], waiting: list[int], tested: Floats
    ) -> None:
        self._counts, self._assignments, self._waiting, self._tested = (
            counts,
            assignments,
            waiting,
            tested,
        )
        self._given = np.zeros(len(tested))

    def __call__(self, node: int, elapsed: float) -> Sequence[int]:
        cells = self._assignments.pop(node, None) or self._leftovers(node, elapsed)
        self._given[node] += self._counts[cells].sum()
        return cells

    def _leftovers(self, node: int, elapsed: float) -> list[int]:
        if not self._given[node]:
            return _take(self._waiting, self._counts, 0)
        # A scan has no rows done until it ends, so a busy worker's are estimated from its test.
        done = np.minimum(self._given, self._given[node] * self._tested / self._tested[node])
        speeds = done / elapsed
        time_left = (self._counts.sum() - done.sum()) / speeds.sum()
        return _take(self._waiting, self._counts, time_left * speeds[node])
