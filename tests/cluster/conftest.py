"""Hosts in network namespaces, and a folder that they all see."""

import os
import tempfile
from pathlib import Path

import psutil
import pytest
from hosts import DRIVER, NAMES, Host, shell


@pytest.fixture
def shared(monkeypatch):
    folder = Path(tempfile.mkdtemp(dir=os.environ["CLUSTER_WORK"]))
    folder.chmod(0o755)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def hosts():
    """Three hosts on a bridge, each with its own name, address and /tmp. This one is the driver."""
    assert list(psutil.net_if_addrs()) in ([], ["lo"]), "run.sh must make the outer namespace"
    work = Path(os.environ["CLUSTER_WORK"])
    lines = [f"{address} {name}" for name, address in {"driver": DRIVER, **NAMES}.items()]
    (work / "etc-hosts").write_text("\n".join(["127.0.0.1 localhost", *lines, ""]))
    (work / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    (work / "etc-slurm").mkdir()
    shell(f"""
        mount --bind {work}/etc-hosts /etc/hosts
        mount --bind {work}/nsswitch.conf /etc/nsswitch.conf
        mount --bind {work}/etc-slurm /etc/slurm
        hostname driver
        ip link set lo up
        ip link add bridge type bridge
        ip address add {DRIVER}/24 dev bridge
        ip link set dev bridge up
    """)
    return [Host(name, work) for name in NAMES]
