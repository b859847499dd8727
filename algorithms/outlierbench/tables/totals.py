"""Notices a last row that totals the others, which would be scored as the top outlier."""

import re
from itertools import takewhile

import numpy as np
import pyarrow as pa

from outlierbench.arrays import Floats
from outlierbench.tables.cell_text import is_text

_LABEL = r"(?i)\W*(grand |overall )?(totals?|sum|totale?|totaal|summe|gesamt|average|mean)\W*"
_MAY_FOLLOW = r"(?i)\W*(max(imum)?|min(imum)?|median|count|std|sd|stdev)\W*"


def labelled_totals(table: pa.Table) -> int:
    """How many rows at the end have a cell such as Total, which no earlier row has."""
    texts = [column for column in table.columns if is_text(column.type)]

    def has(label: str, row: int) -> bool:
        cells = ((column, column[row].as_py() or "") for column in texts)
        return any(
            re.fullmatch(label, cell[:40]) and column.index(cell).as_py() == row
            for column, cell in cells
        )

    # Max could be a name, so it counts only below a total.
    last_rows = range(len(table) - 1, 0, -1)
    summaries = takewhile(lambda row: has(_LABEL, row) or has(_MAY_FOLLOW, row), last_rows)
    return max((len(table) - row for row in summaries if has(_LABEL, row)), default=0)


def column_sums(rows: Floats) -> Floats:
    """By column: the last value, and the others' sum, largest magnitude and count other than 0."""
    body = rows[:-1]
    largest = np.maximum(body.max(axis=0, initial=0), -body.min(axis=0, initial=0))
    return np.array([rows[-1], body.sum(axis=0), largest, np.count_nonzero(body, axis=0)])


def adds_up(sums: Floats) -> bool:
    """Whether the last row is the sum of the others, perhaps rounded, in enough columns."""
    last, total, largest, nonzero = sums
    error = np.abs(total - last)
    rounded = error <= 5e-3 * np.abs(last) + 0.5 * (last % 1 == 0)
    # An ordinary value can lie near a sum by chance, but one beyond all the others cannot.
    stands_out = np.abs(last) > largest
    exact = (error <= 1e-6 * np.abs(last)) & (last % 1 != 0) & (len(last) > 1)
    matches = exact | (rounded & stands_out)
    telling = matches & (nonzero >= 10) & (last != 0)
    return bool(telling.sum() >= max(min(2, len(last)), len(last) / 4))
