"""Engines carry out an algorithm's stages. No engine knows an algorithm, nor the reverse."""

from outlierbench.engines.interface import Engine, Job, Scheduler, count_distances
from outlierbench.engines.local import LocalEngine
from outlierbench.engines.mrjob.mrjob_engine import MRJobEngine
from outlierbench.engines.spark.spark_engine import SparkEngine
from outlierbench.engines.task import Block, Stage, Task, TaskRecord, first_distribution, joined
from outlierbench.errors import InputError

__all__ = [
    "ENGINES",
    "Block",
    "Engine",
    "Job",
    "LocalEngine",
    "MRJobEngine",
    "Scheduler",
    "SparkEngine",
    "Stage",
    "Task",
    "TaskRecord",
    "as_engine",
    "count_distances",
    "first_distribution",
    "joined",
]

ENGINES: dict[str, type[Engine]] = {
    "local": LocalEngine,
    "spark": SparkEngine,
    "mrjob": MRJobEngine,
}


def as_engine(engine: str | Engine, nodes: int | None) -> Engine:
    if isinstance(engine, Engine):
        if nodes not in (None, engine.nodes):
            raise InputError(f"nodes={nodes}, but the engine was made with nodes={engine.nodes}")
        return engine
    if not isinstance(engine, str) or engine not in ENGINES:
        raise InputError(f"engine must be {', '.join(ENGINES)} or an Engine, not {engine!r}")
    return ENGINES[engine](nodes)
