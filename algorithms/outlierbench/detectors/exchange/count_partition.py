"""A partition of DB(k, r), which counts how many of the k neighbours each row still lacks."""

from typing import Any

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.detectors.exchange.regions import Regions
from outlierbench.detectors.exchange.stages import Partition
from outlierbench.engines.interface import Block, Task
from outlierbench.neighbors import Index


class CountPartition(Partition):
    _boundary: tuple[Ints, Floats] | None = None  # its positions and rows, if the index lacks them

    def __init__(self, k: int, r: float, index: Any) -> None:
        self.k, self.r, self.index = k, r, index
        self.remaining_k = self._search_own_rows().astype(np.int32)

    @property
    def search_radii(self) -> Floats:  # type: ignore[override]
        return np.broadcast_to(self.r, len(self.remaining_k))

    def _search_own_rows(self) -> Ints:
        """How many neighbours each row lacks within the partition."""
        remaining_k = np.maximum(self.k - (self.index.weights - 1), 0).astype(np.int32)
        return remaining_k - self.index.count_within(self.r, remaining_k)

    def keep_boundary(self, regions: Regions, key: int, boundary: Ints) -> None:
        """Only the rows within r of another region can be neighbours of its rows."""
        rows = self.index.rows()
        border = regions.count_reached(rows, self.search_radii, key) > 0
        if border.mean() >= 0.5:
            return
        self._boundary = boundary, rows[boundary]
        if not border.any():
            self.index = None
        else:
            weights, search = self.index.weights[border], self.index.search
            self.index = Index(rows[border], weights, search, metric=regions.metric)

    def boundary_rows(self, positions: Ints) -> Floats:
        if self._boundary is None:
            return super().boundary_rows(positions)
        boundary, rows = self._boundary
        return rows[np.searchsorted(boundary, positions)]

    def end_queries(self) -> None:
        super().end_queries()
        self._boundary = None

    def answer(self, queries: Block) -> tuple[Ints, dict[str, Any]]:
        counts = np.zeros(0, np.int64)
        if self.index:
            counts = self.index.count_within(self.r, queries.remaining_k, queries.rows)
        found = np.flatnonzero(counts)
        return found, {"counts": counts[found]}

    def merge(self, task: Task, boundary: Ints, answers: list[Block]) -> None:
        for answer in answers:
            self.remaining_k[boundary[answer.places]] -= answer.counts

    def results(self) -> Floats:
        return np.maximum(self.remaining_k, 0)[None] / self.k
