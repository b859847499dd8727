"""Sort keys that order rows along one direction."""

import numpy as np
from numpy.typing import NDArray

from outlierbench.arrays import Floats
from outlierbench.neighbors.kernels.jit import kernel, read_only
from outlierbench.system.threads import in_parallel, row_spans

SortKeys = NDArray[np.uint64]


def projection_keys(rows: Floats, origin: Floats, direction: Floats) -> SortKeys:
    """The whole part of each row's projection from `origin` in the upper 32 bits, and its number.

    The projections must be from 0 to under 2³².
    """
    keys, shape = np.empty(len(rows), np.uint64), rows.shape[1:]
    arrays = read_only(rows), read_only(origin).reshape(shape), read_only(direction).reshape(shape)
    in_parallel(lambda span: _project(*arrays, *span, keys), row_spans(*rows.shape))
    return keys


@kernel
def _project(
    rows: Floats, origin: Floats, direction: Floats, start: int, stop: int, keys: SortKeys
) -> None:
    for row in range(start, stop):
        total = 0.0
        for column in range(rows.shape[1]):
            # max keeps the compiler from multiplying out, which would cancel digits.
            total += max(rows[row, column] - origin[column], 0.0) * direction[column]
        keys[row] = np.uint64(total) << np.uint64(32) | np.uint64(row)
