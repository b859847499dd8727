"""Runs one algorithm's trials under hard limits, each in a process that is cheap to start.

A worker is forked from the batch's process, which has the library loaded. It loads the algorithm
and warms it up. It then forks once more for each quality trial, so that all of them start from
the same state. A timed trial gets a new worker to itself.
"""

import gc
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread
from typing import NamedTuple, Self

import psutil
from causes import logged_cause
from loading import load_class
from open_file_state import find_readable_files, flush_open_files
from opened_files import input_files, logging_opened_files
from outlierbench.neighbors.compiling import load_kernels
from planning.stored import RAN_OUT, read_record
from supervision import Family
from user_imports import UserImports, search_path

from trials.measure import Settings, measure, warm_up_for_quality
from trials.trial_notes import Notes

_LEAST_SETUP_SECONDS = 600  # loading, compiling and starting an engine are not the detection
_FORK = multiprocessing.get_context("fork")
_load_kernels_once = cache(load_kernels)


class Request(NamedTuple):
    specs: list[Settings]  # several only if they share a search
    data: Path
    log: Path
    folder: Path


class Measured(NamedTuple):
    facts: Settings
    found: list[Path]  # a file for each spec
    opened: set[Path]


class Worker:
    """The supervisor's side. A worker that runs out or dies is replaced for the next trial."""

    def __init__(self, limits: dict[str, float]) -> None:
        self._limits, self._resources = limits, ExitStack()
        self._is_running, self._warms_up = False, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    @contextmanager
    def measured(self, specs: list[Settings], data: Path, log: Path) -> Iterator[Measured]:
        """The files that were found last as long as the `with` block."""
        log.write_text("")
        if not self._is_running:
            self._start()
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        request = Request(specs, data.absolute(), log.absolute(), folder)
        self._connection.send(tuple(request))  # the worker hides our modules from the user's code
        facts, is_reusable = self._watch(request.folder / "notes.json")
        if is_reusable:
            self._family.end(but=self._family.first)
        else:
            self._end_processes()
        if facts.pop("warming_up", False):  # what went wrong was not the trial itself
            self._warms_up = False
            self._stop()
            with self.measured(specs, data, log) as measured:
                yield measured
            return
        logs = [self._folder / "opened", request.folder / "opened"]
        try:
            yield Measured(
                facts,
                [request.folder / f"{number}.npz" for number in range(len(specs))],
                input_files(logs, specs[0]["params"], [self._folder, data.parent]),
            )
        finally:
            shutil.rmtree(request.folder, ignore_errors=True)
            if not is_reusable:
                self._stop()

    def _start(self) -> None:
        _load_kernels_once()
        folder = tempfile.TemporaryDirectory(prefix="outlierbench-trial-")
        self._folder = Path(self._resources.enter_context(folder))
        self._connection, theirs = _FORK.Pipe()
        self._process = _FORK.Process(target=_serve, args=[theirs, self._folder, self._warms_up])
        self._process.start()
        theirs.close()
        self._family, self._is_running = Family(psutil.Process(self._process.pid)), True

    def _stop(self) -> None:
        self._end_processes()
        self._resources.close()

    def _end_processes(self) -> None:
        if self._is_running:
            self._family.end(but=self._family.first)
            with suppress(OSError):  # also any that were never seen
                os.killpg(self._family.first.pid, signal.SIGKILL)
            self._process.kill()
            self._process.join()
            self._connection.close()
        self._is_running = False

    def _watch(self, notes: Path) -> tuple[Settings, bool]:
        """What is known of the trial when it ends, and whether the worker can take another."""
        began = quiet_since = time.monotonic()
        setup_limit = max(self._limits["seconds"], _LEAST_SETUP_SECONDS)
        peak, status, exit_code = 0, None, None
        # It looks often at first, since most trials are brief.
        while not self._connection.poll(min(0.2, 0.02 + (time.monotonic() - began) / 4)):
            facts = read_record(notes)
            # A forked trial's own memory includes what it shares with the worker.
            idle = self._family.first if facts.get("forked") else None
            peak = max(peak, self._family.resident_bytes(but=idle))
            if peak > self._limits["memory_gb"] * 1e9:
                status = "memory"
            elif since := facts.get("limited_since"):
                quiet_since = time.monotonic()
                status = "timeout" if time.time() - since > self._limits["seconds"] else None
            elif time.monotonic() - quiet_since > setup_limit:
                status = "crashed"
            if status or not self._process.is_alive():
                break
        else:
            with suppress(EOFError, OSError):
                exit_code = self._connection.recv()
        facts = read_record(notes)
        facts["peak_megabytes"] = max(peak, facts.pop("final_bytes", 0)) / 1e6
        facts.pop("limited_since", None)
        is_reusable = facts.pop("forked", False) and exit_code is not None
        if status in RAN_OUT:
            facts["status"] = status
        elif status:
            facts |= {"status": status, "error": f"setting up took over {setup_limit:g} s"}
        elif "status" not in facts:
            facts |= {"status": "crashed", "error": f"its process ended {self._ending(exit_code)}"}
        return facts, is_reusable

    def _ending(self, code: int | None) -> str:
        if code is None:
            self._process.join()
            code = self._process.exitcode or 0
        return f"with exit code {code}" if code >= 0 else f"by a signal: {signal.strsignal(-code)}"


def _serve(connection: Connection, folder: Path, warms_up: bool) -> None:
    """The worker's side. It answers each request with the exit code of the trial's process."""
    os.setsid()
    gc.freeze()  # so that flush_open_files skips all inherited objects
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_end_with_supervisor, args=[folder], daemon=True).start()
    threads, inherited_files = psutil.Process().num_threads(), find_readable_files()
    request = Request(*connection.recv())
    spec = request.specs[0]
    file = spec["file"] and Path(spec["file"])
    os.environ["PYTHONPATH"] = os.pathsep.join(search_path(file))  # for the engines' workers
    with (
        _reporting(request, folder) as notes,
        logging_opened_files(folder / "opened"),
        UserImports(file).active(),
    ):
        detector_class = load_class(spec["class"], spec["file"])
        if spec["measure"] == "quality" and warms_up:
            notes.note(warming_up=True)
            warm_up_for_quality(detector_class, spec, request.data, notes)
            notes.note(warming_up=False)

        def run_trial() -> None:
            with _reporting(request, request.folder) as notes:
                notes.note(forked=multiprocessing.current_process() is not worker)
                measure(
                    detector_class, request.specs, request.data, request.folder, request.log, notes
                )

        worker = multiprocessing.current_process()
        # A fork would lack the threads that a library has started, and might wait for them forever.
        # It would also share the offset of each open file with the trials before it.
        while (
            spec["measure"] == "quality"
            and psutil.Process().num_threads() <= threads
            and find_readable_files() <= inherited_files
        ):
            connection.send(_run_forked(run_trial, request.folder))
            request = Request(*connection.recv())
        run_trial()
    connection.send(0)


def _run_forked(run_trial: Callable[[], None], folder: Path) -> int | None:
    def logged() -> None:
        with logging_opened_files(folder / "opened"):
            run_trial()

    flush_open_files()  # or each trial would write the inherited buffers again
    trial = _FORK.Process(target=logged)
    trial.start()
    trial.join()
    return trial.exitcode


@contextmanager
def _reporting(request: Request, temporary: Path) -> Iterator[Notes]:
    """Sends this process's output to the trial's log, and notes an error as its result."""
    with request.log.open("a") as log:
        for stream in sys.stdout, sys.stderr:
            os.dup2(log.fileno(), stream.fileno())
    tempfile.tempdir = os.environ["TMPDIR"] = str(temporary)
    # The JVM ignores TMPDIR.
    os.environ["JDK_JAVA_OPTIONS"] = f'-Djava.io.tmpdir="{temporary}" -XX:-UsePerfData'
    notes = Notes(request.folder / "notes.json")
    try:
        yield notes
    except MemoryError:
        notes.note(status="memory")
    except Exception as error:
        notes.note(status="crashed", error=logged_cause(error))
    finally:
        sys.stdout.flush()
        flush_open_files()


def _end_with_supervisor(folder: Path) -> None:
    """So that not even killing the supervisor leaves a trial running."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)
