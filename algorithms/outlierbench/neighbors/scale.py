"""The power of two by which an index multiplies its rows, to bring them into float32's range."""

import math

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels.leaves import largest_value
from outlierbench.neighbors.kernels.ranges import ValueRange

SMALLEST_SCALE = 1e-280
# How much larger than the indexed values a query's may be without being clipped. From farther
# away, float32 could not tell the indexed rows apart anyway.
_HEADROOM = 2**24
_LONGEST_IN_FLOAT64 = 2.0**500
_WIDEST_RANGE = 2.0**60  # the most by which the largest value may exceed a typical distance
_SAMPLE_ROWS = 128


def scale_for(rows: Floats, distinct: Ints, values: ValueRange) -> float:
    """Brings the largest value near the top of the filter's range, unless it is a stray one.

    Beside a fill value such as 1e38, all other distances would underflow. It is clipped instead.
    """
    largest = max(values.largest, SMALLEST_SCALE)
    if largest > values.smallest * 2**36 and len(distinct) > 1:
        sample = rows[distinct[:: -(-len(distinct) // _SAMPLE_ROWS)]]
        largest = min(largest, max(_typical_distance(sample), SMALLEST_SCALE) * _WIDEST_RANGE)
    for_filter = _power_of_two(largest_value(rows.shape[1]) / _HEADROOM, largest)
    return min(for_filter, largest_scale(values) / _HEADROOM)


def largest_scale(values: ValueRange) -> float:
    """The most by which rows can grow with no overflow in float64 distances."""
    largest = max(values.largest, SMALLEST_SCALE) * math.sqrt(len(values.low))
    return _power_of_two(_LONGEST_IN_FLOAT64, largest)


def _power_of_two(top: float, value: float) -> float:
    return 2.0 ** min(math.floor(math.log2(top) - math.log2(value)), 1000)


def _typical_distance(sample: Floats) -> float:
    from scipy.spatial.distance import pdist, squareform

    distances = squareform(pdist(sample, "chebyshev"))
    np.fill_diagonal(distances, np.inf)
    return float(np.quantile(distances.min(axis=1), 0.25))
