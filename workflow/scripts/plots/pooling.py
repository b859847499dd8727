"""Which rows may be averaged: only the repeats, seeds and samples of one setting."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import pandas as pd

from results import NOT_SETTINGS, REPLICATES, column_of


def is_timing(column: str) -> bool:
    return column.endswith("seconds")


def groups(rows: pd.DataFrame, by: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """The rows for each combination of values, in the table's order. An empty cell is a value."""
    if not by:
        yield {}, rows
        return
    for values, each in rows.groupby(list(dict.fromkeys(by)), sort=False, dropna=False):
        yield dict(zip(dict.fromkeys(by), values, strict=True)), each


def distinct_rows(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """As `drop_duplicates`, which takes its time over the columns that it does not compare."""
    repeated = rows[list(dict.fromkeys(by))].duplicated()
    return rows[~repeated] if repeated.any() else rows


def origins(rows: pd.DataFrame, timed: bool) -> list[str]:
    """Rows of different formats are never joined, nor are timings of different machines."""
    columns = ["machine", "format_version"] if timed else ["format_version"]
    return [column for column in columns if column in rows and rows[column].nunique() > 1]


def with_exact_settings(rows: pd.DataFrame) -> pd.DataFrame:
    """A column that makes one value of different ones, such as 1 and 1.0, gets them as text."""
    given = {text: json.loads(text) for text in rows.params.dropna().unique()}
    for name in {name for params in given.values() for name in params}:
        texts = {text: json.dumps(each[name]) for text, each in given.items() if name in each}
        if (column := column_of(name)) in rows and len(set(texts.values())) > 1:
            exact = rows.params.map(texts)
            if (exact.groupby([rows.algorithm, rows[column]]).nunique() > 1).any():
                rows = rows.assign(**{column: exact.astype(object).fillna(rows[column])})
    return rows


def hidden_settings(rows: pd.DataFrame, shown: list[str]) -> list[str]:
    """The settings that vary among one algorithm's rows that agree in the columns shown."""
    # Values that the algorithm ignored lead to one and the same trial.
    rows = distinct_rows(rows, [*shown, "trial", "repeat"])
    given = {column_of(name) for text in rows.params.dropna().unique() for name in json.loads(text)}
    candidates = [column for column in rows if column not in {*NOT_SETTINGS, *shown}]

    # Comparing these codes is many times faster than asking pandas for each set of columns.
    codes = cache(lambda column: pd.factorize(rows[column])[0].tolist())

    def distinct(columns: list[str]) -> int:
        return len(set(zip(*(codes(column) for column in columns if column in rows), strict=True)))

    def varies(column: str, within: list[str]) -> bool:
        return distinct(["algorithm", *within, column]) > distinct(["algorithm", *within])

    hidden = [column for column in candidates if column in given and varies(column, shown)]
    # Any other column may be a setting or a metric. It is needed only while a point has the same
    # replicate twice, and settings are tried first because they have the fewest values.
    for column in sorted(candidates, key=lambda column: distinct([column])):
        if varies(column, [*shown, *hidden, *REPLICATES]):
            hidden.append(column)
    return hidden
