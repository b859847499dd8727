"""Which rows of a labelled dataset a detector is fitted on, and which of them it scores."""

from typing import Any, NamedTuple

import numpy as np
from outlierbench.arrays import Flags, Ints
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

_ADBENCH_LEAST_ROWS, _ADBENCH_MOST_ROWS, _ADBENCH_TEST_SHARE = 1_000, 10_000, 0.3


class Division(NamedTuple):
    """Row numbers. Without `new` ones, the fitted rows are scored."""

    fitted: Ints
    new: Ints | None = None

    @property
    def scored(self) -> Ints:
        return self.fitted if self.new is None else self.new

    def tables(self, rows: Any) -> tuple[Any, Any]:
        """Return the fitted and the new rows of an array, or unscaled of a `RawTable`."""
        if not isinstance(rows, np.ndarray):
            return rows.take(self.fitted), None if self.new is None else rows.take(self.new)
        if self.new is None:
            return rows[self.fitted], None
        scaler = MinMaxScaler()
        return scaler.fit_transform(rows[self.fitted]), scaler.transform(rows[self.new])


def divide(protocol: dict[str, Any], labels: Flags) -> Division:
    if protocol["name"] == "adbench":
        division = _adbench_split(labels, protocol["seed"])
    else:
        # Shuffled, because many public datasets list their outliers together.
        order = np.random.default_rng(protocol["seed"]).permutation(len(labels))
        division = Division(order[: protocol["most_rows"]])
    if protocol.get("keeps_row_order"):
        return Division(*(np.sort(indices) for indices in division if indices is not None))
    return division


def _adbench_split(labels: Flags, seed: int) -> Division:
    """It draws from the generator that ADBench uses, in the same order, to get the same rows."""
    random, chosen = np.random.RandomState(seed), np.arange(len(labels))
    if len(labels) < _ADBENCH_LEAST_ROWS:
        chosen = random.choice(chosen, _ADBENCH_LEAST_ROWS, replace=True)
    elif len(labels) > _ADBENCH_MOST_ROWS:
        chosen = random.choice(chosen, _ADBENCH_MOST_ROWS, replace=False)
    # A class with a single row cannot be on both sides.
    classes = labels[chosen] if 1 not in np.bincount(labels[chosen]) else None
    return Division(
        *train_test_split(
            chosen, test_size=_ADBENCH_TEST_SHARE, stratify=classes, random_state=random
        )
    )
