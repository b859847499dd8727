"""A job on Spark: each stage is a shuffle with a partition for each key, and a mapInArrow.

It uses DataFrames only, since Spark Connect has no RDDs.
"""

import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa

from outlierbench.engines import serialization
from outlierbench.engines.remote import RemoteJob
from outlierbench.engines.serialization import Record, Step
from outlierbench.engines.spark import shuffle
from outlierbench.engines.spark.caching import uncache
from outlierbench.engines.spark.failures import plain_errors
from outlierbench.engines.spark.settings import setting
from outlierbench.engines.spark.spark_engine import SparkEngine
from outlierbench.engines.task import MASTER

# A task that is run again gives the same result, but reports other times. With these on, Spark
# would take that for another result, and give the job up when a worker is lost.
_CHECKSUMS = [
    f"spark.sql.shuffle.orderIndependentChecksum.{name}"
    for name in ("enabled", "enableFullRetryOnMismatch")
]


class SparkJob(RemoteJob):
    engine: SparkEngine

    def __init__(self, engine: SparkEngine, resources: ExitStack) -> None:
        super().__init__(engine)
        self.pending: Any = None  # the DataFrame of records for the next stage
        self._cached = resources.enter_context(ExitStack())
        for name in _CHECKSUMS:
            resources.enter_context(setting(engine.running, name, "false"))

    def start_from(self, records: Any, keys: int) -> None:
        """Takes the first stage's messages from a DataFrame of records."""
        self.pending, self._most_keys, self._is_on_workers = records, keys, True

    def _add_input(self, records: Iterable[Record]) -> None:
        with plain_errors():
            sent = shuffle.sent(self.engine.running, records)
        self.pending = sent if self.pending is None else self.pending.union(sent)

    def _run_steps(self, steps: list[Step], bring_all: bool) -> Iterable[Record]:
        with plain_errors():
            done = self.pending
            for step in steps:
                done = self._after(step, done)
            if bring_all:
                self.pending = None
            if bring_all or steps[-1].only_reports:
                return shuffle.brought(done)
            with self._cached.pop_all():  # the previous run's, once this one has read it
                self._cached.callback(uncache, done.persist())
                self.pending = done.filter(f"key != {MASTER}")
                return shuffle.brought(done.filter(f"key = {MASTER}"))

    def _after(self, step: Step, records: Any) -> Any:
        engine = self.engine
        # On a session with spare cores, more partitions than nodes would run on more cores.
        is_limited = engine.slots > engine.workers
        width = engine.workers if is_limited else max(engine.workers, self._most_keys)
        records, is_sorted = shuffle.partitioned(records, width), width < self._most_keys
        if is_sorted:  # so that Python holds one key's records at a time
            records = records.sortWithinPartitions("key")
        return shuffle.mapped(records, partial(_reduce_partition, step, is_sorted))


def _reduce_partition(
    step: Step, is_sorted: bool, batches: Iterable[pa.RecordBatch]
) -> Iterator[Record]:
    # Each executor forks its Python workers from one daemon, which therefore identifies it.
    node = f"{socket.gethostname()}:{os.getppid()}"
    records = shuffle.from_batches(batches)
    groups = groupby(records, lambda each: each.key) if is_sorted else serialization.by_key(records)
    for key, group in groups:
        yield from serialization.reduce(step, key, group, node)
