"""A user's own table as `outlierbench detect` passes it to the ensemble: with every kind of column.

It is apart from user_table.py, so that other detectors' trials do not depend on the ensemble.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from outlierbench.arrays import Flags
from outlierbench.cli.raw_tables import build_raw_table
from outlierbench.detectors.ensemble.ensemble import NeighborEnsemble
from outlierbench.tables.preparation.raw_table import RawTable
from user_table import make_choice, read_body, sample_row_indices, translate_option_names


def parts(
    source: Path,
    rows: int | None = None,
    columns: int | None = None,
    sample: int = 0,
    scale: str = "none",
    **options: Any,
) -> Iterator[tuple[RawTable, Flags | None]]:
    """Take the parameters of `user_table.parts`. As in `detect`, `scale` has no effect."""
    choice = make_choice(**options)
    with translate_option_names():
        body, labels = read_body(source, choice)
        table = build_raw_table(NeighborEnsemble(), body, choice, columns)
    row_indices = sample_row_indices(len(table), rows, sample)
    yield table.take(row_indices), None if labels is None else labels[row_indices]
