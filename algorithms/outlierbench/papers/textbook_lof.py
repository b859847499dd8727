"""The baseline and the control of MR-DLOF: LOF exactly as Breunig et al. define it."""

from outlierbench.arrays import Floats
from outlierbench.detectors.lof import LOF, local_outlier_factor
from outlierbench.neighbors import NeighborGraph


class TextbookLOF(LOF):
    """`LOF` without its rule for a row with k or more copies, whose density is infinite.

    Such a row scores NaN and is not flagged. A row beside it scores infinity and is flagged.
    """

    _uses_heap_graphs = False

    def _score_graph(self, graph: NeighborGraph, *heap_graphs: NeighborGraph) -> Floats:
        return local_outlier_factor(graph)
