"""Finds and flushes the files that a user's code leaves open."""

import fcntl
import gc
import io
import os
import stat
from contextlib import suppress
from pathlib import Path


def flush_open_files() -> None:
    """Flush every file object that `gc.freeze` has not hidden.

    A forked process exits without flushing, and the garbage collector may close a file before
    it flushes the buffer above it.
    """
    for candidate in gc.get_objects():
        if type(candidate) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):  # a closed file raises ValueError
                candidate.flush()


def find_readable_files() -> set[tuple[int, int]]:
    """Return the device and inode of each regular file that is open for reading."""
    files = set()
    for entry in Path("/dev/fd").iterdir():
        with suppress(OSError):  # the listing's own descriptor is closed by now
            status, flags = os.fstat(int(entry.name)), fcntl.fcntl(int(entry.name), fcntl.F_GETFL)
            if stat.S_ISREG(status.st_mode) and flags & os.O_ACCMODE != os.O_WRONLY:
                files.add((status.st_dev, status.st_ino))
    return files
