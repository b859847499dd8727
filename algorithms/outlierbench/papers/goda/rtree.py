"""A plain R-tree, packed by sort-tile-recursive (Leutenegger, Lopez and Edgington, 1997)."""

import math
from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.checks.values import SMALLEST_DISTANCE, check_resolution
from outlierbench.neighbors.kernels.distance import TIE
from outlierbench.neighbors.kernels.jit import MOST_WORK, kernel, read_only
from outlierbench.neighbors.kernels.ranges import value_range
from outlierbench.system.tally import count_distances
from outlierbench.system.threads import in_parallel, spans

FANOUT = 16


class _Nodes(NamedTuple):
    leaves: Floats  # [node, column, entry]
    weights: Ints
    boxes: Floats  # the same for the entries of inner nodes, after an axis for low and high
    first_node: Ints  # of each level, in `boxes`


class RTree:
    """Rows with weights. `positions` has each given row's number in the tree's order."""

    def __init__(self, rows: Floats, weights: Ints) -> None:
        order = packing_order(rows)
        self._rows, self.weights = read_only(rows[order]), weights[order]
        self.positions: Ints = np.empty_like(order)
        self.positions[order] = np.arange(len(order))
        # A row is a box with no width. Each further level has a box around every FANOUT of those.
        self._levels = [(self._rows, self._rows)]
        while len(self._levels[-1][0]) > FANOUT:
            low, high = self._levels[-1]
            starts = np.arange(0, len(low), FANOUT)
            self._levels.append(
                (np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts))
            )
        # The rows themselves need no boxes.
        inner = [(self._rows[:0], self._rows[:0]), *self._levels[1:]]
        boxes = np.concatenate([[_by_column(low), _by_column(high)] for low, high in inner], 1)
        sizes = [-(-len(low) // FANOUT) for low, _ in self._levels[1:]]
        first_node = np.cumsum([0, 0, *sizes])[:-1]
        self._nodes = _Nodes(_by_column(self._rows), self.weights, boxes, first_node)

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self, positions: Ints | slice = slice(None)) -> Floats:
        return self._rows[positions]

    def in_tight_nodes(self, diameter: float, weight: int) -> Flags:
        """Which rows lie in a node of at least that weight, and at most that diameter."""
        found = np.zeros(len(self), bool)
        for level, (low, high) in enumerate(self._levels):
            node = np.arange(len(self)) // FANOUT**level
            tight = np.linalg.norm(high - low, axis=1) <= diameter
            found |= (tight & (np.bincount(node, self.weights) >= weight))[node]
        return found

    def count_within(self, r: float, remaining_k: Ints, queries: Floats) -> Ints:
        """The weight within r of each query, counted up to its `remaining_k`, one at a time."""
        for each in self._rows, queries:
            check_resolution(r, value_range(each).smallest, SMALLEST_DISTANCE)
        queries, remaining_k = read_only(queries), read_only(remaining_k, np.int64)
        counts = np.zeros(len(queries), np.int64)

        def count(span: tuple[int, int]) -> None:
            squared, stack = np.empty(FANOUT), np.empty((FANOUT * len(self._levels), 2), np.int64)
            asked = queries, (r * TIE) ** 2, remaining_k
            count_distances(_count_in_rtree(self._nodes, *asked, *span, squared, stack, counts))

        most = max(1, min(4096, FANOUT * MOST_WORK // self._rows.size))
        in_parallel(count, spans(len(queries), min(64, most), most))
        return np.minimum(counts, remaining_k)


def packing_order(rows: Floats) -> Ints:
    """Sorts by the first column and cuts into slabs, then does so with the next in each slab."""
    order, starts, size = np.arange(len(rows)), np.zeros(len(rows), np.int64), len(rows)
    for column in range(rows.shape[1]):
        if size <= FANOUT:
            break
        values = rows[order, column]
        order = order[np.argsort(starts + (values - values.min()) / (2 * np.ptp(values) or 1))]
        leaves = math.ceil(size / FANOUT)
        slabs = math.ceil(leaves ** (1 / (rows.shape[1] - column)))
        size = FANOUT * math.ceil(leaves / slabs)
        starts += (np.arange(len(rows)) - starts) // size * size
    return order


def _by_column(entries: Floats) -> Floats:
    """[node, column, entry], so that a node's entries are tested together. Padding is far away."""
    padded = np.pad(entries, [(0, -len(entries) % FANOUT), (0, 0)], constant_values=np.inf)
    return np.ascontiguousarray(padded.reshape(-1, FANOUT, entries.shape[1]).transpose(0, 2, 1))


@kernel
def _count_in_rtree(
    nodes: _Nodes,
    queries: Floats,
    limit: float,
    remaining_k: Ints,
    start: int,
    stop: int,
    squared: Floats,
    stack: Ints,
    counts: Ints,
) -> int:
    """Returns the number of rows that the queries were compared with."""
    leaves, weights, boxes, first_node = nodes
    distances = 0
    for query in range(start, stop):
        stack[0, 0], stack[0, 1], waiting = len(first_node) - 1, 0, 1
        while waiting and counts[query] < remaining_k[query]:
            waiting -= 1
            level, node = stack[waiting, 0], stack[waiting, 1]
            for entry in range(FANOUT):
                squared[entry] = 0
            if level == 0:
                for column in range(queries.shape[1]):
                    value = queries[query, column]
                    for entry in range(FANOUT):
                        squared[entry] += (leaves[node, column, entry] - value) ** 2
                held = min(FANOUT, len(weights) - node * FANOUT)
                for entry in range(held):
                    counts[query] += weights[node * FANOUT + entry] * (squared[entry] <= limit)
                distances += held
                continue
            at = first_node[level] + node
            for column in range(queries.shape[1]):
                value = queries[query, column]
                for entry in range(FANOUT):
                    below, above = boxes[0, at, column, entry], boxes[1, at, column, entry]
                    squared[entry] += max(below - value, value - above, 0.0) ** 2
            for entry in range(FANOUT):
                if squared[entry] <= limit and boxes[0, at, 0, entry] < np.inf:
                    stack[waiting, 0], stack[waiting, 1] = level - 1, node * FANOUT + entry
                    waiting += 1
    return distances
