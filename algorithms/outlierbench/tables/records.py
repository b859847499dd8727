"""Splits lines of text into cells, with the standard library's CSV reader in its strict mode."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from outlierbench.errors import InputError
from outlierbench.tables.cell_text import looks_numeric

Cells = list[str]
# The number of its first line, how many lines it covers, its cells, and whether it starts with #.
# It is a plain tuple because there is one for every row.
Record = tuple[int, int, Cells, bool]

QUOTE_REMEDY = "correct it, or use --no-quotes if quotes are ordinary text in this file"
_DELIMITERS = "\t;|, "  # of equally good ones, the first is chosen

csv.field_size_limit(2**31 - 1)


class CsvDialect(NamedTuple):
    delimiter: str  # a space stands for any run of white space
    quotes: bool = True
    comments: bool = True


def read_records(lines: Iterable[str], dialect: CsvDialect, skipped: int = 0) -> Iterator[Record]:
    """A record for every line, or for the lines that a quoted cell joins."""
    options: dict = {
        "delimiter": dialect.delimiter,
        "skipinitialspace": True,
        "quoting": csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
    }
    if dialect.delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    done, comment = 0, None

    def without_comments() -> Iterator[str]:
        """A comment is split by itself, so that a quote in it cannot take in the next line."""
        nonlocal comment
        for number, line in enumerate(lines):
            if (
                "#" in line
                and dialect.comments
                and number == done
                and line.lstrip(" ").startswith("#")
            ):
                comment, line = next(csv.reader([line.rstrip("\n")], **options)), "\n"
            yield line

    reader = csv.reader(without_comments(), strict=True, **options)
    try:
        for cells in reader:
            yield skipped + done + 1, reader.line_num - done, comment or cells, comment is not None
            done, comment = reader.line_num, None
    except csv.Error:
        raise InputError(
            f"line {skipped + done + 1} has a quote that is not closed at the end of its cell: "
            + QUOTE_REMEDY
        ) from None


class _Fit(NamedTuple):
    """How well a delimiter explains some lines. Better fits compare higher."""

    has_header: bool
    is_tab: bool  # cells hardly ever contain tabs
    digits: int  # in the cells that look like numbers


def guess_delimiter(lines: Sequence[str], dialect: CsvDialect, decimal: str) -> str:
    """The delimiter that splits most lines alike, and into the most numbers."""
    samples = {
        delimiter: _rows_of_usual_width(lines, dialect._replace(delimiter=delimiter))
        for delimiter in _DELIMITERS
        if not _is_padding(delimiter, lines)
    }
    fits = {each: fit for each, rows in samples.items() if (fit := _fit(each, rows, decimal))}
    if not fits:  # there is one column, or no numbers
        possible = [each for each in samples if each not in (" ", decimal)]
        return next((each for each in possible if samples[each]), ";" if decimal == "," else ",")
    best = max(fits, key=fits.__getitem__)
    if not fits[best].has_header and not fits[best].is_tab:
        _refuse_if_ambiguous(best, samples[best], fits.keys() - {best, " "})
    return best


def _is_padding(delimiter: str, lines: Sequence[str]) -> bool:
    """Whether it is white space that follows the true delimiter."""
    padded = sum(any(mark + delimiter in line for mark in ",;|") for line in lines)
    return delimiter.isspace() and 2 * padded > len(lines)


def _fit(delimiter: str, rows: Sequence[Cells], decimal: str) -> _Fit | None:
    numbers = [[cell for cell in cells if looks_numeric(cell)] for cells in rows]
    if not rows or 2 * sum(map(bool, numbers)) < len(rows):
        return None
    has_header = delimiter != " " and not all(numbers[:5])
    all_numbers = "".join(cell for cells in numbers for cell in cells)
    if (
        delimiter == decimal
        and decimal not in all_numbers
        and not (has_header and len(rows[0]) > 2)
    ):
        return None
    return _Fit(has_header, delimiter == "\t", sum(map(str.isdigit, all_numbers)))


def _refuse_if_ambiguous(delimiter: str, rows: Sequence[Cells], rivals: Iterable[str]) -> None:
    words = [cell for cells in rows for cell in cells if not looks_numeric(cell)]
    for rival in rivals:
        if 2 * sum(rival in word for word in words) > len(rows):
            raise InputError(
                f"the cells could be separated by {delimiter!r} or by {rival!r}: give the "
                "--delimiter, and --decimal , if commas are decimal marks"
            )
    lines = list(map(delimiter.join, rows))
    if all(re.fullmatch(r"-?\d+,\d+", line) for line in lines) and any(
        re.search(r"^-0,|,0\d", line) for line in lines
    ):
        raise InputError(
            "the lines look like numbers with decimal commas: use --decimal , if they are, "
            "and --delimiter , if they are two columns"
        )


def _rows_of_usual_width(lines: Sequence[str], dialect: CsvDialect) -> list[Cells]:
    """The rows with the commonest number of cells, if they are most rows and have several."""
    records: list[Record] = []
    # Each line is split by itself, so that a stray quote cannot sway the choice.
    for line in lines:
        try:
            records += read_records([line], dialect)
        except InputError:
            records.append((0, 1, [line], False))
    rows = [cells for _, _, cells, _ in sample_rows(records)]
    width = usual_width(rows)
    alike = [cells for cells in rows if len(cells) == width]
    return alike if width > 1 and 2 * len(alike) >= len(rows) else []


def is_blank(cells: Cells) -> bool:
    return not "".join(cells).strip()


def sample_rows(records: Iterable[Record]) -> list[Record]:
    """The records that are neither blank nor comments.

    If that leaves at most a header, the rows themselves start with #, as in `#12` or `#ff0000`.
    """
    filled = [record for record in records if not is_blank(record[2])]
    plain = [record for record in filled if not record[3]]
    if len(plain) > 1 or any(map(looks_numeric, plain[0][2] if plain else [])):
        return plain
    return [record for record in filled if not record[3] or re.match(r"#\S", record[2][0])]


def usual_width(rows: Sequence[Cells]) -> int:
    """The commonest number of cells. Later rows decide a tie, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
