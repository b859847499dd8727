"""Builds the k-d tree: orders the rows into leaves, and boxes the nodes above them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels.distance import squared_distance
from outlierbench.neighbors.kernels.jit import inlined, kernel, non_negative, read_only
from outlierbench.neighbors.kernels.leaves import Leaves, largest_value, pack, set_box
from outlierbench.system.threads import in_parallel, row_spans, thread_count

LEAF_ROWS = 64
_SAMPLE_ROWS = 64
_FEW_ROWS = 8
_MOST_PEELS = 12  # cuts in a row that take off only a few rows
_STRETCHED = 1024  # a ratio of squared distances


class Tree(NamedTuple):
    """Nodes are numbered leaves first. The inner node, or fork, i separates leaves i and i + 1."""

    leaves: Leaves  # its boxes go on to cover the forks
    root: int
    children: Ints  # [fork, side]
    axes: Ints
    cuts: Floats  # a fork's left side has the rows at or below its cut


class _Splits(NamedTuple):
    """At each position of the row order where a node was split: how deep, and by what."""

    depths: Ints  # 0 where there is no split
    axes: Ints
    cuts: Floats


def build(
    rows: Floats, chosen: Ints, scale: float, spatial: bool = True, origin: Floats | None = None
) -> tuple[Tree, Ints]:
    """A tree of `rows[chosen] * scale`, and `chosen` in the tree's order.

    Unless `spatial`, the rows keep their order. A tree of queries takes the `origin` of theirs.
    """
    rows, order = read_only(rows), chosen.astype(np.int32)
    count = len(order)
    splits = _Splits(np.zeros(count + 1, np.int32), np.zeros(count, np.int32), np.zeros(count))
    if spatial:
        _split_spatially(rows, order, splits)
        # As the filter sees it, a row that is clipped must stay on its side of a cut.
        largest = 0.99 * largest_value(rows.shape[1]) / scale
        splits.cuts.clip(-largest, largest, out=splits.cuts)
    else:
        splits.depths[LEAF_ROWS:count:LEAF_ROWS] = np.arange(1, -(-count // LEAF_ROWS))
        splits.cuts[:] = np.inf
    borders = np.flatnonzero(splits.depths)
    ordered = np.empty((count, rows.shape[1]))
    in_parallel(
        lambda span: _gather(rows, order, scale, ordered, *span), row_spans(count, rows.shape[1])
    )
    leaves = pack(ordered, np.concatenate([[0], borders, [count]]), origin, len(borders))
    children = np.empty((len(borders), 2), np.int64)
    root = _link(leaves, splits.depths[borders], children, np.empty(len(borders), np.int64))
    return Tree(leaves, root, children, splits.axes[borders], splits.cuts[borders] * scale), order


def thinned(tree: Tree, step: int) -> Tree:
    """One in every `step` rows, spread evenly over space."""
    rows = tree.leaves.rows
    return build(rows, np.arange(0, len(rows), step), 1.0, False, tree.leaves.origin)[0]


def _split_spatially(rows: Floats, order: Ints, splits: _Splits) -> None:
    spare = np.empty_like(order)

    def split(span: tuple[int, int], largest: int = LEAF_ROWS, depth: int = 1 << 20) -> None:
        box, stack = np.empty((2, rows.shape[1] + LEAF_ROWS)), np.empty((64, 4), np.int64)
        _split(rows, order, spare, splits, *span, largest, depth, box, stack)

    # One thread cuts the subtrees apart, then all share them.
    split((0, len(order)), max(2048, len(order) // (2 * thread_count())), 1)
    subtrees = list(pairwise([0, *np.flatnonzero(splits.depths).tolist(), len(order)]))
    in_parallel(split, sorted(subtrees, key=lambda span: span[0] - span[1]))


@inlined
def _choose_cut(rows: Floats, order: Ints, start: int, stop: int, box: Floats) -> tuple[int, float]:
    """The middle of the widest axis of a sample. On skewed columns it beats the median by far."""
    columns = rows.shape[1]
    for column in range(columns):
        box[0, column], box[1, column] = np.inf, -np.inf
    for position in range(start, stop, max(1, (stop - start) // _SAMPLE_ROWS)):
        row = order[position]
        for column in range(columns):
            box[0, column] = min(box[0, column], rows[row, column])
            box[1, column] = max(box[1, column], rows[row, column])
    axis = 0
    for column in range(columns):
        if box[1, column] - box[0, column] > box[1, axis] - box[0, axis]:
            axis = column
    middle = (box[0, axis] + box[1, axis]) / 2
    return axis, middle if middle < box[1, axis] else box[0, axis]


@inlined
def _is_stretched(rows: Floats, order: Ints, start: int, stop: int, steps: Floats) -> bool:
    """Whether a leaf would hold a row far from its others, which would cost them all precision."""
    longest, short = 0.0, 0
    for place in range(stop - start - 1):
        steps[place] = squared_distance(rows, order[start + place], rows, order[start + place + 1])
        longest = max(longest, steps[place])
    for place in range(stop - start - 1):
        short += steps[place] * _STRETCHED < longest
    return 3 * short >= max(stop - start, _FEW_ROWS)


@kernel
def _split(
    rows: Floats,
    order: Ints,
    spare: Ints,
    splits: _Splits,
    start: int,
    stop: int,
    largest: int,
    depth: int,
    box: Floats,
    stack: Ints,
) -> None:
    waiting = peels = 0
    while True:
        if stop - start <= largest and not (
            largest == LEAF_ROWS and _is_stretched(rows, order, start, stop, box[0])
        ):
            if not waiting:
                return
            waiting -= 1
            start, stop, depth, peels = stack[waiting]
            continue
        axis, cut = _choose_cut(rows, order, start, stop, box)
        left = right = start
        for position in range(start, stop):
            row = non_negative(order[non_negative(position)])
            order[non_negative(left)] = spare[non_negative(right)] = row
            above = rows[row, axis] > cut
            left += 1 - above
            right += above
        for position in range(start, right):
            order[left + position - start] = spare[position]
        peels = peels + 1 if min(left - start, stop - left) < _FEW_ROWS else 0
        # Any split will do for copies, and for sparse rows, which come off one at a time.
        if left == stop or (peels > _MOST_PEELS and stop - start > LEAF_ROWS):
            left = (start + stop) // 2
        splits.depths[left], splits.axes[left], splits.cuts[left] = depth, axis, cut
        depth += 1
        # The larger side waits, which keeps the stack logarithmic.
        if left - start < stop - left:
            stack[waiting, 0], stack[waiting, 1], stop = left, stop, left
        else:
            stack[waiting, 0], stack[waiting, 1], start = start, left, left
        stack[waiting, 2], stack[waiting, 3] = depth, peels
        waiting += 1


@kernel
def _gather(rows: Floats, order: Ints, scale: float, out: Floats, start: int, stop: int) -> None:
    for position in range(start, stop):
        for column in range(rows.shape[1]):
            out[position, column] = rows[order[position], column] * scale


@kernel
def _link(leaves: Leaves, depths: Ints, children: Ints, stack: Ints) -> int:
    """Joins the leaves, deepest fork first, and returns the root."""
    forks = len(depths)
    waiting = node = 0
    for leaf in range(forks + 1):
        node = leaf
        while waiting and (leaf == forks or depths[stack[waiting - 1]] > depths[leaf]):
            waiting -= 1
            fork = stack[waiting]
            left, right = children[fork, 0], node
            children[fork, 1], node = right, forks + 1 + fork
            for column in range(leaves.rows.shape[1]):
                a, b = leaves.centres[left, column], leaves.centres[right, column]
                # The margin covers rounding in the sums below.
                reach_a = leaves.halves[left, column] + abs(a) * 1e-15
                reach_b = leaves.halves[right, column] + abs(b) * 1e-15
                low, high = min(a - reach_a, b - reach_b), max(a + reach_a, b + reach_b)
                set_box(leaves, node, column, low, high)
        if leaf < forks:
            children[leaf, 0], stack[waiting] = node, leaf
            waiting += 1
    return node
