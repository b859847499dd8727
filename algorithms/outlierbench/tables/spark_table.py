"""A Spark DataFrame as a detector's input and output. Its rows never reach the driver."""

import pickle
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import functions as sql
from pyspark.sql import types

from outlierbench.engines.spark.caching import FrameSnapshot, materialize_frame, open_snapshot
from outlierbench.engines.spark.failures import plain_errors
from outlierbench.engines.spark.frames import FrameShards
from outlierbench.engines.spark.spark_engine import SparkEngine
from outlierbench.engines.spark.spark_job import SparkJob
from outlierbench.engines.spark.versions import number_or_null
from outlierbench.errors import InputError
from outlierbench.tables.column_summary import ColumnSummary, ColumnType, summarize
from outlierbench.tables.columns import Choice, ChosenColumns, choose_columns

Summaries = list[ColumnSummary]


class SparkTable:
    """The columns of a `snapshot` that a detector uses, given the user's `choice`."""

    def __init__(self, snapshot: FrameSnapshot, choice: Choice, nodes: int | None) -> None:
        frame = snapshot.frame
        text = [
            field.name for field in frame.schema if isinstance(field.dataType, types.StringType)
        ]
        candidates = choice.candidates(frame.columns, extras=text)
        self.columns, features = choose_features(frame, candidates, choice, snapshot.row_index)
        vectors = [
            n for n in self.columns.widths if isinstance(frame.schema[n].dataType, VectorUDT)
        ]
        if vectors and not choice.columns and len(self.columns.widths) > 1:
            # Such a vector is usually assembled from the other columns.
            raise InputError(
                f"say which columns to use: {', '.join(self.columns.widths)} could all be"
            )
        if self.columns.ids:
            warnings.warn(self.columns.describe(), stacklevel=5)
        self.engine = SparkEngine(nodes, session=frame.sparkSession)
        self._shards = FrameShards(frame, features, self.columns.features)

    @property
    def shape(self) -> tuple[int, int]:
        """It is known once a job has begun."""
        return self._shards.shape

    def job(self) -> AbstractContextManager[SparkJob]:
        """A job whose first stage gets the rows as shards."""
        return self._shards.job(self.engine)

    def nth_highest_kept(self, job: SparkJob, name: str, n: int) -> float:
        return nth_highest(self._shards.kept_column(job, name), self.shape[0], n)

    def cache_result(self, job: SparkJob, names: tuple[str, str], threshold: float) -> Any:
        """Return the frame in its order, with the scores and whether each exceeds `threshold`.

        Each shard's task kept its scores under the first of the added columns' `names`. The
        result is computed now, because the job's own caches are released when it ends.
        """
        score_name, outlier_name = names
        metadata = {"columns": list(self.columns.widths), "left_out": self.columns.left}
        scored = self._shards.with_kept_column(job, score_name, metadata)
        return materialize_frame(scored.withColumn(outlier_name, quoted(score_name) > threshold))


@contextmanager
def open_spark_table(
    frame: Any, columns: Sequence[str] | str | None, nodes: int | None, reserved: Sequence[str]
) -> Iterator[SparkTable]:
    """`columns` are the user's choice, if any. The frame must not have the `reserved` names."""
    choice = named_columns(frame, columns, reserved)
    choice.candidates(frame.columns)  # checks the names before the frame is computed
    with plain_errors(), open_snapshot(frame) as snapshot:
        yield SparkTable(snapshot, choice, nodes)


def named_columns(
    frame: Any, columns: Sequence[str] | str | None, reserved: Sequence[str]
) -> Choice:
    if len({name.lower() for name in reserved}) < len(reserved):
        raise InputError(f"the added columns need different names, not {', '.join(reserved)}")
    for field in frame.schema:
        if isinstance(field.dataType, types.YearMonthIntervalType):  # which Arrow cannot carry
            raise InputError(f"column {field.name!r} holds years and months: cast it, or drop it")
    for name in reserved:
        if name.lower() in map(str.lower, frame.columns):
            raise InputError(f"the DataFrame already has a column '{name}': rename it")
    return Choice([columns] if isinstance(columns, str) else list(columns or ()))


def nth_highest(values: Any, rows: int, n: int) -> float:
    """Of a frame of one column."""
    [name] = values.columns
    highest = values if n == rows else values.orderBy(sql.desc(name)).limit(n)
    return float(highest.agg(sql.min(name)).first()[0])


def in_backticks(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quoted(name: str) -> Any:
    return sql.col(in_backticks(name))


def choose_features(
    frame: Any, candidates: Sequence[str], choice: Choice, row_number: Any
) -> tuple[ChosenColumns, Any]:
    """The chosen columns, and an expression for the array of each row's numbers.

    `row_number` is an expression for the rows' order.
    """
    kinds = {name: frame.schema[name].dataType for name in candidates}
    columns = {name: readable(name, kind) for name, kind in kinds.items()}
    columns = {name: column for name, column in columns.items() if column is not None}
    found = dict(zip(columns, _summaries(frame, row_number, columns.values(), choice), strict=True))
    summaries = {name: found.get(name, ColumnSummary(ColumnType.OTHER)) for name in candidates}
    chosen = choose_columns(frame.columns, summaries, bool(choice.columns))
    parts = [_as_array(columns[name], summaries[name], choice.decimal) for name in chosen.widths]
    return chosen, sql.concat(*parts)


def readable(name: str, kind: Any) -> Any:
    """The column in a type that `summarize` takes, or None if it cannot hold numbers."""
    if isinstance(kind, VectorUDT):
        return sql.when(quoted(name).isNotNull(), vector_to_array(quoted(name)))
    if isinstance(kind, types.ArrayType) and isinstance(kind.elementType, types.NumericType):
        return quoted(name)
    plain = types.NumericType | types.StringType | types.BooleanType
    return quoted(name) if isinstance(kind, plain) else None


def _as_array(column: Any, summary: ColumnSummary, decimal: str) -> Any:
    """Whatever is not a number becomes null, and so does each item of a list of another length."""
    if summary.type is ColumnType.LISTS:
        nulls = sql.array_repeat(sql.lit(None).cast("double"), summary.width)
        return sql.when(sql.size(column) == summary.width, column.cast("array<double>")).otherwise(
            nulls
        )
    if summary.type is ColumnType.TEXT and decimal == ",":
        column = sql.translate(column, ".,", "?.")
    return sql.array(number_or_null(column))


def _summaries(frame: Any, row_number: Any, columns: Iterable[Any], choice: Choice) -> Summaries:
    numbered = [column.alias(f"column{place}") for place, column in enumerate(columns)]
    runs = frame.select(row_number.alias("row"), *numbered).mapInArrow(
        partial(_summarize_runs, choice.decimal), "start long, summaries binary"
    )
    if not (found := sorted(runs.collect())):
        raise InputError("the table has no rows")
    return reduce(_in_sequence, (pickle.loads(run.summaries) for run in found))


def _summarize_runs(decimal: str, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Summarises each run of consecutive rows in a partition."""
    runs: list[tuple[int, Summaries]] = []
    expected = None
    for batch in filter(len, batches):
        numbers = batch["row"].to_numpy()
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(numbers) != 1) + 1, len(batch)]):
            columns = pa.table(batch[start:stop]).columns[1:]
            first, found = int(numbers[start]), [summarize(each, decimal)[0] for each in columns]
            if first == expected:
                first, before = runs.pop()
                found = _in_sequence(before, found)
            runs.append((first, found))
            expected = numbers[stop - 1] + 1
    for first, found in runs:
        yield pa.record_batch({"start": [first], "summaries": [pickle.dumps(found)]})


def _in_sequence(before: Summaries, after: Summaries) -> Summaries:
    return list(map(ColumnSummary.followed_by, before, after))
