"""Spreads work over the cores that the current task may use.

Kernels release the GIL and run on plain threads, because Numba's own threading layer can abort
when two Python threads call it at once.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from threading import Event
from typing import Any, TypeVar

import numba
import numpy as np

from outlierbench.system.hardware import cpu_quota
from outlierbench.system.tally import current_tally

Item = TypeVar("Item")
Result = TypeVar("Result")
Tracker = Callable[[Iterable[Any], int, str], Iterable[Any]]

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)
_interrupted: ContextVar[Event | None] = ContextVar("interrupted", default=None)
_pool_of_size: ContextVar[Callable[[int], ThreadPoolExecutor] | None] = ContextVar(
    "pool_of_size", default=None
)


def thread_count() -> int:
    """How many threads the current task may use."""
    return _thread_limit.get() or _usable_cores()


@cache
def _usable_cores() -> int:
    """NUMBA_NUM_THREADS if it is set, or else the cores that affinity and a CPU quota allow."""
    cores = int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    return cores if "NUMBA_NUM_THREADS" in os.environ else math.ceil(min(cores, cpu_quota()))


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def limit_threads(count: int) -> Any:
    """A context in which kernels use `count` threads."""
    return _setting(_thread_limit, count)


def track_progress(tracker: Tracker | None) -> Any:
    """A context in which each labelled loop passes through `tracker(items, total, label)`."""
    return _setting(_tracker, tracker)


def with_progress(items: Iterable[Item], total: int, label: str | None) -> Iterable[Item]:
    tracker = _tracker.get()
    return tracker(items, total, label) if tracker and label else items


def stop_if_interrupted() -> None:
    """Ends a pool's thread whose caller was interrupted, since only the main thread gets Ctrl-C."""
    if (interrupted := _interrupted.get()) and interrupted.is_set():
        raise CancelledError


@contextmanager
def reusing_threads() -> Iterator[Callable[[int], ThreadPoolExecutor]]:
    """A context in which `in_parallel` keeps its threads. Starting them dominates small inputs."""
    if pool_of_size := _pool_of_size.get():
        yield pool_of_size
        return
    with ExitStack() as pools:

        @cache
        def new_pool(size: int) -> ThreadPoolExecutor:
            return pools.enter_context(ThreadPoolExecutor(size))

        with _setting(_pool_of_size, new_pool):
            yield new_pool


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> list[Result]:
    """`work` applied to each item, in order. Within `work`, kernels use one thread."""

    def checked(item: Item) -> Result:
        stop_if_interrupted()
        return work(item)

    if min(thread_count(), len(items)) <= 1:
        return list(with_progress(map(checked, items), len(items), label))
    interrupted, tally = Event(), current_tally.get()

    def in_pool(item: Item) -> Result:
        _thread_limit.set(1)
        _interrupted.set(interrupted)
        current_tally.set(tally)
        return checked(item)

    with reusing_threads() as pool_of_size:
        futures = []
        try:
            for item in items:
                futures.append(pool_of_size(thread_count()).submit(in_pool, item))
            return [future.result() for future in with_progress(futures, len(items), label)]
        except BaseException:
            interrupted.set()
            wait(futures)
            raise


def even_spans(count: int, parts: int) -> list[tuple[int, int]]:
    """`range(count)` cut into `parts` (start, stop) pairs of nearly equal length."""
    return list(pairwise(count * part // parts for part in range(parts + 1)))


def spans(count: int, least: int, most: int) -> list[tuple[int, int]]:
    """Spans of `least` to `most` items: enough of them to keep every thread busy to the end."""
    length = max(1, least, min(most, -(-count // (8 * thread_count()))))
    return even_spans(count, -(-count // length)) if count else []


def row_spans(count: int, cells: int) -> list[tuple[int, int]]:
    """Spans for one quick pass over items of so many cells each."""
    return spans(count, (1 << 18) // cells, (1 << 23) // cells)


def each_in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], cells: int
) -> list[Result]:
    """`in_parallel` for items of so many cells each, which may be too small to hand over singly."""
    if cells < 1 << 14:  # threads would only contend for the GIL
        return list(map(work, items))
    return in_parallel(work, items)


def parallel_take(values: Any, positions: Any) -> Any:
    """`values[..., positions]`, on every thread: scattered reads wait on memory, not the core."""
    out = np.empty((*values.shape[:-1], len(positions)), values.dtype)

    def gather(span: tuple[int, int]) -> None:
        for line, into in zip(np.atleast_2d(values), np.atleast_2d(out), strict=True):
            line.take(positions[slice(*span)], out=into[slice(*span)], mode="clip")

    in_parallel(gather, spans(len(positions), 1 << 16, 1 << 18))
    return out
