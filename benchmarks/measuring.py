"""What the benchmarks share: clocks, and a process for each check."""

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from outlierbench.neighbors.compiling import load_kernels
from outlierbench.system.hardware import describe_machine

Lines = Iterator[str]
PROGRAM = str(Path(sys.executable).with_name("outlierbench"))


def median_seconds(*works: Callable[[], object], runs: int = 5, warm_up: bool = True) -> Any:
    """They take turns."""
    times = np.empty((runs + warm_up, len(works)))
    for run, place in np.ndindex(times.shape):
        start = time.perf_counter()
        works[place]()
        times[run, place] = time.perf_counter() - start
    return np.median(times[-runs:], axis=0)


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    return float(median_seconds(work, runs=repeats, warm_up=False)[0])


def peak_gigabytes(of: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(of).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def detect(*arguments: str) -> None:
    subprocess.run([PROGRAM, "detect", *arguments], check=True, capture_output=True)


def as_table(X: Any) -> pa.Table:
    return pa.table({f"x{number}": column for number, column in enumerate(X.T)})


def in_own_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _print_lines(check: Callable[[], Lines]) -> None:
    load_kernels()
    for line in check():
        print(line, flush=True)


def run_checks(description: str | None, *checks: Callable[[], Lines]) -> None:
    """Runs those that the command line names, each in a process whose peak memory is its own."""
    by_name = {check.__name__: check for check in checks}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checks", nargs="*", help=f"default: all of {', '.join(by_name)}")
    names = parser.parse_args().checks or by_name
    print(describe_machine(), flush=True)
    for name in names:
        in_own_process(_print_lines, by_name[name])
