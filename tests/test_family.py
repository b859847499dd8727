"""KNN's mean, LoOP, INFLO, ODIN and COF, against brute force and closed forms."""

import math
from functools import partial

import numpy as np
import pytest
import reference
from allocation import peak_bytes
from outlierbench import COF, INFLO, KNN, ODIN, GraphDetector, LoOP, neighbor_graph
from outlierbench.engines import LocalEngine, MRJobEngine, SparkEngine
from outlierbench.errors import InputError
from outlierbench.neighbors import Index
from reference import assert_same
from samples import KINDS, awkward, column, heap_cases, steps

ON_NODES = {"knn_mean": partial(KNN, method="mean"), "loop": LoOP}
FAMILY = ON_NODES | {"inflo": INFLO, "odin": ODIN, "cof": COF}
every_detector = pytest.mark.parametrize("name", FAMILY)
NORMAL = np.random.default_rng(0).normal(size=(400, 3))


@every_detector
@pytest.mark.parametrize("kind", KINDS)
def test_fitted_and_new_rows_equal_brute_force(name, kind):
    X, k, _ = awkward(kind, 6, most_rows=160)
    new, brute_force = np.vstack([X[:6], X[:6] * 1.25, X[:2]]), getattr(reference, name)
    expected, expected_new = brute_force(X, k), brute_force(X, k, new)
    for how in {"search": "loop"}, {"nodes": 3 if name in ON_NODES else 1}:
        found = FAMILY[name](k, **how).fit(X)
        assert np.isfinite(found.scores_).all()
        assert_same(found.scores_, expected)
        assert_same(found.score_new(new), expected_new)
    assert_same(found.score_new(new[7:8]), expected_new[7:8])
    assert_same(found.scores_by_k(X, [1, k, len(X) - 1])[k], expected)


@every_detector
@pytest.mark.parametrize("kind", ["ties", "binary", "copies"])
def test_the_order_of_rows_and_columns_changes_nothing(name, kind):
    rng = np.random.default_rng(1)
    X = KINDS[kind](rng, (600, 6))
    rows, columns = rng.permutation(600), rng.permutation(6)
    found, shuffled = FAMILY[name](7).fit(X), FAMILY[name](7).fit(X[rows][:, columns])
    assert_same(shuffled.scores_, found.scores_[rows])
    assert np.array_equal(shuffled.outliers_, found.outliers_[rows])


@every_detector
@pytest.mark.parametrize("unit", [1e-200, 1e148])
def test_no_square_overflows_or_vanishes(name, unit):
    scores = FAMILY[name]().fit(NORMAL * unit).scores_ / (unit if name == "knn_mean" else 1)
    assert_same(scores, FAMILY[name]().fit(NORMAL).scores_)


def test_closed_forms():
    """The row at 2 has three neighbours, since 0 and 4 tie for second place."""
    X = column(0, 1, 2, 4, 20)
    assert_same(KNN(2, "mean").fit(X).scores_, [1.5, 1, 1.5, 2.5, 17])
    assert_same(1 / ODIN(2).fit(X).scores_ - 1, [2, 3, 4, 2, 0])
    assert_same(INFLO(2).fit(X).scores_, [3 / 2, 4 / 9, 17 / 18, 14 / 9, 15 / 2])
    assert_same(COF(2).fit(X).scores_, [1, 1, 9 / 11, 5 / 3, 17 / 2])
    a, b, c, d, e = np.sqrt([5 / 2, 1, 3, 13 / 2, 290])
    around = np.array([(b + c) / 2, (a + c) / 2, (a + b + d) / 3, (b + c) / 2, (c + d) / 2])
    factors = np.array([a, b, c, d, e]) / around - 1
    expected = [max(0, math.erf(each / (2 * np.sqrt(2 * np.mean(factors**2))))) for each in factors]
    assert_same(LoOP(2, significance=2).fit(X).scores_, expected)


@pytest.mark.parametrize(
    ("rows", "lengths"),
    [
        ([0, 2, 3, -2.5], [2, 1, 2.5]),  # in order of distance from 0, it would be 2, 2.5, 1
        ([0, 2, 3, -2], [2, 2, 1]),  # 2 and -2 tie, and join together
        ([0, 0, 1, 1, 3], [0, 1, 0, 2]),
        ([0, 1, 1, -1], [1, 1, 0]),
    ],
)
def test_the_chain_follows_the_set_based_nearest_path(rows, lengths):
    graph = neighbor_graph(column(*rows), k=len(lengths))
    expected = np.average(lengths, weights=range(len(lengths), 0, -1))
    assert_same(graph.chaining_distance()[graph.vertex_of_row[0]], expected)


def test_loop_makes_no_probabilities_of_rounding_errors():
    angles = np.arange(60) * np.pi / 30
    found = LoOP(4).fit(np.c_[np.sin(angles), np.cos(angles)])
    assert not found.scores_.any()
    assert found.score_new([[0, 1], [0, 5]]).tolist() == [0, 1]


@every_detector
def test_equal_rows_are_not_flagged_but_a_new_stray_is(name):
    found = FAMILY[name](3).fit(np.ones((9, 2)))
    assert not found.outliers_.any()
    assert found.predict_new([[1, 1], [1, 2]]).tolist() == [1, -1]


@every_detector
@pytest.mark.parametrize("case", heap_cases(0))
def test_a_stray_beside_a_heap_ranks_first(name, case):
    X = heap_cases(0)[case]
    found = FAMILY[name]().fit(X)
    assert found.outliers_[-1]
    assert found.scores_[-1] == found.scores_.max()
    assert name == "odin" or found.scores_[-1] > found.scores_[:-1].max()
    assert FAMILY[name]().fit(X[:-1]).predict_new(X[-1:]).tolist() == [-1]
    if name in ON_NODES:
        assert_same(FAMILY[name](nodes=4).fit(X).scores_, found.scores_)


@pytest.mark.parametrize("method", [LoOP, INFLO, ODIN, COF])
def test_rows_that_differ_by_rounding_are_copies(method):
    found, rounded = method().fit(steps(0)), method().fit(steps(0).round(1))
    assert np.array_equal(found.outliers_, rounded.outliers_)


def test_odin_flags_all_rows_tied_at_the_cut():
    found = ODIN(1, top=1).fit(column(-9, 0, 1, 9))
    assert found.outliers_.tolist() == [True, False, False, True]


@every_detector
def test_a_sweep_searches_once(name, monkeypatch):
    searches, search = [], Index.find_nearest
    monkeypatch.setattr(Index, "find_nearest", lambda *args: searches.append(1) or search(*args))
    swept = FAMILY[name]().scores_by_k(NORMAL, [5, 10, 20])
    assert len(searches) == 1
    for k, scores in swept.items():
        assert_same(scores, FAMILY[name](k).fit(NORMAL).scores_)


@pytest.mark.parametrize("nodes", [None, 3])
def test_in_a_sweep_a_formula_sees_each_k(nodes):
    class ReadsK(GraphDetector):
        def __init__(self, k=20, nodes=None):
            super().__init__(k, nodes=nodes)
            self.twice = 2 * k

        def _score_graph(self, graph):
            return graph.mean(graph.k_distances) * self.k + self.twice

    for k, scores in ReadsK(nodes=nodes).scores_by_k(NORMAL, [3, 8]).items():
        assert_same(scores, ReadsK(k).fit(NORMAL).scores_)


@every_detector
def test_lists_that_ties_keep_out_of_memory_are_searched_again(name):
    X = np.vstack([np.eye(150), 2 * np.eye(150)[:3]])
    found, brute_force = FAMILY[name](2).fit(X), getattr(reference, name)
    assert_same(found.scores_, brute_force(X, 2))
    assert_same(found.score_new(X[::-1] / 2), brute_force(X, 2, X[::-1] / 2))


@every_detector
def test_a_large_heap_costs_no_memory(name):
    X = np.vstack([np.zeros((50_000, 3)), NORMAL])
    FAMILY[name]().fit(X[-500:]).score_new(X[:9])  # compiling would count too
    peak = peak_bytes(lambda: FAMILY[name]().fit(X).score_new(X[-5000:]))
    assert peak < 30e6


class Centred(GraphDetector):
    """After a mean over the table, even rows far from any other region have new values."""

    def _score_graph(self, graph):
        return graph.mean(graph.k_distances / graph.table_mean(graph.k_distances))


@pytest.mark.parametrize("engine", ["local", LocalEngine(5), MRJobEngine(2, "inline")])
def test_a_mean_over_the_table_serves_any_formula(engine):
    X = np.vstack([NORMAL, NORMAL[:50], 100 + 9 * NORMAL])
    found, k_distances = Centred(3, engine=engine).fit(X), reference.knn(X, 3)
    D = np.vstack([reference.to_others(X), reference.distances(X[:5] + 1, X)])
    near = np.sort(D)[:, [2]] >= D
    expected = near @ k_distances / near.sum(axis=1) / k_distances.mean()
    assert_same(np.append(found.scores_, found.score_new(X[:5] + 1)), expected)


def test_knn_mean_is_the_same_in_other_processes():
    found = KNN(5, "mean", engine=MRJobEngine(2, "inline")).fit(NORMAL.round())
    assert_same(found.scores_, reference.knn_mean(NORMAL.round(), 5))


@pytest.mark.parametrize("method", [INFLO, ODIN, COF])
def test_several_nodes_are_refused_before_the_rows_are_looked_at(method):
    assert method().needs_one_machine
    for call in [
        method(nodes=2).fit,
        method(engine="mrjob", nodes=2).fit,
        method(engine=SparkEngine(2)).fit,
        partial(method(nodes=2).scores_by_k, ks=[3]),
        method().score_frame,
    ]:
        with pytest.raises(InputError, match="needs the whole table on one machine"):
            call(None)


def test_an_engine_that_was_given_no_nodes_runs_one_task(monkeypatch):
    monkeypatch.setattr(MRJobEngine, "task_bytes", 1000)
    found, expected = INFLO(engine=MRJobEngine(runner="inline")).fit(NORMAL), INFLO().fit(NORMAL)
    assert_same(found.scores_, expected.scores_)
    assert_same(found.score_new(NORMAL[:9] + 1), expected.score_new(NORMAL[:9] + 1))
