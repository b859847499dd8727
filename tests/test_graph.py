"""The neighbour graph, detectors written on it, and kneighbors."""

import numpy as np
import pytest
import reference
from outlierbench import KNN, LOF, DBOutlier, GraphDetector, neighbor_graph
from outlierbench.engines import MRJobEngine
from outlierbench.errors import InputError
from outlierbench.neighbors import Index, Neighborhoods
from reference import assert_same
from samples import KINDS, awkward

every_kind = pytest.mark.parametrize("kind", KINDS)


def brute_force_mean(X, k):
    """The k-distances, and a function that averages over each row's neighbours."""
    D, k_distances = reference.to_others(X), reference.knn(X, k)
    near = k_distances[:, None] * reference.TIE >= D
    return D, k_distances, lambda values: np.where(near, values, 0).sum(axis=1) / near.sum(axis=1)


@every_kind
def test_the_graph_has_every_tie_and_copy(kind):
    X, k, _ = awkward(kind, 3)
    D, k_distances, mean = brute_force_mean(X, k)
    graph = neighbor_graph(X, k)
    rows, values = graph.vertex_of_row, -1 - np.random.default_rng(0).random(len(graph))
    assert_same(graph.k_distances[rows], k_distances)
    assert np.array_equal(graph.copies[rows], (D == 0).sum(axis=1))
    assert_same(graph.mean(values)[rows], mean(values[rows]))
    assert_same(graph.mean_distance()[rows], mean(D))
    assert_same(graph.mean_reachability()[rows], mean(np.maximum(D, k_distances)))
    edges = np.where(k_distances[:, None] * reference.TIE >= D, D, 0)
    assert_same(graph.to_sparse().toarray()[np.ix_(rows, rows)], edges)


class Smoothed(GraphDetector):
    """Takes three means in a row, one more than LOF does."""

    def _score_graph(self, graph):
        values = graph.mean_distance()
        values += graph.mean(values)
        return graph.k_distances + graph.mean(values)


@every_kind
def test_a_formula_on_the_graph_runs_on_any_nodes_and_scores_new_rows(kind):
    X, k, _ = awkward(kind, 4)
    D, k_distances, mean = brute_force_mean(X, k)
    values = mean(D) + mean(mean(D))
    new = X[:9] * 1.25
    to_new = reference.distances(new, X)
    radii = np.sort(to_new)[:, k - 1]
    near = radii[:, None] * reference.TIE >= to_new
    for nodes in None, 2, 5:
        found = Smoothed(k, nodes=nodes).fit(X)
        assert_same(found.scores_, k_distances + mean(values))
        assert_same(found.score_new(new), radii + near @ values / near.sum(axis=1))
        assert_same(found.scores_by_k(X, [1, k])[k], found.scores_)


def test_a_formula_on_the_graph_runs_in_other_processes():
    X = np.random.default_rng(0).random((3000, 2))
    assert_same(
        Smoothed(3, engine=MRJobEngine(3, "inline")).fit(X).scores_, Smoothed(3).fit(X).scores_
    )


class InDegree(GraphDetector):
    def _score_graph(self, graph):
        return -np.bincount(graph.to_sparse().indices, minlength=len(graph))


def test_a_formula_that_needs_the_edges_says_that_it_needs_one_machine():
    X = [[0], [1], [3], [9]]
    assert InDegree(1).fit(X).scores_.tolist() == [-1, -2, -1, 0]
    with pytest.raises(InputError, match="needs the whole table on one machine"):
        InDegree(1, nodes=2).fit(X)
    with pytest.raises(InputError, match="needs the whole table on one machine"):
        InDegree(1).fit(X).score_new(X)


class Normalised(GraphDetector):
    def __init__(self, k=3, weights=(1.0,), nodes=None):
        super().__init__(k, nodes=nodes)
        self.weights = weights

    def _score_graph(self, graph):
        scale = graph.k_distances.max() if len(self.weights) > 1 else self.weights[0]
        return graph.mean(graph.k_distances / scale)


def test_a_formula_that_looks_at_all_rows_is_not_run_on_some():
    X = np.random.default_rng(0).random((200, 2))
    found = Normalised(weights=(1, 1)).fit(X)
    for call in lambda: found.score_new(X), lambda: found.set_params(nodes=2).fit(X):
        with pytest.raises(InputError, match="other than through the graph's means"):
            call()


def test_a_parameter_that_is_changed_in_place_changes_no_answer():
    class Scaled(Normalised):
        def _score_graph(self, graph):
            return graph.k_distances * self.weights[0]

    found = Scaled(1, weights=[2.0]).fit([[0], [1], [3]])
    found.weights[0] = 9
    assert found.score_new([[5]]).tolist() == [4]


@every_kind
@pytest.mark.parametrize(("method", "nodes"), [(KNN, None), (LOF, 3), (DBOutlier, None)])
def test_kneighbors(kind, method, nodes):
    X, k, _ = awkward(kind, 5)
    found, new = method(k, nodes=nodes).fit(X), np.vstack([X[:9], X[:9] * 1.5])
    for queries, D in (None, reference.to_others(X)), (new, reference.distances(new, X)):
        distances, numbers = found.kneighbors(queries)
        assert_same(distances, np.sort(D)[:, :k])
        assert_same(np.take_along_axis(D, numbers, 1), distances)
        assert all(len(set(row)) == k for row in numbers)


def test_kneighbors_breaks_ties_by_row_number():
    found = KNN(2).fit([[1], [0], [0], [-1], [0], [0]])
    assert found.kneighbors(return_distance=False).tolist() == [
        [1, 2], [2, 4], [1, 4], [1, 2], [1, 2], [1, 2],
    ]  # fmt: skip
    assert KNN(1).fit([[0.1], [0.2], [0.3]]).kneighbors()[1].tolist() == [[1], [0], [1]]
    assert found.kneighbors([[0]], 6)[1].tolist() == [[1, 2, 4, 5, 0, 3]]
    with pytest.raises(InputError, match="only 5 rows"):
        found.kneighbors(n_neighbors=6)


def test_no_kernel_gets_an_array_of_the_wrong_shape():
    X = np.random.default_rng(0).random((50, 3))
    index, graph = Index(X), neighbor_graph(X, 3)
    found = Neighborhoods(index, 3)
    for call in [
        lambda: Neighborhoods(index, 3, np.ones((4, 5))),
        lambda: index.count_within(1, 3, np.ones((4, 2))),
        lambda: index.count_within(1, 3, np.ones(3)),
        lambda: found.sums(index.weights, found.k_distances, np.ones(9)),
        lambda: found.sums(index.weights[:9], found.k_distances, found.k_distances),
        lambda: found.k_distances_with(index.weights, np.ones(9, int)),
        lambda: graph.mean(np.ones(9)),
        lambda: Index(np.ones((0, 3))),
    ]:
        with pytest.raises(InputError, match=r"shape|vertices"):
            call()
