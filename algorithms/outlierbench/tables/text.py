"""Makes a table from a text file or a sheet, and accounts for every line of it."""

import codecs
import io
import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, NamedTuple

import pyarrow as pa

from outlierbench.errors import InputError
from outlierbench.tables.cell_store import CellStore
from outlierbench.tables.cell_text import looks_numeric, pattern_of
from outlierbench.tables.header import RowShape, column_names, distinct_names, find_header, shape_of
from outlierbench.tables.records import (
    QUOTE_REMEDY,
    Cells,
    CsvDialect,
    Record,
    guess_delimiter,
    is_blank,
    read_records,
    sample_rows,
)

HEAD_ROWS = 200  # the rows from which the delimiter and the header are worked out
_HEAD_CELLS = 20_000  # wide rows tell as much in fewer
_LONGEST_HEAD = 10_000  # lines, with comments and blank ones


class TextOptions(NamedTuple):
    delimiter: str | None = None  # a space stands for any run of white space
    decimal: str = "."
    quotes: bool | None = None  # for these three, None stops at what is ambiguous
    comments: bool | None = None
    header: bool | None = None
    header_rows: int = 1
    skip: int = 0
    encoding: str = "utf-8"
    sheet: str | None = None
    # The columns whose spelling matters, or None for all. Others may be read as numbers.
    as_text: Collection[str] | None = None


class LineAccount(NamedTuple):
    """What became of each line of the input. Lines are numbered from 1."""

    of_rows: Sequence[int]  # the first line of each row
    others: dict[str, list[int]]  # the remaining lines, by what they are

    def describe(self) -> str:
        parts = [f"{len(self.of_rows):,} row(s)"]
        for kind, lines in self.others.items():
            where = ", ".join(map(str, lines[:5])) + ", ..." * (len(lines) > 5)
            parts.append(f"{len(lines):,} {kind} line(s) ({where})")
        total = len(self.of_rows) + sum(map(len, self.others.values()))
        return f"Read {total:,} line(s): {', '.join(parts)}."


def text_codec(encoding: str) -> str:
    """UTF-8 may start with a byte-order mark."""
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def read_text(stream: IO[bytes], options: TextOptions) -> tuple[pa.Table, LineAccount]:
    lines = io.TextIOWrapper(stream, text_codec(options.encoding))
    skipped = sum(1 for _ in islice(lines, options.skip))
    head, rows, size = [], 0, 0
    for line in islice(lines, _LONGEST_HEAD):
        head.append(line)
        if line.strip() and not line.startswith("#"):
            rows, size = rows + 1, size + len(line)
        if rows >= HEAD_ROWS or (rows >= 24 and size > 8 * _HEAD_CELLS):
            break
    if any("\0" in line for line in head):
        raise UnicodeError
    dialect = CsvDialect(",", options.quotes is not False, options.comments is not False)
    delimiter = options.delimiter or guess_delimiter(head, dialect, options.decimal)
    records = read_records(chain(head, lines), dialect._replace(delimiter=delimiter), skipped)
    return read_rows(records, options, delimiter, len(head), skipped)


def read_rows(
    records: Iterator[Record], options: TextOptions, delimiter: str, head_size: int, skipped: int
) -> tuple[pa.Table, LineAccount]:
    """The table in some records, of which the first `head_size` show its layout."""
    head = list(islice(records, head_size))
    sample = sample_rows(head)
    if not sample:
        raise InputError("the file has no rows")
    shape = shape_of([cells for _, _, cells, _ in sample])
    reader = _RowReader(shape, delimiter, options)
    reader.others["skipped"] += range(1, skipped + 1)
    for record in head:
        reader.check_quotes(record)
    header = find_header(sample, shape, True if options.header_rows > 1 else options.header)
    names = [f"column{number + 1}" for number in range(shape.width)]
    if header is None and options.header is None:
        header = _commented_header(head, sample[0], shape)
    if header:
        body = [cells for line, _, cells, _ in sample if line > header[0]]
        if not body:
            raise InputError("the file has a header, but no rows")
        names = column_names(header, body, shape)
        head = reader.take_header(head, header[0], options.header_rows)
    as_text = [
        place
        for place, name in enumerate(distinct_names(names))
        if options.as_text is None or name in options.as_text
    ]
    columns = reader.take_rows(
        chain(head, records), CellStore(shape.width, as_text, options.decimal)
    )
    others = {kind: sorted(lines) for kind, lines in reader.others.items() if lines}
    return pa.table(columns, names), LineAccount(reader.lines, others)


def _commented_header(head: list[Record], first_row: Record, shape: RowShape) -> Record | None:
    """A comment just above the first row that names the columns, as NumPy's savetxt writes it.

    Of several in a row, it is the first, since units follow names.
    """
    header = None
    for line, _, cells, _ in reversed(head):
        if line >= first_row[0] or is_blank(cells):
            continue
        names = cells[1:] if len(cells) > shape.width and cells[0].strip() == "#" else cells
        if len(names) != shape.width or shape.numbers([names[0].lstrip("# "), *names[1:]]):
            break
        header = line, 1, names, True
    return header


class _RowReader:
    """Sorts records into rows and other lines."""

    def __init__(self, shape: RowShape, delimiter: str, options: TextOptions) -> None:
        self._shape, self._delimiter, self._options = shape, delimiter, options
        self.lines = array("q")
        self.others: dict[str, list[int]] = defaultdict(list)

    def take_header(self, head: list[Record], first_line: int, rows: int) -> list[Record]:
        """Accounts for the records up to the end of the header, and returns the rest."""
        for place, (line, count, cells, commented) in enumerate(head):
            if not rows:
                return head[place:]
            if is_blank(cells):
                kind = "blank"
            elif commented and line != first_line:
                kind = "comment"
            else:
                kind, rows = ("title", rows) if line < first_line else ("header", rows - 1)
            self.others[kind] += range(line, line + count)
        return []

    def take_rows(self, records: Iterable[Record], store: CellStore) -> list[pa.ChunkedArray]:
        width, add_line, batch = self._shape.width, self.lines.append, []
        most = store.batch_cells
        for record in records:
            line, count, cells, commented = record
            # Nearly every record is a plain row, and passes this one test.
            if len(cells) != width or commented or count > 1 or not cells[0].strip():
                if not self._is_row(record):
                    continue
                cells = (cells + [""] * width)[:width]
            add_line(line)
            batch += cells
            if len(batch) >= most:
                store.add(batch)
                batch, most = [], store.batch_cells
        store.add(batch, is_last=True)
        return store.columns()

    def check_quotes(self, record: Record) -> None:
        """Two stray quotes make valid CSV, in which the rows between them are one cell."""
        line, count, cells, _ = record
        if count == 1 or self._options.quotes:
            return
        whole = [cell if "\n" in cell else cell.replace(self._delimiter, "") for cell in cells]
        parts = [text.split(self._delimiter) for text in self._delimiter.join(whole).split("\n")]
        numbers = max(1, len(self._shape.numeric) // 2)
        like_rows = [
            len(part) >= self._shape.used_width and sum(map(looks_numeric, part)) >= numbers
            for part in parts
        ]
        if sum(like_rows) > 1:
            raise InputError(
                f"line {line} has a quote that joins the rows up to line {line + count - 1} into "
                f"one cell: if that is right use --quotes, or else {QUOTE_REMEDY}"
            )

    def _is_row(self, record: Record) -> bool:
        line, count, cells, commented = record
        if is_blank(cells) or (commented and self._is_comment(line, cells)):
            self.others["comment" if commented else "blank"] += range(line, line + count)
            return False
        self.check_quotes(record)
        if not self._fits(cells):
            raise InputError(
                f"line {line}: row {len(self.lines) + 1} has {len(cells)} cell(s), and most rows "
                f"have {self._shape.width}: {self._delimiter.join(cells)[:60]!r}; correct it, or "
                "check --delimiter and --skip"
            )
        self.others["continued"] += range(line + 1, line + count)
        return True

    def _fits(self, cells: Cells) -> bool:
        """Only empty cells may be added at the end of a row."""
        return len(cells) >= self._shape.width and is_blank(cells[self._shape.width :])

    def _is_comment(self, line: int, cells: Cells) -> bool:
        """A line that starts with # is a row if that is part of its first cell, as in #12."""
        shape, first = self._shape, cells[0].strip()
        if self._options.comments:
            return True
        if re.fullmatch(r"#(N/A|[A-Z/0]+[!?])", first):  # a spreadsheet's error value
            return False
        rest, others = first[1:], ["", *cells[1:]]
        if 0 in shape.numeric:  # then it is a row only if its other cells are a row's
            return looks_numeric(rest) or not (self._fits(cells) and shape.numbers(others))
        spaced = rest[:1].isspace() or (not rest and self._delimiter == " ")
        if self._fits(cells) and shape.numbers(others):
            if spaced or pattern_of(rest) == shape.patterns[0]:
                raise InputError(
                    f"line {line} could be a comment or a row: use --comments or --no-comments"
                )
            return False
        like_a_row = (self._fits(cells) or shape.numbers(others)) and not shape.words(others)
        return spaced or not like_a_row
