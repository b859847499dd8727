"""What outlierbench detect prints."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from outlierbench.arrays import Flags, Floats
from outlierbench.tables.columns import listed, printable

TOP_ROWS = 10
_QUALITY = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "precision_at_n": "precision at N",
}


class Plotted(NamedTuple):
    """All rows, or a sample."""

    names: Sequence[str]  # of the rows' columns
    rows: Floats
    scores: Floats
    outliers: Flags


class Outcome(NamedTuple):
    rows: int
    flagged: int
    top: pa.Table
    columns: str  # what was done with them
    remarks: Sequence[str]
    scores: Floats | None  # these two where there are labels
    truth: Flags | None
    plotted: Plotted | None
    has_reasons: bool = False  # if so, `top` has the columns rank and reason


def print_summary(outcome: Outcome, method: str, parameters: dict[str, Any]) -> None:
    rule = next((name for name in ("top", "contamination") if parameters.get(name)), "theta")
    shown = [
        f"{name}={parameters[name]:g}"
        for name in ("k", "r", "f", rule)
        if parameters.get(name) is not None
    ]
    print(f"{outcome.rows:,} rows. {outcome.columns}")
    for remark in outcome.remarks:
        print(remark)
    share = outcome.flagged / outcome.rows
    method += f" with {', '.join(shown)}" if shown else ""
    print(f"{method} flags {outcome.flagged:,} outlier(s), {share:.2%}.")
    if outcome.scores is not None and outcome.truth is not None:
        from outlierbench.scores.quality import ranking_quality

        quality = ranking_quality(outcome.scores, outcome.truth)
        figures = ", ".join(f"{label} {quality[name]:.3f}" for name, label in _QUALITY.items())
        print(f"Against the {outcome.truth.sum():,} labelled outliers (N): {figures}.")
    if len(outcome.top):
        print()
        _print_table(outcome.top.drop_columns("outlier"), outcome.has_reasons)


def _convert_to_python(column: pa.ChunkedArray) -> list[Any]:
    try:
        return column.to_pylist()
    except OverflowError:  # datetime holds only the years 1 to 9999, in the column's time zone
        is_nested = pa.types.is_nested(column.type)
        return ["..."] * len(column) if is_nested else column.cast(pa.string()).to_pylist()


def _print_table(table: pa.Table, has_reasons: bool) -> None:
    """Reasons come last and whole, after their rows in order of rank."""
    cells: dict[str, Any] = {name: _convert_to_python(table[name]) for name in table.column_names}
    reasons = [""] * (len(table) + 1)
    if has_reasons:
        reasons = [f"  {printable(each)}" for each in ["reason", *cells.pop("reason")]]
        cells = {"rank": None} | cells
    columns = [
        [
            listed([name]),
            *(f"{v:.6g}" if isinstance(v, float) else listed([str(v)[:30]]) for v in values),
        ]
        for name, values in cells.items()
    ]
    widths = [max(map(len, column)) for column in columns]
    for reason, *line in zip(reasons, *columns, strict=True):
        print("  ".join(map(str.rjust, line, widths)) + reason)
