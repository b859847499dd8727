"""Removes the correlations between features, so that a row that breaks one stands out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from outlierbench.arrays import Flags, Singles
from outlierbench.neighbors.kernels.row_panels import times, to_panels, to_rows

_MOST_FEATURES = 1024
_LEAST_VARIANCE = 0.002  # in any direction
_FILL_STEPS = 5


@dataclass(frozen=True)
class Whitening:
    """If its arrays are empty, it leaves the features as they are."""

    mean: Singles
    matrix: Singles

    @classmethod
    def none(cls) -> "Whitening":
        return cls(np.empty(0, np.float32), np.empty((0, 0), np.float32))

    @classmethod
    def fit(cls, panels: Singles, missing: Flags | None, rows: int) -> "Whitening":
        """For so many ordinary `rows`. Among all rows, the outliers would explain themselves."""
        fitted, count = cls.none(), panels.shape[1]
        if count > _MOST_FEATURES:
            return fitted
        shares = 0 if missing is None else to_rows(missing)[:rows].mean(axis=0)
        for _ in range(1 if missing is None else 4):  # of expectation maximisation
            filled = to_rows(fitted.filled(panels, missing))[:rows]
            covariance = np.atleast_2d(np.cov(filled, rowvar=False, bias=True))
            # A filled cell lacks the spread that the real one would have had.
            lacking = 1 / fitted.precision.diagonal() if fitted.matrix.size else np.ones(count)
            covariance += np.diag(shares * lacking)
            variances = covariance.diagonal()
            # A feature that is all but constant among ordinary rows is not blown up.
            ridge = _LEAST_VARIANCE + np.maximum(0.5 - 50 * variances, 0)
            # With few rows for each feature, new rows would look farther than the fitted ones.
            ridge += variances * count / rows / 2
            root = np.linalg.cholesky(covariance + np.diag(ridge))
            inverse = solve_triangular(root, np.eye(count), lower=True)
            fitted = cls(filled.mean(axis=0), np.ascontiguousarray(inverse.T, np.float32))
        return fitted

    @cached_property
    def precision(self) -> Singles:
        """The inverse of the covariance."""
        if not self.matrix.size:
            return self.matrix
        product = to_rows(times(to_panels(self.matrix), self.matrix.T))
        return np.asfortranarray(product[: len(self.matrix)])

    @cached_property
    def _by_column(self) -> Singles:
        return np.asfortranarray(self.matrix)

    def whitened(self, panels: Singles) -> Singles:
        return times(panels, self._by_column, is_upper=True) if self.matrix.size else panels

    def filled(self, panels: Singles, missing: Flags | None) -> Singles:
        """With the likeliest values in the missing cells, given the row's other cells."""
        if missing is None or not self.matrix.size:
            return panels
        some, panels = missing.any(axis=(1, 2)), panels.copy()
        panels[some] += self._corrections(panels[some] - self.mean[:, None], missing[some])
        return panels

    def _corrections(self, centred: Singles, missing: Flags) -> Singles:
        """Conjugate gradients, for every row at once, towards the least whitened length."""

        def dot(a: Singles, b: Singles) -> Singles:
            return (a * b).sum(axis=1, keepdims=True)

        tiny, total = np.float32(1e-12), np.zeros_like(centred)
        residual: Any = -times(centred, self.precision) * missing
        direction = residual
        size = dot(residual, residual)
        for _ in range(_FILL_STEPS):
            change = times(direction, self.precision) * missing
            step = size / (dot(direction, change) + tiny)
            total, residual = total + step * direction, residual - step * change
            before, size = size, dot(residual, residual)
            direction = residual + size / (before + tiny) * direction
        return total
