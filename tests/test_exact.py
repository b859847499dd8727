"""The exact detectors against brute force, on every path."""

import pickle

import numpy as np
import pytest
import reference
from outlierbench import KNN, LOF, DBOutlier, NpyParts
from outlierbench.detectors.exchange import stages
from outlierbench.engines import LocalEngine
from outlierbench.errors import InputError
from outlierbench.neighbors import Index, Neighborhoods
from outlierbench.system.threads import limit_threads
from reference import assert_same
from samples import KINDS, awkward
from sklearn.neighbors import LocalOutlierFactor

every_kind = pytest.mark.parametrize("kind", KINDS)


class SmallTasks(LocalEngine):
    """Has room for so few rows that remote queries take many rounds."""

    task_bytes = 30_000


@every_kind
@pytest.mark.parametrize("seed", range(6))
def test_equal_brute_force(kind, seed):
    X, k, r = awkward(kind, seed)
    expected = reference.lof(X, k), reference.knn(X, k), reference.db(X, k, r)
    for how in [
        {"search": "tree"},
        {"search": "loop"},
        {"search": "naive"},
        {"nodes": 3, "search": "naive"},
        {"nodes": 2},
        {"nodes": 7, "search": "loop"},
        {"engine": SmallTasks(3)},
    ]:
        detectors = LOF(k, **how), KNN(k, **how), DBOutlier(k, r, **how)
        for detector, scores in zip(detectors, expected, strict=True):
            assert_same(detector.fit(X).scores_, scores)


@pytest.mark.parametrize(
    ("kind", "columns", "k"),
    [
        ("normal", 2, 300),
        ("normal", 12, 20),
        ("binary", 14, 3),
        ("far outlier", 3, 20),
        ("heavy tails", 4, 17),
    ],
)
def test_deep_trees_and_many_tiles(kind, columns, k):
    X = KINDS[kind](np.random.default_rng(1), (2600, columns))
    expected = reference.lof(X, k)
    for search, threads in [("auto", 2), ("tree", 1), ("loop", 3)]:
        with limit_threads(threads):
            assert_same(LOF(k, search=search).fit(X).scores_, expected)


@pytest.mark.parametrize("how", [{"search": "tree"}, {"search": "loop"}, {"nodes": 3}])
@pytest.mark.parametrize("room", [0, 1 << 24])
def test_every_row_tied_with_every_other(how, room, monkeypatch):
    monkeypatch.setattr("outlierbench.neighbors.neighborhoods.SPARE_ENTRIES", room)
    X = np.vstack([np.eye(450), 2 * np.eye(450)[:9]])
    assert_same(LOF(2, **how).fit(X).scores_, reference.lof(X, 2))


@pytest.mark.parametrize("kind", ["normal", "copies", "heavy tails"])
def test_interior_rows_have_the_right_scores(kind):
    X = KINDS[kind](np.random.default_rng(2), (2600, 2))
    found = LOF(nodes=4).scores_by_k(X, [2, 5])
    for k, scores in found.items():
        assert_same(scores, reference.lof(X, k))


def test_the_neighbor_lists_of_interior_rows_are_not_shuffled(monkeypatch):
    """Spark and mrjob pickle each key's state between stages, so its size is what they move."""
    sizes = []

    def exchange(most_copies, task, **options):
        sizes.append(len(pickle.dumps(task.kept["partition"])))
        original(most_copies, task, **options)

    original = stages.exchange
    monkeypatch.setattr(stages, "exchange", exchange)
    rows, k = 40_000, 50
    LOF(k, nodes=2).fit(np.random.default_rng(0).random((rows, 2)))
    all_lists = rows / 2 * k * 12
    assert 0 < max(sizes) < 0.5 * all_lists


@pytest.mark.parametrize("nodes", [None, 2])
def test_lists_too_long_to_store_are_searched_again(nodes, monkeypatch):
    monkeypatch.setattr("outlierbench.neighbors.neighborhoods.SPARE_ENTRIES", 0)
    X = np.random.default_rng(0).normal(size=(900, 20))
    X[:300] += np.repeat(np.eye(20), 15, axis=0) * 1e38
    assert not Neighborhoods(Index(X), 20).are_stored
    assert_same(LOF(20, nodes=nodes).fit(X).scores_, reference.lof(X, 20))


def test_constant_columns_change_nothing():
    X = np.random.default_rng(0).integers(0, 9, (400, 6)) * 0.1
    widened = np.insert(X, [0, 2, 6], [7.0, 0.0, -1e9], axis=1)
    assert_same(LOF(5, search="loop").fit(widened).scores_, reference.lof(X, 5))


def test_lists_too_large_for_the_tiled_path_are_searched_in_batches(monkeypatch):
    monkeypatch.setattr("outlierbench.neighbors.strategy._MOST_TILED_ENTRIES", 300 * 20 - 1)
    monkeypatch.delattr("outlierbench.neighbors.kernels.tile_search.find_nearest")
    X = np.random.default_rng(0).normal(size=(300, 30))
    assert_same(KNN(20, search="loop").fit(X).scores_, reference.knn(X, 20))


def test_a_search_too_long_for_one_turn_of_its_kernel():
    rng = np.random.default_rng(0)
    X, new = (rng.integers(0, 2, (rows, 1000)).astype(np.float32) for rows in (30_000, 512))
    squared = new.sum(axis=1)[:, None] + X.sum(axis=1) - 2 * new @ X.T  # exact, in whole numbers
    index = Index(X, search="loop", keep_order=True)
    assert_same(Neighborhoods(index, 1, new).k_distances, np.sqrt(squared.min(axis=1), dtype=float))
    assert np.array_equal(index.count_within(21, len(X), new), (squared <= 21**2).sum(axis=1))


def test_equal_scikit_learn_without_ties():
    X = np.random.default_rng(0).normal(size=(5000, 8))
    theirs = -LocalOutlierFactor(20).fit(X).negative_outlier_factor_
    np.testing.assert_allclose(LOF(20).fit(X).scores_, theirs, rtol=1e-8)


def test_float32_input_is_scored_in_float64():
    X = np.random.default_rng(0).normal(size=(400, 4)).astype(np.float32)
    for nodes in None, 3:
        assert_same(LOF(nodes=nodes).fit(X).scores_, reference.lof(X, 20))


@every_kind
@pytest.mark.parametrize("nodes", [None, 3])
def test_several_k_from_one_search(kind, nodes):
    X, k, _ = awkward(kind, 7)
    ks = [k, 1, (k + 1) // 2]
    lof, knn = LOF(nodes=nodes).scores_by_k(X, ks), KNN(nodes=nodes).scores_by_k(X, ks)
    for each in ks:
        assert_same(lof[each], reference.lof(X, each))
        assert_same(knn[each], reference.knn(X, each))


@every_kind
@pytest.mark.parametrize("nodes", [None, 2])
def test_new_rows(kind, nodes):
    X, k, r = awkward(kind, 8)
    new = np.vstack([X[:20], X[:20] * 1.5, X[:3] * 1e30 + 1])
    D = reference.distances(new, X)
    assert_same(KNN(k, nodes=nodes).fit(X).score_new(new), np.sort(D)[:, k - 1])
    missing = np.maximum(k - (r * reference.TIE >= D).sum(axis=1), 0)
    assert_same(DBOutlier(k, r, nodes=nodes).fit(X).score_new(new), missing / k)
    scores = LOF(k, nodes=nodes).fit(X).score_new(new)
    assert np.isfinite(scores).all()
    assert_same(scores, reference.lof(X, k, new))


def test_new_rows_are_flagged_by_the_fitted_cut():
    found = KNN(5, top=10).fit(np.random.default_rng(0).normal(size=(500, 2)))
    assert found.predict_new([[0, 0], [9, 9]]).tolist() == [1, -1]


def rows_by_task(found, stage):
    return [task.rows_in for task in found.tasks_ if task.stage == stage and task.key >= 0]


def test_skew_and_heaps_do_not_pile_onto_one_task():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.lognormal(0, 3, (20_000, 3)), np.ones((200_000, 3))])
    loads = rows_by_task(LOF(nodes=7).fit(rng.permutation(X)), "search")
    assert len(loads) == 7
    assert max(loads) < 1.4 * 20_000 / 7


def test_only_rows_near_a_border_travel():
    found = LOF(nodes=4).fit(np.random.default_rng(0).random((40_000, 2)))
    assert 0 < sum(rows_by_task(found, "exchange")) < 0.1 * 40_000


def test_a_task_gets_a_bounded_number_of_queries_where_nothing_prunes():
    X = np.random.default_rng(0).normal(size=(600, 40))
    found = LOF(5, engine=SmallTasks(4)).fit(X)
    assert_same(found.scores_, reference.lof(X, 5))
    assert max(rows_by_task(found, "exchange")) * 40 * 8 <= SmallTasks.task_bytes


def test_rows_in_files(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 3))
    paths = [tmp_path / f"{part}.npy" for part in range(3)]
    for path, rows in zip(paths, np.split(X, [50, 220]), strict=True):
        np.save(path, rows)
    for nodes in None, 4:
        assert_same(LOF(nodes=nodes).fit(NpyParts(paths)).scores_, reference.lof(X, 20))
    np.save(paths[2], [[0, 0, 0], [0, np.nan, 0]])
    with pytest.raises(InputError, match="row 221, column 1"):
        LOF(nodes=2).fit(NpyParts(paths))
