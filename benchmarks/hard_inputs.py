"""Measures inputs that could take far more time or memory than clean ones of their shape."""

import resource
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import outlierbench as ob
import pyarrow.csv
from contenders import scikit_learn
from measuring import (
    Lines,
    as_table,
    detect,
    in_own_process,
    median_seconds,
    peak_gigabytes,
    run_checks,
    timed,
)
from outlierbench.detector import searched_row_bytes
from outlierbench.neighbors.compiling import load_kernels


def normal(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).normal(size=shape)


def one_hot(rows: int, *levels: int) -> Any:
    rng = np.random.default_rng(0)
    return np.hstack([np.eye(count)[rng.integers(0, count, rows)] for count in levels])


def filled(X: Any, value: float, cells: int) -> Any:
    X.flat[np.random.default_rng(1).choice(X.size, cells, replace=False)] = value
    return X


def ties_and_fill_values() -> Lines:
    warnings.simplefilter("ignore")  # scikit-learn's, about copies
    for name, X in {
        "The identity matrix": np.eye(1000),
        "One-hot rows": one_hot(5000, 1000),
        "Three one-hot columns": one_hot(20_000, 100, 100, 100),
        "One cell of 1e38": filled(normal(10_000, 3), 1e38, 1),
        "2% of cells 9.97e36": filled(normal(100_000, 5), 9.97e36, 10_000),
        "0.2% of cells 1e38": filled(normal(20_000, 50), 1e38, 2000),
        "1% of cells -9999": filled(normal(20_000, 11), -9999, 2200),
        "A fill value in most rows": filled(normal(4000, 600), 9.97e36, 4800),
    }.items():
        fits = partial(ob.LOF().fit, X), partial(ob.LOF().fit, normal(*X.shape))
        times = median_seconds(*fits, partial(scikit_learn, X, 20, None), runs=3)
        yield "{}, {:,} × {}: {:.3f} s; clean {:.3f} s; scikit-learn {:.3f} s".format(
            name, *X.shape, *times
        )


def far_queries() -> Lines:
    found, new = ob.LOF().fit(normal(100_000, 5)), normal(20_000, 5, seed=1)
    with_far = [np.vstack([new[1:], new[0] + far]) for far in (0, 1e3, 1e38)]
    times = median_seconds(*(partial(found.score_new, each) for each in with_far))
    yield "score_new of 20,000 rows: {:.3f} s; one 1,000 out {:.3f} s; one at 1e38 {:.3f} s".format(
        *times
    )


def papers() -> Lines:
    for columns in 784, 5000:
        X, r = normal(200, columns), (2 * columns) ** 0.5
        times = median_seconds(*(partial(each(20, r).fit, X) for each in (ob.GODA, ob.DBOutlier)))
        yield "200 × {}: GODA {:.3f} s, DBOutlier {:.3f} s".format(columns, *times)
    fits = (partial(ob.WKNNOM(k).fit, normal(2000, 10)) for k in (200, 400, 800))
    yield "WKNNOM on 2,000 rows, k = 200, 400, 800: {:.2f} s, {:.2f} s, {:.2f} s".format(
        *median_seconds(*fits, runs=3)
    )


def _fit_memory(shape: tuple[int, int], k: int, nodes: int | None) -> tuple[float, float, float]:
    load_kernels()
    X = normal(*shape)
    before, seconds = peak_gigabytes(), timed(partial(ob.LOF(k, nodes=nodes).fit, X))
    return peak_gigabytes(), peak_gigabytes() - before, seconds


def nodes() -> Lines:
    for shape, k, count in (
        ((10_000, 10), 1000, 8),
        ((30_000, 100), 20, 32),
        ((8000, 2000), 20, 4),
        ((10**6, 3), 50, 8),
    ):
        (alone, added, seconds), (peak, _, slower) = (
            in_own_process(_fit_memory, shape, k, each) for each in (None, count)
        )
        estimate = shape[0] * searched_row_bytes(shape[1], k) / 1e9
        yield (
            f"LOF on {shape[0]:,} × {shape[1]}, k = {k}: {alone:.2f} GB and {seconds:.1f} s, of "
            f"which the fit adds {added:.2f} GB against an estimate of {estimate:.2f}; "
            f"on {count} nodes {peak:.2f} GB and {slower:.1f} s"
        )


def _write_csv(shape: tuple[int, int], decimals: int, file: str) -> None:
    pyarrow.csv.write_csv(as_table(normal(*shape).round(decimals)), file)


def _detect_memory(*arguments: str) -> tuple[float, float]:
    return timed(partial(detect, *arguments)), peak_gigabytes(resource.RUSAGE_CHILDREN)


def text_files() -> Lines:
    shapes = ((1000, 20), 17), ((1_300_000, 20), 17), ((2_700_000, 20), 6), ((30, 20_000), 4)
    with TemporaryDirectory() as folder:
        for shape, decimals in shapes:
            in_own_process(_write_csv, shape, decimals, file := f"{folder}/rows.csv")
            for method in ["ensemble", "lof"][: 1 + (shape[0] < 100)]:
                seconds, peak = in_own_process(_detect_memory, file, "--method", method)
                yield (
                    f"A CSV of {shape[0]:,} × {shape[1]:,}, {Path(file).stat().st_size / 1e6:.0f} "
                    f"MB, whose numbers take {np.prod(shape) * 8 / 1e9:.2f} GB: {method} takes "
                    f"{seconds:.1f} s and {peak:.2f} GB"
                )


if __name__ == "__main__":
    run_checks(__doc__, ties_and_fill_values, far_queries, papers, nodes, text_files)
