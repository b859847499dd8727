"""Decides how a column of timestamps, times of day or durations is used."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.stats import circmean

from outlierbench.tables.column_names import Hint, get_date_hint, has_duration_word
from outlierbench.tables.distribution import Distribution, compute_correlation
from outlierbench.tables.preparation import time_text
from outlierbench.tables.preparation.encoders import Encoder
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.time_encoders import Durations, TimeOfDay
from outlierbench.tables.preparation.unused import Unused

_MIN_DAY_COUNT = 3  # Over fewer days, the time of day itself rises with the row.
_SHORT_DURATION_SECONDS = 3 * 3600


def fit_time_of_day(
    encoder: TimeOfDay, sample: RawTable, day_count: int | None
) -> Encoder | Unused:
    """`day_count` is the number of distinct dates, or None if the cells have no date."""
    utc_offsets = encoder.minutes(sample.column(encoder.name), sample)[1]
    if not np.isnan(utc_offsets).all():
        encoder = replace(encoder, ahead=float(np.nanquantile(utc_offsets, 0.5, method="lower")))
    hours = encoder.values(sample)[:, 0]
    is_filled = ~np.isnan(hours)
    hours = hours[is_filled]
    # Dates are often stored as midnight, which daylight saving time can move by an hour.
    if len(np.unique(hours)) <= 2:
        return Unused.DATE
    if day_count is None:
        if _is_running_clock(hours, sample.row_numbers[is_filled]):
            return Unused.RISING
    elif day_count < _MIN_DAY_COUNT:
        return Unused.RISING
    return replace(encoder, peak=round(float(circmean(hours, 24)), 6))


def classify_time_text(
    name: str, sample: RawTable, cells: pa.ChunkedArray
) -> Encoder | Unused | None:
    """Return None unless the filled `cells` are dates, times or durations."""
    times = time_text.timestamp_parts(cells).drop_null()
    durations = time_text.duration_parts(cells).drop_null()
    if len(durations) >= 0.9 * len(cells):
        # 7:45 is also a time of day, unless some cell cannot be one, or all are near 0:00.
        if len(durations) > len(times) or has_duration_word(name):
            return Durations(name)
        seconds = time_text.seconds(durations)
        if np.quantile(seconds, 0.95) < _SHORT_DURATION_SECONDS:
            is_clock = _is_running_clock(seconds, np.arange(len(seconds)))
            return Unused.RISING if is_clock else Durations(name)
    dates, hours = (pc.struct_field(times, part).unique().to_pylist() for part in ("date", "hour"))
    if len(times) < 0.9 * len(cells) or not any([*dates, *hours]):
        # Two groups of digits could be a date in an unknown layout, such as 03/10.
        could_be_dates = pc.mean(pc.match_substring_regex(cells, r"\d\D+\d")).as_py() >= 0.9
        return Unused.DATE if could_be_dates and get_date_hint(name) is Hint.STRONG else None
    if not any(hours):
        return Unused.DATE
    return fit_time_of_day(TimeOfDay(name), sample, len(dates) if any(dates) else None)


def _is_running_clock(times: np.ndarray, row_indices: np.ndarray) -> bool:
    """Whether the `times` rise with the row, and are not shaped like a sorted measurement."""
    if compute_correlation(times, row_indices) <= 0.9:
        return False
    distribution = Distribution(np.sort(times))
    return not distribution.is_bell_shaped and not len(distribution.outliers)
