"""The one MRJob that runs any stages. mrjob copies this file to its workers, as their script."""

import base64
import gc
import os
import pickle
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any

from mrjob.job import MRJob
from mrjob.step import MRStep

from outlierbench.engines import serialization
from outlierbench.engines.serialization import Record
from outlierbench.engines.task import MASTER

COUNTER_GROUP, KILOBYTES_PASSED_ON = "outlierbench", "kilobytes passed on"
Value = tuple[int, int, int, int, int, bytes]  # a record without its key

_LINE_BYTES = 1 << 20
_HASH_BASE, _KEY_DIGITS, _ZERO = 31, 6, ord("A")


def to_pairs(records: Iterable[Record]) -> Iterator[tuple[int, Value]]:
    for key, *address, offset, data in records:
        for start in range(0, data.nbytes, _LINE_BYTES):
            piece = bytes(data[start : start + _LINE_BYTES])
            yield key, (*address, offset + start, piece)  # type: ignore[misc]


def from_pair(key: int, value: Value) -> Record:
    return Record(key, *value[:-1], memoryview(value[-1]))


class RecordProtocol:
    """One record per line. mrjob's JSON cannot carry bytes, and its pickle protocol is slow.

    Hadoop hashes a key's text in base 31. Written in that base, keys go to the reducers in turn.
    """

    def read(self, line: bytes) -> tuple[int, Value]:
        digits, value = line.split(b"\t")
        key = sum((digit - _ZERO) * _HASH_BASE**place for place, digit in enumerate(digits[::-1]))
        return key + MASTER, pickle.loads(base64.b64decode(value))

    def write(self, key: int, value: Value) -> bytes:
        places = reversed(range(_KEY_DIGITS))
        digits = bytes(_ZERO + (key - MASTER) // _HASH_BASE**place % _HASH_BASE for place in places)
        return digits + b"\t" + base64.b64encode(pickle.dumps(value))


class _ReduceStep(MRStep):
    def description(self, step_num: int = 0) -> Any:
        """mrjob would start Python as a first step's mapper, only to copy the lines."""
        return super().description(step_num or 1)


class StageJob(MRJob):
    INPUT_PROTOCOL = INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RecordProtocol

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--plan", help="the pickled steps")
        self.add_passthru_arg("--length", type=int, default=0, help="how many there are")

    def _runner_class(self) -> type:
        # Imported here, since the workers run this file too and need no runner.
        from outlierbench.engines.mrjob.runners import RUNNER_CLASSES

        return RUNNER_CLASSES.get(self.options.runner) or super()._runner_class()

    def steps(self) -> list[MRStep]:
        reducers = [partial(self.run_stage, number) for number in range(self.options.length)]
        steps = [_ReduceStep(reducer=reducer) for reducer in reducers]
        return steps or [MRStep(mapper=self.pick_reports)]

    def run_stage(
        self, number: int, key: int, values: Iterable[Value]
    ) -> Iterator[tuple[int, Value]]:
        node, passed_on = f"{socket.gethostname()}:{os.getpid()}", 0
        with self._heartbeat(key):
            step = pickle.loads(Path(self.options.plan).read_bytes())[number]
            records = (from_pair(key, value) for value in values)
            for receiver, value in to_pairs(serialization.reduce(step, key, records, node)):
                passed_on += len(value[-1]) * (receiver != MASTER)
                yield receiver, value
        self.increment_counter(COUNTER_GROUP, KILOBYTES_PASSED_ON, passed_on >> 10)

    def pick_reports(self, key: int, value: Value) -> Iterator[tuple[int, Value]]:
        if key == MASTER:
            yield key, value

    @contextmanager
    def _heartbeat(self, key: int) -> Iterator[None]:
        """Hadoop kills a task that is silent for too long, by default 600 s."""
        limit = int(os.environ.get("mapreduce_task_timeout") or 600_000) / 1000  # noqa: SIM112
        has_ended = Event()

        def beat() -> None:
            while not has_ended.wait(limit / 10 if limit > 0 else None):
                self.set_status(f"working on key {key}")

        Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()


if __name__ == "__main__":
    StageJob.run()
    gc.freeze()  # or the collections at exit would traverse all imported modules
