"""The connectivity-based outlier factor."""

from outlierbench.arrays import Floats
from outlierbench.detectors.base import GraphDetector
from outlierbench.detectors.heaps import finite_factor, relative_to_neighbors
from outlierbench.neighbors import NeighborGraph


def connectivity_based_outlier_factor(graph: NeighborGraph) -> Floats:
    """A row's average chaining distance, over the mean of its neighbours'."""
    return relative_to_neighbors(graph, graph.chaining_distance())


class COF(GraphDetector):
    """The exact connectivity-based outlier factor, for rows that lie along lines or sheets.

    It measures how costly it is to link a row to its neighbours one by one, and not how far away
    they are. A score near 1 means that it is as well connected as they are. A row with k or more
    copies scores 1.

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
    Tang, Chen, Fu and Cheung, "Enhancing effectiveness of outlier detections for low density
    patterns", PAKDD 2002.

    Examples
    --------
    >>> COF(k=2).fit([[0], [1], [2], [4], [20]]).scores_.round(2)
    array([1.  , 1.  , 0.82, 1.67, 8.5 ])
    """

    _uses_heap_graphs = True

    def _score_graph(self, graph: NeighborGraph, *heap_graphs: NeighborGraph) -> Floats:
        return finite_factor(connectivity_based_outlier_factor, graph, *heap_graphs)
