"""LOF on several nodes, for the baselines: every node holds all rows, and scores a part of them."""

from functools import partial

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.engines.interface import Block, Stage, Task
from outlierbench.neighbors import NeighborGraph, Search
from outlierbench.neighbors.replay import graph_of_sums, next_means
from outlierbench.neighbors.terms import Term
from outlierbench.papers.mr_lof.partial_lof import PartialLOF, lof_of_graphs

_RUN = 256  # neighbouring rows that go to one node, since they are searched together


def search_share(
    nodes: int, k: int, search: Search, rows: Floats, ids: Ints, wanted: Flags, task: Task
) -> None:
    """Searches for this node's share of the `wanted` rows. The `further_stages` score them."""
    # Every node builds the same index from the same rows, so positions mean the same on all.
    lof = PartialLOF(rows, k, search)
    positions = lof.index.positions
    my_rows = np.argsort(positions, kind="stable")[np.arange(len(rows)) // _RUN % nodes == task.key]
    scored = my_rows[wanted[my_rows]]
    mine = lof.occurrences(my_rows) > 0
    task.kept.update(lof=lof, mine=mine, ids=ids[scored], positions=positions[scored], sums=[])
    _share_k_distances(nodes, lof.search(lof.occurrences(scored)), task)


def further_stages(nodes: int) -> list[Stage]:
    searching = partial(search_neighbors, nodes)
    return [searching, searching, partial(share_densities, nodes), score_queries]


def search_neighbors(nodes: int, task: Task) -> None:
    wanted = np.any([block.reached for block in task.inbox], axis=0) & task.kept["mine"]
    _share_k_distances(nodes, task.kept["lof"].search_neighbors(wanted), task)


def _share_k_distances(nodes: int, reached: Flags, task: Task) -> None:
    lof, mine = task.kept["lof"], task.kept["mine"]
    for node in range(nodes):
        task.send(node, reached=reached, mine=mine, values=lof.k_distances[:, mine])


def share_densities(nodes: int, task: Task) -> None:
    """The shared k-distances give each node its own rows' densities, which LOF averages next."""
    mine = task.kept["mine"]
    means = next_means(lof_of_graphs, _graphs_after_sharing(task, Term.REACH), known=1)
    densities = np.array([mean.values[mine] for mean in means.values()])
    for node in range(nodes):
        task.send(node, mine=mine, values=densities)


def score_queries(task: Task) -> Block:
    scores = lof_of_graphs(_graphs_after_sharing(task, Term.VALUE))
    del task.kept["lof"]
    return Block(ids=task.kept["ids"], scores=scores[task.kept["positions"]])


def _graphs_after_sharing(task: Task, term: Term) -> list[NeighborGraph]:
    """Adds up the values that all nodes shared, and returns graphs that know the sums so far."""
    lof, known = task.kept["lof"], task.kept["sums"]
    values = np.empty_like(lof.k_distances)
    for block in task.inbox:
        values[:, block.mine] = block.values
    known.append([lof.sums(number, each, term) for number, each in enumerate(values)])
    each = zip(lof.graphs(), zip(*known, strict=True), strict=True)
    return [graph_of_sums(g.k, g.k_distances, g.copies, g.extent, sums) for g, sums in each]
