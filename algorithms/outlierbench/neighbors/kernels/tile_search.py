"""Every row's nearest rows by brute force, for data that no tree prunes.

Each pair of tiles is scanned once, and serves the rows of both.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels import candidates
from outlierbench.neighbors.kernels import lanes as v
from outlierbench.neighbors.kernels.candidates import Candidates, NeighborLists, Queries
from outlierbench.neighbors.kernels.jit import MOST_WORK, inlined, kernel, non_negative
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.leaves import FLOAT32, Leaves
from outlierbench.neighbors.kernels.scan import (
    DONE,
    TILE_ROWS,
    Scratch,
    activate_queries,
    box_gaps,
    move_box,
    new_scratch,
    scan,
    work_of,
)
from outlierbench.system.tally import count_distances
from outlierbench.system.threads import (
    even_spans,
    in_parallel,
    spans,
    stop_if_interrupted,
    thread_count,
    with_progress,
)

Result = TypeVar("Result")

_CHUNK_BYTES = 1 << 20  # the panels that stay in a core's cache while others stream past
_BELOW_TIES = 0.9
_FAR = 32  # times the size of a leaf


def tile_starts(leaves: Leaves, keep_apart: bool) -> Ints:
    """For the float32 filter's precision, tiles must `keep_apart` leaves that lie far apart."""
    breaks = leaves.starts[:0]
    if keep_apart:
        count = len(leaves.starts) - 1
        sizes, steps = leaves.halves[:count].max(axis=1), np.diff(leaves.centres[:count], axis=0)
        is_far = np.abs(steps).max(axis=1) > _FAR * np.maximum(sizes[:-1], sizes[1:])
        breaks = leaves.starts[1:-1][is_far]
    runs = pairwise([0, *breaks, len(leaves.rows)])
    return np.concatenate([*(np.arange(*run, TILE_ROWS) for run in runs), [len(leaves.rows)]])


def find_nearest(
    queries: Queries,
    weights: Ints,
    unit: float,
    typical_size: int,
    prune: bool,
    consume: Callable[[NeighborLists], Result],
) -> list[Result]:
    """Passes the lists to `consume`. The queries' leaves must begin at `tile_starts`.

    It guesses where ties fill a list, so no query may be `complete` beforehand.
    """
    tiles, (count, columns) = queries.leaves, queries.leaves.rows.shape
    capacity = typical_size * 3 // 2 + 32
    held = candidates.new_candidates(count, int(queries.remaining_k.max(initial=1)), capacity)

    def compare(pair: tuple[tuple[int, int], tuple[int, int]]) -> None:
        chunk, other = pair
        step, room = 0, (np.empty(capacity), new_scratch(columns))
        while step < other[1] - other[0]:
            stop_if_interrupted()
            step, distances = _compare(weights, queries, *chunk, *other, step, prune, held, *room)
            count_distances(distances)

    def finish(span: tuple[int, int]) -> Result:
        sizes = held.sizes[slice(*span)]
        lists = candidates.new_lists(len(sizes), int(sizes.sum()))
        listed = _finish(held, queries, weights, *span, np.empty(capacity), unit, lists)
        return consume(candidates.used_part(lists, listed))

    # In round r, chunk i meets chunk i ^ r: no two threads share a row, and near chunks come first.
    wanted = max(2 * thread_count(), tiles.panels.nbytes // _CHUNK_BYTES, count >> 13)
    chunks = even_spans(len(tiles.starts) - 1, 1 << (wanted - 1).bit_length())
    for mask in with_progress(range(len(chunks)), len(chunks), "searching"):
        pairs = [(chunk, chunks[i ^ mask]) for i, chunk in enumerate(chunks) if i <= i ^ mask]
        in_parallel(compare, pairs)
    most_rows = min(8192, max(1, MOST_WORK // (capacity * (columns + 32))))
    least_rows = min(most_rows, 1 + (1 << 20) // (capacity * columns), 2048)
    return in_parallel(finish, spans(count, least_rows, most_rows))


@inlined
def _drop_ties(held: Candidates, row: int) -> None:
    """Gives up the rows that tie at the limit, and guesses that k nearer ones will yet come."""
    held.limits[row] *= _BELOW_TIES
    if candidates.drop_beyond_limit(held, row) > held.neighbors.shape[1] * 3 // 4:
        held.sizes[row], held.limits[row] = 0, DONE


@inlined
def _compare_tiles(
    weights: Ints,
    queries: Queries,
    this: int,
    that: int,
    prune: bool,
    held: Candidates,
    exact: Floats,
    scratch: Scratch,
) -> tuple[int, int]:
    """Returns the work that it took, and the pairs scanned."""
    tiles = queries.leaves
    start, other_start = non_negative(tiles.starts[this]), non_negative(tiles.starts[that])
    widest = np.float32(-np.inf)
    if tiles.instruction == FLOAT32:
        for row in range(other_start, tiles.starts[that + 1]):
            widest = max(widest, held.limits[row])
        move_box(tiles, this, tiles, that, scratch)
    active = 0
    for block in range(tiles.blocks[this + 1] - tiles.blocks[this]):
        first = start + block * LANES
        wanted = (1 << min(LANES, tiles.starts[this + 1] - first)) - 1
        if prune:
            limits = v.maximum(v.load(held.limits, first), v.repeat(widest))
            wanted &= v.at_most(box_gaps(tiles, this, block, scratch), limits)
        if wanted:
            active = activate_queries(tiles, this, block, wanted, scratch, active)
    pairs = scan(tiles, this, tiles, that, active, held.limits, start, other_start, scratch)
    for pair in range(pairs):
        query, neighbor, low, high = candidates.passed_pair(
            pair, queries, this, tiles, that, scratch
        )
        if query >= neighbor:
            continue
        # Most pairs are within the limit of only one of their rows, but of either as often.
        forth, back = low <= held.limits[query], low <= held.limits[neighbor]
        swap = (query ^ neighbor) * (not forth)
        query, neighbor = non_negative(query ^ swap), non_negative(neighbor ^ swap)
        for _ in range(np.int64(forth) + np.int64(back)):
            k = queries.remaining_k[query]
            if candidates.add(
                held, query, k, neighbor, weights[neighbor], low, high
            ) and not candidates.make_room(held, query, queries, query, tiles, weights, exact):
                _drop_ties(held, query)
            candidates.lower_limit(held, query, k)
            query, neighbor = neighbor, query
    work = work_of(active * (TILE_ROWS // LANES), pairs, tiles.rows.shape[1])
    return work, active * (tiles.starts[that + 1] - other_start)


@kernel
def _compare(
    weights: Ints,
    queries: Queries,
    first: int,
    last: int,
    other_first: int,
    other_last: int,
    first_step: int,
    prune: bool,
    held: Candidates,
    exact: Floats,
    scratch: Scratch,
) -> tuple[int, int]:
    """Compares a chunk with a later one, or with itself, which must happen first.

    In each step, every tile of the chunk meets one of the other. Returns the first step not done,
    and the pairs scanned.
    """
    itself = first == other_first and last == other_last
    if itself and first_step == 0:
        for row in range(queries.leaves.starts[first], queries.leaves.starts[last]):
            candidates.reset(held, row, queries, row)
    work = distances = 0
    for step in range(first_step, other_last - other_first):
        if work > MOST_WORK:
            return step, distances
        for this in range(first, last - step if itself else last):
            that = this + step if itself else other_first + step
            took = _compare_tiles(weights, queries, this, that, prune, held, exact, scratch)
            work, distances = work + took[0], distances + took[1]
    return other_last - other_first, distances


@kernel
def _finish(
    held: Candidates,
    queries: Queries,
    weights: Ints,
    start: int,
    stop: int,
    exact: Floats,
    unit: float,
    lists: NeighborLists,
) -> int:
    listed = 0
    for row in range(start, stop):
        listed = candidates.finish(
            held, row, queries, row, queries.leaves, weights, exact, unit, lists, listed
        )
    return listed
