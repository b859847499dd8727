"""Finite scores at and beside heaps, for detectors that compare a row with its neighbours.

A heap is a row with k or more copies. Its k-distance is 0, so its density is infinite.
"""

from collections.abc import Callable

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.neighbors import NeighborGraph

_HIGHEST = 1e290  # so that even a sum of scores is finite
_CERTAIN_OUTLIER = 1000  # a score far above any threshold in use


def finite_factor(
    factor: Callable[[NeighborGraph], Floats], graph: NeighborGraph, *heap_graphs: NeighborGraph
) -> Floats:
    """A `factor` that is near 1 for inliers, made finite. A heap's rows score 1.

    The factor must be infinite for a row that has a heap as a neighbour. Such a row gets the higher
    of its factors in the two `heap_graphs`. With each heap as one row, it is compared with whatever
    else is near. With heaps that are not their own neighbours, it is compared with the spacing of
    the heaps. If the first leaves no more than k rows, the table is nearly all heaps, and every
    other row is an outlier.
    """
    with np.errstate(all="ignore"):
        scores, *of_heap_graphs = map(factor, [graph, *heap_graphs])
    if heap_graphs:
        as_one_row, without_copies = of_heap_graphs
        by_distance = _CERTAIN_OUTLIER * (1 + graph.k_distances / (graph.extent or 1))
        # With k rows or fewer, the k-distances are infinite, which must make the factors NaN.
        finite = np.where(np.isnan(as_one_row), by_distance, np.fmax(as_one_row, without_copies))
        scores = np.where(np.isinf(scores), finite, scores)
    return np.where(graph.k_distances > 0, np.minimum(scores, _HIGHEST), 1.0)


def relative_to_neighbors(graph: NeighborGraph, spreads: Floats) -> Floats:
    """Each row's spread over the mean of its neighbours', as a factor for `finite_factor`.

    It is infinite beside a heap. Otherwise the heap's many spreads of 0 would swamp the mean, and
    an ordinary row would score higher the larger the heap is.
    """
    marked = np.select(
        [graph.k_distances == 0, np.isinf(graph.k_distances)], [np.inf, np.nan], spreads
    )
    around = graph.mean(marked)
    return np.where(np.isinf(around), np.inf, marked / around)
