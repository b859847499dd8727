"""The ways in which repeated rows can count as neighbours."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Ints


class Counting(Enum):
    """A heap is a row with k or more copies, so its k-distance is 0 if they all count."""

    EVERY_ROW = auto()  # the textbook: a copy is a neighbour like any other
    HEAP_AS_ONE_ROW = auto()
    HEAP_WITHOUT_COPIES = auto()  # the rows of a heap are not each other's neighbours
    WITHOUT_COPIES = auto()  # no row has its own copies as neighbours


class GraphSpec(NamedTuple):
    """Which neighbour graph is meant. The methods take the count of each distinct row."""

    k: int
    counting: Counting = Counting.EVERY_ROW

    def weights(self, counts: Ints) -> Ints:
        """How many neighbours each distinct row is to a different row."""
        if self.counting is Counting.HEAP_AS_ONE_ROW:
            return np.where(counts > self.k, 1, counts)
        return counts

    def copies(self, counts: Ints) -> Ints:
        """How many neighbours each row has at distance 0."""
        copies = np.subtract(counts, 1, dtype=np.int32)
        if self.counting is not Counting.EVERY_ROW:
            copies[copies >= (0 if self.counting is Counting.WITHOUT_COPIES else self.k)] = 0
        return copies

    def remaining_k(self, counts: Ints) -> Ints:
        """How many neighbours each row must find among different rows."""
        if self.counting is Counting.WITHOUT_COPIES:
            return np.minimum(self.k, counts.sum() - counts)
        return np.maximum(self.k - self.copies(counts), 0)


def graph_specs(ks: Iterable[int], with_heap_graphs: bool) -> list[GraphSpec]:
    """For each k the textbook's graph and, if asked, two in which no k-distance is 0."""
    extra = [Counting.HEAP_AS_ONE_ROW, Counting.HEAP_WITHOUT_COPIES] if with_heap_graphs else []
    return [GraphSpec(k, counting) for k in ks for counting in [Counting.EVERY_ROW, *extra]]
