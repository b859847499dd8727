"""Locality-sensitive hashing of rows into partitions of even load."""

from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.papers.cells import Keys, cell_keys, even_ranges


class Hashes(NamedTuple):
    """Each is floor((a·x + b) / w), with x taken from `origin`."""

    origin: Floats
    a: Floats
    b: Floats
    w: Floats

    def buckets(self, rows: Floats) -> Floats:
        # Not a matrix product, whose rounding depends on how many rows a shard has.
        return np.floor((np.einsum("ij,hj->ih", rows - self.origin, self.a) + self.b) / self.w)


def draw_hashes(sample: Floats, count: int, width: float, rng: np.random.Generator) -> Hashes:
    origin, a = np.median(sample, axis=0), rng.normal(size=(count, sample.shape[1]))
    # From quartiles, since a far outlier would inflate the deviation itself.
    low, high = np.quantile((sample - origin) @ a.T, [0.25, 0.75], axis=0)
    deviation = np.where(high > low, (high - low) / 1.349, np.ptp(sample, axis=0).max() or 1)
    return Hashes(origin, a, rng.random(count) * width * deviation, width * deviation)


def merged(loads: Ints, k: int) -> Ints:
    """New numbers for consecutive partitions, such that each has more than k rows."""
    numbers, number, held = np.empty(len(loads), np.int64), 0, 0
    for partition, load in enumerate(loads):
        numbers[partition], held = number, held + load
        if held > k:
            number, held = number + 1, 0
    return np.minimum(numbers, number - 1)


def partition_borders(buckets: Floats, counts: Ints, partitions: int, k: int) -> Keys:
    """The first bucket of each partition but the first. Runs of buckets keep near rows together."""
    parts = even_ranges(counts, partitions)
    parts = merged(np.bincount(parts, counts).astype(np.int64), k)[parts]
    return cell_keys(buckets[1:][np.diff(parts) > 0])
