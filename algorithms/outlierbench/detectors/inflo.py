"""Influenced outlierness."""

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.detectors.base import GraphDetector
from outlierbench.detectors.heaps import finite_factor
from outlierbench.neighbors import NeighborGraph


def influenced_outlierness(graph: NeighborGraph) -> Floats:
    """The mean density of a row's influence space, over its own."""
    density = np.where(np.isinf(graph.k_distances), np.nan, 1 / graph.k_distances)
    return graph.influence_mean(density) / density


class INFLO(GraphDetector):
    """The exact influenced outlierness, which compares densities of 1 / k-distance.

    A row is compared with its neighbours and with the rows that have it as a neighbour, so a row
    at the edge of a sparse cluster is not mistaken for an outlier of a dense one nearby. A score
    near 1 means that it lies as densely as they do. A row with k or more copies scores 1.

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
        At most 1, since this detector needs one machine. By default, every core is used.

    References
    ----------
    Jin, Tung, Han and Wang, "Ranking outliers using symmetric neighborhood relationship",
    PAKDD 2006.

    Examples
    --------
    >>> INFLO(k=2).fit([[0], [1], [2], [4], [20]]).scores_.round(2)
    array([1.5 , 0.44, 0.94, 1.56, 7.5 ])
    """

    _uses_heap_graphs = True

    def _score_graph(self, graph: NeighborGraph, *heap_graphs: NeighborGraph) -> Floats:
        return finite_factor(influenced_outlierness, graph, *heap_graphs)
