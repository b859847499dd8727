"""Containers, damaged caches and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numba
import numpy as np
import outlierbench
import pytest
from outlierbench import KNN, LOF, WKNNOM
from outlierbench.errors import InputError
from outlierbench.neighbors.kernels import jit, tile_search, tree_search
from outlierbench.papers.wknnom import windows
from outlierbench.system import hardware, threads

ONE_KERNEL = """
import numpy as np
from outlierbench.neighbors.kernels import ranges
print(ranges.value_range(np.eye(3) * 7).extent, len(ranges._minima.stats.cache_hits))
"""


def run(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_no_folder_is_writable(tmp_path):
    """Files stand where the folders would be made, which stops root too."""
    package = tmp_path / "outlierbench"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(outlierbench.__file__).parent, package, ignore=ignored)
    for folder in [init.parent for init in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home / "inside"))
    program = "from outlierbench import LOF, WKNNOM, GODA" + ONE_KERNEL
    assert run(program, PYTHONPATH=str(tmp_path), **blocked) == "7.0 0"


@pytest.mark.parametrize(("files", "share"), [("*.nbi", 0), ("*.nbc", 0), ("*.nb?", 0.5)])
def test_a_damaged_cache_is_compiled_again(tmp_path, files, share):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run(ONE_KERNEL, **cache) == "7.0 0"
    for file in tmp_path.rglob(files):
        os.truncate(file, int(share * file.stat().st_size))
    assert [run(ONE_KERNEL, **cache), run(ONE_KERNEL, **cache)] == ["7.0 0", "7.0 1"]


def test_each_cpu_has_its_own_cache_files(tmp_path):
    """Processes that share no file cannot overwrite each other's code, in any interleaving."""
    shared_directory, generic_directory = tmp_path / "shared", tmp_path / "generic"
    generic_cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert run(ONE_KERNEL, NUMBA_CACHE_DIR=str(shared_directory)) == "7.0 0"
    assert run(ONE_KERNEL, NUMBA_CACHE_DIR=str(generic_directory), **generic_cpu) == "7.0 0"
    host_files, generic_files = (
        {file.name for file in directory.rglob("*.nb?")}
        for directory in (shared_directory, generic_directory)
    )
    assert host_files and generic_files and host_files.isdisjoint(generic_files)
    shutil.copytree(generic_directory, shared_directory, dirs_exist_ok=True)
    for cpu in {}, generic_cpu:
        assert run(ONE_KERNEL, NUMBA_CACHE_DIR=str(shared_directory), **cpu) == "7.0 1"


def test_cached_code_of_another_signature_is_not_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def create_kernel():
        return jit.kernel(lambda value: value + 1)

    increment = create_kernel()
    assert (increment(1), increment(0.5)) == (2, 1.5)
    integer_file, float_file = sorted(tmp_path.rglob("*.nbc"))
    shutil.copyfile(integer_file, float_file)
    increment = create_kernel()
    assert (increment(0.5), increment(1)) == (1.5, 2)
    assert len(increment.stats.cache_hits) == 1


CGROUPS = {
    "version 2, limited above": (
        "0::/job/step",
        {
            "job/memory.max": "1000000",
            "job/cpu.max": "50000 100000",
            "job/step/memory.max": "max",
            "job/step/cpu.max": "max 100000",
        },
    ),
    "version 1, in a container": (
        "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/",
        {
            "memory/memory.limit_in_bytes": "1000000",
            "cpu/cpu.cfs_quota_us": "50000",
            "cpu/cpu.cfs_period_us": "100000",
        },
    ),
}


@pytest.mark.parametrize("layout", CGROUPS)
def test_a_containers_limits_apply(layout, tmp_path, monkeypatch):
    own, files = CGROUPS[layout]
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(hardware, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(hardware, "_CGROUP_ROOT", tmp_path)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert threads._usable_cores.__wrapped__() == 1
    with pytest.raises(InputError, match="lower k"):
        LOF().fit(np.zeros((5000, 1)))


def test_a_sweep_that_cannot_fit_in_memory():
    with pytest.raises(InputError, match=r"k=1000000 need 24,000\.1 GB"):
        KNN().scores_by_k(np.zeros((2_000_000, 1)), [5, 1_000_000])


# For each kernel: a fit that keeps it busy for long, and the share of its span that a call did.
LONG_WORK = {
    "wknnom": (
        WKNNOM(k=1000),
        3000,
        windows,
        "_offer",
        lambda given, _: (given[4] - given[3]) / len(given[0]),
    ),
    "tree": (
        KNN(search="tree"),
        60_000,
        tree_search,
        "_nearest",
        lambda given, got: (got[0] - given[3]) / (given[4] - given[3]),
    ),
    "tiles": (
        LOF(search="loop"),
        60_000,
        tile_search,
        "_compare",
        lambda given, got: got[0] / (given[5] - given[4]),
    ),
}


@pytest.mark.parametrize("case", LONG_WORK)
def test_long_work_comes_in_small_parts_and_stops_at_ctrl_c(
    case, monkeypatch, default_sigint_handler
):
    detector, rows, module, kernel, share_done = LONG_WORK[case]
    original, shares, first = getattr(module, kernel), [], threading.Lock()

    def interrupted(*arguments):
        shares.append(share_done(arguments, result := original(*arguments)))
        stopped, sends = threads._interrupted.get(), first.acquire(blocking=False)
        # Python sleeps through a signal that comes just as it starts to wait, so it is repeated.
        while not stopped.is_set():
            if sends:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            stopped.wait(5)
        return result

    monkeypatch.setattr(module, kernel, interrupted)
    monkeypatch.setattr(tile_search, "_CHUNK_BYTES", 1 << 40)
    with pytest.raises(KeyboardInterrupt), threads.limit_threads(2):
        detector.fit(np.random.default_rng(0).normal(size=(rows, 500)))
    assert len(shares) <= 2
    assert max(shares) < 0.25
