"""Tasks as key-value records, for the engines whose workers are other processes.

Each key's state is shuffled again at every stage, so a lost worker's tasks can be run again.
"""

import pickle
import socket
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from outlierbench.engines import narrowing
from outlierbench.engines.task import MASTER, Block, Stage, Task, TaskRecord, execute
from outlierbench.errors import OutlierbenchError
from outlierbench.system.threads import limit_threads

Label = tuple[int, int]  # the sender and a number. It is unique for a key, and orders its messages.

KEPT = (MASTER - 1, 0)


class Record(NamedTuple):
    """Some bytes of a pickled object. An engine may cut a record up, and shuffle the pieces."""

    key: int
    sender: int
    number: int
    part: int  # 0 is the pickle. Its large arrays follow, so that they need not be copied into it.
    machine: int  # stands for the one that wrote it
    offset: int
    data: memoryview


class Step(NamedTuple):
    stage: Stage
    number: int  # within its run
    last: bool
    only_reports: bool = False  # whether what it keeps and sends is dropped


class _Report(NamedTuple):
    key: int
    record: TaskRecord | None = None
    result: Any = None
    error: BaseException | None = None


def steps_of(stages: Iterable[Stage]) -> list[Step]:
    listed = list(stages)
    return [Step(stage, i, i == len(listed) - 1) for i, stage in enumerate(listed)]


def _this_machine() -> int:
    return zlib.crc32(socket.gethostname().encode()) >> 1


def encode(key: int, label: Label, contents: Any) -> list[Record]:
    arrays: list[memoryview] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        is_small = buffer.raw().nbytes < narrowing.LARGE_BYTES
        arrays.extend([] if is_small else [buffer.raw()])
        return is_small

    pickled = narrowing.dumps(contents, stays_in_pickle)
    machine = _this_machine()
    return [Record(key, *label, n, machine, 0, data) for n, data in enumerate([pickled, *arrays])]


def decode(records: Iterable[Record]) -> Iterator[tuple[Label, Any]]:
    """The objects that one key's records hold, in order."""
    ordered = sorted(records, key=lambda each: (each.sender, each.number, each.part, each.offset))
    for label, of_object in groupby(ordered, lambda each: (each.sender, each.number)):
        pickled, *arrays = (
            np.concatenate([np.frombuffer(each.data, np.uint8) for each in pieces]).data
            for _, pieces in groupby(of_object, lambda each: each.part)
        )
        yield label, pickle.loads(pickled, buffers=arrays)


def decode_task(key: int, records: Iterable[Record]) -> Task:
    contents = dict(decode(records))
    return Task(key, contents.pop(KEPT, {}), list(contents.values()))


def by_key(records: Iterable[Record]) -> Iterator[tuple[int, Iterator[Record]]]:
    """Each key's records, whose memory is free again once they have been read."""
    groups = defaultdict(list)
    for record in records:
        groups[record.key].append(record)
    for key in sorted(groups):
        yield key, iter(groups.pop(key))


def size_of(records: Iterable[Record]) -> int:
    return sum(record.data.nbytes for record in records)


def reduce(step: Step, key: int, records: Iterable[Record], node: str) -> Iterator[Record]:
    """Runs one key's task on its records, and gives the next stage's."""
    if key == MASTER:
        # Reports are passed on to the end of their run. Those of an earlier run were collected.
        yield from records if step.number else []
        return
    task, fetched = _received(key, list(records))
    try:
        with limit_threads(1):
            result, record = execute(step.stage, task, node)
    except (OutlierbenchError, MemoryError) as error:
        # Reported, not raised: a retry would fail alike, and bury the message in stack traces.
        yield from encode(MASTER, (step.number, key), _Report(key, error=error))
        return
    if not step.only_reports:
        state = encode(key, KEPT, task.kept) if task.kept else []
        record.bytes_carried = size_of(state)
        yield from state
        yield from _encode_messages(key, task.outbox)
    record.bytes_fetched = fetched
    report = _Report(key, record, result if step.last else None)
    yield from encode(MASTER, (step.number, key), report)


def _received(key: int, records: list[Record]) -> tuple[Task, int]:
    """The task, and how many of its bytes came from other machines."""
    here = _this_machine()
    return decode_task(key, records), size_of(each for each in records if each.machine != here)


def _encode_messages(sender: int, messages: list[tuple[int, Block]]) -> Iterator[Record]:
    for number, (key, block) in enumerate(messages):
        yield from encode(key, (sender, number), block)


def read_reports(records: Iterable[Record]) -> tuple[dict[int, Any], list[TaskRecord]]:
    """A run's results and records. Raises the first error, since later ones follow from it."""
    results, tasks = {}, []
    for _, report in decode(records):
        if report.error:
            raise report.error
        tasks.append(report.record)
        results[report.key] = report.result
    return results, tasks
