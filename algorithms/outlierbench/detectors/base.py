"""The base classes of the exact detectors."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from outlierbench.arrays import Floats, Ints
from outlierbench.checks.parameters import METRIC, NOVELTY, SEARCH, K
from outlierbench.detector import check_neighbors_fit
from outlierbench.detectors.exchange import stages
from outlierbench.detectors.exchange.graph_partition import GraphFormula, GraphPartition
from outlierbench.detectors.exchange.stages import Plan
from outlierbench.detectors.new_rows import NoveltyDetector
from outlierbench.engines.interface import Engine, Job, Task
from outlierbench.errors import InputError
from outlierbench.neighbors import Index, NeighborGraph, Search
from outlierbench.neighbors.counting import graph_specs
from outlierbench.neighbors.distance_metrics import METRICS, Metric, MetricName
from outlierbench.neighbors.graph import GraphSearch
from outlierbench.neighbors.nearest_rows import nearest_rows
from outlierbench.neighbors.replay import run_keeping_values, run_on_new_rows, terms_of
from outlierbench.neighbors.rounding import merge_rounded_heaps, snapped_to_heaps
from outlierbench.scores.flagging import FlagRule
from outlierbench.shards import NpyParts, Table, load_shard, scatter, shard
from outlierbench.system.threads import parallel_take


class Results(NamedTuple):
    scores: Floats  # for each k and row
    values: Sequence[Floats]  # see Reference
    whole_index: Index | None = None


class Reference(NamedTuple):
    """The fitted rows, and their `values` that new rows are compared with, such as densities."""

    rows: Index | Table  # for an index, each array of values is in the index's order
    values: Sequence[Floats]


@dataclass
class _Fitted:
    """All that new rows are scored with. Nothing in it is shared with the caller."""

    detector: "ExactDetector"  # with the parameters of the fit
    threshold: float
    reference: Reference

    def indexed(self) -> tuple[Index, Sequence[Floats]]:
        """After a fit on several nodes, the rows are indexed here when they are first needed."""
        rows, values = self.reference
        if not isinstance(rows, Index):
            points = self.detector._metric.points(np.asarray(rows))
            rows = self.detector._build_index([self.detector.k], points)
            first_rows = np.unique(rows.positions, return_index=True)[1]
            values = [each[first_rows] for each in values]
            self.reference = Reference(rows, values)
        return rows, values


def _flags_its_own_rows(detector: "ExactDetector") -> bool:
    if detector.novelty:
        raise AttributeError("with novelty=True, use predict for new rows, or read outliers_")
    return True


class ExactDetector(NoveltyDetector):
    """A detector whose scores follow from an exact search, on one machine or many nodes."""

    constraints: ClassVar = {"k": K, "search": SEARCH, "metric": METRIC, "novelty": NOVELTY}
    k: int
    search: Search
    metric: MetricName = "euclidean"
    novelty: bool = False
    _fitted_: _Fitted

    @available_if(_flags_its_own_rows)
    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fits, and returns -1 for each outlier of X and 1 for each inlier."""
        return super().fit_predict(X)

    @property
    def _metric(self) -> Metric:
        return METRICS[self.metric]

    @property
    def needs_one_machine(self) -> bool:
        """Whether it refuses several nodes, and `score_frame`."""
        try:
            self._check_runs_on_nodes()
        except InputError:
            return True
        return False

    def _check_runs_on_nodes(self) -> None:
        self._plan([self.k]).further_stages()

    def _nodes_asked_for(self) -> int | None:
        return self.engine.nodes if isinstance(self.engine, Engine) else self.nodes

    def check_parameters(self) -> dict[str, Any]:
        values = super().check_parameters()
        if (self._nodes_asked_for() or 1) > 1:
            self._check_runs_on_nodes()
        return values

    def _score(self, job: Job, table: Table) -> Floats:
        [scores], values, index = self._results(job, table, [self.k])
        rows = index or (table.pinned() if isinstance(table, NpyParts) else table.copy())
        threshold = self._flag_rule().threshold(scores)
        snapshot = copy(self)
        for name, value in self.get_params(deep=False).items():
            setattr(snapshot, name, clone(value, safe=False))
        self._fitted_ = _Fitted(snapshot, threshold, Reference(rows, values))
        return scores

    def _results(self, job: Job, table: Table, ks: list[int]) -> Results:
        plan = self._plan(ks)
        if plan.partitions(job, table.shape) > 1 and not self.needs_one_machine:
            # Several nodes exchange what they find, and reach the same results.
            stacked = stages.score_table(job, table, plan)
            return Results(stacked[: len(ks)], list(stacked[len(ks) :]))
        # By default there is one partition, so one task gets the whole table, and uses every core.
        scatter(job, table, 1)
        fit = partial(fit_on_one_machine, self, ks, job.engine.in_process)
        [results] = job.run(load_shard, fit).values()
        return results

    def _build_index(
        self, ks: list[int], rows: Floats, weights: Ints | None = None, extent: float | None = None
    ) -> Index:
        return Index(rows, weights, self.search, extent=extent, metric=self._metric)

    @abstractmethod
    def _score_index(self, index: Index, ks: list[int]) -> tuple[Floats, Sequence[Floats]]:
        """For each position of a whole table's index: the scores by k, and what new rows need."""

    @abstractmethod
    def _plan(self, ks: list[int]) -> Plan:
        """How several nodes reach the same results."""

    @abstractmethod
    def _score_new_rows(
        self, index: Index, fitted_values: Sequence[Floats], rows: Floats
    ) -> Floats: ...

    def score_new(self, X: Any) -> Floats:
        """Scores each row of X against the fitted rows alone, on this machine.

        A row that equals a fitted one has it as a neighbour, so this is not `scores_` again.
        """
        check_is_fitted(self)
        fitted = self._fitted_
        return fitted.detector._score_new_rows(*fitted.indexed(), fitted.detector._new_points(X))

    def _new_points(self, X: Any) -> Floats:
        return self._metric.points(np.asarray(self._checked_table(X, reset=False), float))

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and row numbers of the fitted rows nearest to each row of X, in order.

        Without X, each fitted row gets its nearest other rows. `n_neighbors` defaults to the
        fitted k. A tie for the last places goes to the lowest row numbers.
        """
        check_is_fitted(self)
        detector = self._fitted_.detector
        k = detector.k if n_neighbors is None else K.checked("n_neighbors", n_neighbors)
        rows = None if X is None else detector._new_points(X)
        index, _ = self._fitted_.indexed()
        check_neighbors_fit(len(index.positions if rows is None else rows), 0, k)
        distances, numbers = nearest_rows(index, k, rows)
        return (distances, numbers) if return_distance else numbers

    def score_frame(
        self,
        frame: Any,
        columns: Sequence[str] | str | None = None,
        *,
        names: tuple[str, str] = ("score", "outlier"),
    ) -> Any:
        """A Spark DataFrame with `score` and `outlier` added, computed on the frame's own session.

        The rows are scored among themselves. `columns` names columns of numbers or of vectors. By
        default they are chosen as on the command line, and listed in the metadata of `score`.
        `names` renames the added columns. The result is cached, until you `unpersist` it.
        """
        from outlierbench.tables.spark_table import open_spark_table

        if hasattr(self, "_fitted_"):
            raise InputError(
                "score_frame scores a frame's rows among themselves, and would ignore the rows "
                "that this detector was fitted on: use score_new to score against those, or "
                "call score_frame on an unfitted detector"
            )
        model = self._unfitted_copy()
        model._check_runs_on_nodes()
        score = names[0]
        with (
            open_spark_table(frame, columns, model._nodes_asked_for(), reserved=names) as table,
            table.job() as job,
        ):
            model._check_size(table.shape[0], table.engine)
            stages.run(job, model._plan([model.k]), table.shape, keep_as=score)
            threshold = model._flag_rule().threshold_from(
                table.shape[0], partial(table.nth_highest_kept, job, score)
            )
            return table.cache_result(job, names, threshold)


def fit_on_one_machine(
    detector: ExactDetector, ks: list[int], return_index: bool, task: Task
) -> Results:
    """Indexes the distinct rows, scores them, and gives each row of the table its score."""
    index = detector._build_index(ks, detector._metric.points(shard(task).rows))
    del task.kept["shard"]  # the index has its own copy of the rows
    scores, values = detector._score_index(index, ks)
    # This is scores[:, index.positions]: each row takes the score of the distinct row it equals.
    scores = parallel_take(scores, index.positions)
    if return_index:
        return Results(scores, values, index)
    return Results(scores, [each[index.positions] for each in values])


class _NeedsSeparateSearches(InputError):
    """Which rows count as copies differs between the ks of a sweep, so no one search serves all."""


class GraphDetector(ExactDetector):
    """The base class of a detector that is a formula on the `NeighborGraph`.

    A subclass writes `_score_graph`. It then runs on every engine, scores new rows, and sweeps k
    with one search. For that, the formula must take the same means in the same order whatever the
    data is, and otherwise treat each row by itself.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours, not counting the row itself.
    contamination : float, optional
        Flag this share of the rows. Without this or `top`, the top 1% are flagged.
    top : int, optional
        Flag this many rows.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance between rows.
    novelty : bool, default=False
        Whether it has `predict`, `decision_function` and `score_samples`, and no `fit_predict`.
    search : {"auto", "tree", "loop", "naive"}, default="auto"
        How neighbours are searched. The result is the same.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Examples
    --------
    >>> class RelativeDistance(GraphDetector):
    ...     def _score_graph(self, graph):
    ...         return graph.k_distances - graph.mean(graph.k_distances)
    >>> RelativeDistance(k=2).fit([[0], [1], [2], [3], [10]]).scores_
    array([ 1. , -0.5, -0.5,  1. ,  6.5])
    """

    _stores_neighbors = True
    # Whether `_score_graph` also takes the two graphs that `graph_specs` adds for heaps.
    _uses_heap_graphs = False
    # Whether heaps take in the rows that differ by rounding, as they do with heap graphs anyway.
    _merges_rounded_heaps = False

    def __init__(
        self,
        k: int = 20,
        *,
        contamination: float | None = None,
        top: int | None = None,
        metric: MetricName = "euclidean",
        novelty: bool = False,
        search: Search = "auto",
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        self.k, self.contamination, self.top = k, contamination, top
        self.metric, self.novelty = metric, novelty
        self.search, self.engine, self.nodes = search, engine, nodes

    @abstractmethod
    def _score_graph(self, graph: NeighborGraph) -> Floats:
        """One score for each of the graph's vertices."""

    def _flag_rule(self) -> FlagRule:
        if hasattr(self, "theta"):
            return super()._flag_rule()
        return FlagRule.top_share(getattr(self, "contamination", None), getattr(self, "top", None))

    def _build_index(
        self, ks: list[int], rows: Floats, weights: Ints | None = None, extent: float | None = None
    ) -> Index:
        index = super()._build_index(ks, rows, weights, extent)
        if not (self._uses_heap_graphs or self._merges_rounded_heaps):
            return index
        # Many rows that are equal but for rounding become exact copies.
        merged = merge_rounded_heaps(index, ks[0])
        if (
            merged is not index
            and len(ks) > 1
            and len(merge_rounded_heaps(index, ks[-1])) != len(merged)
        ):
            raise _NeedsSeparateSearches
        return merged

    def _score_index(self, index: Index, ks: list[int]) -> tuple[Floats, Sequence[Floats]]:
        # The search returns a graph for each k. If a row has k or more copies, LOF gets two more.
        specs = graph_specs(ks, self._uses_heap_graphs and index.has_heaps(ks[0]))
        graphs = GraphSearch(index, specs, store=self._stores_neighbors or len(ks) > 1).graphs
        return self._score_and_record(graphs)

    def _score_each_k(self, graphs: Sequence[NeighborGraph]) -> Floats:
        by_k = groupby(graphs, lambda graph: graph.k)
        scores = np.array([self._with_k(k)._score_graph(*same_k) for k, same_k in by_k], float)
        if scores.shape[1:] != (len(graphs[0]),):
            raise InputError("_score_graph must return one score for each vertex of the graph")
        return scores

    def _with_k(self, k: int) -> Self:
        """In a sweep, a formula may read k, or what its constructor derives from k."""
        if k == self.k:
            return self
        model, params = copy(self), self.get_params(deep=False)
        rebuilt = type(self)(**params | {"k": k}) if "k" in params else self
        model.__dict__ |= vars(rebuilt) | {"k": k}
        return model

    def _score_and_record(self, graphs: Sequence[NeighborGraph]) -> tuple[Floats, Sequence[Floats]]:
        """The scores for each k and, if there is only one, the values that were averaged."""
        # This calls _score_each_k(graphs), and notes the values of each mean for score_new.
        scores, values = run_keeping_values(self._score_each_k, graphs)
        return scores, values if len(scores) == 1 else []

    def _score_new_rows(
        self, index: Index, fitted_values: Sequence[Floats], rows: Floats
    ) -> Floats:
        terms_of(self._score_each_k, self.k)  # refuses a formula that mixes new rows
        has_heaps = index.has_heaps(self.k)
        if has_heaps and (self._uses_heap_graphs or self._merges_rounded_heaps):
            rows = snapped_to_heaps(rows, index, self.k)
        specs = graph_specs([self.k], has_heaps and self._uses_heap_graphs)
        graphs = GraphSearch(index, specs, new_rows=rows, store=self._stores_neighbors).graphs
        return run_on_new_rows(self._score_each_k, graphs, fitted_values)[0]

    def _plan(self, ks: list[int]) -> Plan:
        formula = GraphFormula(
            ks, self._uses_heap_graphs, self._score_each_k, self._score_and_record
        )
        return Plan(
            partial(self._build_index, ks),
            partial(GraphPartition, formula),
            ks[-1],
            formula.stages,
            metric=self._metric,
        )

    def scores_by_k(self, X: Any, ks: Sequence[int]) -> dict[int, Floats]:
        """The scores of X for several k, from one search. This does not fit the detector."""
        model, ks = self._unfitted_copy(), [K.checked("k", k) for k in ks]
        if not ks:
            return {}
        ascending = sorted(set(ks))
        model = model._with_k(ascending[-1])
        table, engine = model._checked_input(X)
        if engine.in_process:  # a sweep stores the lists, whatever the detector
            check_neighbors_fit(len(table), table.shape[1], model.k)

        def scores_for(some_ks: list[int]) -> Floats:
            with engine.job() as job:
                return model._results(job, table, some_ks).scores

        with engine:
            try:
                scores = scores_for(ascending)
            except _NeedsSeparateSearches:
                scores = np.vstack([scores_for([k]) for k in ascending])
        return {k: scores[ascending.index(k)] for k in ks}
