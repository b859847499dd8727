"""Trials that share a job keep their own limits, state, inputs and results."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from opened_files import input_files
from outlierbench import LOF
from own_study import OwnStudy, planned_work
from sklearn.metrics import roc_auc_score
from trials import warm_up
from trials.measure import steadier

DETECTORS = """
import os, signal, tempfile, threading, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from outlierbench import LOF

class Faulty:
    '''Its fault depends on the number of columns, and spares the warm-up.'''
    def fit(self, X):
        fault = X.shape[1] if len(X) > 400 else 1
        if fault == 2:
            time.sleep(600)
        if fault == 3:
            self.held = np.ones(2 * 10**8)
            time.sleep(600)
        if fault == 4:
            os.kill(os.getpid(), signal.SIGSEGV)
        if fault == 5:
            float(open("weight.txt").read())
        print("columns:", X.shape[1])
        self.scores_ = X[:, 0]

class Stateful:
    fits = 0
    def fit(self, X):
        Stateful.fits += 1
        self.scores_ = np.full(len(X), Stateful.fits)

class Spoiler:
    def fit(self, X):
        with open("fits.log", "a") as log:
            print(len(X), X[0, 0], file=log)
        self.scores_, X[:] = X[:, 0].copy(), 0

class GivesAColumn:
    def fit(self, X):
        self.scores_ = X[:, :1]

class Random:
    def fit(self, X):
        self.scores_ = np.random.random(len(X))

class Buffered:
    '''Neither closes nor flushes its file.'''
    log = None
    def fit(self, X):
        Buffered.log = Buffered.log or open("buffered.log", "a")
        print(len(X), file=Buffered.log)
        with open("closed.log", "a") as log:
            print(len(X), file=log)
        self.scores_ = X[:, 0]

class Reader:
    file = None
    def fit(self, X):
        Reader.file = Reader.file or self.open_file()
        self.scores_ = np.full(len(X), Reader.file.read(1)[0])

    def open_file(self):
        return open("offsets.bin", "rb", buffering=0)

class TemporaryReader(Reader):
    def open_file(self):
        file = tempfile.TemporaryFile(buffering=0)
        file.write(b"abcdefgh")
        file.seek(0)
        return file

POOL = ThreadPoolExecutor(1)

class Threaded:
    def fit(self, X):
        self.scores_ = POOL.submit(lambda: X[:, 0]).result()

class DiesOnFewRows:
    def fit(self, X):
        if len(X) < 400:
            os._exit(3)
        self.scores_ = X[:, 0]

class Counted(LOF):
    def _score_index(self, index, ks):
        with open("searches.log", "a") as log:
            print(len(index), *ks, file=log)
        return super()._score_index(index, ks)

class Negated(LOF):
    def _score(self, job, table):
        return -super()._score(job, table)
"""
DATA = """
import numpy as np

def parts(columns=1):
    X = np.random.default_rng(0).normal(size=(600, columns))
    yield X, X[:, 0] > 1.5
"""
CLASSES = "Faulty", "Stateful", "Random", "Threaded", "DiesOnFewRows", "Counted", "Negated"
CLASSES += "Spoiler", "GivesAColumn", "Buffered", "Reader", "TemporaryReader"
X = np.random.default_rng(0).normal(size=(600, 1))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    experiments = {
        "faults": {"algorithms": ["Faulty"], "data": {"columns": [1, 2, 3, 4, 5, 6]}},
        "seeds": {"algorithms": [*CLASSES[1:5], "Spoiler", "Buffered"], "seeds": [1, 2]},
        "reading": {"algorithms": ["Reader", "TemporaryReader"], "seeds": [1, 2]},
        "timed": {"algorithms": ["Buffered"], "measure": "time", "repeats": 1},
        "once": {"algorithms": ["GivesAColumn"]},
        "sweep": {"algorithms": ["Counted", "Negated"], "params": {"k": [5, 9, 20]}},
        "too_large": {"algorithms": ["knn"], "params": {"k": [5, 600]}},
    }
    shared = {"paper": "own", "dataset": "made", "measure": "quality", "against": "labels"}
    study = OwnStudy(
        tmp_path_factory.mktemp("batches"),
        {"detectors.py": DETECTORS, "made.py": DATA, "weight.txt": "1", "offsets.bin": "abcdefgh"},
        set={"seconds": 4, "memory_gb": 1},
        algorithms={name: {"file": "detectors.py", "class": name} for name in CLASSES},
        datasets={"made": {"script": "made.py"}},
        experiments={name: shared | each for name, each in experiments.items()},
    )
    done = study.run()
    assert (study.folder / "results/demo/own.csv").exists(), done.stderr
    study.rows = dict(list(study.table().groupby("algorithm")))
    return study


def stored(study, trial, ending):
    return study.folder / f"results/demo/trials/quality/{trial}.{ending}"


def scores(study, algorithm):
    return [np.load(stored(study, each, "npz"))["scores"] for each in study.rows[algorithm].trial]


def test_a_trial_that_runs_out_or_dies_takes_no_other_with_it(study):
    rows = study.rows["Faulty"]
    assert rows.status.tolist() == ["ok", "timeout", "memory", "crashed", "ok", "ok"]
    assert "Segmentation fault" in rows.error.iloc[3]
    assert rows.roc_auc.dropna().tolist() == [1, 1, 1]


def test_each_trial_has_its_own_log_and_depends_on_its_own_files(study):
    *_, reader, last = study.rows["Faulty"].trial
    assert (study.folder / f"logs/demo/trials/{last}.log").read_text().startswith("columns: 6\n")
    opened = [json.loads(stored(study, t, "json").read_text())["opened"] for t in (reader, last)]
    assert ["weight.txt" in each for each in opened] == [True, False]


def test_a_library_s_cache_is_no_input(tmp_path):
    log, names = tmp_path / "log", ["weights.json", "fontlist-v390.json", "kernel.nbi"]
    log.write_text("".join(json.dumps([str(tmp_path / name), False]) + "\n" for name in names))
    assert input_files([log], {}, []) == {tmp_path / "weights.json"}


@pytest.mark.parametrize("algorithm", ["Stateful", "Reader", "TemporaryReader"])
def test_no_trial_sees_the_state_that_another_left(study, algorithm):
    first, second = scores(study, algorithm)
    assert first[0] == second[0]


def test_each_line_that_a_detector_writes_to_an_unclosed_file_is_stored_once(study):
    actual_lines, expected_lines = (
        sorted((study.folder / name).read_text().split()) for name in ("buffered.log", "closed.log")
    )
    assert expected_lines.count("600") >= 3
    assert actual_lines == expected_lines


def test_a_fit_that_is_timed_again_gets_fresh_rows(study):
    fits = (study.folder / "fits.log").read_text().splitlines()
    assert {line for line in fits if line.startswith("600")} == {f"600 {X[0, 0]}"}
    assert study.rows["Spoiler"].roc_auc.tolist() == [1, 1]


@pytest.mark.parametrize(("again", "recorded"), [(0.04, 0.04), (0.08, 0.08), (0.00002, 0.06)])
def test_a_cache_does_not_hide_the_work(again, recorded):
    assert steadier({"seconds": 0.06}, {"seconds": again}) == {"seconds": recorded}


@pytest.mark.parametrize(("spins", "waits"), [(0, 1), (5, 6), (10**6, 50)])
def test_timing_waits_for_threads_that_still_spin_but_not_forever(spins, waits, monkeypatch):
    slept = []
    clock = SimpleNamespace(sleep=slept.append, process_time=lambda: sum(slept[:spins]))
    monkeypatch.setattr(warm_up, "time", clock)
    warm_up.wait_until_idle()
    assert len(slept) == waits


def test_scores_of_the_wrong_shape_are_named(study):
    assert "the shape (600, 1)" in study.rows["GivesAColumn"].error.item()


def test_seeds_reach_a_detector_that_draws_from_the_global_generator(study):
    first, second = scores(study, "Random")
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.2


@pytest.mark.parametrize("algorithm", ["Threaded", "DiesOnFewRows"])
def test_a_detector_that_cannot_be_forked_or_warmed_up_still_runs(study, algorithm):
    assert study.rows[algorithm].roc_auc.tolist() == [1, 1]


def test_a_sweep_over_k_searches_once_and_claims_no_time(study):
    searches = (study.folder / "searches.log").read_text().splitlines()
    assert [line for line in searches if line.startswith("600")] == ["600 5 9 20"]
    fitted = [LOF(k).fit(X) for k in (5, 9, 20)]
    np.testing.assert_allclose(scores(study, "Counted"), [each.scores_ for each in fitted], 1e-9)
    rows = study.rows["Counted"]
    assert rows.flagged.tolist() == pytest.approx([each.outliers_.mean() for each in fitted])
    assert rows.seconds.isna().all()


def test_a_subclass_with_its_own_fit_shares_no_search(study):
    expected = [roc_auc_score(X[:, 0] > 1.5, -LOF(k).fit(X).scores_) for k in (5, 9, 20)]
    assert study.rows["Negated"].roc_auc.tolist() == pytest.approx(expected)
    assert study.rows["Negated"].seconds.notna().all()


def test_a_k_that_is_too_large_fails_alone(study):
    assert study.rows["knn"].status.tolist() == ["ok", "crashed"]


def test_one_result_can_be_measured_again_by_itself(study):
    stored(study, study.rows["Random"].trial.iloc[0], "json").unlink()
    # The three that crashed are tried again too.
    assert planned_work(study.run("--dry-run")) == {"trials": 4, "gather": 1}
