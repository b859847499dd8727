"""Coverage-guided fuzzing of the text reader. It is not part of the test suite: see `make fuzz`."""

import contextlib
import io
import re
import sys

import atheris

with atheris.instrument_imports(include=["outlierbench.tables"]):
    from outlierbench.errors import InputError
    from outlierbench.tables.columns import Choice
    from outlierbench.tables.formats import Source
    from outlierbench.tables.selection import body_of, select
    from outlierbench.tables.text import TextOptions, read_text

OPTIONS = [
    *[TextOptions()] * 8,
    TextOptions(decimal=","),
    TextOptions(quotes=False),
    TextOptions(quotes=True, comments=True),
    TextOptions(comments=False),
    TextOptions(header=True),
    TextOptions(header=False),
    TextOptions(header_rows=2),
    TextOptions(skip=1),
    TextOptions(delimiter=" "),
    TextOptions(delimiter=";", encoding="latin-1"),
]
# Each byte from 128 up stands for one of these, so that mutations soon reach whole tables.
PIECES = [
    *(f"1.5{d}x{d}2\n".encode() * rows for d in ",;\t " for rows in (1, 12)),
    *(f"a{d}b{d}c\n".encode() for d in ",;\t "),
    *(
        b"NA",
        b"Total",
        b"2000",
        b"2005",
        b"#N/A",
        b"# ",
        b'""',
        b"\r\n",
        b"inf",
        b"[1 2]",
        b"#1",
        b"1e999",
        b"id",
    ),
    *("\ufeff".encode(), "\u00a0".encode(), "\u0663".encode(), "\u00b2".encode(), b"\xff"),
]


def check(data):
    options = OPTIONS[data[0] % len(OPTIONS)] if data else OPTIONS[0]
    content = b"".join(PIECES[b % len(PIECES)] if b > 127 else bytes([b]) for b in data[1:])
    with contextlib.suppress(InputError, UnicodeError):
        table, account = read_text(io.BytesIO(content), options)
        text = content.decode(options.encoding).removeprefix("\ufeff")
        lines = re.split("\r\n|\r|\n", text)
        lines = lines if lines[-1] else lines[:-1]
        listed = [*account.of_rows, *(n for each in account.others.values() for n in each)]
        assert sorted(listed) == list(range(1, len(lines) + 1))
        assert len(table) == len(account.of_rows)
        assert all(lines[n - 1].strip().startswith("#") for n in account.others.get("comment", []))
        assert not any(re.search(r"\w", lines[n - 1]) for n in account.others.get("blank", []))
        choice = Choice(decimal=options.decimal)
        assert len(select(body_of(Source(table, account), choice), choice)[0]) == len(table)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
