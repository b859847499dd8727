"""Spark with a master and workers in processes of their own, on loopback."""

import subprocess
import sys
import time
from threading import Thread

import numpy as np
import psutil
from outlierbench import LOF
from outlierbench.detectors.exchange import stages
from outlierbench.engines import SparkEngine
from reference import assert_same
from trials.standalone import standalone_spark


def test_a_lost_worker_changes_no_result(java, tmp_path, monkeypatch):
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    expected = LOF().fit(X).scores_
    reached, killed, original = tmp_path / "reached", tmp_path / "killed", stages.return_results

    def held_up(most_copies, task):
        """Late in the job, when both workers hold shuffled state."""
        reached.touch()
        while not killed.exists():
            time.sleep(0.1)
        original(most_copies, task)

    def kill(worker):
        while not reached.exists():
            time.sleep(0.1)
        for process in [worker, *worker.children(recursive=True)]:
            process.kill()
        killed.touch()

    monkeypatch.setattr(stages, "return_results", held_up)
    monkeypatch.setattr(stages, "_INTERIOR_ROW_BYTES", 1 << 30)  # or the master would finish alone
    config = {"spark.shuffle.io.maxRetries": "0"}
    with (
        standalone_spark(tmp_path, [[], []]) as (address, workers),
        SparkEngine(2, address, config=config) as engine,
    ):
        Thread(target=kill, args=[psutil.Process(workers[0].pid)], daemon=True).start()
        found = LOF(engine=engine).fit(X)
    assert killed.exists()
    assert '"-Xmx2048M"' in (tmp_path / "worker-1.log").read_text()  # the executor's heap
    assert len({task.node for task in found.tasks_ if task.stage == "search"}) == 2
    assert_same(found.scores_, expected)


def test_missing_java_is_named(tmp_path):
    program = "from outlierbench import LOF; LOF(1, engine='spark').fit([[0], [1]])"
    done = subprocess.run(
        [sys.executable, "-c", program], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert "Spark needs Java 17 or newer, and there is no java in the PATH" in done.stderr
