"""Exact neighbour search, and the neighbour graph that it returns."""

from outlierbench.neighbors.graph import NeighborGraph, neighbor_graph
from outlierbench.neighbors.index import Index, Search
from outlierbench.neighbors.kernels.copies import find_copies
from outlierbench.neighbors.kernels.distance import TIE
from outlierbench.neighbors.neighborhoods import Neighborhoods

__all__ = [
    "TIE",
    "Index",
    "NeighborGraph",
    "Neighborhoods",
    "Search",
    "find_copies",
    "neighbor_graph",
]
