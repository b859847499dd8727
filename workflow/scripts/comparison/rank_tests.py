"""Friedman's test, then pairwise Wilcoxon tests with Holm's correction.

Each function takes losses: a row per dataset and a column per method, in which lower is better
and a failure is infinite.
"""

import math
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd
from outlierbench.arrays import Floats

from comparison.score_grid import counted

_DECIMALS = 9  # so that rounding errors break no ties
_FEWEST_DATASETS = 3
_MOST_ENUMERATED = 13
_MOST_ROUGH_DATASETS = 10  # SciPy's manual trusts the χ² approximation only above this


def ranks_of(losses: pd.DataFrame) -> pd.DataFrame:
    """The best has rank 1, and ties share the mean of their ranks."""
    return losses.round(_DECIMALS).rank(axis=1)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def wilcoxon_p(first: Floats, second: Floats) -> float:
    """Two-sided. A failure loses by more than any result does, and two failures tie."""
    from scipy.stats import rankdata, wilcoxon

    with np.errstate(invalid="ignore"):
        differences = first - second
    beyond = 1 + 2 * np.abs(differences[np.isfinite(differences)]).max(initial=0)
    differences = np.nan_to_num(differences, posinf=beyond, neginf=-beyond).round(_DECIMALS)
    unequal = differences[differences != 0]
    if len(unequal) > _MOST_ENUMERATED:
        return float(wilcoxon(differences).pvalue)
    # Every choice of signs, as SciPy tries with ties, but then it takes a second for each pair.
    ranks = rankdata(np.abs(unequal))
    sums = reduce(lambda sums, rank: np.append(sums - rank, sums + rank), ranks, np.zeros(1))
    return float(np.mean(np.abs(sums) >= abs(np.sign(unequal) @ ranks)))


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


class RankTests:
    """`pairwise` is None if no pair was tested, and `differ` if nothing was tested at all."""

    def __init__(self, losses: pd.DataFrame, alpha: float) -> None:
        self.alpha = alpha
        self.mean_ranks = ranks_of(losses).mean().sort_values(kind="stable")
        self.statistic = self.p = math.nan
        self.pairwise: pd.DataFrame | None = None
        self.differ: pd.DataFrame | None = None
        losses = losses[self.mean_ranks.index]
        if obstacle := _obstacle(losses):
            self.summary = f"No test was run: {obstacle}."
            return
        self.summary = self._test_all(losses)
        self.differ = pd.DataFrame(False, losses.columns, losses.columns)
        if self.p >= alpha:
            self.summary += (
                f" It shows no difference at the level {alpha:g}, so no pair was tested."
            )
        else:
            self.pairwise = _corrected_pairwise(losses)
            self.differ = self.pairwise < alpha
            self.summary += _on_pairs(len(losses), len(losses.columns), alpha)

    def _test_all(self, losses: pd.DataFrame) -> str:
        from scipy.stats import friedmanchisquare

        datasets, methods = losses.shape
        if methods < 3:
            return "Friedman's test needs three methods."
        self.statistic, self.p = friedmanchisquare(*ranks_of(losses).to_numpy().T)
        rough = " (only approximate with so few datasets)" * (datasets <= _MOST_ROUGH_DATASETS)
        return (
            f"Friedman's test: χ²({methods - 1}) = {self.statistic:.2f}, p = {self.p:.2g}{rough}."
        )


def _obstacle(losses: pd.DataFrame) -> str:
    datasets, methods = losses.shape
    if methods < 2:
        return "it takes at least two methods"
    if datasets < _FEWEST_DATASETS:
        return f"it takes at least {_FEWEST_DATASETS} datasets"
    if (ranks_of(losses).nunique(axis=1) == 1).all():
        return "all methods tie on every dataset"
    return ""


def _corrected_pairwise(losses: pd.DataFrame) -> pd.DataFrame:
    # scikit-posthocs' version has no place for failures, and no p for two equal methods.
    columns = losses.to_numpy().T
    p_values = np.full((len(columns), len(columns)), np.nan)
    first, second = np.triu_indices(len(columns), 1)
    raw = np.array([wilcoxon_p(*pair) for pair in combinations(columns, 2)])
    p_values[first, second] = p_values[second, first] = holm(raw)
    return pd.DataFrame(p_values, losses.columns, losses.columns)


def _on_pairs(datasets: int, methods: int, alpha: float) -> str:
    pairs = math.comb(methods, 2)
    text = (
        f" Pairs are compared by two-sided Wilcoxon signed-rank tests at the level {alpha:g}, "
        f"with Holm's correction for {counted(pairs, 'pair')}."
    )
    # A method that wins on all of n datasets has p = 2 / 2ⁿ.
    needed = math.floor(math.log2(2 * pairs / alpha)) + 1
    if datasets < needed:
        text += f" These are too few datasets to tell any pair apart, which takes {needed}."
    return text
