"""Finds the columns that make a row unusual."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from outlierbench.arrays import Flags, Floats, Ints, Singles
from outlierbench.detectors.ensemble.model import Model
from outlierbench.detectors.ensemble.phrases import phrase
from outlierbench.detectors.ensemble.similar_rows import ColumnJudge, ComparedRows
from outlierbench.neighbors.kernels.row_panels import times, to_panels, to_rows
from outlierbench.system.threads import in_parallel
from outlierbench.tables.preparation.category_encoder import Categories
from outlierbench.tables.preparation.encoders import labels_of
from outlierbench.tables.preparation.raw_table import RawTable

_ORDINARY_SHARE = 0.95
_EXAMINED, _NAMED = 6, 3  # the most columns for each row
_PROBES, _ROWS_AT_ONCE = 128, 512


class Reason(NamedTuple):
    column: str | None  # the most telling
    text: str


class _Finding(NamedTuple):
    oddness: float
    column: int
    similar: Ints


class Explainer:
    def __init__(self, model: Model) -> None:
        self._model, scorer = model, model.scorer
        self._precision, self._features = (
            scorer.scalings.whitening.precision,
            model.encoder.feature_slices,
        )
        scores = scorer.scores(scorer.kept)
        ordinary = scores <= np.quantile(scores, _ORDINARY_SHARE)
        self._values, self._rows = model.kept_values[ordinary], scorer.kept_rows[ordinary]
        self._bounds = self._rows.min(axis=0), self._rows.max(axis=0)
        self._usual_sizes = self._sizes(self._rows).mean(axis=1, keepdims=True)
        first, filled = self._rows[:_PROBES], ~self._missing(self._values)
        probes = ComparedRows.of(first, np.ones(first.shape, bool), self._rows)
        self._judge_of = cache(
            lambda column: ColumnJudge(
                self._features[column],
                self._rows,
                filled[:, column],
                self._precision,
                probes,
                isinstance(model.encoder.encoders[column], Categories),
            )
        )

    def reasons(self, table: RawTable) -> list[Reason]:
        """For a table that the model's encoder has `matched`."""
        found = in_parallel(self._reasons, self._model.pieces(table, _ROWS_AT_ONCE), "explaining")
        return [reason for piece in found for reason in piece]

    def of_flagged(self, table: RawTable, outliers: Flags) -> tuple[list[str | None], pa.Array]:
        """The most telling column of each flagged row, and a text for every row or else null."""
        found = self.reasons(table.take(np.flatnonzero(outliers)))
        texts = np.full(len(table), None)
        texts[outliers] = [reason.text for reason in found]
        return [reason.column for reason in found], pa.array(texts, pa.string())

    def _reasons(self, table: RawTable) -> list[Reason]:
        values = np.asarray(self._model.encoder.values(table), float)
        rows = self._model.scorer.scalings.standard_rows(self._model.encoder.features(values))
        missing = self._missing(values)
        # A value that no ordinary row comes near says nothing about which of them are similar.
        beyond = self._by_column(np.square(rows - rows.clip(*self._bounds), dtype=float)) > 1
        widths = [part.stop - part.start for part in self._features]
        compared = ComparedRows.of(rows, np.repeat(~(missing | beyond), widths, axis=1), self._rows)
        promise = np.where(missing, -np.inf, (self._sizes(rows) - self._usual_sizes).max(axis=0))
        examined = np.argsort(-promise, axis=1, kind="stable")[:, :_EXAMINED]
        findings = defaultdict(list)
        for column in np.unique(examined).tolist():
            some = np.flatnonzero((examined == column).any(axis=1) & ~missing[:, column])
            judged = self._judge_of(column).judge(compared.only(some))
            for row, oddness, similar in zip(some.tolist(), *judged, strict=True):
                findings[row].append(_Finding(oddness, column, similar))
        labels = {
            column: labels_of(table.column(each.name)).to_pylist()
            for column, each in enumerate(self._model.encoder.encoders)
            if isinstance(each, Categories)
        }
        return [
            self._reason(values[row], {c: texts[row] for c, texts in labels.items()}, findings[row])
            for row in range(len(rows))
        ]

    def _reason(self, values: Floats, labels: dict[int, str], findings: list[_Finding]) -> Reason:
        if not findings:
            return Reason(None, "every cell is missing")
        first, *others = sorted(findings, key=lambda each: -each.oddness)[:_NAMED]
        # A further column needs a gap of 2 standard deviations, or a quarter of the first's.
        least = np.clip(first.oddness / 16, 0.5, 4)
        encoder, phrases = self._model.encoder, []
        for _, column, similar in [first, *(each for each in others if each.oddness > least)]:
            part = encoder.value_slices[column]
            theirs = self._values[similar, part]
            phrases.append(
                phrase(encoder.encoders[column], values[part], theirs, labels.get(column, ""))
            )
        return Reason(encoder.encoders[first.column].name, "; ".join(phrases))

    def _missing(self, values: Floats) -> Flags:
        starts = [part.start for part in self._model.encoder.value_slices]
        return np.logical_and.reduceat(np.isnan(values), starts, axis=1)

    def _by_column(self, by_feature: Floats) -> Floats:
        return np.add.reduceat(by_feature, [part.start for part in self._features], axis=-1)

    def _sizes(self, rows: Singles) -> Floats:
        """Quick signs of an odd column: how far it is from its centre, and from its prediction."""
        errors = rows
        if self._precision.size:
            errors = to_rows(times(to_panels(rows), self._precision))[: len(rows)]
            errors /= np.sqrt(self._precision.diagonal())
        return self._by_column(np.square([rows, errors], dtype=float))
