"""Covertype's ten quantitative columns, each scaled to [0, 100]."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from outlierbench.arrays import Floats
from outlierbench.tables.scaling import scaled


def parts(source: Path | None, rows: int | None = None) -> Iterator[tuple[Floats, None]]:
    """`rows` takes a sample in the file's order. To keep the share of outliers, lower k as much."""
    table = (
        pd.read_csv(source, header=None, usecols=range(10)).to_numpy() if source else _stand_in()
    )
    chosen = np.sort(np.random.default_rng(0).permutation(len(table))[:rows])
    yield scaled(table, "minmax")[chosen] * 100, None


def _stand_in() -> Floats:
    """Correlated columns, dense enough that most rows have 50 others within 16."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(8000, 3)) @ rng.normal(size=(3, 10)) + rng.normal(0, 0.1, (8000, 10))
