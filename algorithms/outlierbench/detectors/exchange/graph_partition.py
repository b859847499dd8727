"""A partition of a detector that is a formula on the neighbour graph.

Neighbour lists stay where they were found. For each mean in the formula, a partition adds up its
own rows' values for the remote queries that have neighbours in it, and sends the sums to the
partitions that own them. So ties cost no traffic. For a mean over the whole table, each partition
sends its one sum to all.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.detectors.exchange.regions import Regions
from outlierbench.detectors.exchange.stages import Partition, on_partitions
from outlierbench.engines.interface import Block, Task
from outlierbench.errors import InputError
from outlierbench.neighbors import TIE, Index, NeighborGraph, Neighborhoods
from outlierbench.neighbors.counting import GraphSpec, graph_specs
from outlierbench.neighbors.graph import GraphSearch
from outlierbench.neighbors.graph_sums import table_sums
from outlierbench.neighbors.replay import (
    Formula,
    MeanTaken,
    graph_of_sums,
    next_means,
    run_recorded,
    terms_of,
)
from outlierbench.neighbors.terms import Term


class GraphFormula(NamedTuple):
    ks: list[int]  # in ascending order
    uses_heap_graphs: bool
    scores: Formula
    # The last run, which also returns the values that new rows will need.
    results: Callable[[Sequence[NeighborGraph]], tuple[Floats, Sequence[Floats]]]

    @property
    def terms(self) -> list[Term]:
        """The means that it takes. An InputError says why, if nodes cannot share them."""
        terms = terms_of(self.scores, self.ks[0])
        if any(term.needs_edges for term in terms):
            raise InputError(
                "this detector needs more than sums over each row's neighbours, so it needs the "
                "whole table on one machine: it cannot run on several nodes or a Spark DataFrame"
            )
        return terms

    def specs(self, most_copies: int) -> list[GraphSpec]:
        return graph_specs(self.ks, self.uses_heap_graphs and most_copies > self.ks[0])

    def stages(self) -> list[Callable[..., None]]:
        return [on_partitions(GraphPartition.sum_over_neighbors)] * len(self.terms)


class GraphPartition(Partition):
    def __init__(self, formula: GraphFormula, index: Index) -> None:
        self._formula, self._terms = formula, formula.terms
        self._means, self._means_done = len(self._terms), 0
        self._counts, self._extent = index.weights, index.extent
        specs = formula.specs(index.weights.max())
        search = GraphSearch(index, specs, store=self._means > 0 or len(specs) > 1)
        self.index, self.remaining_k = search.index, search.remaining_k
        self._neighborhoods = search.neighborhoods
        self.search_radii = search.neighborhoods.k_distances
        # For each graph, as far as this region can tell. Other regions correct some rows later.
        self._k_distances: dict[GraphSpec, Floats] = {}
        self._sums: dict[GraphSpec, list[Floats]] = {}
        with np.errstate(all="ignore"):
            logs = run_recorded(formula.scores, search.graphs, with_sums=True)[1]
        for spec, graph, log in zip(specs, search.graphs, logs, strict=True):
            self._k_distances[spec] = graph.k_distances.copy()
            self._sums[spec] = [mean.sums for mean in log]
        self._answered: dict[tuple[int, int], tuple[Ints, Neighborhoods]] = {}
        self._remote_queries: list[Block] = []

    def keep_boundary(self, regions: Regions, key: int, boundary: Ints) -> None:
        """Keeps only the neighbour lists of the rows whose sums another region can change.

        Those are the boundary rows and, for each mean, the rows that are one more link away. After
        a mean over the whole table, any row's value can have changed.
        """
        self._region_keys, self._unmerged = regions.numbers(), len(boundary)
        affected = np.bincount(boundary, minlength=len(self._counts)).astype(float)
        for term, previous in zip(self._terms, [None, *self._terms], strict=False):
            if term is Term.TABLE:
                continue
            affected += previous is Term.TABLE
            affected += self._neighborhoods.sums(self._counts, self.search_radii, affected)[0]
        self._listed = np.flatnonzero(affected)
        if len(self._listed) < len(self._counts):
            radii = self.search_radii[self._listed]
            self._neighborhoods = self._neighborhoods.narrowed(self._listed, radii)

    def searches_again(self) -> bool:
        return self._means > 0 and not self._neighborhoods.are_stored

    def note_most_copies(self, count: int) -> None:
        """Within a region that has no heap, the graphs for heaps start out as the textbook's."""
        specs = self._formula.specs(count)
        if len(specs) > len(self._sums):
            self._k_distances = {s: self._k_distances[GraphSpec(s.k)].copy() for s in specs}
            self._sums = {s: deepcopy(self._sums[GraphSpec(s.k)]) for s in specs}

    def answer(self, queries: Block) -> tuple[Ints, dict[str, Any]]:
        near = Neighborhoods(self.index, queries.remaining_k, queries.rows, queries.bounds)
        most = min(self._formula.ks[-1], len(self._counts))
        distances, neighbors = near.nearest(most, np.arange(len(near)))
        found = np.flatnonzero(np.isfinite(distances[:, 0]))
        if self._means:
            self._answered[queries.sender, queries.round] = queries.places, near
        counts = self._counts[neighbors[found]] if self._counts.max() > 1 else 1
        return found, {"distances": distances[found], "counts": counts}

    def end_queries(self) -> None:
        super().end_queries()
        self.remaining_k, self.search_radii = np.empty(0, int), np.empty(0)

    def merge(self, task: Task, boundary: Ints, answers: list[Block]) -> None:
        """Finds the true k-distances, and tells them to the regions that have neighbours within."""
        k, lists = self._formula.ks[-1], np.searchsorted(self._listed, boundary)
        distances, neighbors = self._neighborhoods.nearest(k, lists)
        counts = self._counts[neighbors]
        for answer in answers:
            both = np.hstack([distances[answer.places], answer.distances])
            order = np.argsort(both, kind="stable")[:, :k]  # which merges sorted runs quickly
            their_counts = np.broadcast_to(answer.counts, answer.distances.shape)
            both_counts = np.hstack([counts[answer.places], their_counts])
            distances[answer.places] = np.take_along_axis(both, order, 1)
            counts[answer.places] = np.take_along_axis(both_counts, order, 1)
        for spec, k_distances in self._k_distances.items():
            remaining_k = spec.remaining_k(self._counts[boundary])
            kth = (spec.weights(counts).cumsum(axis=1) < remaining_k[:, None]).sum(axis=1)
            found = distances[np.arange(len(boundary)), kth]
            k_distances[boundary] = np.where(remaining_k > 0, found, 0)
        self._unmerged -= len(boundary)
        if not self._unmerged and self._neighborhoods.are_stored:
            # Nearer rows from other regions have taken the place of many in these lists.
            radii = np.max([each[self._listed] for each in self._k_distances.values()], axis=0)
            self._neighborhoods = self._neighborhoods.narrowed(np.arange(len(radii)), radii)
        for answer in answers if self._means else []:
            positions = boundary[answer.places]
            radii = np.array([each[positions] for each in self._k_distances.values()])
            near = answer.distances[:, 0] <= radii.max(axis=0) * TIE
            task.send(
                answer.sender,
                kind="radii",
                round=answer.round,
                places=answer.places[near],
                positions=positions[near],
                radii=radii[:, near],
            )

    def receive(self, block: Block) -> None:
        if block.kind == "sums":
            of_graphs = list(self._sums.values())
            for number, part in zip(block.graphs, block.sums, strict=True):
                of_graphs[number][self._means_done - 1][:, block.positions] += part
            return
        places, near = self._answered.pop((block.sender, block.round))
        if len(block.places):
            lists = np.searchsorted(places, block.places)
            block.neighborhoods = near.narrowed(lists, block.radii.max(axis=0))
            self._remote_queries.append(block)

    def sum_over_neighbors(self, task: Task) -> None:
        """Adds up the values of the formula's next mean, for local rows and remote queries."""
        for block in task.inbox:
            self.receive(block)
        means = next_means(self._formula.scores, self._graphs(), self._means_done)
        if self._terms[self._means_done] is Term.TABLE:
            self._share_table_sums(task, means)
        else:
            self._share_neighbor_sums(task, means)
        self.index, self._means_done = None, self._means_done + 1
        if self._means_done == self._means:
            del self._neighborhoods, self._remote_queries

    def _share_table_sums(self, task: Task, means: dict[int, MeanTaken]) -> None:
        """Its own part goes the same way as the others', so that all add them up in one order."""
        of_graphs = list(self._sums.values())
        for number in means:
            of_graphs[number][self._means_done] = np.zeros((2, 1))
        parts = np.array([table_sums(self._counts, mean.values) for mean in means.values()])
        for key in self._region_keys:
            task.send(key, kind="sums", graphs=tuple(means), positions=slice(None), sums=parts)

    def _share_neighbor_sums(self, task: Task, means: dict[int, MeanTaken]) -> None:
        specs = list(self._sums)

        def sums_of(lists: Neighborhoods, radii: Any) -> list[Floats]:
            return [
                lists.sums(specs[number].weights(self._counts), radii[number], values, term)
                for number, (values, term, _) in means.items()
            ]

        own_radii = [each[self._listed] for each in self._k_distances.values()]
        for number, part in zip(means, sums_of(self._neighborhoods, own_radii), strict=True):
            self._sums[specs[number]][self._means_done][:, self._listed] = part
        for remote in self._remote_queries:
            parts = np.array(sums_of(remote.neighborhoods, remote.radii))
            task.send(
                remote.sender,
                kind="sums",
                graphs=tuple(means),
                positions=remote.positions,
                sums=parts,
            )

    def results(self) -> Floats:
        scores, values = self._formula.results(self._graphs())
        return np.vstack([scores, *values])

    def _graphs(self) -> list[NeighborGraph]:
        return [
            graph_of_sums(
                spec.k,
                self._k_distances[spec],
                spec.copies(self._counts),
                self._extent,
                sums[: self._means_done],
            )
            for spec, sums in self._sums.items()
        ]
