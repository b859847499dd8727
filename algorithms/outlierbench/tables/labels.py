"""Reads which rows are true outliers from a column of labels."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Flags
from outlierbench.errors import InputError
from outlierbench.tables.cell_text import trimmed
from outlierbench.tables.columns import Choice, listed

_MISSING_LABELS = {"", "na", "n/a", "nan", "null", "?"}
_YES_AND_NO = [("1", "0"), ("true", "false"), ("yes", "no")]


def true_outliers(column: pa.ChunkedArray, choice: Choice) -> Flags:
    if pa.types.is_nested(column.type):
        raise InputError(f"column {choice.label!r} holds {column.type}, not labels")
    cells = trimmed(column.cast(pa.string()))
    label_of = {cell: _normalised(cell) for cell in cells.unique().to_pylist()}
    labels = set(label_of.values())
    if missing := [cell for cell, label in label_of.items() if label in _MISSING_LABELS]:
        row = pc.index(cells, missing[0]).as_py() + 1
        raise InputError(f"row {row}, column {choice.label!r}: the label is missing")
    named = {_normalised(label) for label in (*choice.positive, *choice.negative)}
    named = named or {yes for yes, no in _YES_AND_NO if labels <= {yes, no}}
    has = f"column {choice.label!r} has the labels {listed(sorted(labels), 5)}"
    if not named:
        raise InputError(
            f"{has}: name the outliers' with --positive, or the others with --negative"
        )
    if not named < labels:
        label = min(named - labels or named)
        raise InputError(f"{has}, but must have some rows labelled {label!r}, and some not")
    positive = labels - named if choice.negative else named
    outliers = [cell for cell, label in label_of.items() if label in positive]
    return np.asarray(pc.is_in(cells, pa.array(outliers)))


def _normalised(label: str) -> str:
    """Case does not matter, and 1.0 is 1."""
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", label.strip().lower())
