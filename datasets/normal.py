"""Standard normal rows: WKNNOM-MR's D and S sets."""

from collections.abc import Iterator

import numpy as np
from outlierbench.arrays import Floats

_PART_ROWS = 250_000


def parts(rows: int, columns: int, sample: int = 0) -> Iterator[tuple[Floats, None]]:
    rng = np.random.default_rng(sample)
    for start in range(0, rows, _PART_ROWS):
        yield rng.normal(size=(min(_PART_ROWS, rows - start), columns)), None
