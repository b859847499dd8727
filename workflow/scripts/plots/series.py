"""Splits a panel's rows into its lines, and gives each a name and a look."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from plots.pooling import groups, hidden_settings, origins
from plots.style import Look, Styles


def split_series(
    rows: pd.DataFrame, styles: Styles, timed: bool, x: str | None = None, by: str = "algorithm"
) -> Iterator[tuple[Look, pd.DataFrame]]:
    """A line for each algorithm, each value of `by`, and each setting that `x` does not show."""
    apart = origins(rows, timed)
    levels = rows[by].drop_duplicates().sort_values().tolist()
    for algorithm, own in rows.groupby("algorithm", sort=False):
        lacks_x = own[x].isna() if x else np.zeros(len(own), bool)
        parts = [(own[~lacks_x], hidden_settings(own[~lacks_x], [by, *apart, x or by]))]
        if x and lacks_x.any():
            others = [column for column in hidden_settings(own, [by, *apart]) if column != x]
            parts.append((own[lacks_x], [*others, x]))
        for part, hidden in parts:
            for level, series in groups(part, [by]):
                look = styles.algorithm(algorithm)
                if by != "algorithm":
                    own_look, look = look, styles.level(by, level[by], levels)
                    if rows.algorithm.nunique() > 1:
                        look["label"] = f"{own_look['label']}, {look['label']}"
                        look["marker"] = own_look["marker"]
                for settings, line in groups(series, [*hidden, *apart]):
                    yield styles.variant(look, settings), line
