"""Rows in panels of sixteen, and float32 arithmetic that treats each row by itself.

Panels have the shape (blocks, columns, LANES), with one row in each lane. Unlike with BLAS, a row's
result is the same to the last bit whichever rows it is computed with, so it is on every engine.
"""

from typing import Any

import numpy as np

from outlierbench.arrays import Flags, Singles
from outlierbench.errors import InputError
from outlierbench.neighbors.kernels import lanes as v
from outlierbench.neighbors.kernels.jit import inlined, kernel, read_only
from outlierbench.neighbors.kernels.lanes import LANES

_NONE_YET = np.float32(1e37)


def to_panels(rows: Any) -> Any:
    """The last panel is filled up with rows of zeros."""
    if spare := -len(rows) % LANES:
        rows = np.vstack([rows, np.zeros((spare, rows.shape[1]), rows.dtype)])
    return np.ascontiguousarray(rows.reshape(-1, LANES, rows.shape[1]).transpose(0, 2, 1))


def to_rows(panels: Any) -> Any:
    return panels.transpose(0, 2, 1).reshape(-1, panels.shape[1])


def times(panels: Singles, matrix: Singles, is_upper: bool = False) -> Singles:
    """Each row times a square matrix, which is copied unless it is in Fortran's order.

    If it `is_upper` triangular, its zeros are skipped.
    """
    columns, out = panels.shape[1], np.empty(panels.shape, np.float32)
    _times(_checked(panels, out.shape), _checked(matrix.T, (columns, columns)), is_upper, out)
    return out


def interpolated(panels: Singles, knots: Singles, slopes: Singles) -> Singles:
    """Each column through a function that is 0 at 0, and has the `slopes` between its `knots`."""
    columns, steps, out = panels.shape[1], slopes.shape[-1], np.empty(panels.shape, np.float32)
    curves = _checked(knots, (columns, steps + 1)), _checked(slopes, (columns, steps))
    _interpolate(_checked(panels, out.shape), *curves, out)
    return out


def nearest_in_samples(
    panels: Singles, present: Flags | None, samples: Singles, skip_within: Singles
) -> Singles:
    """For each of the `samples`, each row's squared distance to the nearest row in it.

    The samples have one size, which 4 divides. Cells count only where they are `present`. Each
    sampled row is skipped within its squared distance in `skip_within`. If all are, 0 results.
    """
    (blocks, columns, _), (count, size, _) = panels.shape, samples.shape
    out = np.empty((count, blocks * LANES), np.float32)
    _nearest(
        _checked(panels, (blocks, columns, LANES)),
        None if present is None else _checked(present, panels.shape),
        _checked(samples, (count, size - size % 4, columns)),
        _checked(skip_within, (count, size)),
        out,
    )
    return out


def _checked(values: np.ndarray, shape: tuple[int, ...]) -> Singles:
    """The array as a kernel needs it. Kernels check no index, so the shape is checked here."""
    if values.shape != shape:
        raise InputError(f"expected an array of shape {shape}, but got one of {values.shape}")
    return read_only(values, np.float32)


@inlined
def _plus_product(total: object, values: object, matrix: Singles, item: int) -> object:
    return v.multiply_add(values, v.load_repeated(matrix, item), total)


@kernel
def _times(panels: Singles, transposed: Singles, is_upper: bool, out: Singles) -> None:
    columns, last = panels.shape[1], panels.shape[1] - 1
    for block in range(len(panels)):
        start = block * columns * LANES
        for a in range(0, columns, 4):  # four sums at once, so that none waits for itself
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            sum_a = sum_b = sum_c = sum_d = v.repeat(0)
            for column in range(d + 1 if is_upper else columns):
                values = v.load(panels, start + column * LANES)
                sum_a = _plus_product(sum_a, values, transposed, a * columns + column)
                sum_b = _plus_product(sum_b, values, transposed, b * columns + column)
                sum_c = _plus_product(sum_c, values, transposed, c * columns + column)
                sum_d = _plus_product(sum_d, values, transposed, d * columns + column)
            v.store(out, start + a * LANES, sum_a)
            v.store(out, start + b * LANES, sum_b)
            v.store(out, start + c * LANES, sum_c)
            v.store(out, start + d * LANES, sum_d)


@kernel
def _interpolate(panels: Singles, knots: Singles, slopes: Singles, out: Singles) -> None:
    columns, steps = slopes.shape
    for block in range(len(panels)):
        for column in range(columns):
            at = (block * columns + column) * LANES
            values, total = v.load(panels, at), v.repeat(0)
            for step in range(steps):
                low, high = v.repeat(knots[column, step]), v.repeat(knots[column, step + 1])
                # Each step counts from its end nearest to 0, so that a long one loses no digits.
                start = v.minimum(v.maximum(v.repeat(0), low), high)
                run = v.subtract(v.minimum(v.maximum(values, low), high), start)
                total = v.multiply_add(run, v.repeat(slopes[column, step]), total)
            v.store(out, at, total)


@inlined
def _plus_square(
    total: object, values: object, present: Singles | None, at: int, samples: Singles, item: int
) -> object:
    difference = v.subtract(values, v.load_repeated(samples, item))
    if present is not None:
        difference = v.multiply(difference, v.load(present, at))
    return v.multiply_add(difference, difference, total)


@inlined
def _nearer(nearest: object, total: object, skips: Singles, row: int) -> object:
    return v.if_at_most(total, v.load_repeated(skips, row), nearest, v.minimum(nearest, total))


@kernel
def _nearest(
    panels: Singles, present: Singles | None, samples: Singles, skips: Singles, out: Singles
) -> None:
    (count, size, columns), lanes = samples.shape, panels.shape[2]
    for sample in range(count):
        for block in range(len(panels)):
            nearest = v.repeat(_NONE_YET)
            for row in range(sample * size, (sample + 1) * size, 4):
                a = b = c = d = v.repeat(0)
                at, item = block * columns * lanes, row * columns
                # With a constant step LLVM unrolls this loop, and spills the sums from registers.
                while at < (block + 1) * columns * lanes:
                    values = v.load(panels, at)
                    a = _plus_square(a, values, present, at, samples, item)
                    b = _plus_square(b, values, present, at, samples, item + columns)
                    c = _plus_square(c, values, present, at, samples, item + 2 * columns)
                    d = _plus_square(d, values, present, at, samples, item + 3 * columns)
                    at, item = at + lanes, item + 1
                nearest = _nearer(_nearer(nearest, a, skips, row), b, skips, row + 1)
                nearest = _nearer(_nearer(nearest, c, skips, row + 2), d, skips, row + 3)
            nearest = v.if_at_most(v.repeat(_NONE_YET), nearest, v.repeat(0), nearest)
            v.store(out, (sample * len(panels) + block) * LANES, nearest)
