"""A user's own table, in any format that `outlierbench detect` reads."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.errors import InputError
from outlierbench.tables.columns import Choice
from outlierbench.tables.formats import read_table
from outlierbench.tables.labels import true_outliers
from outlierbench.tables.scaling import scaled
from outlierbench.tables.selection import Body, body_of, select
from outlierbench.tables.text import TextOptions


def parts(
    source: Path,
    label: str | None = None,
    positive: str = "",
    negative: str = "",
    ignore: str = "",
    use: str = "",
    scale: str = "none",
    rows: int | None = None,
    columns: int | None = None,
    sample: int = 0,
) -> Iterator[tuple[Floats, Flags | None]]:
    """`use` is --columns of the command line. The other options have their names from there.

    `rows` takes a random sample and `columns` the first so many, or all if there are fewer.
    """
    choice = make_choice(label, positive, negative, ignore, use)
    with translate_option_names():
        body, labels = read_body(source, choice)
        table, used = select(body, choice)
    for stream in sys.stdout, sys.stderr:  # the terminal and the log
        print(f"{source}: {used.describe()}", file=stream)
    row_indices = sample_row_indices(len(table), rows, sample)
    yield (
        scaled(table[row_indices, :columns], scale),
        None if labels is None else labels[row_indices],
    )


def make_choice(
    label: str | None = None,
    positive: str = "",
    negative: str = "",
    ignore: str = "",
    use: str = "",
) -> Choice:
    return Choice(
        _listed(use),
        _listed(ignore),
        label=label,
        positive=_listed(positive),
        negative=_listed(negative),
    )


def read_body(source: Path, choice: Choice) -> tuple[Body, Flags | None]:
    """Return the file's rows, and their labels if `choice` names a label column."""
    body = body_of(read_table(source, TextOptions(as_text=choice.as_text)), choice)
    choice.candidates(body.table.column_names)  # raises InputError for an unknown column
    return body, true_outliers(body.table[choice.label], choice) if choice.label else None


@contextmanager
def translate_option_names() -> Iterator[None]:
    """Replace the command line's option names in an InputError with the config's keys."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"--(positive|negative|ignore)\b", r"`\1`", str(error))
        raise InputError(message.replace("--columns", "`use`")) from None


def sample_row_indices(row_count: int, sample_size: int | None, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(row_count)[:sample_size])


def _listed(names: Any) -> list[str]:
    """From a YAML list, or from text with commas."""
    items = names if isinstance(names, list) else str(names).split(",")
    return [str(item) for item in items if item != ""]
