"""The nested loop of the papers' baselines, which saves no work on repeated rows."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from outlierbench.arrays import Flags, Ints
from outlierbench.neighbors.kernels.candidates import NeighborLists
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.tree import Tree, build

Result = TypeVar("Result")


class EveryCopy:
    """A tree's rows, each as often as it occurs, so that a scan meets them all.

    The first copy stands for the others in neighbour lists, which a heap would otherwise fill.
    """

    def __init__(self, distinct: Tree, counts: Ints, spatial: bool) -> None:
        rows = distinct.leaves.rows
        self.tree, self.positions = build(
            rows, np.repeat(np.arange(len(rows)), counts), 1.0, spatial
        )
        self.first_copies = np.unique(self.positions, return_index=True)[1]
        self.is_first: Flags = np.bincount(self.first_copies, minlength=len(self.positions)) > 0
        # Like the padding, a further copy gets its products computed and never passes the filter.
        leaves, further = self.tree.leaves, np.flatnonzero(~self.is_first)
        leaf = np.searchsorted(leaves.starts, further, side="right") - 1
        lanes = further - leaves.starts[leaf]
        leaves.panels[leaves.blocks[leaf] + lanes // LANES, -1, lanes % LANES] = np.inf

    def of_first_copies(
        self, consume: Callable[[NeighborLists], Result], queries: Ints, wanting: Flags
    ) -> Callable[[NeighborLists], Result]:
        """Adapts `consume` to lists of repeated queries, whose numbers are `queries`, in order.

        Those that are not `wanting` any neighbour were searched all the same, and get none.
        """
        is_first_query = np.diff(queries, prepend=-1) > 0

        def adapted(lists: NeighborLists) -> Result:
            stays, wants = is_first_query[lists.queries], wanting[lists.queries]
            listed = np.repeat(stays & wants, np.diff(lists.offsets))
            lists = lists._replace(k_distances=np.where(wants, lists.k_distances, 0))
            kept = lists.only(stays, listed & self.is_first[lists.neighbors])
            numbers = queries[kept.queries].astype(np.int32)
            return consume(kept._replace(queries=numbers, neighbors=self.positions[kept.neighbors]))

        return adapted
