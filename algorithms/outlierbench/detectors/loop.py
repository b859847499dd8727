"""Local outlier probabilities."""

from typing import ClassVar

import numpy as np
from scipy.special import erf

from outlierbench.arrays import Floats
from outlierbench.checks.parameters import number
from outlierbench.detectors.base import GraphDetector
from outlierbench.detectors.heaps import finite_factor, relative_to_neighbors
from outlierbench.engines.interface import Engine
from outlierbench.neighbors import NeighborGraph, Search
from outlierbench.neighbors.distance_metrics import MetricName

_ROUNDING = 1e-9  # on evenly spaced rows, normalising would turn smaller factors into probabilities
_HIGHEST_FACTOR = 1e140  # so that the sum of the squares is finite


def relative_standard_distance(graph: NeighborGraph) -> Floats:
    """A row's probabilistic set distance over its neighbours' mean one. The paper's λ cancels."""
    return relative_to_neighbors(graph, graph.root_mean_square_distance())


def probabilistic_local_outlier_factor(*graphs: NeighborGraph) -> Floats:
    factors = finite_factor(relative_standard_distance, *graphs) - 1
    return np.where(np.abs(factors) > _ROUNDING, np.minimum(factors, _HIGHEST_FACTOR), 0.0)


class LoOP(GraphDetector):
    """The exact local outlier probability, from 0 to 1, with every tied row as a neighbour.

    A row scores 0 if it lies at least as densely as its neighbours do, or has k or more copies.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours, not counting the row itself.
    significance : float, default=3.0
        The paper's λ. A higher one lowers the probabilities, and keeps their order.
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
    Kriegel, Kröger, Schubert and Zimek, "LoOP: local outlier probabilities", CIKM 2009.

    Examples
    --------
    >>> LoOP(k=2).fit([[0], [1], [2], [4], [20]]).scores_.round(2)
    array([0.01, 0.  , 0.  , 0.07, 0.54])
    """

    constraints: ClassVar = {
        "significance": number("the paper's lambda: a higher one lowers the probabilities")
    }
    _uses_heap_graphs = True

    def __init__(
        self,
        k: int = 20,
        significance: float = 3.0,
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
        self.significance = significance

    def _score_graph(self, graph: NeighborGraph, *heap_graphs: NeighborGraph) -> Floats:
        factors = probabilistic_local_outlier_factor(graph, *heap_graphs)
        normaliser = self.significance * np.sqrt(graph.table_mean(factors**2))
        with np.errstate(all="ignore"):  # the normaliser is 0 if all fitted rows are alike
            return np.where(factors > 0, erf(factors / (normaliser * np.sqrt(2))), 0.0)
