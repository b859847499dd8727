"""Exactly k neighbours per row, by row number, as scikit-learn lists them."""

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.errors import InputError
from outlierbench.neighbors.index import Index
from outlierbench.neighbors.neighborhoods import Neighborhoods


def nearest_rows(index: Index, k: int, others: Floats | None = None) -> tuple[Floats, Ints]:
    """The distances and numbers of the k indexed rows nearest to each of `others`, in order.

    Without `others`, each indexed row gets its k nearest other rows.
    """
    count = len(index.positions)
    if k > (available := count - (others is None)):
        raise InputError(f"{k} neighbours were asked for, but only {available} rows can be one")
    if others is not None:
        found = Neighborhoods(index, k, others)
        return found.nearest(k, np.arange(len(others)), index.positions)
    distances, numbers = (
        each[index.positions] for each in nearest_rows(index, k + 1, index.rows())
    )
    # Each row has found itself, unless over k of its copies come before it.
    other = numbers != np.arange(count)[:, None]
    other[other.all(axis=1), -1] = False
    return distances[other].reshape(count, k), numbers[other].reshape(count, k)
