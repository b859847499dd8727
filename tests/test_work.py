"""The counts of distances and of traffic, against closed forms."""

import pkgutil

import numpy as np
import pytest
from outlierbench import (
    FOMAUC,
    GDLOF,
    GODA,
    KNN,
    LOF,
    METHODS,
    MRDLOF,
    MRLOF,
    PENL,
    WKNNOM,
    DBOutlier,
)
from outlierbench.engines import LocalEngine, MRJobEngine, count_distances
from outlierbench.system.threads import limit_threads
from samples import ONE_MACHINE
from task_metrics import from_tasks

N = 1280
DISTINCT = np.random.default_rng(0).normal(size=(N, 3))
REPEATED = np.repeat(DISTINCT[: N // 4], 4, axis=0)


def work(detector, X=DISTINCT):
    return from_tasks([vars(task) for task in detector.fit(X).tasks_])


@pytest.mark.parametrize("X", [DISTINCT, REPEATED])
@pytest.mark.parametrize(
    "detector",
    [
        LOF(search="naive"),
        KNN(search="naive"),
        DBOutlier(r=1e-9, search="naive"),
        PENL(r=1e-9, nodes=3),
        MRDLOF(blocks=1, passes=1, search="naive"),
        GDLOF(dense=0, search="naive", nodes=3),
        FOMAUC(dense=0, search="naive", nodes=3),
    ],
    ids=repr,
)
def test_a_naive_loop_compares_every_row_with_every_row(detector, X):
    assert work(detector, X)["distances"] == N * N


def test_a_naive_loop_searches_even_rows_that_need_only_their_copies():
    assert work(found := KNN(3, search="naive"), REPEATED)["distances"] == N * N
    assert not found.scores_.any()


def test_godas_test_of_its_workers_is_not_counted():
    assert work(GODA(5, 1e-9, nodes=4))["distances"] < 100 * N


def test_the_tiled_loop_compares_each_pair_of_distinct_rows_once():
    """A tile of 128 rows meets itself both ways."""
    assert work(KNN(search="loop"))["distances"] == N * (N + 128) // 2
    assert (
        work(KNN(search="loop"), np.repeat(DISTINCT, 2, axis=0))["distances"] == N * (N + 128) / 2
    )


def test_the_masters_distances_count():
    every_row_and_its_cells_mean = N * N + N
    found = MRLOF(dense=0, near=1e-9, search="naive", nodes=2)
    assert work(found)["distances"] == every_row_and_its_cells_mean
    assert found.tasks_[-1].distances == N * N


def test_a_skipped_heap_costs_gdlof_at_most_k_queries():
    X = np.vstack([np.zeros((N - 50, 3)), DISTINCT[:50]])
    assert 50 * N < work(GDLOF(10, search="naive", nodes=1), X)["distances"] <= (50 + 10) * N


@pytest.mark.parametrize("method", [GDLOF, FOMAUC])
def test_baselines_share_their_queries_evenly_even_with_a_heap(method):
    X = np.vstack([np.zeros((2048, 3)), DISTINCT[:1024]])
    tasks = method(dense=0, search="naive", nodes=4).fit(X).tasks_
    by_node = [sum(task.distances for task in tasks if task.key == key) for key in range(4)]
    assert by_node == [len(X) ** 2 // 4] * 4


@pytest.mark.parametrize(("f", "partitions"), [(0, 1), (3, 1), (3, 5)])
def test_wknnom_shuffles_every_copy_twice(f, partitions):
    found = WKNNOM(7, f, partitions=partitions, nodes=2)
    counted = work(found)
    assert counted["rows_sent"] == (f + 1) * N
    assert counted["bytes_sent"] == (f + 1) * N * (3 * 8 + 8 + 4)
    assert sum(t.rows_in for t in found.tasks_ if t.stage == "list_candidates") == (f + 1) * N
    assert counted["distances"] == (f + 1) * (7 * N - partitions * 7 * 8 // 2)


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"goda"}))
def test_counts_depend_on_neither_threads_nor_engine(method):
    """GODA's do, since it assigns its cells by the clock."""
    make, names = pkgutil.resolve_name(METHODS[method]), ["distances", "rows_sent", "bytes_sent"]
    nodes = 1 if method in ONE_MACHINE else 2
    expected = work(make(nodes=nodes))
    assert expected["distances"] >= N
    with limit_threads(5):
        for engine in LocalEngine(nodes), MRJobEngine(nodes, "inline"):
            counted = work(make(engine=engine))
            assert [counted[name] for name in names] == [expected[name] for name in names]


def test_a_stage_of_ones_own_can_count():
    with LocalEngine(2).job() as job:
        job.send(1)
        job.run(lambda task: count_distances(7))
        count_distances(2)
    assert [task.distances for task in job.records] == [0, 7, 2]
