"""The value of a point, or the reason why it has none."""

from typing import Any

import numpy as np
import pandas as pd

from plots.pooling import distinct_rows, is_timing

NO_VALUE = {
    "timeout": "out of time",
    "memory": "out of memory",
    "skipped": "skipped",
    "crashed": "crashed",
    "undefined": "undefined",
    "unrecorded": "not recorded",
}
OVERRAN = "a task overran its pace"


def outcome(rows: pd.DataFrame, column: str) -> dict[str, Any]:
    """The median of timings or the mean of another metric, with its range, if every row has it.

    The rest alone would be biased: the repeats that run out of time are the slow ones.
    """
    rows = distinct_rows(rows, ["trial", "repeat", "status"])
    values = rows[column].astype(float) if column in rows else pd.Series(np.nan, rows.index)
    worst, notes = "ok", []
    if not np.isfinite(values.to_numpy()).all() or set(rows.status) != {"ok"}:
        # `undefined` tells why a metric is empty, and never why a time is.
        is_metric = column in rows and not is_timing(column)
        undefined = np.isinf(values) | (values.isna() & rows.undefined.notna() & is_metric)
        status = pd.Series("ok", rows.index).mask(values.isna(), "unrecorded")
        status = status.mask(undefined, "undefined").mask(rows.status != "ok", rows.status)
        worst = next(name for name in NO_VALUE if (status == name).any())
        values, notes = pd.Series(dtype=float), _reasons(rows.assign(status=status))
    if is_timing(column) and (rows.overruns > 0).any():
        notes.append(OVERRAN)
    return {
        "value": values.agg("median" if is_timing(column) else "mean"),
        "low": values.min(),
        "high": values.max(),
        "status": worst,
        "note": "; ".join(notes),
    }


def _reasons(rows: pd.DataFrame) -> list[str]:
    """Such as "crashed in 1 of 3 (ValueError: no rows)"."""
    reasons = []
    for status, each in rows[rows.status != "ok"].groupby("status"):
        count = f" in {len(each)} of {len(rows)}" if len(each) < len(rows) else ""
        causes = ", ".join(
            each["undefined" if status == "undefined" else "error"].dropna().unique()
        )
        reasons.append(NO_VALUE[status] + count + (f" ({causes})" if causes else ""))
    return reasons
