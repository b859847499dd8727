"""The neighbour lists that a search found, and what can be computed from them."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.errors import InputError
from outlierbench.neighbors.index import Index
from outlierbench.neighbors.kernels import list_reductions
from outlierbench.neighbors.kernels.candidates import SPARE_ENTRIES, NeighborLists
from outlierbench.neighbors.kernels.distance import TIE
from outlierbench.neighbors.kernels.jit import read_only
from outlierbench.neighbors.terms import Term
from outlierbench.system.threads import in_parallel, thread_count

_ENTRIES_PER_THREAD = 1 << 19


class Neighborhoods:
    """Each query's nearest rows in an index. The arguments are those of `Index.find_nearest`.

    `k_distances` holds the distance at which each query had found enough rows, or infinity if it
    never had. Lists that ties make very long are stored only up to a fixed total. Beyond it they
    are searched again when they are read, which keeps memory linear. Without `store`, no list is
    stored.
    """

    def __init__(
        self,
        index: Index,
        remaining_k: Ints | int,
        others: Floats | None = None,
        bounds: Floats | float = np.inf,
        self_indices: Ints | None = None,
        store: bool = True,
    ) -> None:
        count = len(index if others is None else others)
        self._index_size = len(index)
        self._remaining_k = np.broadcast_to(remaining_k, count).astype(np.int32)
        self.k_distances: Floats = np.empty(count)
        columns = index.tree.leaves.rows.shape[1]
        longest = (4 * int(self._remaining_k.max()) + 128 + columns) * store
        room = SPARE_ENTRIES if store and others is None else 0
        long_batches: list[NeighborLists] = []
        long_sizes: list[int] = []

        def store_if_short(lists: NeighborLists) -> NeighborLists | None:
            self.k_distances[lists.queries] = lists.k_distances
            if len(lists.neighbors) <= longest * len(lists.queries):
                return lists
            long_sizes.append(len(lists.neighbors))
            if sum(long_sizes) <= room:
                long_batches.append(lists)
            return None

        batches = index.find_nearest(store_if_short, remaining_k, others, bounds, self_indices)
        index.check_resolution(
            self.k_distances.min(initial=np.inf, where=self._remaining_k > 0), others
        )
        self._batches = [lists for lists in batches if lists is not None]
        # All or none, since the threads' order must not decide what is searched again.
        if sum(long_sizes) <= room:
            self._batches += sorted(long_batches, key=lambda lists: lists.queries[0])
        stored = np.zeros(count, bool)
        for lists in self._batches:
            stored[lists.queries] = True
        again = np.flatnonzero(~stored)
        self._unstored: Ints = again
        self._index = index if len(again) else None
        self._others = None if others is None else others[again]
        skipped = np.broadcast_to(-1 if self_indices is None else self_indices, count)
        self._self_indices: Ints = again if others is None else skipped[again]
        self._bounds = np.minimum(np.broadcast_to(bounds, count)[again], self.k_distances[again])

    def __len__(self) -> int:
        return len(self.k_distances)

    @property
    def are_stored(self) -> bool:
        return not len(self._unstored)

    def each_batch(
        self, consume: Callable[[NeighborLists], object], among: Ints | None = None, effort: int = 1
    ) -> None:
        """Passes lists to `consume` on several threads, at least those of the queries `among`.

        `effort` is how many times more work an entry is for `consume` than for a plain sum.
        """
        # A batch is quick to read, so each thread gets its share of them at once.
        entries = sum(len(lists.neighbors) for lists in self._batches)
        threads = min(thread_count(), 1 + effort * entries // _ENTRIES_PER_THREAD)
        shares = [self._batches[first::threads] for first in range(threads)]
        in_parallel(lambda share: in_parallel(consume, share), shares)
        wanted = np.arange(len(self._unstored))
        if among is not None:
            wanted = wanted[np.isin(self._unstored, among)]
        if self._index and len(again := self._unstored[wanted].astype(np.int32)):
            self_indices = self._self_indices[wanted]
            self._index.find_nearest(
                lambda lists: consume(lists._replace(queries=again[lists.queries])),
                self._remaining_k[again],
                self._index.rows(self_indices) if self._others is None else self._others[wanted],
                self._bounds[wanted],
                self_indices,
            )

    def sums(self, weights: Ints, radii: Floats, values: Floats, term: Term = Term.VALUE) -> Floats:
        """Returns two rows: the weighted sum of a `term` within each radius, and its weight."""
        totals = np.zeros((2, len(self)))
        weights, radii = (
            _of_length(weights, self._index_size, np.int64),
            _of_length(radii, len(self)),
        )
        add: Callable[..., None] = list_reductions.sum_distances_within
        arguments: tuple[Any, ...] = weights, radii, term is Term.SQUARE
        if term in (Term.VALUE, Term.REACH):
            add = list_reductions.sum_within
            arguments = weights, _of_length(values, self._index_size), radii, term is Term.REACH
        self.each_batch(lambda lists: add(lists, *arguments, totals))
        return totals

    def k_distances_with(self, weights: Ints, remaining_k: Ints) -> Floats:
        """The k-distances for higher weights or lower k than those that were searched with."""
        found = np.empty(len(self))
        weights = _of_length(weights, self._index_size, np.int64)
        remaining_k = _of_length(remaining_k, len(self), np.int32)
        self.each_batch(
            lambda lists: list_reductions.find_k_distances(lists, weights, remaining_k, found)
        )
        return found

    def nearest(self, k: int, among: Ints, positions: Ints | None = None) -> tuple[Floats, Ints]:
        """The distances and numbers of the first k neighbours of the queries `among`, in order.

        Given the `positions` of a table's rows in the index, it lists those rows, so that copies
        appear one by one, and the lowest numbers win a tie for the last places. Lists with fewer
        than k items are padded with infinite distances.
        """
        tie = 0.0 if positions is None else TIE
        positions = np.arange(self._index_size) if positions is None else positions
        labels = np.argsort(positions, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(positions, minlength=self._index_size)))
        places = np.full(len(self), -1, np.int64)
        places[among] = np.arange(len(among))
        found = np.full((len(among), k), np.inf), np.zeros((len(among), k), np.int64)
        self.each_batch(
            lambda lists: list_reductions.sort_nearest(lists, starts, labels, places, tie, *found),
            among,
        )
        return found

    def neighbors_of(self, flagged: Flags) -> Flags:
        """Which of the index's rows are neighbours of the flagged queries."""
        found = np.zeros(self._index_size, bool)

        def mark(lists: NeighborLists) -> None:
            found[lists.neighbors[np.repeat(flagged[lists.queries], np.diff(lists.offsets))]] = True

        self.each_batch(mark, np.flatnonzero(flagged))
        return found

    def narrowed(self, among: Ints, radii: Floats) -> Self:
        """Only the queries `among`, numbered from 0, with each list cut down to a radius."""
        numbers = np.full(len(self), -1, np.int32)
        numbers[among] = np.arange(len(among))
        again = numbers[self._unstored] >= 0
        narrow = copy(self)
        narrow.k_distances, narrow._remaining_k = radii, self._remaining_k[among]
        touched = [lists for lists in self._batches if (numbers[lists.queries] >= 0).any()]
        narrow._batches = [_narrowed(lists, numbers, radii) for lists in touched]
        narrow._unstored = numbers[self._unstored[again]]
        narrow._index = self._index if again.any() else None
        narrow._others = None if self._others is None else self._others[again]
        narrow._self_indices, narrow._bounds = self._self_indices[again], radii[narrow._unstored]
        return narrow


def _of_length(values: Any, length: int, dtype: type = np.float64) -> Any:
    """The array as a kernel needs it. Kernels check no index, so the shape is checked here."""
    if np.shape(values) != (length,):
        raise InputError(f"expected {length} values, but got an array of shape {np.shape(values)}")
    return read_only(values, dtype)


def _narrowed(lists: NeighborLists, numbers: Ints, radii: Floats) -> NeighborLists:
    queries = numbers[lists.queries]
    stays = queries >= 0
    limits = np.full(len(queries), -1.0)
    limits[stays] = radii[queries[stays]] * TIE
    near = lists.distances <= np.repeat(limits, np.diff(lists.offsets))
    return lists.only(stays, near)._replace(
        queries=queries[stays], k_distances=radii[queries[stays]]
    )
