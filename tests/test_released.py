"""What release 0.2.0 documented keeps working, and what 0.1.0 and 0.2.0 stored still opens."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from gather import point_rows, task_rows
from outlierbench import load

from results import FORMAT_VERSION, read_results, read_trial, write_csv

RELEASE_0_1 = Path(__file__).with_name("release_0_1")
RELEASE_0_2 = Path(__file__).with_name("release_0_2")
RUN_BY_FORMAT = {1: RELEASE_0_1 / "run", 2: RELEASE_0_2 / "run"}
TOLERANCES = {"float64": {"rel": 1e-9, "abs": 1e-11}, "float32": {"rel": 1e-4, "abs": 1e-4}}


def assert_same_result(actual, expected, key_path):
    """Compare numbers under a key of TOLERANCES approximately, and all other values exactly."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), key_path
        for key, value in expected.items():
            if key in TOLERANCES:
                assert actual[key] == pytest.approx(value, **TOLERANCES[key]), key_path
            else:
                assert_same_result(actual[key], value, [*key_path, key])
    elif isinstance(expected, list):
        assert len(actual) == len(expected), key_path
        for index, value in enumerate(expected):
            assert_same_result(actual[index], value, [*key_path, index])
    else:
        assert actual == expected, key_path


@pytest.mark.parametrize("group", ["library", "command_line", "engines", "study"])
def test_documented_examples_give_the_same_results(group, request, tmp_path):
    if group == "engines":
        request.getfixturevalue("java")
    ignored = shutil.ignore_patterns("expected", "model", "run")
    shutil.copytree(RELEASE_0_2, tmp_path, ignore=ignored, dirs_exist_ok=True)
    command = [sys.executable, "documented.py", group]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    actual = json.loads((tmp_path / f"{group}.json").read_text())
    expected = json.loads((RELEASE_0_2 / f"expected/{group}.json").read_text())
    assert_same_result(actual, expected, [group])


def test_saved_model_with_every_encoder_gives_the_same_results():
    directory = RELEASE_0_2 / "model"
    actual = load(directory / "all_encoders.model").explain(pd.read_csv(directory / "new_rows.csv"))
    expected = pd.read_csv(directory / "expected.csv")
    assert actual.score.tolist() == pytest.approx(expected.score.tolist(), **TOLERANCES["float32"])
    assert actual.outlier.tolist() == expected.outlier.tolist()
    for name in "column", "reason":
        assert actual[name][actual.outlier].tolist() == expected[name][expected.outlier].tolist()


@pytest.fixture(params=RUN_BY_FORMAT, ids="format {}".format)
def format_version(request, tmp_path, monkeypatch):
    """Copy the stored run of each format to the working directory, and return that format."""
    shutil.copytree(RUN_BY_FORMAT[request.param], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return request.param


def find_trial_file(name):
    [file] = Path("results/demo/trials").glob(f"*/{name}.json")
    return file


def assert_same_table(rows, expected):
    write_csv(pd.DataFrame(rows), "actual.csv")
    actual = read_results("actual.csv")
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, rtol=1e-8)


def test_stored_tables_and_trials_open_whole(format_version):
    for path in "results/demo/stored.csv", "results/demo/stored.tasks.csv":
        expected = pd.read_csv(path)
        actual = read_results(path)
        assert (actual.format_version == format_version).all()
        assert actual.trial.tolist() == expected.trial.tolist()
        assert (actual[expected.columns].count() >= expected.count()).all()
    trial_files = list(Path("results/demo/trials").glob("*/*.json"))
    assert {file.stem for file in trial_files} == set(read_results("results/demo/stored.csv").trial)
    for file in trial_files:
        record = read_trial(file)
        assert (record["format_version"], record["status"]) == (format_version, "ok")


def test_stored_trials_are_gathered_into_the_same_tables(format_version):
    stored = read_results("results/demo/stored.csv")
    planned = ["experiment", "algorithm", "dataset", "dataset_label", "own_dataset", "trial"]
    planned += ["engine", "nodes", "k", "r", "theta", "intervals", "f", "top", "against"]
    planned += ["seed", "protocol"] if format_version == 2 else []
    points = [{"against": None, **row.dropna()} for _, row in stored[planned].iterrows()]
    rows = [row for point in points for row in point_rows(point, find_trial_file(point["trial"]))]
    assert_same_table(rows, stored)
    assert stored.rows_sent.gt(0).any()
    tasks = read_results("results/demo/stored.tasks.csv")
    assert_same_table(
        [row for name in tasks.trial.unique() for row in task_rows(find_trial_file(name))], tasks
    )


def test_stored_figures_are_redrawn_with_the_same_numbers(format_version):
    shutil.rmtree("figures")
    program = Path(sys.executable).with_name("outlierbench")
    options = "reproduce stored --configfile study.yaml --allowed-rules plot_stored stored"
    process = subprocess.run([program, *options.split()], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    expected_files = list((RUN_BY_FORMAT[format_version] / "figures/demo/stored").iterdir())
    assert len(expected_files) == {1: 4, 2: 8}[format_version]
    for expected_file in expected_files:
        actual_file = Path("figures/demo/stored", expected_file.name)
        # Release 0.1.0 had another label for LOF.
        assert actual_file.read_text() == expected_file.read_text().replace('"LOF, indexed"', "LOF")
        if actual_file.stem in ("stored_scores", "stored_split"):
            assert "<table" in actual_file.with_suffix(".html").read_text()
        else:
            assert actual_file.with_suffix(".png").stat().st_size > 10_000


def test_a_later_format_is_refused(tmp_path):
    (path := tmp_path / "trial.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(ValueError, match="later outlierbench"):
        read_trial(path)
