"""The mrjob engine: each run of stages is one MRJob, with a step for each."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

import cloudpickle

from outlierbench.engines.interface import Engine, Job
from outlierbench.engines.mrjob import hadoop
from outlierbench.engines.remote import RemoteJob
from outlierbench.engines.serialization import Record, Step
from outlierbench.engines.spark.java_runtime import require_java
from outlierbench.engines.task import MASTER
from outlierbench.errors import EngineError, InputError, import_extra
from outlierbench.system.addresses import ClusterFiles

RUNNERS = ("inline", "local", "spark", "hadoop")

_REDUCER_BYTES, _MOST_SMALL_REDUCERS = 1 << 25, 64
_MOST_KILOBYTES_TO_SKIM = 1 << 16


class MRJobEngine(Engine):
    """Runs each stage as a MapReduce step, through mrjob. The user's mrjob.conf applies.

    Parameters
    ----------
    nodes : int, optional
        The number of reducers. On Hadoop, it follows by default from the size of the data.
    runner : {"inline", "local", "spark", "hadoop"}, optional
        mrjob's runner. The default is "local" if `nodes` is set, and otherwise "inline", which
        runs in this process.
    args : sequence of str, default=()
        Further options for mrjob.

    Examples
    --------
    >>> from outlierbench import KNN
    >>> KNN(k=1, engine=MRJobEngine(runner="inline")).fit([[0], [1], [5]]).scores_
    array([1., 1., 4.])
    """

    def __init__(
        self, nodes: int | None = None, runner: str | None = None, args: Sequence[str] = ()
    ) -> None:
        super().__init__(nodes)
        self.runner, self.args = runner or ("local" if nodes else "inline"), args
        if self.runner not in RUNNERS:
            raise InputError(f"runner must be one of {', '.join(RUNNERS)}, not {runner!r}")

    @property
    def workers(self) -> int:
        return self.nodes or (1 if self.runner in ("inline", "hadoop") else super().workers)

    def partitions(self, size: int) -> int:
        if self.runner != "hadoop" or self.nodes:
            return super().partitions(size)
        # The cluster's size is unknown, so each reducer gets enough work to be worth starting.
        return max(super().partitions(size), min(-(-size // _REDUCER_BYTES), _MOST_SMALL_REDUCERS))

    def _start(self, resources: ExitStack) -> None:
        import_extra("mrjob.job", "mrjob")
        if self.runner == "spark":
            import_extra("pyspark", "spark")
            require_java()

    def _new_job(self, resources: ExitStack) -> Job:
        return _MapReduceJob(self, resources)

    def files(self) -> ClusterFiles | None:
        if self.runner != "hadoop":
            return None
        from outlierbench.engines.mrjob.stage_job import StageJob

        with TemporaryDirectory() as folder:
            # The runner knows the program, which mrjob.conf may name.
            runner = StageJob(self.options(Path(folder))).make_runner()
            return hadoop.HadoopFiles(hadoop.program_of(runner))

    def options(self, folder: Path, keys: int = 1) -> list[str]:
        """Our defaults, then the user's mrjob.conf, then what this engine was asked for."""
        from mrjob.conf import find_mrjob_conf

        defaults: dict[str, Any] = {"bootstrap_mrjob": False, "check_input_paths": False}
        defaults["local_tmp_dir"] = str(folder)  # which no other user can read
        if self.runner == "hadoop":
            jobconf = hadoop.JOBCONF | {"mapreduce.job.reduces": str(keys)}
            defaults |= {"python_bin": [sys.executable], "jobconf": jobconf}
        if self.runner == "spark":
            defaults |= {
                "python_bin": [sys.executable],
                "spark_master": f"local[{self.workers}]",
                "spark_tmp_dir": str(folder),
                "jobconf": {"spark.ui.enabled": "false"},
                "cmdenv": {"SPARK_LOCAL_IP": os.environ.get("SPARK_LOCAL_IP", "127.0.0.1")},
            }
        conf = folder / "defaults.conf"
        conf.write_text(json.dumps({"runners": {self.runner: defaults}}))
        options = [f"--runner={self.runner}"]
        options += [f"--conf-path={path}" for path in (conf, find_mrjob_conf()) if path]
        if self.nodes:
            options += [f"--num-cores={self.nodes}"] if self.runner == "local" else []
            options += [f"--jobconf=mapreduce.job.reduces={self.nodes}"]
        return [*options, *self.args]


class _MapReduceJob(RemoteJob):
    engine: MRJobEngine

    def __init__(self, engine: MRJobEngine, resources: ExitStack) -> None:
        super().__init__(engine)
        self._resources = resources
        self._folder = Path(resources.enter_context(TemporaryDirectory(prefix="outlierbench-")))
        self._pending: list[str] = []

    def _add_input(self, records: Iterable[Record]) -> None:
        from outlierbench.engines.mrjob.stage_job import RecordProtocol, to_pairs

        with NamedTemporaryFile(dir=self._folder, prefix="messages-", delete=False) as file:
            file.writelines(RecordProtocol().write(*pair) + b"\n" for pair in to_pairs(records))
        self._pending.append(file.name)

    def _run_steps(self, steps: list[Step], bring_all: bool) -> Iterable[Record]:
        from outlierbench.engines.mrjob import stage_job

        plan = self._folder / "steps.pickle"
        plan.write_bytes(cloudpickle.dumps(steps))
        job, runner = self._finished(f"--plan={plan}", f"--length={len(steps)}")
        if not steps[-1].only_reports:
            self._pending = [] if bring_all else [runner.get_output_dir()]
        counters = runner.counters()[-1].get(stage_job.COUNTER_GROUP, {})
        is_large = counters.get(stage_job.KILOBYTES_PASSED_ON, 0) > _MOST_KILOBYTES_TO_SKIM
        if is_large and not bring_all:
            # A job of no stages picks the reports out, so that the master need not read it all.
            job, runner = self._finished()
        pairs = job.parse_output(runner.cat_output())
        return [stage_job.from_pair(*pair) for pair in pairs if bring_all or pair[0] == MASTER]

    def _finished(self, *options: str) -> tuple[Any, Any]:
        """A job on the pending input, and the runner that has run it."""
        from mrjob.step import StepFailedException

        from outlierbench.engines.mrjob.stage_job import StageJob

        job = StageJob(
            [*self.engine.options(self._folder, self._most_keys), *options, *self._pending]
        )
        # The runner owns its output, which the next run reads, so it lasts as long as this job.
        runner = self._resources.enter_context(job.make_runner())
        try:
            hadoop.run_on_hadoop(runner) if self.engine.runner == "hadoop" else runner.run()
        except StepFailedException as error:
            raise EngineError(f"mrjob gave the job up: {error}") from error
        return job, runner
