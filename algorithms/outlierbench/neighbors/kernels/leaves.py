"""Runs of consecutive rows, laid out for a filter."""

import math
from typing import Any, NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints, Singles
from outlierbench.neighbors.kernels.jit import inlined, kernel, non_negative
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.system.threads import in_parallel, row_spans

ROUNDING = 2.0**-24  # the relative error of one float32 operation
UNDERFLOW = 1e-32
NO_LIMIT = 1e37  # above every squared distance that a filter sees, and below the padding's infinity
FLOAT32 = -1  # in place of an instruction
_LONGEST_ROW = 2.0**57
_PATTERN_BITS = 63
_ORIGIN_SAMPLE = 63


class Leaves(NamedTuple):
    rows: Floats
    starts: Ints  # leaf i holds rows starts[i] to starts[i + 1]
    blocks: Ints  # and panels blocks[i] to blocks[i + 1]
    # [block, column, lane]: rows minus their leaf's centre, so that float32 keeps the differences
    # between near rows however far from the origin they lie. One more column has squared lengths.
    panels: Singles
    centres: Floats  # the bounding boxes
    halves: Singles
    # Each leaf's part of the gap between a pair's bounds. A filter sees values beyond
    # `largest_value` clipped, which keeps only its lower bounds true, and then this is NO_LIMIT.
    margins: Singles
    origin: Floats  # a typical value of each column, which queries and references must share
    # For wide rows, a bit for each group of columns in which the row differs from the origin.
    patterns: Ints
    clipped: Ints  # and for each group in which it has a value that is clipped
    # These are set by `quantize`, which also replaces the panels.
    instruction: int = FLOAT32
    words: Singles = np.empty((0, 0), np.float32)
    run_words: int = 0
    stretch: float = 1.0

    def __reduce__(self) -> tuple[Any, ...]:
        """The panels are made again, which is quicker than sending them."""
        return _repacked, (self.rows, self.starts, self.origin, self.centres, self.halves)


def _repacked(
    rows: Floats, starts: Ints, origin: Floats, centres: Floats, halves: Singles
) -> Leaves:
    return pack(rows, starts, origin)._replace(centres=centres, halves=halves)


def largest_value(columns: int) -> float:
    """The most that a filter takes, so that no squared distance overflows float32."""
    return _LONGEST_ROW / math.sqrt(columns)


@inlined
def error_share(columns: int) -> float:
    """Bounds the float32 filter's error, as a share of the squared lengths that it adds up.

    Two lengths and a product, of `columns` roundings each, cost three roundings per column. Moving
    rows between centres costs under 32 more.
    """
    return (3 * columns + 32) * ROUNDING


@inlined
def group_width(columns: int) -> int:
    """How many columns share one bit of a pattern."""
    return (columns + _PATTERN_BITS - 1) // _PATTERN_BITS


@inlined
def set_box(leaves: Leaves, node: int, column: int, low: float, high: float) -> None:
    centre = (low + high) / 2
    leaves.centres[node, column] = centre
    leaves.halves[node, column] = max(high - centre, centre - low) * (1 + 8 * ROUNDING)


def blocks_of(starts: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(-(-np.diff(starts) // LANES))])


def pack(rows: Floats, starts: Ints, origin: Floats | None = None, spare_boxes: int = 0) -> Leaves:
    count, columns = len(starts) - 1, rows.shape[1]
    blocks = blocks_of(starts)
    sample = rows[:: -(-len(rows) // _ORIGIN_SAMPLE)]
    if origin is None:
        origin = np.sort(sample, axis=0)[len(sample) // 2].copy()
    is_sparse = columns > _PATTERN_BITS and (sample == origin).mean() > 0.5
    leaves = Leaves(
        rows,
        starts,
        blocks,
        np.empty((blocks[-1], columns + 1, LANES), np.float32),
        np.empty((count + spare_boxes, columns)),
        np.empty((count + spare_boxes, columns), np.float32),
        np.zeros(count, np.float32),
        origin,
        np.zeros(len(rows) if is_sparse else 0, np.int64),
        np.zeros(len(rows) if columns > _PATTERN_BITS else 0, np.int64),
    )
    in_parallel(
        lambda span: _fill(leaves, *span, largest_value(columns), *np.empty((2, columns))),
        row_spans(count, rows.size // count),
    )
    return leaves


@inlined
def _pattern(rows: Floats, row: int, centre: Floats | None, reach: float) -> int:
    """The groups in which a row is beyond `reach` from the `centre`, or from 0."""
    width, pattern = group_width(rows.shape[1]), 0
    for column in range(rows.shape[1]):
        if abs(rows[row, column] - (0.0 if centre is None else centre[column])) > reach:
            pattern |= 1 << column // width
    return pattern


@kernel
def _fill(leaves: Leaves, first: int, last: int, largest: float, low: Floats, high: Floats) -> None:
    rows, panels = leaves.rows, leaves.panels
    columns = rows.shape[1]
    for leaf in range(first, last):
        start, stop = leaves.starts[leaf], leaves.starts[leaf + 1]
        for column in range(columns):
            low[column] = high[column] = rows[start, column]
        for row in range(start, stop):
            for column in range(columns):
                value = rows[non_negative(row), column]
                low[column], high[column] = min(low[column], value), max(high[column], value)
            if len(leaves.patterns):
                leaves.patterns[row] = _pattern(rows, row, leaves.origin, 0.0)
        for column in range(columns):
            if max(high[column], -low[column]) > largest:
                leaves.margins[leaf] = NO_LIMIT
            set_box(leaves, leaf, column, clip(low[column], largest), clip(high[column], largest))
        if len(leaves.clipped) and leaves.margins[leaf]:
            for row in range(start, stop):
                leaves.clipped[row] = _pattern(rows, row, None, largest)
        for block in range(leaves.blocks[leaf], leaves.blocks[leaf + 1]):
            for lane in range(LANES):
                row = start + (block - leaves.blocks[leaf]) * LANES + lane
                length = 0.0 if row < stop else np.inf  # padding is infinitely far
                for column in range(columns):
                    value = clip(rows[min(row, stop - 1), column], largest)
                    value -= leaves.centres[leaf, column]
                    panels[block, column, lane] = value
                    length += value * value
                panels[block, columns, lane] = length * (1 - error_share(columns))
                if row < stop:
                    margin = 4 * error_share(columns) * length
                    leaves.margins[leaf] = max(leaves.margins[leaf], margin)


@inlined
def clip(value: float, largest: float) -> float:
    return max(min(value, largest), -largest)
