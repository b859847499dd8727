"""Emulated nodes: all CPU is charged and paced, and what escapes the pace is caught."""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil
import pytest
from outlierbench import METHODS
from outlierbench.engines import LocalEngine, Task, TaskRecord
from outlierbench.engines.local import emulated_share
from outlierbench.engines.pace import Pace
from outlierbench.errors import InputError
from outlierbench.system.threads import thread_count
from samples import ONE_MACHINE
from trials.warm_up import wait_until_idle

SHARES = [0.4, 0.25, 0.15]


def get_thread_ids():
    return {thread.id for thread in psutil.Process().threads()}


def test_a_job_on_a_started_engine_starts_no_blas_thread_after_a_fork():
    """A new OpenBLAS thread busy-waits, and its CPU time would be in no task's record."""
    child = multiprocessing.get_context("fork").Process()
    child.start()
    child.join()
    with LocalEngine(shares=SHARES) as engine:
        initial_thread_ids = get_thread_ids()
        with engine.job():
            assert get_thread_ids() <= initial_thread_ids


@pytest.mark.parametrize("method", sorted(METHODS.keys() - ONE_MACHINE))
def test_the_records_hold_the_processs_cpu(method):
    X = np.random.default_rng(0).normal(size=(12_000, 12))
    detector = pkgutil.resolve_name(METHODS[method])(nodes=3)
    detector.fit(X[:500])
    with LocalEngine(shares=SHARES) as engine:
        wait_until_idle()
        before = time.process_time()
        tasks = detector.set_params(engine=engine).fit(X).tasks_
        used = time.process_time() - before
    assert 0.9 * used <= sum(task.cpu for task in tasks) <= used + 0.001
    for task in tasks:
        share = max(SHARES) if task.node == "master" else SHARES[int(task.node)]
        assert task.end - task.start == pytest.approx(task.cpu / share, abs=1e-6)


def burn(seconds=0.1):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def burn_on_another_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(burn).result()


def burn_in_another_process():
    subprocess.run([sys.executable, "-c", "sum(range(10**7))"], check=True)


@pytest.mark.parametrize("shares", [[0.2], [0.2, 0.2]])
@pytest.mark.parametrize("escape", [burn_on_another_thread, burn_in_another_process])
def test_an_unpaced_stage_is_caught(shares, escape):
    """Its own thread does enough that it still ends within its pace."""
    with LocalEngine(shares=shares).job() as job:
        job.send(0)
        job.run(lambda task: (burn(), escape()))
    assert [task.overran for task in job.records if task.key == 0] == [True]


def test_the_master_has_one_core_and_pays_for_any_other_thread():
    with LocalEngine(shares=[0.5]).job() as job:
        assert thread_count() == 1
        burn_on_another_thread()
    [master] = job.records
    assert master.cpu >= 0.1


@pytest.fixture
def work(monkeypatch):
    """A stage that takes some wall time and some CPU, on clocks that move only then."""
    clocks = {"time": 100.0, "cpu": 0.0}

    def sleep(seconds):
        clocks["time"] += seconds

    monkeypatch.setattr(time, "time", lambda: clocks["time"])
    monkeypatch.setattr(time, "sleep", sleep)
    for name in "thread_time", "process_time":
        monkeypatch.setattr(time, name, lambda: clocks["cpu"])

    def stage(wall, cpu, task):
        sleep(wall)
        clocks["cpu"] += cpu
        task.kept["again"] = True

    return stage


@pytest.mark.parametrize(("wall", "overran"), [(1, False), (4.9, False), (5.1, True)])
def test_lateness_is_caught_up_and_counts_from_5_percent_of_the_job(work, wall, overran):
    with LocalEngine(shares=[0.25]).job() as job:
        job.send(0)
        job.run(partial(work, wall, 1), partial(work, 4, 4))
    assert [(task.start, task.end, task.overran) for task in job.records if task.key == 0] == [
        (100, 104, overran),
        (104, 120, False),
    ]
    assert time.time() == pytest.approx(120)


@pytest.mark.parametrize(("catching_up", "overran"), [(9, False), (0, True)])
def test_taking_turns_at_the_gil_counts_only_if_it_is_not_caught_up(
    work, monkeypatch, catching_up, overran
):
    """Two tasks that take one second each, in turn, where the pace allows 1.25 s for both."""
    monkeypatch.setattr(time, "sleep", lambda _: None)  # the holds would be on other threads
    pace, records = Pace([0.8, 0.8]), []

    def record(key, start):
        records.append(TaskRecord("", key, "", start, time.time(), 0, 0, 0, 0))
        return records[-1]

    pace.hold_master(record(-1, time.time()))
    for seconds in [1, 1], [catching_up]:
        with pace.stage(dealt=False):
            for node, cpu in enumerate(seconds):
                work(cpu, cpu, Task(node))
                pace.hold_task(record(node, 0), node)
    pace.hold_master(record(-1, time.time()))
    pace.mark_overruns(records[-1])
    assert [each.overran for each in records] == [False] * 4 + [overran]


def test_emulation_never_takes_over_80_percent():
    assert emulated_share(10, 2) == pytest.approx(0.16)
    assert emulated_share(1, 2) == pytest.approx(0.8)
    with pytest.raises(InputError, match="over 80%"):
        LocalEngine(shares=[1] * os.cpu_count())
