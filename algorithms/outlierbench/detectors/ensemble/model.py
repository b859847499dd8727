"""All that a fitted ensemble scores with, and how it is fitted on a sample of the rows."""

from dataclasses import dataclass

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.detectors.ensemble.members import KEPT_ROWS, Scorer
from outlierbench.system.blas import limit_blas_threads
from outlierbench.system.threads import in_parallel, spans
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.table_encoder import TableEncoder

_SAMPLE_ROWS = 8192
_CELLS_AT_ONCE = 1 << 19


def sample_positions(rows: int, seed: int) -> Ints:
    """In order, and with the first and last row, which hold the extremes of a sorted column."""
    inner = np.random.default_rng(seed).choice(rows - 2, min(rows, _SAMPLE_ROWS) - 2, replace=False)
    return np.concatenate([[0], np.sort(inner) + 1, [rows - 1]])


@dataclass(frozen=True)
class Model:
    encoder: TableEncoder
    kept_values: Floats  # of the scorer's kept rows
    scorer: Scorer
    threshold: float = np.inf

    @classmethod
    def fit(cls, sample: RawTable, rows: int, seed: int) -> "Model":
        """The `sample` holds the rows at the `sample_positions` of a table of so many `rows`."""
        rng = np.random.default_rng([seed, 1])
        # On matrices this small, BLAS's threads gain nothing, and then spin beside our own.
        with limit_blas_threads():
            encoder = TableEncoder.fit(sample, rows)
            values = np.asarray(encoder.values(sample), float)[rng.permutation(len(sample))]
            weights = encoder.per_feature("weight")
            is_scaled, features = encoder.per_feature("is_scaled"), encoder.features(values)
            scorer = Scorer.fit(features, is_scaled, weights / weights.max(), rng)
        return cls(encoder, values[:KEPT_ROWS].copy(), scorer)

    def pieces(self, table: RawTable, most_rows: int = 1 << 16) -> list[RawTable]:
        """The table in parts whose features take little memory."""
        size = min(most_rows, max(256, _CELLS_AT_ONCE // self.scorer.kept.shape[1]))
        return [table[slice(*span)] for span in spans(len(table), min(size, 4096), size)]

    def features(self, table: RawTable) -> Floats:
        return self.encoder.features(self.encoder.values(table))

    def scores(self, table: RawTable) -> Floats:
        """For a table that the encoder has `matched`."""
        found = in_parallel(
            lambda piece: self.scorer.scores(self.features(piece)), self.pieces(table), "scoring"
        )
        return np.concatenate([np.empty(0), *found])
