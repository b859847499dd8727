"""Streaming jobs on the HDFS and YARN that hadoop.sh starts, from a venv that is not activated."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hosts import PROGRAM, shell
from outlierbench import LOF, MRDLOF, MRLOF, WKNNOM
from outlierbench.engines import MRJobEngine
from outlierbench.errors import EngineError
from reference import assert_same

rng = np.random.default_rng(0)
X = np.vstack([rng.normal(size=(2000, 3)), rng.integers(0, 3, (300, 3)), rng.normal(0, 9, (99, 3))])


def on_hadoop(nodes=None, **jobconf):
    options = [f"--jobconf=mapreduce.{name.replace('_', '.')}={jobconf[name]}" for name in jobconf]
    return MRJobEngine(nodes, "hadoop", options)


def jobs_so_far():
    return int(shell("hadoop job -list all 2> /dev/null | grep -c job_ || true"))


@pytest.mark.parametrize(
    ("method", "jobs"),
    [(LOF, 2), (MRDLOF, 5), (MRLOF, 4), (partial(WKNNOM, partitions=2), 6)],
    ids=["LOF", "MR-DLOF", "MR_LOF", "WKNNOM-MR"],
)
def test_streaming_jobs_give_the_local_engines_results(method, jobs):
    before = jobs_so_far()
    found, expected = method(engine=on_hadoop(2)).fit(X), method().fit(X)
    assert_same(found.scores_, expected.scores_)
    assert np.array_equal(found.outliers_, expected.outliers_)
    assert jobs_so_far() - before == jobs
    assert not shell("hadoop fs -ls -C tmp/mrjob")


def test_a_long_task_lives_and_each_key_has_a_reducer_with_memory():
    def work(task):
        time.sleep(35)
        held = np.ones(1 << 27 if task.key == 0 else 1)  # more than a default container's 1 GB
        time.sleep(7)  # YARN looks every 3 s
        return os.environ["mapreduce_task_partition"], held[-1]  # noqa: SIM112

    checks = {"task_timeout": 15_000, "task_timeout_check-interval-ms": 1000}
    with on_hadoop(reduce_maxattempts=1, **checks).job() as job:
        job.send(0)
        job.send(1)
        assert len(set(job.run(work).values())) == 2


@pytest.mark.parametrize(
    ("python", "cause"),
    [("/no/python", "Cannot run program"), ("/usr/bin/python3 -S", "No module named 'mrjob'")],
)
def test_a_python_that_the_workers_lack_is_named(python, cause):
    engine = on_hadoop(reduce_maxattempts=1)
    engine.args += [f"--python-bin={python}"]
    with pytest.raises(EngineError, match=f"{cause}.*Every worker needs {python}"):
        LOF(engine=engine).fit(X)


def test_an_interrupt_kills_the_job():
    script = """if True:
        import signal, time
        from outlierbench.engines import MRJobEngine
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        with MRJobEngine(runner="hadoop").job() as job:
            job.send(0)
            job.run(lambda task: time.sleep(300))
    """
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as client:
        while "RUNNING" not in shell("hadoop job -list 2> /dev/null"):
            assert client.poll() is None
        client.send_signal(signal.SIGINT)
    assert "KILLED" in shell("hadoop job -list all 2> /dev/null")


def test_the_command_line_from_and_to_hdfs(shared):
    pd.DataFrame(X, columns=["a", "b", "c"]).to_csv("in.csv", index=False)
    Path("in.csv").rename("in [1].csv")
    shell("hadoop fs -put in%20%5B1%5D.csv /tmp")
    command = f"{PROGRAM} detect 'hdfs:///tmp/in [1].csv' --method lof -o 'hdfs:///new/out 1.csv'"
    command += " --engine mrjob --runner hadoop"
    shell(f"{command}; hadoop fs -cat '/new/out*' > out.csv")
    assert_same(pd.read_csv("out.csv").score, LOF().fit(X).scores_)
    assert "exists: remove it first" in shell(f"{command} 2>&1 || true")


def test_the_workflow_draws_figure_5_and_the_engines(shared):
    config_file = Path(__file__).with_name("hadoop_config.yaml")
    subprocess.run([PROGRAM, "reproduce", "engines", "--configfile", config_file], check=True)
    table = pd.read_csv("results/demo/engines.csv")
    assert (table.status == "ok").all()
    assert sorted(table.algorithm[table.runner == "hadoop"]) == ["lof", "mr-dlof"]
    assert table.flagged[table.experiment == "engines"].nunique() == 1
    for figure in "fig5_time", "engines":
        assert Path(f"figures/demo/engines/{figure}.png").stat().st_size > 10_000
