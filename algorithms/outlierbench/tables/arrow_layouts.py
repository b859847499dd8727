"""Converts Arrow's view and run-end layouts, which few compute functions accept, to plain ones."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PLAIN_TYPES = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


def convert_to_plain_layouts(table: pa.Table) -> pa.Table:
    """Return the same values with no view or run-end encoded type at any depth."""
    columns = [
        pa.chunked_array(map(_convert_array, column.chunks or [pa.nulls(0, column.type)]))
        if _needs_conversion(column.type)
        else column
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)


def decode_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def map_leaf_arrays(array: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply `convert` to each array of scalars inside `array`. List views become lists."""
    array_type = array.type
    if pa.types.is_run_end_encoded(array_type):
        row_indices = np.arange(array.offset, array.offset + len(array))
        run_indices = np.searchsorted(array.run_ends, row_indices, side="right")
        return map_leaf_arrays(array.values, convert).take(run_indices)
    if not pa.types.is_nested(array_type) or pa.types.is_union(array_type):
        return convert(array)
    null_mask = array.is_null()
    if pa.types.is_struct(array_type):
        children = [map_leaf_arrays(child, convert) for child in array.flatten()]
        return pa.StructArray.from_arrays(children, [f.name for f in array_type], mask=null_mask)
    is_map = pa.types.is_map(array_type)
    lists = pa.ListArray.from_arrays(array.offsets, array.values) if is_map else array
    # Rebuilt, because Arrow's cast from a list view to a list returns an invalid array.
    offsets = np.append(0, np.cumsum(pc.list_value_length(lists).fill_null(0)))
    items = map_leaf_arrays(lists.flatten(), convert)
    if is_map:
        return pa.MapArray.from_arrays(offsets, *items.flatten(), mask=null_mask)
    return pa.LargeListArray.from_arrays(offsets, items, mask=null_mask)


def _needs_conversion(data_type: pa.DataType) -> bool:
    if pa.types.is_dictionary(data_type):
        return _needs_conversion(data_type.value_type)
    if isinstance(data_type, pa.BaseExtensionType):
        return _needs_conversion(data_type.storage_type)
    tests = pa.types.is_list_view, pa.types.is_large_list_view, pa.types.is_run_end_encoded
    return (
        str(data_type) in _PLAIN_TYPES
        or any(test(data_type) for test in tests)
        or any(_needs_conversion(data_type.field(i).type) for i in range(data_type.num_fields))
    )


def _convert_array(array: pa.Array) -> pa.Array:
    return map_leaf_arrays(array, _convert_leaf_array)


def _convert_leaf_array(array: pa.Array) -> pa.Array:
    if not _needs_conversion(array.type):
        return array
    if pa.types.is_dictionary(array.type):
        return pa.DictionaryArray.from_arrays(array.indices, _convert_array(array.dictionary))
    if isinstance(array.type, pa.BaseExtensionType):
        return _convert_array(array.storage)
    return array.cast(_PLAIN_TYPES.get(str(array.type), array.type))
