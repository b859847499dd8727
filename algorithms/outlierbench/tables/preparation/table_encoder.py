"""What is done with each column of a table, as the fit decided it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from outlierbench.arrays import Floats
from outlierbench.errors import InputError
from outlierbench.tables.column_summary import summarize
from outlierbench.tables.columns import listed
from outlierbench.tables.identifiers import is_row_counter
from outlierbench.tables.preparation.column_kinds import encoder_for
from outlierbench.tables.preparation.encoders import Encoder
from outlierbench.tables.preparation.number_encoders import Extremes, Numbers
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.unused import Unused

CHECKED_ROWS = 1000  # of a new table, to tell whether a column has changed its type


@dataclass(frozen=True)
class TableEncoder:
    names: Sequence[str]  # of all the columns that the fit was given
    named: bool
    encoders: Sequence[Encoder]
    left_out: dict[str, str]  # and why

    @classmethod
    def fit(cls, sample: RawTable, rows: int) -> "TableEncoder":
        if sample.is_array and not sample.named:
            return cls(sample.names, False, list(map(Numbers, sample.names)), {})
        found = {name: encoder_for(name, sample, rows) for name in sample.names}
        if all(isinstance(each, Unused | Extremes) for each in found.values()):
            chosen = replace(sample, chosen=True)
            for name in [n for n in found if _is_fallback_column(found[n], sample.column(n), rows)]:
                found[name] = encoder_for(name, chosen, rows)
        encoders = [each for each in found.values() if isinstance(each, Encoder)]
        left_out = {name: each.value for name, each in found.items() if isinstance(each, Unused)}
        reasons = [f"{name} ({why})" for name, why in left_out.items()]
        if sample.chosen and left_out:
            raise InputError(f"cannot use the column(s) {listed(reasons)}")
        if not encoders:
            remedy = ": check --delimiter, or name an id in --columns" if sample.from_file else ""
            raise InputError(f"no column is left to use among {listed(reasons) or 'none'}{remedy}")
        return cls(sample.names, sample.named, encoders, left_out)

    @property
    def treatments(self) -> dict[str, str]:
        used = {each.name: f"used as {each.treatment}" for each in self.encoders}
        return {name: used.get(name) or f"left out: {self.left_out[name]}" for name in self.names}

    @cached_property
    def value_slices(self) -> list[slice]:
        return _slices([each.width for each in self.encoders])

    @cached_property
    def feature_slices(self) -> list[slice]:
        return _slices([each.feature_count for each in self.encoders])

    @cached_property
    def _only_numbers(self) -> bool:
        return all(type(each) is Numbers for each in self.encoders)

    def per_feature(self, attribute: str) -> np.ndarray:
        """An attribute of each feature's encoder."""
        counts = [each.feature_count for each in self.encoders]
        return np.repeat([getattr(each, attribute) for each in self.encoders], counts)

    def matched(self, table: RawTable) -> RawTable:
        """A new table under the fit's names. One that lacks a column or retypes it is refused."""
        if not (self.named and table.named) and {*table.names} != {*self.names}:
            if len(table.names) != len(self.names):
                raise InputError(
                    f"X has {len(table.names)} features, but NeighborEnsemble is expecting "
                    f"{len(self.names)} features as input: without names, columns go by position"
                )
            table = replace(table, names=self.names)
        given = set(table.names)
        if missing := [each.name for each in self.encoders if each.name not in given]:
            raise InputError(
                f"the model needs the column(s) {listed(list(map(repr, missing)))}, but the table "
                f"has only {listed(table.names)}"
            )
        if len(table) and not (table.is_array and self._only_numbers):
            first_rows = table[:CHECKED_ROWS]
            for encoder in self.encoders:
                encoder.check_type(first_rows)
        return table

    def values(self, table: RawTable) -> Floats:
        if not (table.is_array and self._only_numbers):
            return np.hstack([each.values(table) for each in self.encoders])
        rows = np.asarray(table.cells)
        if table.names == self.names and not self.left_out:
            return rows
        place_of = {name: place for place, name in enumerate(table.names)}
        return rows[:, [place_of[each.name] for each in self.encoders]]

    def features(self, values: Floats) -> Floats:
        if self._only_numbers:
            return values
        columns = zip(self.encoders, self.value_slices, strict=True)
        return np.hstack([encoder.features(values[:, part]) for encoder, part in columns])


def _is_fallback_column(reason: Encoder | Unused, column: pa.ChunkedArray, row_count: int) -> bool:
    """Whether to use a column as a measurement if there is no other. Not an id that counts rows."""
    if reason is Unused.ID:
        integers = summarize(column)[0].integers
        return integers is not None and not is_row_counter(integers, row_count)
    return isinstance(reason, Extremes) or reason in (Unused.COUNTER, Unused.RISING, Unused.DATE)


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
