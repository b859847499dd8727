"""The distance that defines every result, and what counts as equal to it."""

from outlierbench.arrays import Floats
from outlierbench.neighbors.kernels.jit import inlined, non_negative
from outlierbench.neighbors.kernels.lanes import lowest_bit
from outlierbench.neighbors.kernels.leaves import Leaves, group_width

# A distance at most this factor above a k-distance or a radius counts as equal to it.
TIE = 1 + 1e-10
# All values that are not clipped add at most 2¹¹⁶ to a square, which rounding loses beside this.
_BEYOND_ROUNDING = 2.0**172
_MOST_GROUPS = 12  # with more, reading the whole rows is quicker


@inlined
def squared_distance(these: Floats, this: int, those: Floats, that: int) -> float:
    total = 0.0
    for column in range(these.shape[1]):
        difference = these[this, column] - those[that, column]
        total += difference * difference
    return total


@inlined
def squared_distance_in(these: Leaves, this: int, those: Leaves, that: int) -> float:
    """The same. Sparse rows and fill values tie by the thousand, so it skips what adds nothing."""
    if len(these.clipped):
        groups = these.clipped[this] | those.clipped[that]
        total = _sum_over_groups(these.rows, this, those.rows, that, groups)
        if total > _BEYOND_ROUNDING:
            return total
    if len(these.patterns) and len(those.patterns):
        groups = rest = these.patterns[this] | those.patterns[that]
        for _ in range(_MOST_GROUPS):
            rest &= rest - 1
        if not rest:
            return _sum_over_groups(these.rows, this, those.rows, that, groups)
    return squared_distance(these.rows, this, those.rows, that)


@inlined
def _sum_over_groups(these: Floats, this: int, those: Floats, that: int, groups: int) -> float:
    columns, total = these.shape[1], 0.0
    while groups:
        first = lowest_bit(groups) * group_width(columns)
        for column in range(first, min(first + group_width(columns), columns)):
            difference = these[this, non_negative(column)] - those[that, non_negative(column)]
            total += difference * difference
        groups &= groups - 1
    return total
