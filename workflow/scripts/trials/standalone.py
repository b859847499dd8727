"""A standalone Spark cluster that lasts as long as a `with` block."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from outlierbench.errors import EngineError, import_extra
from supervision import Supervised

LOOPBACK = "127.0.0.1"
_EXECUTOR_MEMORY = "2g"  # the heap that docs/clusters.md asks for; Spark's default is 1g


def _started(command: Sequence[str], log: Path) -> Supervised:
    with log.open("wb") as file:
        return Supervised(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    """PySpark takes its settings from this process's environment, and from nowhere else."""
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update({name: before[name] for name in values if name in before})


@contextmanager
def standalone_spark(
    folder: Path,
    launchers: Sequence[Sequence[str]],
    host: str = LOOPBACK,
    workers_host: str = LOOPBACK,
) -> Iterator[tuple[str, list[psutil.Popen]]]:
    """Gives a new master's address, and a one-core worker started behind each launcher command.

    Only sessions started within the block get its secret, so no one else can run jobs on it.
    """
    home = Path(import_extra("pyspark", "spark").__path__[0])
    secret = secrets.token_hex()
    conf = folder / "spark-defaults.conf"
    conf.touch(0o600)
    conf.write_text(
        f"spark.authenticate true\nspark.authenticate.secret {secret}\n"
        "spark.master.rest.enabled false\nspark.ui.killEnabled false\n"
        f"spark.executor.memory {_EXECUTOR_MEMORY}\n"
    )
    with socket.create_server((host, 0)) as probe:
        port = probe.getsockname()[1]
    address = f"spark://{host}:{port}"
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_CONF_DIR": str(folder),
        "PYSPARK_PYTHON": sys.executable,
    }
    if workers_host:
        environment["SPARK_LOCAL_IP"] = workers_host
    launch, deploy = str(home / "bin" / "spark-class"), "org.apache.spark.deploy"
    with ExitStack() as stack:
        stack.callback(conf.unlink)
        stack.enter_context(_environment(environment))
        command = [
            launch,
            f"{deploy}.master.Master",
            "--host",
            host,
            "--port",
            str(port),
            "--webui-port",
            "0",
        ]
        master = stack.enter_context(_started(command, folder / "master.log"))
        _wait_until_listening(master, host, port, folder / "master.log")
        workers = []
        for number, launcher in enumerate(launchers):
            command = [
                *launcher,
                launch,
                f"{deploy}.worker.Worker",
                "--cores",
                "1",
                "--webui-port",
                "0",
            ]
            command += ["--work-dir", str(folder / f"work-{number}"), address]
            log = folder / f"worker-{number}.log"
            workers.append(stack.enter_context(_started(command, log)).process)
        yield address, workers


def _wait_until_listening(master: Supervised, host: str, port: int, log: Path) -> None:
    def listening() -> str | None:
        with suppress(OSError), socket.create_connection((host, port)):
            return "listening"
        return None

    if not master.watch(listening):
        raise EngineError(f"Spark's master did not start: {log.read_text()[-500:]}")
