"""Parquet that Spark's workers read, with the columns and row numbers that this machine gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import functions as sql

from outlierbench.engines.spark.column_types import exact_timestamps, has_nanoseconds, spark_changes
from outlierbench.engines.spark.frames import joined_batches
from outlierbench.engines.spark.settings import setting
from outlierbench.engines.spark.spark_files import SparkFiles
from outlierbench.errors import InputError
from outlierbench.system.addresses import Address, without_wildcards
from outlierbench.system.files import atomic_output
from outlierbench.tables.formats import reading
from outlierbench.tables.parquet_dataset import (
    parquet_files,
    parse_partition_columns,
    require_same_columns,
)
from outlierbench.tables.parquet_timestamps import find_int96_columns
from outlierbench.tables.spark_table import in_backticks, quoted

_INFER_PARTITION_TYPES = "spark.sql.sources.partitionColumnTypeInference.enabled"
_SPARK_WRITER_KEY = b"org.apache.spark.sql.parquet.row.metadata"


class BeyondSpark(InputError):
    """Spark would fail on the input, or change it, so this machine has to read it."""


class SparkParquet(NamedTuple):
    frame: Any
    schema: pa.Schema  # of the first file, with the pandas index and time zones that Spark forgets
    row_number: Any  # an expression that counts from 1
    row_count: int


@contextmanager
def opened_parquet(
    session: Any, source: Path | Address, kept: Sequence[str]
) -> Iterator[SparkParquet]:
    """The `kept` columns must not lose any digit."""
    if isinstance(source, Address):
        root = str(source)
        files, footers = _read_remote_footers(session, source)
    else:
        with reading(path := source.resolve()):
            footers = parquet_files(path)
        root, files = f"file://{path}", [f"file://{name}" for name in footers]
        if path.is_file() and path.name.startswith(("_", ".")):
            raise BeyondSpark(f"Spark skips a file whose name starts with {path.name[0]}")
    schemas = []
    for file, footer in zip(files, footers, strict=True):
        with reading(Address(file)):
            schemas.append(_read_schema(footer, kept))
    require_same_columns(files, schemas)
    _check_readable(schemas)
    depth = len(Address(root).parts)
    partition_columns = parse_partition_columns([Address(file).parts[depth:] for file in files])
    # Spark's own inference would read the directory v=1.10 as the number 1.1.
    with exact_timestamps(session), setting(session, _INFER_PARTITION_TYPES, "false"):
        frame = _read_frame(session, root, files, schemas[0], partition_columns)
        numbering = _number_rows(frame)
        yield SparkParquet(_with_microseconds(frame, schemas[0], kept), schemas[0], *numbering)


def _read_remote_footers(session: Any, address: Address) -> tuple[list[str], list[Any]]:
    """Return the files in order of name, and a buffer with the footer of each."""
    cluster = SparkFiles(session)
    if not (files := cluster.listed(address)):
        hidden = "Spark skips names that start with _ or a dot"
        raise InputError(f"there is no Parquet file in {address} ({hidden})")
    footers = cluster.parquet_footers(files)
    for file, footer in zip(files, footers, strict=True):
        if not footer.endswith(b"PAR1"):
            raise InputError(f"cannot read {file}: it is not Parquet")
    return files, list(map(pa.py_buffer, footers))


def _read_schema(footer: Any, kept: Sequence[str]) -> pa.Schema:
    """Return the schema of a file or footer, with INT96 in the microseconds that Spark reads."""
    schema = parquet.read_schema(footer)
    for name in find_int96_columns(footer):
        # Only Spark's own files are known to have no nanoseconds.
        if name in kept and _SPARK_WRITER_KEY not in (schema.metadata or {}):
            raise BeyondSpark(f"Spark could round the INT96 times in {name!r}")
        if has_nanoseconds((field := schema.field(name)).type):
            in_microseconds = field.with_type(pa.timestamp("us", field.type.tz))
            schema = schema.set(schema.get_field_index(name), in_microseconds)
    return schema


def _read_frame(
    session: Any,
    root: str,
    files: list[str],
    schema: pa.Schema,
    partition_columns: Mapping[str, pa.Array],
) -> Any:
    """Read the `files`, with those `partition_columns` that their `schema` lacks."""
    paths = list(map(without_wildcards, files))
    stored_names = partition_columns.keys() & schema.names
    if len(stored_names) == len(partition_columns):
        return session.read.parquet(*paths)
    if stored_names:
        raise BeyondSpark(f"{min(stored_names)!r} is both a column and a partition directory")
    frame = session.read.option("basePath", root).parquet(*paths)
    for name, values in partition_columns.items():
        if pa.types.is_integer(values.type):
            sql_type = "int" if values.type == pa.int32() else "bigint"
            frame = frame.withColumn(name, quoted(name).cast(sql_type))
    return frame


def _check_readable(schemas: list[pa.Schema]) -> None:
    spellings = Counter(name.lower() for name in schemas[0].names)
    for name, kind in zip(schemas[0].names, schemas[0].types, strict=True):
        if spellings[name.lower()] > 1:
            raise BeyondSpark(f"Spark cannot tell the column {name!r} from another")
        if spark_changes(kind) and not has_nanoseconds(kind):
            raise BeyondSpark(f"Spark has no type for the column {name!r}")
        if len({_as_stored(schema.field(name).type) for schema in schemas}) > 1:
            raise BeyondSpark(f"the column {name!r} has other types in other files")


def _as_stored(kind: pa.DataType) -> pa.DataType:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind


def _with_microseconds(frame: Any, schema: pa.Schema, kept: Sequence[str]) -> Any:
    """Spark's timestamps have no nanoseconds, so those were read as numbers."""
    as_numbers = {name for name, kind in frame.dtypes if kind == "bigint"}
    for field in schema:
        if field.name in as_numbers and has_nanoseconds(field.type):
            name = in_backticks(field.name)
            if field.name in kept and frame.filter(quoted(field.name) % 1000 != 0).head():
                raise BeyondSpark(f"Spark would round the times in {field.name!r}")
            micros = f"(({name} - pmod({name}, 1000)) DIV 1000)"
            wall_clock = f"TIMESTAMP_NTZ'1970-01-01' + INTERVAL '0.000001' SECOND * {micros}"
            moment = f"timestamp_micros({micros})" if field.type.tz else wall_clock
            frame = frame.withColumn(field.name, sql.expr(moment))
    return frame


def _number_rows(frame: Any) -> tuple[Any, int]:
    """Return the row number expression and the row count.

    The numbers run through the files in order of name. Spark reads them in order of size.
    """
    file = sql.col("_metadata.file_path")
    counts = dict(sorted(frame.groupBy(file).count().collect(), key=lambda each: unquote(each[0])))
    if not counts:
        raise InputError("the file has no rows")
    starts = zip(counts, accumulate(counts.values(), initial=1), strict=False)
    start = sql.create_map(*map(sql.lit, chain(*starts)))[file]
    return start + sql.col("_metadata.row_index"), sum(counts.values())


def with_own_types(table: pa.Table, types: Mapping[str, pa.DataType]) -> pa.Table:
    """Gives back to those columns the width, unit or time zone that Spark took from them."""
    for name, kind in types.items():
        if pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
            table = table.set_column(table.column_names.index(name), name, table[name].cast(kind))
    return table


def write_from_driver(frame: Any, types: Mapping[str, pa.DataType], folder: Path) -> None:
    """One partition at a time, since the workers may have other disks, or be other users."""
    plain = frame.toDF(*(f"column{number}" for number in range(len(frame.columns))))
    with atomic_output(folder) as draft:
        draft.mkdir()
        parts = plain.mapInArrow(partial(_as_parquet, frame.columns, types), "file binary")
        for number, [file] in enumerate(parts.toLocalIterator(prefetchPartitions=True)):
            (draft / f"part-{number:05}.parquet").write_bytes(file)
        (draft / "_SUCCESS").touch()


def _as_parquet(
    names: list[str], types: Mapping[str, pa.DataType], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for table in joined_batches(batches):
        file = pa.BufferOutputStream()
        parquet.write_table(with_own_types(table.rename_columns(names), types), file)
        yield pa.record_batch({"file": [file.getvalue().to_pybytes()]})
