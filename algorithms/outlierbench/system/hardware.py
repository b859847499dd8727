"""What this machine is, and how much of it this process may use."""

import math
import os
import platform
from contextlib import suppress
from pathlib import Path

import psutil
from llvmlite.binding import get_host_cpu_name

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def describe_machine() -> str:
    """Names the kind of machine, so that timings from different ones are never mixed unnoticed."""
    memory = round(psutil.virtual_memory().total / 2**30)
    cores = psutil.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    usable = math.ceil(min(allowed, cpu_quota()))
    share = f"{usable} of {cores}" if usable < cores else cores
    return f"{platform.machine()} {get_host_cpu_name()}, {share} cores, {memory} GiB"


def usable_memory() -> int:
    """The machine's bytes of memory, or any lower limit of this container or Slurm job."""
    limits = [
        int(limit)
        for limit in _cgroup_settings("memory", "memory.max", "memory.limit_in_bytes")
        if limit != "max"
    ]
    return min([psutil.virtual_memory().total, *limits, *_get_slurm_memory_limits()])


def _get_slurm_memory_limits() -> list[int]:
    """Return the job's memory on this node in bytes, which Slurm may enforce without cgroups."""
    names = "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"
    values = (os.environ.get(name, "") for name in names)
    node_mib, cpu_mib, cpu_count = (int(value) if value.isdecimal() else 0 for value in values)
    # --mem=0 requests all of the node's memory.
    return [mib << 20 for mib in (node_mib, cpu_mib * cpu_count) if mib]


def cpu_quota() -> float:
    """How many cores' worth of time this process's container may use."""
    quotas = _cgroup_settings("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    pairs = [quota.split() for quota in quotas if quota[0].isdigit()]
    return min((int(time) / int(period) for time, period in pairs), default=float("inf"))


def _cgroup_settings(controller: str, version_2: str, *version_1: str) -> list[str]:
    """A setting of this process's Linux control group, and of each group above it that has one."""
    settings = []
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        root = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT
        path, names = Path(group.lstrip("/")), version_1 if controllers else [version_2]
        for folder in path, *path.parents:
            with suppress(OSError):
                settings.append(" ".join((root / folder / n).read_text().strip() for n in names))
    return settings
