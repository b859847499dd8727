"""WKNNOM-MR's steps.

Guo, Zhao and Zhang (Taiyuan University of Science and Technology), on parallel weighted k nearest
neighbours and outlier detection with MapReduce. docs/papers/wknnom.md lists where the text had to
be interpreted.
"""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.checks.parameters import SEED, K, number, one_of, whole_number
from outlierbench.checks.values import SMALLEST_DISTANCE, check_resolution
from outlierbench.detector import Detector, scores_by_row
from outlierbench.engines.interface import Block, Engine, Job, Task, first_distribution, joined
from outlierbench.engines.routing import groups, random_keys
from outlierbench.neighbors.kernels.ranges import value_range
from outlierbench.papers.cells import Keys, cell_keys, occupied
from outlierbench.papers.wknnom.lsh import Hashes, draw_hashes, merged, partition_borders
from outlierbench.papers.wknnom.windows import WindowSearch
from outlierbench.papers.wknnom.zorder import z_order
from outlierbench.scores.flagging import FlagRule
from outlierbench.shards import Table, extremes, node_count, scatter, shard, take_shard

_LEAST_SAMPLE = 1000
_MOST_PROBES = 8192
# Room for any shift, and a little more, so that rounding cannot move round values across a cell.
_CUBE_SPANS = 2 + 1e-9
Partitioner = Callable[[Floats, Ints], Ints]


class WKNNOM(Detector):
    """Scores each row by its distances to approximate neighbours, in columns weighted by entropy.

    Parameters
    ----------
    k : int, default=30
        The number of neighbours, not counting the row itself.
    f : int, default=5
        The number of shifted copies of the Z-order curve. More copies find more true neighbours.
    top : int, optional
        Flag this many rows. Without this or `contamination`, the top 1% are flagged.
    contamination : float, optional
        Flag this share of the rows.
    partitions : int, default=1
        The number of partitions. Neighbours in another partition are not found.
    partitioner : {"lsh", "random"}, default="lsh"
        Whether rows are partitioned by locality-sensitive hashing (LSH) or at random.
    sampled : float, default=0.02
        The share of the rows from which the weights are estimated.
    bins : int, default=32
        The number of bins for each column's entropy.
    bits : int, default=16
        The number of bits that each column has in a Z-value.
    hashes : int, default=6
        The number of LSH functions that are concatenated.
    width : float, default=0.25
        The width of an LSH bucket, in standard deviations of its projection.
    seed : int, default=0
        The seed of the sample, the shifts and the hashes.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Attributes
    ----------
    weights_ : ndarray of float64
        The weight of each column.
    partition_sizes_ : ndarray of int
        The number of rows in each partition.
    probes_, probe_distances_ : ndarray
        Up to 8,192 evenly spaced rows, and their distances to the neighbours that were found for
        them. They serve to measure recall.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> X[7] = 30
    >>> int(WKNNOM().fit(X).scores_.argmax())
    7
    """

    constraints: ClassVar = {
        "k": K,
        "f": whole_number("the number of shifted copies of the Z-order curve", 0),
        "partitions": whole_number("the number of partitions", 1),
        "partitioner": one_of("how rows are put into partitions", "lsh", "random"),
        "sampled": number("the share of the rows that is sampled for the weights", below=1),
        "bins": whole_number("the bins for each column's entropy", 2),
        "bits": whole_number("the bits of each column in a Z-value", 2, 32),
        "hashes": whole_number("the number of LSH functions that are concatenated", 1),
        "width": number("the LSH bucket width, in standard deviations of its projection"),
        "seed": SEED,
    }
    _stores_neighbors = True

    def __init__(
        self,
        k: int = 30,
        f: int = 5,
        top: int | None = None,
        *,
        contamination: float | None = None,
        partitions: int = 1,
        partitioner: str = "lsh",
        sampled: float = 0.02,
        bins: int = 32,
        bits: int = 16,
        hashes: int = 6,
        width: float = 0.25,
        seed: int = 0,
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        self.k, self.f, self.top, self.contamination = k, f, top, contamination
        self.partitions, self.partitioner = partitions, partitioner
        self.sampled, self.bins, self.bits = sampled, bins, bits
        self.hashes, self.width = hashes, width
        self.seed, self.engine, self.nodes = seed, engine, nodes

    def _flag_rule(self) -> FlagRule:
        return FlagRule.top_share(self.contamination, self.top)

    def _score(self, job: Job, table: Table) -> Floats:
        count = len(table)
        sampling, shifting, hashing = np.random.default_rng(self.seed).spawn(3)
        size = min(count, max(_LEAST_SAMPLE, round(self.sampled * count)))
        scatter(job, table, node_count(job, table))
        samples = job.run(
            partial(take_sample, np.sort(sampling.choice(count, size, False)))
        ).values()
        sample = joined(samples, "rows")
        self.weights_ = weights = entropy_weights(sample, self.bins)

        ranges = weigh(joined(samples, "extremes"), weights)
        low, span = ranges.min(axis=0), np.ptp(ranges, axis=0).max() or 1.0
        shifts = np.vstack([np.zeros_like(low), shifting.random((self.f, len(low))) * span])
        partitioner = self._partitioner(job, weigh(sample, weights), count, hashing)
        self.probes_ = np.arange(0, count, -(-count // _MOST_PROBES))
        found = job.run(
            partial(distribute, weights, partitioner, self.partitions, len(shifts)),
            partial(list_candidates, low - shifts, _CUBE_SPANS * span, self.bits),
            partial(keep_nearest, self.k),
            partial(score_rows, self.probes_),
            keys=self.partitions,
        ).values()
        self.partition_sizes_ = np.array([len(block.ids) for block in found])
        self.probe_distances_ = joined(found, "distances")[np.argsort(joined(found, "probes"))]
        return scores_by_row(count, np.nan, found)

    def _partitioner(
        self, job: Job, sample: Floats, count: int, rng: np.random.Generator
    ) -> Partitioner:
        if self.partitioner == "random" or self.partitions == 1:
            loads = np.bincount(random_keys(np.arange(count), self.partitions, self.seed))
            return partial(at_random, merged(loads, self.k), self.partitions, self.seed)
        hashes = draw_hashes(sample, self.hashes, self.width, rng)
        found = job.run(partial(count_buckets, self.weights_, hashes)).values()
        buckets, counts, _ = occupied(joined(found, "buckets"), joined(found, "counts"))
        return partial(by_lsh, hashes, partition_borders(buckets, counts, self.partitions, self.k))


def take_sample(chosen: Ints, task: Task) -> Block:
    """Step 0: the shard's part of a uniform sample."""
    block = shard(task)
    here = chosen[(chosen >= block.start) & (chosen < block.start + len(block.rows))]
    return Block(rows=np.asarray(block.rows[here - block.start], float), extremes=extremes(task))


def entropy_weights(sample: Floats, bins: int) -> Floats:
    """Step 0: each column's entropy over equal bins, as a share of all. Equal, if none has any."""
    spans = np.ptp(sample, axis=0)
    positions = (sample - sample.min(axis=0)) / np.where(spans > 0, spans, 1)
    entropies = np.empty(sample.shape[1])
    for column, binned in enumerate(np.minimum(positions * bins, bins - 1).astype(np.int64).T):
        shares = np.unique(binned, return_counts=True)[1] / len(sample)
        entropies[column] = (shares * np.log2(1 / shares)).sum()
    return entropies / entropies.sum() if entropies.any() else np.full(len(spans), 1 / len(spans))


def weigh(rows: Floats, weights: Floats) -> Floats:
    """Columns of no weight are dropped, so that they change no random draw."""
    weighted = np.compress(weights > 0, np.asarray(rows, float), axis=1)
    weighted *= weights[weights > 0]
    return weighted


def outlier_factor(distances: Floats) -> Floats:
    """From each row's ascending neighbour distances: (dmin + dave) / 2."""
    return (distances[:, 0] + distances.mean(axis=1)) / 2


def count_buckets(weights: Floats, hashes: Hashes, task: Task) -> Block:
    buckets, counts, _ = occupied(hashes.buckets(weigh(shard(task).rows, weights)))
    return Block(buckets=buckets, counts=counts)


def by_lsh(hashes: Hashes, borders: Keys, rows: Floats, ids: Ints) -> Ints:
    return np.searchsorted(borders, cell_keys(hashes.buckets(rows)), side="right")


def at_random(numbers: Ints, partitions: int, seed: int, rows: Floats, ids: Ints) -> Ints:
    return numbers[random_keys(ids, partitions, seed)]


@first_distribution
def distribute(
    weights: Floats, partitioner: Partitioner, partitions: int, copies: int, task: Task
) -> None:
    """The first job's map: each row is weighted, and sent once for each copy of its partition."""
    rows, ids = take_shard(task)
    rows = weigh(rows, weights)
    for partition, chosen in groups(partitioner(rows, ids)):
        part = {"rows": rows[chosen], "ids": ids[chosen], "partition": partition}
        for copy in range(copies):
            # The keys below `partitions` are the second job's.
            task.send(partitions + partition * copies + copy, copy=copy, **part)


def list_candidates(origins: Floats, side: float, bits: int, task: Task) -> None:
    """The first job's reduce, and the second's map: one shifted copy of a partition, in Z-order.

    A row's candidates are the rows around it in that order. They go to the reducer of its partition
    with their coordinates, once for each copy.
    """
    rows, ids, [first, *_] = joined(task.inbox, "rows"), joined(task.inbox, "ids"), task.inbox
    order = z_order(rows, origins[first.copy], side, bits).astype(np.int32)
    task.send(first.partition, rows=rows, ids=ids, order=order)


def keep_nearest(k: int, task: Task) -> None:
    """The second job's reduce: of each row's candidates from all copies, the k nearest."""
    rows, task.kept["ids"] = task.inbox[0].rows, task.inbox[0].ids
    search = WindowSearch(len(rows), k)
    for copy in task.inbox:
        search.add_ordering(copy.rows, copy.order)
    distances = task.kept["distances"] = search.distances
    check_resolution(distances[:, -1].min(), value_range(rows).smallest, SMALLEST_DISTANCE)


def score_rows(probes: Ints, task: Task) -> Block:
    """The third job's map. The master is its one reducer, and takes the top N."""
    ids, distances = task.kept.pop("ids"), task.kept.pop("distances")
    probed = np.isin(ids, probes)
    return Block(
        ids=ids, scores=outlier_factor(distances), probes=ids[probed], distances=distances[probed]
    )
