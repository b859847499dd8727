"""Records as the rows of a DataFrame, which Spark shuffles and Python reads as Arrow batches."""

import gc
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as sql
from sklearn.utils import murmurhash3_32

from outlierbench.engines.serialization import Record
from outlierbench.engines.spark.versions import from_arrow, to_arrow

_SCHEMA = "key int, sender int, number int, part int, machine int, offset long, data binary"
# Spark hands Python 10,000 rows at a time whatever their size, so rows have to be small.
_ROW_BYTES = 1 << 11
_BATCH_BYTES = 1 << 20
_SPARK_HASH_SEED = 42


def to_batches(records: Iterable[Record]) -> Iterator[pa.RecordBatch]:
    """The batches share the records' memory."""
    for *address, offset, data in records:
        for start in range(0, data.nbytes, _BATCH_BYTES):
            piece = data[start : start + _BATCH_BYTES]
            edges = np.append(np.arange(0, piece.nbytes, _ROW_BYTES), piece.nbytes)
            rows, buffers = len(edges) - 1, map(pa.py_buffer, (edges.astype(np.int32), piece))
            columns = [np.full(rows, each, np.int32) for each in address]
            columns.append(offset + start + edges[:-1])
            columns.append(pa.Array.from_buffers(pa.binary(), rows, [None, *buffers]))
            yield pa.record_batch(columns, names=Record._fields)


def from_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[Record]:
    """One record for each run of rows that continue each other."""
    for batch in filter(len, batches):
        *numbers, data = batch.columns
        fields = np.array([column.to_numpy() for column in numbers])
        _, edges, content = data.buffers()
        edge_type = np.int64 if pa.types.is_large_binary(data.type) else np.int32
        edges = np.frombuffer(edges, edge_type, len(data) + 1, data.offset * edge_type().itemsize)
        steps = np.diff(fields)
        breaks = steps[:-1].any(axis=0) | (steps[-1] != np.diff(edges)[:-1])
        for first, stop in pairwise([0, *np.flatnonzero(breaks) + 1, len(batch)]):
            piece = memoryview(content)[edges[first] : edges[stop]]
            yield Record._make([*fields[:, first].tolist(), piece])


def sent(session: Any, records: Iterable[Record]) -> Any:
    """A DataFrame of the master's records."""
    # Spark makes a task of each batch, so they should be few.
    return from_arrow(session, pa.Table.from_batches(to_batches(records)).combine_chunks())


def brought(rows: Any) -> Iterator[Record]:
    """A DataFrame's records, on the master."""
    return from_batches(to_arrow(rows).to_batches())


def mapped(frame: Any, work: Callable[[Iterator[pa.RecordBatch]], Iterable[Record]]) -> Any:
    """A DataFrame of the records that `work` makes of each partition."""
    # Spark would take the cached result of an equal plan, even if a file has changed since.
    return frame.mapInArrow(partial(_in_worker, work, uuid.uuid4()), _SCHEMA)


def _in_worker(work: Any, _: uuid.UUID, batches: Iterator[Any]) -> Iterator[pa.RecordBatch]:
    yield from to_batches(work(batches))
    _hide_from_garbage_collector(len(sys.modules))


@cache
def _hide_from_garbage_collector(modules: int) -> None:
    """PySpark collects after every task, and would spend 60 ms on the modules that we import."""
    gc.collect()
    gc.freeze()


def partitioned(rows: Any, width: int) -> Any:
    """Key k goes to partition k modulo `width`. Hashed, some keys would share one."""
    # As text, since each of Python's own literals would be a call to the JVM.
    choices = ",".join(map(str, _numbers_that_hash_to_each(width)))
    return rows.repartition(width, sql.expr(f"array({choices})[pmod(key, {width})]"))


@cache
def _numbers_that_hash_to_each(width: int) -> list[int]:
    tried = np.arange(64 * width, dtype=np.int32)
    partitions = murmurhash3_32(tried, _SPARK_HASH_SEED) % width
    return np.unique(partitions, return_index=True)[1].tolist()
