"""The systems that the README names: their wheels, start methods and missing POSIX interfaces."""

import os
import re
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
import yaml
from check_lower_bounds import PROJECT, get_lower_bounds
from loading import ROOT
from outlierbench import LOF, load
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

LOCK = tomllib.loads((ROOT / "uv.lock").read_text())
COMPILED = "llvmlite", "matplotlib", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy"


def test_every_requirement_has_a_lower_bound_and_conda_has_the_same():
    declared = get_lower_bounds(PROJECT["optional-dependencies"])
    assert [name for name, bound in declared.items() if bound is None] == []
    conda_entries = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    python, *requirements = (
        Requirement(entry) for entry in conda_entries if isinstance(entry, str) and entry != "pip"
    )
    assert python.specifier == PROJECT["requires-python"]
    for requirement in requirements:
        assert requirement.specifier == f">={declared[requirement.name.removesuffix('-base')]}"


def test_no_rule_offers_a_conda_environment():
    """Snakemake would build it away from the clone, where `-e .` finds no project."""
    rules = list((ROOT / "workflow/rules").glob("*.smk"))
    assert rules
    assert not [file.name for file in rules if "conda:" in file.read_text()]


@pytest.mark.parametrize(
    ("python", "system", "machine"),
    [
        *((python, "linux", "x86_64") for python in ("3.11", "3.14")),
        ("3.14", "linux", "aarch64"),
        ("3.14", "darwin", "arm64"),
        *((python, "darwin", "x86_64") for python in ("3.11", "3.13")),
        *((python, "win32", "amd64") for python in ("3.11", "3.14")),
    ],
)
def test_there_are_wheels(python, system, machine):
    assert python in SpecifierSet(LOCK["requires-python"])
    setting = {"python_full_version": f"{python}.0", "python_version": python}
    setting |= {"sys_platform": system, "platform_machine": machine}
    platform = {"linux": "manylinux", "darwin": "macosx", "win32": "win"}[system]
    tags = rf"-cp{python.replace('.', '')}-cp\d+-{platform}.*({machine}|universal2)\.whl"
    for name in COMPILED:
        [package] = [
            each
            for each in LOCK["package"]
            if each["name"] == name
            if any(
                Marker(m).evaluate(setting) for m in each.get("resolution-markers", ["os_name!=''"])
            )
        ]
        assert any(re.search(tags, wheel["url"]) for wheel in package["wheels"]), name


UNGUARDED_SCRIPT = """
import multiprocessing, os, sys
print("started", flush=True)
if multiprocessing.current_process().name != "MainProcess":
    os.kill(int(os.environ["SCRIPT_PID"]), 15)  # the pool would restart this worker without end
    os._exit(1)
os.environ["SCRIPT_PID"] = str(os.getpid())
multiprocessing.set_start_method(sys.argv[1])
import numpy as np
from outlierbench import LOF
np.save("scores.npy", LOF(k=3, engine="mrjob", nodes=2).fit(np.load("rows.npy")).scores_)
"""


@pytest.mark.parametrize("start_method", ["spawn", "forkserver"])
def test_mrjob_runs_from_a_script_without_a_main_guard(tmp_path, start_method):
    np.save(tmp_path / "rows.npy", rows := np.random.default_rng(0).normal(size=(40, 2)))
    expected_scores = LOF(k=3).fit(rows).scores_
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    command = sys.executable, "script.py", start_method
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (0, "started\n"), process.stderr
    assert np.load(tmp_path / "scores.npy") == pytest.approx(expected_scores)


# The dependencies are imported first, since their Linux builds use what is removed.
DETECT_WITHOUT_POSIX = """
import os, signal, sys, time
import matplotlib.figure, numba, pandas, psutil, pyarrow.parquet, sklearn.base
for module, names in {
    os: "chown fchmod fchown fork getgid getuid geteuid killpg mkfifo sched_getaffinity statvfs",
    signal: "SIGALRM SIGHUP SIGKILL SIGPIPE alarm pthread_kill",
    time: "clock_gettime tzset",
}.items():
    for name in names.split():
        vars(module).pop(name, None)
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios"]))
from outlierbench.cli.main import main
for options in sys.argv[1:]:
    assert main(["detect", "in.csv", *options.split()]) == 0
"""


def test_detect_overwrites_outputs_without_posix_interfaces_or_utf_8(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "温度"])
    table.to_csv(tmp_path / "in.csv", index=False)
    for name in "out.csv", "out.parquet", "plot.svg":
        (tmp_path / name).write_text("previous")
    options = "-o out.csv --plot plot.svg --save-model m", "--method lof -o out.parquet"
    process = subprocess.run(
        [sys.executable, "-c", DETECT_WITHOUT_POSIX, *options, "--save-model m --seed 7"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )
    assert process.returncode == 0, process.stderr
    assert r"As numbers: a, \u6e29\u5ea6." in process.stdout
    assert len(pd.read_csv(tmp_path / "out.csv")) == 40
    assert len(pd.read_parquet(tmp_path / "out.parquet")) == 40
    assert "<svg" in (tmp_path / "plot.svg").read_text()
    assert load(tmp_path / "m").seed == 7
