"""Rows rounded to small integers, whose products are exact and several times cheaper.

Each row, less the origin, is rounded to whole multiples of its own step. That moves it by a known
length e. If D is the distance between two rounded rows and d the true one, the triangle inequality
gives |d - D| <= e1 + e2. For any t between 0 and 1, 2 x y <= t x² + y² / t then gives

    (1 - t) D² - E  <=  d²  <=  (1 + t) (D² + E),    where E = 2 (e1² + e2²) / t.

So each bound is one term for each row, and a multiple of their integer product. The bounds are
closest at t = (e1 + e2) / d.
"""

from typing import Any, NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels.dot_products import INSTRUCTIONS, Instruction
from outlierbench.neighbors.kernels.jit import inlined, kernel, non_negative
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.leaves import (
    NO_LIMIT,
    ROUNDING,
    UNDERFLOW,
    Leaves,
    blocks_of,
    clip,
    largest_value,
)
from outlierbench.system.threads import in_parallel, row_spans

# A row is stored as runs of words, each after the sums at which its products start. Three float32
# follow: the row's step, its term of the lower bound, and its part of the gap to the upper bound.
STEP, FLOOR, GAP = range(-3, 0)
# The float32 steps after the product are fewer than 16, on terms of up to twice a squared length.
_FLOAT32_SHARE = 32 * ROUNDING


class Quantizer(NamedTuple):
    instruction: int  # its place in INSTRUCTIONS
    t: float


def expected_errors(
    rows: Floats, origin: Floats, instruction: Instruction
) -> tuple[Floats, Floats]:
    """About how far rounding would move each row, and the error that float32 adds to a square."""
    largest = largest_value(rows.shape[1])
    moved = rows.clip(-largest, largest) - origin.clip(-largest, largest)
    squares, sums = np.square(moved), instruction.sum_of_column(rows.shape[1])
    longer = np.array([np.bincount(sums, row).max() for row in squares])
    steps = np.maximum(
        np.abs(moved).max(axis=1) / instruction.largest,
        np.sqrt(longer) / instruction.longest(rows.shape[1]),
    )
    errors = steps * np.sqrt(np.count_nonzero(moved, axis=1) / 12)
    return errors, squares.sum(axis=1) * _FLOAT32_SHARE


def quantize(leaves: Leaves, starts: Ints, columns: Ints, quantizer: Quantizer) -> Leaves:
    """The same rows in leaves that begin at `starts`, for the integer filter. No box is kept.

    It reads only the `columns`, so the others must have one value in all rows and queries.
    """
    instruction, count = INSTRUCTIONS[quantizer.instruction], len(columns)
    blocks, run_words = blocks_of(starts), instruction.run_words(count)
    words = -(-count * instruction.bits // 32)
    words += -(-words // run_words) + 3
    leaves = leaves._replace(
        starts=starts,
        blocks=blocks,
        panels=np.empty((blocks[-1], words, LANES), np.float32),
        margins=np.zeros(len(starts) - 1, np.float32),
        instruction=quantizer.instruction,
        words=np.empty((len(leaves.rows), words), np.float32),
        run_words=run_words,
        stretch=(1 + quantizer.t) / (1 - quantizer.t),
    )
    largest = largest_value(leaves.rows.shape[1])
    rule = _Rule(
        columns,
        leaves.origin[columns].clip(-largest, largest),
        largest,
        quantizer.t,
        instruction.largest,
        instruction.longest(count),
        (instruction.sum_of_column(count) % 2 == 0).astype(float),
        instruction.offset,
        instruction.bits,
        instruction.sum_bits,
        run_words * 32 // instruction.bits,
    )
    panel_bits: Any = leaves.panels.view(np.uint32)
    word_bits: Any = leaves.words.view(np.uint32)

    def fill(span: tuple[int, int]) -> None:
        moved, integers = np.empty(count), np.zeros(count + 3, np.int32)
        _fill(leaves, *span, rule, panel_bits, word_bits, moved, integers)

    in_parallel(fill, row_spans(len(starts) - 1, leaves.rows.size // (len(starts) - 1)))
    return leaves


class _Rule(NamedTuple):
    columns: Ints
    origin: Floats
    largest_value: float
    t: float
    largest_integer: int
    longest: float
    in_first_sum: Floats
    offset: int
    bits: int
    sum_bits: int
    run_columns: int


@inlined
def _move(rows: Floats, row: int, rule: _Rule, moved: Floats) -> bool:
    """Takes a row's columns, less the origin. Returns whether any was clipped."""
    if len(moved) == rows.shape[1]:
        for place in range(len(moved)):
            moved[place] = rows[row, place]
    else:
        for place in range(len(moved)):
            moved[place] = rows[row, non_negative(rule.columns[place])]
    clipped = 0
    for place in range(len(moved)):
        clipped += abs(moved[place]) > rule.largest_value
        moved[place] = clip(moved[place], rule.largest_value) - rule.origin[place]
    return clipped > 0


@inlined
def _least_step(moved: Floats, rule: _Rule) -> float:
    """The finest at which neither an integer nor a sum overflows. A tiny row is rounded to 0."""
    largest = longest = 0.0
    for start in range(0, len(moved), rule.run_columns):
        first = second = 0.0
        for place in range(non_negative(start), min(start + rule.run_columns, len(moved))):
            square = moved[non_negative(place)] ** 2
            first += square * rule.in_first_sum[non_negative(place)]
            second += square * (1 - rule.in_first_sum[non_negative(place)])
        longest = max(longest, first, second)
    # No value is longer than its part of the row, so the largest may not matter.
    if rule.largest_integer < rule.longest:
        for place in range(len(moved)):
            largest = max(largest, abs(moved[place]))
    return max(largest / rule.largest_integer, np.sqrt(longest) / rule.longest, UNDERFLOW)


@inlined
def _round(moved: Floats, step: float, integers: Ints) -> tuple[float, float, float]:
    """Fills `integers`. Returns the step that fits them best, the squared length and error."""
    squares = product = error = 0.0
    for place in range(len(moved)):
        whole = np.rint(moved[place] / step)
        integers[place] = np.int32(whole)
        squares += whole * whole
        product += whole * moved[place]
    step = product / max(squares, 1.0)
    for place in range(len(moved)):
        error += (moved[place] - integers[place] * step) ** 2
    return step, squares * step * step, error


@inlined
def _write_words(bits: int, integers: Ints, rule: _Rule, plain: Ints, for_query: Ints) -> None:
    """Packs the integers. Each run starts at the sums that take away what the offset adds."""
    per_word, mask = 32 // bits, (1 << bits) - 1
    at = 0
    for start in range(0, len(rule.columns), rule.run_columns):
        words = (min(rule.run_columns, len(rule.columns) - start) + per_word - 1) // per_word
        first = second = 0
        for word in range(words):
            packed = with_offset = 0
            for part in range(per_word):
                integer = integers[non_negative(start + word * per_word + part)]
                packed |= (integer & mask) << part * bits
                with_offset |= (integer + rule.offset & mask) << part * bits
                first += integer if part * bits < rule.sum_bits else 0
                second += 0 if part * bits < rule.sum_bits else integer
            place = non_negative(at + 1 + word)
            plain[place], for_query[place] = packed, with_offset
        low = -rule.offset * first & (1 << rule.sum_bits) - 1
        plain[at] = low | -rule.offset * second << rule.sum_bits
        at += 1 + words


@kernel
def _fill(
    leaves: Leaves,
    first: int,
    last: int,
    rule: _Rule,
    panel_bits: Ints,
    word_bits: Ints,
    moved: Floats,
    integers: Ints,
) -> None:
    words = leaves.words.shape[1]
    for leaf in range(first, last):
        start, stop = leaves.starts[leaf], leaves.starts[leaf + 1]
        for place in range((leaves.blocks[leaf + 1] - leaves.blocks[leaf]) * LANES):
            row, lane = non_negative(min(start + place, stop - 1)), place % LANES
            block = non_negative(leaves.blocks[leaf] + place // LANES)
            clipped = _move(leaves.rows, row, rule, moved)
            step, squares, error = _round(moved, _least_step(moved, rule), integers)
            if rule.bits == 8:  # a constant lets the compiler unroll
                _write_words(8, integers, rule, panel_bits[block, :, lane], word_bits[row])
            else:
                _write_words(16, integers, rule, panel_bits[block, :, lane], word_bits[row])
            slack = min(2 * error / rule.t, NO_LIMIT / 8) + squares * _FLOAT32_SHARE + UNDERFLOW
            leaves.words[row, words + STEP] = step * np.sqrt(2 * (1 - rule.t))
            leaves.words[row, words + FLOOR] = (1 - rule.t) * squares - slack
            leaves.words[row, words + GAP] = NO_LIMIT if clipped else 2 * slack
            for word in range(words + STEP, words):
                leaves.panels[block, word, lane] = leaves.words[row, word]
            if start + place >= stop:
                leaves.panels[block, words + FLOOR, lane] = np.inf
