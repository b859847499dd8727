"""The exact detectors under the cosine distance."""

from functools import partial

import numpy as np
import pytest
import reference
from outlierbench import COF, INFLO, KNN, LOF, ODIN, DBOutlier, LoOP, NpyParts
from outlierbench.engines import MRJobEngine
from outlierbench.errors import InputError
from reference import assert_same
from samples import CLEAN, ONE_MACHINE, X
from scipy.spatial.distance import cdist
from sklearn.neighbors import LocalOutlierFactor

DETECTORS = {"lof": LOF, "knn_mean": partial(KNN, method="mean"), "loop": LoOP}
DETECTORS |= {"inflo": INFLO, "odin": ODIN, "cof": COF}


@pytest.fixture(autouse=True)
def brute_force_cosine(monkeypatch):
    def distances(these, those):
        found = cdist(these, those, "cosine")
        return np.where(found < 1e-14, 0, found)

    monkeypatch.setattr(reference, "distances", distances)


def rows_of(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "normal":
        return rng.normal(size=(300, 6)) * rng.lognormal(0, 3, (300, 1))
    # Counts have ties, and many rows that are multiples of each other.
    counts = rng.integers(0, 4, (300, 3)) * rng.integers(1, 9, (300, 1))
    return counts[counts.any(axis=1)].astype(float)


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("kind", ["normal", "counts"])
def test_fitted_and_new_rows_equal_brute_force(name, kind):
    rows, new, brute_force = rows_of(kind, 0), rows_of(kind, 1)[:20], getattr(reference, name)
    expected, expected_new = brute_force(rows, 7), brute_force(rows, 7, new)
    ways = [{"search": search} for search in ("tree", "loop", "naive")]
    for how in ways + ([] if name in ONE_MACHINE else [{"nodes": 5}]):
        found = DETECTORS[name](7, metric="cosine", **how).fit(rows)
        assert_same(found.scores_, expected)
        assert_same(found.score_new(new), expected_new)
    assert_same(found.scores_by_k(rows, [3, 7, 20])[7], expected)


@pytest.mark.parametrize("nodes", [None, 5])
@pytest.mark.parametrize("kind", ["normal", "counts"])
def test_knn_and_db_equal_brute_force(kind, nodes):
    rows = rows_of(kind, 2)
    assert_same(KNN(9, metric="cosine", nodes=nodes).fit(rows).scores_, reference.knn(rows, 9))
    for r in 0.03, 0.2:
        found = DBOutlier(30, r, metric="cosine", nodes=nodes).fit(rows)
        assert_same(found.scores_, reference.db(rows, 30, r))


def test_closed_form():
    found = KNN(1, metric="cosine").fit([[1e-200, 0], [0, 1e140], [-3, -3]])
    assert_same(found.scores_, [1, 1, 1 + 0.5**0.5])
    distances, rows = found.kneighbors([[-1, 0]], 3)
    assert_same(distances, [[1 - 0.5**0.5, 1, 2]])
    assert rows.tolist() == [[2, 1, 0]]


def test_every_interface_gives_scikit_learns_lof(detect, spark):
    expected = -LocalOutlierFactor(metric="cosine").fit(X).negative_outlier_factor_
    np.save("rows.npy", X)
    on_nodes = LOF(metric="cosine", engine=MRJobEngine(2, "inline")).fit(NpyParts(["rows.npy"]))
    frame = LOF(metric="cosine", nodes=2).score_frame(spark.createDataFrame(X))
    written, _ = detect(CLEAN, "--method", "lof", "--metric", "cosine")
    for scores in on_nodes.scores_, frame.toArrow()["score"], written.score:
        np.testing.assert_allclose(scores, expected, rtol=1e-7)
    assert_same(on_nodes.score_new(X[:5] + 1), reference.lof(X, 20, X[:5] + 1))


@pytest.mark.parametrize("nodes", [None, 3])
def test_a_row_of_zeros_is_refused_by_number(nodes):
    with pytest.raises(InputError, match=r"row 60 \(counting from 0\) is all zeros"):
        LOF(metric="cosine", nodes=nodes).fit(np.vstack([X, [0, 0, 0]]))
