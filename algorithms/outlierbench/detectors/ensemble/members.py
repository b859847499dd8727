"""The members of the ensemble, and how their distances become one score.

A member is a row's distance to the nearest row of a small sample, averaged over several samples.
That is a mean over the row's neighbours in the whole table, whose number grows with the table: the
nearest of 32 rows stands for about a thirty-second of them. So a heap of outliers cannot hide.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from outlierbench.arrays import Flags, Floats, Ints, Singles
from outlierbench.detectors.ensemble.scalings import Scaling, Scalings, Standardised
from outlierbench.neighbors import find_copies
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.row_panels import nearest_in_samples, to_rows
from outlierbench.system.tally import count_distances
from outlierbench.system.threads import in_parallel, spans

# The core is the more ordinary half of the rows. Its samples serve one by one, or joined into one.
# A sample of any rows is one of the core together with one of the other half.
Samples = Literal["core", "joined core", "any"]


class Member(NamedTuple):
    scaling: Scaling
    samples: Samples


SCALINGS: tuple[Scaling, ...] = get_args(Scaling)
MEMBERS = [Member(scaling, samples) for scaling in SCALINGS for samples in get_args(Samples)]
# Ranks hide how far out a value lies, so they get a smaller say.
MEMBERS.remove(Member("whitened ranks", "joined core"))
_CORE_FINDERS = [Member("standard", "any"), Member("range", "any")]

KEPT_ROWS = 2048
_SIZE, _FIRST_SIZE = 16, 4
_WIDE = 48  # features, beyond which half as many samples are drawn
_SOFTNESS = 2  # of the maximum over the members, in standard deviations
_CACHED_CELLS = 1 << 16


@dataclass(frozen=True)
class Scorer:
    scalings: Scalings
    kept: Floats  # the features of the rows that the samples are drawn from
    # Places among those, by scaling and sample. The first half of the samples are of core rows.
    drawn: Ints
    centres: Floats  # of each member's distances
    spreads: Floats

    @classmethod
    def fit(
        cls, sample: Floats, is_scaled: Flags, weights: Floats, rng: np.random.Generator
    ) -> "Scorer":
        """The rows of the `sample` are in random order."""
        scalings, unknown = Scalings.fit(sample, is_scaled, weights), np.empty(0)
        count = 8 if sample.shape[1] > _WIDE else 16
        any_half = np.arange(len(sample)) % 2 == 0
        first = cls(
            scalings, sample[:KEPT_ROWS], _draw(any_half, 32, _FIRST_SIZE, rng), unknown, unknown
        )
        distances = first._distances(sample, _CORE_FINDERS)
        # A row is not more ordinary for having fewer cells.
        distances /= np.sqrt(1 - np.isnan(sample).mean(axis=1)).clip(1e-3)
        centres, spreads = _centres_and_spreads(distances)
        order = np.argsort((distances / spreads[:, None]).sum(axis=0), kind="stable")
        is_core = np.isin(np.arange(len(sample)), order[: len(sample) // 2])
        scorer = replace(
            first,
            scalings=scalings.whitened_by(sample[is_core]),
            drawn=_draw(is_core, count, _SIZE, rng),
        )
        centres, spreads = _centres_and_spreads(scorer._distances(sample, MEMBERS))
        return replace(scorer, centres=centres, spreads=spreads)

    def scores(self, features: Floats) -> Floats:
        """A soft maximum of the members, each in standard deviations above its mean."""
        excess = (self._distances(features, MEMBERS).T - self.centres) / (_SOFTNESS * self.spreads)
        excess = np.ascontiguousarray(excess.T)
        highest = excess.max(axis=0)
        total = sum(np.exp(each - highest) for each in excess)
        return _SOFTNESS * (highest + np.log(total / len(MEMBERS)))

    @cached_property
    def kept_rows(self) -> Singles:
        """In standard units, and without missing cells."""
        return self.scalings.standard_rows(self.kept)

    @cached_property
    def _samples(self) -> dict[Scaling, tuple[Singles, Singles]]:
        """For each scaling, the samples, and how near a row must be to count as one of theirs.

        A row is not its own neighbour, even after rounding, but a repeated row is its copies'.
        """
        copies = find_copies(self.kept_rows.astype(float))
        occurs_once = copies.weights[copies.inverse] == 1
        found = {}
        for scaling, drawn in zip(SCALINGS, self.drawn, strict=True):
            standard = self.scalings.standardised(self.kept[drawn.ravel()])
            panels = self.scalings.scaled(standard, scaling)
            rows = to_rows(panels)[None]
            gaps = nearest_in_samples(panels, None, rows, np.zeros(rows.shape[:2], np.float32))
            skip_within = np.where(occurs_once[drawn], 1e-4 * gaps.reshape(drawn.shape), -1)
            found[scaling] = rows.reshape(*drawn.shape, -1), skip_within
        return found

    def _distances(self, features: Floats, members: list[Member]) -> Floats:
        distances, samples = np.empty((len(members), len(features))), self._samples
        scalings = {member.scaling for member in members}

        def fill(span: tuple[int, int]) -> None:
            rows = self.scalings.standardised(features[slice(*span)])
            nearest = {
                scaling: self._nearest(rows, scaling, *samples[scaling]) for scaling in scalings
            }
            for into, member in zip(distances[:, slice(*span)], members, strict=True):
                into[:] = _mean_distance(nearest[member.scaling], member.samples)[: len(into)]

        size = min(4096, max(4 * LANES, _CACHED_CELLS // features.shape[1]))
        in_parallel(fill, spans(len(features), size, size))
        count_distances(len(features) * len(scalings) * self.drawn[0].size)
        return distances

    def _nearest(
        self, rows: Standardised, scaling: Scaling, sample: Singles, skip_within: Singles
    ) -> Singles:
        """The squared distance to each sample."""
        # Whitening mixes the features, so there the filled cells count.
        present = None if rows.missing is None or "whitened" in scaling else ~rows.missing
        panels = self.scalings.scaled(rows, scaling)
        return nearest_in_samples(panels, present, sample, skip_within)


def _draw(is_core: Flags, count: int, size: int, rng: np.random.Generator) -> Ints:
    """For each scaling, `count` samples of core rows, and of the others. Few rows are reused."""
    is_core, drawn = is_core[:KEPT_ROWS], []
    if is_core.all():  # Equal rows tie, and the first of them, which are kept, fill the core.
        is_core = np.arange(len(is_core)) % 2 == 0
    rounds = -(-count * size // min(is_core.sum(), (~is_core).sum()))
    for _ in SCALINGS:
        order = np.concatenate([rng.permutation(len(is_core)) for _ in range(rounds)])
        drawn += [order[is_core[order] == wanted][: count * size] for wanted in (True, False)]
    return np.reshape(drawn, (len(SCALINGS), 2 * count, size))


def _mean_distance(squared: Singles, samples: Samples) -> Singles:
    core, others = squared.reshape(2, -1, squared.shape[1])
    if samples == "joined core":
        return np.sqrt(core.min(axis=0))
    return np.sqrt(core if samples == "core" else np.minimum(core, others)).mean(axis=0)


def _centres_and_spreads(distances: Floats) -> tuple[Floats, Floats]:
    """The farthest 1% are pulled in, so that one wild row cannot silence a member."""
    tame = np.minimum(distances, np.quantile(distances, 0.99, axis=1, method="lower")[:, None])
    return tame.mean(axis=1), tame.std(axis=1) + 1e-3
