"""MR-DLOF: LOF within random blocks, then again among the candidates.

Qi, Hu and Liu, Parallel anomaly algorithm based on MapReduce, CAAI Transactions on Intelligent
Systems 14(2), 2019. docs/papers/mr_dlof.md lists where the text had to be interpreted.
"""

from functools import partial
from typing import ClassVar

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.checks.parameters import SEARCH, SEED, THETA, K, whole_number
from outlierbench.detector import Detector, scores_by_row
from outlierbench.detectors.lof import local_outlier_factor, local_reachability_density
from outlierbench.engines.interface import Block, Engine, Job, Task, first_distribution, joined
from outlierbench.engines.routing import random_keys, send_by_key
from outlierbench.neighbors import Index, Search
from outlierbench.neighbors.counting import Counting, GraphSpec
from outlierbench.neighbors.graph import GraphSearch
from outlierbench.scores.flagging import FlagRule
from outlierbench.shards import Table, node_count, scatter, take_shard


class MRDLOF(Detector):
    """LOF within random blocks, and then again among the rows that scored above `theta`.

    A row's score is the lower of its two passes' LOF. Rows at distance 0 are not neighbours.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours, not counting the row itself.
    theta : float, default=1.2
        Rows above this enter the second pass, and final scores above it are flagged.
    blocks : int, default=4
        The number of blocks that the rows are split into.
    passes : {1, 2}, default=2
        With 1, the first pass gives the scores.
    seed : int, default=0
        The seed of the split.
    search : {"auto", "tree", "loop", "naive"}, default="auto"
        How neighbours are searched. The result is the same.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Attributes
    ----------
    first_scores_ : ndarray of float64
        The scores of the first pass.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> X[7] = 30
    >>> int(MRDLOF().fit(X).scores_.argmax())
    7
    """

    constraints: ClassVar = {
        "k": K,
        "theta": THETA,
        "blocks": whole_number("the number of blocks that the rows are split into", 1),
        "passes": whole_number("with 1, stop after the first pass", 1, 2),
        "seed": SEED,
        "search": SEARCH,
    }
    _stores_neighbors = True

    def __init__(
        self,
        k: int = 20,
        theta: float = 1.2,
        *,
        blocks: int = 4,
        passes: int = 2,
        seed: int = 0,
        search: Search = "auto",
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        self.k, self.theta, self.blocks, self.passes, self.seed = k, theta, blocks, passes, seed
        self.search, self.engine, self.nodes = search, engine, nodes

    def _score(self, job: Job, table: Table) -> Floats:
        scatter(job, table, node_count(job, table))
        first = job.run(
            partial(distribute, self.blocks, self.seed),
            partial(find_distinct_neighbors, self.k, self.search),
            reachability_densities,
            partial(keep_candidates, self._flag_rule() if self.passes == 2 else None),
            keys=self.blocks,
        )
        self.first_scores_ = scores_by_row(len(table), 1.0, first.values())
        if self.passes == 1 or self._flag_rule().flags(self.first_scores_).sum() <= self.k:
            return self.first_scores_.copy()
        second = job.run(partial(score_candidates, self.k, self.search))
        return np.minimum(self.first_scores_, scores_by_row(len(table), np.inf, second.values()))


@first_distribution
def distribute(blocks: int, seed: int, task: Task) -> None:
    """Step 1: split the rows into blocks, at random."""
    rows, ids = take_shard(task)
    send_by_key(task, random_keys(ids, blocks, seed), rows=rows, ids=ids)


def find_distinct_neighbors(k: int, search: Search, task: Task) -> None:
    """Step 2: each row's k nearest rows at non-zero distance, or as many as its block has."""
    index = Index(joined(task.inbox, "rows"), search=search)
    [graph] = GraphSearch(index, [GraphSpec(k, Counting.WITHOUT_COPIES)]).graphs
    task.kept.update(ids=joined(task.inbox, "ids"), index=index, graph=graph)


def reachability_densities(task: Task) -> None:
    """Step 3: each row's local reachability density."""
    task.kept["density"] = local_reachability_density(task.kept["graph"])


def keep_candidates(rule: FlagRule | None, task: Task) -> Block:
    """Step 4: LOF, and the rows above the threshold go on to one set."""
    kept, task.kept = task.kept, {}
    positions, factors = (
        kept["index"].positions,
        local_outlier_factor(kept["graph"], kept["density"]),
    )
    # In a block of equal rows, none has a neighbour.
    scores = np.where(len(kept["index"]) == 1, 1.0, factors)[positions]
    if rule is not None:
        above = rule.flags(scores)
        task.send(0, rows=kept["index"].rows(positions[above]), ids=kept["ids"][above])
    return Block(ids=kept["ids"], scores=scores)


def score_candidates(k: int, search: Search, task: Task) -> Block:
    """Step 5: steps 2 to 4 again, within the merged candidates."""
    find_distinct_neighbors(k, search, task)
    reachability_densities(task)
    return keep_candidates(None, task)
