"""Columns of numbers, and of vectors."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Floats
from outlierbench.tables.cell_text import (
    describe_bad_cell,
    is_number,
    is_text,
    is_word,
    parse_lists,
    parse_text,
    trimmed,
)
from outlierbench.tables.distribution import Distribution
from outlierbench.tables.preparation.encoders import Encoder
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.units import (
    GROUP_SEPARATORS,
    compute_factor,
    detect_symbol,
    is_currency,
    split_units,
)

_VECTOR_WEIGHT = 8  # a longer vector counts as much as this many columns


@dataclass(frozen=True)
class Numbers(Encoder):
    symbol: str = ""  # of money, per cent or a unit, which the cells may have
    has_thousands: bool = False  # whether the comma in 1,234 is known to separate them

    holds = "numbers"

    def values(self, table: RawTable) -> Floats:
        column = table.column(self.name)
        # A wide table has thousands of these, and each call of Arrow's takes as long as the rest.
        return column.to_numpy()[:, None] if column.type == pa.float64() else super().values(table)

    def parse(self, text: pa.ChunkedArray, decimal: str) -> Floats:
        """Return the cells' values in the unit `symbol`, with NaN where a cell is no number."""
        values = parse_text(text, decimal).values.to_numpy() * compute_factor("", self.symbol)
        if len(rows := np.flatnonzero(np.isnan(values))):
            cells = trimmed(text.take(rows))
            if self.symbol:
                cells = trimmed(pc.replace_substring(cells, self.symbol, "", max_replacements=1))
            values[rows] = self._parse_grouped(cells, decimal)
        if self.symbol and len(rows := np.flatnonzero(np.isnan(values))):
            cells, factors = split_units(trimmed(text.take(rows)), self.symbol)
            values[rows] = self._parse_grouped(cells, decimal) * factors
        return values

    def restrict_to_outliers(
        self, distribution: Distribution, outliers: Floats, max_margin: float = np.inf
    ) -> "Extremes":
        """Return the encoder whose limits lie halfway from the bulk to the nearest `outliers`."""
        low, high = distribution.low, distribution.high
        low_gap = low - outliers[outliers < low].max(initial=-np.inf)
        high_gap = outliers[outliers > high].min(initial=np.inf) - high
        return Extremes(
            self.name,
            self.symbol,
            self.has_thousands,
            low=float(low - min(low_gap / 2, max_margin)),
            high=float(high + min(high_gap / 2, max_margin)),
            centre=(low + high) / 2,
            scale=float(distribution.bulk.std()) or 1.0,
        )

    def _read(self, column: pa.ChunkedArray, table: RawTable) -> Floats:
        if is_text(column.type):
            values = self.parse(column, table.decimal)
            self._refuse_unread(column, np.isnan(values), table, "a plain number")
            return values
        if not is_number(column.type):
            raise self._retyped(column.type)
        return column.cast(pa.float64(), safe=False).to_numpy()

    def _parse_grouped(self, text: pa.ChunkedArray, decimal: str) -> Floats:
        """Parse numbers with separators of thousands, where those cannot be a decimal mark."""
        separators = GROUP_SEPARATORS + ("," if decimal == "." else ".")
        grouped = pc.match_substring_regex(
            text, rf"^[-+]?\d{{1,3}}([{separators}]\d{{3}})+(\{decimal}\d*)?$"
        )
        if not self.has_thousands:
            grouped = pc.and_not(grouped, pc.match_substring_regex(text, r"^[-+]?\d+,\d+$"))
        text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{separators}]", ""), text)
        return parse_text(text, decimal).values.to_numpy()

    def _problem(self, cell: str, what: str, table: RawTable, row: int) -> str:
        if not table.from_file:
            return super()._problem(cell, what, table, row)
        is_first = table.row_numbers is not None and table.row_numbers[row] == 0
        problem = describe_bad_cell(cell, is_first and is_word(cell))
        return problem + "for codes, fit with --categories, or " * is_word(cell)


@dataclass(frozen=True, kw_only=True)
class Extremes(Numbers):
    """Numbers that look like ids or times, but could be a measurement.

    Values from `low` to `high`, which can be infinite, count as equal, so a clock can run on.
    """

    low: float
    high: float
    centre: float
    scale: float

    holds = "extreme numbers"
    is_scaled = True

    @property
    def treatment(self) -> str:
        return "a check for extreme values"

    def features(self, values: Floats) -> Floats:
        is_ordinary = (values >= self.low) & (values <= self.high)
        return np.where(is_ordinary, 0.0, (values - self.centre) / self.scale)


def fit_text_numbers(name: str, cells: pa.ChunkedArray) -> Numbers:
    """Return the encoder for the filled `cells`, with the symbol that their numbers have."""
    symbol = detect_symbol(cells)
    shows_thousands = pc.any(pc.match_substring_regex(cells, r"\d,\d{3}[,.]\d")).as_py()
    return Numbers(name, symbol, is_currency(symbol) or bool(shows_thousands))


@dataclass(frozen=True)
class Vectors(Encoder):
    length: int

    holds = "vectors"

    @property
    def width(self) -> int:
        return self.length

    @property
    def weight(self) -> float:
        return math.sqrt(min(1, _VECTOR_WEIGHT / self.length))

    @property
    def treatment(self) -> str:
        return f"vectors of {self.length}"

    def _read(self, column: pa.ChunkedArray, table: RawTable) -> Floats:
        if is_text(column.type):
            text, column = column, parse_lists(column)
            self._refuse_unread(text, column.is_null().to_numpy(), table, "a list of numbers")
        if not is_number(getattr(column.type, "value_type", pa.null())):
            raise self._retyped(column.type)
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        if len(wrong := np.flatnonzero((lengths != self.length) & (lengths > 0))):
            problem = f"the list has {lengths[wrong[0]]} values, not {self.length}; "
            raise table.error_at(wrong[0], self.name, problem)
        values = np.full((len(column), self.length), np.nan)
        items = pc.list_flatten(column).cast(pa.float64(), safe=False).to_numpy()
        values[lengths > 0] = items.reshape(-1, self.length)
        return values
