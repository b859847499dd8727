"""Outlier detection using the in-degree number."""

from outlierbench.arrays import Floats
from outlierbench.detectors.base import GraphDetector
from outlierbench.neighbors import NeighborGraph


class ODIN(GraphDetector):
    """1 / (1 + the number of rows that have a row as a neighbour), ties and copies included.

    A row that is nobody's neighbour scores 1. Many rows share each score, and those tied at the cut
    are flagged together, so more can be flagged than `contamination` or `top` asks for.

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
    Hautamäki, Kärkkäinen and Fränti, "Outlier detection using k-nearest neighbour graph",
    ICPR 2004.

    Examples
    --------
    >>> ODIN(k=2).fit([[0], [1], [2], [4], [20]]).scores_.round(2)
    array([0.33, 0.25, 0.2 , 0.33, 1.  ])
    """

    # A heap is its own neighbourhood, so a row that missed it by rounding would be nobody's.
    _merges_rounded_heaps = True

    def _score_graph(self, graph: NeighborGraph) -> Floats:
        return 1 / (1 + graph.in_degree())
