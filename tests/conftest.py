import os
import re
import shutil
import signal
from contextlib import ExitStack, chdir
from pathlib import Path

import pandas as pd
import pytest
from outlierbench.cli.main import main

# Patterns of the files that run first, in this order.
FILE_ORDER = [
    # These need a process without a Spark session or its threads.
    "spark_cluster|emulation",
    # These are slow, and at the end would leave the other worker idle.
    "workflow|released|stored_trials|own_code|outcomes|user_tables",
    # These use the shared session, whose Python workers exit after an idle minute.
    "engines|columns|command_line|cosine|docs|heaps|passthrough|saved_models|spark_.*",
]
# A JVM that lasts for seconds gains nothing from the optimizing compiler or a parallel collector.
JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
os.environ.setdefault("SPARK_SUBMIT_OPTS", JVM_OPTIONS)
# By default, the threads of each OpenBLAS busy-wait for 2**28 cycles in every new process.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def pytest_collection_modifyitems(items):
    items.sort(
        key=lambda item: [not re.fullmatch(f"test_({each})", item.path.stem) for each in FILE_ORDER]
    )


@pytest.fixture(scope="session")
def mirror():
    if not os.environ.get("OUTLIERBENCH_MIRROR"):
        pytest.skip("needs the real datasets in OUTLIERBENCH_MIRROR")
    return Path(os.environ["OUTLIERBENCH_MIRROR"]).resolve()


@pytest.fixture(scope="session")
def covertype(mirror):
    from outlierbench.tables.scaling import scaled

    table = pd.read_csv(mirror / "covtype.data.gz", header=None, usecols=range(10))
    return scaled(table.to_numpy(), "minmax") * 100


@pytest.fixture(scope="session")
def java():
    if not shutil.which("java") and not os.environ.get("CI"):
        pytest.skip("Spark needs Java")


@pytest.fixture(scope="session")
def shared_spark_session(java, tmp_path_factory):
    """Starting a JVM and its Python workers takes longer than most files' Spark tests."""
    from outlierbench.engines import SparkEngine

    # The JVM resolves the relative paths in the docs' examples from its own working directory.
    working_directory = tmp_path_factory.mktemp("spark")
    shutil.copytree(Path(__file__).parents[1] / "examples", working_directory / "examples")
    engine = SparkEngine(7, config={"spark.sql.shuffle.partitions": "2"})
    with ExitStack() as stack:
        with chdir(working_directory):
            stack.enter_context(engine)
        yield engine.running


@pytest.fixture(scope="module")
def spark(shared_spark_session):
    """The shared session, whose SQL properties and cache are reset after each test file."""
    yield shared_spark_session
    shared_spark_session.sql("RESET")
    shared_spark_session.catalog.clearCache()
    for rdd in shared_spark_session.sparkContext._jsc.getPersistentRDDs().values():
        rdd.unpersist()


@pytest.fixture
def default_sigint_handler():
    """A background job inherits an ignored SIGINT, and PySpark installs a handler of its own."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.fixture
def detect(tmp_path, monkeypatch, capsys):
    """Runs `outlierbench detect` on some content, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(content, *options, name="in.csv", method="lof"):
        """The scores that were written and what was printed, or None and the error."""
        options = ["--method", method, *options] if method else options
        if content is not None:
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        if not Path("out.csv").is_symlink():
            Path("out.csv").unlink(missing_ok=True)
        output = [] if "-o" in options else ["-o", "out.csv"]
        code = main(["detect", name, *output, *options])
        printed = capsys.readouterr()
        if code:
            assert len(printed.err.splitlines()) == 1
            assert not Path("out.csv").exists()
            return None, printed.err
        return pd.read_csv("out.csv") if output else None, printed.out

    return run
