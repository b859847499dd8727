"""The distance to the k-th nearest neighbour, or the mean distance to the k nearest."""

from typing import ClassVar, Literal

from outlierbench.arrays import Floats
from outlierbench.checks.parameters import one_of
from outlierbench.detectors.base import GraphDetector
from outlierbench.engines.interface import Engine
from outlierbench.neighbors import NeighborGraph, Search
from outlierbench.neighbors.distance_metrics import MetricName


class KNN(GraphDetector):
    """The exact distance from each row to its k-th nearest other row, or the mean of the first k.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours, not counting the row itself.
    method : {"largest", "mean"}, default="largest"
        Whether the score is the largest of the k smallest distances, or their mean.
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

    References
    ----------
    Ramaswamy, Rastogi and Shim, "Efficient algorithms for mining outliers from large data sets",
    SIGMOD 2000.

    For the mean, which is their weight over k: Angiulli and Pizzuti, "Fast outlier detection in
    high dimensional spaces", PKDD 2002.

    Examples
    --------
    >>> found = KNN(k=2).fit([[0], [1], [2], [4], [20]])
    >>> found.scores_
    array([ 2.,  1.,  2.,  3., 18.])
    >>> found.kneighbors([[5]])
    (array([[1., 3.]]), array([[3, 2]]))
    >>> KNN(k=2, method="mean").fit([[0], [1], [2], [4], [20]]).scores_
    array([ 1.5,  1. ,  1.5,  2.5, 17. ])
    """

    constraints: ClassVar = {
        "method": one_of(
            "which summary of the k smallest distances is the score", "largest", "mean"
        )
    }

    def __init__(
        self,
        k: int = 20,
        method: Literal["largest", "mean"] = "largest",
        *,
        contamination: float | None = None,
        top: int | None = None,
        metric: MetricName = "euclidean",
        novelty: bool = False,
        search: Search = "auto",
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        super().__init__(
            k,
            contamination=contamination,
            top=top,
            metric=metric,
            novelty=novelty,
            search=search,
            engine=engine,
            nodes=nodes,
        )
        self.method = method

    @property
    def _stores_neighbors(self) -> bool:  # type: ignore[override]
        return self.method == "mean"

    def _score_graph(self, graph: NeighborGraph) -> Floats:
        return graph.mean_nearest_distance() if self.method == "mean" else graph.k_distances
