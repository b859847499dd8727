"""The engine of one machine: a thread for each node, real or emulated."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from threading import Lock
from typing import Any

from outlierbench.engines.interface import Engine, Job, Scheduler
from outlierbench.engines.pace import Pace
from outlierbench.engines.task import (
    MASTER,
    Block,
    Stage,
    Task,
    TaskRecord,
    deliver,
    execute,
    next_tasks,
    stage_name,
)
from outlierbench.errors import InputError
from outlierbench.system.blas import initialize_blas_libraries, limit_blas_threads
from outlierbench.system.threads import (
    in_parallel,
    limit_threads,
    stop_if_interrupted,
    thread_count,
)

EMULATED_LOAD = 0.8  # of all cores
_LEAST_ROUND_BYTES = 1 << 26
_WHOLE_BYTES = 8 << 30


def emulated_share(nodes: int, cores: int) -> float:
    """The largest share of a core that each of `nodes` nodes can keep up when all are busy."""
    return EMULATED_LOAD * min(1.0, cores / nodes)


class LocalEngine(Engine):
    """Runs jobs in this process, with a thread for each node.

    Parameters
    ----------
    nodes : int, optional
        The number of nodes. By default there is one partition, whose search uses every core.
    shares : sequence of float, optional
        Emulates nodes that each have this share of a core. A task that used c seconds of CPU is
        held until c / share seconds have passed. The master has the largest share.

    Examples
    --------
    >>> from outlierbench import KNN
    >>> KNN(k=1, engine=LocalEngine(nodes=2)).fit([[0], [1], [5]]).scores_
    array([1., 1., 4.])
    """

    in_process = True

    def __init__(self, nodes: int | None = None, shares: Sequence[float] | None = None) -> None:
        super().__init__(len(shares) if shares and nodes is None else nodes)
        self.shares = shares
        if shares is None:
            return
        if len(shares) != self.nodes or not all(0 < share <= 1 for share in shares):
            raise InputError(f"shares must be one number in (0, 1] for each node, not {shares}")
        if sum(shares) > EMULATED_LOAD * thread_count() + 1e-9:
            raise InputError(
                f"shares add up to {sum(shares):g}, over {EMULATED_LOAD:.0%} of "
                f"the {thread_count()} cores"
            )

    def partitions(self, size: int) -> int:
        return (self.nodes or 1) if size <= _WHOLE_BYTES else super().partitions(size)

    def round_bytes(self, size: int) -> int:
        """All nodes share this machine's memory. Emulated ones must send as a cluster's would."""
        return super().round_bytes(size) if self.shares else max(size // 8, _LEAST_ROUND_BYTES)

    def _start(self, resources: ExitStack) -> None:
        if self.shares:
            initialize_blas_libraries()

    def _new_job(self, resources: ExitStack) -> Job:
        if self.shares:  # BLAS's own threads would escape the pace
            resources.enter_context(limit_blas_threads())
        return _LocalJob(self)


class _LocalJob(Job):
    engine: LocalEngine

    def __init__(self, engine: LocalEngine) -> None:
        super().__init__(engine)
        self._tasks: dict[int, Task] = {}
        self._node_of_key: dict[int, int] = {}
        self._pace = Pace(engine.shares) if engine.shares else None

    def close(self) -> None:
        super().close()
        if self._pace:
            self._pace.mark_overruns(self.records[-1])

    def _paced(self, dealt: bool) -> AbstractContextManager[None]:
        return self._pace.stage(dealt) if self._pace else nullcontext()

    def _run(
        self, stages: Sequence[Stage], messages: list[tuple[int, Block]], keys: int
    ) -> dict[int, Any]:
        deliver(self._tasks, messages)
        for stage in stages:
            with self._paced(dealt=False):
                results = self._run_stage(stage)
                self._tasks = next_tasks(self._tasks)
        return results

    def _run_stage(self, stage: Stage) -> dict[int, Any]:
        keys = sorted(self._tasks)
        if self.engine.nodes is None and len(keys) < thread_count():
            return {key: self._execute(stage, key, 0, time.process_time) for key in keys}
        if self.engine.nodes is None:
            done = in_parallel(lambda key: self._execute(stage, key, 0), keys, stage_name(stage))
            return dict(zip(keys, done, strict=True))
        queues = defaultdict(list)
        for key in reversed(keys):
            queues[self._node_of_key.get(key, key % self.engine.workers)].append(key)
        return self._on_every_node(stage, lambda node: queues[node].pop() if queues[node] else None)

    def _deal(
        self, stage: Stage, messages: list[tuple[int, Block]], scheduler: Scheduler
    ) -> dict[int, Any]:
        deliver(self._tasks, messages)
        began, turn = time.perf_counter(), Lock()

        def next_key(node: int) -> int | None:
            with turn:
                keys = scheduler(node, time.perf_counter() - began)
                if not keys:
                    return None
                for key in keys[1:]:
                    self._tasks[keys[0]].inbox += self._tasks.pop(key).inbox
                self._node_of_key[keys[0]] = node
                return keys[0]

        with self._paced(dealt=True):
            results = self._on_every_node(stage, next_key)
            self._tasks = next_tasks(self._tasks)
        return results

    def _on_every_node(self, stage: Stage, next_key: Callable[[int], int | None]) -> dict[int, Any]:
        results = {}

        def serve(node: int) -> None:
            while (key := next_key(node)) is not None:
                stop_if_interrupted()
                results[key] = self._execute(stage, key, node)

        with limit_threads(self.engine.workers):
            in_parallel(serve, range(self.engine.workers), stage_name(stage))
        return results

    def _execute(
        self, stage: Stage, key: int, node: int, clock: Callable[[], float] = time.thread_time
    ) -> Any:
        result, record = execute(stage, self._tasks[key], str(node), clock)
        self._record(record)
        return result

    def _record(self, record: TaskRecord) -> None:
        if self._pace and record.key == MASTER:
            self._pace.hold_master(record)
        elif self._pace:
            self._pace.hold_task(record, int(record.node))
        super()._record(record)
