"""Sends each of a task's rows to its key."""

from typing import Any

import numpy as np

from outlierbench.arrays import Ints
from outlierbench.engines.task import Task


def groups(keys: Ints) -> list[tuple[int, Ints]]:
    """Each key, with the positions that have it, in order."""
    # NumPy sorts 16-bit keys by radix, several times faster.
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")
    counts = np.bincount(keys)
    ends = np.cumsum(counts)
    return [
        (key, order[ends[key] - counts[key] : ends[key]]) for key in np.flatnonzero(counts).tolist()
    ]


def send_by_key(task: Task, keys: Ints, **arrays: Any) -> None:
    for key, chosen in groups(keys):
        task.send(key, **{name: array[chosen] for name, array in arrays.items()})


def random_keys(ids: Ints, count: int, seed: int) -> Ints:
    """A key below `count` for each of consecutive row numbers, whichever shard they are in."""
    generator = np.random.PCG64(seed).advance(int(ids[0]))
    return (generator.random_raw(len(ids)) % np.uint64(count)).astype(np.int64)
