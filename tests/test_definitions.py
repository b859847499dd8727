"""Small inputs whose right values are known."""

import numpy as np
import pandas as pd
import pytest
from allocation import peak_bytes
from outlierbench import KNN, LOF, MRDLOF, DBOutlier
from outlierbench.errors import InputError
from outlierbench.neighbors import Index
from outlierbench.tables.scaling import scaled
from reference import assert_same
from samples import column

EVENLY_SPACED = [1.067901, 1.067901, 1.044643, 0.908730, 0.908730, 1.044643, 1.067901, 1.067901]
HEAP = column(5, 5, 5, 5, 5.5, 7, 8, 30)


@pytest.mark.parametrize("nodes", [None, 3])
@pytest.mark.parametrize("search", ["tree", "loop", "naive"])
@pytest.mark.parametrize(
    ("X", "k", "expected"),
    [
        (column(10, 20, 30, 40, 50, 60, 70, 80), 3, EVENLY_SPACED),
        (column(0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8), 3, EVENLY_SPACED),
        (column(0, 1, 2, 4, 20), 2, [0.75, 1.166667, 1.044444, 1.25, 7.65]),
        (
            column(5, 5, 6, 8, 9, 30),
            3,
            [0.925926, 0.925926, 1.083333, 1.026786, 1.239583, 7.089947],
        ),
        (1e9 + column(0, 0.5, 1, 4), 2, [0.875, 1.333333, 0.875, 3.791667]),
        (column(2, 2, 2, 2), 2, [1, 1, 1, 1]),
        (column(0.0, -0.0, 0.0, 1), 2, [1, 1, 1, 2000]),
    ],
)
def test_lof(X, k, expected, search, nodes):
    assert LOF(k, search=search, nodes=nodes).fit(X).scores_ == pytest.approx(expected, abs=1e-6)


def test_mr_dlof_leaves_copies_out():
    expected = [0.648148] * 4 + [1.636364, 1.319444, 1.319444, 8.190236]
    assert MRDLOF(3, blocks=1, passes=1).fit(HEAP).scores_ == pytest.approx(expected, abs=1e-6)


def test_a_row_on_the_radius_is_a_neighbor():
    found = DBOutlier(2, 0.3).fit(column(0.1, 0.4, 0.7, 2))
    assert found.outliers_.tolist() == [True, False, True, True]
    assert found.scores_.tolist() == [0.5, 0, 0.5, 1]


def test_copies_are_neighbors():
    assert DBOutlier(2, 1).fit_predict(column(3, 3, 3, 9)).tolist() == [1, 1, 1, -1]


def test_covertype(covertype):
    assert DBOutlier(50, 16).fit(covertype).outliers_.sum() == 13_338


@pytest.mark.parametrize("detector", [LOF(3), KNN(3), DBOutlier(4, 1)])
def test_order_of_rows_and_columns(detector):
    grid = np.mgrid[:5, :5].reshape(2, -1).T
    order = np.random.default_rng(0).permutation(25)
    expected = detector.fit(grid).scores_[order]
    assert_same(detector.fit(grid[order, ::-1]).scores_, expected)


@pytest.mark.parametrize("scale", ["none", "standard", "minmax"])
@pytest.mark.parametrize("constant", [5, 0.1])
def test_constant_column(scale, constant):
    X = np.random.default_rng(0).normal(size=(200, 3))
    wider = np.column_stack([X, np.full(200, constant)])
    assert_same(LOF().fit(scaled(wider, scale)).scores_, LOF().fit(scaled(X, scale)).scores_)


@pytest.mark.parametrize("nodes", [1, 2, 7])
def test_scaling_on_partitions(nodes):
    X = np.random.default_rng(0).normal(size=(400, 2)) * np.repeat([1, 100], 200)[:, None]
    expected = LOF().fit((X - X.mean(axis=0)) / X.std(axis=0)).scores_
    assert_same(LOF(nodes=nodes).fit(scaled(X, "standard")).scores_, expected)


def test_more_nodes_than_rows():
    X = column(0, 1, 2, 4, 20)
    assert_same(LOF(2, nodes=8).fit(X).scores_, LOF(2).fit(X).scores_)


@pytest.mark.parametrize(("share", "count"), [(0.1, 100), (0.07, 70), (0.0001, 1)])
def test_top_share(share, count):
    X = np.random.default_rng(0).normal(size=(1000, 5))
    assert LOF(contamination=share).fit(X).outliers_.sum() == count


def test_default_flags():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    found = LOF().fit(X)
    assert np.array_equal(found.outliers_, found.scores_ > 1.5)
    assert KNN().fit(X).outliers_.sum() == 10
    assert KNN(top=7).fit(X).outliers_.sum() == 7


def test_ties_at_the_cut():
    X = column(*[0] * 16, *[5] * 4)
    assert KNN(4, contamination=0.1).fit(X).outliers_.tolist() == [False] * 16 + [True] * 4
    assert KNN(4, contamination=0.5).fit(X).outliers_.sum() == 4


def test_a_score_equal_to_theta_is_not_flagged():
    assert LOF(2, theta=1.25).fit(column(0, 0.1, 0.2, 0.4, 2)).outliers_.tolist()[3:] == [
        False,
        True,
    ]


def test_too_few_rows():
    with pytest.raises(InputError, match=r"k=5 .* has 5"):
        LOF(5).fit(column(1, 2, 3, 4, 5))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, None, 1e308])
def test_not_a_number(value):
    rows = np.ones((30, 3)).tolist()
    rows[17][2] = value
    with pytest.raises(InputError, match="row 17, column 2"):
        LOF().fit(rows)
    with pytest.raises(InputError, match="row 17, column 'c'"):
        LOF().fit(pd.DataFrame(rows, columns=["a", "b", "c"]))


def test_sorted_copies_are_three_rows_of_work():
    X = np.repeat([1.0, 2.0, 4.0], [100_000, 60_000, 40_000])[:, None]
    assert len(Index(X)) == 3
    assert (LOF().fit(X).scores_ == 1).all()


def test_large_k_needs_memory_of_rows_times_k():
    X = np.random.default_rng(0).random((20_000, 2))
    assert peak_bytes(lambda: LOF(2000).fit(X)) < 20 * 20_000 * 2000


def test_ties_do_not_make_memory_quadratic(monkeypatch):
    # Up to a fixed total they are stored, so that is lowered to below what this input has.
    monkeypatch.setattr("outlierbench.neighbors.neighborhoods.SPARE_ENTRIES", 1 << 20)
    """Each of 1,500 rows on one axis is tied with all 6,000 of a tight cluster."""
    cluster = np.random.default_rng(0).random((6000, 2)) * 1e-13
    far = np.random.default_rng(1).normal(size=(1500, 60))
    X = np.vstack([np.pad(cluster, ((0, 0), (0, 58))), far / np.linalg.norm(far, axis=1)[:, None]])
    found = LOF(5)
    assert peak_bytes(lambda: found.fit(X)) < 1500 * 6000 * 12 * 0.75
    assert (found.scores_[6000:] > 1e12).all()
