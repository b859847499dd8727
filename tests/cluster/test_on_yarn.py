"""Spark beside the HDFS and YARN that hadoop.sh starts."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyspark
from hosts import PROGRAM, shell
from outlierbench import LOF, NeighborEnsemble
from outlierbench.engines import SparkEngine
from reference import assert_same
from trials.standalone import standalone_spark

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=["a", "b", "c"])
HOME = Path(pyspark.__path__[0])
JARS = {"spark.yarn.jars": f"local:{HOME}/jars/*"}  # spares each application their upload


def test_dynamic_allocation_from_no_executor():
    config = {"enabled": "true", "minExecutors": "0", "shuffleTracking.enabled": "true"}
    config = {f"spark.dynamicAllocation.{name}": value for name, value in config.items()}
    with SparkEngine(2, "yarn", config=config | JARS) as engine:
        executors = engine.running.sparkContext._jsc.sc().statusTracker().getExecutorInfos()
        assert len(executors) == 1  # the driver
        found = LOF(engine=engine).fit(TABLE)
    assert_same(found.scores_, LOF().fit(TABLE).scores_)


def test_spark_submit_in_cluster_mode(shared):
    np.save("rows.npy", TABLE)
    Path("job.py").write_text(f"""if True:
        import numpy as np
        from outlierbench import LOF
        from pyspark.sql import SparkSession
        for name in "first", "second":
            found = LOF(engine="spark", nodes=2).fit(np.load("{shared}/rows.npy"))
            np.save(f"{shared}/{{name}}.npy", found.scores_)
        assert SparkSession.active().sparkContext.master == "yarn"
    """)
    config = JARS | {"spark.pyspark.python": sys.executable, "spark.yarn.maxAppAttempts": 1}
    options = " ".join(f"--conf '{name}={value}'" for name, value in config.items())
    submit = f"SPARK_HOME={HOME} {HOME}/bin/spark-submit --master yarn --deploy-mode cluster"
    shell(f"{submit} {options} job.py")
    assert_same(np.load("second.npy"), LOF().fit(TABLE).scores_)


def test_the_command_line_on_yarn_from_and_to_hdfs(shared, monkeypatch):
    TABLE.to_parquet("in.parquet")
    defaults = JARS | {"spark.master": "yarn"}
    Path("spark-defaults.conf").write_text("\n".join(map(" ".join, defaults.items())))
    monkeypatch.setenv("SPARK_CONF_DIR", str(shared))
    shell(f"""
        hadoop fs -put in.parquet /tmp/yarn.parquet
        {PROGRAM} detect hdfs:///tmp/yarn.parquet --method lof --engine spark -o hdfs:///tmp/o.pq
        hadoop fs -get /tmp/o.pq out.parquet
    """)
    assert_same(pd.read_parquet("out.parquet").score, LOF().fit(TABLE).scores_)


def test_executors_with_another_user_and_disk(shared, tmp_path):
    TABLE.to_parquet(tmp_path / "in.parquet")
    shell(f"hadoop fs -put {tmp_path}/in.parquet /tmp/users.parquet")
    script = f"mount -t tmpfs none /tmp; chown -R nobody {shared}; export HOME=/nonexistent"
    script += '; exec setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"'
    with standalone_spark(shared, [["unshare", "--mount", "sh", "-ec", script, "-"]]) as (
        master,
        _,
    ):

        def detect(source, output):
            command = [
                PROGRAM,
                "detect",
                source,
                "--engine=spark",
                "--master",
                master,
                "-o",
                output,
            ]
            return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

        for output in "here.parquet", "hdfs://localhost:8020/tmp/there.parquet":
            done = detect("hdfs://localhost:8020/tmp/users.parquet", output)
            assert done.returncode == 0, done.stderr
        message = detect("in.parquet", "no.parquet").stderr.splitlines()[-1]
        assert "Every worker must be able to read it" in message, message
    shell(f"hadoop fs -get /tmp/there.parquet {tmp_path}/there.parquet")
    for name in "here", "there":
        found = pd.read_parquet(tmp_path / f"{name}.parquet").score
        assert_same(found, NeighborEnsemble().fit(TABLE).scores_)
