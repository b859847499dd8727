"""The filter: which pairs of two leaves can lie within the queries' limits.

A limit is a squared distance. The filter passes every pair within its limit and a few just beyond,
and gives bounds on their squared distances. Only float64 decides a result. The filter
multiplies in float32, or in integers if the leaves are quantized.
"""

from typing import Any, NamedTuple

import numpy as np

from outlierbench.arrays import Ints, Singles
from outlierbench.neighbors.kernels import lanes as v
from outlierbench.neighbors.kernels.dot_products import add_run, as_float32, multiply_add_words
from outlierbench.neighbors.kernels.jit import inlined, non_negative
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.leaves import (
    FLOAT32,
    NO_LIMIT,
    ROUNDING,
    UNDERFLOW,
    Leaves,
    error_share,
)
from outlierbench.neighbors.kernels.quantized import FLOOR, GAP, STEP

TILE_ROWS = 128  # the most rows that a leaf of queries, or of references, may hold
UNKNOWN = np.float32(NO_LIMIT / 2)  # an upper bound above this is none
DONE = -np.inf  # the limit of a query that wants no more rows
ROUND_UP = 1 + 16 * ROUNDING  # keeps a limit above its float64 value, ties included
_QUAD = 4  # queries scanned at once: their sums fill the registers
Quad = tuple[Any, Any, Any, Any]


class Scratch(NamedTuple):
    centre: Singles  # the current box
    half: Singles
    active: Ints  # the lanes of the queries that need the current leaf
    moved: Singles  # their rows minus that leaf's centre, times -2, laid out like panels
    floors: Singles  # their terms of the lower bounds
    errors: Singles  # their part of the gap between a pair's bounds
    sums: Singles  # of each four queries and block in which a pair passed
    hits: Ints  # [hit, 2]: which of those pairs passed, and where they lie
    pairs: Ints  # what passed: query lane * TILE_ROWS + reference lane
    lower_bounds: Singles  # and each pair's lower bound


def new_scratch(columns: int) -> Scratch:
    return Scratch(
        np.empty(columns, np.float32),
        np.empty(columns, np.float32),
        np.empty(TILE_ROWS + _QUAD, np.uint8),
        np.empty(TILE_ROWS * columns, np.float32),
        np.empty(TILE_ROWS, np.float32),
        np.empty(TILE_ROWS, np.float32),
        np.empty(TILE_ROWS**2, np.float32),
        np.empty((TILE_ROWS**2 // (_QUAD * LANES), 2), np.int64),
        np.empty(TILE_ROWS**2, np.uint16),
        np.empty(TILE_ROWS**2, np.float32),
    )


@inlined
def move_box(
    query_leaves: Leaves, query_leaf: int, boxes: Leaves, node: int, scratch: Scratch
) -> None:
    """Moves a node's box to where a leaf of queries is the origin, widened by their rounding."""
    for column in range(query_leaves.rows.shape[1]):
        scratch.centre[column] = (
            boxes.centres[node, column] - query_leaves.centres[query_leaf, column]
        )
        slack = query_leaves.halves[query_leaf, column] * np.float32(4 * ROUNDING)
        scratch.half[column] = boxes.halves[node, column] + slack


@inlined
def box_gaps(query_leaves: Leaves, query_leaf: int, block: int, scratch: Scratch) -> object:
    """Lower bounds on the squared distances from one block of queries to the current box."""
    columns = query_leaves.rows.shape[1]
    panel = (query_leaves.blocks[query_leaf] + block) * (columns + 1) * LANES
    zero = v.repeat(0)
    total = v.repeat(-UNDERFLOW)
    for column in range(columns):
        values = v.load(query_leaves.panels, panel + column * LANES)
        away = v.absolute(v.subtract(values, v.load_repeated(scratch.centre, column)))
        gap = v.maximum(v.subtract(away, v.load_repeated(scratch.half, column)), zero)
        total = v.multiply_add(gap, gap, total)
    return v.multiply(total, v.repeat(1 - error_share(columns)))


@inlined
def activate_queries(
    query_leaves: Leaves, query_leaf: int, block: int, wanted: int, scratch: Scratch, active: int
) -> int:
    """Prepares the `wanted` lanes of a block for the current leaf. Returns the active count."""
    depth = query_leaves.panels.shape[1]
    panel = (query_leaves.blocks[query_leaf] + block) * depth * LANES
    if query_leaves.instruction == FLOAT32:
        floors, gaps = _move_queries(query_leaves, panel, block, scratch)
    else:
        floors = v.load(query_leaves.panels, panel + (depth + FLOOR) * LANES)
        gaps = v.load(query_leaves.panels, panel + (depth + GAP) * LANES)
    v.store(scratch.floors, block * LANES, floors)
    v.store(scratch.errors, block * LANES, v.add(gaps, v.repeat(query_leaves.margins[query_leaf])))
    while wanted:
        scratch.active[active] = block * LANES + v.lowest_bit(wanted)
        active += 1
        wanted &= wanted - 1
    return active


@inlined
def _move_queries(
    query_leaves: Leaves, panel: int, block: int, scratch: Scratch
) -> tuple[object, object]:
    """Moves a block to the current leaf's centre. Returns its terms of the bounds."""
    columns = query_leaves.rows.shape[1]
    length = v.repeat(0)
    for column in range(columns):
        values = v.load(query_leaves.panels, panel + column * LANES)
        value = v.subtract(values, v.load_repeated(scratch.centre, column))
        length = v.multiply_add(value, value, length)
        v.store(scratch.moved, (block * columns + column) * LANES, v.multiply(value, v.repeat(-2)))
    lengths = v.add(length, v.load(query_leaves.panels, panel + columns * LANES))
    error = v.multiply_add(lengths, v.repeat(error_share(columns)), v.repeat(UNDERFLOW))
    return v.subtract(length, error), v.add(error, error)


@inlined
def upper_bound(
    low: float, lane: int, leaves: Leaves, leaf: int, other: int, scratch: Scratch
) -> float:
    """For a pair that passed. It is above UNKNOWN where the filter can tell none."""
    high = low + scratch.errors[lane] + leaves.margins[leaf]
    if leaves.instruction == FLOAT32:
        return high
    row, last = non_negative(leaves.starts[leaf] + other), non_negative(leaves.words.shape[1] + GAP)
    return (high + leaves.words[row, last]) * np.float32(leaves.stretch)


@inlined
def _float32_sums(leaves: Leaves, block: int, lanes: Quad, moved: Singles) -> Quad:
    """The squared distances of four queries from a block, less the queries' own terms."""
    columns = leaves.rows.shape[1]
    at_a, at_b = _moved_at(lanes[0], columns), _moved_at(lanes[1], columns)
    at_c, at_d = _moved_at(lanes[2], columns), _moved_at(lanes[3], columns)
    panel = block * (columns + 1) * LANES
    a = b = c = d = v.load(leaves.panels, panel + columns * LANES)
    for column in range(columns):
        step = column * LANES
        values = v.load(leaves.panels, panel + step)
        a = v.multiply_add(values, v.load_repeated(moved, at_a + step), a)
        b = v.multiply_add(values, v.load_repeated(moved, at_b + step), b)
        c = v.multiply_add(values, v.load_repeated(moved, at_c + step), c)
        d = v.multiply_add(values, v.load_repeated(moved, at_d + step), d)
    return a, b, c, d


@inlined
def _integer_sums(
    which: int, leaves: Leaves, block: int, lanes: Quad, words: Singles, start: int
) -> Quad:
    """The same for quantized leaves, where the queries' `words` begin at row `start`."""
    depth = leaves.panels.shape[1]
    at = (
        (start + lanes[0]) * depth,
        (start + lanes[1]) * depth,
        (start + lanes[2]) * depth,
        (start + lanes[3]) * depth,
    )
    zero, end = v.repeat(0), (block + 1) * depth * LANES
    totals = _add_run(which, leaves, block, 0, words, at, (zero, zero, zero, zero))
    first = leaves.run_words + 1
    while first < depth + STEP:
        totals = _add_run(which, leaves, block, first, words, at, totals)
        first += leaves.run_words + 1
    steps = v.multiply(v.load(leaves.panels, end + STEP * LANES), v.repeat(-1))
    floors = v.load(leaves.panels, end + FLOOR * LANES)
    return (
        _scaled(totals[0], steps, words, at[0] + depth, floors),
        _scaled(totals[1], steps, words, at[1] + depth, floors),
        _scaled(totals[2], steps, words, at[2] + depth, floors),
        _scaled(totals[3], steps, words, at[3] + depth, floors),
    )


@inlined
def _add_run(
    which: int, leaves: Leaves, block: int, first: int, words: Singles, at: Quad, totals: Quad
) -> Quad:
    depth = leaves.panels.shape[1]
    panel = block * depth * LANES
    a = b = c = d = v.load(leaves.panels, panel + first * LANES)
    for word in range(first + 1, min(first + 1 + leaves.run_words, depth + STEP)):
        values = v.load(leaves.panels, panel + word * LANES)
        a = multiply_add_words(which, v.load_repeated(words, at[0] + word), values, a)
        b = multiply_add_words(which, v.load_repeated(words, at[1] + word), values, b)
        c = multiply_add_words(which, v.load_repeated(words, at[2] + word), values, c)
        d = multiply_add_words(which, v.load_repeated(words, at[3] + word), values, d)
    return (
        add_run(which, a, totals[0]),
        add_run(which, b, totals[1]),
        add_run(which, c, totals[2]),
        add_run(which, d, totals[3]),
    )


@inlined
def _scaled(totals: object, steps: object, words: Singles, end: int, floors: object) -> object:
    products = v.multiply(as_float32(totals), steps)
    return v.multiply_add(products, v.load_repeated(words, end + STEP), floors)


@inlined
def scan(
    query_leaves: Leaves,
    query_leaf: int,
    leaves: Leaves,
    leaf: int,
    active: int,
    limits: Singles,
    first: int,
    other_first: int | None,
    scratch: Scratch,
) -> int:
    """Lists the pairs that pass, and returns their number.

    The queries' limits start at `limits[first]`. With `other_first`, the leaf's own rows have
    limits too, and a pair passes within either.
    """
    words, start = query_leaves.words, query_leaves.starts[query_leaf]
    given = words, start, leaves, leaf, active, limits, first, other_first, scratch
    # Each call has a constant, and so becomes a loop of its own with no test inside.
    if leaves.instruction == 0:
        hits = _scan(0, *given)
    elif leaves.instruction == 1:
        hits = _scan(1, *given)
    else:
        hits = _scan(FLOAT32, *given)
    return _list_pairs(hits, scratch)


@inlined
def _scan(
    which: int,
    words: Singles,
    start: int,
    leaves: Leaves,
    leaf: int,
    active: int,
    limits: Singles,
    first: int,
    other_first: int | None,
    scratch: Scratch,
) -> int:
    listed, first_block = scratch.active, leaves.blocks[leaf]
    for spare in range(active, active + _QUAD - 1):
        listed[spare] = listed[active - 1]
    hits = 0
    for quad in range(0, active, _QUAD):
        a, b, c, d = lanes = listed[quad], listed[quad + 1], listed[quad + 2], listed[quad + 3]
        real = 0x1111111111111111 * ((1 << min(active - quad, _QUAD)) - 1)
        for block in range(leaves.blocks[leaf + 1] - first_block):
            if which == FLOAT32:
                sums = _float32_sums(leaves, first_block + block, lanes, scratch.moved)
            else:
                sums = _integer_sums(which, leaves, first_block + block, lanes, words, start)
            passed = real & v.at_most_of_four(
                sums,
                (
                    _room(limits, first, a, other_first, block, scratch),
                    _room(limits, first, b, other_first, block, scratch),
                    _room(limits, first, c, other_first, block, scratch),
                    _room(limits, first, d, other_first, block, scratch),
                ),
            )
            # No branch could be predicted here, so all is stored, and overwritten if none passed.
            at = hits * _QUAD * LANES
            v.store(scratch.sums, at, sums[0])
            v.store(scratch.sums, at + LANES, sums[1])
            v.store(scratch.sums, at + 2 * LANES, sums[2])
            v.store(scratch.sums, at + 3 * LANES, sums[3])
            scratch.hits[hits, 0], scratch.hits[hits, 1] = passed, quad * TILE_ROWS + block * LANES
            hits = non_negative(hits + (passed != 0))
    return hits


@inlined
def _list_pairs(hits: int, scratch: Scratch) -> int:
    found = 0
    for hit in range(hits):
        passed, place = scratch.hits[hit, 0], non_negative(scratch.hits[hit, 1])
        quad, first = place // TILE_ROWS, place % TILE_ROWS
        while passed:
            bit = non_negative(v.lowest_bit(passed))
            lane, other = scratch.active[quad + bit % _QUAD], bit // _QUAD
            scratch.pairs[found] = lane * TILE_ROWS + first + other
            low = scratch.sums[(non_negative(hit) * _QUAD + bit % _QUAD) * LANES + other]
            scratch.lower_bounds[found] = low + scratch.floors[lane]
            found = non_negative(found + 1)
            passed &= passed - 1
    return found


@inlined
def work_of(blocks: int, passed: int, columns: int) -> int:
    """Roughly the steps for scanning one query against so many blocks, and for what passed."""
    return blocks * columns + passed * (columns + 32)


@inlined
def _moved_at(lane: int, columns: int) -> int:
    return lane // LANES * columns * LANES + lane % LANES


@inlined
def _room(
    limits: Singles, first: int, lane: int, other_first: int | None, block: int, scratch: Scratch
) -> object:
    """What a query's own squared length leaves of the limits of its pairs."""
    limit = v.load_repeated(limits, first + lane)
    if other_first is not None:
        limit = v.maximum(limit, v.load(limits, other_first + block * LANES))
    return v.subtract(limit, v.load_repeated(scratch.floors, lane))
