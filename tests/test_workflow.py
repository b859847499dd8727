"""The real workflow at a tiny size, in a copy that the tests may edit."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml
from loading import ROOT
from outlierbench import LOF
from own_study import OwnStudy, make_standalone_config, planned_work, wait_until
from plot import draw

from results import read_results

SLEEPER = """
import os, time
import numpy as np
from pathlib import Path

class Sleeper:
    def __init__(self, hog=False):
        self.hog = hog

    def fit_predict(self, X):
        if len(X) > 500:
            Path(f"asleep-{os.getpid()}").touch()
            held = np.ones(2 * 10**8 * self.hog)
            time.sleep(0 if Path("wake").exists() else 600)
        self.scores_ = X[:, 0]
        return np.ones(len(X))
"""


class Copy:
    def __init__(self, folder):
        self.folder = folder
        for name in "workflow", "datasets", "examples":
            shutil.copytree(ROOT / name, folder / name)
        for name in "config.yaml", "environment.yml":
            shutil.copy(ROOT / name, folder)
        (folder / "sleeper.py").write_text(SLEEPER)

    def command(self, *arguments, **experiment):
        """A paper of one experiment, with one figure."""
        config = {
            "algorithms": {
                "sleeper": {"file": "sleeper.py", "class": "Sleeper"},
                "hog": {"file": "sleeper.py", "class": "Sleeper", "params": {"hog": True}},
            },
            "set": experiment.pop("values", {}),
            "datasets": experiment.pop("datasets", {}),
            "experiments": {
                "tiny": {"paper": "tiny", "dataset": "normal", "data": {"rows": 400, "columns": 3}}
                | experiment
            },
            "figures": {
                "time": {
                    "paper": "tiny",
                    "experiment": "tiny",
                    "x": "rows",
                    "y": "seconds",
                    "caption": "Time.",
                }
            },
        }
        (self.folder / "tiny.yaml").write_text(yaml.safe_dump(make_standalone_config(config)))
        options = "--replace-workflow-config", "--configfile", "tiny.yaml"
        return [sys.executable, "-m", "snakemake", "tiny", *options, *arguments]

    def run(self, *arguments, environment=None, **experiment):
        return self.call(self.command(*arguments, **experiment), environment)

    def call(self, command, environment=None):
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, env=environment
        )
        assert done.returncode == 0, done.stderr
        return planned_work(done)

    def read(self, name="results/demo/tiny.csv"):
        return pd.read_csv(self.folder / name)

    def edit(self, name):
        with (self.folder / name).open("a") as file:
            file.write("\nEDITED = True\n")

    def sleepers(self):
        pids = [int(path.name.split("-")[1]) for path in self.folder.glob("asleep-*")]
        return [
            pid
            for pid in pids
            if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"
        ]


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


def test_reruns(copy):
    study = {"algorithms": ["lof", "mr-dlof"], "params": {"k": [5]}}
    assert copy.run(**study) == {"prepare": 1, "trials": 2, "gather": 1, "plot_tiny": 1}
    X = np.random.default_rng(0).normal(size=(400, 3))
    assert copy.read().flagged[0] == LOF(5).fit(X).outliers_.mean()
    assert copy.run(**study) == {}

    study["params"]["k"].append(7)
    assert copy.run(**study) == {"trials": 2, "gather": 1, "plot_tiny": 1}

    shutil.rmtree(copy.folder / "figures/demo")
    shutil.rmtree(copy.folder / "data")
    assert copy.run(**study) == {"plot_tiny": 1}

    copy.edit("workflow/scripts/plots/curves.py")
    assert copy.run("-n", **study) == {"plot_tiny": 1}

    shutil.copytree(
        ROOT / "algorithms",
        copy.folder / "algorithms",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    environment = os.environ | {"PYTHONPATH": str(copy.folder / "algorithms")}
    # Neither a new constraint nor that of r concerns these two algorithms.
    copy.edit("algorithms/outlierbench/checks/parameters.py")
    constraints = copy.folder / "algorithms/outlierbench/checks/parameters.py"
    constraints.write_text(constraints.read_text().replace("the radius", "the distance"))
    assert copy.run("-n", environment=environment, **study) == {"plot_tiny": 1}
    copy.edit("algorithms/outlierbench/papers/wknnom/zorder.py")
    copy.edit("algorithms/outlierbench/papers/mr_dlof.py")
    assert copy.run("-n", environment=environment, **study)["trials"] == 2
    original = constraints.read_text()
    constraints.write_text(original.replace("the number of neighbours", "how many neighbours"))
    assert copy.run("-n", environment=environment, **study)["trials"] == 4
    constraints.write_text(original)
    copy.edit("algorithms/outlierbench/neighbors/kernels/scan.py")
    assert copy.run("-n", environment=environment, **study)["trials"] == 4

    def outliers():
        return {
            path.name: np.load(path)["outliers"].tolist()
            for path in copy.folder.glob("results/**/*.npz")
        }

    before = outliers()
    shutil.rmtree(copy.folder / "results")
    copy.run(**study)
    assert outliers() == before


def test_a_smaller_size_reruns_no_larger_one(copy):
    copy.run(algorithms=["knn"], measure="quality")
    added = copy.run(
        "-n", algorithms=["knn"], measure="quality", data={"rows": [200, 400], "columns": 3}
    )
    assert added == {"prepare": 1, "trials": 1, "gather": 1, "plot_tiny": 1}


def test_running_out_is_a_result_and_is_drawn(copy):
    study = {"algorithms": ["sleeper"], "data": {"rows": [400, 600, 800], "columns": 1}}
    copy.run(values={"seconds": 2}, **study)
    assert copy.read().status.tolist() == ["ok", "timeout", "skipped"]
    assert copy.read("figures/demo/tiny/time.csv").status.tolist() == ["ok", "timeout", "skipped"]
    assert not copy.sleepers()
    spec = {"panels": [{"experiment": "tiny", "x": "rows", "y": "seconds"}], "styles": {}}
    figure, _ = draw(spec, read_results(copy.folder / "results/demo/tiny.csv"), None)
    assert {"out of time", "skipped"} <= {text.get_text() for text in figure.legends[0].texts}
    assert copy.run("-n", values={"seconds": 3}, **study)["trials"] == 2

    copy.run(values={"memory_gb": 1}, algorithms=["hog"], data={"rows": 600, "columns": 1})
    assert copy.read().status.tolist() == ["memory"]


def test_a_second_run_is_refused_and_a_killed_one_resumes(copy):
    study = {"algorithms": ["sleeper"], "data": {"rows": [400, 600], "columns": 1}}
    (temporary := copy.folder / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(
        copy.command(**study), cwd=copy.folder, start_new_session=True, env=environment
    ) as run:
        wait_until(copy.sleepers)
        second = subprocess.run(run.args, cwd=copy.folder, capture_output=True, text=True)
        first_went_on = run.poll() is None and copy.sleepers()
        os.killpg(run.pid, signal.SIGKILL)
    assert second.returncode
    assert "Another run is at work" in second.stderr
    assert first_went_on
    wait_until(lambda: not copy.sleepers())
    assert not list(temporary.glob("outlierbench-*"))
    (copy.folder / "wake").touch()
    assert copy.run(**study) == {"trials": 1, "gather": 1, "plot_tiny": 1}


def test_a_timed_out_spark_trial_leaves_no_jvm_or_folder(copy, java):
    (temporary := copy.folder / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    copy.run(
        environment=environment,
        values={"seconds": 0.01},
        algorithms=["penl"],
        engine="spark",
        nodes=1,
    )
    assert copy.read().status.tolist() == ["timeout"]
    assert not list(temporary.glob("outlierbench-*"))
    here = [
        p
        for p in psutil.process_iter(["cwd"])
        if p.info["cwd"] and Path(p.info["cwd"]).is_relative_to(copy.folder)
    ]
    assert not here


def test_the_example_plugins_and_own_data(copy):
    X = np.vstack([np.random.default_rng(0).normal(size=(197, 2)), [[20, 0], [0, 20], [-20, 0]]])
    pd.DataFrame(X, columns=["a", "b"]).assign(bad=np.arange(200) >= 197).to_csv(
        copy.folder / "own.csv", index=False
    )
    (copy.folder / "own.yaml").write_text(
        "datasets: {own: {file: own.csv, params: {label: bad}, add_to: [comparison]}}\n"
        "experiments: {comparison: {algorithms: [knn], params: [{k: 5}]}}"
    )
    copy.call(
        [
            sys.executable,
            "-m",
            "snakemake",
            "comparison",
            "--configfile",
            "examples/plugins.yaml",
            "own.yaml",
        ]
    )
    table = copy.read("results/demo/comparison.csv").set_index(["dataset", "algorithm"])
    assert len(table) == 3 * 5
    assert table.loc["own", "centre"][["roc_auc", "precision", "recall"]].tolist() == [1, 1, 1]
    assert (copy.folder / "figures/demo/comparison/quality_against_time.png").exists()


def test_timings_of_different_machines_are_not_joined():
    table = pd.DataFrame(
        {"rows": [1, 2, 3, 4], "seconds": 1.0, "machine": ["A", "A", "B", "B"]}
    ).assign(
        experiment="e",
        dataset="d",
        dataset_label="d",
        algorithm="lof",
        status="ok",
        stand_in=False,
        engine="local",
        node_kind="real",
        trial="t",
    )
    spec = {"panels": [{"experiment": "e", "x": "rows", "y": "seconds"}], "styles": {}}
    figure, numbers = draw(spec, table, None)
    assert numbers.groupby("series").x.apply(list).to_dict() == {
        "lof on A": [1, 2],
        "lof on B": [3, 4],
    }
    assert "2 kinds of machine" in figure.get_supxlabel().replace("\n", " ")


def test_figures_over_a_hidden_sweep_datasets_and_a_parameter_that_some_points_lack(tmp_path):
    detector = """
        import numpy as np

        class Top:
            def __init__(self, psi=1, k=0):
                self.psi = psi

            def fit_predict(self, X):
                self.scores_ = X[:, 0]
                return np.where(np.arange(len(X)) < self.psi, -1, 1)
    """
    shared = {"paper": "own", "experiment": "e", "y": "flagged", "caption": "Flagged."}
    study = OwnStudy(
        tmp_path,
        {"top.py": detector, "a.csv": "x\n" + "1\n7\n" * 50, "b.csv": "x\n" + "1\n7\n" * 100},
        algorithms={"top": {"file": "top.py", "class": "Top"}},
        datasets={"a": {"file": "a.csv"}, "b": {"file": "b.csv", "add_to": ["e"]}},
        experiments={
            "e": {"paper": "own", "measure": "quality", "dataset": "a", "algorithms": ["top"]}
            | {"params": [{"k": 5}, {"psi": [16, 64]}]}
        },
        figures={
            "datasets": shared | {"x": "dataset"},
            "cells": shared | {"kind": "table", "by": ["dataset"]},
            "psi": shared | {"x": "psi"},
        },
    )
    done = study.run()
    assert done.returncode == 0, done.stderr
    for name in "datasets", "cells", "psi":
        numbers = pd.read_csv(tmp_path / f"figures/demo/own/{name}.csv")
        assert sorted(numbers.value) == [0.005, 0.01, 0.08, 0.16, 0.32, 0.64]
