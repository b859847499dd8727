"""Holds a text file's cells while it is read. As text, numbers take three times their size."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.tables.cell_text import MISSING, parse_text, trimmed
from outlierbench.tables.records import Cells

_BATCH_CELLS = 1 << 15
_LEAST_ROWS = 16  # to tell a column of numbers


class CellStore:
    """In a file of several batches, the columns that start as plain numbers are stored as such.

    That leaves out the columns whose `spelling_matters`. One that later has any other cell, apart
    from a missing one, is given back as text.
    """

    def __init__(self, width: int, spelling_matters: Collection[int], decimal: str) -> None:
        self._width, self._decimal, self._rows = width, decimal, 0
        self._as_numbers = np.setdiff1d(np.arange(width), list(spelling_matters))
        self._texts: dict[int, list[pa.Array]] = {}
        self._numbers = bytearray()  # which grows in place, row after row
        self._odd_places: list[Ints] = []  # among those numbers
        self._odd_cells: list[pa.Array] = []

    @property
    def batch_cells(self) -> int:
        """Each column of text costs time in every batch."""
        texts = self._width - len(self._as_numbers)
        return max(_BATCH_CELLS * (1 + texts // 100), _LEAST_ROWS * self._width)

    def add(self, batch: Cells, is_last: bool = False) -> None:
        """Takes whole rows, one cell after another."""
        cells = pa.array(batch, pa.large_string())
        places = np.arange(len(batch)).reshape(-1, self._width)
        if not self._rows:
            self._choose_columns(cells, places, is_last)
        if len(self._as_numbers) and batch:
            self._add_numbers(self._among_numbers(cells, places))
        by_column = cells.take(places[:, list(self._texts)].T.ravel())
        for place, chunks in enumerate(self._texts.values()):
            chunks.append(by_column.slice(place * len(places), len(places)))
        self._rows += len(places)

    def columns(self) -> list[pa.ChunkedArray]:
        count = len(self._as_numbers)
        numbers = np.frombuffer(self._numbers).reshape(self._rows, count).T.copy()
        self._numbers = bytearray()
        found = {place: pa.chunked_array(chunks) for place, chunks in self._texts.items()}
        rows, owners = np.divmod(np.concatenate([np.empty(0, int), *self._odd_places]), count or 1)
        odd_cells, with_odd = pa.chunked_array(self._odd_cells, pa.large_string()), set(owners)
        for number, (place, values) in enumerate(zip(self._as_numbers, numbers, strict=True)):
            column = pa.array(values, from_pandas=True)
            if number in with_odd:
                own = np.flatnonzero(owners == number)
                column = self._as_text(column, rows[own], odd_cells.take(own).combine_chunks())
            found[place] = pa.chunked_array([column])
        return [found[place] for place in range(self._width)]

    def _choose_columns(self, cells: pa.Array, places: Ints, is_whole_file: bool) -> None:
        if is_whole_file:
            self._as_numbers = self._as_numbers[:0]
        elif len(self._as_numbers):
            values, odd = self._parse(self._among_numbers(cells, places))
            values, odd = values.reshape(len(places), -1), odd.reshape(len(places), -1)
            self._as_numbers = self._as_numbers[~odd.any(axis=0) & ~np.isnan(values).all(axis=0)]
        others = np.setdiff1d(np.arange(self._width), self._as_numbers)
        self._texts = {place: [] for place in others.tolist()}

    def _among_numbers(self, cells: pa.Array, places: Ints) -> pa.Array:
        is_all = len(self._as_numbers) == self._width
        return cells if is_all else cells.take(places[:, self._as_numbers].ravel())

    def _add_numbers(self, cells: pa.Array) -> None:
        values, odd = self._parse(cells)
        if len(places := np.flatnonzero(odd)):
            self._odd_places.append(places + len(self._numbers) // 8)
            self._odd_cells.append(cells.take(places))
        self._numbers += values.data

    def _parse(self, cells: pa.Array) -> tuple[Floats, Flags]:
        """The values, and which cells are neither plain numbers nor marked as missing."""
        values = parse_text(pa.chunked_array([cells]), self._decimal).values.to_numpy()
        odd = np.isnan(values)
        odd[odd] = pc.invert(pc.match_substring_regex(trimmed(cells.filter(odd)), MISSING))
        return values, odd

    def _as_text(self, numbers: pa.Array, rows: Ints, odd_cells: pa.Array) -> pa.Array:
        text = pc.replace_substring(numbers.cast(pa.large_string()), ".", self._decimal)
        is_odd = np.bincount(rows, minlength=len(text)) > 0
        return pc.replace_with_mask(text.fill_null(""), is_odd, odd_cells)
