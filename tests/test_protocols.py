"""Which rows are fitted and scored, and that the benchmark gives ADBench's published figures."""

import numpy as np
import pytest
from fetch import fetch
from loading import adbench_sets, catalogue, dataset_script, load_file
from outlierbench import KNN
from protocols import divide
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from trials.adapters import detect


def labels(count, share=0.1):
    return np.arange(count) < share * count


def split(truth, seed=1):
    return divide({"name": "adbench", "seed": seed}, truth)


@pytest.mark.parametrize(("count", "taken"), [(300, 300), (900, 500)])
def test_the_same_rows_are_a_shuffled_sample(count, taken):
    protocol = {"name": "same_rows", "most_rows": 500}
    first, again, other = (divide(protocol | {"seed": s}, labels(count)) for s in (1, 1, 2))
    assert len(set(first.scored)) == len(first.fitted) == taken
    assert first.fitted.tolist() == again.fitted.tolist() != other.fitted.tolist()
    assert abs(np.corrcoef(first.fitted, np.arange(taken))[0, 1]) < 0.2
    fitted, new = first.tables(np.arange(count)[:, None] * 3.0)
    assert (fitted[:, 0].tolist(), new) == ((first.fitted * 3).tolist(), None)


@pytest.mark.parametrize(("count", "taken"), [(200, 1000), (2000, 2000), (30_000, 10_000)])
def test_adbench_splits_by_class_and_scales_by_the_fitted_rows(count, taken):
    truth = labels(count)
    division = split(truth)
    assert (len(division.fitted), len(division.new)) == (0.7 * taken, 0.3 * taken)
    assert truth[division.fitted].mean() == pytest.approx(truth[division.new].mean(), abs=0.003)
    assert set(division.fitted).isdisjoint(division.new) == (count >= 1000)
    rows = np.random.default_rng(0).normal(size=(count, 2))
    fitted, new = division.tables(rows)
    low, span = rows[division.fitted].min(axis=0), np.ptp(rows[division.fitted], axis=0)
    np.testing.assert_allclose(fitted * span + low, rows[division.fitted], atol=1e-12)
    np.testing.assert_allclose(new * span + low, rows[division.new], atol=1e-12)


@pytest.mark.parametrize("outliers", [0, 1])
def test_a_split_with_too_few_outliers_is_still_made(outliers):
    assert len(split(np.arange(2000) < outliers).new) == 600


def pyod_knn():
    return pytest.importorskip("pyod.models.knn").KNN()


@pytest.mark.parametrize(
    "make", [KNN, LocalOutlierFactor, lambda: IsolationForest(random_state=0), pyod_knn]
)
def test_a_far_new_row_scores_highest_and_is_flagged_in_every_library(make):
    fitted = np.random.default_rng(0).normal(size=(300, 2))
    found = detect(make(), fitted, np.array([[0, 0], [9, 9], [0.1, 0]]))()
    assert (found["scores"].argmax(), found["outliers"].tolist()) == (1, [False, True, False])


@pytest.mark.parametrize("name", ["cardio", "glass", "magic-gamma"])
def test_knn_gets_adbench_s_published_figure(name, mirror, tmp_path):
    """The three are split as they are, after resampling, and after sampling down."""
    fetch(catalogue()[name], source := tmp_path / "data.npz", str(mirror))
    [(rows, truth)] = load_file(dataset_script("adbench.py")).parts(source, name)
    aucs = []
    for seed in 1, 2, 3:
        division = split(truth, seed)
        found = detect(KNN(k=5), *division.tables(rows))()
        aucs.append(roc_auc_score(truth[division.scored], found["scores"]))
    assert 100 * np.mean(aucs) == pytest.approx(float(adbench_sets()[name]["knn"]), abs=0.01)
