"""The neighbour graph, on which detectors are written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from sklearn.utils import check_array

from outlierbench.arrays import Floats, Ints
from outlierbench.checks.array_input import as_plain_numbers
from outlierbench.checks.parameters import SEARCH, K
from outlierbench.checks.values import check_values
from outlierbench.errors import InputError
from outlierbench.neighbors.counting import GraphSpec
from outlierbench.neighbors.graph_sums import GraphSums
from outlierbench.neighbors.index import Index, Search
from outlierbench.neighbors.kernels.distance import TIE
from outlierbench.neighbors.neighborhoods import Neighborhoods
from outlierbench.neighbors.terms import Term

# Takes the values of the table's rows and a term, and returns what `GraphSums` does.
NeighborSums = Callable[[Floats, Term], Floats]
_NO_VALUES = np.empty(0)  # for a term that is made of distances alone


@dataclass(frozen=True, eq=False)
class NeighborGraph:
    """Links each row to its k nearest other rows, and to all that tie with the k-th.

    Equal rows share one vertex, and every array here has one item per vertex. The means count a
    neighbour as often as it occurs, and a row's own copies as neighbours at distance 0. Graphs are
    made by `neighbor_graph`, and for the `_score_graph` of a `GraphDetector`.

    Attributes
    ----------
    k : int
        The number of neighbours, before ties.
    k_distances : ndarray of float64
        The distance to the k-th nearest other row. It is 0 for a row with k or more copies.
    copies : ndarray of int
        The number of neighbours at distance 0.
    extent : float
        The width of the table's widest column.
    vertex_of_row : ndarray of int
        The vertex of each row of the table, so `values[graph.vertex_of_row]` is in row order.

    Examples
    --------
    >>> graph = neighbor_graph([[0], [0], [1], [2], [6]], k=2)
    >>> graph.k_distances[graph.vertex_of_row]
    array([1., 1., 1., 2., 5.])

    The row at 2 has three neighbours, because both rows at 0 tie for second place.

    >>> graph.mean_distance()[graph.vertex_of_row].round(2)
    array([0.5 , 0.5 , 1.  , 1.67, 4.5 ])
    """

    k: int
    k_distances: Floats
    copies: Ints
    extent: float
    _sums: NeighborSums = field(repr=False)
    # The search itself, where it was of a whole table among its own rows.
    _whole: tuple[Index, Neighborhoods] | None = field(default=None, repr=False)
    # Turns the vertices' values into those of the table's rows. They differ only for new rows.
    _of_table: Callable[[Floats], Floats] = field(default=np.asarray, repr=False)

    def __post_init__(self) -> None:
        self.k_distances.flags.writeable = self.copies.flags.writeable = False

    def __len__(self) -> int:
        return len(self.k_distances)

    def mean(self, values: Floats) -> Floats:
        """The mean of `values` over each row's neighbours."""
        return self._mean(values, Term.VALUE)

    def mean_distance(self) -> Floats:
        """The mean distance from each row to its neighbours."""
        return self._mean(np.zeros(len(self)), Term.REACH)

    def mean_reachability(self) -> Floats:
        """The mean, over each row's neighbours, of their distance or their k-distance if larger."""
        return self._mean(self.k_distances, Term.REACH)

    def mean_nearest_distance(self) -> Floats:
        """The mean of each row's k smallest distances, to which further ties add nothing."""
        shortfall = self._sums(_NO_VALUES, Term.SHORTFALL)[0] + self.copies
        return self.k_distances * (1 - shortfall / self.k).clip(0)

    def root_mean_square_distance(self) -> Floats:
        """The root of the mean squared distance from each row to its neighbours."""
        total, weight = self._sums(_NO_VALUES, Term.SQUARE)
        return self.k_distances * np.sqrt(total / (weight + self.copies))

    def table_mean(self, values: Floats) -> float:
        """The mean of `values` over all rows of the table. For new rows, that is the fitted one."""
        total, weight = self._sums(self._table_values(values), Term.TABLE)[:, 0]
        return float(total / weight)

    def in_degree(self) -> Floats:
        """How many rows have each row as a neighbour. This needs one machine."""
        k_distances = self._table_values(self.k_distances)
        return self._sums(np.array([k_distances, k_distances]), Term.REVERSE)[1] + self.copies

    def influence_mean(self, values: Floats) -> Floats:
        """The mean of `values` over each row's neighbours and the rows that have it as one.

        A row that is both counts once. This needs one machine.
        """
        pair = np.array([self._table_values(values), self._table_values(self.k_distances)])
        return self._mean_with_copies(self._sums(pair, Term.INFLUENCE), values)

    def chaining_distance(self) -> Floats:
        """COF's average chaining distance. This needs one machine.

        A path starts at the row, and takes k steps, each to the neighbour that is nearest to any
        row on the path so far. The steps' lengths are averaged with the weights k, k - 1, ..., 1.
        Different rows that tie for a step all join at its length, and then their copies at 0.
        """
        total, weight = self._sums(_NO_VALUES, Term.CHAIN)
        return total / weight

    @property
    def vertex_of_row(self) -> Ints:
        return self._search_of_whole_table("vertex_of_row")[0].positions

    def to_sparse(self) -> Any:
        """A SciPy CSR array of the distances from each vertex to its neighbouring vertices."""
        from scipy.sparse import csr_array

        edges = []
        self._search_of_whole_table("to_sparse")[1].each_batch(
            lambda lists: edges.append(
                (np.repeat(lists.queries, np.diff(lists.offsets)), lists.neighbors, lists.distances)
            )
        )
        sources, targets, distances = map(np.concatenate, zip(*edges, strict=True))
        near = distances <= self.k_distances[sources] * TIE
        return csr_array((distances[near], (sources[near], targets[near])), (len(self), len(self)))

    def _table_values(self, values: Floats) -> Floats:
        if np.shape(values) != (len(self),):
            raise InputError("a mean needs one value for each of the graph's vertices")
        return self._of_table(np.asarray(values, float))

    def _mean(self, values: Floats, term: Term) -> Floats:
        return self._mean_with_copies(self._sums(self._table_values(values), term), values)

    def _mean_with_copies(self, sums: Floats, values: Floats) -> Floats:
        (total, weight), values = sums, np.asarray(values, float)
        with np.errstate(invalid="ignore"):  # a row may have only its copies as neighbours
            means = total / weight
        some = np.flatnonzero(self.copies > 0)
        copies = self.copies[some]
        means[some] = (total[some] + copies * values[some]) / (weight[some] + copies)
        return means

    def _search_of_whole_table(self, purpose: str) -> tuple[Index, Neighborhoods]:
        if self._whole is None:
            raise needs_one_machine(f"uses the graph's {purpose}")
        return self._whole


def needs_one_machine(reason: str) -> InputError:
    return InputError(
        f"this detector {reason}, so it needs the whole table on one machine: it cannot run on "
        "several nodes, or score new rows"
    )


def neighbor_graph(X: Any, k: int = 20, search: Search = "auto") -> NeighborGraph:
    """The exact `NeighborGraph` of an array's rows, searched on every core of this machine."""
    k, search = K.checked("k", k), SEARCH.checked("search", search)
    rows = check_array(as_plain_numbers(X), dtype=np.float64, ensure_all_finite=False)
    if len(rows) <= k:
        raise InputError(f"k={k} needs at least {k + 1} rows, but the data has {len(rows)}")
    check_values(rows)
    return GraphSearch(Index(rows, search=search), [GraphSpec(k)]).graphs[0]


class GraphSearch:
    """One search, wide enough for all of `specs`, and the `graphs` that follow from it.

    The queries are the index's own rows, or those among them at `positions`, or `new_rows`.
    """

    def __init__(
        self,
        index: Index,
        specs: Sequence[GraphSpec],
        *,
        positions: Ints | None = None,
        new_rows: Floats | None = None,
        store: bool = True,
    ) -> None:
        counts, others = index.weights, new_rows
        if positions is not None:
            counts, others = counts[positions], index.rows(positions)
        elif new_rows is not None:
            counts = np.ones(len(new_rows), np.int64)
        all_weights = [spec.weights(index.weights) for spec in specs]
        all_remaining = [spec.remaining_k(counts) for spec in specs]
        self.index = index.reweighted(reduce(np.minimum, all_weights))
        self.remaining_k: Ints = reduce(np.maximum, all_remaining)
        self.neighborhoods = found = Neighborhoods(
            self.index, self.remaining_k, others, self_indices=positions, store=store
        )
        whole = (index, found) if others is None else None
        self.graphs = []
        known = [(self.index.weights, self.remaining_k, found.k_distances)]
        for spec, weights, remaining_k in zip(specs, all_weights, all_remaining, strict=True):
            radii = _k_distances(found, weights, remaining_k, known)
            known.append((weights, remaining_k, radii))
            sums = GraphSums(index, others, found, spec, radii, remaining_k)
            self.graphs.append(
                NeighborGraph(spec.k, radii, spec.copies(counts), index.extent, sums, whole)
            )


def _k_distances(
    found: Neighborhoods, weights: Ints, remaining_k: Ints, known: list[tuple[Ints, Ints, Floats]]
) -> Floats:
    """Computes only the k-distances that no `known` graph with the same weights already has."""
    for known_weights, known_k, radii in reversed(known):
        if weights is known_weights or np.array_equal(weights, known_weights):
            if not (new := remaining_k != known_k).any():
                return radii
            return np.where(new, found.k_distances_with(weights, remaining_k * new), radii)
    return found.k_distances_with(weights, remaining_k)
