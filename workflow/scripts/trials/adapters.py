"""One way to run our detectors, scikit-learn's and PyOD's, and to read what they found."""

from collections.abc import Callable
from typing import Any

import numpy as np
from outlierbench.arrays import Flags
from outlierbench.errors import InputError
from outlierbench.scores.flagging import FlagRule

# `scores`, higher for outliers, `outliers`, and whatever else one of our detectors reports.
Findings = dict[str, Any]


def detect(detector: Any, table: Any, new: Any = None) -> Callable[[], Findings]:
    """Fits, and scores the new rows if there are any. Reading the findings is left for later."""
    if new is not None:
        return _score_new_rows(detector, table, new)
    flags = fit(detector, table)

    def read() -> Findings:
        found = _findings(detector, table)
        return found | {"outliers": _top_share(found["scores"]) if flags is None else flags}

    return read


def fit(detector: Any, table: Any) -> Flags | None:
    """Fits, and returns which rows are outliers, if the detector says."""
    if hasattr(detector, "fit_predict") and not _is_from_pyod(detector):
        labels = detector.fit_predict(table)
    else:
        detector.fit(table)
        labels = None
    if hasattr(detector, "decision_scores_"):  # PyOD and its subclasses mark outliers with 1
        return np.asarray(detector.labels_) == 1
    if labels is None:
        return np.asarray(detector.outliers_, bool) if hasattr(detector, "outliers_") else None
    if set(np.unique(labels).tolist()) == {0, 1}:
        raise InputError("fit_predict must return -1 for an outlier, but it returned 0 and 1")
    return np.asarray(labels) == -1


def findings_by_k(detector: Any, table: Any, ks: list[int]) -> list[Findings]:
    by_k, rule = detector.scores_by_k(table, ks), detector._flag_rule()
    return [{"scores": by_k[k], "outliers": rule.flags(by_k[k])} for k in ks]


def _top_share(scores: Any) -> Flags:
    if np.ndim(scores) != 1:
        raise InputError(f"the scores have the shape {np.shape(scores)}: give one for each row")
    return FlagRule.top_share(None, None).flags(scores)


def _is_from_pyod(detector: Any) -> bool:
    return type(detector).__module__.startswith("pyod.")


def _findings(detector: Any, table: Any) -> Findings:
    if hasattr(detector, "decision_scores_"):
        return {"scores": detector.decision_scores_}
    if hasattr(detector, "negative_outlier_factor_"):
        return {"scores": -detector.negative_outlier_factor_}
    if not hasattr(detector, "scores_"):
        if not hasattr(detector, "score_samples"):
            raise InputError("the detector must set scores_, with one score for each row")
        return {"scores": -detector.score_samples(table)}
    found = {name[:-1]: value for name, value in vars(detector).items() if name.endswith("_")}
    found |= {
        f"pruned_{r.replace(' ', '_')}": share for r, share in found.get("pruned", {}).items()
    }
    found["scores"] = np.asarray(detector.scores_, float)
    return {name: value for name, value in found.items() if isinstance(value, np.ndarray | float)}


def _score_new_rows(detector: Any, table: Any, new: Any) -> Callable[[], Findings]:
    if hasattr(detector, "novelty"):  # without which scikit-learn's LOF scores no new rows
        detector.novelty = True
    (detector.fit if hasattr(detector, "fit") else detector.fit_predict)(table)
    if hasattr(detector, "score_new"):
        scores = np.asarray(detector.score_new(new), float)
        if hasattr(detector, "predict_new"):
            return lambda: {"scores": scores, "outliers": detector.predict_new(new) == -1}
        return lambda: {"scores": scores, "outliers": _top_share(scores)}
    scores = np.asarray(detector.decision_function(new), float)
    if hasattr(detector, "decision_scores_"):
        return lambda: {"scores": scores, "outliers": scores > detector.threshold_}
    return lambda: {"scores": -scores, "outliers": scores < 0}
