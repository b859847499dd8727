"""Fits on concurrent threads leave the process-wide state unchanged, and no process behind."""

import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import numpy as np
import psutil
import pytest
from outlierbench import KNN, NeighborEnsemble
from outlierbench.engines import LocalEngine, MRJobEngine
from outlierbench.engines.mrjob import hadoop
from outlierbench.errors import EngineError
from samples import X
from threadpoolctl import ThreadpoolController, threadpool_info


def get_blas_thread_counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    # Not as a context manager, with which threadpoolctl would ignore the other threads' limits.
    with ThreadPoolExecutor(1) as pool:
        limiter = pool.submit(ThreadpoolController().limit, limits=2, user_api="blas").result()
    assert get_blas_thread_counts() == {2}
    yield
    with limiter:
        pass


def test_concurrent_ensemble_fits_restore_the_blas_thread_count(two_blas_threads):
    rows = np.random.default_rng(0).normal(size=(1000, 8))
    with ThreadPoolExecutor(8) as pool:
        scores = list(pool.map(lambda _: NeighborEnsemble().fit(rows).scores_, range(32)))
    assert get_blas_thread_counts() == {2}
    assert (np.array(scores) == NeighborEnsemble().fit(rows).scores_).all()


def test_overlapping_emulated_jobs_restore_the_blas_thread_count(two_blas_threads):
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        stacks = {first: ExitStack(), second: ExitStack()}
        for pool, stack in stacks.items():
            pool.submit(stack.enter_context, LocalEngine(shares=[0.5]).job()).result()
        assert get_blas_thread_counts() == {1}
        for pool, stack in stacks.items():
            pool.submit(stack.close).result()
    assert get_blas_thread_counts() == {2}


def get_process_state(_task=None):
    return os.getcwd(), dict(os.environ), id(sys.stdout), list(sys.path)  # noqa: PTH109


def test_inline_mrjob_tasks_do_not_change_the_process_state():
    expected_state, expected_scores = get_process_state(), KNN().fit(X).scores_
    with MRJobEngine().job() as job:
        job.send(0)
        assert job.run(get_process_state) == {0: expected_state}
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda _: KNN(engine="mrjob").fit(X).scores_, range(8)))
    assert np.allclose(scores, expected_scores)
    assert get_process_state() == expected_state


def test_concurrent_hadoop_jobs_capture_their_own_log_lines():
    logger, barrier = logging.getLogger("mrjob.hadoop"), Barrier(4)
    initial_level = logger.level

    def capture_line(line):
        with hadoop._LOG_CAPTURE.capture_lines() as lines:
            barrier.wait()
            logger.info(line)
        return lines

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(capture_line, "abcd")) == [["a"], ["b"], ["c"], ["d"]]
    assert (logger.level, logger.filters) == (initial_level, [])


@pytest.mark.parametrize("python_bin", ["false", "/no/python"])
def test_a_failed_mrjob_subprocess_is_an_engine_error(python_bin):
    with pytest.raises(EngineError, match=f"mrjob gave the job up: .*{python_bin}"):
        KNN(engine=MRJobEngine(2, args=[f"--python-bin={python_bin}"])).fit(X)


INTERRUPTING_TASK = """
import os, pathlib, signal, time
directory = pathlib.Path(__file__).parent
if os.environ["mapreduce_task_partition"] == "0":
    os.kill(os.getppid(), signal.SIGINT)
time.sleep(60)
(directory / "finished").touch()
"""


def test_ctrl_c_ends_the_subprocesses_of_mrjob(tmp_path, default_sigint_handler):
    (script := tmp_path / "task.py").write_text(INTERRUPTING_TASK)
    initial_children = psutil.Process().children()
    with pytest.raises(KeyboardInterrupt):
        KNN(engine=MRJobEngine(2, args=[f"--python-bin={sys.executable} {script}"])).fit(X)
    assert psutil.Process().children() == initial_children
    assert not (tmp_path / "finished").exists()
