"""Judges a row's value in one column by the ordinary rows that are similar in the others.

Those lie nearest in the other columns, above all in the ones that predict this column. A value is
odd if it is far from nearly all of theirs, compared with how far the values of ordinary rows are.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from outlierbench.arrays import Flags, Floats, Ints, Singles

_SIMILAR_ROWS = 32
_GAP_TO = 3  # a value's gap is its distance to this nearest among those of the similar rows


class ComparedRows(NamedTuple):
    """Rows in standard units, with their squared distances to the ordinary rows."""

    rows: Singles
    counts: Flags  # which features take part in those
    squared: Floats

    @classmethod
    def of(cls, rows: Singles, counts: Flags, ordinary: Singles) -> "ComparedRows":
        squared = np.empty((len(rows), len(ordinary)))
        for some, counted in _by_pattern(counts):
            squared[some] = _squared_distances(rows[some][:, counted], ordinary[:, counted])
        return cls(rows, counts, squared)

    def only(self, some: Ints) -> "ComparedRows":
        return ComparedRows(self.rows[some], self.counts[some], self.squared[some])


class ColumnJudge:
    """For the `features` of one column, which only the `filled` ones of the `ordinary` rows have.

    `probes` are the first of the ordinary rows themselves.
    """

    def __init__(
        self,
        features: slice,
        ordinary: Singles,
        filled: Flags,
        precision: Singles,
        probes: ComparedRows,
        holds_categories: bool,
    ) -> None:
        self._holds_categories = holds_categories
        self._features, self._ordinary, self._filled = features, ordinary, filled
        # From the other features to these, in units of the prediction's error.
        self._predictor = np.zeros((ordinary.shape[1], 1))
        if precision.size:
            root = np.linalg.cholesky(precision[features, features].astype(float))
            self._predictor = solve_triangular(root, precision[features], lower=True).T
            self._predictor[features] = 0
        self._predicted = _product(ordinary, self._predictor)
        self._usual_gap, self._sharpness = 0.0, 1.0
        if len((probes := probes.only(np.flatnonzero(filled[: len(probes.rows)]))).rows):
            any_rows = np.flatnonzero(filled)[None, -_SIMILAR_ROWS:]
            self._usual_gap = self._gaps(probes.rows, self._similar(probes)).mean()
            # Where the other columns pin this one down, a smaller gap is as telling.
            among_any = self._gaps(probes.rows, any_rows).mean()
            self._sharpness = max(1, among_any / (self._usual_gap + 0.002))

    def judge(self, compared: ComparedRows) -> tuple[Floats, Ints]:
        """How odd each row's value is, in squared standard deviations, and its similar rows."""
        similar = self._similar(compared)
        # A row may lack the very cells that pin this column down. Its similar rows then vary more.
        variance = self._ordinary[:, self._features][similar].var(axis=1).sum(axis=1)
        if_incomplete = np.clip(1 / (variance + 1e-6), 1, self._sharpness)
        sharpness = np.where(compared.counts.all(axis=1), self._sharpness, if_incomplete)
        # Among similar rows of many categories, it is no sign to be of yet another.
        usual = np.maximum(self._usual_gap, 2.5 * variance * self._holds_categories)
        return (self._gaps(compared.rows, similar) - usual) * sharpness, similar

    def _similar(self, compared: ComparedRows) -> Ints:
        (rows, counts, squared), own = compared, self._features
        apart, predicted = np.empty_like(squared), _product(rows * counts, self._predictor)
        for some, counted in _by_pattern(counts):
            uncounted = _product(self._ordinary[:, ~counted], self._predictor[~counted])
            apart[some] = _squared_distances(predicted[some], self._predicted - uncounted)
        in_own = _squared_distances(rows[:, own], self._ordinary[:, own])
        in_own[~counts[:, own.start]] = 0
        apart *= 2
        apart += squared
        apart -= in_own
        # Ties go by the rows' random order. Rounding would favour those far off in this column.
        apart += np.where(self._filled, 1e-9 * np.arange(len(self._filled)), np.inf)
        filled = int(self._filled.sum())
        count = max(1, min(_SIMILAR_ROWS, filled, max(filled // 3, 8)))
        return np.argpartition(apart, count - 1)[:, :count]

    def _gaps(self, rows: Singles, others: Ints) -> Floats:
        """Squared."""
        own = self._features
        squared = np.square(self._ordinary[:, own][others] - rows[:, None, own], dtype=float)
        return np.sort(squared.sum(axis=2))[:, min(_GAP_TO, others.shape[1]) - 1]


def _by_pattern(counts: Flags) -> Iterator[tuple[list[int], Flags]]:
    """The rows in which the same features count, and which those are."""
    groups = defaultdict(list)
    for row, counted in enumerate(counts):
        groups[counted.tobytes()].append(row)
    return ((rows, counts[rows[0]]) for rows in groups.values())


# Neither of these uses BLAS, with which a row's reason could depend on the rows beside it.
def _squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    if these.shape[1] == 1:  # several times as fast
        differences = these.astype(float) - those[:, 0].astype(float)
        return np.square(differences, out=differences)
    return np.asarray(cdist(these, those, "sqeuclidean"))


def _product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,jk->ik", rows.astype(float, order="C"), matrix))
