"""Refuses table formats whose directories also hold deleted and superseded rows."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from outlierbench.errors import EngineError, InputError
from outlierbench.system.addresses import Address

# For each format, a glob pattern that matches only in the root directory of such a table.
_MARKERS = {
    "a Delta": "_delta_log",
    "a Hudi": ".hoodie",
    "an Iceberg": "metadata/*.metadata.json*",
    "a Paimon": "snapshot/snapshot-[0-9]*",
    "a transactional Hive": "delta_[0-9][0-9][0-9][0-9][0-9][0-9][0-9]_[0-9]*",
    "a Structured Streaming": "_spark_metadata",
}


def refuse_local_versioned_table(directory: Path) -> None:
    """Raise InputError if `directory` is such a table, holds one or lies inside one."""
    root = directory.resolve()
    candidates = [*root.parents, *(Path(path) for path, _, _ in os.walk(root))]
    _refuse_markers(directory, lambda pattern: any(any(c.glob(pattern)) for c in candidates))


def refuse_remote_versioned_table(spark_files: Any, directory: Address) -> None:
    """Do the same for a `directory` on a file system that `spark_files` reaches."""
    depth, root = len(directory.parts), str(directory).rstrip("/")
    relative_paths = [Address(file).parts[depth:] for file in spark_files.listed(directory)]
    if relative_paths == [()]:  # a single file
        return
    subdirectory_globs = {
        "*/" * length
        for parts in relative_paths
        for length in range(1, len(parts))
        if "=" not in parts[length - 1]  # a partition is no table's root
    }
    ancestors = [root.rsplit("/", count)[0] for count in range(1, depth - 1)]

    def has_marker(pattern: str) -> bool:
        with suppress(EngineError):  # credentials may be limited to `directory`
            if spark_files.has_match(ancestors, pattern):
                return True
        return any(spark_files.has_match([root], g + pattern) for g in {"", *subdirectory_globs})

    _refuse_markers(directory, has_marker)


def _refuse_markers(directory: Path | Address, has_marker: Callable[[str], bool]) -> None:
    for format_name, pattern in _MARKERS.items():
        if has_marker(pattern):
            raise InputError(
                f"{directory} is {format_name} table, holds one or is part of one ({pattern} "
                "marks it), so its files can include deleted, superseded or uncommitted rows: "
                "export the table to Parquet, or read it with Spark and call score_frame"
            )
