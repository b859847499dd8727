"""mrjob's runners for one machine, adapted to run inside a user's program."""

import subprocess
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import call
from pathlib import Path
from typing import IO, Any

from mrjob.inline import InlineMRJobRunner
from mrjob.local import LocalMRJobRunner, _TaskFailedException

from outlierbench.system.threads import in_parallel, limit_threads, stop_if_interrupted

# Takes stdin, stdout, stderr, the working directory and the environment.
TaskFunction = Callable[[IO[bytes], IO[bytes], IO[bytes], str, dict[str, str]], None]

_POLL_SECONDS = 0.02


class ThreadedLocalRunner(LocalMRJobRunner):
    """Starts each task's subprocess from a thread.

    mrjob uses a multiprocessing.Pool, whose workers run the user's __main__ module again under
    the start methods spawn and forkserver.
    """

    def _run_multiple(self, funcs: Iterable[Callable[[], None]], num_processes: Any = None) -> None:
        with limit_threads(self._num_cores()):
            in_parallel(call, list(funcs))

    def _invoke_task_func(self, task_type: str, step_num: int, task_num: int) -> TaskFunction:
        command = self._substep_args(step_num, task_type)

        def run_task(
            stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], cwd: str, env: dict[str, str]
        ) -> None:
            try:
                _run_subprocess(
                    command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=cwd, env=env
                )
            except (OSError, subprocess.CalledProcessError) as error:
                raise _TaskFailedException(
                    str(error), step_num, self._num_steps(), task_type=task_type, task_num=task_num
                ) from error

        return run_task


def _run_subprocess(command: list[str], **options: Any) -> None:
    """Like subprocess.check_call, but kill the process if `in_parallel` is interrupted."""
    with subprocess.Popen(command, **options) as process:
        try:
            while process.returncode is None:
                stop_if_interrupted()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        finally:
            process.kill()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


class SandboxedInlineRunner(InlineMRJobRunner):
    """Passes each task its streams and the path of its plan.

    mrjob replaces sys.stdout, os.environ and the working directory during a task, which affects
    the program's other threads. That remains necessary only if the user has set `cmdenv`.
    """

    def _invoke_task_func(self, task_type: str, step_num: int, task_num: int) -> TaskFunction:
        if self._opts["cmdenv"]:
            return super()._invoke_task_func(task_type, step_num, task_num)

        def run_task(
            stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], cwd: str, env: dict[str, str]
        ) -> None:
            job = self._mrjob_cls(self._args_for_task(step_num, task_type))
            job.options.plan = job.options.plan and Path(cwd, job.options.plan)
            job.sandbox(stdin, stdout, stderr).execute()

        return run_task


RUNNER_CLASSES = {runner.alias: runner for runner in (ThreadedLocalRunner, SandboxedInlineRunner)}
