"""The Spark engine."""

from contextlib import ExitStack
from typing import Any

from outlierbench.engines.interface import Engine, Job
from outlierbench.engines.spark import session as spark_session
from outlierbench.system.addresses import ClusterFiles


class SparkEngine(Engine):
    """Runs each stage as a Spark stage. It stops only a session that it started itself.

    Parameters
    ----------
    nodes : int, optional
        The number of tasks that run at once. By default, as many as the session has cores.
    master : str, optional
        Where to start a session: "spark://host:7077", "yarn", or "sc://host" for Spark Connect.
    session : SparkSession, optional
        A session to use. Without this or `master`, the engine uses this process's session. If
        there is none, it starts one where spark-submit or spark-defaults.conf says, or else here.
    config : dict, optional
        Further Spark properties for a new session.

    Examples
    --------
    >>> from outlierbench import KNN
    >>> with SparkEngine(nodes=2) as engine:
    ...     KNN(k=1, engine=engine).fit([[0], [1], [5]]).scores_
    array([1., 1., 4.])
    """

    def __init__(
        self,
        nodes: int | None = None,
        master: str | None = None,
        session: Any = None,
        config: dict[str, str] | None = None,
    ) -> None:
        super().__init__(nodes)
        self.master, self.session, self.config = master, session, config
        self.running: Any = None  # the session in use, while the engine is started
        self.slots = 0  # how many tasks it can run at once

    @property
    def workers(self) -> int:
        return self.nodes or self.slots

    def _start(self, resources: ExitStack) -> None:
        self.running = self.session or resources.enter_context(
            spark_session.opened(self.master, self.nodes, self.config or {})
        )
        self.slots = spark_session.wait_for_slots(self.running, self.nodes or 1)

    def _new_job(self, resources: ExitStack) -> Job:
        from outlierbench.engines.spark.spark_job import SparkJob  # which needs PySpark

        return SparkJob(self, resources)

    def files(self) -> ClusterFiles:
        from outlierbench.engines.spark.spark_files import SparkFiles

        return SparkFiles(self.running)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "session": None, "running": None}
