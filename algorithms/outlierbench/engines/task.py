"""What a stage sees when it runs for one key, and the record that is kept of it."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from outlierbench.errors import EngineError, InputError
from outlierbench.system.tally import counting_into

MASTER = -1


class Block(SimpleNamespace):
    """Named arrays and small values.

    Its arrays count as bytes of traffic, and the one named `rows` as rows of traffic. But a block
    that holds `scores` delivers the answer, which is not traffic.
    """


def joined(blocks: Iterable[Block], name: str) -> Any:
    """The arrays of that name in the blocks, joined end to end."""
    arrays = [getattr(block, name) for block in blocks]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


@dataclass
class Task:
    """One key's part of a stage.

    Attributes
    ----------
    key : int
        The key that the task runs for.
    kept : dict
        State that stays with the key for the next stage.
    inbox : list of Block
        What the previous stage sent to this key, in order of sender.

    Examples
    --------
    >>> task = Task(key=0)
    >>> task.send(1, total=5)
    >>> task.outbox
    [(1, Block(sender=0, total=5))]
    """

    key: int
    kept: dict[str, Any] = field(default_factory=dict)
    inbox: list[Block] = field(default_factory=list)
    outbox: list[tuple[int, Block]] = field(default_factory=list)

    def send(self, key: int, **contents: Any) -> None:
        """Addresses a block to a key's task in the next stage. Its `sender` is this task's key."""
        self.outbox.append((int(key), Block(sender=self.key, **contents)))


Stage = Callable[[Task], Any]
StageFunction = TypeVar("StageFunction", bound=Callable[..., Any])


def _marking(stage: StageFunction, mark: str) -> StageFunction:
    stage.marks = {*getattr(stage, "marks", ()), mark}  # type: ignore[attr-defined]
    return stage


def has_mark(stage: Stage, mark: str) -> bool:
    return mark in getattr(getattr(stage, "func", stage), "marks", ())


def first_distribution(stage: StageFunction) -> StageFunction:
    """Marks the stage that first brings the rows to their nodes. Traffic is counted after it."""
    return _marking(stage, "first_distribution")


def beside_rows(stage: StageFunction) -> StageFunction:
    """Marks a quick stage. A cluster's master runs it, while the rows are still in its memory."""
    return _marking(stage, "beside_rows")


def deliver(tasks: dict[int, Task], messages: list[tuple[int, Block]]) -> None:
    """Moves the messages to the inboxes of their keys' tasks."""
    for key, block in messages:
        tasks.setdefault(key, Task(key)).inbox.append(block)
    messages.clear()


def next_tasks(done: dict[int, Task]) -> dict[int, Task]:
    """The shuffle, within one process."""
    tasks = {key: Task(key, task.kept) for key, task in done.items() if task.kept}
    deliver(tasks, [message for key in sorted(done) for message in done[key].outbox])
    return tasks


@dataclass
class TaskRecord:
    stage: str
    key: int
    node: str
    start: float  # seconds since the epoch
    end: float
    cpu: float
    rows_in: int
    rows_sent: int  # to other keys, and to the master
    bytes_sent: int
    distances: int = 0  # how many were evaluated
    overran: bool = False  # it missed an emulated node's pace by enough to matter
    first_distribution: bool = False
    bytes_carried: int = 0  # its kept state, where the engine has to move that to the next stage
    bytes_fetched: int = 0  # the messages and state that came from other machines, as encoded


def stage_name(stage: Stage) -> str:
    return str(getattr(getattr(stage, "func", stage), "__name__", type(stage).__name__))


def count_rows(blocks: Iterable[Block]) -> int:
    return sum(len(getattr(block, "rows", ())) for block in blocks)


def traffic(blocks: Iterable[Block]) -> tuple[int, int]:
    """The rows and the bytes in the blocks that are no part of the answer."""
    counted = [block for block in blocks if not hasattr(block, "scores")]
    values = [value for block in counted for value in vars(block).values()]
    return count_rows(counted), sum(getattr(value, "nbytes", 0) for value in values)


def process_cpu() -> float:
    """The CPU seconds of all threads of this process, and of the children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def execute(
    stage: Stage, task: Task, node: str, clock: Callable[[], float] = time.thread_time
) -> tuple[Any, TaskRecord]:
    """Runs a task, and returns its result and record."""
    name, rows_in = stage_name(stage), count_rows(task.inbox)
    start, cpu = time.time(), clock()
    distances: list[int] = []
    try:
        with counting_into(distances):
            result = stage(task)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise EngineError(f"stage '{name}' failed for key {task.key}: {cause}") from error
    task.inbox = []
    sent = [block for key, block in task.outbox if key != task.key]
    sent += [result] if isinstance(result, Block) else []
    times = start, time.time(), clock() - cpu
    record = TaskRecord(name, task.key, node, *times, rows_in, *traffic(sent), sum(distances))
    record.first_distribution = has_mark(stage, "first_distribution")
    return result, record
