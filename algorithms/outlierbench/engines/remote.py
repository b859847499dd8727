"""What the engines share whose workers are other processes."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from outlierbench.engines import serialization
from outlierbench.engines.interface import Engine, Job, collected
from outlierbench.engines.serialization import Record, Step
from outlierbench.engines.task import (
    MASTER,
    Block,
    Stage,
    Task,
    deliver,
    execute,
    has_mark,
    next_tasks,
    process_cpu,
)


class RemoteJob(Job):
    """Starting a stage on a cluster costs seconds, so the master runs some quick ones itself."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._tasks: dict[int, Task] = {}  # what the master holds for the next stage
        self._is_on_workers = False
        self._most_keys = 1
        self._message_numbers = count()

    @abstractmethod
    def _add_input(self, records: Iterable[Record]) -> None:
        """Adds to what the next step reads."""

    @abstractmethod
    def _run_steps(self, steps: list[Step], bring_all: bool) -> Iterable[Record]:
        """Gives the records for the master, or all. Any others are the next step's input."""

    def survey(self, stage: Stage) -> dict[int, Any]:
        with self._master_paused(stage) as messages:
            deliver(self._tasks, messages)
            if self._can_run_here(stage):
                return collected(self._run_here(stage))
            return collected(self._run_on_workers([Step(stage, 0, True, only_reports=True)]))

    def finish(self, *stages: Stage, on_master: int) -> dict[int, Any]:
        there, here = stages[: len(stages) - on_master], stages[len(stages) - on_master :]
        with self._master_paused(stages[0]) as messages:
            deliver(self._tasks, messages)
            results = self._run_on_workers(serialization.steps_of(there), bring_all=bool(here))
            for stage in here:
                results = self._run_here(stage)
            return collected(results)

    def _run(
        self, stages: Sequence[Stage], messages: list[tuple[int, Block]], keys: int
    ) -> dict[int, Any]:
        deliver(self._tasks, messages)
        self._most_keys = max(self._most_keys, keys)
        left, results = list(stages), {}
        while left and self._can_run_here(left[0]):
            results = self._run_here(left.pop(0))
        return self._run_on_workers(serialization.steps_of(left)) if left else results

    def _can_run_here(self, stage: Stage) -> bool:
        blocks = [block for task in self._tasks.values() for block in task.inbox]
        has_rows = all(isinstance(b.rows, np.ndarray) for b in blocks if hasattr(b, "rows"))
        return has_mark(stage, "beside_rows") and has_rows and not self._is_on_workers

    def _run_here(self, stage: Stage) -> dict[int, Any]:
        results = {}
        for key in sorted(self._tasks):
            results[key], record = execute(stage, self._tasks[key], "master", process_cpu)
            self._record(record)
        self._tasks = next_tasks(self._tasks)
        return results

    def _run_on_workers(self, steps: list[Step], bring_all: bool = False) -> dict[int, Any]:
        if self._tasks:
            self._most_keys = max(self._most_keys, len(self._tasks))
            self._add_input(self._handed_over())
        elif not self._is_on_workers:
            return {}
        brought = dict(serialization.by_key(self._run_steps(steps, bring_all)))
        self._is_on_workers = not bring_all
        results, records = serialization.read_reports(brought.pop(MASTER, []))
        self.records += records
        self._tasks = {key: serialization.decode_task(key, brought.pop(key)) for key in [*brought]}
        return results

    def _handed_over(self) -> Iterator[Record]:
        while self._tasks:
            key, task = self._tasks.popitem()
            if task.kept:
                yield from serialization.encode(key, serialization.KEPT, task.kept)
            for block in task.inbox:
                label = block.sender, next(self._message_numbers)
                yield from serialization.encode(key, label, block)
