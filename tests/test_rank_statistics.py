"""Ranks and their tests, against closed forms and published examples."""

import numpy as np
import pandas as pd
import pytest
from comparison.rank_tests import RankTests, holm, wilcoxon_p
from scikit_posthocs import posthoc_wilcoxon


def in_one_order(datasets, methods):
    return pd.DataFrame(np.outer(np.arange(1, datasets + 1), np.arange(methods)) / 100)


def test_methods_that_always_come_in_one_order():
    tests = RankTests(in_one_order(12, 3), 0.05)
    assert tests.mean_ranks.tolist() == [1, 2, 3]
    # The statistic is n (k - 1), and with two degrees of freedom p is exp(-statistic / 2).
    assert (tests.statistic, tests.p) == pytest.approx((24, np.exp(-12)))
    assert tests.pairwise.stack().dropna().tolist() == pytest.approx([3 * 2 / 2**12] * 6)
    assert tests.differ.sum(axis=None) == 6


def test_friedmans_statistic_is_corrected_for_ties():
    # The rank sums are 4.5, 8 and 11.5, and each of two ties takes 6 from n (k³ - k) = 96.
    losses = pd.DataFrame([[1, 2, 3], [1, 2, 3], [0.1 + 0.2, 0.3, 3], [1, 2, 2]])
    assert RankTests(losses, 0.05).statistic == pytest.approx(6.125 / (1 - 12 / 96))


def test_wilcoxon_on_darwins_corn_as_in_scipys_manual():
    differences = np.array([6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75.0])
    assert wilcoxon_p(differences, np.zeros(15)) == pytest.approx(0.041259765625)


def test_a_failure_is_the_largest_loss_and_two_failures_tie():
    # Of the 32 choices of signs for the ranks 1 to 5, 10 give a sum of 5 or less.
    assert wilcoxon_p(np.array([1, 2, 3, 4, 5]), np.array([0, 0, 0, 0, np.inf])) == 2 * 10 / 32
    assert wilcoxon_p(np.full(20, np.inf), np.full(20, np.inf)) == 1


def test_holms_correction():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


@pytest.mark.parametrize(("datasets", "decimals"), [(20, 6), (30, 0), (8, 0)])
def test_pairs_agree_with_scikit_posthocs(datasets, decimals):
    losses = np.random.default_rng(0).normal([0, 1, 4], 2, (datasets, 3)).round(decimals)
    ours = RankTests(pd.DataFrame(losses), 0.05).pairwise.sort_index().sort_index(axis=1)
    theirs = posthoc_wilcoxon(losses.T.tolist(), p_adjust="holm")
    np.testing.assert_allclose(ours.fillna(1), theirs)


@pytest.mark.parametrize(
    ("losses", "said", "has_pairs"),
    [
        (in_one_order(9, 1), "at least two methods", False),
        (in_one_order(2, 4), "at least 3 datasets", False),
        (in_one_order(9, 4) * 0, "all methods tie", False),
        (pd.DataFrame(np.eye(3)), "no pair was tested", False),
        (in_one_order(9, 2), "needs three methods", True),
        (in_one_order(7, 4), "too few datasets to tell any pair apart, which takes 8", True),
    ],
)
def test_a_test_that_can_show_nothing_says_so(losses, said, has_pairs):
    tests = RankTests(losses, 0.05)
    assert said in tests.summary
    assert "nan" not in tests.summary
    assert (tests.pairwise is not None) == has_pairs
