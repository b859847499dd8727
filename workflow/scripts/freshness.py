"""Checks that a job runs the code, and reads the files, that its name stands for."""

import os
import time
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from planning.fingerprints import (
    code_fingerprint,
    file_fingerprint,
    files_in,
    opened_file_fingerprint,
)
from planning.sources import Sources

_version = cache(version)


class ChangedError(Exception):
    def __init__(self, what: object) -> None:
        super().__init__(f"{what} changed during the run")


class Freshness:
    """Make it, and state what is expected, before the work. Call `confirm` after it."""

    def __init__(self) -> None:
        self._job_began = time.time()
        self._run_began = float(os.environ.get("OUTLIERBENCH_RUN_BEGAN", self._job_began))
        self._planned: set[Path] = set()
        self._fingerprint = cache(opened_file_fingerprint)

    def expect_code(self, what: str, planned: str, *sources: Sources) -> None:
        if code_fingerprint(*sources) != planned:
            raise ChangedError(f"the code of {what}")
        self._planned.update(*(each.files for each in sources))

    def expect_content(self, path: Path, planned: str) -> None:
        if file_fingerprint(path) != planned:
            raise ChangedError(path)
        self._planned.update(file.resolve() for file in files_in(path))

    def expect_versions(self, planned: dict[str, str]) -> None:
        for name, expected in planned.items():
            if _version(name) != expected:
                raise ChangedError(f"the version of {name}")

    def confirm(self, opened: Iterable[Path]) -> dict[str, str]:
        """Gives the fingerprints of the opened files that the plan did not know of.

        Later runs compare these. Within this one, only a file's status shows an edit that was
        undone, or that earlier jobs ran on another version of such a file.
        """
        unplanned = sorted(file for file in opened if file.resolve() not in self._planned)
        found = {_portable(file): self._fingerprint(file) for file in unplanned}
        for file in [*self._planned, *unplanned]:
            since = self._job_began if file in self._planned else self._run_began
            if _get_change_time(file) > since if file.exists() else file in self._planned:
                raise ChangedError(_portable(file))
        return found


def _get_change_time(file: Path) -> float:
    """Return the file's ctime, which no copy can backdate, or its mtime if it has hard links.

    uv links installed files from its cache, so each installation elsewhere updates their ctime.
    """
    status = file.stat()
    return status.st_mtime if status.st_nlink > 1 else status.st_ctime


def _portable(file: Path) -> str:
    """Relative where it can be, so that moving the study's folder reruns nothing."""
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
