"""Arrays and DataFrames as the input of a detector."""

from typing import Any

import numpy as np

from outlierbench.errors import InputError


def is_spark_frame(X: Any) -> bool:
    return type(X).__module__.partition(".")[0] == "pyspark" and hasattr(X, "sparkSession")


def masked_as_nan(X: Any) -> Any:
    if isinstance(X, np.ma.MaskedArray) or (isinstance(X, list) and any(map(np.ma.isMA, X))):
        return np.ma.filled(np.ma.array(X, float), np.nan)
    return X


def as_plain_numbers(X: Any) -> Any:
    """X without what a conversion to floats would get wrong, or fail on without naming it."""
    if is_spark_frame(X):
        raise InputError("a Spark DataFrame goes to score_frame, of LOF, KNN or DBOutlier")
    X = masked_as_nan(X)
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise InputError(f"the array holds {X.dtype}, not numbers")
    if hasattr(X, "columns") and hasattr(X, "iloc"):
        X = X.copy(deep=False)
        for place, (name, kind) in enumerate(X.dtypes.items()):
            if kind.kind not in "biuf":
                X.isetitem(place, _numbers_in(X.iloc[:, place], name))
    return X


def _numbers_in(column: Any, name: object) -> Any:
    """The values of a pandas column that is not of a numeric type, such as one of decimals."""
    try:
        return column.astype(object).where(column.notna(), np.nan).astype(float)
    except (TypeError, ValueError):
        raise InputError(
            f"column {name!r} holds {column.dtype}, not numbers: drop it or encode it"
        ) from None
