"""The kinds of distance. Each is searched as the Euclidean distance between suitable points."""

from typing import Any, Literal

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.errors import InputError

MetricName = Literal["euclidean", "cosine"]


class Metric:
    """The Euclidean distance itself."""

    def points(self, rows: Floats, start: int = 0) -> Floats:
        """What to search in place of the rows. The first has the number `start`."""
        return rows

    def from_euclidean(self, distances: Any) -> Any:
        return distances

    def to_euclidean(self, distances: Any) -> Any:
        return distances


class Cosine(Metric):
    """One minus the cosine of the angle, which is half the squared distance at unit length."""

    def points(self, rows: Floats, start: int = 0) -> Floats:
        largest = np.abs(rows).max(axis=1, keepdims=True)
        if not largest.all():
            raise InputError(
                f"row {start + largest.argmin()} (counting from 0) is all zeros, so it has no "
                "cosine distance: remove it"
            )
        # This makes exact multiples of a row equal to it, and keeps the squares from overflowing.
        points = np.divide(rows, largest, dtype=float)
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        return points

    def from_euclidean(self, distances: Any) -> Any:
        return np.square(distances) / 2

    def to_euclidean(self, distances: Any) -> Any:
        return np.sqrt(np.multiply(distances, 2))


EUCLIDEAN = Metric()
METRICS: dict[str, Metric] = {"euclidean": EUCLIDEAN, "cosine": Cosine()}
