"""Runs a process, watches it, and ends it together with all that it started."""

import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Self

import psutil

_SECONDS_TO_END = 3


class Family:
    """A process and its descendants."""

    def __init__(self, first: psutil.Process) -> None:
        self.first, self._members = first, {first}

    def resident_bytes(self, but: psutil.Process | None = None) -> int:
        self._find_descendants()
        return sum(map(_resident_bytes, self._members - {but}))

    def end(self, but: psutil.Process | None = None) -> None:
        """Asks before it kills, so that srun can take its remote workers with it."""
        for ending in signal.SIGTERM, signal.SIGKILL:
            self._find_descendants()
            if not (members := self._members - {but}):
                return
            for process in members:
                with suppress(psutil.Error):
                    process.send_signal(ending)
            psutil.wait_procs(members, timeout=_SECONDS_TO_END)

    def _find_descendants(self) -> None:
        """They are remembered, because one whose parent has ended can no longer be found."""
        self._members = {process for process in self._members if process.is_running()}
        for process in list(self._members):
            with suppress(psutil.Error):
                if process is self.first or process.parent() not in self._members:
                    self._members.update(process.children(recursive=True))


class Supervised:
    """A process that lasts no longer than a `with` block. The options are those of `Popen`."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self.process = psutil.Popen(list(command), **options)
        self.peak_bytes = 0  # of the process and its descendants together
        self._family = Family(self.process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._family.end()

    def watch(self, reason_to_stop: Callable[[], str | None], every: float = 0.2) -> str | None:
        """Waits until the process ends, or until there is a reason to stop, which it returns."""
        while self.process.poll() is None:
            self.peak_bytes = max(self.peak_bytes, self._family.resident_bytes())
            if reason := reason_to_stop():
                return reason
            time.sleep(every)
        return None


def _resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0
