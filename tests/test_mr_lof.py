"""MR_LOF, and the baselines GDLOF and FOMAUC."""

import numpy as np
import pytest
import reference
from outlierbench import FOMAUC, GDLOF, MRLOF
from outlierbench.papers.mr_lof.grid import touching
from outlierbench.papers.mr_lof.mr_lof import distances_from_expectation
from reference import assert_same
from samples import KINDS, awkward, planted

every_method = pytest.mark.parametrize("method", [MRLOF, GDLOF, FOMAUC])


def filled(counts):
    """One column from 0 to len(counts), whose unit cells hold those numbers of rows."""
    cells = [cell + np.linspace(0.1, 0.9, count) for cell, count in enumerate(counts)]
    X = np.concatenate(cells)[:, None]
    X[0], X[-1] = 0, len(counts)
    return X, {"intervals": len(counts), "dense": 10}


@every_method
@pytest.mark.parametrize("columns", [2, 10, 40])
@pytest.mark.parametrize("seed", range(3))
def test_planted_outliers(method, columns, seed):
    X, truth = planted(columns, seed)
    found = method().fit(X)
    hits = (found.outliers_ & truth).sum()
    assert hits >= 0.9 * max(truth.sum(), found.outliers_.sum())
    assert columns > 2 or sum(found.pruned_.values()) > 0.5


@every_method
def test_outliers_around_a_cluster_that_is_pruned_whole(method):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(1000, 2)) * 0.01, rng.uniform(-50, 50, (8, 2))])
    assert np.flatnonzero(method().fit(X).outliers_).tolist() == list(range(1000, 1008))


@every_method
@pytest.mark.parametrize("kind", KINDS)
def test_nodes_change_nothing_and_no_grid_is_exact(method, kind):
    X, k, _ = awkward(kind, 1)
    found = method(k, intervals=5, dense=6)
    expected = found.fit(X).scores_
    assert np.isfinite(expected).all()
    assert_same(found.set_params(nodes=7, search="loop").fit(X).scores_, expected)
    assert_same(found.set_params(nodes=3, search="naive").fit(X).scores_, expected)
    if method is MRLOF:
        for blocks in 1, 50:
            assert_same(found.set_params(blocks=blocks).fit(X).scores_, expected)
        found.set_params(near=1e-9)
    assert_same(found.set_params(dense=0).fit(X).scores_, reference.lof(X, k))


@pytest.mark.parametrize("nodes", [None, 3])
def test_gdlof_is_exact_where_it_does_not_skip(nodes):
    X, _ = planted(2, 0, rows=2500)
    found = GDLOF(10, intervals=40, nodes=nodes).fit(X)
    scored = found.scores_ != 1
    assert_same(found.scores_[scored], reference.lof(X, 10)[scored])
    assert 1 - scored.mean() == pytest.approx(found.pruned_["dense"])


def test_the_flood_passes_through_dense_cells_only():
    X, grid = filled([20, 20, 20, 3, 20, 3])
    found = MRLOF(5, near=1e-9, blocks=1, **grid).fit(X)
    assert found.pruned_ == {"flood": 60 / 86, "isolated": 0, "near 1": 0}
    assert (found.scores_[:60] == 1).all()
    # The third cell is context for the fourth, and the first is its region's peak.
    assert found.sent_ == (6 + 20 + 26) / 86


def test_isolated_cells():
    X, grid = filled([30, 0, 0, 0, 0, 0, 0, 0, 2])
    found = MRLOF(5, **grid).fit(X)
    assert found.pruned_ == {"flood": 0, "isolated": 30 / 32, "near 1": 0}
    assert found.suspects_.tolist() == found.outliers_.tolist() == [False] * 30 + [True] * 2


def test_suspects_are_not_reported_unchecked():
    found = MRLOF().fit(np.random.default_rng(0).normal(size=(1000, 40)))
    assert found.suspects_.all()
    assert not found.outliers_.any()


def test_the_literal_rules_flag_suspects_unchecked_and_keep_no_context():
    assert (
        MRLOF(rules="literal").fit(np.random.default_rng(0).normal(size=(99, 40))).outliers_.all()
    )
    X, grid = filled([20, 20, 20, 3, 20, 3, 0, 2])
    found = MRLOF(5, near=1e-9, blocks=1, rules="literal", **grid).fit(X)
    assert found.sent_ == 26 / 88
    assert found.suspects_.tolist() == [False] * 86 + [True] * 2
    assert_same(found.scores_, [1] * 60 + [*reference.lof(X[60:86], 5), 5, 5])


def test_a_lof_near_1_clears_its_group():
    X, grid = filled([8] * 6)
    found = MRLOF(4, near=2, **grid).fit(X)
    assert found.pruned_ == {"flood": 0, "isolated": 0, "near 1": 0.75}


def test_border_cells_go_to_the_master():
    X, grid = filled([20] * 8)
    assert MRLOF(5, blocks=1, **grid).fit(X).sent_ == 6 / 160
    assert MRLOF(5, blocks=2, **grid).fit(X).sent_ == 46 / 160


@pytest.mark.parametrize("method", [GDLOF, FOMAUC])
def test_baselines_keep_dense_cells_beside_sparse_ones(method):
    X, grid = filled([20, 20, 20, 3, 20, 3])
    assert method(5, **grid).fit(X).pruned_["dense"] == pytest.approx(40 / 86)


def test_expectation_is_a_trimmed_mean():
    rows = np.array([[0.0], [1], [3], [100], [7], [9]])
    distances = distances_from_expectation(rows, np.array([4, 4, 4, 4, 2, 2]))
    assert distances.tolist() == [2, 1, 1, 98, 1, 1]


def test_neighbors_share_a_face():
    cells = np.unique(np.random.default_rng(0).integers(0, 4, (100, 4)), axis=0).astype(float)
    expected = np.argwhere(reference.distances(cells, cells) == 1)
    assert sorted(touching(cells).T.tolist()) == expected.tolist()
