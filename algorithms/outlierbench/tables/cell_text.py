"""Tells numbers from text, and from numbers that cannot be read safely."""

import re
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)"
NUMBER = f"(?i)^{_PLAIN}$"
MISSING = r"(?i)^(|na|n/a|#n/a|nan|null|none|-+|\?|\.|\\N)$"
# What people mean as a number may also have a decimal comma, groups of digits, brackets, or signs
# of money and per cent.
_GROUP = "[.,'\u2019 \u00a0\u202f]"
_GROUPED = rf"\d{{1,3}}({_GROUP}\d{{2,3}})*{_GROUP}\d{{3}}([.,]\d+)?"
_DIGITS = rf"({_GROUPED}|\d*[.,]?\d+\.?)([eEdD][+-]?\d+)?"
_MARKED = "[-+−(<>'=\"$€£¥ \u00a0{\\[]*" + _DIGITS + '[-)"%$€£¥ \u00a0}\\]]*'
# Several run together where the delimiter is wrong.
_MEANT_AS_NUMBER = f"^{_MARKED}([;|\t]{_MARKED})*$"
_LIST = rf"(?i)^[\[{{]\s*({_PLAIN}[,\s]+)*{_PLAIN}\s*[\]}}]$"
_LONGEST_NUMBER = 64  # also keeps Python's matching of these patterns quick
_match_number, _match_missing = re.compile(NUMBER).match, re.compile(MISSING).match


@lru_cache(1 << 16)
def looks_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, or as a list of them."""
    cell = cell.strip()
    if cell.endswith(("]", "}")) and re.match(r"[\[{]\s*[-+]?\.?\d", cell):
        return True
    return len(cell) <= _LONGEST_NUMBER and bool(_match_number(cell) or re.fullmatch(_MARKED, cell))


def is_missing(cell: str) -> bool:
    return bool(_match_missing(cell.strip()))


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not looks_numeric(cell)


def pattern_of(cell: str) -> str:
    """The same for cells that differ only in their digits, such as dates or n1 and n2."""
    return re.sub(r"\d+", "0", cell.strip())


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


class ParsedText(NamedTuple):
    values: pa.ChunkedArray  # float64, and null where a cell is not a plain number
    filled: int  # cells that are not marked as missing
    numeric: int  # cells that are meant as numbers


def parse_text(text: pa.ChunkedArray, decimal: str) -> ParsedText:
    plain = with_decimal_point(text, decimal)
    try:
        values = pc.if_else(pc.equal(plain, ""), None, plain).cast(pa.float64())
        return ParsedText(values, *[len(text) - values.null_count] * 2)
    except pa.ArrowInvalid:
        cells = trimmed(text)
    clean = pc.match_substring_regex(plain, NUMBER)
    numeric = pc.or_(clean, pc.match_substring_regex(cells, _MEANT_AS_NUMBER))
    missing = pc.match_substring_regex(cells, MISSING)
    return ParsedText(
        pc.if_else(clean, plain, None).cast(pa.float64()),
        len(cells) - pc.sum(missing).as_py(),
        pc.sum(pc.and_not(numeric, missing)).as_py(),
    )


def lists_or_text(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells such as [0.1, 0.2] as lists of numbers, if at least half of those filled are such."""
    if not any(cell.startswith(("[", "{")) for cell in trimmed(text[:1000]).to_pylist()):
        return text
    lists, filled = parse_lists(text), pc.invert(pc.match_substring_regex(trimmed(text), MISSING))
    return lists if 2 * pc.count(lists).as_py() >= pc.sum(filled).as_py() else text


def parse_lists(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null where a cell is no list of numbers."""
    lists = pc.if_else(pc.match_substring_regex(trimmed(text), _LIST), text, None)
    items = pc.split_pattern_regex(pc.utf8_trim(lists, "[]{} \n"), r"[,\s]+")
    return items.cast(pa.list_(pa.float64()))


def trimmed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(text.fill_null(""))


def with_decimal_point(text: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """With decimal commas, a point could separate thousands, so it is made unreadable."""
    if decimal == ".":
        return trimmed(text)
    return pc.replace_substring(pc.replace_substring(trimmed(text), ".", "?"), ",", ".")


def describe_bad_cell(cell: str, could_be_header: bool) -> str:
    """Why a cell is no number, ending where a further remedy can follow."""
    hint = ""
    if re.search(r"\d[;|\t]", cell):
        hint = "give the right --delimiter, or "
    elif re.fullmatch(r"[+-]?\d*,\d+([eE][+-]?\d+)?", cell):
        hint = "if its comma is a decimal mark use --decimal , or else "
    elif could_be_header:
        hint = (
            "if this row has units use --header-rows 2; if it is the header use --header, and "
            "--skip for a title above it; or else "
        )
    if not cell:
        return f"the cell is empty; {hint}"
    return f"{cell[:40]!r} is not a plain number; {hint}"
