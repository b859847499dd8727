"""No invocation of Snakemake loses a measured trial, and a damaged one is measured again."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from batch import run_batch
from freshness import ChangedError, Freshness
from gather import point_rows
from loading import SCRIPTS
from own_study import OwnStudy, planned_work, wait_until
from planning import stored
from planning.stored import CHECKSUM_KEY, Stored, is_measured, read_record

DETECTOR = """
import os, signal, time
from pathlib import Path
import psutil

class Logged:
    '''Logs each fit on the whole table. The file faults/COLUMN_COUNT makes one such fit fail.'''
    def fit(self, X):
        self.scores_ = X[:, 0]
        if len(X) < 400 or hasattr(Logged, "is_logged"):
            return
        Logged.is_logged = True
        with open("fits.log", "a") as log:
            print(X.shape[1], file=log)
        # Another process reads the file, or it would count as an input of the trial.
        with os.popen(f"cat faults/{X.shape[1]} && rm faults/{X.shape[1]}") as output:
            fault = output.read()
        if fault == "raise":
            raise ValueError("injected fault")
        if fault == "memory":
            raise MemoryError
        if fault == "kill batch":
            worker = psutil.Process().parent()
            os.kill(worker.ppid(), signal.SIGKILL)
        if fault:
            Path("blocked").touch()
            time.sleep(600)
"""
TRIAL_COUNT = 3
# The test rewrites its config for each call. The others are caches and logs of Python or Snakemake.
_IGNORED_NAMES = {"own.yaml", "__pycache__", "iocache", "log"}


def make_study(directory):
    experiment = {"paper": "own", "dataset": "normal", "measure": "quality"}
    experiment |= {"algorithms": ["logged"], "data": {"rows": 400, "columns": [1, 2, 3]}}
    return OwnStudy(
        directory,
        {"logged.py": DETECTOR},
        algorithms={"logged": {"file": "logged.py", "class": "Logged"}},
        experiments={"e": experiment},
    )


@pytest.fixture(scope="module")
def measured_directory(tmp_path_factory):
    study = make_study(tmp_path_factory.mktemp("measured"))
    run_successfully(study)
    (study.folder / "fits.log").unlink()
    return study.folder


@pytest.fixture
def study(measured_directory, tmp_path):
    """A copy of a study whose trials have all been measured."""
    shutil.copytree(measured_directory, tmp_path, dirs_exist_ok=True)
    return make_study(tmp_path)


def run_successfully(study, *arguments):
    result = study.run(*arguments)
    assert result.returncode == 0, result.stderr
    return result


def snapshot_files(study, directory="results/demo/trials"):
    """Return each file's content and modification time."""
    return {
        file: (file.read_bytes(), file.stat().st_mtime_ns)
        for file in (study.folder / directory).rglob("*")
        if file.is_file() and not _IGNORED_NAMES & set(file.parts)
    }


def get_record_files(study):
    """Return the records in the order in which they are measured."""
    return [study.folder / f"results/demo/trials/quality/{n}.json" for n in study.table().trial]


def find_replaced_records(study, snapshot):
    current = snapshot_files(study)
    assert current.keys() == snapshot.keys()
    return [current[file] != snapshot[file] for file in get_record_files(study)]


def read_fitted_column_counts(study):
    return list(map(int, (study.folder / "fits.log").read_text().split()))


def test_touch_with_forceall_changes_no_trial(study):
    snapshot, table = snapshot_files(study), study.table()
    run_successfully(study, "--touch", "--forceall")
    assert len(snapshot) == 2 * TRIAL_COUNT
    assert snapshot_files(study) == snapshot
    assert study.table().equals(table)
    assert planned_work(run_successfully(study, "--dry-run")) == {}


@pytest.mark.parametrize("arguments", ["--dry-run --forceall", "--summary"])
def test_building_the_dag_writes_nothing(study, arguments):
    get_record_files(study)[0].unlink()
    snapshot = snapshot_files(study, ".")
    run_successfully(study, *arguments.split())
    assert snapshot_files(study, ".") == snapshot


def test_a_refused_run_has_no_effect_and_a_killed_forced_run_loses_nothing(study):
    snapshot = snapshot_files(study)
    study.write("faults/2", "block")
    with study.start("--forcerun", "trials") as first_run:
        try:
            wait_until((study.folder / "blocked").exists)
            running_snapshot = snapshot_files(study, ".")
            for arguments in (
                ["--forceall", "--config", "set={seconds: 7}"],
                ["--delete-all-output"],
            ):
                result = study.run(*arguments)
                assert result.returncode
                assert "Another run is at work" in result.stderr
                assert snapshot_files(study, ".") == running_snapshot
        finally:
            os.killpg(first_run.pid, signal.SIGKILL)
    assert find_replaced_records(study, snapshot) == [True, False, False]
    assert planned_work(run_successfully(study, "--dry-run")) == {"gather": 1}


def test_retries_resume_a_killed_batch_and_repeat_a_crashed_trial(study):
    snapshot = snapshot_files(study)
    study.write("faults/2", "kill batch")
    study.write("faults/3", "raise")
    run_successfully(study, "--forcerun", "trials", "--retries", "1")
    assert read_fitted_column_counts(study) == [1, 2, 2, 3, 3]
    assert find_replaced_records(study, snapshot) == [True] * TRIAL_COUNT
    assert (study.table().status == "ok").all()


def test_a_forced_trial_that_crashes_or_exceeds_a_limit_keeps_its_result_and_is_reported(study):
    snapshot = snapshot_files(study)
    for column_count, fault in enumerate(["memory", "raise", "block"], 1):
        study.write(f"faults/{column_count}", fault)
    result = study.run("--forcerun", "trials", "--config", "set={seconds: 3}")
    assert result.returncode
    assert "crashed: ValueError: injected fault" in result.stderr
    for failure in "exceeded the memory limit", "crashed", "exceeded the time limit":
        assert f"Forced trials that {failure} keep their previous results: 1." in result.stderr
    assert "tried again" not in result.stderr
    assert "The next run tries" not in result.stderr
    assert snapshot_files(study) == snapshot
    assert (study.table().status == "ok").all()


@pytest.mark.parametrize(("is_intact", "expected_status"), [(True, "ok"), (False, "skipped")])
def test_a_skipped_trial_keeps_only_an_intact_result(
    study, monkeypatch, is_intact, expected_status
):
    monkeypatch.chdir(study.folder)
    record_file = get_record_files(study)[0]
    record = read_record(record_file)
    if not is_intact:
        os.truncate(record_file.with_suffix(".npz"), 20)
    study.write("smaller.json", '{"status": "timeout"}')
    trial = [record["spec"], record_file, "trial.status", ["smaller.json"]]
    run_batch({"limits": record["limits"], "retry_count": 0, "groups": [[trial]]})
    assert read_record(record_file)["status"] == expected_status
    assert is_measured(record_file)
    assert read_record(Path("trial.status"))["keeps_previous_result"] == is_intact


@pytest.mark.parametrize("status", ["ok", "timeout", "memory", "skipped"])
def test_a_raised_limit_changes_the_id_of_a_trial_that_exceeded_a_limit(tmp_path, status):
    limits = {"seconds": 5, "memory_gb": 2}
    (tmp_path / "original.json").write_text(json.dumps({"status": status, "limits": limits}))

    def get_trial_id(**overrides):
        return Stored(limits | overrides).current_name("original", f"{tmp_path}/*.json")[0]

    assert get_trial_id() == get_trial_id(seconds=4) == "original"
    trial_ids = {get_trial_id(seconds=6), get_trial_id(seconds=7), get_trial_id(memory_gb=3)}
    assert len(trial_ids - {"original"}) == (0 if status == "ok" else 3)


def test_forcing_the_data_also_forces_its_trials(study):
    result = run_successfully(study, "--dry-run", "--forcerun", "prepare")
    assert planned_work(result) == {"prepare": 3, "trials": TRIAL_COUNT, "gather": 1}


def test_delete_all_output_deletes_the_trials_of_its_target_only(study):
    other_trial = "results/demo/trials/quality/0123456789abcdef.json"
    study.write(other_trial, "{}")
    snapshot = snapshot_files(study, ".")
    listing = run_successfully(study, "--delete-all-output", "--dry-run")
    assert snapshot_files(study, ".") == snapshot
    assert (listing.stdout + listing.stderr).count("delete results/demo/trials") == 2 * TRIAL_COUNT
    run_successfully(study, "--delete-all-output")
    assert list(snapshot_files(study, "results")) == [study.folder / other_trial]
    assert not snapshot_files(study, "data")


def test_damaged_trials_and_data_are_made_again(study):
    snapshot, (first, second, third) = snapshot_files(study), get_record_files(study)
    data_name = json.loads(first.read_text())["spec"]["data"]
    for file in first, study.folder / "data/prepared" / data_name / "facts.json":
        os.truncate(file, 20)
    shutil.copy(third.with_suffix(".npz"), second.with_suffix(".npz"))
    first.with_suffix(".npz").unlink()
    assert planned_work(run_successfully(study)) == {"prepare": 1, "trials": 2, "gather": 1}
    assert find_replaced_records(study, snapshot) == [True, True, False]
    assert study.table().rows.tolist() == [400] * TRIAL_COUNT
    assert CHECKSUM_KEY not in study.table()


def test_changed_arrays_are_detected_if_the_record_has_a_checksum(study):
    record_file = get_record_files(study)[0]
    array_file, record = record_file.with_suffix(".npz"), read_record(record_file)
    with np.load(array_file) as archive:
        arrays = dict(archive)
    np.savez_compressed(array_file, **arrays)
    assert is_measured(record_file)
    np.savez(array_file, **arrays | {"scores": -arrays["scores"]})
    assert not is_measured(record_file)
    del record[CHECKSUM_KEY]
    record_file.write_text(json.dumps(record))
    assert is_measured(record_file)
    array_file.unlink()
    assert not is_measured(record_file)


def test_an_error_in_the_metrics_names_the_array_file(study):
    record_file = get_record_files(study)[0]
    np.savez(record_file.with_suffix(".npz"), unrelated=[1])
    with pytest.raises(KeyError, match=f"{record_file.stem}.npz"):
        point_rows({"against": None}, record_file)


def flip_middle_byte(content):
    index = len(content) // 2
    return content[:index] + bytes([content[index] ^ 255]) + content[index + 1 :]


@pytest.mark.parametrize("extension", [".json", ".npz"])
@pytest.mark.parametrize(
    "damage",
    [
        flip_middle_byte,
        lambda content: content[:-1],
        lambda content: b"",
        lambda content: bytes(len(content)),
        lambda content: b"[]",
        lambda content: b'{"status": "ok"}',
    ],
)
def test_each_kind_of_damage_is_detected(study, extension, damage):
    record_file = get_record_files(study)[0]
    assert is_measured(record_file)
    file = record_file.with_suffix(extension)
    file.write_bytes(damage(file.read_bytes()))
    assert not is_measured(record_file)


def test_a_large_array_file_is_checked_if_it_is_newer_than_its_record(study):
    record_file = get_record_files(study)[0]
    array_file, scores = record_file.with_suffix(".npz"), np.ones(stored._MAX_ALWAYS_CHECKED_BYTES)
    np.savez(array_file, scores=scores, outliers=scores > 0)
    os.utime(array_file, (1, 1))
    assert not is_measured(record_file)  # the checksum is compared at any size and age
    with ZipFile(array_file) as archive:
        record = read_record(record_file) | {CHECKSUM_KEY: stored.compute_checksum(archive)}
    record_file.write_text(json.dumps(record))
    os.utime(record_file, (2, 2))
    assert is_measured(record_file)
    array_file.write_bytes(flip_middle_byte(array_file.read_bytes()))
    assert not is_measured(record_file)


def test_a_new_hard_link_does_not_count_as_a_change_during_the_run(tmp_path, monkeypatch):
    (file := tmp_path / "weights.txt").write_text("1")
    os.utime(file, (1, 1))
    monkeypatch.setenv("OUTLIERBENCH_RUN_BEGAN", "2")
    with pytest.raises(ChangedError):
        Freshness().confirm([file])
    os.link(file, tmp_path / "link.txt")
    assert list(Freshness().confirm([file])) == [str(file)]
    file.write_text("2")
    with pytest.raises(ChangedError):
        Freshness().confirm([file])


LOCK_HOLDER = """
import fcntl, sys
def fail_flock(*arguments):
    raise OSError(int(sys.argv[1]), "flock is not supported")
fcntl.flock = fail_flock
from run_lock import acquire_run_lock
acquire_run_lock()
print("locked", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_the_lock_works_without_flock_and_after_a_kill(tmp_path, error_number):
    command = [sys.executable, "-c", LOCK_HOLDER, str(error_number)]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(SCRIPTS)}, "text": True}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
    ) as holder:
        assert holder.stdout.readline() == "locked\n"
        refused = subprocess.run(command, input="", capture_output=True, **options)
        holder.kill()
    assert refused.returncode
    assert "Another run is at work" in refused.stderr
    assert subprocess.check_output(command, input="", **options) == "locked\n"
    assert not Path(tmp_path, ".snakemake/outlierbench.pid").exists()
