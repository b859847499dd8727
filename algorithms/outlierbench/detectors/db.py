"""Distance-based outliers, DB(k, r)."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from outlierbench.arrays import Floats
from outlierbench.checks.parameters import RADIUS
from outlierbench.detectors.base import ExactDetector
from outlierbench.detectors.exchange.count_partition import CountPartition
from outlierbench.detectors.exchange.stages import Plan
from outlierbench.engines.interface import Engine
from outlierbench.neighbors import Index, Search
from outlierbench.neighbors.distance_metrics import MetricName


class DBOutlier(ExactDetector):
    """Exact DB(k, r): a row is an outlier when fewer than k other rows lie within r.

    The score is the share of the k neighbours that is missing, so inliers score 0.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours that an inlier has, not counting the row itself.
    r : float, default=1.0
        The radius, in the data's units.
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

    References
    ----------
    Knorr and Ng, "Algorithms for mining distance-based outliers in large datasets", VLDB 1998.

    Examples
    --------
    >>> DBOutlier(k=2, r=2).fit([[0], [1], [2], [4], [20]]).scores_
    array([0. , 0. , 0. , 0.5, 1. ])
    """

    constraints: ClassVar = {"r": RADIUS}

    def __init__(
        self,
        k: int = 20,
        r: float = 1.0,
        *,
        metric: MetricName = "euclidean",
        novelty: bool = False,
        search: Search = "auto",
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        self.k, self.r, self.search, self.engine, self.nodes = k, r, search, engine, nodes
        self.metric, self.novelty = metric, novelty

    def _score_index(self, index: Index, ks: list[int]) -> tuple[Floats, Sequence[Floats]]:
        return CountPartition(self.k, self.r, index).results(), []

    def _plan(self, ks: list[int]) -> Plan:
        search = partial(CountPartition, self.k, self.r)
        return Plan(partial(self._build_index, ks), search, metric=self._metric)

    def _score_new_rows(
        self, index: Index, fitted_values: Sequence[Floats], rows: Floats
    ) -> Floats:
        return (self.k - index.count_within(self.r, self.k, rows)) / self.k
