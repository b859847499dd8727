"""No stale number is served, however a user lays out their code and data."""

import importlib.util
import json
import shutil
import sys
from types import SimpleNamespace

import pytest
from outlierbench.errors import InputError
from own_study import OwnStudy
from planning import distributions
from planning.entries import Dataset
from prepare import prepare
from trials.adapters import fit

DETECTOR = """
import numpy as np

class Detector:
    def fit_predict(self, X):
        self.scores_ = X[:, 0] * sign()
        return np.where(self.scores_ > 1, -1, 1)
"""
SIGN = "def sign():\n    return 1\n"
DATA = """
import numpy as np

def parts():
    X = np.random.default_rng(0).normal(size=(100, 2))
    yield X, X[:, 0] * sign() > 1
"""
EXPERIMENT = {"paper": "own", "measure": "quality", "against": "labels", "dataset": "made"}

# Each gives the plug-in's file, how it gets `sign`, the file that has it, and any other files.
LAYOUTS = {
    "version": ("plug.py", "__version__ = '1'\nfrom core import sign", "core.py", {}),
    "package": (
        "plug.py",
        "from mypkg.core import sign",
        "mypkg/core.py",
        {"mypkg/__init__.py": ""},
    ),
    "namespace package": ("plug.py", "from a.b.core import sign", "a/b/core.py", {}),
    "parent package": ("plug.py", "import mypkg.core", "mypkg/__init__.py", {"mypkg/core.py": ""}),
    "relative": (
        "mypkg/sub/plug.py",
        "from ..core import sign",
        "mypkg/core.py",
        {"mypkg/__init__.py": "", "mypkg/sub/__init__.py": ""},
    ),
    "PYTHONPATH": (
        "plug.py",
        "from mypkg import sign",
        "site/mypkg/core.py",
        {"site/mypkg/__init__.py": "__version__ = '1'\nfrom .core import sign"},
    ),
    "editable install": ("plug.py", "from editable import sign", "elsewhere/editable.py", {}),
    "in a function": ("plug.py", "def sign():\n    import core", "core.py", {}),
    "importlib": ("plug.py", "import importlib\nimportlib.import_module('core')", "core.py", {}),
    "named like ours": ("plug.py", "from metrics import sign", "metrics.py", {}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_renames_the_trials_that_run_it(layout, tmp_path, monkeypatch):
    def find_spec(name, path=None, target=None):
        file = tmp_path / "elsewhere/editable.py"
        return importlib.util.spec_from_file_location(name, file) if name == "editable" else None

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, SimpleNamespace(find_spec=find_spec)])
    plug, imports, core, others = LAYOUTS[layout]
    study = OwnStudy(
        tmp_path,
        {plug: imports + DETECTOR + DATA, core: SIGN, "other/made.py": SIGN + DATA, **others},
        algorithms={"plug": {"file": plug, "class": "Detector"}, "knn": {"method": "knn"}},
        datasets={"made": {"script": "other/made.py"}, "plug": {"script": plug, "add_to": ["e"]}},
        experiments={"e": EXPERIMENT | {"algorithms": ["plug", "knn"]}},
    )
    before = study.planned_trials(monkeypatch)
    study.replace(core, "return 1", "return 1  # a comment")
    assert study.planned_trials(monkeypatch) == before
    study.replace(core, "return 1", "return -1")
    after = study.planned_trials(monkeypatch)
    assert [point for point in before if before[point] == after[point]] == [("knn", "made")]


def test_data_files_and_installed_versions_count(tmp_path, monkeypatch):
    study = OwnStudy(
        tmp_path,
        {"table/year=1/a.csv": "a,bad\n1,0\n"},
        algorithms={"svm": {"class": "sklearn.svm.OneClassSVM"}},
        datasets={"made": {"file": "table", "params": {"label": "bad"}}},
        experiments={"e": EXPERIMENT | {"algorithms": ["svm"]}},
    )
    names = [study.planned_trials(monkeypatch)]
    study.replace("table/year=1/a.csv", "1,0", "2,0")
    names.append(study.planned_trials(monkeypatch))
    (tmp_path / "table/year=1").rename(tmp_path / "table/year=2")
    names.append(study.planned_trials(monkeypatch))
    described = distributions._described
    monkeypatch.setattr(
        distributions, "_described", lambda n: (n, "99", []) if n == "scipy" else described(n)
    )
    names.append(study.planned_trials(monkeypatch))
    assert len({each["svm", "made"] for each in names}) == 4


def test_what_is_found_only_at_run_time_counts_too(tmp_path, monkeypatch):
    """The user's modules are named like the workflow's scripts."""
    files = {
        "site/metrics.py": "from importlib import import_module\n"
        "def sign():\n    return import_module('plots.' + 'core').sign()\n" + DETECTOR,
        "site/plots/__init__.py": "__version__ = '1'",
        "site/plots/core.py": SIGN,
        "site/results.py": "",
        "loading.py": "def sign():\n    return int(open('sign.txt').read())\n",
        "made.py": "from loading import sign\n" + DATA.replace("parts()", "parts(path)"),
        "sign.txt": "1",
        "unseen.h5": "1",
    }
    study = OwnStudy(
        tmp_path,
        files,
        algorithms={"plug": {"class": "metrics.Detector"}},
        datasets={"made": {"script": "made.py", "params": {"path": "unseen.h5"}}},
        experiments={"e": EXPERIMENT | {"algorithms": ["plug"]}},
    )

    def measured():
        done = study.run()
        assert done.returncode == 0, done.stderr
        [row] = study.table().itertuples()
        assert study.planned_trials(monkeypatch) == {("plug", "made"): row.trial}
        return row

    first = measured()
    assert first.roc_auc == 1
    study.replace("site/plots/core.py", "return 1", "return -1")
    assert measured().roc_auc == 0
    study.replace("site/plots/core.py", "return -1", "return 1")
    assert study.planned_trials(monkeypatch) == {("plug", "made"): first.trial}

    study.write("unseen.h5", "2")
    assert study.planned_trials(monkeypatch) != {("plug", "made"): first.trial}
    study.write("unseen.h5", "1")
    study.write("sign.txt", "-1")
    assert study.planned_trials(monkeypatch) != {("plug", "made"): first.trial}
    shutil.rmtree(tmp_path / "data")
    assert measured().roc_auc == 0


def test_mapped_missing_and_edited_data_files_count(tmp_path, monkeypatch):
    sign = """
import numpy as np

def sign():
    try:
        return int(open("override.txt").read())
    except FileNotFoundError:
        return 1 if np.memmap("sign.bin")[0] == ord("+") else -1
"""
    editing = "def sign():\n    open('sign.bin', 'w').write('+')\n    return 1\n"
    study = OwnStudy(
        tmp_path,
        {"plug.py": sign + DETECTOR, "made.py": SIGN + DATA, "sign.bin": "+"},
        algorithms={"plug": {"file": "plug.py", "class": "Detector"}},
        datasets={"made": {"script": "made.py"}},
        experiments={"e": EXPERIMENT | {"algorithms": ["plug"]}},
    )
    assert study.run().returncode == 0
    measured = {("plug", "made"): study.table().trial[0]}
    assert study.planned_trials(monkeypatch) == measured
    study.write("sign.bin", "-")
    assert study.planned_trials(monkeypatch) != measured
    study.write("sign.bin", "+")
    study.write("override.txt", "-1")
    assert study.planned_trials(monkeypatch) != measured

    (tmp_path / "override.txt").unlink()
    study.write("made.py", editing + DATA)
    assert study.run().returncode
    assert study.table().error.tolist() == ["sign.bin changed during the run"]


def test_labels_of_0_and_1_are_refused():
    with pytest.raises(InputError, match="must return -1"):
        fit(SimpleNamespace(fit_predict=lambda X: [0, 1, 0]), None)


def test_an_edit_during_a_run_is_never_stored(tmp_path):
    """Making the data edits two files after the plan was made. One plug-in undoes its edit."""
    edit = """
from pathlib import Path

def edit(name, old, new):
    if Path("editing").exists():
        Path(name).write_text(Path(name).read_text().replace(old, new))
"""
    files = {
        "editing": "",
        "editor.py": edit,
        "made.py": "from editor import edit\n"
        "def sign():\n"
        "    edit('core.py', 'return 1', 'return -1')\n"
        "    edit('late.py', 'return 1', 'return -1')\n"
        "    return 1\n" + DATA,
        "core.py": SIGN,
        "late.py": SIGN,
        "brief.py": SIGN,
        "imported.py": "from core import sign\n" + DETECTOR,
        "computed.py": "def sign():\n    return __import__('la' + 'te').sign()\n" + DETECTOR,
        "undone.py": "from editor import edit\n"
        "def sign():\n"
        "    edit('brief.py', 'return 1', 'return -1')\n"
        "    import brief\n"
        "    edit('brief.py', 'return -1', 'return 1')\n"
        "    return brief.sign()\n" + DETECTOR,
    }
    names = ["imported", "computed", "undone"]
    study = OwnStudy(
        tmp_path,
        files,
        algorithms={name: {"file": f"{name}.py", "class": "Detector"} for name in names},
        datasets={"made": {"script": "made.py"}},
        experiments={"e": EXPERIMENT | {"algorithms": names}},
    )
    assert study.run().returncode
    assert study.table().error.tolist() == [
        f"{what} changed during the run"
        for what in ("the code of imported.py", "late.py", "brief.py")
    ]
    (tmp_path / "editing").unlink()
    for name in "core.py", "late.py":
        study.write(name, SIGN)
    done = study.run()
    assert done.returncode == 0, done.stderr
    assert study.table().roc_auc.tolist() == [1, 1, 1]


@pytest.mark.parametrize("edited", ["table.csv", "made.py"])
def test_data_is_not_made_from_what_changed_after_the_plan(edited, tmp_path):
    study = OwnStudy(tmp_path, {"table.csv": "a\n1\n", "made.py": SIGN + DATA})
    entry = {"file": str(tmp_path / "table.csv"), "script": str(tmp_path / "made.py")}
    spec = Dataset("made", entry, stand_ins=False).spec({}, "")
    study.replace(edited, "1", "2")
    prepare(spec, tmp_path / "prepared", tmp_path / "table.csv")
    [facts] = (tmp_path / "prepared").iterdir()
    assert json.loads(facts.read_text())["error"].endswith(f"{edited} changed during the run")


@pytest.mark.parametrize("exception", ["ValueError", "SystemExit"])
def test_a_failing_dataset_script_is_recorded_and_its_unclosed_file_flushed(exception, tmp_path):
    script = f"""
        LOG = open({str(tmp_path / "script.log")!r}, "a")

        def parts():
            LOG.write("started")
            raise {exception}("injected fault")
    """
    OwnStudy(tmp_path, {"made.py": script})
    spec = Dataset("made", {"script": str(tmp_path / "made.py")}, stand_ins=False).spec({}, "")
    prepare(spec, tmp_path / "prepared", None)
    assert "injected fault" in (tmp_path / "prepared/facts.json").read_text()
    assert (tmp_path / "script.log").read_text() == "started"
