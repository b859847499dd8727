"""A bounded summary of a column of integers. Summaries of consecutive rows can be merged."""

from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.tables.distribution import Distribution

_SKETCH_SIZE = 8192


class IntegerSummary(NamedTuple):
    row_count: int
    first: float
    last: float
    low: float
    high: float
    rise_count: int
    fall_count: int
    unit_step_count: int
    max_step: float
    # The distinct values with the smallest hashes, sorted, and the number of rows with each.
    # This sample depends neither on the order of the rows nor on their partitioning.
    sketch_values: Floats
    sketch_counts: Ints

    @classmethod
    def from_values(cls, values: Floats) -> "IntegerSummary | None":
        """Return None unless all finite values are integers."""
        if (values[:100] % 1 > 0).any():
            return None
        values = values[np.isfinite(values)]
        distinct, counts = np.unique(values, return_counts=True)
        if not len(values) or (distinct != np.floor(distinct)).any():
            return None
        ends = map(float, (values[0], values[-1], distinct[0], distinct[-1]))
        steps = _summarize_steps(np.diff(values))
        return cls._make([len(values), *ends, *steps, *_truncate_sketch(distinct, counts)])

    def merge(self, later: "IntegerSummary") -> "IntegerSummary":
        rises, falls, unit_steps, step = _summarize_steps(np.array([later.first - self.last]))
        values = np.concatenate([self.sketch_values, later.sketch_values])
        distinct, inverse = np.unique(values, return_inverse=True)
        counts = np.bincount(inverse, np.concatenate([self.sketch_counts, later.sketch_counts]))
        return IntegerSummary(
            self.row_count + later.row_count,
            self.first,
            later.last,
            min(self.low, later.low),
            max(self.high, later.high),
            self.rise_count + rises + later.rise_count,
            self.fall_count + falls + later.fall_count,
            self.unit_step_count + unit_steps + later.unit_step_count,
            max(self.max_step, step, later.max_step),
            *_truncate_sketch(distinct, counts.astype(np.int64)),
        )

    @property
    def is_monotonic(self) -> bool:
        return not self.rise_count or not self.fall_count

    @property
    def is_strictly_monotonic(self) -> bool:
        return max(self.rise_count, self.fall_count) == self.row_count - 1

    def estimate_distribution(self) -> Distribution:
        """Return evenly spaced order statistics of the sketch, between the exact extremes."""
        cumulative_counts = np.cumsum(self.sketch_counts)
        size = min(cumulative_counts[-1], _SKETCH_SIZE)
        ranks = np.linspace(1, cumulative_counts[-1], size).round()
        values = self.sketch_values[np.searchsorted(cumulative_counts, ranks)]
        values[0], values[-1] = self.low, self.high
        return Distribution(values)


def _summarize_steps(steps: Floats) -> tuple[int, int, int, float]:
    """Return the counts of positive, negative and unit steps, and the largest absolute step."""
    sizes = np.abs(steps)
    rises, falls, unit_steps = map(np.count_nonzero, (steps > 0, steps < 0, sizes == 1))
    return int(rises), int(falls), int(unit_steps), float(sizes.max(initial=0))


def _truncate_sketch(values: Floats, counts: Ints) -> tuple[Floats, Ints]:
    if len(values) <= _SKETCH_SIZE:
        return values, counts
    hashes = (values + 0.0).view(np.uint64)  # -0.0 becomes 0.0
    for _ in range(2):
        hashes = (hashes ^ (hashes >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    indices = np.sort(np.argpartition(hashes, _SKETCH_SIZE)[:_SKETCH_SIZE])
    return values[indices], counts[indices]
