"""Starts the engine that a trial asks for, on real nodes where there are enough."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from outlierbench.engines import Engine, LocalEngine, MRJobEngine, SparkEngine
from outlierbench.engines.local import emulated_share
from outlierbench.errors import EngineError
from outlierbench.system.threads import thread_count

from trials.slurm import allocated_machines, spark_on


def start_engine(
    spec: dict[str, Any], log: Path, resources: ExitStack
) -> tuple[Engine, dict[str, Any]]:
    """The started engine, and what kind of nodes it has."""
    nodes, master, cores = spec["nodes"], spec["master"], thread_count()
    engine: Engine
    if spec["speeds"] or (spec["most_nodes"] or 0) > cores:
        share, speeds = emulated_share(spec["most_nodes"], cores), spec["speeds"] or [1] * nodes
        engine = LocalEngine(shares=[share * speed / max(speeds) for speed in speeds])
        return resources.enter_context(engine), {"node_kind": "emulated", "share": share}
    machines = allocated_machines() if spec["engine"] == "spark" and not master else []
    if len(machines) > 1:
        master = resources.enter_context(spark_on(machines, log.with_suffix(".spark")))
    elsewhere = master or spec["runner"] == "hadoop"
    if (
        spec["measure"] == "time"
        and not elsewhere
        and spec["runner"] != "inline"
        and (nodes or 0) > cores
    ):
        raise EngineError(
            f"{nodes} {spec['engine']} nodes on {cores} cores would give false timings: use the "
            "Slurm profile, set spark_master, or emulate the nodes on the local engine"
        )
    if spec["engine"] == "spark":
        engine = SparkEngine(nodes, master)
    elif spec["engine"] == "mrjob":
        # Hadoop's tasks inherit no environment, and must find the user's own modules.
        passed = [f"--cmdenv=PYTHONPATH={os.environ['PYTHONPATH']}"] * (spec["runner"] == "hadoop")
        engine = MRJobEngine(nodes, spec["runner"], passed)
    else:
        engine = LocalEngine(nodes)
    count = len(machines) or (
        None if elsewhere else 1
    )  # someone else's cluster has an unknown size
    return resources.enter_context(engine), {"node_kind": "real", "machines": count}
