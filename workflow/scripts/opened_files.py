"""Logs the files that a process opens, since no reading of its code can find them all."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, TextIO

from user_imports import is_installed

_SYSTEM_FOLDERS = "/proc", "/sys", "/etc", "/private/etc", "/usr/lib", "/usr/share", "/System"
_OUTPUT_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC  # np.memmap opens an input for writing too
_CACHES = "*.nbi", "*.nbc", "fontlist-v*.json"  # Numba's and Matplotlib's, which any job may write
_open_logs: list[TextIO] = []


@contextmanager
def logging_opened_files(log: Path) -> Iterator[None]:
    """Each is written at once, so the log is complete even if the process is killed.

    Within another such block, as in a forked process, only the inner log is written.
    """

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            name, written = arguments[0], bool(arguments[2] & _OUTPUT_FLAGS)
        elif event in ("import", "os.rename"):  # an import names its file if that is compiled
            name, written = arguments[1], event == "os.rename"
        elif event == "ctypes.dlopen":
            name, written = arguments[0], False
        else:
            return
        if _open_logs[-1:] == [file] and isinstance(name, str | bytes | os.PathLike):
            file.write(json.dumps([str(Path(os.fsdecode(name)).absolute()), written]) + "\n")

    with log.open("a", buffering=1) as file:
        sys.addaudithook(on_event)
        _open_logs.append(file)
        try:
            yield
        finally:
            _open_logs.pop()


def input_files(logs: list[Path], params: dict[str, Any], ignored: Iterable[Path]) -> set[Path]:
    """The user's and our own files that were read, or tried and not found, and not written.

    One that a parameter names counts as read, since compiled code opens files unseen.
    """
    read = {Path(value).absolute() for value in params.values() if _names_a_file(value)}
    written: set[Path] = set()
    lines = {line for log in filter(Path.exists, logs) for line in log.read_text().split("\n")[:-1]}
    for path, is_written in filter(None, map(_entry, lines)):
        (written if is_written else read).add(path)
    folders = [*map(Path, _SYSTEM_FOLDERS), *(path.resolve() for path in ignored)]
    targets = {path: path.resolve() for path in read - written if not is_installed(path)}
    # A link keeps its own name, since it may later lead to another file.
    return {
        path
        for path, target in targets.items()
        if (target.is_file() or not target.exists())
        and not any(map(target.match, _CACHES))
        and not is_installed(target)
        if not any(map(target.is_relative_to, folders))
    }


@cache
def _entry(line: str) -> tuple[Path, bool] | None:
    """A file and whether it was written, unless it is installed. Many trials share these lines."""
    name, is_written = json.loads(line)
    path = Path(name)
    if path.suffix == ".pyc" and path.parent.name == "__pycache__":
        path = Path(source_from_cache(name))
    return None if is_installed(path) else (path, is_written)


def _names_a_file(value: Any) -> bool:
    return isinstance(value, str) and os.path.isfile(value)  # noqa: PTH113, which never raises
