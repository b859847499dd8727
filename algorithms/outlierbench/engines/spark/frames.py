"""Feeds a DataFrame's rows to a job, and joins its results to them, all on the workers."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions as sql

from outlierbench.engines import serialization
from outlierbench.engines.serialization import Record
from outlierbench.engines.spark import shuffle
from outlierbench.engines.spark.caching import uncache
from outlierbench.engines.spark.spark_engine import SparkEngine
from outlierbench.engines.spark.spark_job import SparkJob
from outlierbench.engines.spark.versions import nullable
from outlierbench.engines.task import MASTER, Block

_FEATURES = "outlierbench_features"
_SHARD_BYTES = 1 << 25
# The numbers of the three objects that a shard consists of. The master's own count from 0.
_ROWS, _CELLS, _LENGTH = -1, -2, -3
_FRAME_CHANGED = (
    "the input of score_frame was computed again and gave other partitions or values, so its "
    "scores no longer match its rows: call score_frame again, and read the result before unpersist"
)


class FrameShards:
    """The frame, cut into shards that wait on the workers for their results.

    `features` is an expression for the array of each row's numbers, which have those `names`.
    """

    def __init__(self, frame: Any, features: Any, names: list[str]) -> None:
        self._frame, self._names = frame, names
        # By position, since mapInArrow trips over names with dots.
        self._plain = [f"column{number}" for number in range(len(frame.columns))]
        self._widened = frame.select("*", features).toDF(*self._plain, _FEATURES)

    @contextmanager
    def job(self, engine: SparkEngine) -> Iterator[SparkJob]:
        """A job in which each shard's key gets its `rows`, their `start` and `names`."""
        packed = shuffle.mapped(self._widened, partial(_pack, self._names)).persist()
        try:
            lengths = self._number_shards(packed)
            self.shape = sum(lengths), len(self._names)
            with engine.job() as job:
                assert isinstance(job, SparkJob)
                job.start_from(self._records.filter(f"number = {_ROWS}"), len(lengths))
                for key, start in enumerate(accumulate(lengths[:-1], initial=0)):
                    job.send(key, start=start)
                yield job
        finally:
            uncache(packed)

    def _number_shards(self, packed: Any) -> list[int]:
        """Gives the shards consecutive keys in the frame's order, and returns their lengths."""
        shards = sorted(
            (record.sender, index, record.key, length)
            for record in shuffle.brought(packed.filter(f"number = {_LENGTH}"))
            for _, (index, length) in serialization.decode([record])
        )
        entries = ",".join(
            f"{(partition << 32) + checksum}L,{key}"
            for key, (partition, _, checksum, _) in enumerate(shards)
        )
        # A shard that is recomputed with other rows has an unknown checksum.
        lookup = f"try_element_at(map({entries}), shiftleft(bigint(sender), 32) + key)"
        key = sql.coalesce(sql.expr(lookup), sql.raise_error(_FRAME_CHANGED))
        self._records = packed.withColumn("key", key).withColumn("sender", sql.lit(MASTER))
        self._count = len(shards)
        return [length for *_, length in shards]

    def kept_column(self, job: SparkJob, name: str) -> Any:
        """A frame of only the array that each key kept under that name."""
        kept = shuffle.partitioned(job.pending, job.engine.workers)
        return kept.mapInArrow(partial(_with_kept, name), "kept double")

    def with_kept_column(self, job: SparkJob, name: str, metadata: dict[str, Any]) -> Any:
        """The frame in its order, with the array that each key kept under that name as a column."""
        paired = self._records.filter(f"number = {_CELLS}").union(job.pending)
        schema = self._frame.toDF(*self._plain).withColumn("kept", sql.lit(0.0)).schema
        joined = shuffle.partitioned(paired, self._count).mapInArrow(
            partial(_with_kept, name), nullable(schema)
        )
        return joined.withMetadata("kept", metadata).toDF(*self._frame.columns, name)


def joined_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Tables of one chunk each, and of about a shard's size."""
    held, size = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        if (size := size + batch.nbytes) >= _SHARD_BYTES:
            yield pa.Table.from_batches(held).combine_chunks()
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def _pack(names: list[str], batches: Iterator[pa.RecordBatch]) -> Iterator[Record]:
    """Until all are counted, a shard's key is its checksum, and its sender is its partition."""
    partition = TaskContext.get().partitionId()  # type: ignore[union-attr]
    for index, table in enumerate(joined_batches(batches)):
        features = table[_FEATURES].chunk(0).flatten().to_numpy(zero_copy_only=False)
        key = zlib.crc32(features.data, index) >> 1
        rows = Block(sender=MASTER, rows=features.reshape(len(table), -1), names=names)
        yield from serialization.encode(key, (partition, _ROWS), rows)
        yield from serialization.encode(key, (partition, _CELLS), table.drop_columns(_FEATURES))
        yield from serialization.encode(key, (partition, _LENGTH), (index, len(table)))


def _with_kept(name: str, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Each key's cells, if they are among its records, and then its kept array."""
    for _, records in serialization.by_key(shuffle.from_batches(batches)):
        objects = dict(serialization.decode(records))
        kept, cells = pa.array(objects[serialization.KEPT][name]), objects.get((MASTER, _CELLS))
        table = pa.table({"kept": kept}) if cells is None else cells.append_column("kept", kept)
        yield from table.to_batches()
