"""The k-th smallest of a list's values, where each counts as often as its row's weight."""

import numpy as np

from outlierbench.arrays import Floats, Ints, Singles
from outlierbench.neighbors.kernels.jit import inlined, non_negative

_MOST_BINS = 256
_FEW = 4


@inlined
def bracket(
    values: Singles, neighbors: Ints, size: int, weights: Ints, k: int, bins: Floats
) -> tuple[float, float]:
    """A narrow range that holds the k-th, from one histogram. `bins` needs room for `size` items.

    Less than k of the weight lies below the range, and at least k lies within or below it. It ends
    at infinity if the list has too little weight.
    """
    least = most = values[0]
    for entry in range(size):
        least, most = min(least, values[entry]), max(most, values[entry])
    count = min(_MOST_BINS, size // 2)
    start = np.float64(least)
    per_width = min((count - 1) / (most - start), 1e300)
    width = 1 / per_width
    for place in range(count):
        bins[place] = 0
    for entry in range(size):
        place = non_negative(min((values[entry] - start) * per_width, count - 1.0))
        bins[place] += weights[non_negative(neighbors[entry])]
    total = 0.0
    for place in range(count):
        total += bins[place]
        if total >= k:  # the margins cover rounding at the bin's edges
            return start + (place - 0.01) * width, start + (place + 1.01) * width
    return -np.inf, np.inf


@inlined
def weighted_kth(
    values: Floats, neighbors: Ints, start: int, stop: int, weights: Ints, k: int, guess: float
) -> float:
    """The least of a list's values at which its weight reaches `k`, or infinity."""
    low, high = 0.0, np.inf
    # The guess is nearly always right or a few places too high, which halving is slow to find.
    trial = guess
    while low < high:
        under = level = 0
        below, above = 0.0, np.inf
        for entry in range(start, stop):
            value = values[np.uint64(entry)]
            weight = weights[non_negative(neighbors[np.uint64(entry)])]
            under += weight if value < trial else 0
            level += weight if value == trial else 0
            below = max(below, value if value < trial else 0.0)
            above = min(above, value if value > trial else np.inf)
        if under >= k:
            high = below
        elif under + level >= k:
            return trial
        else:
            low = above
        trial = high if 0 <= under - k < _FEW else (low + high) / 2
    return high
