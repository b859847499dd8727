"""The lock that a run holds while it writes or deletes files in the working directory."""

import atexit
import sys
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

_LOCK_FILE = Path(".snakemake/outlierbench.lock")
_PID_FILE = Path(".snakemake/outlierbench.pid")


def acquire_run_lock() -> None:
    """Hold the lock until this process ends, or exit if another process holds it.

    Unlike Snakemake's lock, it needs no unlocking after a kill: the kernel releases a `flock`,
    and a PID file is taken over once its process has ended on this host.
    """
    message = "Another run is at work in this folder."
    try:
        _acquire_or_exit(FileLock(_LOCK_FILE, fallback_to_soft=False), message)
    except OSError:  # without flock, a file system answers ENOSYS, ENOLCK or EOPNOTSUPP
        remedy = f"If it was killed on another host, delete {_PID_FILE}."
        _acquire_or_exit(SoftFileLock(_PID_FILE), f"{message} {remedy}")


def _acquire_or_exit(lock: BaseFileLock, message: str) -> None:
    try:
        # A soft lock removes a stale PID file in one attempt, and succeeds in the next.
        lock.acquire(timeout=1)
    except Timeout:
        sys.exit(message)
    atexit.register(lock.release)
