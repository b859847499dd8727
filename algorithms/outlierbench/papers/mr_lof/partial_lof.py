"""Exact LOF for some of a table's rows, searching only the rows that their scores depend on."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.detectors.heaps import finite_factor
from outlierbench.detectors.lof import local_outlier_factor
from outlierbench.neighbors import Index, NeighborGraph, Search
from outlierbench.neighbors.counting import graph_specs
from outlierbench.neighbors.graph import GraphSearch
from outlierbench.neighbors.rounding import merge_rounded_heaps
from outlierbench.neighbors.terms import Term


def lof_of_graphs(graphs: Sequence[NeighborGraph]) -> Floats:
    return finite_factor(local_outlier_factor, *graphs)


class PartialLOF:
    """Arrays have an item for each position of the index, which is NaN where it is not known."""

    def __init__(self, rows: Floats, k: int, search: Search) -> None:
        self.index = merge_rounded_heaps(Index(rows, search=search), k)
        self._k = k
        self._specs = graph_specs([k], self.index.has_heaps(k))
        self.k_distances = np.full((len(self._specs), len(self.index)), np.nan)  # for each graph
        self._searches: list[tuple[Ints, GraphSearch]] = []

    def occurrences(self, chosen: Flags | Ints) -> Ints:
        """How many of the chosen rows of the table each position holds."""
        return np.bincount(self.index.positions[chosen], minlength=len(self.index))

    def search_neighbors(self, wanted: Flags) -> Flags:
        """Searches rows that serve only as neighbours. A naive loop keeps k copies of each."""
        return self.search(np.where(wanted, self.index.weights.clip(max=max(self._k, 1)), 0))

    def search(self, occurrences: Ints) -> Flags:
        """Searches the positions that occur, if new. Returns them all, with their neighbours."""
        wanted = occurrences > 0
        if len(new := np.flatnonzero(wanted & np.isnan(self.k_distances[0]))):
            some = None if len(new) == len(self.index) else new
            search = GraphSearch(self.index.queried(occurrences), self._specs, positions=some)
            self.k_distances[:, new] = [graph.k_distances for graph in search.graphs]
            self._searches.append((new, search))
        reached = wanted.copy()
        for positions, search in self._searches:
            reached |= search.neighborhoods.neighbors_of(wanted[positions])
        return reached

    def scores(self, chosen: Flags) -> Floats:
        """The scores of the chosen rows of the table.

        A score needs the neighbours' densities, and those need their neighbours' k-distances.
        """
        self.search_neighbors(self.search_neighbors(self.search(self.occurrences(chosen))))
        return lof_of_graphs(self.graphs())[self.index.positions[chosen]]

    def graphs(self) -> list[NeighborGraph]:
        """The graphs of the whole table, as far as it has been searched."""
        counts, extent = self.index.weights, self.index.extent
        return [
            NeighborGraph(
                spec.k,
                self.k_distances[number],
                spec.copies(counts),
                extent,
                partial(self.sums, number),
            )
            for number, spec in enumerate(self._specs)
        ]

    def sums(self, graph: int, values: Floats, term: Term) -> Floats:
        """The sums over the neighbours in one of the graphs, as `Neighborhoods.sums` gives them."""
        weights = self._specs[graph].weights(self.index.weights)
        sums = np.full((2, len(self.index)), np.nan)
        for positions, search in self._searches:
            radii = self.k_distances[graph, positions]
            sums[:, positions] = search.neighborhoods.sums(weights, radii, values, term)
        return sums
