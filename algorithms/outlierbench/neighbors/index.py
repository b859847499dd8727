"""Exact searches in one set of rows, for its own rows or for others."""

from collections.abc import Callable
from copy import copy
from typing import Literal, Self, TypeVar

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.checks.values import check_resolution
from outlierbench.errors import InputError
from outlierbench.neighbors.distance_metrics import EUCLIDEAN, Metric
from outlierbench.neighbors.kernels import tree_search
from outlierbench.neighbors.kernels.candidates import NeighborLists, Queries, sure_queries
from outlierbench.neighbors.kernels.copies import find_copies
from outlierbench.neighbors.kernels.leaves import Leaves
from outlierbench.neighbors.kernels.ranges import value_range
from outlierbench.neighbors.kernels.tree import Tree, build
from outlierbench.neighbors.naive_loop import EveryCopy
from outlierbench.neighbors.scale import SMALLEST_SCALE, largest_scale, scale_for
from outlierbench.neighbors.searching import leaf_batches, run_search
from outlierbench.neighbors.strategy import Strategy, choose_strategy, fits_tiles
from outlierbench.system.threads import in_parallel, parallel_take

Search = Literal["auto", "tree", "loop", "naive"]
Result = TypeVar("Result")

_WIDEST_RANGE = 1e160  # the largest value over the smallest distance that can be computed


class Index:
    """The distinct rows of a table in a k-d tree. Each row's weight is how often it occurs.

    The distinct rows are numbered in the tree's order, and `positions` has that number for each
    row that was given. `search` is "tree" to walk the tree, "loop" to compare all pairs of distinct
    rows, "auto" to measure which is cheaper, or "naive" to compare all pairs of rows, repeated ones
    included. With `keep_order`, rows are not sorted by space, so a loop meets them in the order
    given. Where the rows are part of a larger table, `extent` is the width of that table's widest
    column. The rows, and all queries, are the `points` of the `metric`. Every distance that is
    given or returned is in that metric.
    """

    def __init__(
        self,
        rows: Floats,
        weights: Ints | None = None,
        search: Search = "auto",
        keep_order: bool = False,
        extent: float | None = None,
        metric: Metric = EUCLIDEAN,
    ) -> None:
        rows = _as_table(rows)
        copies = find_copies(rows, weights)
        self.search, self._spatial, self.metric = search, not keep_order, metric
        self.range = value_range(rows)
        self.extent = self.range.extent if extent is None else extent
        self.scale = scale_for(rows, copies.first, self.range)
        self.tree, order = build(rows, copies.first, self.scale, self._spatial)
        distinct = parallel_take(copies.inverse, order)
        self.weights: Ints = parallel_take(copies.weights, distinct)
        self._counts = self._queried = self.weights
        place = np.empty_like(distinct)
        place[distinct] = np.arange(len(distinct), dtype=place.dtype)
        self.positions: Ints = place[copies.inverse]

    def __len__(self) -> int:
        return len(self.weights)

    def rows(self, positions: Ints | slice = slice(None)) -> Floats:
        return self.tree.leaves.rows[positions] / self.scale

    def has_heaps(self, k: int) -> bool:
        """Whether some row has k or more copies."""
        return bool(self.weights.max() > k)

    def reweighted(self, weights: Ints) -> Self:
        """The same rows in the same tree, with other weights."""
        other = copy(self)
        other.weights = weights.reshape(len(self))
        return other

    def queried(self, times: Ints) -> Self:
        """The same index, in which a naive search takes each own row as a query so many times."""
        other = copy(self)
        other._queried = times
        return other

    def check_resolution(self, distance: float, others: Floats | None) -> None:
        """Refuses a search that depends on a distance so small that its square underflows."""
        ranges = [self.range] if others is None else [self.range, value_range(others)]
        limit = max(SMALLEST_SCALE, *(each.largest / _WIDEST_RANGE for each in ranges))
        check_resolution(distance, min(each.smallest for each in ranges), limit)

    def count_within(self, r: float, remaining_k: Ints | int, others: Floats | None = None) -> Ints:
        """The weight within `r` of each query, counted up to its `remaining_k`.

        The queries are `others`, or the index's own rows, which skip themselves and their copies.
        """
        if self.search == "naive":
            skipped = self._self_indices(others)
            loop, _, repeated, rows, _ = self._naive(others, skipped)
            # An own row also meets itself, with the weight of all its copies.
            itself = self.weights if others is None else np.zeros(len(others), np.int64)
            counts = loop.count_within(r, (remaining_k + itself)[repeated], rows)
            return counts[np.diff(repeated, prepend=-1) > 0] - itself
        tree, scale, query_leaves, order = self._prepare(others)
        self.check_resolution(r, others)
        r = self.metric.to_euclidean(r)
        queries = _queries(query_leaves, order, scale, remaining_k, r, self._self_indices(others))
        counts = np.zeros(len(query_leaves.rows), np.int64)
        prune = self.search != "loop"
        in_parallel(
            lambda span: tree_search.count_within(tree, self.weights, queries, span, prune, counts),
            leaf_batches(tree, query_leaves),
            "counting",
        )
        np.minimum(counts, queries.remaining_k, out=counts)
        if order is not None:
            counts[order] = counts.copy()
        return counts

    def find_nearest(
        self,
        consume: Callable[[NeighborLists], Result],
        remaining_k: Ints | int,
        others: Floats | None = None,
        bounds: Floats | float = np.inf,
        self_indices: Ints | None = None,
    ) -> list[Result]:
        """Finds each query's nearest rows, until their weight is its `remaining_k`, with all ties.

        Batches of neighbour lists go to `consume`, on several threads. No row beyond a query's
        bound is listed. Queries from `others` skip the positions in `self_indices`.
        """

        def in_metric(lists: NeighborLists) -> Result:
            distances, last = map(self.metric.from_euclidean, (lists.distances, lists.k_distances))
            return consume(lists._replace(distances=distances, k_distances=last))

        bounds = self.metric.to_euclidean(bounds)
        return self._find_nearest(in_metric, remaining_k, others, bounds, self_indices)

    def _find_nearest(
        self,
        consume: Callable[[NeighborLists], Result],
        remaining_k: Ints | int,
        others: Floats | None,
        bounds: Floats | float,
        self_indices: Ints | None,
        may_guess: bool = True,
    ) -> list[Result]:
        skipped = self._self_indices(others) if self_indices is None else self_indices
        if self.search == "naive":
            loop, every, repeated, rows, skipped = self._naive(others, skipped)
            remaining_k = np.broadcast_to(remaining_k, repeated[-1] + 1)[repeated]
            bounds = np.broadcast_to(bounds, repeated[-1] + 1)[repeated]
            adapted = every.of_first_copies(consume, repeated, remaining_k > 0)
            return loop._find_nearest(adapted, remaining_k.clip(1), rows, bounds, skipped)
        tree, scale, query_leaves, order = self._prepare(others)
        queries = _queries(query_leaves, order, scale, remaining_k, bounds, skipped)
        results, again = run_search(
            *(tree, self.weights, queries, self._strategy(tree, queries), 1 / scale),
            lambda lists: consume(_renumbered(lists, order)),
            may_guess,
        )
        if not len(again):
            return results
        numbers = again if order is None else order[again]
        return results + self._find_nearest(
            lambda lists: consume(_renumbered(lists, numbers)),
            queries.remaining_k[again],
            self.rows(again) if others is None else np.asarray(others)[numbers],
            np.broadcast_to(bounds, len(queries.bounds))[numbers],
            queries.self_indices[again],
            may_guess=False,
        )

    def find_within(
        self, others: Floats, radii: Floats, consume: Callable[[NeighborLists], object]
    ) -> None:
        """Passes to `consume` the lists of all rows within the radius of each of `others`."""
        # Rows of no weight never complete a list, so only the radius ends a search.
        self.reweighted(np.zeros_like(self.weights)).find_nearest(consume, 1, others, radii)

    def _naive(
        self, others: Floats | None, skipped: Ints | int
    ) -> tuple[Self, EveryCopy, Ints, Floats, Ints]:
        """An index of every copy. Then the repeated queries' numbers, rows and skipped copies."""
        every, loop = EveryCopy(self.tree, self._counts, self._spatial), copy(self)
        loop.search, loop.tree = "loop", every.tree
        loop.weights = self.weights[every.positions] * every.is_first
        rows = self.rows() if others is None else others
        own = np.broadcast_to(skipped, len(rows))
        repeated = np.repeat(
            np.arange(len(rows)), np.where(own >= 0, self._queried[own], 1).clip(1)
        )
        skipped = np.where(own >= 0, every.first_copies[own], -1)
        return loop, every, repeated, rows[repeated], skipped[repeated]

    def _self_indices(self, others: Floats | None) -> Ints | int:
        return np.arange(len(self), dtype=np.int32) if others is None else -1

    def _prepare(self, others: Floats | None) -> tuple[Tree, float, Leaves, Ints | None]:
        """The tree to search and its scale, then the queries' leaves and their order."""
        tree, scale = self.tree, self.scale
        if others is None:
            return tree, scale, tree.leaves, None
        others = _as_table(others, tree.leaves.rows.shape[1])
        if (safe := largest_scale(value_range(others))) < scale:
            tree, scale = _rescaled(tree, safe / scale), safe
        grouped, order = build(
            others, np.arange(len(others)), scale, self._spatial, tree.leaves.origin
        )
        return tree, scale, grouped.leaves, order

    def _strategy(self, tree: Tree, queries: Queries) -> Strategy:
        columns, own = np.arange(len(self.range.low)), queries.leaves is tree.leaves
        if own and (varying := self.range.low < self.range.high).any():
            columns = columns[varying]  # images and sparse counts have many constant columns
        if self.search == "auto":
            return choose_strategy(tree, self.weights, queries, columns)
        if self.search == "tree":
            return Strategy(columns)
        k = int(queries.remaining_k.max(initial=1))
        tiled = own and fits_tiles(k, k, len(self), len(columns))
        return Strategy(columns, k * tiled, tests_boxes=False)


def _as_table(rows: Floats, columns: int | None = None) -> Floats:
    """The rows as kernels need them. Kernels check no index, so the shape is checked here."""
    rows = np.ascontiguousarray(rows, float)
    if rows.ndim != 2 or not rows.size or columns not in (None, rows.shape[1]):
        raise InputError(f"expected rows of {columns or 'some'} columns, not shape {rows.shape}")
    return rows


def _rescaled(tree: Tree, factor: float) -> Tree:
    """The same rows in the same order, for queries too large for the tree's own scale."""
    rows = tree.leaves.rows
    return build(rows, np.arange(len(rows)), factor, spatial=False)[0]


def _queries(
    query_leaves: Leaves,
    order: Ints | None,
    scale: float,
    remaining_k: Ints | int,
    bounds: Floats | float,
    self_indices: Ints | int,
) -> Queries:
    def arranged(values: object, dtype: type) -> np.ndarray:
        each = np.broadcast_to(np.asarray(values), len(query_leaves.rows))
        return (each if order is None else each[order]).astype(dtype)

    with np.errstate(over="ignore"):
        squared = np.square(np.multiply(bounds, scale))
    return sure_queries(
        query_leaves,
        arranged(remaining_k, np.int32),
        arranged(squared, float),
        arranged(self_indices, np.int32),
    )


def _renumbered(lists: NeighborLists, numbers: Ints | None) -> NeighborLists:
    if numbers is None:
        return lists
    return lists._replace(queries=numbers[lists.queries].astype(np.int32))
