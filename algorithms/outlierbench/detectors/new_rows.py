"""Flags for new rows, under our names and under scikit-learn's."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from outlierbench.arrays import Floats, Ints
from outlierbench.detector import Detector


def _predicts(detector: Any) -> bool:
    if not getattr(detector, "novelty", True):
        raise AttributeError(
            "predict, decision_function and score_samples are for new rows, and need "
            "novelty=True. For the fitted rows themselves, use fit_predict or scores_"
        )
    return True


class NoveltyDetector(Detector):
    """A detector that can score new rows against those of its fit."""

    _fitted_: Any  # has the fit's `threshold`

    @abstractmethod
    def score_new(self, X: Any) -> Floats:
        """One score for each row of X. Higher is more outlying."""

    @property
    def threshold_(self) -> float:
        """The scores above this are flagged."""
        check_is_fitted(self)
        return float(self._fitted_.threshold)

    @property
    def offset_(self) -> float:
        """The threshold with scikit-learn's sign."""
        return -self.threshold_

    def predict_new(self, X: Any) -> Ints:
        """-1 for each row of X whose `score_new` would be flagged among the fitted ones, else 1."""
        return np.where(self.score_new(X) > self.threshold_, -1, 1)

    @available_if(_predicts)
    def predict(self, X: Any) -> Ints:
        """The same as `predict_new`."""
        return self.predict_new(X)

    @available_if(_predicts)
    def score_samples(self, X: Any) -> Floats:
        """The opposite of `score_new`, so lower is more outlying."""
        return -self.score_new(X)

    @available_if(_predicts)
    def decision_function(self, X: Any) -> Floats:
        """`score_samples` less `offset_`, so it is negative for outliers."""
        return self.score_samples(X) - self.offset_
