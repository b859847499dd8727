"""The thread limit of BLAS and OpenMP libraries, which can be process-wide state."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_limit_lock = Lock()


@cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()


def initialize_blas_libraries() -> None:
    """Do the one-time work of `limit_blas_threads`, so that it precedes a measurement.

    The scan for newly loaded libraries takes milliseconds. After a fork, OpenBLAS restarts its
    threads when its thread count is next set, even to 1, and they busy-wait for about 0.1 s.
    """
    _get_controller.cache_clear()
    with limit_blas_threads():
        pass


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit the libraries to one thread, and restore their thread counts on exit.

    A context that starts while another is active changes nothing: it would record the limit of 1
    as the original count. A reference count would not do, since threadpoolctl restores a count
    only on the thread that changed it.
    """
    with ExitStack() as stack:
        if _limit_lock.acquire(blocking=False):
            stack.callback(_limit_lock.release)
            stack.enter_context(_get_controller().limit(limits=1))
        yield
