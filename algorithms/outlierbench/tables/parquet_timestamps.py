"""Reads Parquet timestamps without overflow or rounding.

INT96 holds any date to the nanosecond. Arrow's timestamp[ns] wraps around outside the years 1677
to 2262, and timestamp[us] drops three digits. So a column gets the first of timestamp[ns],
timestamp[us] and ISO 8601 text that holds all of its values.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from outlierbench.tables.arrow_layouts import map_leaf_arrays

# Older Arrow writers store a negative time of day before 1970. A read in microseconds takes that
# as unsigned, so it is 2**64 ns too late: this many microseconds, and a remainder in nanoseconds.
_UNSIGNED_ERROR_MICROSECONDS, _UNSIGNED_ERROR_REMAINDER = divmod(2**64, 1000)


def find_int96_columns(source: Any) -> list[str]:
    """Return the columns of a Parquet file or footer that have INT96 values at any depth."""
    schemas = []
    for unit in "ns", "us":
        with parquet.ParquetFile(source, coerce_int96_timestamp_unit=unit) as file:
            schemas.append(file.schema_arrow)
    return [a.name for a, b in zip(*schemas, strict=True) if a.type != b.type]


def read_parquet_file(path: str) -> pa.Table:
    with parquet.ParquetFile(path) as file:
        table, is_from_arrow = (
            file.read(),
            (file.metadata.created_by or "").startswith("parquet-cpp"),
        )
    for name in find_int96_columns(path) if len(table) else []:
        with parquet.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            in_microseconds = file.read([name])[name]
        column = _merge_columns(table[name], in_microseconds, is_from_arrow)
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def unify_timestamps(columns: Sequence[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Cast one column's parts from several files to a type that holds all their timestamps."""
    if all(pa.types.is_timestamp(column.type) for column in columns):
        for unit in "ns", "us":
            with suppress(pa.ArrowInvalid):
                return [column.cast(pa.timestamp(unit, column.type.tz)) for column in columns]
    return [column.cast(pa.string()) for column in columns]


def _merge_columns(
    in_nanoseconds: pa.ChunkedArray, in_microseconds: pa.ChunkedArray, is_from_arrow: bool
) -> pa.Array:
    """Combine two reads of one column, which may be nested, leaf by leaf."""
    leaves: list[pa.Array] = []

    def collect_leaf(leaf: pa.Array) -> pa.Array:
        leaves.append(leaf)
        return leaf

    wrapped = in_nanoseconds.combine_chunks()
    unchanged = map_leaf_arrays(wrapped, collect_leaf)
    merge = partial(_merge_leaf_arrays, is_from_arrow=is_from_arrow)
    merged = map_leaf_arrays(
        in_microseconds.combine_chunks(), lambda leaf: merge(leaves.pop(0), leaf)
    )
    return wrapped if merged.type == unchanged.type else merged


def _merge_leaf_arrays(wrapped: pa.Array, rounded: pa.Array, is_from_arrow: bool) -> pa.Array:
    """`wrapped` holds nanoseconds modulo 2**64, and `rounded` holds microseconds."""
    if wrapped.type == rounded.type:
        return wrapped
    nanoseconds, microseconds = (
        array.cast(pa.int64()).fill_null(0).to_numpy() for array in (wrapped, rounded)
    )
    remainders = nanoseconds - microseconds * 1000
    if is_from_arrow:
        is_too_late = remainders == _UNSIGNED_ERROR_REMAINDER
        if remainders[~is_too_late].any():  # so it was written from timestamp[ns], and fits
            return wrapped
        microseconds = microseconds - is_too_late * _UNSIGNED_ERROR_MICROSECONDS
        rounded = pa.array(microseconds, rounded.type, mask=np.asarray(rounded.is_null()))
        remainders = np.zeros_like(remainders)
    if np.array_equal(nanoseconds // 1000, microseconds):
        return wrapped
    if not remainders.any():
        return rounded
    last_digits = pc.utf8_lpad(pa.array(remainders).cast(pa.string()), 3, "0")
    return pc.binary_join_element_wise(rounded.cast(pa.string()), last_digits, "")
