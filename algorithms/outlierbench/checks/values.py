"""Refuses values from which no exact distance can be computed."""

from collections.abc import Sequence

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.errors import InputError

LARGEST = 1e150  # beyond this, squared distances overflow
SMALLEST_DISTANCE = 1e-150  # below this they underflow, unless the rows are rescaled first


def unusable_cell(rows: Floats) -> tuple[int, int, str] | None:
    """The row and column of the first value that is missing or too large, and a name for it."""
    if not rows.size or (float(rows.min()) >= -LARGEST and float(rows.max()) <= LARGEST):
        return None
    row, column = np.argwhere(~(np.abs(rows) <= np.float64(LARGEST)))[0]
    value = float(rows[row, column])
    if np.isnan(value):
        return row, column, "NaN or empty"
    return row, column, f"{value:g}" + (f", beyond ±{LARGEST:g}" if np.isfinite(value) else "")


def check_values(rows: Floats, start: int = 0, names: Sequence[str] | None = None) -> None:
    if cell := unusable_cell(rows):
        row, column, what = cell
        name = column if names is None else repr(str(names[column]))
        raise InputError(f"row {start + row}, column {name} (counting from 0) is {what}")


def check_resolution(distance: float, smallest_value: float, limit: float) -> None:
    """Refuses a result that depends on a `distance` below the `limit` of what can be computed.

    Two different values can be that close only if one is tiny itself. Without such a value, the
    distance is a true 0.
    """
    if distance < limit and smallest_value < limit * 2**53:
        raise InputError(
            f"distances below {limit:.0e} cannot be computed exactly beside this data's largest "
            f"value, and it has values as small as {smallest_value:.0e}: rescale or round the "
            "columns, or remove the rows with extreme values"
        )
