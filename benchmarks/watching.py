"""Runs a contender under a time limit, and watches its memory."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from supervision import Supervised


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    status: str = "ok"  # or "over", and then both figures are lower bounds; or "failed"


def time_contender(name: str, file: Path, k: int, r: float | None, limit: float) -> Timing:
    script = Path(__file__).with_name("contenders.py")
    command = [sys.executable, str(script), name, str(file), str(k), *([str(r)] if r else [])]
    with Supervised(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        child.process.stdout.readline()
        deadline = time.monotonic() + limit
        over = child.watch(lambda: "over" if time.monotonic() > deadline else None, every=0.02)
    runs, peak = [json.loads(line) for line in child.process.stdout], child.peak_bytes
    if runs:
        return Timing(statistics.median(runs), peak / 1e6)
    return Timing(limit, peak / 1e6, "over") if over else Timing(float("nan"), peak / 1e6, "failed")
