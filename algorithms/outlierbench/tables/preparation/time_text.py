"""Dates, times of day and durations, as they are written in text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Flags, Floats
from outlierbench.tables.cell_text import trimmed

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(\d{4}|\d\d)"
_DATES = [
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2027-01-31
    r"(19|20)\d\d(_[01]\d_[0-3]\d|-w\d\d-\d|-\d\d-\d\d[ t]\d\d)",  # 2027-W04-2, 2027-01-31T09
    rf"(19|20)\d\d[-/ ]?{_MONTH}[-/ ]?\d\d?",  # 2027Jan31
    r"\d{4} ?[年년] ?\d\d? ?[月월]( ?\d\d? ?[日일])?",
    rf"\d\d?{_MONTH}{_YEAR}|\d\d?\. \pL{{3,9}}\.? \d{{4}}",  # 31JAN2027, 1. Mai 2027
    rf"(\d\d?(st|nd|rd|th) {_MONTH}|{_MONTH} \d\d?(st|nd|rd|th))(,? \d{{4}})?",
    r"(19|20)\d\d(-(0\d|1[012])|[- ]?(q[1-4]|w\d\d))",  # 2027-01, 2027Q1, 2027-W04
    rf"\d\d?[-/]\d\d?[-/]{_YEAR}",  # 1/31/27
    r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d",  # 31.1.2027
    rf"(\d\d?\.?[-/ ]{_MONTH}|{_MONTH}[-/ ]{_YEAR}|{_MONTH} \d)(,?[-/ ]{_YEAR})?",  # 31 Jan, Jan-27
]
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_CLOCK = (
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(:\d\d([.,]\d+)?)?"
    r" ?(?P<half>[ap]\.?m\.?)? ?((?P<utc>z|utc|gmt)|[a-z]{2,4})?"
    r"((?P<sign>[-+])(?P<ahead>\d\d)(:?(?P<ahead_minute>\d\d))?)?"
)
_TIMESTAMP = rf"{_WEEKDAY}(?P<date>{'|'.join(_DATES)})?,?[ t_:]*({_CLOCK})?"
_DURATION = (
    r"((?P<days>-?\d+) days?,? \+?)?(?P<hour>\d+):(?P<minute>[0-5]\d)(:(?P<second>\d\d(\.\d+)?))?"
)


def timestamp_parts(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """The parts of each cell, such as `date` and `hour`, or null. Any of them can be empty."""
    return _parts(text, _TIMESTAMP)


def duration_parts(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return _parts(text, _DURATION)


def minutes_of_day(timestamps: pa.ChunkedArray) -> Floats:
    hour = _numbers(timestamps, "hour")
    halves = [_starts_with(timestamps, "half", each) for each in "ap"]
    return np.select(halves, [hour % 12, hour % 12 + 12], hour) * 60 + _numbers(
        timestamps, "minute"
    )


def minutes_ahead_of_utc(timestamps: pa.ChunkedArray) -> Floats:
    """NaN where a cell does not say."""
    ahead = _numbers(timestamps, "ahead") * 60 + np.nan_to_num(_numbers(timestamps, "ahead_minute"))
    ahead[_starts_with(timestamps, "sign", "-")] *= -1
    in_utc = pc.not_equal(pc.struct_field(timestamps, "utc").fill_null(""), "").to_numpy()
    return np.where(in_utc & np.isnan(ahead), 0, ahead)


def seconds(durations: pa.ChunkedArray) -> Floats:
    days, second = (np.nan_to_num(_numbers(durations, name)) for name in ("days", "second"))
    minutes = (days * 24 + _numbers(durations, "hour")) * 60 + _numbers(durations, "minute")
    return minutes * 60 + second


def _parts(text: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    only_named_groups = re.sub(r"\((?!\?)", "(?:", pattern)  # as Arrow demands
    return pc.extract_regex(trimmed(text), rf"(?i)^\[?{only_named_groups}\]?$")


def _starts_with(parts: pa.ChunkedArray, name: str, start: str) -> Flags:
    return pc.starts_with(
        pc.struct_field(parts, name).fill_null(""), start, ignore_case=True
    ).to_numpy()


def _numbers(parts: pa.ChunkedArray, name: str) -> Floats:
    digits = pc.struct_field(parts, name)
    return pc.if_else(pc.equal(digits, ""), None, digits).cast(pa.float64()).to_numpy()
