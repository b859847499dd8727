import numpy as np
import pytest
import reference
from outlierbench import MRDLOF
from outlierbench.engines.routing import random_keys
from reference import assert_same
from samples import KINDS, awkward, column


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("blocks", [1, 3, 40])
def test_equals_the_papers_steps_by_brute_force(kind, blocks):
    X, k, _ = awkward(kind, blocks)
    block = random_keys(np.arange(len(X)), blocks, 5)
    first = np.ones(len(X))
    for each in set(block):
        first[block == each] = reference.distinct_lof(X[block == each], k)
    final, candidates = first.copy(), first > 1.1 * (1 + 1e-9)
    if candidates.sum() > k:
        final[candidates] = np.minimum(first[candidates], reference.distinct_lof(X[candidates], k))
    for how in {}, {"nodes": 3, "search": "loop"}, {"search": "naive"}:
        found = MRDLOF(k, 1.1, blocks=blocks, seed=5, **how).fit(X)
        assert_same(found.first_scores_, first)
        assert_same(found.scores_, final)


def test_few_candidates_keep_the_first_pass():
    found = MRDLOF(3, 2, blocks=1).fit(column(1, 2, 3, 4, 5, 6, 50))
    assert found.outliers_.tolist() == [False] * 6 + [True]


def test_blocks_are_even_and_follow_the_seed():
    ids = np.arange(40_000)
    assert np.ptp(np.bincount(random_keys(ids, 4, 0))) < 400
    assert (random_keys(ids, 4, 0) != random_keys(ids, 4, 1)).mean() > 0.7
    assert np.array_equal(random_keys(ids, 4, 0)[123:], random_keys(ids[123:], 4, 0))
