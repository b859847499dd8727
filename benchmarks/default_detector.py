"""Measures NeighborEnsemble beside two Isolation Forests: speed, memory, KDD and reasons."""

import os
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from coniferest import isoforest
from joblib import parallel_backend
from measuring import detect, median_seconds
from outlierbench import NeighborEnsemble
from outlierbench.system.hardware import describe_machine
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

SEEDS = range(5)


def ours(X: Any, seed: int = 0) -> Any:
    return NeighborEnsemble(seed=seed).fit(X).scores_


def forest(X: Any, seed: int = 0) -> Any:
    with parallel_backend("threading", n_jobs=-1):  # without which it scores on one core
        return -IsolationForest(n_jobs=-1, random_state=seed).fit(X).score_samples(X)


def conifers(X: Any, seed: int = 0) -> Any:
    return -isoforest.IsolationForest(n_jobs=-1, random_seed=seed).fit(X).score_samples(X)


def speed(rows: int, columns: int) -> None:
    X = np.random.default_rng(0).normal(size=(rows, columns))
    frame = pd.DataFrame(X).add_prefix("c")
    array, table, peer, fastest = median_seconds(
        lambda: ours(X), lambda: ours(frame), lambda: forest(X), lambda: conifers(X)
    )
    tracemalloc.start()
    ours(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{rows:,} × {columns}: {array:.3f} s, as a DataFrame {table:.3f} s, Isolation Forest "
        f"{peer:.3f} s, lead {peer / array:.2f}x; coniferest {fastest:.3f} s, lead "
        f"{fastest / array:.2f}x; {peak / 1e6:.0f} MB, {peak / X.nbytes:.2f} inputs"
    )


def raw_table(rows: int) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(rows, 6)).round(3)).add_prefix("c")
    table = table.mask(rng.random(table.shape) < 0.02).assign(
        id=np.arange(rows),
        time=pd.to_datetime(np.sort(rng.integers(17 * 10**8, 171 * 10**7, rows)), unit="s"),
        shop=rng.zipf(1.5, rows).clip(max=500).astype(str).astype(object) + "th street",
        paid=rng.random(rows) < 0.8,
    )
    model = NeighborEnsemble().fit(table)
    with TemporaryDirectory() as folder:
        table.to_csv(source := f"{folder}/table.csv", index=False)
        times = median_seconds(
            lambda: ours(table),
            lambda: model.explain(table[model.outliers_]),
            lambda: model.score_new(table[:1]),
            lambda: detect(source, "-o", f"{folder}/scores.csv"),
            runs=3,
        )
    names = "fit", "reasons for 1%", "one new row", "the command line, from and to CSV"
    print(f"{rows:,} raw rows:", ", ".join(map("{} {:.3f} s".format, names, times)))


def kdd(file: Path) -> None:
    whole = pd.read_csv(file, header=None).add_prefix("field")
    attack, found = whole.pop("field41") != "normal.", []
    for seed in SEEDS:
        sizes = (whole[~attack], 50_000), (whole[attack], 1000)
        table = pd.concat(rows.sample(size, random_state=seed) for rows, size in sizes)
        table = table.sample(frac=1, random_state=seed)
        numbers = scale(table.select_dtypes("number"))
        scores = (
            ours(numbers, seed),
            ours(table, seed),
            forest(numbers, seed),
            conifers(numbers, seed),
        )
        found.append([roc_auc_score(attack[table.index], each) for each in scores])
    names = "standardised", "raw", "Isolation Forest", "coniferest"
    for name, each in zip(names, np.transpose(found), strict=True):
        print(f"KDD, {name}: ROC AUC {each.mean():.3f} ({each.min():.3f} to {each.max():.3f})")


def planted(name: str, make: Callable[[np.random.Generator], Any]) -> None:
    """100 rows get one value that lies 8 standard deviations above its column's mean."""
    right = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X = make(rng)
        columns = rng.integers(0, X.shape[1], 100)
        X[np.arange(100), columns] = (X.mean(axis=0) + 8 * X.std(axis=0))[columns]
        first = NeighborEnsemble(seed=seed).fit(X).explain(X[:100]).column
        right.append(np.mean(first == [f"x{column}" for column in columns]))
    print(f"The planted column comes first, {name}: {np.mean(right):.1%}")


if __name__ == "__main__":
    for shape in (1000, 10), (1_000_000, 10), (100_000, 100), (10_000, 1000):
        speed(*shape)
    for size in 1000, 1_000_000:
        raw_table(size)
    if mirror := os.environ.get("OUTLIERBENCH_MIRROR"):
        kdd(Path(mirror, "kddcup.data_10_percent.gz"))
    shape = 20_000, 20
    planted("independent", lambda rng: rng.normal(size=shape))
    planted("correlated", lambda rng: rng.normal(size=shape) @ rng.normal(size=(20, 20)))
    planted("log-normal", lambda rng: rng.lognormal(size=shape))
    print(describe_machine())
