"""The parameters that the grid methods share."""

from typing import ClassVar

from outlierbench.checks.parameters import SEARCH, THETA, K, whole_number
from outlierbench.detector import Detector
from outlierbench.engines.interface import Engine
from outlierbench.neighbors import Search


class GridDetector(Detector):
    constraints: ClassVar = {
        "k": K,
        "theta": THETA,
        "intervals": whole_number("the intervals that the grid cuts each column into", 1, 2**30),
        "dense": whole_number("the rows that make a cell dense; with 0, none is", 0),
        "search": SEARCH,
    }
    pruned_: dict[str, float]
    _stores_neighbors = True

    def __init__(
        self,
        k: int = 20,
        theta: float = 2.5,
        *,
        intervals: int = 64,
        dense: int = 20,
        search: Search = "auto",
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        self.k, self.theta, self.intervals, self.dense = k, theta, intervals, dense
        self.search, self.engine, self.nodes = search, engine, nodes
