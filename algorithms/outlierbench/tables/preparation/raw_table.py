"""One type for arrays, DataFrames and files, whose cells are not yet read as numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from outlierbench.arrays import Ints
from outlierbench.checks.array_input import masked_as_nan
from outlierbench.errors import InputError
from outlierbench.shards import NpyParts
from outlierbench.tables.arrow_layouts import convert_to_plain_layouts, decode_dictionary
from outlierbench.tables.columns import bad_cell


@dataclass(frozen=True)
class RawTable:
    cells: Any  # an Arrow table, or an array or NpyParts of numbers
    names: Sequence[str]
    row_numbers: Any  # in the whole table and from 0, or None if they are not known
    named: bool = True  # whether the names are the user's, and not just positions
    chosen: bool = False  # whether the user asked for exactly these columns
    categories: Sequence[str] = ()  # columns that the user says hold categories
    decimal: str = "."
    from_file: bool = False
    lines: Sequence[int] | None = None  # of a text file, by row number

    @classmethod
    def of(cls, X: Any) -> "RawTable":
        if isinstance(X, RawTable):
            return X
        if isinstance(X, pd.DataFrame):
            cells, names = _cells_of_frame(X), list(map(str, X.columns))
            named = not X.columns.equals(pd.RangeIndex(X.shape[1]))
        elif hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):  # Arrow and Polars
            table = X.to_arrow() if hasattr(X, "to_arrow") else X
            # pa.table() would export a table, which crashes on some string views in pyarrow 24.
            cells = convert_to_plain_layouts(
                table if isinstance(table, pa.Table) else pa.table(table)
            )
            names, named = cells.column_names, True
        else:
            cells = _cells_of_array(X)
            names, named = [f"x{place}" for place in range(cells.shape[1])], False
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"several columns are named {repeated[0]!r}: rename them")
        fields = cells.schema if isinstance(cells, pa.Table) else ()
        categories = [field.name for field in fields if pa.types.is_dictionary(field.type)]
        return cls(cells, names, range(len(cells)), named, categories=categories)

    @property
    def is_array(self) -> bool:
        return not isinstance(self.cells, pa.Table)

    @property
    def nbytes(self) -> int:
        return int(getattr(self.cells, "nbytes", 0))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice) -> Self:
        numbers = None if self.row_numbers is None else self.row_numbers[rows]
        return replace(self, cells=self.cells[rows], row_numbers=numbers)

    def __getstate__(self) -> dict[str, Any]:
        """A slice of an Arrow table would be pickled with all the other rows."""
        return vars(self if self.is_array else self.take(np.arange(len(self))))

    def take(self, positions: Ints) -> Self:
        """The rows at those positions, which are in ascending order."""
        if isinstance(self.cells, NpyParts | pa.Table):
            cells = self.cells.take(positions)
        else:
            cells = self.cells[positions]
        numbers = self.row_numbers
        if isinstance(numbers, range):
            numbers = positions + numbers.start
        elif numbers is not None:
            numbers = numbers[positions]
        return replace(self, cells=cells, row_numbers=numbers)

    def column(self, name: str) -> pa.ChunkedArray:
        place = self._places[name]
        if self.is_array:
            return pa.chunked_array([np.asarray(self.cells)[:, place].astype(float)])
        return decode_dictionary(self.cells.column(place))

    def error_at(self, row: int, name: str, problem: str) -> InputError:
        """The `problem` ends where a remedy can follow."""
        if self.row_numbers is None:
            return InputError(f"column {name!r}: {problem}correct it, or drop the column")
        row = int(self.row_numbers[row])
        if self.from_file:
            return bad_cell(
                row + 1, name, problem, self.lines[row] if self.lines else None, " of the fit"
            )
        return InputError(
            f"row {row} (counting from 0), column {name!r}: {problem}correct it, or drop the column"
        )


def _cells_of_array(X: Any) -> Any:
    if isinstance(X, NpyParts):
        return X
    if isinstance(X, pd.Series):
        raise InputError(
            "a Series is no table: use X[[name]] for one column, X.loc[[i]] for one row"
        )
    rows = check_array(masked_as_nan(X), dtype=None, ensure_all_finite=False)
    if rows.dtype.kind in "biuf":
        return rows
    mixed = np.array(X, object) if isinstance(X, list) else rows
    return _cells_of_frame(pd.DataFrame(mixed).infer_objects())


def _cells_of_frame(frame: pd.DataFrame) -> Any:
    if all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in frame.dtypes):
        return frame.to_numpy()
    columns = [_arrow_column(frame.iloc[:, place]) for place in range(frame.shape[1])]
    return convert_to_plain_layouts(pa.table(columns, list(map(str, frame.columns))))


def _arrow_column(column: pd.Series) -> pa.Array:
    """Cells of mixed types become text, as they would in a CSV file."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "O":
        return _arrow_column(column.astype("string")).dictionary_encode()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array(column.astype("string"), from_pandas=True)
