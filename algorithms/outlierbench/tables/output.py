"""Writes scores as CSV or Parquet."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from outlierbench.errors import InputError
from outlierbench.system.files import FORMULA, atomic_output
from outlierbench.tables.cell_text import NUMBER, is_number
from outlierbench.tables.formats import PARQUET_ENDINGS, is_parquet
from outlierbench.tables.lossless_numbers import convert_if_lossless

ENDINGS = (".csv", ".csv.gz", *PARQUET_ENDINGS)


def scored_table(found: dict[str, Any], kept: pa.Table) -> pa.Table:
    """The kept columns come after `score` and `outlier`, and before whatever else was `found`."""
    first = {"row": np.arange(1, len(found["score"]) + 1), "score": None, "outlier": None}
    return pa.table(first | dict(zip(kept.column_names, kept.columns, strict=True)) | found)


def with_numbers(table: pa.Table, decimal: str, categories: Collection[str] = ()) -> pa.Table:
    """A table of text, with numbers as numbers where that is lossless, except in `categories`."""
    columns = [
        column if name in categories else convert_if_lossless(column, decimal)
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, table.column_names)


def write_table(table: pa.Table, path: Path) -> None:
    with atomic_output(path) as draft:
        if is_parquet(draft):
            from pyarrow import parquet

            parquet.write_table(table, draft)
            return
        names = [re.sub(FORMULA, r"'\1", name) for name in table.column_names]
        with pa.output_stream(draft) as file:
            pyarrow.csv.write_csv(pa.table([_inert(each) for each in table.columns], names), file)


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if is_number(column.type) or pa.types.is_boolean(column.type):
        return column
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"CSV cannot hold a column of {column.type}: write Parquet") from None
    escaped = pc.replace_substring_regex(text, FORMULA, r"'\1")
    is_numeric = pc.match_substring_regex(
        pc.replace_substring(text, ",", ".", max_replacements=1), NUMBER
    )
    return pc.if_else(is_numeric, text, escaped)
