"""Inputs that could take far more time or memory than others. The work is counted, not timed."""

import numpy as np
import pytest
import reference
from allocation import peak_bytes
from outlierbench import GODA, KNN, LOF, DBOutlier
from outlierbench.detector import searched_row_bytes
from outlierbench.detectors.exchange.rounds import RoundLimits
from outlierbench.engines import local
from outlierbench.neighbors import Index, Neighborhoods, searching
from outlierbench.neighbors import index as index_module
from outlierbench.neighbors.kernels.dot_products import INSTRUCTIONS
from outlierbench.neighbors.kernels.scan import UNKNOWN
from outlierbench.neighbors.kernels.tile_search import tile_starts
from outlierbench.papers.goda import gddp
from outlierbench.papers.wknnom.windows import WindowSearch
from outlierbench.system.tally import counting_into
from reference import assert_same
from scipy.spatial.distance import cdist


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def distances_of(work):
    with counting_into(counts := []):
        work()
    return sum(counts)


def fit_distances(detector, X):
    return sum(task.distances for task in detector.fit(X).tasks_)


@pytest.fixture
def searches(monkeypatch):
    """The strategy of each search, and how many of its queries had to be searched again."""
    found = []

    def noted(tree, weights, queries, strategy, *rest):
        results, again = searching.run_search(tree, weights, queries, strategy, *rest)
        found.append((strategy, len(again)))
        return results, again

    monkeypatch.setattr(index_module, "run_search", noted)
    return found


def bits_of(strategy):
    return INSTRUCTIONS[strategy.quantizer.instruction].bits if strategy.quantizer else 32


@pytest.mark.skipif(not INSTRUCTIONS, reason="this processor has no dot product")
def test_wide_rows_take_8_bits_unless_those_are_too_coarse(searches):
    X = normal(12_000, 50)
    apart = np.arange(len(X))[:, None] % 2
    far_row = np.vstack([X, np.full(50, 1e12)])
    next_best = 16 if len(INSTRUCTIONS) > 1 else 32
    for rows, bits in (X, 8), (far_row, 8), (X + 30 * apart, next_best), (X + 1e6 * apart, 32):
        searches.clear()
        KNN().fit(rows)
        strategy, again = searches[0]
        assert bits_of(strategy) in ({bits} if bits == 8 else {bits, 32})
        assert again < len(X) / 100


def test_rows_that_the_tree_prunes_are_not_quantized(searches):
    KNN().fit(normal(20_000, 3) @ normal(3, 50))
    assert [(bits_of(strategy), strategy.tiled_size) for strategy, _ in searches] == [(32, 0)]


def test_a_large_k_seldom_guesses_wrong(searches):
    X = normal(8000, 20)
    scores = KNN(500).fit(X).scores_
    assert_same(scores[:50], np.sort(cdist(X[:50], X))[:, 500])
    assert not searches[0][0].prunes
    assert searches[0][1] < len(X) / 100


def test_one_hot_rows_fill_their_leaves_and_are_searched_once(searches):
    index = Index(np.eye(1000))
    assert len(index.tree.axes) < 1000 / 16
    assert_same(LOF().fit(np.eye(1000)).scores_, np.ones(1000))
    assert [again for _, again in searches] == [0]


def test_ties_that_nearer_rows_replace_need_no_second_search(searches):
    rng = np.random.default_rng(0)
    X = np.unique(np.hstack([np.eye(60)[rng.integers(0, 60, 3000)] for _ in range(2)]), axis=0)
    assert_same(KNN(5).fit(X).scores_, np.sort(cdist(X, X))[:, 5])
    assert searches[0][1] < len(X) / 10


@pytest.mark.parametrize("value", [1e12, 1e20, 9.97e36, 1e38, -1e100])
@pytest.mark.parametrize("share", [0.0001, 0.02])
def test_fill_values_leave_the_other_rows_their_pruning(value, share):
    clean = normal(10_000, 3)
    X = np.where(np.random.default_rng(1).random(clean.shape) < share, value, clean)
    found = KNN()
    assert fit_distances(found, X) < 2 * fit_distances(KNN(), clean)
    some = np.append(np.flatnonzero((clean != X).any(axis=1))[:50], np.arange(50))
    assert_same(found.scores_[some], np.sort(cdist(X[some], X))[:, 20])


@pytest.mark.parametrize("far", [1e3, 1e38])
def test_a_far_query_costs_only_itself(far):
    index, new = Index(normal(100_000, 3)), normal(2000, 3, seed=1)
    clean = distances_of(lambda: Neighborhoods(index, 20, new))
    new[7] += far
    assert distances_of(lambda: Neighborhoods(index, 20, new)) < clean + 3 * len(index)


def test_queries_in_other_units_are_not_clipped():
    index = Index(normal(500, 5))
    assert index._prepare(normal(50, 5) * 1e6)[2].margins.max() < UNKNOWN


def test_no_tile_joins_rows_that_lie_far_apart():
    X = normal(4000, 11)
    X[np.random.default_rng(1).random(X.shape) < 0.01] = -9999
    index = Index(X)
    tiles = np.split(index.rows(), tile_starts(index.tree.leaves, keep_apart=True)[1:-1])
    assert sum(len(each) for each in tiles if np.ptp(each, axis=0).max() > 100) < len(X) / 50
    assert_same(KNN(30, search="loop").fit(X).scores_, np.sort(cdist(X, X))[:, 30])


@pytest.mark.parametrize(("nodes", "k", "columns"), [(8, 300, 10), (20, 300, 10), (4, 20, 1000)])
def test_many_nodes_need_about_the_memory_of_one(nodes, k, columns, monkeypatch):
    monkeypatch.setattr(local, "_LEAST_ROUND_BYTES", 1 << 22)
    X, alone, several = normal(4000, columns), LOF(k), LOF(k, nodes=nodes)
    LOF(nodes=2).fit(X[:100])
    estimate, whole = len(X) * searched_row_bytes(columns, k), peak_bytes(lambda: alone.fit(X))
    assert estimate / 2 < whole < 2 * estimate
    assert peak_bytes(lambda: several.fit(X)) < 2 * whole
    assert_same(several.scores_, alone.scores_)


@pytest.mark.parametrize("seed", range(4))
def test_results_do_not_depend_on_who_sends_in_which_round(seed, monkeypatch):
    monkeypatch.setattr(local, "_LEAST_ROUND_BYTES", 10_000 * 3**seed)
    X = np.random.default_rng(seed).integers(0, 6, (300, 3)) * 0.1
    assert_same(LOF(4, nodes=5).fit(X).scores_, reference.lof(X, 4))
    assert_same(DBOutlier(9, 0.15, nodes=5).fit(X).scores_, reference.db(X, 9, 0.15))


def test_rounds_keep_their_limits():
    limits = RoundLimits(rows=3, queries=5, partitions=2)
    ends = [(each.start, each.stop) for each in limits.batches(np.array([1, 1, 1, 1, 4, 7, 2]))]
    assert ends == [(0, 3), (3, 5), (5, 6), (6, 7)]
    assert limits.senders({0: [7, 2], 1: [], 2: [1, 3]}) == [{0, 2}, {0}, {2}]


def test_goda_tries_a_bounded_number_of_grids():
    assert len(gddp.candidate_axes(np.random.default_rng(0).integers(0, 99, (784, 3)))) == 496
    X = normal(200, 784)
    expected = DBOutlier(20, 38.5).fit(X).scores_
    assert 0 < np.count_nonzero(expected) < len(X)
    assert_same(GODA(20, 38.5, nodes=3).fit(X).scores_, expected)


@pytest.mark.parametrize("k", [1, 7, 200])
def test_wknnom_keeps_the_nearest_of_its_windows(k):
    rng = np.random.default_rng(k)
    X, orders = rng.integers(0, 4, (500, 3)) * 1.0, [rng.permutation(500) for _ in range(3)]
    search, met = WindowSearch(500, k), np.zeros((500, 500), bool)
    for order in [*orders, orders[0]]:
        search.add_ordering(X, order)
        places = np.argsort(order)
        met |= np.abs(places[:, None] - places) <= k
    D = np.where(met, reference.to_others(X), np.inf)
    assert np.array_equal(search.members, np.argsort(D, kind="stable")[:, :k])
