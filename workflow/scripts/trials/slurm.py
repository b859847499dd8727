"""Spark across the machines of the Slurm job that a trial runs in."""

import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trials.standalone import LOOPBACK, standalone_spark


def _output(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def allocated_machines() -> list[str]:
    """Empty outside a job. Slurm is asked, since Snakemake keeps its variables from a rule."""
    if not (job := os.environ.get("SLURM_JOB_ID")):
        return []
    names = _output("squeue", "--noheader", f"--jobs={job}", "--format=%N")
    return _output("scontrol", "show", "hostnames", names).split()


@contextmanager
def spark_on(machines: list[str], folder: Path) -> Iterator[str]:
    """One worker on each machine, with the master on this one.

    Every machine must see the folder, which is made anew. The logs in it are kept.
    """
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    here = _output("scontrol", "show", "node", os.environ["SLURMD_NODENAME"])
    host = socket.gethostbyname(here.split("NodeAddr=")[1].split()[0])
    # The trial's temporary folder is on this machine alone.
    srun = ["env", "-u", "TMPDIR", "-u", "JDK_JAVA_OPTIONS"]
    srun += ["srun", "--overlap", "--nodes=1", "--ntasks=1", "--export=ALL"]
    launchers = [[*srun, f"--nodelist={machine}"] for machine in machines]
    workers_host = host if host == LOOPBACK else ""
    with standalone_spark(folder, launchers, host, workers_host) as (address, _):
        yield address
