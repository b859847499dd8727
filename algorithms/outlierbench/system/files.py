"""Outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

# The start of a CSV cell that a spreadsheet would run as a formula.
FORMULA = r"^([=+\-@\t\r])"


@contextmanager
def atomic_output(path: Path, *, owner_only: bool = False) -> Iterator[Path]:
    """A path at which to make a file or folder. It becomes `path` only if the block succeeds.

    A file that is replaced passes on its permissions and group, and a link keeps its target.
    With `owner_only`, the yielded path is an empty file of mode 0600, which keeps that mode.
    """
    target = path.resolve()
    with TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        draft = Path(folder, path.name)
        if owner_only:
            draft.touch(mode=0o600)
        yield draft
        if target.exists() and not owner_only:
            _copy_permissions(target, draft)
        draft.replace(target)


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the mode, and the group where the platform has groups and the user belongs to it."""
    shutil.copymode(source, destination)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(destination, -1, source.stat().st_gid)
