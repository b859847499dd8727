"""Each query's candidate neighbours, and the bound on its k-distance that they prove."""

from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints, Singles
from outlierbench.neighbors.kernels import lanes as v
from outlierbench.neighbors.kernels.distance import TIE, squared_distance_in
from outlierbench.neighbors.kernels.jit import inlined, non_negative
from outlierbench.neighbors.kernels.kth_smallest import bracket, weighted_kth
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.leaves import NO_LIMIT, ROUNDING, UNDERFLOW, Leaves
from outlierbench.neighbors.kernels.scan import (
    DONE,
    ROUND_UP,
    TILE_ROWS,
    UNKNOWN,
    Scratch,
    upper_bound,
)

# Beyond this k, keeping bounds sorted costs more than it saves: limits fall when a list is full.
_MOST_SORTED = 128
SPARE_ENTRIES = 1 << 24  # that ties may add to all lists together: 200 MB, at 12 bytes each
_LONG_LIST = 48  # from this length, a histogram is worth its cost


class Queries(NamedTuple):
    leaves: Leaves
    remaining_k: Ints  # the total weight of the rows that each must find
    bounds: Floats  # a squared distance beyond which it wants no row
    self_indices: Ints  # the reference row that it must skip, or -1
    # A search may guess, which lowers the limits sooner. It then sets `complete` for the queries
    # whose result proves the guesses right, and lists no others. Without guesses, all are set.
    complete: Flags
    guesses: Floats  # if any: a squared distance that is probably beyond each one's k-th
    trust: float = 1.0  # the share of the way between a pair's bounds that it probably lies within


def sure_queries(leaves: Leaves, remaining_k: Ints, bounds: Floats, self_indices: Ints) -> Queries:
    return Queries(
        leaves, remaining_k, bounds, self_indices, np.ones(len(bounds), bool), np.empty(0)
    )


class Candidates(NamedTuple):
    """One slot for each query in progress."""

    limits: Singles
    upper_bounds: Singles  # [slot, rank]: the lowest so far, one per unit of weight
    gaps: Singles  # in their place for a large k: the most that one exceeds its lower bound
    sizes: Ints
    neighbors: Ints  # [slot, entry]
    lower_bounds: Singles


class NeighborLists(NamedTuple):
    """The neighbours of some queries, one list after another. A list is in no order."""

    queries: Ints
    k_distances: Floats  # infinite for a query that found too few rows
    offsets: Ints
    neighbors: Ints
    distances: Floats

    def only(self, queries: Flags, entries: Flags) -> "NeighborLists":
        """The flagged entries, all of which must be in the lists of the flagged queries."""
        offsets = np.concatenate([[0], np.cumsum(entries)])[self.offsets[np.append(queries, True)]]
        return NeighborLists(
            self.queries[queries],
            self.k_distances[queries],
            offsets,
            self.neighbors[entries],
            self.distances[entries],
        )


def new_candidates(slots: int, k: int, capacity: int) -> Candidates:
    ranks = -(-k // LANES) * LANES if k <= _MOST_SORTED else 0
    return Candidates(
        np.full(slots + LANES, DONE, np.float32),
        np.empty((slots, ranks), np.float32),
        np.empty(slots, np.float32),
        np.empty(slots, np.int32),
        np.empty((slots, capacity), np.int32),
        np.empty((slots, capacity), np.float32),
    )


def new_lists(queries: int, entries: int) -> NeighborLists:
    return NeighborLists(
        np.empty(queries, np.int32),
        np.empty(queries),
        np.zeros(queries + 1, np.int64),
        np.empty(entries, np.int32),
        np.empty(entries),
    )


@inlined
def reset(held: Candidates, slot: int, queries: Queries, query: int) -> None:
    held.sizes[slot] = held.gaps[slot] = 0
    limit = min(queries.bounds[query] * ROUND_UP, NO_LIMIT)
    if len(queries.guesses):
        limit = min(limit, queries.guesses[query])
    held.limits[slot] = limit if queries.remaining_k[query] > 0 else DONE
    for rank in range(0, held.upper_bounds.shape[1], LANES):
        v.store(held.upper_bounds, slot * held.upper_bounds.shape[1] + rank, v.repeat(NO_LIMIT))


@inlined
def _bounds_of(value: float) -> tuple[float, float]:
    """The bounds of a pair whose squared distance is known."""
    low, high = min(value * (2 - ROUND_UP), NO_LIMIT), min(value * ROUND_UP, NO_LIMIT)
    return np.float32(low - UNDERFLOW), np.float32(high + UNDERFLOW)  # type: ignore[return-value]


@inlined
def passed_pair(
    pair: int, queries: Queries, query_leaf: int, leaves: Leaves, leaf: int, scratch: Scratch
) -> tuple[int, int, float, float]:
    """The query and the reference row of a pair that `scan` listed, and its two bounds."""
    lane, other = scratch.pairs[pair] // TILE_ROWS, scratch.pairs[pair] % TILE_ROWS
    query = non_negative(queries.leaves.starts[query_leaf] + lane)
    neighbor, low = non_negative(leaves.starts[leaf] + other), scratch.lower_bounds[pair]
    high = upper_bound(low, lane, leaves, leaf, other, scratch)
    if high > UNKNOWN:
        low, high = _bounds_of(squared_distance_in(queries.leaves, query, leaves, neighbor))
    elif queries.trust < 1:
        high = low + (high - low) * np.float32(queries.trust)
    return query, neighbor, low, high


@inlined
def add(
    held: Candidates, slot: int, k: int, neighbor: int, weight: int, low: float, high: float
) -> bool:
    """Adds a candidate, and returns whether the list is now full. `lower_limit` should follow."""
    size = non_negative(held.sizes[slot])
    held.neighbors[slot, size], held.lower_bounds[slot, size] = neighbor, low
    held.sizes[slot] = size + 1
    ranks = held.upper_bounds.shape[1]
    if ranks:
        new = v.repeat(high)
        repeats = min(weight, k)
        while repeats:
            repeats -= 1
            # A sorted insertion with no branch: each rank keeps its value, takes the new one,
            # or takes that of the rank below.
            below = v.repeat(0)
            for at in range(slot * ranks, (slot + 1) * ranks, LANES):
                old = v.load(held.upper_bounds, at)
                v.store(
                    held.upper_bounds, at, v.minimum(old, v.maximum(v.shift_in(below, old), new))
                )
                below = old
    else:
        held.gaps[slot] = max(held.gaps[slot], high - low)
    return size + 1 == held.neighbors.shape[1]


@inlined
def lower_limit(held: Candidates, slot: int, k: int) -> None:
    """To the k-th upper bound, where those are kept in order."""
    if held.upper_bounds.shape[1]:
        proven = held.upper_bounds[slot, non_negative(k - 1)] * np.float32(ROUND_UP)
        held.limits[slot] = min(held.limits[slot], proven)


@inlined
def drop_beyond_limit(held: Candidates, slot: int) -> int:
    size = 0
    limit = held.limits[slot]
    for entry in range(held.sizes[slot]):
        low = held.lower_bounds[slot, entry]
        held.neighbors[slot, size], held.lower_bounds[slot, size] = held.neighbors[slot, entry], low
        size = non_negative(size + (low <= limit))
    held.sizes[slot] = size
    return size


@inlined
def _tighten(
    held: Candidates, slot: int, k: int, weights: Ints, bins: Floats
) -> tuple[float, float]:
    """Shortens a list by its bounds alone. Returns a range that holds its k-th lower bound."""
    size = drop_beyond_limit(held, slot)
    if size < _LONG_LIST:
        return -np.inf, np.inf
    floor, ceiling = bracket(held.lower_bounds[slot], held.neighbors[slot], size, weights, k, bins)
    if not held.upper_bounds.shape[1]:
        held.limits[slot] = min(held.limits[slot], (ceiling + held.gaps[slot]) * ROUND_UP)
        drop_beyond_limit(held, slot)
    return floor, ceiling


@inlined
def _verify_exactly(
    held: Candidates,
    slot: int,
    queries: Queries,
    query: int,
    leaves: Leaves,
    weights: Ints,
    kth_bound: tuple[float, float],
    exact: Floats,
) -> float:
    """Cuts a list down by float64 distances, left in `exact`. Returns the squared k-distance."""
    k, neighbors, lows = queries.remaining_k[query], held.neighbors[slot], held.lower_bounds[slot]
    floor, ceiling = kth_bound
    size = held.sizes[slot]
    # The likeliest neighbours come first. The farthest of them then rules out most of the rest.
    likely = 0 if ceiling < np.inf else size
    for entry in range(likely, size):
        low, neighbor = lows[entry], neighbors[entry]
        lows[entry], neighbors[entry] = lows[likely], neighbors[likely]
        lows[likely], neighbors[likely] = low, neighbor
        likely = non_negative(likely + (low <= ceiling))
    # Those below the floor are surely in, and go to the front. The k-th is among the others.
    largest = 0.0
    sure = sure_weight = known = 0
    for entry in range(size):
        if entry < likely or lows[entry] <= largest * ROUND_UP:
            neighbor = non_negative(neighbors[entry])
            value = squared_distance_in(queries.leaves, query, leaves, neighbor)
            largest = max(largest, value if entry < likely else 0.0)
            exact[known], neighbors[known] = exact[sure], neighbors[sure]
            exact[sure], neighbors[sure] = value, neighbor
            sure_weight += weights[neighbor] * (value < floor)
            sure, known = non_negative(sure + (value < floor)), non_negative(known + 1)
    kth = weighted_kth(exact, neighbors, sure, known, weights, k - sure_weight, largest)
    limit = min(kth, queries.bounds[query]) * (TIE * TIE + 1e-15)
    size = 0
    for entry in range(known):
        value = exact[entry]
        neighbors[size], exact[size] = neighbors[entry], value
        size = non_negative(size + (value <= limit))
    held.sizes[slot] = size
    held.limits[slot] = min(held.limits[slot], limit * ROUND_UP)
    return kth if kth <= limit else np.inf


@inlined
def make_room(
    held: Candidates,
    slot: int,
    queries: Queries,
    query: int,
    leaves: Leaves,
    weights: Ints,
    exact: Floats,
) -> bool:
    """Shortens a full list. Returns False if ties keep it nearly full."""
    nearly_full = held.neighbors.shape[1] * 3 // 4
    lower_limit(held, slot, queries.remaining_k[query])
    if len(held.upper_bounds[slot]) and drop_beyond_limit(held, slot) <= nearly_full:
        return True
    kth_bound = _tighten(held, slot, queries.remaining_k[query], weights, exact)
    if held.sizes[slot] > nearly_full:
        _verify_exactly(held, slot, queries, query, leaves, weights, kth_bound, exact)
        held.gaps[slot] = 0
        for entry in range(held.sizes[slot]):
            low, high = _bounds_of(exact[entry])
            held.lower_bounds[slot, entry], held.gaps[slot] = low, max(held.gaps[slot], high - low)
    return held.sizes[slot] <= nearly_full


@inlined
def finish(
    held: Candidates,
    slot: int,
    queries: Queries,
    query: int,
    leaves: Leaves,
    weights: Ints,
    exact: Floats,
    unit: float,
    lists: NeighborLists,
    place: int,
) -> int:
    """Writes a query's neighbours into `lists`, with their distances multiplied by `unit`.

    Returns the next free place, which is the same one if the list is not complete.
    """
    kth = 0.0
    if queries.remaining_k[query] > 0:
        kth_bound = _tighten(held, slot, queries.remaining_k[query], weights, exact)
        kth = _verify_exactly(held, slot, queries, query, leaves, weights, kth_bound, exact)
        needed = min(kth, queries.bounds[query]) * (1 + 4 * ROUNDING)
        # The filter has passed every row within the limit, whatever that was based on.
        needed = min(needed - UNDERFLOW / 2, np.float32(NO_LIMIT))
        queries.complete[query] |= needed <= held.limits[slot]
    else:
        held.sizes[slot], queries.complete[query] = 0, True
    start = non_negative(lists.offsets[place])
    for entry in range(held.sizes[slot]):
        lists.neighbors[start + entry] = held.neighbors[slot, entry]
        lists.distances[start + entry] = np.sqrt(exact[entry]) * unit
    lists.queries[place], lists.k_distances[place] = query, np.sqrt(kth) * unit
    lists.offsets[place + 1] = start + held.sizes[slot]
    return place + queries.complete[query]


def used_part(lists: NeighborLists, queries: int) -> NeighborLists:
    entries = lists.offsets[queries]
    neighbors, distances = lists.neighbors[:entries], lists.distances[:entries]
    if 2 * entries < len(lists.neighbors):
        neighbors, distances = neighbors.copy(), distances.copy()
    offsets = lists.offsets[: queries + 1]
    return NeighborLists(
        lists.queries[:queries], lists.k_distances[:queries], offsets, neighbors, distances
    )
