"""Runs a search for nearest rows by the strategy that was chosen for it."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels import tile_search, tree_search
from outlierbench.neighbors.kernels.candidates import NeighborLists, Queries, sure_queries
from outlierbench.neighbors.kernels.leaves import Leaves, pack
from outlierbench.neighbors.kernels.quantized import quantize
from outlierbench.neighbors.kernels.tree import Tree, thinned
from outlierbench.neighbors.strategy import Strategy
from outlierbench.system.threads import in_parallel, spans

Result = TypeVar("Result")

_GUESSED_RANK = 32  # where the k-th neighbour falls among the sampled rows
_LEAST_GUESSED_K = 4 * _GUESSED_RANK


def run_search(
    tree: Tree,
    weights: Ints,
    queries: Queries,
    strategy: Strategy,
    unit: float,
    consume: Callable[[NeighborLists], Result],
    may_guess: bool,
) -> tuple[list[Result], Ints]:
    """The results of `consume`, and the queries that a wrong guess has left without a list."""
    if may_guess or strategy.tiled_size:
        queries = queries._replace(complete=np.zeros_like(queries.complete), trust=strategy.trust)
    if strategy.tiled_size:
        queries = queries._replace(leaves=_tiles(tree.leaves, strategy))
        results = tile_search.find_nearest(
            queries, weights, unit, strategy.tiled_size, strategy.tests_boxes, consume
        )
    else:
        if may_guess and not strategy.prunes and queries.remaining_k.max() >= _LEAST_GUESSED_K:
            queries = queries._replace(guesses=_guess_limits(tree, weights, queries, strategy))
        results = _walk(tree, weights, queries, strategy, unit, consume)
    return results, np.flatnonzero(~queries.complete)


def leaf_batches(tree: Tree, query_leaves: Leaves) -> list[tuple[int, int]]:
    """In a small tree, a few leaves of queries take less time than handing them to a thread."""
    return spans(len(query_leaves.starts) - 1, 8 if tree.leaves.rows.size < 1 << 19 else 2, 256)


def _tiles(leaves: Leaves, strategy: Strategy) -> Leaves:
    rows, columns = leaves.rows, strategy.columns
    starts = tile_search.tile_starts(leaves, keep_apart=not strategy.quantizer)
    if strategy.quantizer:
        return quantize(leaves, starts, columns, strategy.quantizer)
    return pack(rows if len(columns) == rows.shape[1] else rows.take(columns, axis=1), starts)


def _walk(
    tree: Tree,
    weights: Ints,
    queries: Queries,
    strategy: Strategy,
    unit: float,
    consume: Callable[[NeighborLists], Result],
) -> list[Result]:
    if quantizer := strategy.quantizer:
        leaves, theirs = tree.leaves, queries.leaves
        tree = tree._replace(leaves=quantize(leaves, leaves.starts, strategy.columns, quantizer))
        queries = queries._replace(
            leaves=tree.leaves
            if theirs is leaves
            else quantize(theirs, theirs.starts, strategy.columns, quantizer)
        )

    def search(span: tuple[int, int]) -> list[Result]:
        found = tree_search.find_nearest(tree, weights, queries, span, unit, strategy.tests_boxes)
        return [consume(lists) for lists, _ in found]

    batches = in_parallel(search, leaf_batches(tree, queries.leaves), "searching")
    return [result for batch in batches for result in batch]


def _guess_limits(tree: Tree, weights: Ints, queries: Queries, strategy: Strategy) -> Floats:
    """A search among few of the rows, for limits that leave each query about 1.6 k candidates.

    Limits that start at infinity let about k log(n / k) through.
    """
    step = int(queries.remaining_k.max()) // _GUESSED_RANK
    expected = queries.remaining_k / step
    ranks = (expected + 3 * np.sqrt(expected) + 2).astype(np.int32)
    nobody, guesses = np.full(len(ranks), -1, np.int32), np.empty(len(ranks))

    def note(lists: NeighborLists) -> None:
        guesses[lists.queries] = np.square(lists.k_distances) * 1.001

    sampled = sure_queries(queries.leaves, ranks, queries.bounds, nobody)
    _walk(thinned(tree, step), weights[::step].clip(max=1), sampled, strategy, 1.0, note)
    return guesses
