"""GODA, GDDP and the baselines BOD and PENL."""

import numpy as np
import pytest
import reference
from outlierbench import BOD, GODA, PENL, DBOutlier
from outlierbench.engines import LocalEngine
from outlierbench.papers.goda import gddp
from outlierbench.papers.goda.pivot import PivotOrder
from outlierbench.papers.goda.rtree import RTree
from samples import KINDS, awkward
from task_metrics import from_tasks

every_method = pytest.mark.parametrize("method", [GODA, BOD, PENL])


@every_method
@pytest.mark.parametrize("kind", KINDS)
def test_equal_brute_force(method, kind):
    for seed, nodes in enumerate([None, 1, 2, 4, 7]):
        X, k, r = awkward(kind, seed)
        assert np.array_equal(method(k, r, nodes=nodes).fit(X).scores_, reference.db(X, k, r))


@every_method
@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize(("k", "r"), [(3, 0.1), (12, 0.3), (150, 0.7), (399, 5)])
def test_rows_on_cell_borders_and_r_wider_than_a_cell_on_unequal_workers(method, columns, k, r):
    X = np.random.default_rng(k).integers(0, 13, (400, columns)) * 0.1
    found = method(k, r, engine=LocalEngine(shares=[0.32, 0.24, 0.16, 0.08])).fit(X)
    assert np.array_equal(found.scores_, reference.db(X, k, r))


@pytest.mark.parametrize("balance", ["gddp", "equal"])
@pytest.mark.parametrize("seed", range(3))
def test_a_long_scan(seed, balance):
    X = np.random.default_rng(seed).normal(size=(30_000, 4))
    found = GODA(15, 0.35, seed=seed, balance=balance, nodes=3).fit(X)
    assert np.array_equal(found.scores_, DBOutlier(15, 0.35).fit(X).scores_)


@every_method
def test_covertype(method, covertype):
    assert method(50, 16, nodes=2).fit(covertype).outliers_.sum() == 13_338


def test_the_first_scan_clears_most_inliers_and_no_outlier():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    order = PivotOrder(X, 0, 0.5)
    undecided = order.order[order.first_scan(10, np.arange(3000) % 2 == 0)]
    assert set(np.flatnonzero(reference.db(X, 10, 0.5))) <= set(undecided)
    assert len(undecided) < 300


def test_the_papers_example():
    grades = gddp.grades(np.array([0.45, 1.0, 0.4, 0.7, 0.2]), 4)
    assert grades.tolist() == [2, 4, 2, 3, 1]
    assert gddp.segments(grades) == 4
    assert gddp.quotas(grades, 120).tolist() == [20, 40, 20, 30, 10]
    # The text gives b1 = 5, b1 to b5 = 39, and that c5 exceeds its quota and b16 is left over.
    counts = np.array([5, 8, 9, 8, 9, 7, 8, 7, 7, 6, 6, 7, 8, 9, 11, 5])
    assignments, left = gddp.first_assignments(counts, grades)
    assert list(assignments.items()) == [
        (1, [0, 1, 2, 3, 4]),
        (3, [5, 6, 7, 8]),
        (0, [9, 10, 11]),
        (2, [12, 13]),
        (4, [14]),
    ]
    assert left == [15]


def test_consecutive_cells_touch():
    grid = gddp.Grid((0, 1), gddp.interval_borders(np.zeros(2), np.full(2, 4.0), 4))
    centres = np.mgrid[:4, :4].reshape(2, -1).T + 0.5
    snake = centres[np.argsort(grid.cells_of(centres))]
    assert (np.abs(np.diff(snake, axis=0)).sum(axis=1) == 1).all()


def test_lemma_1_checks_both_sides_of_both_axes():
    grid = gddp.Grid((0, 1), gddp.interval_borders(np.zeros(2), np.full(2, 30.0), 3))
    rows = np.array([[15, 15], [11, 15], [19, 15], [15, 11], [15, 19], [12, 15], [0, 0]], float)
    assert grid.deep_inside(rows, 2).tolist() == [True] + [False] * 5 + [True]


def test_the_most_even_columns_are_candidates():
    counts = np.array([[9, 1], [5, 5], [10, 0], [6, 4], [7, 3]])
    assert gddp.candidate_axes(counts) == [(1, 3), (1, 4), (3, 4)]


def test_an_idle_worker_gets_what_it_can_do_in_the_time_left():
    master = gddp.CellScheduler(
        np.full(12, 10), {0: [0, 1, 2], 1: [3, 4]}, list(range(5, 12)), np.array([3.0, 1])
    )
    assert [master(0, 0), master(1, 0)] == [[0, 1, 2], [3, 4]]
    # After 1 s the speeds are 30 and 10, so the 80 rows not done take 2 s: 60 for worker 0.
    assert master(0, 1) == [5, 6, 7, 8, 9, 10]
    assert [master(1, 2), master(0, 3)] == [[11], []]


def test_penl_sends_every_shard_round_the_ring():
    found = PENL(3, 0.1, nodes=4).fit(np.random.default_rng(0).random((1000, 2)))
    assert sum(task.rows_sent for task in found.tasks_ if task.stage == "compare_shard") == 3000


def test_batch_filtering_clears_tight_nodes_only():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.random((512, 1)), 10 + 5000 * rng.random((512, 1))])
    tree = RTree(X, np.ones(1024, np.int64))
    assert tree.in_tight_nodes(1.5, 256)[tree.positions].tolist() == [True] * 512 + [False] * 512
    assert not tree.in_tight_nodes(1.5, 257).any()


@pytest.mark.parametrize("count", [1, 16, 17, 256, 257, 5000])
def test_the_rtree_counts_as_brute_force_does(count):
    rng = np.random.default_rng(count)
    X, queries = rng.integers(0, 9, (count, 3)) * 0.1, rng.integers(-2, 11, (200, 3)) * 0.1
    weights, most = rng.integers(1, 4, count), rng.integers(0, 300, 200)
    expected = (reference.distances(queries, X) <= 0.3 + 1e-12) @ weights
    found = RTree(X, weights).count_within(0.3, most, queries)
    assert np.array_equal(found, np.minimum(expected, most))


@pytest.mark.parametrize("method", [GODA, BOD])
def test_delivering_the_answer_is_not_traffic(method):
    """All rows are outliers, and none is within r of a border."""
    X = np.random.default_rng(0).random((2000, 3)) * 1e6
    found = method(5, 1e-3, nodes=4).fit(X)
    sent = from_tasks([vars(task) for task in found.tasks_])
    assert found.outliers_.all()
    assert (sent["rows_sent"], sent["bytes_sent"]) == (0, 0)
