"""One run of the real workflow, in which everything goes wrong that can, and the run after it."""

import json
import re

import pytest
from numba import njit
from own_study import OwnStudy, planned_work
from trials.trial_notes import Notes

DETECTORS = """
import os, signal, time
from pathlib import Path
import numpy as np
from outlierbench.detector import Detector

class Plain:
    def __init__(self, fault=None):
        self.fault = fault

    def fit_predict(self, X):
        self.scores_ = X[:, 0].copy()
        if self.fault == "hangs":
            Path("hung-on").write_text(str(len(X)))
            time.sleep(600)
        if self.fault == "samples":
            np.random.default_rng(0).choice(len(X), 512, replace=False)
        if self.fault == "infinite":
            self.scores_[0] = np.inf
        if self.fault == "raises" and X.shape[1] == 2 and not Path("mended").exists():
            raise ValueError("two columns")
        if self.fault == "dies" and not Path("mended").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return np.where(self.scores_ > 1, -1, 1)

class Late(Detector):
    def __init__(self, engine="local", nodes=None):
        self.engine, self.nodes = engine, nodes

    def _score(self, job, table):
        with open("paced", "a") as log:
            print(bool(job.engine.shares), file=log)
        job.send(0)
        job.run(lambda task: time.sleep(0.3))
        return np.zeros(len(table))
"""
DATA = """
from pathlib import Path
import numpy as np

def parts(columns=1, above=1, broken=False, labelled=True):
    if broken and not Path("mended").exists():
        raise OSError("no disk")
    X = np.random.default_rng(0).normal(size=(600, columns))
    yield X, X[:, 0] > above if labelled else None
"""
FAULTS = "hangs", "samples", "infinite", "raises", "dies"


def own_study(folder, experiments, **config):
    algorithms = {
        fault: {"file": "detectors.py", "class": "Plain", "params": {"fault": fault}}
        for fault in FAULTS
    }
    algorithms["late"] = {"file": "detectors.py", "class": "Late"}
    algorithms["forest"] = {"class": "sklearn.ensemble.IsolationForest"}
    return OwnStudy(
        folder,
        {"detectors.py": DETECTORS, "made.py": DATA},
        set={"seconds": 5, "repeats": 1},
        algorithms=algorithms,
        datasets={"made": {"script": "made.py"}},
        experiments={
            name: {"paper": "own", "dataset": "made"} | e for name, e in experiments.items()
        },
        **config,
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    quality = {"measure": "quality", "against": "labels"}
    experiments = {
        "timed": {"algorithms": ["hangs", "samples"]},
        "paced": {"algorithms": ["late"], "speeds": [2, 1]},
        "seeds": quality | {"algorithms": ["forest"], "params": {"seed": [0, 1]}},
        "infinite": quality | {"algorithms": ["infinite"]},
        "raises": quality | {"algorithms": ["raises"], "data": {"columns": [1, 2]}},
        "dies": quality | {"algorithms": ["dies"]},
        "no_data": quality | {"algorithms": ["raises"], "data": {"broken": True}},
    }
    figure = {"paper": "own", "experiment": "raises", "x": "columns", "y": "roc_auc", "caption": ""}
    study = own_study(tmp_path_factory.mktemp("own"), experiments, figures={"auc": figure})
    study.first = study.run()
    assert (study.folder / "results/demo/own.csv").exists(), study.first.stderr
    study.rows = dict(list(study.table().groupby("experiment")))
    return study


def test_the_limit_bounds_the_warm_up_and_a_failed_warm_up_is_no_crash(study):
    assert study.rows["timed"].status.tolist() == ["timeout", "ok"]
    assert study.rows["timed"].limit_seconds.tolist() == [5, 5]
    assert (study.folder / "hung-on").read_text() == "300"


def test_a_trial_that_overran_is_measured_again_after_an_unpaced_warm_up(study):
    assert study.rows["paced"].attempts.tolist() == [3]
    assert (study.folder / "paced").read_text().split() == ["False", "True", "True", "True"]


def test_two_seeds_give_two_forests(study):
    rows = study.rows["seeds"]
    assert [json.loads(params)["random_state"] for params in rows.params] == [0, 1]
    assert rows.roc_auc.nunique() == 2
    assert rows.undefined.isna().all()


def test_progress_names_each_trial_and_how_many_are_left(study):
    lines = re.findall(r"(?m)^\[(\d+) left(?:, about \d+ \w+)?\] (.*)", study.first.stderr)
    assert [int(left) for left, _ in lines] == list(range(9, -1, -1))
    assert "raises on made (columns=2): crashed: ValueError: two columns" in dict(lines).values()
    assert (
        sum(bool(re.fullmatch(r"forest on made \(seed=\d\): [\d.]+ s", t)) for _, t in lines) == 2
    )


def test_an_infinite_score_is_a_result_without_an_auc(study):
    [row] = study.rows["infinite"].itertuples()
    assert (row.status, row.all_finite, row.undefined) == ("ok", False, "non-finite score")
    assert study.rows["infinite"].roc_auc.isna().all()


def test_crashes_are_marked_named_at_the_end_and_tried_again(study):
    assert study.first.returncode
    assert study.rows["raises"].status.tolist() == ["ok", "crashed"]
    assert (study.folder / "figures/demo/own/auc.png").exists()
    causes = {
        "raises": "ValueError: two columns",
        "dies": "its process ended by a signal: Killed",
        "no_data": "preparing the data: OSError: no disk",
    }
    closing = study.first.stderr.partition("\nTrials: ")[2]
    assert closing.startswith("6 finished, 1 ran out of time, 3 crashed.")
    assert "hangs on made: ran out of time (1 trial)" in closing
    for experiment, cause in causes.items():
        row = study.rows[experiment].iloc[-1]
        assert (row.status, row.error[: len(cause)]) == ("crashed", cause)
        assert f"{row.algorithm} on made: crashed: {cause}" in closing

    (study.folder / "mended").touch()
    second = study.run()
    assert second.returncode == 0, second.stderr
    assert planned_work(second) == {"prepare": 1, "trials": 3, "gather": 1, "plot_own": 1}
    assert set(study.table().status) == {"ok", "timeout"}


def test_a_script_that_turns_out_to_give_no_labels_is_refused(tmp_path):
    experiment = {"algorithms": ["raises"], "against": "labels", "data": {"labelled": False}}
    study = own_study(tmp_path, {"e": experiment | {"measure": "quality"}})
    done = study.run()
    assert done.returncode
    assert "made has no labels" in done.stderr
    assert not (tmp_path / "results/demo/own.csv").exists()


@pytest.mark.parametrize(("module", "pauses"), [("outlierbench.kernels", 1), ("mine", 0)])
def test_only_compiling_our_kernels_pauses_the_limit(module, pauses, tmp_path, monkeypatch):
    def function():
        return 1

    function.__module__ = module
    progress, limited = Notes(tmp_path / "progress.json"), []
    with progress.under_time_limit():
        monkeypatch.setattr(progress, "note", lambda limited_since: limited.append(limited_since))
        njit(function)()
        assert [since is not None for since in limited] == [False, True] * pauses
