"""Finds or starts a Spark session, and counts its cores."""

import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock
from typing import Any
from urllib.parse import urlsplit

from outlierbench.engines.spark.failures import plain_errors
from outlierbench.engines.spark.java_runtime import check_java_version
from outlierbench.errors import EngineError, import_extra
from outlierbench.system.hardware import usable_memory
from outlierbench.system.threads import thread_count

EXECUTOR_WAIT_SECONDS = 90
_MIN_DRIVER_HEAP_MIB = 512  # Spark refuses to start with under 450 MiB of usable heap

# A process has one session, so engines on several threads share ours, and the last one stops it.
_TURN, _OWN_SESSION = RLock(), ExitStack()
_users = 0


@contextmanager
def opened(master: str | None, nodes: int | None, config: dict[str, str]) -> Iterator[Any]:
    """This process's session, or else a new one that lasts as long as it is in use."""
    global _users
    # Nothing here passes pandas data to PySpark.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    import_extra("pyspark.sql", "spark")
    with _TURN:
        session = _existing(master) or _OWN_SESSION.enter_context(_started(master, nodes, config))
        _users += 1
    try:
        yield session
    finally:
        with _TURN:
            _users -= 1
            if not _users:
                _OWN_SESSION.close()


def _existing(master: str | None) -> Any:
    from pyspark import SparkContext
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    from outlierbench.engines.spark.versions import is_connect

    try:
        session: Any = SparkSession.active()  # of this thread, or else of any
    except PySparkException:
        if not SparkContext._active_spark_context:
            return None
        session = SparkSession.builder.getOrCreate()
    if is_connect(session):
        address = f"sc://{session.client.host}"
        is_same = master is None or f"{master}:".startswith((f"{address}:", f"{address}/"))
    else:
        address = session.sparkContext.master
        is_same = master in (None, address)
    if not is_same:
        raise EngineError(f"cannot use {master}: this process has a session at {address}")
    return session


@contextmanager
def _started(master: str | None, nodes: int | None, config: dict[str, Any]) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    master = config.get("spark.master", master) or os.environ.get("SPARK_REMOTE")
    with ExitStack() as stack:
        if master and master.startswith("sc://"):
            import_extra("grpc", "spark-connect")
            builder = SparkSession.builder.remote(master).config(map=config)
        else:
            given = stack.enter_context(_jvm(({"spark.master": master} if master else {}) | config))
            if not master and given["spark.master"] == "local[*]":  # what Spark says by default
                given["spark.master"] = f"local[{nodes or thread_count()}]"
            if given.get("spark.app.name") == "pyspark-shell":  # what PySpark says by default
                given["spark.app.name"] = "outlierbench"
            if "PYSPARK_GATEWAY_PORT" not in os.environ:
                given["spark.ui.showConsoleProgress"] = config.get(
                    "spark.ui.showConsoleProgress", "false"
                )
            master = given["spark.master"]
            builder = SparkSession.builder.config(map=_defaults(given, nodes) | given)
        with plain_errors(f"no session at {master}"):
            session = builder.getOrCreate()
            # In cluster mode the session is the application, which cannot start another.
            if session.conf.get("spark.submit.deployMode", None) != "cluster":
                stack.callback(session.stop)
        yield session


@contextmanager
def _jvm(config: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Gives `config` over the properties from spark-submit and spark-defaults.conf.

    A JVM that starts here also ends here. PySpark would keep it and its settings for later.
    """
    from pyspark import SparkConf, SparkContext, __version__

    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # which spark-submit sets
        check_java_version(__version__)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    running = SparkContext._gateway
    try:
        with plain_errors("Spark did not start"), _driver_memory():
            SparkContext._ensure_initialized(conf=SparkConf().setAll(list(config.items())))
        yield dict(SparkConf().getAll()) | config
    finally:
        gateway: Any = SparkContext._gateway
        if gateway is not running and gateway.proc:
            gateway.shutdown()
            gateway.proc.communicate()
            SparkContext._gateway = SparkContext._jvm = None


@contextmanager
def _driver_memory() -> Iterator[None]:
    """Set the default heap size. Unlike a property, this gives way to spark-defaults.conf."""
    with ExitStack() as stack:
        if "SPARK_DRIVER_MEMORY" not in os.environ:
            os.environ["SPARK_DRIVER_MEMORY"] = f"{_compute_driver_heap_mib()}m"
            stack.callback(os.environ.pop, "SPARK_DRIVER_MEMORY")
        yield


def _compute_driver_heap_mib() -> int:
    """Return a quarter of this process's memory limit, but at least what Spark needs."""
    limit_mib = usable_memory() >> 20
    if limit_mib <= _MIN_DRIVER_HEAP_MIB:
        raise EngineError(
            f"Spark's driver needs a heap of {_MIN_DRIVER_HEAP_MIB} MiB, and the memory limit of "
            f"this container or job is {limit_mib} MiB: raise the limit, or use the local engine"
        )
    return max(limit_mib // 4, _MIN_DRIVER_HEAP_MIB)


def _defaults(given: dict[str, str], nodes: int | None) -> dict[str, Any]:
    properties = {
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.driver.maxResultSize": "0",
        "spark.shuffle.compress": "false",  # coordinates hardly compress
        "spark.shuffle.sort.bypassMergeThreshold": "0",  # which would write every byte twice
        "spark.shuffle.file.buffer": "1m",
        "spark.executor.cores": "1",
        "spark.executor.memoryOverhead": "2g",  # on YARN, this is all that Python may use
        "spark.buffer.size": str(1 << 20),
    }
    if nodes:
        cores = int(given.get("spark.executor.cores", 1))
        executors = -(-nodes // cores)
        properties["spark.cores.max"] = str(executors * cores)
        if not _is_true(given.get("spark.dynamicAllocation.enabled")):
            properties["spark.executor.instances"] = str(executors)
    master = given["spark.master"]
    if master.startswith("local") or urlsplit(master).hostname in ("127.0.0.1", "localhost"):
        properties |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    return properties


def _is_true(setting: str | None) -> bool:
    return (setting or "").lower() == "true"


def wait_for_slots(session: Any, wanted: int) -> int:
    """How many tasks the session can run at once, as soon as that is at least `wanted`."""
    from outlierbench.engines.spark.versions import is_connect

    if is_connect(session):
        # A client cannot see the executors, but by default a range has a partition for each core.
        with plain_errors("Spark Connect failed"):
            parts = session.range(1 << 16).selectExpr("spark_partition_id() AS part")
            [[last]] = parts.selectExpr("max(part)").collect()
        return max(wanted, last + 1)
    # PySpark has no public count: defaultParallelism is a setting, and never under 2.
    context = session.sparkContext._jsc.sc()
    profile = context.resourceProfileManager().defaultResourceProfile()
    if (
        _is_true(session.conf.get("spark.dynamicAllocation.enabled", None))
        and not context.isLocal()
    ):
        # Executors come only once tasks wait for them.
        return max(wanted, context.maxNumConcurrentTasks(profile), context.defaultParallelism())
    deadline = time.monotonic() + (0 if context.isLocal() else EXECUTOR_WAIT_SECONDS)
    while (slots := int(context.maxNumConcurrentTasks(profile))) < wanted:
        if time.monotonic() >= deadline:
            raise EngineError(
                f"{wanted} nodes were asked for, but Spark at {context.master()} offers {slots}"
            )
        time.sleep(0.1)
    return slots
