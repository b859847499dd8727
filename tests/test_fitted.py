"""A fitted detector is finished, and unusual input is either scored rightly or refused by name."""

import decimal
import os

import numpy as np
import pandas as pd
import pytest
import reference
from outlierbench import GODA, KNN, LOF, MRLOF, WKNNOM, DBOutlier, NpyParts
from outlierbench.detector import Detector
from outlierbench.errors import InputError
from reference import assert_same

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(400, 3)) * [1, 10, 100], rng.normal(size=(200, 3)) * [2, 20, 200]


def answers(found):
    return [found.score_new(NEW), found.predict_new(NEW), *found.kneighbors(NEW)]


def assert_answers(found, expected):
    for each, right in zip(answers(found), expected, strict=True):
        assert np.array_equal(each, right)


@pytest.fixture(params=[None, 3])
def nodes(request):
    return request.param


@pytest.fixture(params=[(LOF, {}), (KNN, {"top": 9}), (DBOutlier, {"r": 30})], ids=str)
def detector(request, nodes):
    method, params = request.param
    return method(k=5, nodes=nodes, **params)


def test_later_parameters_change_no_answer(detector):
    expected = answers(detector.fit(X))
    changes = {"k": 40, "theta": 9, "top": 300, "r": 1, "search": "no such search"}
    detector.fit(X).set_params(**{k: v for k, v in changes.items() if k in detector.get_params()})
    assert_answers(detector, expected)


def test_later_changes_to_arrays_change_no_answer(detector):
    expected, own = answers(detector.fit(X)), X.copy()
    detector.fit(own)
    own /= own.std(axis=0)
    detector.scores_ *= 100
    assert_answers(detector, expected)


@pytest.mark.parametrize(
    "refused", [np.ones((3, 5)), np.full((50, 5), np.nan), pd.DataFrame({"a": [1.0], "b": [2.0]})]
)
def test_a_refused_fit_changes_nothing(detector, refused):
    expected, before = answers(detector.fit(X)), dict(vars(detector))
    with pytest.raises(InputError):
        detector.fit(refused)
    assert vars(detector).keys() == before.keys()
    assert all(vars(detector)[name] is value for name, value in before.items())
    with pytest.raises(ValueError, match="expecting 3 features"):
        detector.score_new(np.ones((4, 5)))
    assert_answers(detector, expected)


def test_a_refit_forgets_the_earlier_fit(detector):
    expected = answers(detector.fit(X))
    detector.fit(pd.DataFrame(NEW[:, :2], columns=["a", "b"])).fit(X)
    assert not hasattr(detector, "feature_names_in_")
    assert_answers(detector, expected)


def test_files_that_change_after_the_fit_are_refused(tmp_path):
    np.save(path := tmp_path / "rows.npy", X)
    found = LOF(nodes=2).fit(NpyParts([path]))
    np.save(path, 2 * X)
    os.utime(path, (0, 0))
    with pytest.raises(InputError, match="changed since the fit"):
        found.score_new(NEW)


def test_score_frame_does_not_ignore_a_fit():
    with pytest.raises(InputError, match="would ignore the rows"):
        LOF().fit(X).score_frame(None)


def test_masked_cells_are_missing():
    masked = np.ma.masked_array(X, np.zeros_like(X, bool))
    assert_same(LOF().fit(masked).scores_, LOF().fit(X).scores_)
    masked[17, 2] = np.ma.masked
    for call in LOF().fit, LOF().fit(X).score_new, GODA().fit:
        with pytest.raises(InputError, match=r"row 17, column 2 .* NaN"):
            call(masked)


@pytest.mark.parametrize(
    "values",
    [
        pd.date_range("2020", periods=400),
        pd.to_timedelta(np.arange(400), "s"),
        ["x"] * 400,
        pd.Categorical(["x", "y"] * 200),
        [[1, 2]] * 400,
    ],
    ids=lambda values: type(values).__name__,
)
def test_a_column_that_is_not_numeric_is_named(values):
    for frame in pd.DataFrame({"a": X[:, 0], "when": values}), pd.DataFrame({"when": values}):
        with pytest.raises(InputError, match="column 'when' holds"):
            LOF().fit(frame)


def test_numbers_in_any_pandas_type():
    whole = X.round().astype(int)
    frame = pd.DataFrame(
        {
            "a": pd.array(whole[:, 0], "Int64"),
            "b": [decimal.Decimal(value) for value in whole[:, 1].tolist()],
            "c": pd.Categorical(whole[:, 2]),
        }
    )
    types = frame.dtypes.copy()
    assert_same(LOF().fit(frame).scores_, reference.lof(whole, 20))
    assert frame.dtypes.equals(types)
    frame.loc[5, "a"] = pd.NA
    with pytest.raises(InputError, match="row 5, column 'a'"):
        LOF().fit(frame)


@pytest.mark.parametrize("method", [LOF, KNN, DBOutlier, GODA, MRLOF, WKNNOM])
@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.uint64])
def test_numpy_integers_are_integers(method, kind):
    found = method(k=kind(127), nodes=kind(2)).fit(X)
    assert_same(found.scores_, method(k=127).fit(X).scores_)
    assert type(found.k) is kind


@pytest.mark.parametrize("detector", [LOF(), KNN(), DBOutlier(r=1e-26), MRLOF(), WKNNOM()], ids=str)
def test_a_range_too_wide_to_compute_is_refused(detector):
    with pytest.raises(InputError, match="cannot be computed exactly"):
        detector.fit(
            np.vstack([X * (1e-170 if isinstance(detector, WKNNOM) else 1e-28), [[1e150] * 3]])
        )


def test_a_new_row_beyond_the_range_does_not_spoil_the_others():
    with pytest.raises(InputError, match="cannot be computed exactly"):
        KNN().fit(X * 1e-28).score_new([X[0] * 2e-28, [1e150] * 3])


def test_tiny_rows_are_exact_or_refused():
    tiny = 2.0**-565  # about 1e-170
    for method in LOF, MRLOF:
        assert_same(method().fit(X * tiny).scores_, method().fit(X).scores_)
    assert_same(DBOutlier(r=30 * tiny).fit(X * tiny).scores_, reference.db(X, 20, 30))
    for refused in GODA(r=30 * tiny), WKNNOM():
        with pytest.raises(InputError, match="cannot be computed exactly"):
            refused.fit(X * tiny)


def test_tiny_values_that_decide_nothing_are_accepted():
    wider = np.column_stack([X, rng.random(400) * 1e-300])
    assert_same(LOF().fit(wider).scores_, LOF().fit(X).scores_)


def test_a_users_parameters_are_its_own():
    class Histogram(Detector):
        def __init__(
            self, bins="auto", seed=None, k="all", r=-1, top=2, engine="local", nodes=None
        ):
            self.bins, self.seed, self.k, self.r = bins, seed, k, r
            self.top, self.engine, self.nodes = top, engine, nodes

        def _score(self, job, table):
            return np.abs(table[:, 0])

    assert Histogram().fit(X).outliers_.sum() == 2
    with pytest.raises(InputError, match="top must be"):
        Histogram(top=0).fit(X)
