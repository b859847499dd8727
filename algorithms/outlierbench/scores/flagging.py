"""Turns scores into flags."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Flags, Floats
from outlierbench.errors import InputError

# A score within this relative distance of a threshold counts as equal to it.
_SAME = 1e-9


class FlagRule(NamedTuple):
    """Flags the `top` rows, or the share `contamination`, or else the scores above `theta`."""

    theta: float = 0.0
    contamination: float | None = None
    top: int | None = None

    @classmethod
    def top_share(cls, contamination: float | None, top: int | None) -> "FlagRule":
        """For scores that have no natural threshold, the default is the top 1%."""
        return cls(0.0, 0.01 if contamination is None and top is None else contamination, top)

    def how_many(self, rows: int) -> int | None:
        """How many rows to flag, before ties."""
        if self.contamination is not None:
            return math.ceil(self.contamination * rows * (1 - 1e-12))
        if self.top is not None and self.top > rows:
            raise InputError(f"top={self.top} is more than the {rows} rows")
        return self.top

    def threshold_from(self, rows: int, nth_highest: Callable[[int], float]) -> float:
        """The scores above this are flagged.

        Rows tied at a top-N cut are flagged together, unless theirs is the lowest score.
        """
        if (top := self.how_many(rows)) is None:
            return _just_above(self.theta)
        return max(_just_above(nth_highest(rows)), _just_below(nth_highest(top)))

    def threshold(self, scores: Floats) -> float:
        def nth_highest(n: int) -> float:
            if np.isnan(scores).any():
                raise InputError(
                    f"row {np.isnan(scores).argmax()} has the score NaN: the detector may "
                    "have divided by a distance of 0 between repeated rows"
                )
            return float(np.partition(scores, -n)[-n])

        return self.threshold_from(len(scores), nth_highest)

    def flags(self, scores: Floats) -> Flags:
        return scores > self.threshold(scores)


def _just_above(score: float) -> float:
    return score * (1 + math.copysign(_SAME, score))


def _just_below(score: float) -> float:
    return math.nextafter(-_just_above(-score), -math.inf)
