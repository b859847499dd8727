"""Orders rows along a Z-order curve. Z-values are byte strings, as they outgrow any integer."""

import numpy as np
from numpy.typing import NDArray

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels.jit import kernel
from outlierbench.papers.cells import Keys
from outlierbench.system.threads import in_parallel, spans


def z_values(coordinates: NDArray[np.uint32], bits: int) -> Keys:
    """The coordinates' bits interleaved, highest first, and padded with zeros to whole words."""
    words = np.zeros((len(coordinates), -(-bits * coordinates.shape[1] // 64)), np.uint64)
    _interleave(coordinates, bits, words)
    return words.astype(">u8").view(f"S{8 * words.shape[1]}").ravel()


def z_order(rows: Floats, origin: Floats, side: float, bits: int) -> Ints:
    """The order of rows in a cube, with ties in the order given. All columns share one scale."""

    def quantised_values(span: tuple[int, int]) -> Keys:
        steps = (rows[slice(*span)] - origin) * (2**bits / side)
        return z_values(np.clip(steps, 0, 2**bits - 1).astype(np.uint32), bits)

    values = np.concatenate(in_parallel(quantised_values, spans(len(rows), 1024, 4096)))
    return np.argsort(values, kind="stable")


@kernel
def _interleave(coordinates: NDArray[np.uint32], bits: int, words: NDArray[np.uint64]) -> None:
    columns = coordinates.shape[1]
    for row in range(len(coordinates)):
        written = 0
        for bit in range(bits - 1, -1, -1):
            column = 0
            while column < columns:
                run = min(columns - column, 64 - written % 64)
                word, top = np.uint64(0), 63 - written % 64
                for step in range(run):
                    digit = np.uint64(coordinates[row, np.uint64(column + step)] >> bit & 1)
                    word |= digit << np.uint64(top - step)
                words[row, written // 64] |= word
                column, written = column + run, written + run
