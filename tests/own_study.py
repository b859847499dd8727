"""A user's study in a folder of its own, which the packaged workflow runs."""

import json
import os
import re
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pandas as pd
import yaml
from loading import ROOT
from planning.study import Study
from snakemake.utils import update_config

DEFAULT_CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text("utf-8"))


def planned_work(done):
    """How many trials a finished command planned, and how many jobs of each other rule."""
    printed = done.stdout + done.stderr
    work = {rule: int(count) for rule, count in re.findall(r"(?m)^(\w+) +(\d+)$", printed)}
    for rule in "trials", "timed_trial", "tiny", "own", "total":
        work.pop(rule, None)
    batches = re.findall(r"(?m)^Trials to run: (\d+)", printed)
    batches = batches or re.findall(r"(?m)^Job \d+: (\d+) trials?:", printed)  # in a dry run
    return work | ({"trials": sum(map(int, batches))} if batches else {})


def wait_until(condition):
    for _ in range(1800):
        if condition():
            return
        time.sleep(0.1)
    raise AssertionError(f"timeout while waiting for {condition}")


def make_standalone_config(overrides):
    """Return `overrides` with the defaults that they use, and none of the papers' experiments.

    Planning those would take a third of each run.
    """
    config = json.loads(json.dumps(DEFAULT_CONFIG))
    overrides_text = json.dumps(overrides)
    for section in "algorithms", "datasets":
        config[section] = {
            name: entry for name, entry in config[section].items() if f'"{name}"' in overrides_text
        }
    config |= {"experiments": {}, "figures": {}}
    required_keys = "stand_ins", "alone", "repeats", "seconds", "memory_gb", "mrjob_runner"
    config["runs"] = {"demo": {key: config["runs"]["demo"][key] for key in required_keys}}
    update_config(config, overrides)
    return config


class OwnStudy:
    """Its experiments make up the paper `own`. The folder `site` is on PYTHONPATH."""

    def __init__(self, folder, files, **config):
        self.folder, self.config = folder, config
        self.environment = {"PYTHONPATH": str(folder / "site")}
        for name, text in files.items():
            self.write(name, textwrap.dedent(text))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def run(self, *arguments):
        options = self._prepare_process(arguments)
        return subprocess.run(**options, capture_output=True, text=True)

    def start(self, *arguments):
        """Start a run in a process group of its own."""
        return subprocess.Popen(**self._prepare_process(arguments), start_new_session=True)

    def _prepare_process(self, arguments):
        """Write the config file, and return the arguments for `subprocess`."""
        config = self.config
        if "study" not in config:
            config = make_standalone_config(config)
            arguments = ["own", *arguments, "--replace-workflow-config"]
        self.write("own.yaml", yaml.safe_dump(config, sort_keys=False))
        program = Path(sys.executable).with_name("outlierbench")
        command = [program, "reproduce", *arguments, "--configfile", "own.yaml"]
        return {"args": command, "cwd": self.folder, "env": os.environ | self.environment}

    def table(self):
        return pd.read_csv(self.folder / "results/demo/own.csv")

    def planned_trials(self, monkeypatch):
        """By algorithm and dataset, from the planner alone."""
        monkeypatch.chdir(self.folder)
        monkeypatch.setenv("PYTHONPATH", self.environment["PYTHONPATH"])
        before = set(sys.modules)
        try:
            points = Study(make_standalone_config(self.config)).points["own"]
        finally:
            for name in sys.modules.keys() - before:
                if str(self.folder) in str(getattr(sys.modules[name], "__spec__", "")):
                    del sys.modules[name]
        return {(point["algorithm"], point["dataset"]): point["trial"] for point in points}
