"""The shape of a numeric column's distribution, which does not depend on the order of its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from outlierbench.arrays import Flags, Floats

MIN_SHAPE_COUNT = 20  # With fewer values, no shape or trend can be told from chance.
_MAX_DETACHED_FRACTION = 0.05  # at each end
_MAX_OUTLIER_FRACTION = 0.01
_MIN_BELL_LEVELS = 7
_MAX_BELL_RESIDUAL = 0.05


@dataclass(frozen=True)
class Distribution:
    sorted_values: Floats  # finite, and at least one

    @cached_property
    def bulk(self) -> Floats:
        """The sorted values, without those that a gap of half the central range detaches."""
        values = self.sorted_values
        if len(values) < MIN_SHAPE_COUNT:
            return values
        tail_count = int(_MAX_DETACHED_FRACTION * len(values))
        central_range = values[-1 - tail_count] - values[tail_count]
        # The next integer after a constant, such as the next day, is not detached.
        min_gap = central_range / 2 or 2
        low_gaps = np.flatnonzero(np.diff(values[: tail_count + 1]) > min_gap)
        high_gaps = np.flatnonzero(np.diff(values[-1 - tail_count :])[::-1] > min_gap)
        return values[low_gaps.max(initial=-1) + 1 : len(values) - high_gaps.max(initial=-1) - 1]

    @property
    def low(self) -> float:
        return float(self.bulk[0])

    @property
    def high(self) -> float:
        return float(self.bulk[-1])

    @property
    def span(self) -> float:
        return self.high - self.low

    def contains(self, values: Floats) -> Flags:
        """Return which of the `values` lie in the bulk's range."""
        return (values >= self.low) & (values <= self.high)

    @cached_property
    def distinct_count(self) -> int:
        return 1 + int(np.count_nonzero(np.diff(self.bulk)))

    @cached_property
    def outliers(self) -> Floats:
        """The detached values, if they are rare. Many are a fill value, or a second sequence."""
        detached = self.sorted_values[~self.contains(self.sorted_values)]
        is_rare = len(detached) <= max(2, _MAX_OUTLIER_FRACTION * len(self.sorted_values))
        return detached if is_rare else detached[:0]

    @property
    def is_narrow(self) -> bool:
        """Whether the bulk is a short interval far from 0, as an extract of a long sequence is."""
        return self.span < self.low / 10

    @cached_property
    def uniformity(self) -> float:
        """The correlation of the bulk with uniform quantiles: 1 if flat, 0.977 if normal."""
        return compute_correlation(self.bulk, np.arange(len(self.bulk)))

    @property
    def is_uniform(self) -> bool:
        """Whether the bulk is as flat as independent uniform draws are."""
        return self.uniformity > 1 - max(0.01, 2 / len(self.bulk))

    @cached_property
    def is_bell_shaped(self) -> bool:
        """Whether the bulk, its cube root or its logarithm is near normal, and not uniform.

        Measurements usually are. Assigned numbers, such as ids and clock readings, are not.
        """
        trim_count = len(self.bulk) // 200
        values = self.bulk[trim_count : len(self.bulk) - trim_count]
        if len(values) < MIN_SHAPE_COUNT or self.distinct_count < _MIN_BELL_LEVELS:
            return False
        # A measurement repeats only for lack of resolution, whereas keys repeat at any spacing.
        central = np.unique(values[len(values) // 4 : -len(values) // 4])
        level_count = np.ptp(central) / np.diff(central).min(initial=np.inf)
        if len(central) < min(level_count, len(values) / 2) / 3:
            return False
        # Tied values share their mean rank.
        ranks = np.searchsorted(self.bulk, values) + np.searchsorted(self.bulk, values, "right")
        probabilities = ranks / (2 * len(self.bulk))
        transformed = [values]
        if values[0] >= 0:
            transformed += [np.cbrt(values), np.log(values + np.min(values[values > 0], initial=1))]
        normal_residual, uniform_residual = (
            1 - max(compute_correlation(each, quantiles) for each in transformed) ** 2
            for quantiles in (ndtri(probabilities), probabilities)
        )
        return normal_residual < min(_MAX_BELL_RESIDUAL, uniform_residual / 2)


def compute_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return the absolute Pearson correlation, or 0 for few or constant values."""
    if len(first) < MIN_SHAPE_COUNT:
        return 0.0
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(abs(np.corrcoef(first, second)[0, 1])))
