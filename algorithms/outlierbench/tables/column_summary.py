"""What the choice of columns needs to know of each. Summaries of consecutive rows add up."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Floats
from outlierbench.tables.cell_text import is_number, is_text, parse_text
from outlierbench.tables.integer_summary import IntegerSummary


class ColumnType(Enum):
    NUMBERS = auto()
    TEXT = auto()
    LISTS = auto()  # of numbers
    BOOLEANS = auto()
    OTHER = auto()


@dataclass(frozen=True)
class ColumnSummary:
    type: ColumnType
    filled: int = 0  # cells that are not missing
    numeric: int = 0  # cells that are, or are meant as, numbers
    integers: IntegerSummary | None = None
    lengths: Counter[int] = field(default_factory=Counter)  # of the lists

    def followed_by(self, other: "ColumnSummary") -> "ColumnSummary":
        integers = self.integers and other.integers and self.integers.merge(other.integers)
        if not self.numeric or not other.numeric:
            integers = self.integers or other.integers
        counts = self.filled + other.filled, self.numeric + other.numeric
        return ColumnSummary(self.type, *counts, integers, self.lengths + other.lengths)

    @property
    def width(self) -> int:
        """How many numbers a row has in this column."""
        return max(sorted(self.lengths), key=self.lengths.__getitem__, default=1)

    @property
    def holds_numbers(self) -> bool:
        """Whether at least half of the cells are numbers, or are vectors of one length."""
        if self.type is ColumnType.LISTS:
            return self.width > 0 and 2 * self.lengths[self.width] >= max(self.filled, 1)
        return 2 * self.numeric >= max(self.filled, 1)


def summarize(column: pa.ChunkedArray, decimal: str = ".") -> tuple[ColumnSummary, Floats | None]:
    """Also returns a plain column's values, which are NaN where a cell holds no number."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind, filled = column.type, len(column) - column.null_count
    if pa.types.is_nested(kind) and is_number(getattr(kind, "value_type", pa.null())):
        lengths = Counter(pc.list_value_length(column).drop_null().to_numpy().tolist())
        return ColumnSummary(ColumnType.LISTS, filled, lengths=lengths), None
    if is_text(kind):
        column, filled, numeric = parse_text(column, decimal)
    elif is_number(kind) or pa.types.is_boolean(kind):
        numeric = filled
    else:
        return ColumnSummary(ColumnType.OTHER), None
    values = (column if kind == pa.float64() else column.cast(pa.float64(), safe=False)).to_numpy()
    if pa.types.is_boolean(kind):
        return ColumnSummary(ColumnType.BOOLEANS), values
    if is_number(kind):
        filled = numeric = int((~np.isnan(values)).sum())
    with np.errstate(invalid="ignore", over="ignore"):
        integers = IntegerSummary.from_values(values)
    column_type = ColumnType.TEXT if is_text(kind) else ColumnType.NUMBERS
    return ColumnSummary(column_type, filled, numeric, integers), values
