"""All that an algorithm knows of the engine that runs it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, Self

from outlierbench.checks.parameters import NODES
from outlierbench.engines.task import (
    MASTER,
    Block,
    Stage,
    Task,
    TaskRecord,
    beside_rows,
    first_distribution,
    joined,
    process_cpu,
    stage_name,
    traffic,
)
from outlierbench.system.addresses import ClusterFiles
from outlierbench.system.tally import count_distances, counting_into
from outlierbench.system.threads import limit_threads, reusing_threads, thread_count

__all__ = [
    "Block",
    "Engine",
    "Job",
    "Scheduler",
    "Stage",
    "Task",
    "beside_rows",
    "count_distances",
    "first_distribution",
    "joined",
]

Clocks = tuple[float, float]


def read_clocks() -> Clocks:
    """The wall clock and the process's CPU, since the master may work on any of its threads."""
    return time.time(), process_cpu()


class Scheduler(Protocol):
    def __call__(self, node: int, elapsed: float) -> Sequence[int]:
        """The keys that an idle node should take next. If there are none, the node stops."""


class Job(ABC):
    """A sequence of stages, which `Engine.job` starts.

    A stage is a function of a `Task`. It runs once for each key that has messages or kept state.
    Sending is the shuffle, a stage's bound arguments are broadcast, and what the last stage of a
    `run` returns is collected. Everything else stays with the engine.

    Parameters
    ----------
    engine : Engine
        The engine that runs the stages.

    Examples
    --------
    >>> from outlierbench.engines import LocalEngine
    >>> with LocalEngine().job() as job:
    ...     job.send(0, values=[1, 2])
    ...     job.send(1, values=[3])
    ...     job.run(lambda task: sum(task.inbox[0].values))
    {0: 3, 1: 3}
    """

    def __init__(self, engine: "Engine") -> None:
        self.engine = engine
        self.records: list[TaskRecord] = []
        self._master = Task(MASTER)
        self._resumed = read_clocks()
        self._master_distances: list[int] = []

    def send(self, key: int, **contents: Any) -> None:
        """Sends a block from the master, for the next stage."""
        self._master.send(key, **contents)

    def run(self, *stages: Stage, keys: int = 0) -> dict[int, Any]:
        """Runs stages, and returns what the last returned, other than None, in order of key.

        `keys` is how many keys they send to, where that is more than the nodes.
        """
        with self._master_paused(stages[0]) as messages:
            return collected(self._run(stages, messages, keys))

    def finish(self, *stages: Stage, on_master: int) -> dict[int, Any]:
        """Like `run`, but a cluster's master runs that many of the last stages itself.

        They must be quick, and all that they read must fit in its memory.
        """
        return self.run(*stages)

    def survey(self, stage: Stage) -> dict[int, Any]:
        """Runs a stage that sends nothing, and keeps only what the next could make from its inbox.

        A cluster then need not store that, and gives the next stage the same inbox instead.
        """
        return self.run(stage)

    def deal(self, stage: Stage, scheduler: Scheduler) -> dict[int, Any]:
        """Runs a stage on the keys that `scheduler` gives each node, whenever it is idle.

        Keys that are given out together make one task, which has the first key and the messages of
        all. An engine that cannot place tasks queues one per key instead, and ignores `scheduler`.
        """
        with self._master_paused(stage) as messages:
            return collected(self._deal(stage, messages, scheduler))

    def close(self) -> None:
        """Records the master's last turn."""
        self._record_master("master", [])

    @abstractmethod
    def _run(
        self, stages: Sequence[Stage], messages: list[tuple[int, Block]], keys: int
    ) -> dict[int, Any]: ...

    def _deal(
        self, stage: Stage, messages: list[tuple[int, Block]], scheduler: Scheduler
    ) -> dict[int, Any]:
        return self._run([stage], messages, 0)

    def _record(self, record: TaskRecord) -> None:
        self.records.append(record)

    def _record_master(self, name: str, sent: list[Block]) -> None:
        (start, cpu_before), (end, cpu) = self._resumed, read_clocks()
        work = 0, *traffic(sent), sum(self._master_distances)
        self._master_distances.clear()
        self._record(TaskRecord(name, MASTER, "master", start, end, cpu - cpu_before, *work))

    @contextmanager
    def _master_paused(self, stage: Stage) -> Iterator[list[tuple[int, Block]]]:
        """The master's turn is recorded under the name of the stage that it prepares."""
        messages, self._master.outbox = self._master.outbox, []
        self._record_master(stage_name(stage), [block for _, block in messages])
        yield messages
        self._resumed = read_clocks()


def collected(results: dict[int, Any]) -> dict[int, Any]:
    return {key: results[key] for key in sorted(results) if results[key] is not None}


class Engine(ABC):
    """The base class of engines, which run jobs.

    Inside `with engine:`, it stays started from one job to the next.

    Parameters
    ----------
    nodes : int, optional
        The number of workers, of one core each.

    Examples
    --------
    >>> from outlierbench.engines import LocalEngine
    >>> LocalEngine(nodes=3).workers
    3
    """

    task_bytes = 1 << 28  # the data that one task should hold
    in_process = False  # whether tasks share the memory of the process that started the job

    def __init__(self, nodes: int | None = None) -> None:
        self.nodes: int | None = NODES.checked("nodes", nodes)
        self._users = 0
        self._resources = ExitStack()

    @property
    def workers(self) -> int:
        """How many tasks run at once."""
        return self.nodes or thread_count()

    def partitions(self, size: int) -> int:
        """Into how many parts to cut work on `size` bytes."""
        return self.workers * max(1, -(-size // (self.workers * self.task_bytes)))

    def round_bytes(self, size: int) -> int:
        """How much all tasks together may send at once, in a job whose data has `size` bytes."""
        return 1 << 60

    def files(self) -> ClusterFiles | None:
        """The file systems that a started engine's cluster can reach, if it has any."""
        return None

    @contextmanager
    def job(self, since: Clocks | None = None) -> Iterator[Job]:
        """With `since`, the master's first turn includes what it has done from then on."""
        with self, reusing_threads(), ExitStack() as resources:
            job = self._new_job(resources)
            job._resumed = since or job._resumed
            # Where the nodes are counted, the master is one more of them, and has one core too.
            with limit_threads(1 if self.nodes else thread_count()):
                with counting_into(job._master_distances):
                    yield job
                job.close()

    @abstractmethod
    def _new_job(self, resources: ExitStack) -> Job: ...

    def _start(self, resources: ExitStack) -> None:  # noqa: B027
        """Starts whatever jobs share, and leaves its clean-up with `resources`."""

    def __enter__(self) -> Self:
        if not self._users:
            with ExitStack() as resources:
                self._start(resources)
                self._resources = resources.pop_all()
        self._users += 1
        return self

    def __exit__(self, *exception: object) -> None:
        self._users -= 1
        if not self._users:
            self._resources.close()

    def __sklearn_clone__(self) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickled engine is a stopped one."""
        return {**vars(self), "_users": 0, "_resources": ExitStack()}
