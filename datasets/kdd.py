"""KDD Cup 1999: standardised samples, labelled by attack."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from outlierbench.arrays import Flags, Floats
from outlierbench.errors import InputError
from outlierbench.tables.scaling import scaled

_SYMBOLIC = [1, 2, 3]
_ALWAYS_ZERO = 19


def parts(
    source: Path | None,
    rows: int,
    sample: int = 0,
    attacks: float | None = None,
    symbolic: bool = False,
    columns: int | None = None,
    disjoint: bool = False,
) -> Iterator[tuple[Floats, Flags]]:
    """`attacks` is their share of the rows; by default, whatever a uniform sample has.

    There are 37 columns, or 40 with the `symbolic` ones as codes. `columns` takes that many of
    them, in one seeded order. The whole file is standardised before it is sampled. With `disjoint`,
    no two samples of one size share a row.
    """
    table, attack = _read(source) if source else _stand_in()
    table = np.delete(table, [_ALWAYS_ZERO, *([] if symbolic else _SYMBOLIC)], axis=1)
    if columns is not None:
        if columns > table.shape[1]:
            raise InputError(f"columns={columns}, but KDD has {table.shape[1]}")
        table = table[:, np.random.default_rng(0).permutation(table.shape[1])[:columns]]
    rng = np.random.default_rng([0 if disjoint else sample, rows])
    skipped = sample if disjoint else 0
    wanted = {"": (np.arange(len(table)), rows)}
    if attacks is not None:
        count = round(attacks * rows)
        wanted = {
            "attack ": (np.flatnonzero(attack), count),
            "normal ": (np.flatnonzero(~attack), rows - count),
        }
    for kind, (pool, count) in wanted.items():
        if (needed := (skipped + 1) * count) > len(pool):
            samples = f" in {sample + 1} disjoint samples" if skipped else ""
            raise InputError(
                f"rows={rows}{samples} needs {needed} {kind}rows, and the file has {len(pool)}"
            )
    parts = [rng.permutation(pool)[skipped * count :][:count] for pool, count in wanted.values()]
    chosen = rng.permutation(np.concatenate(parts))
    yield scaled(table, "standard")[chosen], attack[chosen]


def _read(source: Path) -> tuple[Floats, Flags]:
    table = pd.read_csv(source, header=None, engine="pyarrow")
    for column in _SYMBOLIC:
        table[column] = pd.factorize(table[column], sort=True)[0]
    return table.iloc[:, :41].to_numpy(float), (table[41] != "normal.").to_numpy()


def _stand_in() -> tuple[Floats, Flags]:
    """Like the real set in shape, skew and repeated rows, and in nothing else."""
    rng = np.random.default_rng(0)
    attack = np.arange(40_000) >= 30_000
    kinds = np.where(attack, rng.integers(8, 40, len(attack)), rng.integers(0, 8, len(attack)))
    typical = rng.lognormal(2, 1.5, (40, 41)) * (rng.random((40, 41)) < 0.3)
    spread = np.where(kinds % 8 == 0, 0, 0.3)[:, None]
    return np.round(typical[kinds] * rng.lognormal(0, spread, (len(attack), 41))), attack
