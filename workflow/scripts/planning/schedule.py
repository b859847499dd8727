"""Selects the trials and datasets that one invocation of Snakemake must compute."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from outlierbench.system.files import atomic_output

from planning.stored import is_measured
from planning.study import Study
from planning.trial_plan import Trial


class Schedule:
    """`forced_targets` has the rule names and output paths that the command line forces.

    Only `write_plans` writes or deletes files, so the other methods may run while the DAG is built.
    """

    def __init__(self, study: Study, log_directory: str, forced_targets: Collection[str]) -> None:
        self._study, self._log_directory = study, log_directory
        self._forced_targets = forced_targets
        self._batch_of_trial = {
            trial.name: name for name, batch in study.batches.items() for trial in batch.trials
        }
        self._is_measured: dict[str, bool] = {}

    def get_marker(self, batch: str) -> str:
        """Return the output of the batch's job, an empty file."""
        extension = "timed" if self._study.batches[batch].runs_alone else "done"
        return f"{self._log_directory}/batches/{batch}.{extension}"

    def get_plan_file(self, batch: str) -> str:
        return f"{self._log_directory}/batches/{batch}.json"

    def is_download_forced(self, data_name: str) -> bool:
        download = self._study.data[data_name].download
        return download is not None and self._is_any_forced("fetch", download)

    def is_data_forced(self, data_name: str) -> bool:
        directory = self._study.data[data_name].directory
        return self._is_any_forced("prepare", directory) or self.is_download_forced(data_name)

    def is_pending(self, trial: Trial) -> bool:
        """Return whether the trial is forced, follows a forced job, or has no usable result."""
        rule = "timed_trial" if trial.runs_alone else "trials"
        marker = self.get_marker(self._batch_of_trial[trial.name])
        if self._is_any_forced(rule, marker) or self.is_data_forced(trial.spec["data"]):
            return True
        if trial.name not in self._is_measured:
            self._is_measured[trial.name] = is_measured(trial.file)
        return not self._is_measured[trial.name]

    def get_pending_trials(self, batch: str) -> list[Trial]:
        return list(filter(self.is_pending, self._study.batches[batch].trials))

    def get_dependencies(self, trial_names: Iterable[str]) -> list[str]:
        """Return the batch's marker for each pending trial, and the record of each other one.

        A measured trial thus depends on no job, and a new smaller size does not rerun it.
        """
        files = {
            self.get_marker(self._batch_of_trial[name])
            if self.is_pending(self._study.trials[name])
            else self._study.trial_file(name)
            for name in trial_names
        }
        return sorted(files)

    def write_plans(self, batches: Iterable[str], retry_count: int) -> dict[Path, Trial]:
        """Write the input of batch.py for each batch. The caller must hold the run's lock.

        Return the pending trials, by the status file that batch.py writes when the trial ends.
        """
        self._is_measured.clear()  # the lock's last holder may have finished trials since planning
        pending_trials = {}
        for batch in batches:
            for trial in self.get_pending_trials(batch):
                pending_trials[self._get_status_file(trial)] = trial
                self._get_status_file(trial).unlink(missing_ok=True)
            groups = [
                [self._serialize_trial(trial) for trial in group if self.is_pending(trial)]
                for group in self._study.batches[batch].groups
            ]
            plan = {"limits": self._study.limits, "retry_count": retry_count}
            plan_file = Path(self.get_plan_file(batch))
            plan_file.parent.mkdir(parents=True, exist_ok=True)
            with atomic_output(plan_file) as temporary_path:
                temporary_path.write_text(json.dumps(plan | {"groups": [*filter(None, groups)]}))
        return pending_trials

    def _is_any_forced(self, *targets: str) -> bool:
        return any(target in self._forced_targets for target in targets)

    def _get_status_file(self, trial: Trial) -> Path:
        return Path(self._log_directory, "trials", f"{trial.name}.status")

    def _serialize_trial(self, trial: Trial) -> list[Any]:
        """Return the fields of batch.py's `PlannedTrial`."""
        smaller_files = [self._study.trial_file(name) for name in sorted(trial.smaller)]
        return [trial.spec, str(trial.file), str(self._get_status_file(trial)), smaller_files]
