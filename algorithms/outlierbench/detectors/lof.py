"""The local outlier factor."""

from typing import ClassVar

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.checks.parameters import THETA
from outlierbench.detectors.base import GraphDetector
from outlierbench.detectors.heaps import finite_factor
from outlierbench.engines.interface import Engine
from outlierbench.neighbors import NeighborGraph, Search
from outlierbench.neighbors.distance_metrics import MetricName


def local_reachability_density(graph: NeighborGraph) -> Floats:
    """The inverse of the mean reachability distance from a row to its neighbours."""
    # With exactly k neighbours per row, as arrays of `distances` and `neighbors`, the mean is
    # np.maximum(distances, k_distances[neighbors]).mean(axis=1). The graph adds ties and copies.
    with np.errstate(all="ignore"):
        return 1 / graph.mean_reachability()


def local_outlier_factor(graph: NeighborGraph, density: Floats | None = None) -> Floats:
    """The textbook's formula: the mean density of a row's neighbours, over its own."""
    density = local_reachability_density(graph) if density is None else density
    with np.errstate(all="ignore"):
        return graph.mean(density) / density


class LOF(GraphDetector):
    """The exact local outlier factor, with every row tied at the k-distance as a neighbour.

    A score near 1 means that a row lies as densely as its neighbours do. A row with k or more
    copies scores 1, and every score is finite.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours, not counting the row itself.
    theta : float, default=1.5
        Flag the scores above this, unless `contamination` or `top` is given.
    contamination : float, optional
        Flag this share of the rows.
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
    Breunig, Kriegel, Ng and Sander, "LOF: identifying density-based local outliers", SIGMOD 2000.

    Examples
    --------
    >>> found = LOF(k=2).fit([[0], [1], [2], [4], [20]])
    >>> found.scores_.round(2)
    array([0.75, 1.17, 1.04, 1.25, 7.65])
    >>> found.predict_new([[3], [-30]])
    array([ 1, -1])
    """

    constraints: ClassVar = {"theta": THETA}
    _uses_heap_graphs = True

    def __init__(
        self,
        k: int = 20,
        theta: float = 1.5,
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
        self.theta = theta

    def _score_graph(self, graph: NeighborGraph, *heap_graphs: NeighborGraph) -> Floats:
        return finite_factor(local_outlier_factor, graph, *heap_graphs)
