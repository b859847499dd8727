"""GODA's clusters: centres uniform in [0, 10000], with about 1,000 Gaussian rows around each."""

from collections.abc import Iterator

import numpy as np
from outlierbench.arrays import Singles
from scipy import optimize, stats

_CLUSTER_ROWS = 1000
_PART_ROWS = 2_000_000
# The paper's defaults, and the deviation that makes about 2% of the rows outliers at them.
_COLUMNS, _K, _R, _DEVIATION = 10, 50, 16, 4.0


def parts(
    rows: int, columns: int = _COLUMNS, sample: int = 0, deviation: float = _DEVIATION
) -> Iterator[tuple[Singles, None]]:
    """`deviation` is that in 10 columns. In others, it is what keeps the share of outliers."""
    rng = np.random.default_rng(sample)
    centres = rng.uniform(0, 10_000, (max(1, round(rows / _CLUSTER_ROWS)), columns))
    spread = same_outliers(columns, deviation)
    for start in range(0, rows, _PART_ROWS):
        chosen = centres[rng.integers(len(centres), size=min(_PART_ROWS, rows - start))]
        yield rng.normal(chosen, spread).astype(np.float32), None


def same_outliers(columns: int, deviation: float) -> float:
    """The deviation that keeps the share of outliers as it is in 10 columns.

    The squared distances from a row to its cluster's rows follow a noncentral chi-square, and the
    row is an outlier when under k / 1,000 of that lies within r.
    """
    enough = _K / _CLUSTER_ROWS
    edge = optimize.brentq(
        lambda far: stats.ncx2.cdf((_R / deviation) ** 2, _COLUMNS, far) - enough, 0, 1000
    )
    same_edge = stats.chi2.isf(stats.chi2.sf(edge, _COLUMNS), columns)
    return float(_R / np.sqrt(stats.ncx2.ppf(enough, columns, same_edge)))
