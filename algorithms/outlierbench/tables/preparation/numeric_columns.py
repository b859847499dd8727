"""Decides whether a column of numbers holds a measurement, or ids, times or dates."""

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.tables.column_names import is_pandas_index
from outlierbench.tables.distribution import Distribution
from outlierbench.tables.identifiers import is_dense, is_named_id, is_row_counter
from outlierbench.tables.integer_summary import IntegerSummary
from outlierbench.tables.preparation.clocks import detect_clock_margin
from outlierbench.tables.preparation.encoders import Encoder
from outlierbench.tables.preparation.number_encoders import Numbers
from outlierbench.tables.preparation.numeric_times import (
    detect_timestamps,
    is_compact_date,
)
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.time_columns import fit_time_of_day
from outlierbench.tables.preparation.time_encoders import TimeOfDay
from outlierbench.tables.preparation.unused import Unused

_UNCERTAIN_MARGIN_DAYS = 2 * 365


def classify_numbers(
    numbers: Numbers,
    values: Floats,
    integers: IntegerSummary | None,
    sample: RawTable,
    table_row_count: int,
) -> Encoder | Unused:
    """`values` and `integers` are of the `sample`, and `numbers` reads them as a measurement."""
    name, is_finite = numbers.name, np.isfinite(values)
    if sample.chosen or not is_finite.any():
        return numbers
    if is_pandas_index(name):
        return Unused.ID
    values, row_indices = values[is_finite], sample.row_numbers[is_finite]
    distribution = Distribution(np.sort(values))

    def exclude_or_restrict(
        reason: Unused, outliers: Floats, margin: float = np.inf
    ) -> Encoder | Unused:
        """Keep `outliers`, and values beyond `margin`, detectable in a possible measurement."""
        if len(outliers) or margin < np.inf:
            return numbers.restrict_to_outliers(distribution, outliers, margin)
        return reason

    if integers and is_named_id(name, integers):
        if not distribution.is_uniform or is_dense(integers, distribution):
            return Unused.ID
        # Ids from an earlier range lie outside the bulk too, but seldom this far.
        gaps = distribution.outliers - distribution.outliers.clip(
            distribution.low, distribution.high
        )
        return exclude_or_restrict(
            Unused.ID, distribution.outliers[np.abs(gaps) > 2 * distribution.span]
        )
    if not numbers.symbol:
        if match := detect_timestamps(name, values, distribution):
            if not match.is_certain:
                max_margin = _UNCERTAIN_MARGIN_DAYS * match.ticks_per_day
                return exclude_or_restrict(Unused.DATE, distribution.outliers, max_margin)
            day_count = len(np.unique(distribution.bulk // match.ticks_per_day))
            return fit_time_of_day(TimeOfDay(name, ticks=match.ticks_per_second), sample, day_count)
        if integers and is_compact_date(name, distribution):
            outliers = distribution.outliers
            is_date = [is_compact_date(name, Distribution(each[None])) for each in outliers]
            return exclude_or_restrict(Unused.DATE, outliers[~np.array(is_date, bool)])
    if integers and is_row_counter(integers, table_row_count):
        return Unused.COUNTER
    is_distinct = distribution.distinct_count == len(distribution.bulk)
    if integers and is_distinct and is_dense(integers, distribution):
        return exclude_or_restrict(Unused.COUNTER, distribution.outliers)
    margin = detect_clock_margin(name, values, row_indices, distribution)
    return (
        numbers
        if margin is None
        else exclude_or_restrict(Unused.RISING, distribution.outliers, margin)
    )
