"""The engine finds the session that a user has or has configured, and leaves theirs running."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyspark
import pytest
from outlierbench import LOF, NeighborEnsemble
from outlierbench.engines.spark import shuffle
from reference import assert_same
from supervision import Supervised

HOME = Path(pyspark.__path__[0])
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["a", "b"])
PRINT_SETTINGS = """
from outlierbench.engines import SparkEngine
with SparkEngine() as engine:
    context = engine.running.sparkContext
    print(context.master, context.getConf().get("spark.shuffle.compress"), engine.workers)
"""


def printed(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def folder(java, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_HOME", str(HOME))
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    Path("job.py").write_text(PRINT_SETTINGS)


def test_the_master_of_spark_submit(folder):
    options = "--master", "local[3]", "--conf", "spark.shuffle.compress=true"
    assert printed(HOME / "bin/spark-submit", *options, "job.py")[-3:] == ["local[3]", "true", "3"]


def test_the_master_in_spark_defaults(folder):
    Path("spark-defaults.conf").write_text("spark.master local[5]\nspark.shuffle.compress true\n")
    assert printed(sys.executable, "job.py") == ["local[5]", "true", "5"]


def test_a_users_context_is_left_running(folder):
    before = "import pyspark; mine = pyspark.SparkContext('local[3]')"
    after = "print(mine._jsc.sc().isStopped())"
    assert printed(sys.executable, "-c", f"{before}{PRINT_SETTINGS}{after}")[-2:] == ["3", "False"]


def test_a_second_thread_leaves_the_session_running(spark):
    with ThreadPoolExecutor(1) as thread:
        found = thread.submit(LOF(engine="spark", nodes=1).fit, TABLE).result()
    assert_same(found.scores_, LOF().fit(TABLE).scores_)
    assert spark.range(3).count() == 3
    assert "SPARK_DRIVER_MEMORY" not in os.environ  # where a later spark-submit would find it


def test_only_a_scored_frame_stays_cached(spark):
    def cached():
        return spark.sparkContext._jsc.getPersistentRDDs().size()

    frame, before = spark.createDataFrame(TABLE.to_numpy().tolist()).coalesce(2), cached()
    scored = LOF(nodes=2, top=5).score_frame(frame)
    assert cached() == before + 1
    scored.unpersist()
    assert cached() == before
    assert scored.filter("outlier").count() == 5


@pytest.mark.parametrize("width", [1, 7, 40])
def test_each_key_goes_to_its_own_partition(spark, width):
    keys = spark.range(-1, 50, numPartitions=1).selectExpr("int(id) AS key")
    placed = shuffle.partitioned(keys, width).selectExpr("key", "spark_partition_id()").collect()
    assert dict(placed) == {key: key % width for key in range(-1, 50)}


@pytest.mark.skipif(pyspark.__version__ < "4", reason="only Spark 4's package has the server")
def test_spark_connect(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("spark-defaults.conf").write_text(f"""
        spark.connect.grpc.binding.address 127.0.0.1
        spark.connect.grpc.binding.port {port}
        spark.ui.enabled false
        spark.driver.extraJavaOptions -XX:TieredStopAtLevel=1
    """)
    TABLE.to_parquet("in.parquet")
    Path("job.py").write_text(f"""if True:
        import pandas as pd
        from outlierbench import LOF, NeighborEnsemble
        from outlierbench.cli.main import main
        from outlierbench.engines import SparkEngine
        from outlierbench.spark_ml import NeighborEnsembleEstimator

        table, master = pd.read_parquet("in.parquet"), "sc://127.0.0.1:{port}"
        with SparkEngine(master=master) as engine:
            frame = engine.running.createDataFrame(table)
            model = NeighborEnsembleEstimator().fit(frame)
            scored = model.transform(frame).toArrow().to_pandas()
            scored.assign(lof=LOF(engine="spark").fit(table).scores_).to_parquet("found.parquet")
            random = engine.running.range(0, 9000, 1, 1).selectExpr("uuid()", "randn() AS x")
            scored = NeighborEnsemble().score_frame(random.orderBy("x"), "x")
            scored.toArrow().to_pandas().to_parquet("random.parquet")
        options = f"--method lof --engine spark --master {{master}} -o out.parquet"
        assert main(["detect", "file://{Path.cwd()}/in.parquet", *options.split()]) == 0
    """)
    server = "org.apache.spark.sql.connect.service.SparkConnectServer"
    command = [HOME / "bin/spark-submit", "--master", "local[2]", "--class", server]
    with Path("log").open("w") as log, Supervised(command, stdout=log, stderr=log) as process:
        assert process.watch(lambda: "server started" in Path("log").read_text() or None)
        printed(sys.executable, "job.py")
    found, expected = pd.read_parquet("found.parquet"), LOF().fit(TABLE).scores_
    assert_same(found.lof, expected)
    assert_same(pd.read_parquet("out.parquet").score, expected)
    assert_same(found.score, NeighborEnsemble().fit(TABLE).scores_)
    random = pd.read_parquet("random.parquet")
    assert_same(random.score, NeighborEnsemble().fit(random[["x"]]).scores_)
