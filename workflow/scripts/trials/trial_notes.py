"""What the measured process tells its supervisor, through a file."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core.event import Event, Listener, install_listener
from outlierbench.system.files import atomic_output


class Notes:
    """`limited_since` is when the time limit began to run, or None while it does not."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.facts: dict[str, Any] = {}

    def note(self, **news: Any) -> None:
        self.facts.update(news)
        with atomic_output(self._file) as draft:
            draft.write_text(json.dumps(self.facts))

    @contextmanager
    def under_time_limit(self) -> Iterator[None]:
        self.note(limited_since=time.time())
        try:
            with install_listener("numba:compile", _CompilationPause(self)):
                yield
        finally:
            self.note(limited_since=None)


class _CompilationPause(Listener):
    """Stops the limit's clock while one of our kernels compiles. Numba compiles one at a time."""

    def __init__(self, notes: Notes) -> None:
        self._notes, self._depth, self._used = notes, 0, 0.0

    def on_start(self, event: Event) -> None:
        if self._depth or event.data["dispatcher"].py_func.__module__.startswith("outlierbench."):
            self._depth += 1
            if self._depth == 1:
                self._used = time.time() - self._notes.facts["limited_since"]
                self._notes.note(limited_since=None)

    def on_end(self, event: Event) -> None:
        if self._depth:
            self._depth -= 1
            if not self._depth:
                self._notes.note(limited_since=time.time() - self._used)
