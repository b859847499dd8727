"""Detectors behave as scikit-learn's users expect."""

import pickle
import pkgutil

import numpy as np
import pandas as pd
import pytest
from outlierbench import COF, INFLO, KNN, LOF, METHODS, ODIN, DBOutlier, LoOP, NeighborEnsemble
from outlierbench.engines import LocalEngine
from outlierbench.errors import InputError
from reference import assert_same
from samples import ONE_MACHINE
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

X = np.random.default_rng(0).normal(size=(300, 3))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "detector",
    [
        *(LOF(k=3), KNN(k=3), DBOutlier(k=3, r=0.5), LoOP(k=3), INFLO(k=3), ODIN(k=3), COF(k=3)),
        NeighborEnsemble(),
        *(LOF(k=3, novelty=True), KNN(k=3, novelty=True), DBOutlier(k=3, r=0.5, novelty=True)),
    ],
)
def test_scikit_learn_checks(detector):
    """k is small because the checks fit as few as 10 rows, and we never lower k silently."""
    results = check_estimator(detector)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("method", METHODS)
def test_clone_pipeline_pickle_and_pandas(method):
    engine = LocalEngine(1 if method in ONE_MACHINE else 2)
    detector = pkgutil.resolve_name(METHODS[method])(engine=engine)
    detector.set_params(**({} if method == "ensemble" else {"k": 5}))
    pipeline = make_pipeline(StandardScaler(), clone(detector))
    labels = pipeline.fit_predict(pd.DataFrame(X, columns=["a", "b", "c"]))
    restored = pickle.loads(pickle.dumps(pipeline[-1]))
    assert restored.scores_.dtype == np.float64
    assert np.array_equal(labels == -1, restored.outliers_)
    assert_same(detector.fit(StandardScaler().fit_transform(X)).scores_, restored.scores_)


@pytest.mark.parametrize("kind", [LOF, KNN, DBOutlier, LoOP, INFLO, ODIN, COF])
def test_novelty_gives_scikit_learns_methods_with_its_signs(kind):
    new = np.vstack([X[:50] / 2, [[9, 9, 9]]])
    pipeline = make_pipeline(StandardScaler(), kind(novelty=True)).fit(X)
    found, scores = pipeline[-1], pipeline[-1].score_new(pipeline[0].transform(new))
    assert np.array_equal(found.scores_ > found.threshold_, found.outliers_)
    assert np.array_equal(pipeline.score_samples(new), -scores)
    assert np.array_equal(pipeline.decision_function(new), found.threshold_ - scores)
    assert np.array_equal(pipeline.predict(new), np.where(scores > found.threshold_, -1, 1))
    assert pipeline.predict(new)[[0, -1]].tolist() == [1, -1]
    assert not hasattr(found, "fit_predict")
    assert not hasattr(kind(), "predict")


def test_new_rows_score_as_in_scikit_learns_lof():
    ours, theirs = LOF(novelty=True).fit(X), LocalOutlierFactor(novelty=True).fit(X)
    assert ours.decision_function(X + 1) == pytest.approx(theirs.decision_function(X + 1), abs=1e-8)


def test_a_grid_search_prefers_the_k_that_sees_past_a_heap_of_outliers():
    rows = np.vstack([X, X[:12] / 50 + 8])
    labels, folds = np.repeat([1, -1], [300, 12]), StratifiedKFold(3)
    search = GridSearchCV(KNN(novelty=True), {"k": [2, 20]}, scoring="roc_auc", cv=folds)
    assert search.fit(rows, labels).best_params_ == {"k": 20}
    assert search.best_score_ == 1


def test_a_pickled_detector_scores_new_rows():
    found = LOF().fit(X)
    assert_same(pickle.loads(pickle.dumps(found)).score_new(X[:9] + 1), found.score_new(X[:9] + 1))


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        (LOF(k=0), "k must be a whole number from 1 up, not 0"),
        (LOF(k=2.5), "k must be"),
        (LOF(k=True), "k must be"),
        (LOF(theta=float("nan")), "theta must be"),
        (LOF(contamination=1), "contamination must be"),
        (LOF(contamination=0.1, top=3), "not both"),
        (LOF(top=301), "top=301 is more than the 300 rows"),
        (LOF(search="fast"), "search must be auto or tree or loop"),
        (LOF(metric="manhattan"), "metric must be euclidean or cosine"),
        (LOF(novelty="yes"), "novelty must be True or False"),
        (LOF(engine="dask"), "engine must be local, spark, mrjob"),
        (LOF(nodes=0), "nodes must be"),
        (LOF(engine=LocalEngine(2), nodes=3), "made with nodes=2"),
        (KNN(method="median"), "method must be largest or mean"),
        (LoOP(significance=0), "significance must be a number above 0"),
        (DBOutlier(r=-1), "r must be a number above 0"),
    ],
)
def test_impossible_parameters(detector, message):
    with pytest.raises(InputError, match=message):
        detector.fit(X)


def test_neighbors_that_cannot_fit_in_memory():
    with pytest.raises(InputError, match=r"k=1000000 need 24,000\.1 GB"):
        LOF(k=1_000_000).fit(np.zeros((2_000_000, 1)))
