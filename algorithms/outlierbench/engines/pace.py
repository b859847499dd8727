"""Holds emulated nodes to their shares of a core."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from outlierbench.engines.task import TaskRecord, process_cpu

_TOLERANCE = 0.05  # of the job's time


class Pace:
    """Keeps the emulated time, in which a task lasts for its CPU divided by its node's share.

    Each task is held until the wall clock has reached its end. One that is late, because its thread
    had to wait for a core or for the GIL, shortens the holds that follow, so delays do not add up.
    """

    def __init__(self, shares: Sequence[float]) -> None:
        self._shares = shares
        self._began = self._now = 0.0
        self._behind = 0.0  # how late the master's latest turn ended
        self._free_at: dict[int, float] = {}
        self._held: list[tuple[TaskRecord, float]] = []  # this stage's tasks, and their real ends
        self._doubts: list[tuple[TaskRecord, float]] = []  # seconds by which each may be wrong
        self._charged = threading.local()
        self._dispatching = 0.0  # the master's CPU during stages, which its next turn pays for

    def hold_master(self, record: TaskRecord) -> None:
        if not self._began:
            self._began = self._now = record.start
        record.cpu, self._dispatching = record.cpu + self._dispatching, 0.0
        self._doubts.append((record, record.end - record.start - record.cpu / max(self._shares)))
        self._behind = _hold(record, self._now, max(self._shares)) - record.end
        self._now = record.end

    def hold_task(self, record: TaskRecord, node: int) -> None:
        record.cpu = self._uncharged_cpu()
        real_end = _hold(record, self._free_at.get(node, self._now), self._shares[node])
        self._free_at[node] = record.end
        self._held.append((record, real_end))

    @contextmanager
    def stage(self, dealt: bool) -> Iterator[None]:
        """Surrounds one stage. It is `dealt` if keys go to whichever node is idle first."""
        self._uncharged_cpu()
        self._free_at, self._held = {}, []
        start, real_start, cpu_before = self._now, time.time(), process_cpu()
        yield
        dispatching, cpu = self._uncharged_cpu(), process_cpu() - cpu_before
        self._dispatching += dispatching
        if not self._held:
            return
        self._now = max(self._free_at.values())
        last, real_end = max(self._held, key=lambda held: held[1])
        # Threads that take turns at the GIL need no longer than their CPU together.
        waiting = real_end - real_start - max(self._now - start, cpu)
        # What a stage leaves to threads or processes of its own is charged to no node.
        escaped = cpu - dispatching - sum(task.cpu for task, _ in self._held)
        self._doubts += [(last, waiting), (last, escaped / min(self._shares))]
        if dealt:  # A late node may lose keys to another.
            self._doubts += [(task, end - task.end) for task, end in self._held]

    def mark_overruns(self, last: TaskRecord) -> None:
        for record, seconds in [*self._doubts, (last, self._behind)]:
            record.overran |= seconds > _TOLERANCE * (self._now - self._began)

    def _uncharged_cpu(self) -> float:
        """The CPU that this thread has used since it last asked."""
        before, self._charged.cpu = getattr(self._charged, "cpu", 0.0), time.thread_time()
        return self._charged.cpu - before


def _hold(record: TaskRecord, start: float, share: float) -> float:
    """Gives the record its emulated times, and waits for its end. Returns when it really ended."""
    record.start, record.end = start, start + record.cpu / share
    real_end = time.time()
    time.sleep(max(0.0, record.end - real_end))
    return real_end
