"""Caches DataFrames, so that several queries see the same rows in the same order."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import accumulate
from typing import Any, NamedTuple

from pyspark.sql import functions as sql

from outlierbench.engines.spark.failures import plain_errors
from outlierbench.engines.spark.settings import setting
from outlierbench.engines.spark.versions import pin_plan
from outlierbench.errors import EngineError, InputError

# Without it, a cached plan skips the partition coalescing of adaptive execution. Its rows would
# have another order than in collect(), and each shuffle would keep 200 partitions.
_COALESCE_CACHED_PLAN = "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning"
# monotonically_increasing_id() is (partition index << 33) + the row's index in its partition.
_PARTITION_SHIFT = 33


class FrameSnapshot(NamedTuple):
    """One evaluation of a DataFrame."""

    frame: Any
    row_index: Any  # an expression on `frame` that counts its rows from 0
    row_count: int


@contextmanager
def open_snapshot(frame: Any) -> Iterator[FrameSnapshot]:
    """Evaluate all columns of `frame` once, and cache them until the block ends.

    Two queries of an uncached frame can differ in their partitions, order and values: a sort
    samples new range bounds, and column pruning changes what repartition() and sample() return.
    """
    if frame.isStreaming:
        raise InputError(
            "a streaming DataFrame cannot be fitted or scored against its own rows: fit a "
            "NeighborEnsemble on a batch DataFrame and call its score_frame, or use foreachBatch"
        )
    # The tag makes the plan unique, so it never shares a cache entry with a frame of the caller's.
    tag = f"snapshot_{uuid.uuid4().hex}"
    partition = sql.spark_partition_id()
    with ExitStack() as stack:
        with plain_errors(), setting(frame.sparkSession, _COALESCE_CACHED_PLAN, "true"):
            tagged = pin_plan(frame).select("*", sql.lit(tag).alias(tag))
            stack.callback(uncache, tagged.persist())
            counts = tagged.select(partition.alias("partition")).groupBy("partition").count()
            sizes = dict(sorted(counts.collect()))
        starts = zip(sizes, accumulate(sizes.values(), initial=0), strict=False)
        # As SQL text, since each Python literal would be a call to the JVM.
        entries = ",".join(f"{index},{start}L" for index, start in starts) or "0,0L"
        offset = sql.monotonically_increasing_id() % (1 << _PARTITION_SHIFT)
        row_index = sql.expr(f"map({entries})")[partition] + offset
        yield FrameSnapshot(tagged.drop(tag), row_index, sum(sizes.values()))


def materialize_frame(frame: Any) -> Any:
    """Cache and compute `frame`, so that it outlives the caches that it reads."""
    with ExitStack() as stack, plain_errors():
        stack.callback(uncache, frame.persist())
        frame.count()
        stack.pop_all()
    return frame


def uncache(frame: Any) -> None:
    """For cleaning up, where it must not hide an error that ended the session."""
    with suppress(EngineError), plain_errors():
        frame.unpersist()
