"""The stages that every exact detector runs on several nodes.

Space is cut into regions, and each region's distinct rows make one partition, which is searched by
itself. A row whose search radius crosses into other regions is a boundary row. It is sent to those
partitions as a remote query, and the partition that owns it merges their answers.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any, NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.detector import searched_row_bytes
from outlierbench.detectors.exchange.regions import Preference, Regions, cut_space, widest_first
from outlierbench.detectors.exchange.rounds import RoundLimits
from outlierbench.engines.interface import (
    Block,
    Job,
    Task,
    beside_rows,
    first_distribution,
    joined,
)
from outlierbench.engines.routing import groups
from outlierbench.neighbors import find_copies
from outlierbench.neighbors.distance_metrics import EUCLIDEAN, Metric
from outlierbench.neighbors.kernels.ranges import value_range
from outlierbench.shards import Table, scatter, shard
from outlierbench.system.threads import parallel_take

_SAMPLE_ROWS, _SAMPLE_CELLS = 2000, 1 << 17  # the most for each region
_CELLS_AT_ONCE = 1 << 20
_QUERY_ROWS = 3  # a query holds as much as this many rows, with its answer and the round before
_INTERIOR_ROW_BYTES = 40  # what a row still holds when all queries have been answered


class Partition(ABC):
    """One region's distinct rows, which have been searched among themselves."""

    index: Any  # None once no query can come
    remaining_k: Ints  # how many neighbours each row could still take from another region
    search_radii: Floats  # how far from each row they could lie

    @abstractmethod
    def keep_boundary(self, regions: Regions, key: int, boundary: Ints) -> None:
        """Drops what later stages will not need, since a cluster shuffles it at every stage."""

    def boundary_rows(self, positions: Ints) -> Floats:
        return self.index.rows(positions)

    def searches_again(self) -> bool:
        """Whether the stages after the exchange will need the index."""
        return False

    def note_most_copies(self, count: int) -> None:  # noqa: B027
        """Learns how often the commonest row of the whole table occurs."""

    @abstractmethod
    def answer(self, queries: Block) -> tuple[Ints, dict[str, Any]]:
        """Which of the remote queries have neighbours here, and arrays that describe those."""

    def end_queries(self) -> None:
        """Drops what only sending and answering queries needed."""
        self.index = None

    @abstractmethod
    def merge(self, task: Task, boundary: Ints, answers: list[Block]) -> None:
        """Takes in all answers about some boundary rows. Each is for some `places` among them."""

    def receive(self, block: Block) -> None:  # noqa: B027
        """Takes in any other block that a partition sent."""

    @abstractmethod
    def results(self) -> Floats:
        """The scores, and any further values, with the rows on the last axis."""


class Plan(NamedTuple):
    """What a detector adds to the shared stages."""

    build_index: Callable[[Floats, Ints, float], Any]  # from rows, weights and the table's extent
    search: Callable[[Any], Partition]
    neighbors: int = 0  # how many each row stores
    # Gives the stages that come between the exchange and the results.
    further_stages: Callable[[], Sequence[Callable[..., None]]] = tuple
    prefer: Preference = widest_first
    metric: Metric = EUCLIDEAN

    def row_bytes(self, columns: int) -> int:
        return searched_row_bytes(columns, self.neighbors)

    def partitions(self, job: Job, shape: tuple[int, ...]) -> int:
        return job.engine.partitions(shape[0] * self.row_bytes(shape[1]))


class _Searched(NamedTuple):
    """What a partition reports after its own search."""

    queries: int  # in the first round
    waiting: list[int]  # and in each batch that it has not sent
    most_copies: int
    searches_again: bool


def score_table(job: Job, table: Table, plan: Plan) -> Floats:
    """The results for every row of a table, with the rows on the last axis."""
    scatter(job, table, plan.partitions(job, table.shape))
    return np.concatenate(run(job, plan, table.shape), axis=-1)


def run(job: Job, plan: Plan, shape: tuple[int, ...], keep_as: str | None = None) -> list[Floats]:
    """Scores the shards that were sent to the job, and returns each one's results.

    With `keep_as`, each shard's task keeps its scores under that name instead.
    """
    further_stages, count = plan.further_stages(), plan.partitions(job, shape)
    share = min(_SAMPLE_ROWS, _SAMPLE_CELLS / shape[1]) * count / shape[0]
    samples = job.survey(partial(sample_rows, plan.metric, share)).values()
    sample, extent = joined(samples, "sample"), value_range(joined(samples, "extremes")).extent
    regions = cut_space(sample[find_copies(sample).first], count, plan.prefer, extent)
    regions = replace(regions, metric=plan.metric)
    limits = _round_limits(job, plan, shape, count)
    searching = partial(distribute, regions), partial(search, plan, regions, extent, limits)
    by_key = job.run(*searching, keys=count)
    found = list(by_key.values())
    most_copies = max(each.most_copies for each in found)
    master_finishes = not keep_as and _leaves_little(found, job, plan, shape)
    later = limits.senders({key: each.waiting for key, each in by_key.items()})
    # Two more stages answer and merge the last round.
    senders = (
        [*later, None, None]
        if later or master_finishes or any(each.queries for each in found)
        else []
    )
    exchanges = [partial(exchange, senders=keys) for keys in senders]
    steps: list[Callable[..., None]] = [*exchanges, *further_stages, return_results]
    informed = [partial(step, most_copies) for step in steps]
    if keep_as:
        return list(job.run(*informed, partial(keep_scores, keep_as)).values())
    on_master = len(informed) if master_finishes else 1  # all but the first exchange, or the last
    return list(job.finish(*informed, collect_results, on_master=on_master).values())


def _round_limits(job: Job, plan: Plan, shape: tuple[int, ...], partitions: int) -> RoundLimits:
    row_bytes = plan.row_bytes(shape[1])
    # Even if every row queries every region, no task then exceeds its memory budget in one round.
    rows = max(1, job.engine.task_bytes // (row_bytes * partitions))
    queries = job.engine.round_bytes(shape[0] * row_bytes) // (_QUERY_ROWS * row_bytes)
    return RoundLimits(rows, queries, partitions)


def _leaves_little(found: list[_Searched], job: Job, plan: Plan, shape: tuple[int, ...]) -> bool:
    """Whether a cluster's master can finish alone, once the workers have answered the queries."""
    if job.engine.in_process or any(each.waiting or each.searches_again for each in found):
        return False
    queries = sum(each.queries for each in found)
    left = shape[0] * _INTERIOR_ROW_BYTES + queries * plan.row_bytes(shape[1])
    return left <= job.engine.task_bytes


def on_partitions(step: Callable[..., None]) -> Callable[..., None]:
    """Makes a stage of a partition's step. It passes over keys that hold a shard but no region."""

    @wraps(step)
    def stage(most_copies: int, task: Task, **options: Any) -> None:
        if partition := task.kept.get("partition"):
            partition.note_most_copies(most_copies)
            step(partition, task, **options)

    return stage


def _shard_with_copies(metric: Metric, task: Task) -> Block:
    block = shard(task)
    if not hasattr(block, "copies"):
        block.rows = metric.points(block.rows, block.start)
        block.copies = find_copies(block.rows)
    return block


@beside_rows
def sample_rows(metric: Metric, share: float, task: Task) -> Block:
    """Samples distinct rows, since many copies of a row are no more work than one."""
    block = _shard_with_copies(metric, task)
    values = value_range(block.rows)
    first = block.copies.first
    size = min(len(first), max(64, int(share * len(first))))
    chosen = np.random.default_rng(task.key).choice(first, size, replace=False)
    return Block(
        sample=np.asarray(block.rows[chosen], float), extremes=np.array([values.low, values.high])
    )


@beside_rows
@first_distribution
def distribute(regions: Regions, task: Task) -> None:
    """Sends each distinct row of a shard to the partition of its region."""
    block = _shard_with_copies(regions.metric, task)
    del task.kept["shard"]
    first, inverse, weights = block.copies
    sent = groups(regions.of(block.rows)[first])
    for key, chosen in sent:
        task.send(key, rows=block.rows[first[chosen]], weights=weights[chosen])
    # Results come back in the order sent.
    place = np.empty(len(first), np.int32)
    place[np.concatenate([chosen for _, chosen in sent])] = np.arange(len(first))
    task.kept["result_of_row"] = place[inverse]


def search(
    plan: Plan, regions: Regions, extent: float, limits: RoundLimits, task: Task
) -> _Searched | None:
    """Searches the partition, and sends the first remote queries."""
    if not task.inbox:
        return None
    index = plan.build_index(joined(task.inbox, "rows"), joined(task.inbox, "weights"), extent)
    ends = np.cumsum([len(block.rows) for block in task.inbox])[:-1]
    senders = [block.sender for block in task.inbox]
    task.kept["origins"] = list(zip(senders, np.split(index.positions, ends), strict=True))
    task.inbox.clear()
    partition = task.kept["partition"] = plan.search(index)
    boundary, reached = _boundary(partition, regions, task.key)
    batches = limits.batches(reached)
    waiting = [boundary[each] for each in batches]
    task.kept.update(waiting=waiting, regions=regions, queried=[])
    partition.keep_boundary(regions, task.key, boundary)
    sizes, sent = [int(reached[each].sum()) for each in batches], 0
    if sizes and limits.may_go_first(sizes[-1]):
        sent = sizes.pop()
        _send_queries(task)
    return _Searched(sent, sizes, int(index.weights.max()), partition.searches_again())


def _boundary(partition: Partition, regions: Regions, key: int) -> tuple[Ints, Ints]:
    """The positions of the rows whose search reaches other regions, and how many each does."""
    unfinished = np.flatnonzero(partition.remaining_k > 0)
    parts = np.array_split(unfinished, 1 + len(unfinished) * len(regions.low) // _CELLS_AT_ONCE)
    reached = np.concatenate(
        [
            regions.count_reached(partition.index.rows(part), partition.search_radii[part], key)
            for part in parts
        ]
    )
    return unfinished[reached > 0], reached[reached > 0]


def _send_queries(task: Task) -> None:
    """Sends the next batch of boundary rows to every region that they reach."""
    partition, positions = task.kept["partition"], task.kept["waiting"].pop()
    rows, remaining_k = partition.boundary_rows(positions), partition.remaining_k[positions]
    bounds = partition.search_radii[positions]
    for key, places in task.kept["regions"].reached(rows, bounds, task.key):
        task.send(
            key,
            kind="queries",
            round=len(task.kept["queried"]),
            places=places,
            rows=rows[places],
            remaining_k=remaining_k[places],
            bounds=bounds[places],
        )
    task.kept["queried"].append(positions)


@on_partitions
def exchange(partition: Partition, task: Task, senders: set[int] | None) -> None:
    """Answers one round's queries, merges the answers to the round before, and sends the next.

    Only the `senders` send, and None means that no further query will come.
    """
    answers = defaultdict(list)
    for block in task.inbox:
        if block.kind == "queries":
            found, arrays = partition.answer(block)
            places = block.places[found]
            task.send(block.sender, kind="answer", round=block.round, places=places, **arrays)
        elif block.kind == "answer":
            answers[block.round].append(block)
        else:
            partition.receive(block)
    for number, blocks in answers.items():
        partition.merge(task, task.kept["queried"][number], blocks)
    if senders is None:
        partition.end_queries()
    elif task.key in senders:
        _send_queries(task)


@on_partitions
def return_results(partition: Partition, task: Task) -> None:
    """Sends the results of each row back to the shard that it came from."""
    for block in task.inbox:
        partition.receive(block)
    results = partition.results()
    for sender, positions in task.kept["origins"]:
        task.send(sender, scores=parallel_take(results, positions))
    task.kept = {name: task.kept[name] for name in task.kept.keys() & {"result_of_row"}}


def collect_results(task: Task) -> Floats:
    """Gives every row of a shard the results of the distinct row that it is a copy of."""
    distinct = np.concatenate([block.scores for block in task.inbox], axis=-1)
    return parallel_take(distinct, task.kept.pop("result_of_row"))


def keep_scores(name: str, task: Task) -> None:
    task.kept[name] = collect_results(task)[0]
