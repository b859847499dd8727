"""What the hadoop runner needs beyond mrjob's defaults: memory, causes of failure and clean-up."""

import logging
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock, get_ident
from typing import Any

from outlierbench.errors import EngineError
from outlierbench.system.addresses import Address, without_wildcards

JOBCONF = {
    "mapreduce.reduce.memory.mb": "3072",
    "mapreduce.reduce.java.opts": "-Xmx512m",  # by default, the JVM would leave Python a fifth
    "mapreduce.output.fileoutputformat.compress": "false",  # mrjob cannot read most codecs
}

_LOGGERS = "mrjob.hadoop", "mrjob.logs.step", "mrjob.fs.hadoop"
# In order of how much they tell.
_CAUSES = (
    r"(?m)^\s*(\w+Error: .*)",
    r"(Cannot run program .*)",
    r"((?:is running .* beyond|beyond .* memory limit|REDUCE capability required).*)",
    r"(Timed out after \d+ secs)",
    r"(subprocess failed with code \d+)",
    r"((?:Error Launching job|STDERR:) .*)",
)


class HadoopFiles:
    """Files at any address that the hadoop program can read."""

    def __init__(self, program: list[str]) -> None:
        self._program = program

    def exists(self, address: Address) -> bool:
        return self._succeeds(address, "-test", "-e", without_wildcards(address))

    def download(self, address: Address, path: Path) -> None:
        self._succeeds(address, "-get", without_wildcards(address), path.as_uri())

    def upload(self, path: Path, address: Address) -> None:
        folder = str(address).rstrip("/").removesuffix(address.name)
        self._succeeds(address, "-mkdir", "-p", folder)
        self._succeeds(address, "-put", path.as_uri(), str(address))

    def _succeeds(self, address: Address, verb: str, *arguments: str) -> bool:
        done = subprocess.run(
            [*self._program, "fs", verb, *arguments], capture_output=True, text=True
        )
        complaint = re.search(rf"(?m)^-?{verb[1:]}: (.*)", done.stderr)
        if done.returncode and (complaint or verb != "-test"):
            raise EngineError(
                f"cannot reach {address}: {complaint[1] if complaint else done.stderr}"
            )
        return not done.returncode


def program_of(runner: Any) -> list[str]:
    program: list[str] = runner.get_hadoop_bin()
    if not shutil.which(program[0]):
        raise EngineError("there is no hadoop program in HADOOP_HOME/bin or the PATH")
    return program


def run_on_hadoop(runner: Any) -> None:
    from mrjob.step import StepFailedException

    program = program_of(runner)
    if not runner.get_hadoop_streaming_jar():
        raise EngineError(
            "there is no streaming jar in HADOOP_HOME: set hadoop_streaming_jar in mrjob.conf"
        )
    with _LOG_CAPTURE.capture_lines() as lines:
        try:
            runner.run()
        except (StepFailedException, subprocess.CalledProcessError, OSError) as error:
            raise EngineError(f"Hadoop gave the job up: {_cause(lines, error, runner)}") from error
        except KeyboardInterrupt:
            # YARN would carry on without its client.
            for job in re.findall(r"Submitting tokens for job: (\w+)", "\n".join(lines))[-1:]:
                subprocess.run([*program, "job", "-kill", job], capture_output=True)
            raise


def _cause(lines: list[str], error: Exception, runner: Any) -> str:
    log = "\n".join(lines)
    found = (match[1].strip() for cause in _CAUSES if (match := re.search(cause, log)))
    cause = next(found, str(error))
    if re.search("No module named|Cannot run program|code 12[67]", cause):
        python = " ".join(runner._python_bin())
        cause += f". Every worker needs {python}, with outlierbench and mrjob installed: to use "
        cause += "another Python, set python_bin in mrjob.conf"
    return cause


class _LogCapture:
    """Collects mrjob's log by thread, since mrjob only logs what Hadoop says.

    The loggers are process-wide, so the first active capture configures them and the last restores
    them. The user sees the lines if their logging is at INFO or below.
    """

    def __init__(self) -> None:
        self._lines_by_thread: dict[int, list[str]] = {}
        self._lock, self._logger_settings = Lock(), ExitStack()

    @contextmanager
    def capture_lines(self) -> Iterator[list[str]]:
        with self._lock:
            if not self._lines_by_thread:
                for logger in map(logging.getLogger, _LOGGERS):
                    self._logger_settings.callback(logger.setLevel, logger.level)
                    self._logger_settings.callback(logger.removeFilter, self)
                    logger.setLevel(min(logging.INFO, logger.getEffectiveLevel()))
                    logger.addFilter(self)
            lines = self._lines_by_thread[get_ident()] = []
        try:
            yield lines
        finally:
            with self._lock:
                del self._lines_by_thread[get_ident()]
                if not self._lines_by_thread:
                    self._logger_settings.close()

    def filter(self, record: logging.LogRecord) -> bool:
        self._lines_by_thread.get(get_ident(), []).append(record.getMessage())
        return logging.getLogger("mrjob").isEnabledFor(logging.INFO)


_LOG_CAPTURE = _LogCapture()
