"""The workflow on a Slurm of three hosts that binds CPUs, and on an existing Spark."""

import os
import subprocess
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import yaml
from hosts import DRIVER, NAMES, PROGRAM, shell
from trials.standalone import standalone_spark

ON_SLURM = "--slurm", "--slurm-init-seconds-before-status-checks=5"
CORES = psutil.cpu_count()


@pytest.fixture(scope="module")
def slurm(hosts):
    (work := Path(os.environ["CLUSTER_WORK"], "slurm")).mkdir(0o755)
    nodes = [f"NodeName={n} NodeAddr={NAMES[n]} CPUs={CORES} RealMemory=16000" for n in NAMES]
    # Snakemake's plugin drops SLURM_CONF, so the file has to be in the standard place.
    Path("/etc/slurm/slurm.conf").write_text(f"""
        ClusterName=outlierbench
        SlurmctldHost=driver({DRIVER})
        AuthInfo=socket={work}/munge.socket
        SlurmUser=root
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/affinity
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SchedulerParameters=batch_sched_delay=0,sched_interval=1
        SlurmdParameters=config_overrides
        MinJobAge=600
        MpiDefault=none
        ReturnToService=2
        StateSaveLocation={work}
        SlurmctldPidFile={work}/slurmctld.pid
        SlurmdSpoolDir={work}/spool-%n
        SlurmdPidFile={work}/slurmd-%n.pid
        {chr(10).join(nodes)}
        PartitionName=test Nodes=ALL Default=YES
    """)
    shell(f"mungekey --create --keyfile={work}/munge.key")
    files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
    options = [f"--{option}={work}/munge.{ending}" for option, ending in files.items()]
    shell(f"munged --force --log-file={work}/munge.log {' '.join(options)}")
    for command in [["slurmctld", "-D"], *([*host.launcher, "slurmd", "-D"] for host in hosts)]:
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for _ in range(60):
        if shell("sinfo --noheader --states=idle --format=%D || true").strip() == "3":
            return
        time.sleep(1)
    pytest.fail("Slurm's nodes did not come up")


@pytest.fixture
def reproduce(shared):
    """Return a function that runs a target with slurm_config.yaml and returns its table."""
    stand_ins = not os.environ.get("OUTLIERBENCH_MIRROR")
    Path("data.yaml").write_text(yaml.safe_dump({"set": {"stand_ins": stand_ins}}))
    config_files = Path(__file__).with_name("slurm_config.yaml"), "data.yaml"

    def run(paper, *options):
        command = [PROGRAM, "reproduce", paper, "--configfile", *config_files, *options]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        table = pd.read_csv(f"results/paper/{paper}.csv")
        assert (table.status == "ok").all()
        return table

    return run


def test_a_spark_trial_gets_whole_hosts_and_keeps_their_logs(slurm, reproduce):
    assert shell("srun --exclusive --ntasks=1 --cpus-per-task=1 --exact nproc").strip() == "1"
    table = reproduce("cluster", *ON_SLURM).set_index("nodes")
    assert table.machines.to_dict() == {1: 1, 2: 2}
    assert table.flagged[1] == table.flagged[2] > 0
    assert table.megabytes_fetched[2] > 0
    assert table.machine.str.contains(f", {CORES} cores").all()
    [folder] = Path("logs/paper/trials").glob("*.spark")
    assert "Successfully registered" in (folder / "worker-1.log").read_text()
    assert list(folder.glob("work-1/*/*/stderr"))
    assert not (folder / "spark-defaults.conf").exists()


def test_quality_trials_with_the_oldest_plugin_that_is_allowed(slurm, reproduce, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{os.environ['CLUSTER_WORK']}/oldest-plugin")
    table = reproduce("comparison", *ON_SLURM)
    assert table.trial.nunique() == 21
    assert table.machine.str.contains(f", 1 of {CORES} cores").all()


def test_an_existing_spark_cluster(hosts, shared, reproduce):
    with standalone_spark(shared, [host.launcher for host in hosts[1:]], DRIVER, "") as (master, _):
        table = reproduce("cluster", "--config", f"spark_master={master}")
    assert table.flagged.nunique() == 1
    assert table.machines.isna().all()
