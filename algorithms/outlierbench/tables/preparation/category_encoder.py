"""Columns of categories, booleans among them."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Floats
from outlierbench.errors import InputError
from outlierbench.tables.cell_text import NUMBER
from outlierbench.tables.preparation.encoders import (
    MISSING_LABEL,
    Encoder,
    can_be_labels,
    labels_of,
)
from outlierbench.tables.preparation.raw_table import RawTable

UNSEEN = -1
_MOST_INDICATORS = 32
_COMMON_SHARE = 0.01
_UNREMARKABLE = 20  # a category may be so many times rarer than the commonest, and still no sign


@dataclass(frozen=True)
class Categories(Encoder):
    """A value is the place of the cell among the `labels`, which start with the commonest."""

    labels: list[str]
    counts: list[int]
    has_all: bool = True  # whether those are of all the fitted rows, and not of a sample

    holds = "categories"
    is_scaled = True

    @property
    def is_boolean(self) -> bool:
        return any(self.labels) and {*self.labels} <= {"true", "false", MISSING_LABEL}

    @property
    def treatment(self) -> str:
        return "true or false" if self.is_boolean else self.holds

    @property
    def feature_count(self) -> int:
        return self._features_by_value.shape[1]

    def is_rare(self, value: int) -> bool:
        return value == UNSEEN or self.counts[value] < _COMMON_SHARE * sum(self.counts)

    @cached_property
    def _features_by_value(self) -> Floats:
        """Common categories are 2 apart, and the last feature grows with a category's rarity."""
        # Where many categories occur once, an unseen one is hardly rarer than they are.
        singles = self.counts.count(1)
        counts = np.array([*self.counts, max(0.5, singles / (singles + 1))])
        common = sum(not self.is_rare(v) for v in range(min(len(self.labels), _MOST_INDICATORS)))
        if 2 * counts[:common].sum() < counts.sum():  # they would be singled out by chance
            common = 0
        indicators = math.sqrt(2) * np.eye(len(counts), common)
        return np.column_stack([indicators, 2 * np.log(counts[0] / counts / _UNREMARKABLE).clip(0)])

    @cached_property
    def _keys(self) -> pa.Array:
        return keys_of(pa.array(self.labels))

    def features(self, values: Floats) -> Floats:
        features = self._features_by_value[np.nan_to_num(values[:, 0]).astype(int)]
        features[np.isnan(values[:, 0])] = np.nan
        return features

    def values(self, table: RawTable) -> Floats:
        column = table.column(self.name)
        if not can_be_labels(column.type):
            raise self._retyped(column.type)
        distinct = column.unique()
        labels = labels_of(distinct)
        places = pc.index_in(keys_of(labels), self._keys).to_numpy(zero_copy_only=False)
        unseen = np.isnan(places) & pc.not_equal(labels, MISSING_LABEL).to_numpy(False)
        by_distinct = np.where(unseen, UNSEEN, places).astype(float)
        return by_distinct[pc.index_in(column, distinct).to_numpy(), None]

    def check_type(self, first_rows: RawTable) -> None:
        super().check_type(first_rows)
        now = {*labels_of(first_rows.column(self.name)).to_pylist()} - {MISSING_LABEL}
        kinds = {_kind_of_label(label) for label in self.labels if label != MISSING_LABEL}
        if now and kinds and kinds.isdisjoint(map(_kind_of_label, now)):
            raise InputError(
                f"column {self.name!r} held {self.treatment} in the fit, such as "
                f"{max(self.labels[:2])[:40]!r}, but holds values such as {min(now)[:40]!r} now"
            )


def keys_of(labels: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """The same for the codes 30, 030 and 30.0, which is how one column can come out of a file."""
    return pc.replace_substring_regex(labels, r"^(-?)0*(\d+)([.,]0+)?$", r"\1\2")


def _kind_of_label(label: str) -> str:
    if label in ("true", "false"):
        return "boolean"
    return "number" if re.match(NUMBER, label) else "word"
