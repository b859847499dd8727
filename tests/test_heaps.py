"""LOF beside heaps, which are rows with k or more copies."""

import numpy as np
import pytest
import reference
from outlierbench import FOMAUC, GDLOF, LOF, MRLOF
from outlierbench.engines import MRJobEngine, SparkEngine
from outlierbench.tables.scaling import scaled
from reference import assert_same
from samples import KINDS, awkward, column, heap_cases, steps


@pytest.mark.parametrize("case", heap_cases(0))
@pytest.mark.parametrize("method", [LOF, GDLOF, MRLOF, FOMAUC])
def test_the_last_row_ranks_first_and_is_flagged(case, method):
    X = heap_cases(0)[case]
    found = method().fit(X)
    assert found.scores_[-1] > found.scores_[:-1].max()
    assert found.outliers_[-1]
    assert np.isfinite(found.scores_.sum())
    assert_same(method(nodes=5).fit(X).scores_, found.scores_)


@pytest.mark.parametrize("case", heap_cases(0))
def test_order_units_and_constant_columns_change_nothing(case):
    X = heap_cases(1)[case]
    expected, order = LOF().fit(X).scores_, np.random.default_rng(0).permutation(len(X))
    assert_same(LOF(nodes=3).fit(X[order]).scores_, expected[order])
    assert_same(LOF().fit(np.insert(X * 1024, 0, 1e6, axis=1)).scores_, expected)
    assert_same(LOF(nodes=2).scores_by_k(X, [20, 35])[20], expected)


@pytest.mark.parametrize("case", heap_cases(0))
@pytest.mark.parametrize("nodes", [None, 3])
def test_the_last_row_is_flagged_as_a_new_row(case, nodes):
    X = heap_cases(0)[case]
    found = LOF(nodes=nodes).fit(X[:-1])
    assert found.predict_new(X[-1:]).tolist() == [-1]
    assert found.score_new(X[-1:])[0] > np.median(found.score_new(X[:-1])) * 1.5


def test_every_engine_agrees(spark):
    X = np.vstack([heap_cases(0)["stray beside a heap"], np.hstack([steps(0), -steps(0)])[-400:]])
    for engine in MRJobEngine(3, "inline"), SparkEngine(3, session=spark):
        assert_same(LOF(engine=engine).fit(X).scores_, LOF().fit(X).scores_)


def test_a_heap_inside_a_spread_inflates_no_score():
    assert LOF().fit(heap_cases(0)["heap inside a spread"]).scores_[:-1].max() <= 4


@pytest.mark.parametrize("levels", [1, 2, 10, 19, 20, 21, 22, 40])
@pytest.mark.parametrize("spikes", [1, 3])
def test_spikes_stand_out_from_any_number_of_levels(levels, spikes):
    """With each heap as one row, 20 levels and a spike would all be each other's neighbours."""
    X = column(*np.repeat(np.arange(levels), 30), *(1000 + 500 * np.arange(spikes)))
    assert np.flatnonzero(LOF().fit(X).outliers_).tolist() == list(range(30 * levels, len(X)))


def test_worked_example():
    """With the heap as one row, 5.5, 7 and 8 would score 1.02, 1.11 and 0.94, which is lower."""
    expected = [1, 1, 1, 1, 18 / 11, 95 / 72, 95 / 72, 21.959192]
    assert LOF(3).fit(column(5, 5, 5, 5, 5.5, 7, 8, 30)).scores_ == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_scores_that_the_textbook_leaves_finite_are_unchanged(kind, seed):
    X, k, _ = awkward(kind, seed, most_rows=300)
    X = np.vstack([X, np.repeat(X[:2], k, axis=0)])
    textbook, scores = reference.textbook_lof(X, k), LOF(k).fit(X).scores_
    assert_same(scores[np.isfinite(textbook)], textbook[np.isfinite(textbook)])
    assert (scores[np.isnan(textbook)] == 1).all()
    assert_same(scores, reference.lof(X, k))
    assert_same(LOF(k, nodes=4).fit(X).scores_, scores)


@pytest.mark.parametrize("start", [0, 20, 1013, 50_000])
@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize("nodes", [None, 7])
def test_steps_of_readings_score_as_the_rounded_steps(start, scale, nodes):
    X = steps(start, start)
    found, rounded = (LOF(nodes=nodes).fit(scaled(each, scale)) for each in (X, X.round(1)))
    assert np.array_equal(found.outliers_, rounded.outliers_)
    if start < 50_000:  # beyond that, the rounding errors exceed the tolerance for ties
        assert_same(found.scores_, rounded.scores_)


@pytest.mark.parametrize(
    "heap",
    [
        [0.3] * 15 + [0.1 + 0.2] * 15,
        [0.3] * 100 + [0.1 + 0.2],
        [0.0] * 12 + [0.1 + 0.2 - 0.3] * 12 + [0.3 - 0.1 - 0.2] * 3,
        (0.7 + np.arange(25) * np.spacing(0.7)).tolist(),
    ],
)
@pytest.mark.parametrize("nodes", [None, 4])
def test_rounding_makes_no_difference_to_a_heap(heap, nodes):
    spread = np.random.default_rng(0).normal(size=(300, 2))
    X = np.vstack([spread, np.column_stack([heap, heap[::-1]])])
    clean = np.vstack([spread, X[300:].round(6)])
    found = LOF(nodes=nodes).fit(X)
    assert_same(found.scores_, reference.lof(clean, 20))
    assert (found.score_new(X[300:]) == 1).all()


@pytest.mark.parametrize(
    "X",
    [
        1.7e12 + column(*np.random.default_rng(0).integers(0, 60, 300), -1.7e12),
        1 + 1e-12 * np.random.default_rng(0).normal(size=(300, 1)),
        column(*np.random.default_rng(0).integers(0, 60, 300), 1e38),
        column(*np.repeat(np.arange(10), 5) * 1e-14, 8e-13, *range(1, 31)),
        np.random.default_rng(0).integers(0, [2, 100], (300, 2)) * [1, 1e-14],
        1e-15 * column(*np.random.default_rng(0).integers(0, 60, 300)),
    ],
    ids=[
        "timestamps and a zero",
        "narrow spread",
        "fill value",
        "small steps",
        "small column",
        "tiny units",
    ],
)
def test_close_measurements_are_not_taken_for_rounding(X):
    for nodes in None, 3:
        assert_same(LOF(10, nodes=nodes).fit(X).scores_, reference.lof(X, 10))


@pytest.mark.parametrize("nodes", [None, 3])
def test_larger_rounding_errors(nodes):
    rng = np.random.default_rng(1)
    meter = column(*np.diff((1e6 + rng.normal(0, 0.02, 3000).cumsum()).round(2)), 2)
    a, b = rng.uniform(1, 1e4, (2, 2000)).round(2)
    balances = column(*((a + b).round(2) - a - b), 50)
    for X in meter, balances, column(*[0] * 99, 0.1 + 0.2 - 0.3):
        found, rounded = (LOF(nodes=nodes).fit(each) for each in (X, X.round(2)))
        assert np.array_equal(found.outliers_, rounded.outliers_)
        assert found.scores_.argmax() == rounded.scores_.argmax()


@pytest.mark.parametrize("nodes", [None, 3])
def test_a_sweep_equals_single_fits_where_rounded_heaps_depend_on_k(nodes):
    X = np.diff((1e5 + np.random.default_rng(5).normal(0, 0.03, 300).cumsum()).round(2))[:, None]
    for k, scores in LOF(nodes=nodes).scores_by_k(X, [5, 20]).items():
        assert_same(scores, LOF(k).fit(X).scores_)


def test_new_rows_against_equal_rows():
    found, new = LOF(k=3).fit(np.ones((9, 2))), [[1, 1.001], [9, 9], [1, 1]]
    scores = found.score_new(new)
    assert found.predict_new(new).tolist() == [-1, -1, 1]
    assert np.isfinite(scores.sum())
    assert scores[1] > scores[0] > scores[2] == 1


@pytest.mark.parametrize("name", ["breastw", "mammography", "Lymphography", "annthyroid"])
def test_labelled_sets_with_heaps(mirror, name):
    if not (path := mirror / "labelled" / f"{name}.npz").exists():
        pytest.skip("the mirror has no labelled sets")
    X = np.load(path)["X"][:2500].round(2)
    assert_same(LOF(5, nodes=3).fit(X).scores_, reference.lof(X, 5))
