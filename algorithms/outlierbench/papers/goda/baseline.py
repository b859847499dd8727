"""The parameters that GODA's baselines share."""

from typing import ClassVar

from outlierbench.checks.parameters import RADIUS, K
from outlierbench.detector import Detector
from outlierbench.engines.interface import Engine


class RadiusBaseline(Detector):
    constraints: ClassVar = {"k": K, "r": RADIUS}

    def __init__(
        self,
        k: int = 20,
        r: float = 1.0,
        *,
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        self.k, self.r, self.engine, self.nodes = k, r, engine, nodes
