"""The four scalings of the features in which distances are taken. None depends on a unit."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from outlierbench.arrays import Flags, Floats, Singles
from outlierbench.detectors.ensemble.whitening import Whitening
from outlierbench.neighbors.kernels.row_panels import interpolated, to_panels, to_rows

Scaling = Literal["standard", "range", "whitened", "whitened ranks"]

_FARTHEST = 1e9  # standard deviations, so that no square overflows float32
_WILD = 10  # times the 99th percentile of the deviations. Beyond it, a value widens no scale.
_STEEPEST = 1e3  # slope beyond the outer ranks, for the same reason as the farthest
_OFF_CONSTANT = 8  # standard deviations, for any other value in a column that had only one
_NORMAL_SCORES = np.linspace(-2.4, 2.4, 25)  # at which the ranks are interpolated


class Standardised(NamedTuple):
    panels: Singles  # with a likely value in each missing cell
    missing: Flags | None  # if any cell is


class _Feature(NamedTuple):
    centre: float
    factor: float  # to standard units
    limit: float  # in those units, as is the rest
    to_range: float
    knots: Floats
    slopes: Floats


@dataclass(frozen=True)
class Scalings:
    """The arrays have an item for each feature."""

    centre: Floats
    factor: Floats
    limit: Singles
    to_range: Singles
    knots: Singles
    slopes: Singles
    whitening: Whitening
    rank_whitening: Whitening

    @classmethod
    def fit(cls, sample: Floats, is_scaled: Flags, weights: Floats) -> "Scalings":
        """All but the whitenings, which need to know the ordinary rows."""
        columns = np.array(sample.T, float, order="C")
        columns.sort()
        with np.errstate(all="ignore"):
            found = [
                _as_it_is() if keep else _fit_feature(values[np.isfinite(values)], weight)
                for values, keep, weight in zip(columns, is_scaled, weights, strict=True)
            ]
        centre, factor, *rest = map(np.array, zip(*found, strict=True))
        limit, to_range, knots, slopes = (each.astype(np.float32) for each in rest)
        none = Whitening.none()
        return cls(centre, factor, limit, to_range, knots, slopes, none, none)

    def whitened_by(self, ordinary_rows: Floats) -> Self:
        panels, missing = self.standardised(ordinary_rows)
        whitening, rank_whitening = (
            Whitening.fit(each, missing, len(ordinary_rows))
            for each in (panels, interpolated(panels, self.knots, self.slopes))
        )
        return replace(self, whitening=whitening, rank_whitening=rank_whitening)

    def standardised(self, features: Floats) -> Standardised:
        with np.errstate(over="ignore"):
            rows = np.subtract(features, self.centre, dtype=float)
            rows *= self.factor
            panels = to_panels(rows.astype(np.float32))
        np.minimum(panels, self.limit[:, None], out=panels)
        np.maximum(panels, -self.limit[:, None], out=panels)
        if not (missing := np.isnan(panels)).any():
            return Standardised(panels, None)
        panels[missing] = 0
        return Standardised(self.whitening.filled(panels, missing), missing)

    def standard_rows(self, features: Floats) -> Singles:
        return to_rows(self.standardised(features).panels)[: len(features)]

    def scaled(self, rows: Standardised, scaling: Scaling) -> Singles:
        if scaling == "range":
            return rows.panels * self.to_range[:, None]
        if scaling == "whitened":
            return self.whitening.whitened(rows.panels)
        if scaling == "whitened ranks":
            ranks = interpolated(rows.panels, self.knots, self.slopes)
            return self.rank_whitening.whitened(self.rank_whitening.filled(ranks, rows.missing))
        return rows.panels


def _fit_feature(ordered: Floats, weight: float) -> _Feature:
    middle = ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]
    centre = float((middle / len(middle)).sum())
    deviations = ordered - centre
    sizes = np.abs(deviations[np.abs(deviations) > 1e-13 * abs(centre)])  # beyond rounding
    if not len(sizes):
        factor = 1 / (1e-5 * abs(centre) + 1e-300)  # float32's rounding is no other value
        return _as_it_is()._replace(centre=centre, factor=factor, limit=_OFF_CONSTANT * weight)
    unit = np.partition(sizes, place := int(0.99 * (len(sizes) - 1)))[place]
    tame = np.clip(deviations / unit, -_WILD, _WILD)
    per_unit = weight / tame.std()
    knots, slopes = _rank_curve((deviations * (per_unit / unit)).clip(-_FARTHEST, _FARTHEST))
    to_range = weight / ((tame[-1] - tame[0]) * per_unit)
    return _Feature(centre, per_unit / unit, _FARTHEST, to_range, knots, slopes * weight)


def _as_it_is() -> _Feature:
    """For a feature in standard units. Its range counts as that of a normal column."""
    knots = np.concatenate([[-_FARTHEST], _NORMAL_SCORES, [_FARTHEST]])
    return _Feature(0.0, 1.0, _FARTHEST, 1 / 6, knots, np.ones(len(knots) - 1))


def _rank_curve(ordered: Floats) -> tuple[Floats, Floats]:
    """Knots and slopes that lead to the normal scores of the ranks, which tied values share.

    Beyond the outer knots the curve goes straight on, so that a value out of range stays far.
    """
    last = len(ordered) - 1
    places = np.round(ndtr(_NORMAL_SCORES) * last).astype(int)
    knots = ordered[places.clip(spared := min(2, last // 20), last - spared)]
    ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right") + 1) / 2
    scores = ndtri(ranks / (len(ordered) + 1))
    # Ties shrink the scores' spread. It is restored, but a rare value is not blown up.
    scores /= max(np.interp(ordered, knots, scores).std(), 0.3)
    widths = np.diff(knots)
    slopes = np.where(widths > 1e-20, np.diff(scores) / widths, 0)

    def outer_slope(first: int, last: int) -> float:
        width = knots[last] - knots[first]
        return float(min((scores[last] - scores[first]) / width, _STEEPEST) if width else 1)

    return (
        np.concatenate([[-_FARTHEST], knots, [_FARTHEST]]),
        np.concatenate([[outer_slope(0, 5)], slopes, [outer_slope(-6, -1)]]),
    )
