"""Spreads the remote queries over rounds, so that they and their answers fit into memory."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Ints


class RoundLimits(NamedTuple):
    rows: int  # of one partition in a round. Each can be a query to every other region
    queries: int  # of all partitions in a round
    partitions: int

    def batches(self, reached: Ints) -> list[slice]:
        """Cuts a partition's boundary rows, which reach so many regions each, into rounds."""
        before = np.concatenate([[0], np.cumsum(reached)])
        batches, start = [], 0
        while start < len(reached):
            fitting = int(np.searchsorted(before, before[start] + self.queries, side="right")) - 1
            batches.append(slice(start, start := min(max(fitting, start + 1), start + self.rows)))
        return batches

    def may_go_first(self, queries: int) -> bool:
        """In the first round, no partition knows yet what the others send."""
        return queries * self.partitions <= self.queries

    def senders(self, waiting: Mapping[int, list[int]]) -> list[set[int]]:
        """Who sends in each further round, from the queries in each one's waiting batches."""
        left, rounds = {key: list(sizes) for key, sizes in waiting.items()}, []
        while any(left.values()):
            keys, total = set[int](), 0
            for key, sizes in left.items():
                if sizes and (not keys or total + sizes[-1] <= self.queries):
                    keys.add(key)
                    total += sizes.pop()
            rounds.append(keys)
        return rounds
