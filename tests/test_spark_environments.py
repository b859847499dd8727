"""Spark stays within its environment's limits, or raises an error that names them."""

import os

import numpy as np
import pandas as pd
import pyspark
import pytest
from outlierbench import LOF, NeighborEnsemble
from outlierbench.engines import SparkEngine
from outlierbench.engines.spark.failures import plain_errors
from outlierbench.engines.spark.versions import to_arrow
from outlierbench.errors import EngineError
from outlierbench.system import hardware
from pyspark.errors import AnalysisException, PySparkException
from reference import assert_same

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])


@pytest.fixture
def install_java(tmp_path, monkeypatch):
    """Return a function that puts a mock java of some version in JAVA_HOME."""
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setattr("outlierbench.engines.spark.session._existing", lambda _: None)

    def write_executable(version):
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/java").write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
        (tmp_path / "bin/java").chmod(0o755)

    return write_executable


@pytest.mark.parametrize(
    ("spark_version", "java_version", "message"),
    [
        ("3.5.1", "21.0.2", "is Java 21, and Spark 3.5 does not run on Java 21 or newer"),
        ("3.5.1", "25", "is Java 25, and Spark 3.5 does not run"),
        ("4.0.0", "1.8.0_402", "is Java 8, and Spark 4.0.0 needs Java 17"),
    ],
)
def test_unsupported_java_is_named(install_java, monkeypatch, spark_version, java_version, message):
    install_java(java_version)
    monkeypatch.setattr(pyspark, "__version__", spark_version)
    with pytest.raises(EngineError, match=message):
        LOF(engine="spark").fit(TABLE)


def test_arrow_failure_of_a_running_session_names_java():
    message = "sun.misc.Unsafe or java.nio.DirectByteBuffer.<init>(long, int) not available"
    with pytest.raises(EngineError, match="set JAVA_HOME to Java 17"), plain_errors():
        raise PySparkException(message)


@pytest.mark.parametrize(
    ("cgroup_limit", "variables", "message"),
    [
        (3 << 30, {}, "heap=768m"),
        (1 << 30, {}, "heap=512m"),
        ("max", {"SLURM_MEM_PER_NODE": "2400"}, "heap=600m"),
        ("max", {"SLURM_MEM_PER_CPU": "1400", "SLURM_CPUS_ON_NODE": "2"}, "heap=700m"),
        (3 << 30, {"SLURM_MEM_PER_NODE": "0"}, "heap=768m"),
        (1 << 30, {"SPARK_DRIVER_MEMORY": "900m"}, "heap=900m"),
        (400 << 20, {}, "memory limit of this container or job is 400 MiB"),
    ],
)
def test_driver_heap_is_within_the_memory_limit(
    install_java, tmp_path, monkeypatch, cgroup_limit, variables, message
):
    def report_heap(**_):
        raise EngineError(f"heap={os.environ['SPARK_DRIVER_MEMORY']}")

    install_java("17.0.2")
    (tmp_path / "cgroup").write_text("0::/\n")
    (tmp_path / "memory.max").write_text(str(cgroup_limit))
    monkeypatch.setattr(hardware, "_OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(hardware, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(pyspark.SparkContext, "_ensure_initialized", report_heap)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(EngineError, match=message), SparkEngine():
        pass


@pytest.mark.parametrize("forbids_settings", [True, False])
def test_serverless_session_only_scores_with_a_fitted_model(spark, monkeypatch, forbids_settings):
    def refuse_caching(*_):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported")

    def refuse_setting(_, name, value):
        raise AnalysisException(f"[CONFIG_NOT_AVAILABLE] Configuration {name} is not available.")

    frame = spark.createDataFrame(TABLE.to_numpy().tolist(), list(TABLE)).coalesce(1)
    for name in "persist", "cache", "unpersist", "localCheckpoint":
        monkeypatch.setattr(type(frame), name, refuse_caching)
    if forbids_settings:
        monkeypatch.setattr(type(spark.conf), "set", refuse_setting)
        with pytest.raises(EngineError, match="Databricks serverless"):
            LOF(engine="spark", nodes=2).fit(TABLE)
        detector = NeighborEnsemble().fit(TABLE)
        assert_same(to_arrow(detector.score_frame(frame))["score"], detector.scores_)
    for method in NeighborEnsemble().fit, NeighborEnsemble().score_frame, LOF().score_frame:
        with pytest.raises(EngineError, match="Databricks serverless"):
            method(frame)
