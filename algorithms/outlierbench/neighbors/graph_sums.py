"""Every kind of sum on one graph, where all of the table's rows are on this machine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.counting import GraphSpec
from outlierbench.neighbors.distance_metrics import Cosine
from outlierbench.neighbors.index import Index
from outlierbench.neighbors.kernels import list_reductions
from outlierbench.neighbors.kernels.candidates import NeighborLists
from outlierbench.neighbors.kernels.chains import sum_chains
from outlierbench.neighbors.kernels.jit import read_only
from outlierbench.neighbors.neighborhoods import Neighborhoods
from outlierbench.neighbors.terms import Term
from outlierbench.system.threads import limit_threads

EachBatch = Callable[[Callable[[NeighborLists], None]], object]


def table_sums(counts: Ints, values: Floats) -> Floats:
    """The sum of the distinct rows' `values` over all rows, and the number of rows, as a column."""
    return np.array([[(counts * values).sum()], [counts.sum()]])


@dataclass(frozen=True, eq=False)
class GraphSums:
    """The queries are the index's own rows, or else the rows `others`."""

    index: Index
    others: Floats | None
    found: Neighborhoods
    spec: GraphSpec
    k_distances: Floats
    remaining_k: Ints

    def __call__(self, values: Floats, term: Term) -> Floats:
        """Two rows: each query's sum, and the weight of its terms. Own copies are left out."""
        if term is Term.TABLE:
            return table_sums(self.index.weights, values)
        weights = read_only(self.spec.weights(self.index.weights), np.int64)
        if term is Term.CHAIN:
            return self._chains(weights)
        if term is Term.REVERSE:
            return self._reverse(weights, values, np.full(len(self.found), -1.0))
        if term is Term.INFLUENCE:
            return self(values[0], Term.VALUE) + self._reverse(weights, values, self.k_distances)
        return self.found.sums(weights, self.k_distances, values, term)

    def _reverse(self, weights: Ints, pair: Floats, beyond: Floats) -> Floats:
        """Sums over the rows that have a query within their k-distance, but lie `beyond` it."""
        values, radii = map(read_only, pair)

        def sums_from(each_batch: EachBatch, beyond: Floats) -> Floats:
            totals, arrays = np.zeros((2, len(beyond))), (weights, values, radii, read_only(beyond))
            # Many lists add to the same total, which threads would race for.
            with limit_threads(1):
                each_batch(lambda lists: list_reductions.sum_reversed(lists, *arrays, totals))
            return totals

        if self.others is None:
            return sums_from(self.found.each_batch, beyond)
        # The roles change: each indexed row looks for the new rows within its k-distance.
        new = Index(self.others, metric=self.index.metric)
        distinct_beyond = np.empty(len(new))
        distinct_beyond[new.positions] = beyond
        within = partial(new.find_within, self.index.rows(), radii)
        return sums_from(within, distinct_beyond)[:, new.positions]

    def _chains(self, weights: Ints) -> Floats:
        """A row's own copies take the first of its k steps, at no cost."""
        k, totals = self.spec.k, np.empty(len(self.found))
        rows, unit = read_only(self.index.tree.leaves.rows), 1 / self.index.scale
        arrays = weights, read_only(self.k_distances), read_only(self.remaining_k, np.int32)
        cosine = isinstance(self.index.metric, Cosine)
        self.found.each_batch(
            lambda lists: sum_chains(lists, rows, unit, cosine, *arrays, totals),
            effort=k * rows.shape[1],
        )
        return np.array([totals, np.full(len(totals), k * (k + 1) / 2)])
