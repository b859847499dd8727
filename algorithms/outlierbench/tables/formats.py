"""Reads a table from any of the supported kinds of file, which are told apart by their endings."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from outlierbench.errors import InputError
from outlierbench.system.addresses import Address
from outlierbench.tables.lossless_numbers import convert_if_lossless
from outlierbench.tables.text import (
    LineAccount,
    TextOptions,
    read_text,
    text_codec,
)

PARQUET_ENDINGS = ".parquet", ".pq"
_ARFF_ATTRIBUTE = r"""(?i)(\s*@attribute\s+('.*?'|".*?"|\S+)\s+)(integer|real|numeric|date)\b"""


class Source(NamedTuple):
    table: pa.Table
    lines: LineAccount | None = None  # for text and sheets
    extras: Sequence[str] = ()  # columns that are used only if named, such as the y beside an X
    remarks: Sequence[str] = ()
    nominal: Sequence[str] = ()  # those among the extras that hold categories


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in PARQUET_ENDINGS


def read_table(path: Path, options: TextOptions | None = None) -> Source:
    """The path - stands for text on the standard input."""
    options = options or TextOptions()
    if str(path) != "-" and not path.exists():
        raise InputError(f"there is no file {path}")
    read = _read_parquet if is_parquet(path) else _READERS.get(path.suffix.lower(), _read_delimited)
    with reading(path, options.encoding):
        return read(path, options)


@contextmanager
def reading(path: Path | Address, encoding: str = "utf-8") -> Iterator[None]:
    """Turns a reader's failure into a message that names the file."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"the input is not {encoding} text: give its --encoding, say cp1252 or utf-16"
        ) from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"cannot read {path}: {str(error) or 'it is incomplete'}") from error


def _read_delimited(path: Path, options: TextOptions) -> Source:
    if str(path) == "-":
        return Source(*read_text(sys.stdin.buffer, options))
    with path.open("rb") if path.is_fifo() else pa.input_stream(path) as stream:
        return Source(*read_text(stream, options))


def _read_workbook(path: Path, options: TextOptions) -> Source:
    from outlierbench.tables.workbook import read_workbook

    table, lines, remarks = read_workbook(path, options)
    return Source(table, lines, remarks=remarks)


def _refuse_workbook(path: Path, options: TextOptions) -> Source:
    raise InputError(f"{path} is a kind of workbook that cannot be read: save it as .xlsx or CSV")


def _read_parquet(path: Path, options: TextOptions) -> Source:
    from outlierbench.tables.parquet_dataset import read_parquet_dataset

    table, index_columns = read_parquet_dataset(path)
    return Source(table, extras=index_columns)


def _read_arff(path: Path, options: TextOptions) -> Source:
    import arff

    numbers_as_text: set[str] = set()

    def rewrite_type(line: str) -> str:
        """The ARFF reader would round numbers, truncate integer attributes and refuse dates."""
        if not (match := re.match(_ARFF_ATTRIBUTE, line)):
            return line
        name, is_date = match[2].strip("'\""), match[3].lower() == "date"
        if not is_date and name in (options.as_text or ()):
            numbers_as_text.add(name)
        return match[1] + ("string" if is_date or name in numbers_as_text else "real")

    with path.open(encoding=text_codec(options.encoding)) as file:
        content = arff.load(map(rewrite_type, file))
    names = [name for name, _ in content["attributes"]]
    columns = list(map(pa.array, zip(*content["data"], strict=True))) or [pa.nulls(0)] * len(names)
    columns = [
        convert_if_lossless(pa.chunked_array([column]).cast(pa.string()))
        if name in numbers_as_text
        else column
        for name, column in zip(names, columns, strict=True)
    ]
    nominal = [name for name, kind in content["attributes"] if isinstance(kind, list)]
    return Source(pa.table(columns, names), extras=nominal, nominal=nominal)


def _read_matlab(path: Path, options: TextOptions) -> Source:
    from pymatreader import read_mat

    return _from_arrays(path, read_mat(path), options)


def _read_numpy(path: Path, options: TextOptions) -> Source:
    loaded = np.load(path)
    return _from_arrays(path, {"X": loaded} if isinstance(loaded, np.ndarray) else loaded, options)


def _from_arrays(path: Path, variables: Any, options: TextOptions) -> Source:
    """The array named X or else the only table, and any other arrays with one value per row."""
    dense = {
        name: getattr(value, "toarray", lambda v=value: v)() for name, value in variables.items()
    }
    arrays = {name: value for name, value in dense.items() if isinstance(value, np.ndarray)}
    tables = [name for name, array in arrays.items() if array.ndim == 2 or len(arrays) == 1]
    if "X" not in arrays and len(tables) != 1:
        named = ", ".join(name for name in variables if not name.startswith("__")) or "nothing"
        raise InputError(f"{path} must have one 2-D array, or one named X, but has: {named}")
    main = arrays.pop("X" if "X" in arrays else tables[0])
    if main.ndim not in (1, 2):
        raise InputError(f"{path} has an array of shape {main.shape}, not rows and columns")
    if main.dtype.names:
        columns = {name: main[name] for name in main.dtype.names}
    else:
        columns = {}
        for number, values in enumerate(np.atleast_2d(main.T), 1):
            name = f"column{number}"
            # float64 would round an integer above 2**53, and add digits to a float32 in CSV.
            keeps_type = name in (options.as_text or ()) and values.dtype.char not in "?eg"
            is_converted = values.dtype.kind in "biuf" and not keeps_type
            columns[name] = values.astype(float if is_converted else values.dtype.newbyteorder("="))
    extras = {name: array.ravel() for name, array in arrays.items() if array.size == len(main)}
    return Source(pa.table(columns | extras), extras=list(extras))


_READERS = {
    ".arff": _read_arff,
    ".mat": _read_matlab,
    ".npy": _read_numpy,
    ".npz": _read_numpy,
    **dict.fromkeys([".xlsx", ".xlsm"], _read_workbook),
    **dict.fromkeys([".xls", ".ods"], _refuse_workbook),
}
