"""The 22 cepstral coefficients of Anuran Calls."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from outlierbench.arrays import Floats


def parts(source: Path | None) -> Iterator[tuple[Floats, None]]:
    yield pd.read_csv(source, usecols=range(22)).to_numpy() if source else _stand_in(), None


def _stand_in() -> Floats:
    """Ten clusters of unequal spread."""
    rng = np.random.default_rng(0)
    species = rng.integers(0, 10, 3000)
    spreads = rng.uniform(0.02, 0.1, (10, 22))[species] * rng.lognormal(0, 0.3, (3000, 1))
    return rng.normal(0, 0.2, (10, 22))[species] + rng.normal(0, spreads)
