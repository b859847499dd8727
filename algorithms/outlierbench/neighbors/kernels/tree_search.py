"""Nearest rows and radius counts, by walking the tree."""

from collections.abc import Iterator

import numpy as np

from outlierbench.arrays import Floats, Ints, Singles
from outlierbench.neighbors.kernels import candidates
from outlierbench.neighbors.kernels.candidates import Candidates, NeighborLists, Queries
from outlierbench.neighbors.kernels.distance import TIE, squared_distance_in
from outlierbench.neighbors.kernels.jit import MOST_WORK, inlined, kernel, non_negative
from outlierbench.neighbors.kernels.leaves import NO_LIMIT, Leaves
from outlierbench.neighbors.kernels.scan import (
    DONE,
    ROUND_UP,
    TILE_ROWS,
    UNKNOWN,
    Scratch,
    new_scratch,
    scan,
    upper_bound,
    work_of,
)
from outlierbench.neighbors.kernels.tree import LEAF_ROWS, Tree
from outlierbench.neighbors.kernels.walk import begin, next_leaf
from outlierbench.system.tally import count_distances
from outlierbench.system.threads import stop_if_interrupted

# The cost of testing a box, in units of one query's scan of one block.
_BOX_TEST_COST = 5
_MOST_BATCH_ENTRIES = 1 << 23


def find_nearest(
    tree: Tree,
    weights: Ints,
    queries: Queries,
    span: tuple[int, int],
    unit: float,
    prune: bool,
) -> Iterator[tuple[NeighborLists, int]]:
    """Neighbour lists for a span of query leaves, in batches of bounded size, with their costs."""
    (query_leaf, last), query_leaves = span, queries.leaves
    k = int(
        queries.remaining_k[query_leaves.starts[query_leaf] : query_leaves.starts[last]].max(
            initial=1
        )
    )
    capacity = 2 * k + 2 * LEAF_ROWS
    scratch, stack = new_scratch(query_leaves.rows.shape[1]), _new_stack(tree)
    while query_leaf < last:
        stop_if_interrupted()
        rows = query_leaves.starts[last] - query_leaves.starts[query_leaf]
        lists = candidates.new_lists(
            rows, min(rows * k, _MOST_BATCH_ENTRIES) + LEAF_ROWS * capacity
        )
        held = candidates.new_candidates(LEAF_ROWS, k, capacity)
        reached, overflowed, listed, cost, distances = _nearest(
            *(tree, weights, queries, query_leaf, last, unit, prune),
            *(held, np.empty(capacity), scratch, stack, lists),
        )
        count_distances(distances)
        if listed:
            yield candidates.used_part(lists, listed), cost
        query_leaf, capacity = reached, capacity * (4 if overflowed else 1)


def count_within(
    tree: Tree,
    weights: Ints,
    queries: Queries,
    span: tuple[int, int],
    prune: bool,
    counts: Ints,
) -> None:
    """Adds to `counts` the weight within each query's bound, up to its `remaining_k`."""
    scratch, limits = new_scratch(tree.leaves.rows.shape[1]), np.empty(LEAF_ROWS, np.float32)
    (query_leaf, last), stack = span, _new_stack(tree)
    while query_leaf < last:
        stop_if_interrupted()
        query_leaf, distances = _count(
            tree, weights, queries, query_leaf, last, prune, limits, scratch, stack, counts
        )
        count_distances(distances)


def _new_stack(tree: Tree) -> Ints:
    return np.empty(len(tree.axes) + 2, np.int64)


@inlined
def _cost(leaves: Leaves, leaf: int, active: int, tests: int) -> int:
    return tests * _BOX_TEST_COST + (active + 2) * (leaves.blocks[leaf + 1] - leaves.blocks[leaf])


@kernel
def _nearest(
    tree: Tree,
    weights: Ints,
    queries: Queries,
    first: int,
    last: int,
    unit: float,
    prune: bool,
    held: Candidates,
    exact: Floats,
    scratch: Scratch,
    stack: Ints,
    lists: NeighborLists,
) -> tuple[int, bool, int, int, int]:
    """Returns the first leaf not done, if ties overflowed, the lists, the cost and the pairs."""
    leaves, query_leaves = tree.leaves, queries.leaves
    place = cost = passed = distances = 0
    for query_leaf in range(first, last):
        start = query_leaves.starts[query_leaf]
        size = query_leaves.starts[query_leaf + 1] - start
        full = lists.offsets[place] + size * len(exact) > len(lists.neighbors)
        if full or work_of(cost, passed, leaves.rows.shape[1]) > MOST_WORK:
            return query_leaf, False, place, cost, distances
        for lane in range(LEAF_ROWS):
            held.limits[lane] = DONE
        for lane in range(size):
            candidates.reset(held, lane, queries, start + lane)
        waiting = begin(tree, query_leaves, query_leaf, stack)
        while waiting:
            leaf, active, waiting, tests = next_leaf(
                tree, query_leaves, query_leaf, held.limits, prune, stack, waiting, scratch
            )
            cost += _cost(leaves, leaf, active, tests)
            pairs = scan(
                query_leaves, query_leaf, leaves, leaf, active, held.limits, 0, None, scratch
            )
            passed += pairs
            distances += active * (leaves.starts[leaf + 1] - leaves.starts[leaf])
            for pair in range(pairs):
                query, neighbor, low, high = candidates.passed_pair(
                    pair, queries, query_leaf, leaves, leaf, scratch
                )
                if neighbor == queries.self_indices[query]:
                    continue
                lane, k = non_negative(query - start), queries.remaining_k[query]
                if candidates.add(
                    held, lane, k, neighbor, weights[neighbor], low, high
                ) and not candidates.make_room(held, lane, queries, query, leaves, weights, exact):
                    return query_leaf, True, place, cost, distances
            for listed in range(active if pairs else 0):
                lane = scratch.active[listed]
                candidates.lower_limit(held, lane, queries.remaining_k[non_negative(start + lane)])
        for lane in range(size):
            query = start + lane
            place = candidates.finish(
                held, lane, queries, query, leaves, weights, exact, unit, lists, place
            )
    return last, False, place, cost, distances


@kernel
def _count(
    tree: Tree,
    weights: Ints,
    queries: Queries,
    first: int,
    last: int,
    prune: bool,
    limits: Singles,
    scratch: Scratch,
    stack: Ints,
    counts: Ints,
) -> tuple[int, int]:
    """Returns the first query leaf not done, and the pairs scanned."""
    leaves, query_leaves = tree.leaves, queries.leaves
    cost = passed = distances = 0
    for query_leaf in range(first, last):
        if work_of(cost, passed, leaves.rows.shape[1]) > MOST_WORK:
            return query_leaf, distances
        start, stop = query_leaves.starts[query_leaf], query_leaves.starts[query_leaf + 1]
        for lane in range(LEAF_ROWS):
            limits[lane] = DONE
            if start + lane < stop and queries.remaining_k[start + lane] > 0:
                limits[lane] = min(queries.bounds[start + lane] * ROUND_UP, NO_LIMIT)
        waiting = begin(tree, query_leaves, query_leaf, stack)
        while waiting:
            leaf, active, waiting, tests = next_leaf(
                tree, query_leaves, query_leaf, limits, prune, stack, waiting, scratch
            )
            cost += _cost(leaves, leaf, active, tests)
            pairs = scan(query_leaves, query_leaf, leaves, leaf, active, limits, 0, None, scratch)
            passed += pairs
            distances += active * (leaves.starts[leaf + 1] - leaves.starts[leaf])
            for pair in range(pairs):
                lane, other = scratch.pairs[pair] // TILE_ROWS, scratch.pairs[pair] % TILE_ROWS
                query, neighbor = (
                    non_negative(start + lane),
                    non_negative(leaves.starts[leaf] + other),
                )
                bound = queries.bounds[query]
                high = upper_bound(scratch.lower_bounds[pair], lane, leaves, leaf, other, scratch)
                if neighbor != queries.self_indices[query] and (
                    high < min(bound, UNKNOWN)
                    or squared_distance_in(query_leaves, query, leaves, neighbor) <= bound * TIE**2
                ):
                    counts[query] += weights[neighbor]
                    if counts[query] >= queries.remaining_k[query]:
                        limits[lane] = DONE
    return last, distances
