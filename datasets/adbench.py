"""One of ADBench's labelled datasets, with its columns as they are published."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from outlierbench.arrays import Flags, Floats


def parts(source: Path | None, name: str) -> Iterator[tuple[Floats, Flags]]:
    if source is None:
        yield _stand_in(name)
    else:
        with np.load(source) as arrays:
            yield arrays["X"].astype(float), arrays["y"] == 1


def _stand_in(name: str) -> tuple[Floats, Flags]:
    """Three clusters of different spreads, whose outliers stray further. Each name has its own."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    rows, columns = rng.integers(400, 1200), rng.integers(4, 12)
    cluster, outlier = rng.integers(0, 3, rows), rng.random(rows) < 0.05
    spread = rng.uniform(0.3, 1.5, 3)[cluster] * np.where(outlier, rng.uniform(1.5, 3), 1)
    centres = rng.normal(0, 3, (3, columns))
    return centres[cluster] + spread[:, None] * rng.normal(size=(rows, columns)), outlier
