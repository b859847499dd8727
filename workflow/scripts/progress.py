"""Tells the person who started a run how its trials are going, and at the end what went wrong."""

import logging
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from threading import Event, Thread
from typing import Any

from planning.stored import read_record
from planning.trial_plan import Trial
from snakemake.logging import ColorizingTextHandler, logger
from snakemake_interface_logger_plugins.common import LogEvent

_RAN_OUT = {
    "timeout": "ran out of time",
    "memory": "ran out of memory",
    "skipped": "skipped, since a smaller size ran out",
}
_FAILURE_DESCRIPTIONS = {
    "timeout": "exceeded the time limit",
    "memory": "exceeded the memory limit",
    "skipped": "were skipped",
    "crashed": "crashed",
}
_MOST_NAMES = 4
_JOB_START_SECONDS = 3


def hide_job_bookkeeping() -> None:
    """Snakemake's lines on each job would bury those on the trials. Its log file keeps them."""

    def is_news(record: logging.LogRecord) -> bool:
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_INFO:
            return getattr(record, "rule_name", None) not in ("trials", "timed_trial", "all")
        is_routine = event in (LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED, LogEvent.PROGRESS)
        return not (is_routine or str(record.msg).startswith(("Select jobs", "Touching output")))

    for handler in logger.handlers:
        if isinstance(handler, ColorizingTextHandler):
            handler.addFilter(is_news)


class Progress:
    """Polls the trials' status files, so it also works when other machines write them."""

    def __init__(self, trials_by_status_file: dict[Path, Trial], cores: int) -> None:
        self._status_files = {trial.name: file for file, trial in trials_by_status_file.items()}
        self._waiting, self._cores = list(trials_by_status_file.values()), cores
        self._done: list[tuple[Trial, dict[str, Any]]] = []
        self._stopped, self._thread = Event(), Thread(target=self._watch, daemon=True)
        self._first_done: tuple[float, float] | None = None  # when, and the cost until then

    def start(self) -> None:
        _say(f"Trials to run: {len(self._waiting):,}.")
        self._thread.start()

    def summary(self) -> str:
        """Stops watching, and has a line for each algorithm and each way in which it failed."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()
        self._collect()
        # A restarted batch measures its crashed trials again.
        self._done = [(trial, self._read_status(trial) or status) for trial, status in self._done]
        failures = defaultdict(list)
        for trial, record in self._done:
            if record["status"] != "ok":
                failures[trial.algorithm, _outcome(record)].append(trial)
        statuses = Counter(record["status"] for _, record in self._done)
        counts = {
            "finished": statuses["ok"],
            **{text.split(",")[0]: statuses[status] for status, text in _RAN_OUT.items()},
            "crashed": statuses["crashed"],
            "not run": len(self._waiting),
        }
        lines = ["Trials: " + ", ".join(f"{n:,} {what}" for what, n in counts.items() if n) + "."]
        for (algorithm, outcome), trials in failures.items():
            names = list(dict.fromkeys(map(_data_name, trials)))
            if len(names) > _MOST_NAMES:
                names[_MOST_NAMES - 1 :] = [f"and {len(names) - _MOST_NAMES + 1} more"]
            log_file = self._status_files[trials[0].name].with_suffix(".log")
            log = f"; see {log_file}" if outcome.startswith("crashed") else ""
            count = f"{len(trials)} trial{'s' * (len(trials) > 1)}"
            lines.append(f"  {algorithm} on {', '.join(names)}: {outcome} ({count}{log})")
        if self._waiting:
            lines.append("Run the same command again to resume.")
        kept_counts = Counter(r["status"] for _, r in self._done if r["keeps_previous_result"])
        lines += [
            f"Forced trials that {text} keep their previous results: {kept_counts[status]:,}."
            for status, text in _FAILURE_DESCRIPTIONS.items()
            if kept_counts[status]
        ]
        stored_counts = statuses - kept_counts
        if stored_counts["crashed"]:
            lines.append("The next run tries those that crashed again.")
        if stored_counts["timeout"] or stored_counts["memory"]:
            lines.append("Those that ran out are tried again if you raise seconds or memory_gb.")
        return "\n".join(lines)

    @property
    def any_crashed(self) -> bool:
        return any(record["status"] == "crashed" for _, record in self._done)

    def _watch(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._stopped.wait(1)
            if news := self._collect():
                first, total = len(self._done) - len(news), len(self._done) + len(self._waiting)
                time_left = self._time_left()
                for number, (trial, record) in enumerate(news, first + 1):
                    left = f"{total - number:,} left{time_left * (number < total)}"
                    _say(f"[{left}] {trial.title}: {_outcome(record)}")

    def _collect(self) -> list[tuple[Trial, dict[str, Any]]]:
        records = [(trial, self._read_status(trial)) for trial in self._waiting]
        self._waiting = [trial for trial, record in records if not record]
        news = [(trial, record) for trial, record in records if record]
        self._done += news
        return news

    def _read_status(self, trial: Trial) -> dict[str, Any]:
        return read_record(self._status_files[trial.name])

    def _time_left(self) -> str:
        """Each trial is expected to cost what those on the same data did, at the pace so far."""
        spent = sum(self._cost(trial, record["wall_seconds"]) for trial, record in self._done)
        self._first_done = self._first_done or (time.monotonic(), spent)
        since, spent_then = self._first_done
        if spent == spent_then:
            return ""
        by_data = defaultdict(list)
        for trial, record in self._done:
            by_data[trial.spec["data"]].append(record["wall_seconds"])
        means = {data: fmean(seconds) for data, seconds in by_data.items()}
        usual = fmean(record["wall_seconds"] for _, record in self._done)
        expected = sum(self._cost(t, means.get(t.spec["data"], usual)) for t in self._waiting)
        return f", about {_duration(expected * (time.monotonic() - since) / (spent - spent_then))}"

    def _cost(self, trial: Trial, seconds: float) -> float:
        """In seconds of one core."""
        seconds += _JOB_START_SECONDS * trial.has_own_job
        return seconds * self._cores if trial.runs_alone else seconds


def _data_name(trial: Trial) -> str:
    return f"{trial.dataset} ({trial.rows:,} rows)" if trial.rows else trial.dataset


def _outcome(record: dict[str, Any]) -> str:
    if record["status"] == "ok":
        return "done" if record["seconds"] is None else f"{record['seconds']:.3g} s"
    return _RAN_OUT.get(record["status"]) or f"crashed: {record['error']}"


def _duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, round(seconds / 5) * 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _say(line: str) -> None:
    sys.stderr.write(f"{line}\n")
