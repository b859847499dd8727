"""Measures what speed.py does not: scaling, the other algorithms, engines and the command line."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import outlierbench as ob
import psutil
import pyarrow.csv
from cases import CASES, clusters, covertype, dataset
from loading import dataset_script, load_file
from measuring import PROGRAM, Lines, as_table, in_own_process, peak_gigabytes, run_checks, timed
from outlierbench.engines import LocalEngine, SparkEngine
from outlierbench.system.threads import limit_threads
from pyarrow import parquet
from trials.standalone import standalone_spark


def fit_seconds(detector: Any, X: Any, repeats: int = 1) -> float:
    return timed(lambda: detector.fit(X), repeats)


def threads() -> Lines:
    for name in "covertype", "uniform-3", "normal-20":
        X = CASES[name].make()
        with limit_threads(1):
            one = fit_seconds(ob.LOF(), X)
        with limit_threads(2):
            two = fit_seconds(ob.LOF(), X)
        yield f"LOF on {name}: {one:.2f} s on one thread, {two:.2f} s on two, {one / two:.2f}x"


def rows() -> Lines:
    figures = []
    for count in 500_000, 5_000_000:
        X = clusters(rows=count)
        seconds = fit_seconds(ob.LOF(), X, 3 if count < 10**6 else 1)
        figures.append([seconds, peak_gigabytes()])
        yield f"LOF on {count:,} clustered rows: {seconds:.2f} s, peak {peak_gigabytes():.2f} GB"
    yield "Ten times the rows: {:.1f}x the time, {:.1f}x the memory".format(
        *np.divide(figures[1], figures[0])
    )


def huge() -> Lines:
    X, start = np.empty((10**8, 10), np.float32), 0
    for part, _ in load_file(dataset_script("clusters.py")).parts(len(X)):
        X[start : (start := start + len(part))] = part
    seconds = fit_seconds(found := ob.DBOutlier(50, 16), X)
    yield (
        f"DBOutlier on 10^8 × 10: "
        f"{seconds:.0f} s, peak {peak_gigabytes():.1f} GB, {found.outliers_.mean():.2%} outliers"
    )


def wknnom() -> Lines:
    seconds = fit_seconds(ob.WKNNOM(30, 5), dataset("normal.py", rows=1_000_000, columns=50))
    yield f"WKNNOM on S5, k=30, f=5: {seconds:.1f} s, peak {peak_gigabytes():.1f} GB"


def goda() -> Lines:
    X = covertype()
    seconds = fit_seconds(found := ob.GODA(50, 16), X)
    yield f"GODA on Covertype, k=50, r=16: {seconds:.1f} s, {found.outliers_.sum():,} outliers"
    X, engine = clusters(rows=400_000), LocalEngine(shares=[0.4, 0.3, 0.2, 0.1])
    for balance in "gddp", "equal":
        seconds = fit_seconds(found := ob.GODA(50, 16, balance=balance, engine=engine), X)
        yield (
            f"GODA at speeds 4:3:2:1, {balance}: "
            f"{seconds:.2f} s, rows by worker {_rows_by_node(found)}"
        )


def _rows_by_node(found: Any) -> list[int]:
    loads: Counter[str] = Counter()
    for task in found.tasks_:
        if task.stage == "local_phase" and task.key >= 0:
            loads[task.node] += task.rows_in
    return [loads[node] for node in sorted(loads)]


def methods() -> Lines:
    small, large = clusters(rows=2000), clusters(rows=100_000)
    for name in [path.rpartition(".")[2] for path in ob.METHODS.values()]:
        detector = getattr(ob, name)()
        detector.set_params(**({"r": 16} if "r" in detector.get_params() else {}))
        times = fit_seconds(detector, small, 3), fit_seconds(detector, large)
        yield "{} on 2,000 and 100,000 clustered rows: {:.3f} s, {:.2f} s".format(name, *times)
    found = ob.LOF().fit(large)
    times = timed(lambda: found.score_new(large + 1)), timed(lambda: found.score_new(large[:1]), 9)
    yield "LOF.score_new of 100,000 rows, and of one: {:.2f} s, {:.4f} s".format(*times)


def emulation() -> Lines:
    X = CASES["kdd"].make()[:60_000]
    for detector in ob.LOF(), ob.MRDLOF(search="loop"), ob.WKNNOM(partitions=60):
        speedups = []
        for engine in (LocalEngine, lambda nodes: LocalEngine(shares=[0.4] * nodes)):
            one, two = (fit_seconds(detector.set_params(engine=engine(n)), X, 3) for n in (1, 2))
            speedups.append(one / two)
        yield "{}, speed-up from 1 node to 2: {:.2f} real, {:.2f} emulated".format(
            type(detector).__name__, *speedups
        )


def spark() -> Lines:
    X = covertype()
    with TemporaryDirectory() as folder, standalone_spark(Path(folder), [[], []]) as (address, _):
        config = {"spark.executor.memory": "3g"}
        with SparkEngine(2, address, config=config) as engine:
            found = ob.LOF(engine=engine).fit(X[:2000])
            seconds, sent = fit_seconds(found, X), Counter[int]()
            for task in found.tasks_:
                sent[task.key] += task.rows_sent if task.stage in ("search", "exchange") else 0
            yield (
                f"LOF on Covertype, two Spark workers: "
                f"{seconds:.1f} s; they send {sent[0]:,} and {sent[1]:,} rows"
            )
            normal = np.random.default_rng(0).normal(size=(500_000, 10))
            for kind, X in ("normal", normal), ("clustered", clusters(rows=5_000_000)):
                here, there = fit_seconds(ob.LOF(), X), fit_seconds(found, X)
                yield (
                    f"LOF on {len(X):,} × 10 {kind} rows: "
                    f"{here:.1f} s local, {there:.1f} s on Spark, {there / here:.2f}x"
                )


def slow_worker() -> Lines:
    """Needs cpulimit."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        address, workers = stack.enter_context(standalone_spark(folder, [[], []]))
        engine = stack.enter_context(SparkEngine(2, address))
        found = ob.GODA(50, 16, levels=16, engine=engine).fit(clusters(rows=5000))
        family = psutil.Process(workers[0].pid).children(recursive=True)
        slowed = [str(process.pid) for process in family if "python" in process.name()]
        for pid in slowed:
            brake = stack.enter_context(subprocess.Popen(["cpulimit", "-q", "-l", "20", "-p", pid]))
            stack.callback(brake.terminate)
        found.fit(clusters(rows=1_000_000))
    tasks = [task for task in found.tasks_ if task.stage == "local_phase"]
    slow = sum(task.rows_in for task in tasks if task.node.rpartition(":")[2] in slowed)
    yield f"GODA on Spark: the worker held to 20% of a core gets {slow:,} of 1,000,000 rows"


def frame() -> Lines:
    with TemporaryDirectory() as folder:
        in_own_process(_write_clusters, folder)
        with SparkEngine(2) as engine:
            start = time.perf_counter()
            scored = ob.LOF().score_frame(engine.running.read.parquet(folder))
            counts = dict(scored.groupBy("outlier").count().collect())
    seconds = time.perf_counter() - start
    yield (
        f"LOF of a DataFrame of {sum(counts.values()):,} × 10: "
        f"{seconds:.0f} s, driver's Python peak {peak_gigabytes():.2f} GB"
    )


def _write_clusters(folder: str) -> None:
    for number, (part, _) in enumerate(load_file(dataset_script("clusters.py")).parts(10**7)):
        parquet.write_table(as_table(part), f"{folder}/{number}.parquet")


def command_line() -> Lines:
    def seconds(*arguments: str, repeats: int = 3, **environment: str) -> float:
        quiet: Any = {"check": True, "capture_output": True, "env": os.environ | environment}
        return timed(lambda: subprocess.run(arguments, **quiet), repeats)

    detect = PROGRAM, "detect", "--method", "lof"
    with TemporaryDirectory() as folder:
        X = clusters(rows=1_000_000).astype(float)
        small, large, array = (
            f"{folder}/{name}" for name in ("small.csv", "large.csv", "large.npy")
        )
        pyarrow.csv.write_csv(as_table(X[:1000]), small)
        pyarrow.csv.write_csv(as_table(X), large)
        np.save(array, X)
        yield f"--help: {seconds(PROGRAM, '--help'):.2f} s"
        yield (f"The first run: {seconds(*detect, small, repeats=1, NUMBA_CACHE_DIR=folder):.1f} s")
        yield f"1,000 rows: {seconds(*detect, small):.2f} s"
        script = f"import numpy, outlierbench; outlierbench.LOF().fit(numpy.load({array!r}))"
        times = (
            seconds(*detect, large),
            seconds(sys.executable, "-c", script),
            fit_seconds(ob.LOF(), X),
        )
        yield "1,000,000 × 10 CSV: {:.2f} s; from a script {:.2f} s; the fit alone {:.2f} s".format(
            *times
        )


if __name__ == "__main__":
    on_one_machine = threads, rows, huge, wknnom, goda, methods, emulation, command_line
    run_checks(__doc__, *on_one_machine, spark, slow_worker, frame)
