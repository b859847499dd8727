"""Puts columns on one scale. It is done to the whole table, before any partitioning."""

from typing import Any

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.checks.parameters import one_of

SCALE = one_of("how each column is rescaled first", "none", "standard", "minmax")


def shift_and_spread(how: str, low: Any, high: Any, mean: Any, deviation: Any) -> tuple[Any, Any]:
    """What to subtract from each column, and divide it by. A constant column stays constant."""
    shift, spread = (mean, deviation) if how == "standard" else (low, np.subtract(high, low))
    return shift, np.where(np.greater(high, low), spread, 1.0)


def scaled(rows: Floats, how: str) -> Floats:
    """`standard` gives each column mean 0 and deviation 1, and `minmax` the range 0 to 1."""
    SCALE.checked("scale", how)
    if how == "none":
        return rows
    rows = np.asarray(rows, float)
    moments = rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0), rows.std(axis=0)
    shift, spread = shift_and_spread(how, *moments)
    return (rows - shift) / spread
