"""GDLOF, reconstructed from descriptions of Zhang and Sun (2005).

Rows of dense cells with no sparse neighbour are skipped. The rest get their exact LOF, with
neighbours from all rows: every node holds all rows, and the query rows are split among the nodes.
"""

from functools import partial

import numpy as np

from outlierbench.arrays import Flags, Floats
from outlierbench.detector import scores_by_row
from outlierbench.engines.interface import Job, Task, first_distribution, joined
from outlierbench.neighbors import Search
from outlierbench.papers.mr_lof.grid import beside, dense_cells, lay_grid, touching
from outlierbench.papers.mr_lof.grid_detector import GridDetector
from outlierbench.papers.mr_lof.split_lof import further_stages, search_share
from outlierbench.shards import Table, node_count, scatter, take_shard


class GDLOF(GridDetector):
    """Exact LOF for the rows that a grid does not skip, a baseline of MR_LOF.

    With `dense=0` there is no grid. That is exact LOF, with its queries split among the nodes.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours, not counting the row itself.
    theta : float, default=2.5
        Flag the scores above this.
    intervals : int, default=64
        The number of intervals that the grid cuts each column into.
    dense : int, default=20
        The number of rows that make a cell dense. With 0, no cell is.
    search : {"auto", "tree", "loop", "naive"}, default="auto"
        How neighbours are searched. The result is the same.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Attributes
    ----------
    pruned_ : dict
        For each pruning rule, the share of the rows that it removed. They score 1.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> X[7] = 30
    >>> int(GDLOF().fit(X).scores_.argmax())
    7
    """

    def _score(self, job: Job, table: Table) -> Floats:
        nodes = node_count(job, table)
        scatter(job, table, nodes)
        wanted = None
        if self.dense:
            grid, numbers = lay_grid(job, self.intervals)
            sparse = ~dense_cells(grid.counts, self.dense)
            suspect = sparse | beside(sparse, touching(grid.cells))
            wanted = {key: suspect[cells] for key, cells in numbers.items()}
        found = job.run(
            partial(distribute, nodes, wanted),
            partial(search_queries, nodes, self.k, self.search),
            *further_stages(nodes),
        )
        self.pruned_ = {"dense": 1 - len(joined(found.values(), "ids")) / len(table)}
        return scores_by_row(len(table), 1.0, found.values())


@first_distribution
def distribute(nodes: int, wanted: dict[int, Flags] | None, task: Task) -> None:
    rows, _ = take_shard(task)
    flags = np.ones(len(rows), bool) if wanted is None else wanted[task.key][task.kept.pop("cells")]
    for node in range(nodes):
        task.send(node, rows=rows, wanted=flags)


def search_queries(nodes: int, k: int, search: Search, task: Task) -> None:
    rows, wanted = joined(task.inbox, "rows"), joined(task.inbox, "wanted")
    search_share(nodes, k, search, rows, np.arange(len(rows)), wanted, task)
