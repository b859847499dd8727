"""Recognizes timestamps and dates that are stored as numbers."""

from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.tables.column_names import Hint, get_date_hint, get_timestamp_hint
from outlierbench.tables.distribution import MIN_SHAPE_COUNT, Distribution, compute_correlation

SECONDS_PER_DAY = 86_400
SERIAL_DAY_TICKS = 1 / SECONDS_PER_DAY
# The values of the years 1990 to 2090, by ticks per second: Unix times and spreadsheet serial days.
_CALENDAR_RANGES = {10.0**n: (6.3e8 * 10**n, 3.8e9 * 10**n) for n in (0, 3, 6, 9)}
_CALENDAR_RANGES[SERIAL_DAY_TICKS] = 32_874.0, 69_399.0
_UNNAMED_SERIAL_DAYS = 36_526, 49_310  # 2000 to 2035
_MAX_DAYS, _MAX_DAYS_IF_NAMED = 400, 20 * 365
_MAX_BELL_DAYS = 10  # Events can gather around one moment, but seldom over a longer time.
_MAX_POOLED_DAYS = 60
_MIN_RAYLEIGH_STATISTIC = 14  # p < 1e-6

# Each letter is a digit of the year, month, day or time of day.
_DATE_LAYOUTS = "yyyymmdd", "yyyymmddtttttt", "yyyymmddtttt"
_AMBIGUOUS_DATE_LAYOUTS = "yymmdd", "ddmmyyyy", "mmddyyyy", "ddmmyy", "mmddyy", "yyyymm"
_MIN_DISTINCT_DATES = 15
_MAX_AMBIGUOUS_YEARS = 10


class TimestampMatch(NamedTuple):
    ticks_per_second: float
    is_certain: bool  # If not, the values could also be a measurement.

    @property
    def ticks_per_day(self) -> float:
        return SECONDS_PER_DAY * self.ticks_per_second


def detect_timestamps(
    name: str, values: Floats, distribution: Distribution
) -> TimestampMatch | None:
    """Return None for a measurement, even of a timestamp's magnitude. `values` are in row order."""
    for ticks_per_second, (low, high) in _CALENDAR_RANGES.items():
        if low < distribution.low and distribution.high < high:
            return _confirm_timestamps(name, values, distribution, ticks_per_second)
    return None


def _confirm_timestamps(
    name: str, values: Floats, distribution: Distribution, ticks_per_second: float
) -> TimestampMatch | None:
    match = TimestampMatch(ticks_per_second, is_certain=True)
    is_serial = ticks_per_second == SERIAL_DAY_TICKS
    day_count = distribution.span / match.ticks_per_day
    days = np.unique(distribution.bulk) / match.ticks_per_day
    if is_serial:  # Integers and prices also have a few common fractional parts.
        days = days[np.abs(days - days.round(2)) > 1e-6]
    if _has_daily_cycle(days) or (is_serial and _has_clock_resolution(days)):
        return match
    hint = get_date_hint(name) if is_serial else get_timestamp_hint(name, ticks_per_second)
    if distribution.is_bell_shaped and (hint < Hint.STRONG or day_count > _MAX_BELL_DAYS):
        return None
    if hint is Hint.STRONG and day_count <= _MAX_DAYS_IF_NAMED:
        distances = np.abs(distribution.outliers - distribution.low) / match.ticks_per_day
        return match._replace(is_certain=bool((distances <= _MAX_DAYS_IF_NAMED / 2).all()))
    if day_count > _MAX_DAYS or distribution.distinct_count < (3 if hint else MIN_SHAPE_COUNT):
        return None
    if is_serial and not hint:  # Many measurements have this magnitude.
        low, high = _UNNAMED_SERIAL_DAYS
        if distribution.uniformity < 0.98 or distribution.low < low or distribution.high > high:
            return None
    if _is_random_walk(values[distribution.contains(values)]):
        return None
    return match._replace(is_certain=False)


def _is_random_walk(values: Floats) -> bool:
    """Whether the values move up and down in small steps, as a price does and no clock."""
    steps, ranks = np.diff(values), values.argsort(kind="stable").argsort()
    return (
        min((steps > 0).sum(), (steps < 0).sum()) > 0.2 * np.count_nonzero(steps)
        and compute_correlation(values[1:], values[:-1]) > 0.8
        and compute_correlation(ranks, np.arange(len(values))) < 0.99
    )


def _has_clock_resolution(days: Floats) -> bool:
    """Whether serial days are whole minutes to five decimals, or whole seconds to six."""
    minutes, seconds = days * 1440, days * SECONDS_PER_DAY
    return len(days) >= MIN_SHAPE_COUNT and bool(
        np.abs(minutes - minutes.round()).max() < 0.008
        or np.abs(seconds - seconds.round()).max() < 0.05
    )


def _has_daily_cycle(sorted_days: Floats) -> bool:
    """Rayleigh's test of the distinct values' fractional parts, if they cover several days."""
    count = len(sorted_days)
    if count < MIN_SHAPE_COUNT or sorted_days[-1 - count // 10] - sorted_days[count // 10] < 2:
        return False
    phases = np.exp(2j * np.pi * sorted_days)
    if np.ptp(sorted_days) > _MAX_POOLED_DAYS:
        # Each day counts once, so that a few tight clusters of a measurement show no cycle.
        sums = np.add.reduceat(phases, np.unique(sorted_days // 1, return_index=True)[1])
        phases = np.exp(1j * np.angle(sums))
    return bool(np.abs(phases.sum()) ** 2 / len(phases) > _MIN_RAYLEIGH_STATISTIC)


def is_compact_date(name: str, distribution: Distribution) -> bool:
    """Whether the bulk of a column of integers holds dates such as 20270131 or 270131."""
    if distribution.low < 10_100 or distribution.high >= 1e14:
        return False
    distinct = np.unique(distribution.bulk).astype(np.int64)
    hint = get_date_hint(name)
    if distribution.is_bell_shaped and hint < Hint.STRONG:
        return False
    if any(_parse_years(distinct, layout) is not None for layout in _DATE_LAYOUTS):
        return True
    # Without a name, many values must skip the numbers between two months, which are no dates.
    skips_numbers = len(distinct) >= _MIN_DISTINCT_DATES and distribution.span >= 100
    if not (hint or skips_numbers):
        return False
    parsed = (_parse_years(distinct, layout) for layout in _AMBIGUOUS_DATE_LAYOUTS)
    max_years = np.inf if hint is Hint.STRONG else _MAX_AMBIGUOUS_YEARS
    return any(years is not None and np.ptp(years) <= max_years for years in parsed)


def _parse_years(values: np.ndarray, layout: str) -> np.ndarray | None:
    """Return each value's year, or None unless all are dates in that `layout`."""

    def get_field(letter: str) -> np.ndarray:
        lower_digit_count = len(layout) - 1 - layout.rindex(letter)
        return values // 10**lower_digit_count % 10 ** layout.count(letter)

    if values.max() >= 10 ** len(layout):
        return None
    # Two-digit years end at 39, since each further one would match more measurements.
    limits = {"y": (1900, 2099) if "yyyy" in layout else (1, 39), "m": (1, 12), "d": (1, 31)}
    for letter, (low, high) in limits.items():
        if (
            letter in layout
            and not ((get_field(letter) >= low) & (get_field(letter) <= high)).all()
        ):
            return None
    return get_field("y")
