"""Tells a reading that rises with time from a measurement by which the table is sorted.

Events at random times give the same values as a sorted uniform measurement, so there the name
must confirm a clock. Only even steps show one by themselves.
"""

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.tables.column_names import (
    Hint,
    get_clock_hint,
    has_ambiguous_clock_name,
    has_period_name,
)
from outlierbench.tables.distribution import MIN_SHAPE_COUNT, Distribution, compute_correlation

_MIN_UNCERTAIN_COUNT = 100  # Fewer sorted normal values often look uniform.
_UNCERTAIN_MARGIN_SPANS = 10


def detect_clock_margin(
    name: str, values: Floats, row_indices: Ints, distribution: Distribution
) -> float | None:
    """Return how far beyond the `values` a clock's readings are plausible, or None for no clock.

    The margin is infinite if the clock is certain. `values` are finite and in row order.
    """
    if len(values) < MIN_SHAPE_COUNT:
        return None
    hint = Hint.STRONG if (is_period := has_period_name(name)) else get_clock_hint(name)
    if len(distribution.outliers) and hint < Hint.STRONG:
        return None
    in_bulk = distribution.contains(values)
    values, row_indices = values[in_bulk], row_indices[in_bulk]
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    is_monotonic = not distribution.span or (values[0] != values[-1] and steps.min() >= 0)
    trend = compute_correlation(values, row_indices)
    if (is_monotonic or trend > 0.95) and _has_even_steps(steps, np.diff(row_indices)):
        return np.inf
    if not hint or distribution.is_bell_shaped:
        return None
    if is_period and is_monotonic and (distribution.distinct_count <= 3 or trend > 0.9):
        return np.inf
    if trend <= (0.95 if hint is Hint.STRONG else 0.98):
        return None
    starts_at_zero = 0 <= distribution.low < distribution.span * 6 / max(len(values), 100)
    if starts_at_zero or distribution.is_narrow:
        return np.inf
    if hint is Hint.WEAK:
        return None
    if not has_ambiguous_clock_name(name):
        return np.inf
    is_uniform = len(values) >= _MIN_UNCERTAIN_COUNT and distribution.is_uniform
    return _UNCERTAIN_MARGIN_SPANS * distribution.span if is_uniform else None


def _has_even_steps(steps: Floats, row_gaps: Ints) -> bool:
    """Whether 80% of the steps are near the median rate. For independent draws, a quarter are.

    Over g rows, a step of sorted draws deviates by about sqrt(g) times the rate.
    """
    rate = np.median(steps / row_gaps)
    deviations = np.abs(steps - rate * row_gaps) / np.sqrt(row_gaps)
    return bool(np.quantile(deviations, 0.8) < 0.35 * rate)
