"""Converts a column of text to numbers only where that loses no digit and merges no values."""

from decimal import Decimal, InvalidOperation

import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.tables.cell_text import MISSING, trimmed, with_decimal_point

# Spellings that mark a code: 007, +4930, -0 and 12E4.
_CODE = r"^(\+\d+$|-?0\d|-0$|\d+[eE]\d+$)"
# A float64 keeps any 15 digits, so only longer cells and extreme exponents need a check.
_MAY_LOSE_DIGITS = r"^.{16}|[eE][+-]?\d{3}"
_SHORTEST_FORMAT = ""  # as repr() prints a float
_FULL_PRECISION_FORMATS = ".17g", ".18e"  # as C programs and NumPy's savetxt do


def convert_if_lossless(text: pa.ChunkedArray, decimal: str = ".") -> pa.ChunkedArray:
    """Return `text` as int64 or float64, with nulls for missing cells, or else unchanged."""
    is_missing = pc.match_substring_regex(trimmed(text), MISSING)
    cells = pc.if_else(is_missing, None, with_decimal_point(text, decimal))
    spellings = cells.unique().drop_null()
    if not len(spellings) or len(_select_matches(spellings, _CODE)):
        return text
    is_integer = len(_select_matches(spellings, r"^-?\d+$")) == len(spellings)
    try:
        values = spellings.cast(pa.int64() if is_integer else pa.float64())
    except pa.ArrowInvalid:
        return text
    if len(values.unique()) < len(spellings):
        return text
    if not is_integer and (_has_significant_zeros(spellings) or _loses_digits(spellings)):
        return text
    return cells.cast(values.type)


def _select_matches(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(pc.match_substring_regex(cells, pattern))


def _has_significant_zeros(spellings: pa.Array) -> bool:
    """Whether a trailing zero is more than padding, as in 1.9, 1.10 but not in 1.90, 1.10."""
    fractions = pc.replace_substring_regex(_select_matches(spellings, r"\.\d+$"), r".*\.", "")
    is_padded = len(_select_matches(fractions, r".0$")) > 0
    return is_padded and len(pc.utf8_length(fractions).unique()) > 1


def _loses_digits(spellings: pa.Array) -> bool:
    if _are_reproduced(_select_matches(spellings, _MAY_LOSE_DIGITS), _SHORTEST_FORMAT):
        return False
    return not any(_are_reproduced(spellings, each) for each in _FULL_PRECISION_FORMATS)


def _are_reproduced(cells: pa.Array, float_format: str) -> bool:
    """Whether each cell, as a float64 printed in `float_format`, has the same decimal value."""
    pairs = ((cell, format(float(cell), float_format)) for cell in cells.to_pylist())
    try:
        return all(cell == printed or Decimal(cell) == Decimal(printed) for cell, printed in pairs)
    except InvalidOperation:  # an exponent beyond Decimal's range
        return False
