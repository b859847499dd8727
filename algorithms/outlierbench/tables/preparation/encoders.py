"""What the encoders of all kinds of column share.

An encoder reads a column's cells as `values`, which reasons quote, and turns those into `features`,
on which distances are taken. In both, a missing cell is NaN. A saved model holds its fields.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Floats
from outlierbench.errors import InputError
from outlierbench.tables.cell_text import MISSING, is_number, is_text, trimmed
from outlierbench.tables.preparation.raw_table import RawTable

MISSING_LABEL = ""


@dataclass(frozen=True)
class Encoder:
    name: str

    holds: ClassVar[str]
    is_scaled: ClassVar[bool] = False  # whether its features are already in standard units

    @property
    def width(self) -> int:
        """How many values a row has."""
        return 1

    @property
    def feature_count(self) -> int:
        return self.width

    @property
    def weight(self) -> float:
        return 1.0

    @property
    def treatment(self) -> str:
        return self.holds

    def features(self, values: Floats) -> Floats:
        return values

    def values(self, table: RawTable) -> Floats:
        column = table.column(self.name)
        if pc.all(column.is_null(nan_is_null=True), min_count=0).as_py():
            return np.full((len(column), self.width), np.nan)
        return self._read(column, table).reshape(len(column), self.width)

    def check_type(self, first_rows: RawTable) -> None:
        """Refuses a column that holds something else than in the fit."""
        self.values(first_rows)

    def _read(self, column: pa.ChunkedArray, table: RawTable) -> Floats:
        raise NotImplementedError

    def _retyped(self, now: object) -> InputError:
        return InputError(f"column {self.name!r} held {self.holds} in the fit, but holds {now} now")

    def _refuse_unread(
        self, text: pa.ChunkedArray, unread: np.ndarray, table: RawTable, what: str
    ) -> None:
        """Text that could not be read must be marked as missing."""
        rows = np.flatnonzero(unread)
        cells = labels_of(text.take(rows))
        if (place := pc.index(pc.equal(cells, MISSING_LABEL), False).as_py()) >= 0:
            row, cell = rows[place], cells[place].as_py()
            raise table.error_at(row, self.name, self._problem(cell, what, table, row))

    def _problem(self, cell: str, what: str, table: RawTable, row: int) -> str:
        return f"{cell[:40]!r} is not {what}; "


def can_be_labels(kind: pa.DataType) -> bool:
    return is_text(kind) or is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind)


def labels_of(column: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray:
    """Cells as text, with one spelling each for true, false and a missing cell."""
    text = trimmed(pc.utf8_normalize(column.cast(pa.string()), "NFC"))
    text = pc.if_else(pc.match_substring_regex(text, MISSING), MISSING_LABEL, text)
    is_boolean = pc.match_substring_regex(text, "(?i)^(true|false)$")
    return pc.if_else(is_boolean, pc.utf8_lower(text), text)
