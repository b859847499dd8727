"""The metrics that feed the claims, on inputs small enough to work out by hand."""

import numpy as np
import pytest
import reference
from metrics import against_labels, against_lof, against_weighted
from outlierbench import LOF, WKNNOM
from samples import column


def prepared(folder, X):
    np.save(folder / "part-00000.npy", X)
    return folder


def test_agreement_with_exact_lof(tmp_path):
    data = prepared(tmp_path, column(0, 1, 2, 4, 20))  # LOF is 0.75, 1.17, 1.04, 1.25, 7.65
    found = {
        "outliers": np.array([1, 0, 1, 0, 1], bool),
        "suspects": np.array([0, 1, 0, 1, 0], bool),
    }
    assert against_lof(found, data, {"k": 2, "theta": 1.2, "blocks": 9}) == {
        "precision": 1 / 3,
        "recall": 1 / 2,
        "f1": 2 / 5,
        "suspect_precision": 1 / 2,
    }
    assert against_lof(found, data, {"k": 2})["recall"] == 1  # at LOF's own theta of 1.5
    assert against_lof(found, data, {"k": 4, "theta": 1.2})["precision"] == 0


def test_agreement_with_exact_weighted_neighbors(tmp_path):
    """With these weights the rows lie at 0, 1, 3, 7 and 20, and the second column is ignored."""
    data = prepared(tmp_path, np.array([[0.0, 900], [2, 0], [6, 0], [14, 0], [40, 0]]))
    found = {
        "weights": np.array([0.5, 0]),
        "outliers": np.array([1, 0, 0, 0, 1], bool),
        "probes": np.array([0, 2]),
        # Row 0 found its true two. Row 2 found the one at 2, but missed the one at 3.
        "probe_distances": np.array([[1.0, 3], [2, 4]]),
    }
    assert against_weighted(found, data, {"k": 2, "top": 2}) == {
        "overlap": 1 / 2,
        "neighbor_recall": 3 / 4,
    }
    assert against_weighted({"outliers": found["outliers"]}, data, {"k": 2})["undefined"]


def test_exact_findings_agree_fully(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 1))
    data, exact = prepared(tmp_path, X), WKNNOM(7, 0, bits=32).fit(X)
    found = {name[:-1]: value for name, value in vars(exact).items() if name.endswith("_")}
    assert against_weighted(found, data, {"k": 7}) == {"overlap": 1, "neighbor_recall": 1}
    flags = reference.lof(X, 7) > LOF().theta
    assert against_lof({"outliers": flags}, data, {"k": 7})["f1"] == 1


@pytest.mark.parametrize(
    ("truth", "scores", "flags", "empty", "reason"),
    [
        ([0, 0, 1], [1, 2, 3], [0, 0, 1], set(), None),
        ([0, 0, 0], [1, 2, 3], [0, 0, 1], {"roc_auc", "recall"}, "one class"),
        ([1, 1, 1], [1, 2, 3], [0, 0, 1], {"roc_auc"}, "one class"),
        ([0, 0, 1], [1, 2, np.inf], [0, 0, 1], {"roc_auc"}, "non-finite score"),
        ([0, 0, 1], [1, 2, 3], [0, 0, 0], {"precision"}, "nothing flagged"),
    ],
)
def test_an_undefined_metric_is_empty_and_has_a_reason(
    tmp_path, truth, scores, flags, empty, reason
):
    np.save(tmp_path / "labels.npy", np.array(truth, bool))
    found = {"scores": np.array(scores, float), "outliers": np.array(flags, bool)}
    metrics = against_labels(found, prepared(tmp_path, column(0, 1, 2)), {})
    assert {name for name in ("roc_auc", "precision", "recall") if np.isnan(metrics[name])} == empty
    assert metrics.get("undefined") == reason
