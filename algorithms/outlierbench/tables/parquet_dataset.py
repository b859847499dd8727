"""Reads a Parquet file, or a directory of them, as one table."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import dataset, parquet

from outlierbench.errors import InputError
from outlierbench.system.threads import in_parallel
from outlierbench.tables.arrow_layouts import convert_to_plain_layouts, decode_dictionary
from outlierbench.tables.parquet_timestamps import read_parquet_file, unify_timestamps
from outlierbench.tables.versioned_tables import refuse_local_versioned_table

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parquet_files(path: Path) -> list[str]:
    """The files of a Parquet file or folder in order of name, which must have the same columns."""
    if path.is_dir():
        refuse_local_versioned_table(path)
    files = sorted(dataset.dataset(path).files)
    if not files:
        raise InputError(f"there is no Parquet file in {path}")
    require_same_columns(files, list(map(parquet.read_schema, files)))
    return files


def require_same_columns(files: list[str], schemas: list[pa.Schema]) -> None:
    all_names = {name for schema in schemas for name in schema.names}
    for file, schema in zip(files, schemas, strict=True):
        if missing := all_names.difference(schema.names):
            raise InputError(f"{file} lacks the column {min(missing)!r}, which other files have")


def pandas_index(schema: pa.Schema) -> list[str]:
    """The columns of a Parquet file that were a pandas index, and so hold the rows' names."""
    columns = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in columns if isinstance(name, str)]


def time_zones(schema: pa.Schema) -> dict[str, str]:
    """Of those columns that have one."""
    return {field.name: field.type.tz for field in schema if getattr(field.type, "tz", None)}


def parse_partition_columns(relative_paths: Sequence[Sequence[str]]) -> dict[str, pa.Array]:
    """Return each file's value of the columns that directories such as year=2020 add.

    `relative_paths` holds the parts of each file's path below the dataset's root. A column has
    integers only if that keeps every value's spelling, so zip=01234 and v=1.10 are text.
    """
    values_by_file = list(map(_parse_partition_values, relative_paths))
    columns = {}
    for name in dict.fromkeys(name for values in values_by_file for name in values):
        cells = [values.get(name, _NULL_PARTITION) for values in values_by_file]
        text = pa.array([None if cell == _NULL_PARTITION else cell for cell in cells], pa.string())
        integers = [int(cell) for cell in cells if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", cell)]
        if len(integers) + text.null_count == len(cells):
            text = text.cast(pa.int32() if all(abs(n) < 2**31 for n in integers) else pa.int64())
        columns[name] = text
    return columns


def _parse_partition_values(path_parts: Sequence[str]) -> dict[str, str]:
    pairs = (part.split("=", 1) for part in path_parts[:-1] if "=" in part)
    return {unquote(name): unquote(value) for name, value in pairs}


def read_parquet_dataset(path: Path) -> tuple[pa.Table, list[str]]:
    """Return the table, and the names of the columns that were a pandas index."""
    files = parquet_files(path)
    tables = in_parallel(lambda file: convert_to_plain_layouts(read_parquet_file(file)), files)
    table = _concatenate_tables(tables)
    partition_columns = parse_partition_columns([Path(f).relative_to(path).parts for f in files])
    file_indices = np.repeat(np.arange(len(files)), list(map(len, tables)))
    for name, values in partition_columns.items():
        if name not in table.column_names:
            table = table.append_column(name, values.take(file_indices))
    return table, pandas_index(parquet.read_schema(files[0]))


def _concatenate_tables(tables: list[pa.Table]) -> pa.Table:
    for name in tables[0].column_names if len(tables) > 1 else []:
        columns = [table[name] for table in tables]
        if len({str(column.type) for column in columns}) == 1:
            continue
        if any(pa.types.is_timestamp(column.type) for column in columns):
            columns = unify_timestamps(columns)
        elif not all(pa.types.is_dictionary(column.type) for column in columns):
            columns = list(map(decode_dictionary, columns))
        tables = [
            table.set_column(table.column_names.index(name), name, column)
            for table, column in zip(tables, columns, strict=True)
        ]
    return pa.concat_tables(tables, promote_options="permissive")
