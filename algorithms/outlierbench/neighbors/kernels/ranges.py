"""The range of a table's values, found in one pass."""

from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.neighbors.kernels.jit import kernel, non_negative, read_only
from outlierbench.system.threads import in_parallel, row_spans


class ValueRange(NamedTuple):
    low: Floats  # for each column
    high: Floats
    smallest: float  # the smallest magnitude other than 0

    @property
    def largest(self) -> float:
        return float(max(self.high.max(), -self.low.min()))

    @property
    def extent(self) -> float:
        """The width of the widest column."""
        return float((self.high - self.low).max())


def value_range(rows: Floats) -> ValueRange:
    rows = read_only(rows)

    def minima_of(span: tuple[int, int]) -> Floats:
        minima = np.full((3, rows.shape[1]), np.inf)
        _minima(rows, *span, minima)
        return minima

    low, negated_high, smallest = np.min(in_parallel(minima_of, row_spans(*rows.shape)), axis=0)
    return ValueRange(low, -negated_high, float(smallest.min()))


@kernel
def _minima(rows: Floats, start: int, stop: int, minima: Floats) -> None:
    low, negated_high, smallest = minima[0], minima[1], minima[2]
    for row in range(start, stop):
        for column in range(rows.shape[1]):
            value = rows[non_negative(row), column]
            magnitude = abs(value) if value != 0 else np.inf
            low[column] = min(low[column], value)
            negated_high[column] = min(negated_high[column], -value)
            smallest[column] = min(smallest[column], magnitude)
