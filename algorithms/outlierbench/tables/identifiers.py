"""Tells ids and row counters from integer measurements, for all detectors."""

import math
from typing import NamedTuple

from outlierbench.tables.column_names import (
    Hint,
    get_key_hint,
    has_entity_name,
    has_integer_id_name,
)
from outlierbench.tables.distribution import MIN_SHAPE_COUNT, Distribution
from outlierbench.tables.integer_summary import IntegerSummary

# Independent draws that should repeat n times avoid it with probability exp(-n).
_MIN_REPEATS_IF_MONOTONIC, _MIN_REPEATS = 5, 10
_MIN_KEY_VALUE, _MIN_CODE_VALUE = 1000, 10**6


class _DistinctCounts(NamedTuple):
    """Numbers of distinct values among the `row_count` rows of the bulk that the sketch holds."""

    row_count: int
    actual: int
    expected: float  # of independent uniform draws from the bulk's range
    maximum: float


def is_named_id(name: str, integers: IntegerSummary) -> bool:
    """Whether the values are distributed as ids are, and the name confirms it."""
    is_explicit, key_hint = has_integer_id_name(name), get_key_hint(name)
    if not is_explicit and not key_hint:
        return False
    distribution = integers.estimate_distribution()
    if distribution.is_bell_shaped:
        return False
    if is_explicit:
        return True
    is_sequence = integers.is_monotonic and distribution.distinct_count >= MIN_SHAPE_COUNT
    is_sequence |= integers.is_strictly_monotonic
    counts = _count_distinct(integers, distribution)
    if key_hint is Hint.STRONG:
        rarely_repeats = counts.actual > max(0.9 * counts.row_count, MIN_SHAPE_COUNT - 1)
        is_large = distribution.low >= _MIN_KEY_VALUE
        return is_large or rarely_repeats or is_sequence or is_dense(integers, distribution)
    if has_entity_name(name) and is_dense(integers, distribution):
        return True
    is_long_code = distribution.low >= _MIN_CODE_VALUE and counts.actual >= MIN_SHAPE_COUNT
    if len(distribution.outliers) or not (is_long_code or distribution.uniformity > 0.95):
        return False
    # Ids never repeat, or repeat far more often than independent draws do.
    repeats_like_ids = counts.actual == counts.row_count or counts.actual < 0.7 * counts.expected
    return (
        (distribution.is_narrow and repeats_like_ids)
        or (is_sequence and has_entity_name(name))
        or is_dense(integers, distribution)
    )


def is_row_counter(integers: IntegerSummary, table_row_count: int) -> bool:
    """Whether the values alone show that they number the rows, in any order of those.

    `integers` may summarize a sample of a table of `table_row_count` rows.
    """
    row_count, span = integers.row_count, integers.high - integers.low
    if row_count < MIN_SHAPE_COUNT or integers.sketch_counts.mean() > 1.01:
        return False
    distribution = integers.estimate_distribution()
    if len(distribution.outliers):
        return False
    if integers.sketch_counts.max() == 1 and 0.99 * table_row_count < span + 1 <= table_row_count:
        return True
    has_even_steps = (
        2 * integers.unit_step_count >= row_count or integers.max_step * (row_count - 1) == span
    )
    return (integers.is_strictly_monotonic and has_even_steps) or is_dense(integers, distribution)


def is_dense(integers: IntegerSummary, distribution: Distribution) -> bool:
    """Whether the bulk has far more distinct values than independent draws from its range have."""
    counts = _count_distinct(integers, distribution)
    expected_deficit = counts.maximum - counts.expected
    if counts.actual == counts.row_count:
        is_monotonic = integers.is_strictly_monotonic
        return expected_deficit >= (_MIN_REPEATS_IF_MONOTONIC if is_monotonic else _MIN_REPEATS)
    is_significant = expected_deficit >= max(2 * _MIN_REPEATS, 0.04 * counts.maximum)
    return is_significant and counts.maximum - counts.actual < expected_deficit / 4


def _count_distinct(integers: IntegerSummary, distribution: Distribution) -> _DistinctCounts:
    counts = integers.sketch_counts[distribution.contains(integers.sketch_values)]
    row_count = int(counts.sum())
    sketch_fraction = int(integers.sketch_counts.sum()) / integers.row_count
    candidate_count = (distribution.span + 1) * sketch_fraction
    expected = -candidate_count * math.expm1(-row_count / candidate_count)
    return _DistinctCounts(row_count, len(counts), expected, min(row_count, candidate_count))
