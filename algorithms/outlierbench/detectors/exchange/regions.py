"""Cuts space into boxes of about equally many rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors import TIE
from outlierbench.neighbors.distance_metrics import EUCLIDEAN, Metric
from outlierbench.neighbors.rounding import rounding_error

# Ranks the axes for a cut, best highest, from a sample of the box's rows and the cut's depth.
Preference = Callable[[Floats, int], Floats]

_IMBALANCE = 0.05
# Just off the middle of a gap, where a round value that the sample missed could lie.
_PLACE_IN_GAP = 0.5 + 2**0.5 / 1e4


def widest_first(sample: Floats, depth: int) -> Floats:
    """The wider an axis, the fewer rows lie near its cut. Quantiles ignore far outliers."""
    low, high = np.quantile(sample, [0.1, 0.9], axis=0)
    return high - low


@dataclass(frozen=True)
class Regions:
    """The region numbered `first`, or a cut with regions on both sides."""

    first: int
    low: Floats
    high: Floats
    axis: int = 0
    cut: float = 0.0
    sides: "tuple[Regions, Regions] | None" = None
    metric: Metric = EUCLIDEAN  # of the radii

    def numbers(self) -> list[int]:
        """The numbers of all the regions."""
        return (
            [key for side in self.sides for key in side.numbers()] if self.sides else [self.first]
        )

    def of(self, rows: Floats) -> Ints:
        """The region that each row lies in."""
        keys = np.empty(len(rows), np.int32)
        for region, inside in self._descend(rows, np.arange(len(rows)), None):
            keys[inside] = region.first
        return keys

    def reached(self, rows: Floats, radii: Floats, own: int) -> Iterator[tuple[int, Ints]]:
        """Each region other than `own`, with the rows that have it within their radius."""
        radii = self.metric.to_euclidean(radii) * TIE**2
        for region, near in self._descend(rows, np.arange(len(rows)), radii):
            if region.first != own:
                axes = np.flatnonzero(np.isfinite(region.low) | np.isfinite(region.high))
                values = rows[np.ix_(near, axes)]
                gaps = values - np.clip(values, region.low[axes], region.high[axes])
                if len(near := near[np.linalg.norm(gaps, axis=1) <= radii[near]]):
                    yield region.first, near

    def count_reached(self, rows: Floats, radii: Floats, own: int) -> Ints:
        """How many regions other than `own` each row has within its radius."""
        counts = np.zeros(len(rows), np.int32)
        for _, near in self.reached(rows, radii, own):
            counts[near] += 1
        return counts

    def _descend(
        self, rows: Floats, among: Ints, radii: Floats | None
    ) -> "Iterator[tuple[Regions, Ints]]":
        if self.sides is None:
            yield self, among
        elif len(among):
            beyond = rows[among, self.axis] - np.float64(self.cut)
            reach = 0 if radii is None else radii[among]
            right = beyond > 0 if radii is None else beyond >= -reach
            yield from self.sides[0]._descend(rows, among[beyond <= reach], radii)
            yield from self.sides[1]._descend(rows, among[right], radii)


def cut_space(sample: Floats, count: int, prefer: Preference, extent: float) -> Regions:
    """No cut separates values that differ only by rounding, so a heap stays in one region."""

    def regions(
        rows: Floats, first: int, count: int, low: Floats, high: Floats, depth: int
    ) -> Regions:
        can_split = count > 1 and len(rows) > 1
        best = can_split and _best_cut(rows, count // 2 / count, prefer(rows, depth), extent)
        if not best:
            return Regions(first, low, high)
        axis, cut = best
        left = rows[:, axis] <= cut
        # Ties can force an uneven cut. The regions then follow the rows.
        share = int(np.clip(round(left.mean() * count), 1, count - 1))
        on_axis = np.arange(len(low)) == axis
        sides = (
            regions(rows[left], first, share, low, np.where(on_axis, cut, high), depth + 1),
            regions(
                rows[~left],
                first + share,
                count - share,
                np.where(on_axis, cut, low),
                high,
                depth + 1,
            ),
        )
        return Regions(first, low, high, axis, cut, sides)

    everywhere = np.full(sample.shape[1], np.inf)
    return regions(sample, 0, count, -everywhere, everywhere, 0)


def _best_cut(
    rows: Floats, share: float, preference: Floats, extent: float
) -> tuple[int, float] | None:
    """The most preferred axis that can leave about `share` on the left, or else the nearest."""
    ordered = np.sort(rows, axis=0)
    misses = np.abs(np.arange(1, len(rows)) / len(rows) - share)
    is_gap = np.diff(ordered, axis=0) > 2 * rounding_error(ordered[1:], extent)
    if not is_gap.any():
        return None
    misses = np.where(is_gap, misses[:, None], np.inf)
    least = misses.min(axis=0)
    axis = int(np.argmax(np.where(least <= max(_IMBALANCE, least.min()), preference, -np.inf)))
    below, above = ordered[np.argmin(misses[:, axis]) :, axis][:2]
    return axis, float(below + (above - below) * _PLACE_IN_GAP)
