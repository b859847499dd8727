"""The types of Parquet that Spark lacks, or would change."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa

from outlierbench.engines.spark.settings import setting

_MAX_DECIMAL_PRECISION = 38
_EXACT_TIMESTAMPS = {
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # or one such column makes a file unreadable
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",  # not INT96, which Arrow misreads
    # Spark 3.5 would refuse early dates, in case they came from an older calendar.
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
    "spark.sql.session.timeZone": "UTC",  # in which Arrow reads INT96 too
}


def has_nanoseconds(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) and kind.unit == "ns"


def spark_changes(kind: pa.DataType) -> bool:
    if pa.types.is_nested(kind):
        return any(spark_changes(kind.field(number).type) for number in range(kind.num_fields))
    if isinstance(kind, pa.BaseExtensionType):
        return kind.extension_name == "arrow.uuid" or spark_changes(kind.storage_type)
    if pa.types.is_decimal(kind):
        return bool(kind.precision > _MAX_DECIMAL_PRECISION)
    tests = has_nanoseconds, pa.types.is_time, pa.types.is_float16, pa.types.is_duration
    return any(test(kind) for test in tests)


@contextmanager
def exact_timestamps(session: Any) -> Iterator[None]:
    """Nanoseconds are read as numbers, and no other time is changed."""
    with ExitStack() as stack:
        for name, value in _EXACT_TIMESTAMPS.items():
            stack.enter_context(setting(session, name, value))
        yield
