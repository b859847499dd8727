"""Each filter's bounds and results against brute force, on the processor that this runs on.

`make test-processors` runs this file for other processors.
"""

import os

import numpy as np
import pytest
import reference
from outlierbench import KNN, LOF
from outlierbench.neighbors import Index, Neighborhoods, searching
from outlierbench.neighbors import index as index_module
from outlierbench.neighbors.kernels import scan
from outlierbench.neighbors.kernels.dot_products import INSTRUCTIONS
from outlierbench.neighbors.kernels.jit import kernel
from outlierbench.neighbors.kernels.leaves import FLOAT32, NO_LIMIT, largest_value, pack
from outlierbench.neighbors.kernels.quantized import Quantizer, quantize
from outlierbench.neighbors.strategy import Strategy
from reference import assert_same
from samples import KINDS
from scipy.spatial.distance import cdist

FILTERS = {"float32": FLOAT32} | {f"int{each.bits}-{i}": i for i, each in enumerate(INSTRUCTIONS)}
every_filter = pytest.mark.parametrize("which", FILTERS.values(), ids=FILTERS)
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.mark.skipif("EXPECTED_INSTRUCTIONS" not in os.environ, reason="for make test-processors")
def test_this_is_the_processor_that_was_asked_for():
    assert " ".join(each.name for each in INSTRUCTIONS) == os.environ["EXPECTED_INSTRUCTIONS"]


@kernel
def _bounds_of_all_pairs(leaves, limits, scratch, lows, highs):
    active = 0
    scan.move_box(leaves, 0, leaves, 1, scratch)
    for block in range(2):
        active = scan.activate_queries(leaves, 0, block, 0xFFFF, scratch, active)
    for pair in range(scan.scan(leaves, 0, leaves, 1, active, limits, 0, None, scratch)):
        lane, other = divmod(scratch.pairs[pair], scan.TILE_ROWS)
        lows[lane, other] = low = scratch.lower_bounds[pair]
        highs[lane, other] = scan.upper_bound(low, lane, leaves, 1, other, scratch)


def bounds(rows, which, t, origin=None):
    """From each of the first 32 rows to each of the others. NaN where a pair did not pass."""
    leaves = pack(rows, starts := np.array([0, 32, len(rows)]), origin)
    if which != FLOAT32:
        # The boxes are not read, but the test's kernel moves them.
        leaves = quantize(leaves, starts, np.arange(rows.shape[1]), Quantizer(which, t))
    found = np.full((2, 32, len(rows) - 32), np.nan)
    limits, scratch = np.full(32, NO_LIMIT, np.float32), scan.new_scratch(rows.shape[1])
    _bounds_of_all_pairs(leaves, limits, scratch, *found)
    return found[0], np.where(found[1] > scan.UNKNOWN, np.inf, found[1])


@every_filter
@every_kind
def test_the_bounds_hold(which, kind):
    rng = np.random.default_rng(0)
    for columns, t in (1, 0.5), (7, 1e-5), (80, 0.02), (83, 1e-3), (333, 0.1):
        rows = KINDS[kind](rng, (75, columns))
        rows = rows * Index(rows).scale
        low, high = bounds(rows, which, t)
        true = cdist(rows[:32], rows[32:], "sqeuclidean")
        assert (low <= true).all()
        assert (true <= high).all()


@every_filter
@pytest.mark.parametrize("columns", [2, 4, 5, 64, 80, 81, 1000, 140_000])
def test_no_sum_overflows_for_rows_that_point_the_same_or_opposite_ways(which, columns):
    rng = np.random.default_rng(0)
    filled = np.arange(columns) < np.array([[1], [2], [4], [8], [columns]])
    halves = np.arange(columns) // 2 % 2 == np.array([[0], [1]])
    shapes = np.vstack([filled, halves, rng.choice([-1, 1], (1, columns))]) * 1.0
    rows = np.tile(np.vstack([shapes, -shapes]), (3, 1)) * largest_value(columns)
    low, high = bounds(rows, which, 0.01, np.zeros(columns))
    true = cdist(rows[:32], rows[32:], "sqeuclidean")
    assert (low <= true).all()
    assert (true <= high).all()
    assert (high - low).max() < 0.3 * true.max()


@every_filter
def test_the_bounds_are_close_on_normal_rows(which):
    rows = np.random.default_rng(0).normal(size=(128, 384))
    is_coarse = which != FLOAT32 and INSTRUCTIONS[which].bits == 8
    low, high = bounds(rows, which, 0.02 if is_coarse else 1e-4)
    assert (high / low).max() < (1.15 if is_coarse else 1.002)


def force(monkeypatch, which, tiled, trust):
    """Every search that may guess takes this filter, whether or not it suits the rows."""

    def strategy(tree, weights, queries, columns):
        size = int(queries.remaining_k.max(initial=1)) * (tiled and queries.leaves is tree.leaves)
        quantizer = None if which == FLOAT32 else Quantizer(which, 0.02)
        return Strategy(columns, size, quantizer, trust, False, not quantizer)

    monkeypatch.setattr(index_module, "choose_strategy", strategy)


@every_filter
@every_kind
@pytest.mark.parametrize(("tiled", "trust"), [(True, 0.6), (True, 0.0), (False, 0.3)])
def test_results_are_exact_even_with_a_bad_filter_and_wrong_guesses(
    which, kind, tiled, trust, monkeypatch
):
    rng = np.random.default_rng([list(KINDS).index(kind), tiled, int(10 * trust)])
    X = KINDS[kind](rng, (300, int(rng.choice([3, 18, 90]))))
    k, new = int(rng.choice([1, 7, 20, 140])), np.vstack([X[:9], X[9:18] * 1.5, X[:2] * 1e30 + 1])
    force(monkeypatch, which, tiled, trust)
    found = LOF(k).fit(X)
    assert_same(found.scores_, reference.lof(X, k))
    assert_same(found.score_new(new), reference.lof(X, k, new))


@every_filter
@pytest.mark.parametrize("factor", [0.0, 0.8, 1.0])
def test_a_large_k_is_exact_however_its_limits_were_guessed(which, factor, monkeypatch):
    rng, guess = np.random.default_rng(0), searching._guess_limits
    X = np.repeat(rng.normal(size=(900, 12)), rng.geometric(0.7, 900), axis=0)
    guessed = []

    def lowered(*arguments):
        guessed.append(guess(*arguments) * factor)
        return guessed[-1]

    force(monkeypatch, which, False, 0.7)
    monkeypatch.setattr(searching, "_guess_limits", lowered)
    assert_same(KNN(300, method="mean").fit(X).scores_, reference.knn_mean(X, 300))
    assert len(guessed) == 1


@pytest.mark.parametrize("value", [1e20, 1e26, 1e33, 1e38, -1e100])
def test_wide_rows_with_fill_values(value):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, 130)) < 0.004, value, rng.normal(size=(200, 130)))
    X[:40, 5] = value
    X[40:50, 99] = value * rng.random(10) ** 20
    assert_same(KNN(3, method="mean").fit(X).scores_, reference.knn_mean(X, 3))
    assert_same(LOF(3, search="loop").fit(X).scores_, reference.lof(X, 3))


@pytest.mark.parametrize("search", ["tree", "loop"])
def test_sparse_rows_skip_only_the_columns_that_are_equal(search):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((260, 200)) < 0.012, rng.integers(1, 3, (260, 200)), 0) + np.arange(200)
    index = Index(X, search=search)
    assert len(index.tree.leaves.patterns)
    assert_same(LOF(4, search=search).fit(X).scores_, reference.lof(X, 4))
    new = np.vstack([X[:20] + np.eye(200)[:20], rng.normal(size=(2, 200))])
    assert_same(Neighborhoods(index, 1, new).k_distances, cdist(new, X).min(axis=1))
