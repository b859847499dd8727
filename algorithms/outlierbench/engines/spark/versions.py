"""What Spark 4 has and Spark 3.5 lacks."""

from typing import Any

import pyarrow as pa
import pyspark

from outlierbench.errors import InputError

_IS_3 = pyspark.__version__.startswith("3.")
_TASK_BYTES = 1 << 25  # well under spark.rpc.message.maxSize


def is_connect(session: Any) -> bool:
    return type(session).__module__.startswith("pyspark.sql.connect")


def pin_plan(frame: Any) -> Any:
    """Return `frame` with a plan whose cache every query finds, in the order of collect()."""
    session = frame.sparkSession
    if not is_connect(session):
        if not _IS_3:
            return frame
        # Spark 3.5 never coalesces the last shuffle of a cached plan, which changes the row order.
        rdd = frame.select("*")._jdf.queryExecution().toRdd()
        pinned = session._jsparkSession.internalCreateDataFrame(rdd, frame._jdf.schema(), False)
        return type(frame)(pinned, session)
    # A Connect server resolves the plan anew for each query, so SQL's uuid() and rand() get new
    # seeds. A checkpoint has none, and is released when its last DataFrame is garbage collected.
    if frame.sameSemantics(frame):
        return frame
    if _IS_3:
        raise InputError(
            "Spark Connect 3.5 cannot cache a DataFrame with uuid() or an unseeded rand(): "
            "write it to a table first, or use Spark 4"
        )
    return frame.localCheckpoint()


def to_arrow(frame: Any) -> pa.Table:
    if not _IS_3:
        return frame.toArrow()
    if is_connect(frame.sparkSession):
        return frame._to_table()[0]
    from pyspark.sql.pandas.types import to_arrow_schema

    batches = frame._collect_as_arrow()
    return pa.Table.from_batches(batches, None if batches else to_arrow_schema(frame.schema))


def from_arrow(session: Any, table: pa.Table) -> Any:
    if not _IS_3:
        return session.createDataFrame(table)
    from pyspark.sql.pandas.types import from_arrow_schema

    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    if not is_connect(session):
        rows = session.sparkContext.parallelize(rows, 1 + table.nbytes // _TASK_BYTES)
    return session.createDataFrame(rows, from_arrow_schema(table.schema))


def nullable(schema: Any) -> Any:
    """Spark 4 checks that the batches from mapInArrow allow nulls where its schema does."""
    return schema if _IS_3 else schema.toNullable()


def number_or_null(column: Any) -> Any:
    """In Spark 3.5 a plain cast gives null for other text, unless its ANSI mode is turned on."""
    return column.cast("double") if _IS_3 else column.try_cast("double")
