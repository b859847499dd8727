"""Times KNN's mean, LoOP, INFLO, ODIN and COF beside PyOD and PyNomaly, and compares the scores."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import outlierbench
from measuring import in_own_process
from outlierbench.system.hardware import describe_machine
from scipy.stats import spearmanr

K = 20
_WARM_UP_ROWS = 3000  # enough for our search to try both the tree and the tiles
_MOST_RUNS, _ENOUGH_SECONDS = 9, 10

Scorer = Callable[[Any], Any]


def ours(name: str, X: Any, **parameters: Any) -> Any:
    return getattr(outlierbench, name)(K, **parameters).fit(X).scores_


def pyod_knn(X: Any) -> Any:
    from pyod.models.knn import KNN

    return KNN(n_neighbors=K, method="mean", n_jobs=-1).fit(X).decision_scores_


def pyod_cof(X: Any) -> Any:
    from pyod.models.cof import COF

    return COF(n_neighbors=K, method="fast").fit(X).decision_scores_


def pynomaly(X: Any, **options: Any) -> Any:
    from PyNomaly.loop import LocalOutlierProbability

    found = LocalOutlierProbability(X, n_neighbors=K, **options).fit()
    return found.local_outlier_probabilities.astype(float)


# Each of our detectors, with its peers.
DETECTORS: dict[str, tuple[Scorer, dict[str, Scorer]]] = {
    "knn-mean": (partial(ours, "KNN", method="mean"), {"PyOD": pyod_knn}),
    "loop": (
        partial(ours, "LoOP"),
        {
            "PyNomaly": pynomaly,
            "PyNomaly with Numba": partial(pynomaly, use_numba=True, n_jobs=-1),
        },
    ),
    "inflo": (partial(ours, "INFLO"), {}),
    "odin": (partial(ours, "ODIN"), {}),
    "cof": (partial(ours, "COF"), {"PyOD": pyod_cof}),
}


class TimedScores(NamedTuple):
    seconds: Any  # by the clock, then of CPU on all threads
    scores: Any


def measure(score: Scorer, X: Any) -> TimedScores:
    """The median of several runs, after a warm-up that imports and compiles."""
    score(X[:_WARM_UP_ROWS])
    runs: list[Any] = []
    while len(runs) < _MOST_RUNS and sum(wall for wall, _ in runs) < _ENOUGH_SECONDS:
        start = time.perf_counter(), time.process_time()
        scores = score(X)
        runs.append(np.subtract((time.perf_counter(), time.process_time()), start))
    return TimedScores(np.median(runs, axis=0), scores)


def agreement(own: Any, theirs: Any) -> str:
    if np.allclose(own, theirs, rtol=1e-9, atol=1e-12):
        return "equal"
    return f"rank correlation {spearmanr(own, theirs).statistic:.2f}"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main(names: list[str], rows: int, columns: int) -> None:
    X = np.random.default_rng(0).normal(size=(rows, columns))
    print_row("Detector", "Seconds (CPU)", "Peer", "Its seconds (CPU)", "Lead (CPU)", "Scores")
    print_row(*["---"] * 6)
    times = "{:.3g} ({:.3g})".format
    for name in names:
        score, peers = DETECTORS[name]
        own = in_own_process(measure, score, X)
        if not peers:
            print_row(f"`{name}`", times(*own.seconds), "None", "", "", "")
        for peer, their_score in peers.items():
            theirs = in_own_process(measure, their_score, X)
            lead = "{:.0f}x ({:.0f}x)".format(*theirs.seconds / own.seconds)
            compared = peer, times(*theirs.seconds), lead, agreement(own.scores, theirs.scores)
            print_row(f"`{name}`", times(*own.seconds), *compared)
    peers_used = f"PyOD {version('pyod')} and PyNomaly {version('pynomaly')}"
    print(f"\n{rows:,} × {columns} normal rows, k = {K}, {peers_used}, on {describe_machine()}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detectors", nargs="+", default=list(DETECTORS), choices=DETECTORS)
    parser.add_argument("--rows", type=int, default=20_000, help="PyOD's COF stores all pairs")
    parser.add_argument("--columns", type=int, default=10)
    arguments = parser.parse_args()
    main(arguments.detectors, arguments.rows, arguments.columns)
