"""Compiles the search's kernels, or loads them from Numba's cache, ahead of timed work."""

from collections.abc import Callable

import numpy as np
from numba.core.event import install_recorder

from outlierbench.neighbors import Index, Neighborhoods
from outlierbench.neighbors.kernels import row_panels as panels
from outlierbench.neighbors.kernels.dot_products import INSTRUCTIONS
from outlierbench.neighbors.kernels.jit import kernel
from outlierbench.neighbors.kernels.quantized import Quantizer, quantize
from outlierbench.neighbors.rounding import merge_rounded_heaps


def load_kernels() -> None:
    rows = np.random.default_rng(0).random((40, 2))
    Neighborhoods(Index(rows, search="loop"), 2)
    index = Index(rows, search="tree")
    if INSTRUCTIONS:
        quantize(index.tree.leaves, index.tree.leaves.starts, np.arange(2), Quantizer(0, 0.5))
    merge_rounded_heaps(index, 2)
    index.count_within(0.1, 2)
    found = Neighborhoods(index, 2)
    found.sums(index.weights, found.k_distances, found.k_distances)
    found.k_distances_with(index.weights, index.weights)
    found.nearest(2, np.arange(2))
    some = panels.to_panels(rows.astype(np.float32))
    panels.times(some, np.eye(2, dtype=np.float32))
    panels.interpolated(some, some[0], some[0, :, 1:])
    panels.nearest_in_samples(some, None, some.transpose(0, 2, 1), some[:, 0])


@kernel
def _probe() -> None:
    """Whether this kernel is in the cache tells whether the others are."""


def compile_once(announce: Callable[[], object]) -> None:
    """Compiles the kernels if the cache lacks them. Otherwise each is loaded when it is used."""
    with install_recorder("numba:compile") as compilations:
        _probe()
    if compilations.buffer:
        announce()
        load_kernels()
