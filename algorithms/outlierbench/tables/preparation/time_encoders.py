"""Columns of timestamps, and of durations."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Floats
from outlierbench.tables.cell_text import is_text
from outlierbench.tables.preparation import time_text
from outlierbench.tables.preparation.encoders import Encoder
from outlierbench.tables.preparation.number_encoders import Numbers
from outlierbench.tables.preparation.raw_table import RawTable


@dataclass(frozen=True)
class Durations(Encoder):
    """A value is in seconds."""

    holds = "durations"

    def _read(self, column: pa.ChunkedArray, table: RawTable) -> Floats:
        if is_text(column.type):
            values = time_text.seconds(time_text.duration_parts(column))
            self._refuse_unread(column, np.isnan(values), table, "a duration such as 1:30:00")
            return values
        if not pa.types.is_duration(column.type):
            raise self._retyped(column.type)
        return column.to_numpy() / np.timedelta64(1, "s")


@dataclass(frozen=True)
class TimeOfDay(Encoder):
    """A value is the hour of the day, with its minutes as a fraction."""

    zone: str | None = None  # of the fit's timestamps, if they had one
    ahead: float | None = None  # how many minutes they usually were ahead of UTC, if they said
    ticks: float | None = None  # per second, where numbers count the time since some midnight
    peak: float = 0.0  # the hour around which the fitted times gather

    holds = "times"

    @property
    def weight(self) -> float:
        return math.sqrt(0.5)

    @property
    def treatment(self) -> str:
        return "times of day, without the date"

    @property
    def feature_count(self) -> int:
        return 2

    def features(self, values: Floats) -> Floats:
        angles = (values - self.peak) * (np.pi / 12)
        return np.hstack([np.cos(angles), np.sin(angles)])

    def check_type(self, first_rows: RawTable) -> None:
        super().check_type(first_rows)
        if self.ticks:
            seconds = Numbers(self.name).values(first_rows) / self.ticks
            if ((seconds < 1e8) | (seconds > 1e10)).sum() > (~np.isnan(seconds)).sum() / 2:
                raise self._retyped("numbers in another unit")

    def minutes(self, column: pa.ChunkedArray, table: RawTable) -> tuple[Floats, Floats]:
        """Each cell's minute of the day, and how far its clock is ahead of UTC, or NaN."""
        unknown = np.full(len(column), np.nan)
        if self.ticks:
            minutes = Numbers(self.name).values(table)[:, 0] / (60 * self.ticks)
            # Spreadsheets round serial days to five decimals, which is up to 0.43 s early.
            tolerance_minutes = 0.5 / 60 if self.ticks < 1 else 1e-3
            return np.floor(minutes + tolerance_minutes), unknown
        if is_text(column.type):
            parts = time_text.timestamp_parts(column)
            self._refuse_unread(column, parts.is_null().to_numpy(), table, "a date or a time")
            return time_text.minutes_of_day(parts), time_text.minutes_ahead_of_utc(parts)
        if not (pa.types.is_timestamp(column.type) or pa.types.is_time(column.type)):
            raise self._retyped(column.type)
        if zone := getattr(column.type, "tz", None):
            utc = column.cast(pa.timestamp(column.type.unit)).to_numpy()
            column = pc.local_timestamp(
                column.cast(pa.timestamp(column.type.unit, self.zone or zone))
            )
        ahead = (column.to_numpy() - utc) / np.timedelta64(1, "m") if zone else unknown
        return pc.hour(column).to_numpy() * 60 + pc.minute(column).to_numpy(), ahead

    def _read(self, column: pa.ChunkedArray, table: RawTable) -> Floats:
        minutes, ahead = self.minutes(column, table)
        with np.errstate(invalid="ignore"):
            # Another zone's times are converted. A difference of an hour is taken for summer time.
            shift = (np.nan if self.ahead is None else self.ahead) - ahead
            return (minutes + np.where(np.abs(shift) > 60, shift, 0)) % 1440 / 60
