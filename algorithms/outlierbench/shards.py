"""Gets a table's rows to the first stage of a job, from memory or from files."""

from collections.abc import Sequence
from copy import copy
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.checks.values import check_values
from outlierbench.engines.interface import Block, Job, Task, beside_rows, first_distribution
from outlierbench.errors import InputError


class NpyParts:
    """A table in several `.npy` files, which the workers read themselves.

    Parameters
    ----------
    paths : sequence of paths
        The files, in the order of their rows. Every worker must be able to read them.

    Examples
    --------
    >>> from outlierbench import KNN
    >>> np.save("first.npy", [[0.0], [1.0]])
    >>> np.save("second.npy", [[5.0]])
    >>> KNN(k=1).fit(NpyParts(["first.npy", "second.npy"])).scores_
    array([1., 1., 4.])
    """

    def __init__(self, paths: Sequence[str | PathLike[str]]) -> None:
        shapes = [np.load(path, mmap_mode="r").shape for path in paths]
        if len({shape[1:] for shape in shapes}) != 1 or len(shapes[0]) != 2:
            raise InputError(
                f"the parts must be tables of the same columns, not of shapes {shapes}"
            )
        self._paths = [Path(path).resolve() for path in paths]
        self._starts = np.cumsum([0] + [shape[0] for shape in shapes])
        self._span = range(self._starts[-1])
        self._columns = shapes[0][1]
        self._pinned: list[tuple[int, int]] | None = None

    def pinned(self) -> Self:
        """A copy that refuses to be read once any of the files has changed."""
        parts = copy(self)
        parts._pinned = self._versions()
        return parts

    def _versions(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._paths)]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self._columns

    def __len__(self) -> int:
        return len(self._span)

    def __getitem__(self, rows: slice) -> Self:
        part = copy(self)
        part._span = self._span[rows]
        return part

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.concatenate(self._mapped(), dtype=dtype)

    def take(self, positions: Ints) -> Floats:
        """Reads only the rows at those positions, which are in ascending order."""
        parts, start = [], 0
        for part in self._mapped():
            parts.append(
                part[positions[(start <= positions) & (positions < start + len(part))] - start]
            )
            start += len(part)
        return np.concatenate(parts)

    def _mapped(self) -> list[Floats]:
        if self._pinned and self._pinned != self._versions():
            raise InputError(f"the files beside {self._paths[0]} have changed since the fit: refit")
        first, last = self._span.start, self._span.stop
        return [
            np.load(path, mmap_mode="r")[max(first - start, 0) : last - start]
            for path, (start, stop) in zip(self._paths, pairwise(self._starts), strict=True)
            if start < last and first < stop
        ]


Table = Floats | NpyParts


def node_count(job: Job, table: Table) -> int:
    """The nodes that were asked for, or else as many as the engine would give the table."""
    return job.engine.nodes or job.engine.partitions(8 * len(table) * table.shape[1])


def scatter(job: Job, table: Any, shares: Sequence[float] | int) -> None:
    """Sends keys 0, 1, ... consecutive rows: in those proportions, or that many equal shards."""
    sizes = np.cumsum([0, *([1] * shares if isinstance(shares, int) else shares)])
    for key, (start, stop) in enumerate(pairwise((len(table) * sizes // sizes[-1]).astype(int))):
        if start < stop:
            job.send(
                key, rows=table[start:stop], start=start, checked=isinstance(table, np.ndarray)
            )


def shard(task: Task) -> Block:
    """The task's `rows` and the number of the first, `start`. They stay until `take_shard`."""
    if "shard" not in task.kept:
        # The rows of a Spark DataFrame arrive apart from their `start`.
        block = Block(**{name: value for each in task.inbox for name, value in vars(each).items()})
        rows = np.asarray(block.rows)
        if not getattr(block, "checked", False):
            check_values(rows, block.start, getattr(block, "names", None))
        task.kept["shard"] = Block(rows=rows, start=block.start)
    return task.kept["shard"]


@beside_rows
@first_distribution
def load_shard(task: Task) -> None:
    """A stage that only reads the task's rows."""
    shard(task)


def take_shard(task: Task) -> tuple[Floats, Ints]:
    """The task's rows in float64, and their numbers. The task no longer keeps them."""
    block = shard(task)
    del task.kept["shard"]
    return np.asarray(block.rows, float), np.arange(block.start, block.start + len(block.rows))


def extremes(task: Task) -> Floats:
    """A stage that gives its shard's lowest and highest value of each column."""
    rows = shard(task).rows
    return np.array([rows.min(axis=0), rows.max(axis=0)], float)


def column_ranges(job: Job) -> tuple[Floats, Floats]:
    found = np.array(list(job.run(extremes).values()))
    return found[:, 0].min(axis=0), found[:, 1].max(axis=0)
