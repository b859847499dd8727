"""A host of the test's own network. It ends with the PID namespace that run.sh makes."""

import json
import subprocess
import sys
from pathlib import Path

DRIVER = "10.77.0.254"
NAMES = {f"n{number}": f"10.77.0.{number}" for number in (1, 2, 3)}
PROGRAM = str(Path(sys.executable).with_name("outlierbench"))


def shell(script, prefix=()):
    return subprocess.check_output([*prefix, "sh", "-ec", script], text=True)


def counters(device):
    [link] = json.loads(shell(f"ip -json -stats link show dev {device}"))
    return {way: link["stats64"][way]["bytes"] for way in ("rx", "tx")}


class Host:
    def __init__(self, name, work):
        self.name, self.link = name, f"to-{name}"
        (tmp := work / f"tmp-{name}").mkdir()
        tmp.chmod(0o1777)
        set_up = f"mount --bind {tmp} /tmp; hostname {name}; echo; exec sleep infinity"
        command = ["unshare", "--net", "--mount", "--uts", "sh", "-ec", set_up]
        self._holder = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline()
        pid = self._holder.pid
        self.launcher = ["nsenter", f"--target={pid}", "--net", "--mount", "--uts"]
        shell(f"""
            ip link add {self.link} type veth peer name eth0 netns {pid}
            ip link set dev {self.link} master bridge up
        """)
        self.run(
            f"ip address add {NAMES[name]}/24 dev eth0; ip link set eth0 up; ip link set lo up"
        )

    def run(self, script):
        return shell(script, self.launcher)
