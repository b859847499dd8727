"""BOD, reconstructed from the abstract of Wang, Shen, Bai et al. (2016).

BDSP cuts space into blocks of equally many rows, one for each worker whatever its speed. An R-tree
clears whole nodes at once, the other rows are counted in it, and those still short of k go to the
adjacent blocks. That last exchange is the exact detectors' own.
"""

from functools import partial

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.detectors.exchange.count_partition import CountPartition
from outlierbench.detectors.exchange.regions import Regions
from outlierbench.detectors.exchange.stages import Plan, score_table
from outlierbench.engines.interface import Job
from outlierbench.papers.goda.baseline import RadiusBaseline
from outlierbench.papers.goda.rtree import RTree
from outlierbench.shards import Table


class BOD(RadiusBaseline):
    """Exact DB(k, r) on blocks of equal size, a baseline of GODA. The scores are `DBOutlier`'s.

    Parameters
    ----------
    k : int, default=20
        The number of neighbours that an inlier has, not counting the row itself.
    r : float, default=1.0
        The radius, in the data's units.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Examples
    --------
    >>> BOD(k=2, r=2, nodes=2).fit([[0], [1], [2], [4], [20]]).scores_
    array([0. , 0. , 0. , 0.5, 1. ])
    """

    def _score(self, job: Job, table: Table) -> Floats:
        plan = Plan(build_tree, partial(FilteredBlock, self.k, self.r), prefer=axes_in_turn)
        return score_table(job, table, plan)[0]


def build_tree(rows: Floats, weights: Ints, extent: float) -> RTree:
    return RTree(np.asarray(rows, float), weights)


def axes_in_turn(sample: Floats, depth: int) -> Floats:
    """BDSP: each level of equal-count splits takes the next column."""
    columns = sample.shape[1]
    return -((np.arange(columns) - depth) % columns).astype(float)


class FilteredBlock(CountPartition):
    index: RTree

    def _search_own_rows(self) -> Ints:
        """Batch filtering: in a box no wider than r with more than k rows, all are inliers."""
        # Any other row meets itself, so it needs one more than k.
        wanted = np.where(self.index.in_tight_nodes(self.r, self.k + 1), 0, self.k + 1)
        return wanted - self.index.count_within(self.r, wanted, self.index.rows())

    def keep_boundary(self, regions: Regions, key: int, boundary: Ints) -> None:
        """The whole tree stays, and answers the other blocks."""
