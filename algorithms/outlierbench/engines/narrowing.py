"""Pickles large arrays in the smallest type that holds exactly the same values.

Counts are mostly small, and rows often began as float32. Testing for that costs far less than
moving the bytes that it saves.
"""

import io
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

LARGE_BYTES = 1 << 16
_NARROWER: dict[Any, list[type]] = {
    np.dtype(np.float64): [np.uint8, np.float32],
    np.dtype(np.int64): [np.uint8, np.int32],
    np.dtype(np.int32): [np.uint8],
}
_MOST_SEPARATE_ROWS = 4  # such as a row of sums above a row of counts


def dumps(contents: Any, buffer_callback: Callable[[pickle.PickleBuffer], bool]) -> memoryview:
    file = io.BytesIO()
    _NarrowingPickler(file, 5, buffer_callback).dump(contents)
    return file.getbuffer()


class _NarrowingPickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        is_array = type(value) is np.ndarray and value.flags.c_contiguous
        if is_array and value.nbytes >= LARGE_BYTES and value.dtype in _NARROWER:
            rows = value.reshape(len(value) if len(value) <= _MOST_SEPARATE_ROWS else 1, -1)
            parts = list(map(_narrowest, rows))
            if any(part.dtype != value.dtype for part in parts):
                return _widened, (parts, value.dtype, value.shape, value.flags.writeable)
        return super().reducer_override(value)


def _narrowest(values: np.ndarray) -> np.ndarray:
    for kind in _NARROWER[values.dtype]:
        # The first few values rule out most types.
        if _exactly_as(values[:256], kind) is not None:
            narrow = _exactly_as(values, kind)
            if narrow is not None:
                return narrow
    return values


def _exactly_as(values: np.ndarray, kind: type) -> np.ndarray | None:
    with np.errstate(all="ignore"):
        narrow: np.ndarray = values.astype(kind)
    is_exact = (narrow == values).all() and not (kind is np.uint8 and np.signbit(values).any())
    return narrow if is_exact else None


def _widened(parts: list[np.ndarray], dtype: Any, shape: Any, writeable: bool) -> np.ndarray:
    values = np.concatenate(parts, dtype=dtype).reshape(shape)
    values.flags.writeable = writeable  # Numba compiles for each apart
    return values
