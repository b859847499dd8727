"""Finds repeated rows, so that each is searched once and counted by its weight."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels.jit import inlined, kernel, read_only
from outlierbench.system.threads import in_parallel, row_spans

Words = NDArray[np.uint64]


class Copies(NamedTuple):
    first: Ints  # for each distinct row, where it first appears
    inverse: Ints  # for each row, which distinct row it is
    weights: Ints  # for each distinct row, how often it occurs, or the sum of the given weights


def find_copies(rows: Floats, weights: Ints | None = None) -> Copies:
    rows = read_only(rows)
    hashes = np.empty(len(rows), np.uint64)
    words = rows.view(np.uint64)
    in_parallel(lambda span: _hash_rows(words, hashes, *span), row_spans(*rows.shape))
    table = np.full(1 << (2 * len(rows)).bit_length(), -1, np.int32)
    first, inverse = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    first = first[: _number_distinct_rows(rows, hashes, table, first, inverse)]
    return Copies(
        first, inverse, np.bincount(inverse, weights, len(first)).astype(np.int64, copy=False)
    )


@kernel
def _hash_rows(words: Words, hashes: Words, start: int, stop: int) -> None:
    for row in range(start, stop):
        total = np.uint64(0)
        for column in range(words.shape[1]):
            word = words[row, column]
            # 0.0 and -0.0 are equal, and differ only in the top bit.
            word = word if word << np.uint64(1) else np.uint64(0)
            total += _mixed(_mixed(word) + np.uint64(column))
        hashes[row] = total


@inlined
def _mixed(word: np.uint64) -> np.uint64:
    word = (word ^ word >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return word ^ word >> np.uint64(29)


@kernel
def _number_distinct_rows(
    rows: Floats, hashes: Words, table: Ints, first: Ints, inverse: Ints
) -> int:
    wrap = len(table) - 1
    distinct = 0
    for row in range(len(rows)):
        slot = np.int64(hashes[row] >> np.uint64(16)) & wrap
        while table[slot] >= 0:
            other = table[slot]
            if hashes[other] == hashes[row]:
                differences = 0
                for column in range(rows.shape[1]):
                    differences += rows[row, column] != rows[other, column]
                if differences == 0:
                    break
            slot = (slot + 1) & wrap
        if table[slot] < 0:
            table[slot], first[distinct], inverse[row] = row, row, distinct
            distinct += 1
        else:
            inverse[row] = inverse[table[slot]]
    return distinct
