"""Radius searches of rows in order of their distance from one pivot row, as GODA makes them.

Only rows whose distance from the pivot is within r of a query's can be within r of it. That window
is filtered in float32, sixteen rows at a time, and float64 decides.
"""

from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints, Singles
from outlierbench.checks.values import SMALLEST_DISTANCE, check_resolution
from outlierbench.neighbors.kernels import lanes as v
from outlierbench.neighbors.kernels.distance import TIE, squared_distance
from outlierbench.neighbors.kernels.jit import MOST_WORK, inlined, kernel, read_only
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.leaves import ROUNDING, error_share
from outlierbench.neighbors.kernels.ranges import value_range
from outlierbench.system.tally import count_distances
from outlierbench.system.threads import in_parallel, spans, stop_if_interrupted

_FAR = 1e12  # radii from the pivot. Clipping there brings no two rows further apart


class _PivotRows(NamedTuple):
    rows: Floats
    distances: Floats  # from the pivot
    singles: Singles  # the rows minus the pivot, in radii


class _SetH(NamedTuple):
    """The set H. A member that leaves turns infinite, until the gaps are closed."""

    members: Ints
    panels: Singles
    counts: Ints  # these three by row
    radii: Floats  # the distance to the k-th neighbour known
    slots: Ints
    nearest: Singles  # [slot, neighbour]: distances, rounded up
    state: Ints  # H's length, its gaps, the start of its window, the slots used, the distances


class PivotOrder:
    """`order` has the number of the row at each position."""

    def __init__(self, rows: Floats, pivot: int, r: float) -> None:
        check_resolution(r, value_range(rows).smallest, SMALLEST_DISTANCE)
        self._pivot, self._r = rows[pivot].astype(float), float(r)
        self.order: Ints = np.argsort(self._distances(rows), kind="stable")
        self._own = self._around(rows[self.order])
        # How many rows a kernel can scan before it must return, if each meets all others.
        self._turn = max(1, min(4096, LANES * MOST_WORK // (rows.size + 4 * len(rows))))
        self._panels = _new_panels(*rows.shape)
        for lane in range(LANES):
            singles = self._own.singles[lane::LANES]
            self._panels[: len(singles), :, lane] = singles

    def rows(self, positions: Ints) -> Floats:
        return self._own.rows[positions]

    def first_scan(self, k: int, coins: Flags) -> Ints:
        """The positions left undecided in H. One that turns inlier leaves if its coin is set."""
        count, columns = self._own.rows.shape
        held = _SetH(
            np.empty(count, np.int64),
            _new_panels(count, columns),
            np.zeros(count, np.int64),
            np.full(count, np.inf),
            np.empty(count, np.int64),
            np.empty((count, k), np.float32),
            np.zeros(5, np.int64),
        )
        for span in spans(count, self._turn, self._turn):
            stop_if_interrupted()
            _first_scan(self._own, held, self._r, coins, *span)
        count_distances(held.state[4])
        members = held.members[: held.state[0]]
        return members[(members >= 0) & (held.counts[members] < k)]

    def count_within(self, queries: Floats, remaining_k: Ints | int) -> Ints:
        """The rows within r of each query, an equal row included, counted up to `remaining_k`."""
        around = self._around(queries)
        order = np.argsort(around.distances)
        starts = np.searchsorted(self._own.distances, around.distances) // LANES
        remaining_k = np.broadcast_to(remaining_k, len(queries)).astype(np.int64)
        counts = np.zeros(len(queries), np.int64)
        distances = in_parallel(
            lambda span: _count(
                self._own,
                self._panels,
                self._r,
                around,
                order[slice(*span)],
                starts,
                remaining_k,
                counts,
            ),
            spans(len(queries), min(64, self._turn), min(1024, self._turn)),
        )
        count_distances(sum(distances))
        return np.minimum(counts, remaining_k)

    def _distances(self, rows: Floats) -> Floats:
        count_distances(len(rows))
        return np.linalg.norm(rows - self._pivot, axis=1)

    def _around(self, rows: Floats) -> _PivotRows:
        rows = read_only(rows).reshape(len(rows), len(self._pivot))
        reach = _FAR * self._r
        singles = (np.clip(rows - self._pivot, -reach, reach) / self._r).astype(np.float32)
        return _PivotRows(rows, self._distances(rows), singles)


def _new_panels(count: int, columns: int) -> Singles:
    return np.full((-(-count // LANES), columns, LANES), np.inf, np.float32)


@inlined
def _window(distance: float, r: float) -> float:
    """How much a neighbour's distance from the pivot can differ, with ties and rounding."""
    return r * TIE**2 + distance * 1e-12


@inlined
def _near_lanes(panels: Singles, block: int, queries: _PivotRows, query: int, r: float) -> int:
    columns = panels.shape[1]
    total = v.repeat(0)
    for column in range(columns):
        gap = v.subtract(
            v.load(panels, (block * columns + column) * LANES),
            v.load_repeated(queries.singles, query * columns + column),
        )
        total = v.multiply_add(gap, gap, total)
    limit = 1 + 4 * ROUNDING * min(queries.distances[query] / r + 1, _FAR * columns)
    return v.at_most(total, v.repeat(limit * limit * (1 + error_share(columns))))


@inlined
def _record(held: _SetH, row: int, distance: float) -> None:
    """Notes a neighbour among a row's k nearest, and updates its radius."""
    k, slot = held.nearest.shape[1], held.slots[row]
    place = held.counts[row]
    if place == k:
        if distance >= held.radii[row]:
            return
        place = 0
        while held.nearest[slot, place] != held.radii[row]:
            place += 1
    held.nearest[slot, place] = distance * (1 + 4 * ROUNDING) + 1e-30
    held.counts[row] = min(held.counts[row] + 1, k)
    if held.counts[row] == k:
        radius = np.float32(0)
        for other in range(k):
            radius = max(radius, held.nearest[slot, other])
        held.radii[row] = radius


@inlined
def _put(held: _SetH, place: int, around: _PivotRows, row: int) -> None:
    held.members[place] = row
    for column in range(held.panels.shape[1]):
        value = around.singles[row, column] if row >= 0 else np.inf
        held.panels[place // LANES, column, place % LANES] = value


@inlined
def _is_inlier(around: _PivotRows, held: _SetH, r: float, coins: Flags, p: int) -> bool:
    """The paper's IsNoInlier, negated. Radii are in units of r. The newest members come first."""
    k = held.nearest.shape[1]
    for block in range((held.state[0] - 1) // LANES, held.state[2] // LANES - 1, -1):
        near = _near_lanes(held.panels, block, around, p, r)
        held.state[4] += min(LANES, held.state[0] - block * LANES)
        while near:
            place = block * LANES + v.lowest_bit(near)
            near &= near - 1
            q = held.members[place]
            squared = squared_distance(around.rows, p, around.rows, q)
            if squared > (r * TIE) ** 2:
                continue
            distance = np.sqrt(squared) / r
            if distance <= 1 - held.radii[q]:  # Theorem 1
                return True
            undecided = held.counts[q] < k
            _record(held, q, distance)
            if undecided and held.counts[q] == k and coins[q]:
                _put(held, place, around, -1)
                held.state[1] += 1
            _record(held, p, distance)
            if held.counts[p] == k:
                return True
    return False


@inlined
def _close_gaps(around: _PivotRows, held: _SetH) -> None:
    length = start = held.state[2]
    for place in range(start, held.state[0]):
        if held.members[place] >= 0:
            _put(held, length, around, held.members[place])
            length += 1
    for place in range(length, held.state[0]):
        _put(held, place, around, -1)
    held.state[0], held.state[1] = length, 0


@kernel
def _first_scan(
    around: _PivotRows, held: _SetH, r: float, coins: Flags, start: int, stop: int
) -> None:
    state = held.state
    for p in range(start, stop):
        nearest = around.distances[p] - _window(around.distances[p], r)
        while state[2] < state[0] and (
            held.members[state[2]] < 0 or around.distances[held.members[state[2]]] < nearest
        ):
            state[2] += 1
        if 8 * state[1] > state[0] - state[2] + 64:
            _close_gaps(around, held)
        held.slots[p] = state[3]
        if not _is_inlier(around, held, r, coins, p):
            _put(held, state[0], around, p)
            state[0] += 1
            state[3] += 1


@kernel
def _count(
    own: _PivotRows,
    panels: Singles,
    r: float,
    queries: _PivotRows,
    chosen: Ints,
    starts: Ints,
    remaining_k: Ints,
    counts: Ints,
) -> int:
    """Returns the number of rows that the queries were compared with."""
    distances = 0
    for query in chosen:
        distance = queries.distances[query]
        window = _window(distance, r)
        # Outward both ways from the query's own place, where neighbours are thickest.
        up, down = starts[query], starts[query] - 1
        while counts[query] < remaining_k[query]:
            goes_up = up < len(panels) and own.distances[up * LANES] <= distance + window
            goes_down = down >= 0 and own.distances[down * LANES + LANES - 1] >= distance - window
            if goes_up and (not goes_down or (up + down) & 1):
                block, up = up, up + 1
            elif goes_down:
                block, down = down, down - 1
            else:
                break
            near = _near_lanes(panels, block, queries, query, r)
            distances += min(LANES, len(own.rows) - block * LANES)
            while near:
                row = block * LANES + v.lowest_bit(near)
                near &= near - 1
                counts[query] += (
                    squared_distance(queries.rows, query, own.rows, row) <= (r * TIE) ** 2
                )
    return distances
