"""A Spark DataFrame as raw tables: a sample on the driver, and each batch where it lies."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as sql
from pyspark.sql import types

from outlierbench.arrays import Ints
from outlierbench.engines.spark.caching import materialize_frame, open_snapshot
from outlierbench.engines.spark.failures import plain_errors
from outlierbench.engines.spark.versions import nullable, to_arrow
from outlierbench.errors import EngineError
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.table_encoder import CHECKED_ROWS
from outlierbench.tables.spark_table import named_columns, quoted, readable

AddColumns = Callable[[RawTable], list[Any]]
_TIMES = types.TimestampType, types.TimestampNTZType, types.DateType, types.DayTimeIntervalType


@dataclass(frozen=True)
class SparkRows:
    frame: Any
    like: RawTable  # has no cells, but the columns' names and how they are read
    # A fit needs these two, and the same row at each index in every query.
    row_index: Any = None  # an expression that counts from 0
    row_count: int = 0
    zones: Mapping[str, str] = field(default_factory=dict)  # of timestamps, which Spark forgets

    @classmethod
    def of(
        cls, frame: Any, columns: Sequence[str] | str | None = None, reserved: Sequence[str] = ()
    ) -> "SparkRows":
        choice = named_columns(frame, columns, reserved)
        names = choice.candidates(frame.columns)
        return cls(frame, RawTable(None, names, None, chosen=bool(choice.columns)))

    @contextmanager
    def freeze_rows(self) -> Iterator["SparkRows"]:
        """Yield the indexed rows of one evaluation of the frame."""
        with plain_errors(), open_snapshot(self.frame) as snapshot:
            yield replace(self, **snapshot._asdict())

    @staticmethod
    def cache_result(result: Any) -> Any:
        """Compute a `result` of frozen rows now, so that it keeps them after their block ends."""
        return materialize_frame(result)

    @cached_property
    def first_rows(self) -> RawTable:
        """The rows on which the columns' types are checked. A stream has none yet."""
        if self.frame.isStreaming:
            return replace(self.like, cells=pa.table({}))
        with plain_errors():
            cells = to_arrow(self.frame.select(*self._columns(self.like.names)).limit(CHECKED_ROWS))
        return replace(self.like, cells=cells)

    def take(self, positions: Ints) -> RawTable:
        numbered = self.frame.select(self.row_index.alias("row"), *self._columns(self.like.names))
        # As text, since each of Python's own literals would be a call to the JVM.
        cells = to_arrow(numbered.filter(f"`row` IN ({','.join(map(str, positions))})"))
        cells = cells.sort_by("row")
        if not np.array_equal(cells["row"], positions):
            raise EngineError(
                f"Spark returned {len(cells)} rows for a sample of {len(positions)} row indices: "
                "the input changed while it was read, so run again"
            )
        columns = [
            each.cast(pa.timestamp("us", self.zones[name])) if name in self.zones else each
            for name, each in zip(self.like.names, cells.columns[1:], strict=True)
        ]
        table = pa.table(columns, cells.column_names[1:])
        return replace(self.like, cells=table, row_numbers=cells[0].to_numpy())

    def mapped(
        self,
        like: RawTable,
        start: Callable[[], AddColumns],
        added: dict[str, str],
        passed: dict[str, Any],
    ) -> Any:
        """A frame of the `passed` expressions, and of the `added` columns, of those SQL types.

        `start` is called once for each partition. Its result is called with tables `like` that one.
        """
        plain = [each.alias(f"passed{place}") for place, each in enumerate(passed.values())]
        frame = self.frame.select(*plain, *self._columns(like.names))
        new = [sql.lit(None).cast(kind).alias(f"added{i}") for i, kind in enumerate(added.values())]
        schema = nullable(self.frame.select(*plain, *new).schema)
        work = partial(_with_added_columns, like, start, len(plain), schema.names)
        return frame.mapInArrow(work, schema).toDF(*passed, *added)

    def _columns(self, names: Sequence[str]) -> list[Any]:
        """Under names of ours, since mapInArrow trips over dots. Other types become bytes."""
        columns = []
        for place, name in enumerate(names):
            kind = self.frame.schema[name].dataType
            is_plain = isinstance(kind, (*_TIMES, types.NullType))
            column = quoted(name) if is_plain else readable(name, kind)
            columns.append((sql.lit(b"") if column is None else column).alias(f"column{place}"))
        return columns


def _with_added_columns(
    like: RawTable,
    start: Callable[[], AddColumns],
    passed: int,
    names: list[str],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    add = start()
    for batch in filter(len, batches):
        cells = pa.table(batch).select(range(passed, batch.num_columns))
        yield pa.record_batch([*batch.columns[:passed], *add(replace(like, cells=cells))], names)
