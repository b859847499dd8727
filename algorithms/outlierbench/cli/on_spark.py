"""outlierbench detect for Parquet on Spark, where the workers read the rows."""

import re
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.sql import functions as sql

from outlierbench.checks.values import LARGEST
from outlierbench.cli.summary import TOP_ROWS, Outcome, Plotted
from outlierbench.engines.spark.caching import open_snapshot, uncache
from outlierbench.engines.spark.failures import plain_errors
from outlierbench.engines.spark.versions import to_arrow
from outlierbench.errors import EngineError, InputError
from outlierbench.system.addresses import Address
from outlierbench.tables.columns import Choice, ChosenColumns, bad_cell
from outlierbench.tables.formats import is_parquet
from outlierbench.tables.labels import true_outliers
from outlierbench.tables.output import write_table
from outlierbench.tables.parquet_dataset import pandas_index, time_zones
from outlierbench.tables.scaling import shift_and_spread
from outlierbench.tables.spark_parquet import (
    SparkParquet,
    opened_parquet,
    with_own_types,
    write_from_driver,
)
from outlierbench.tables.spark_table import choose_features, quoted

_PLOTTED_ROWS = 50_000
# The frame with its findings, what was done with the columns, and what to plot
Scored = tuple[Any, str, Plotted | None]


def detect_on_spark(detector: Any, arguments: Namespace, choice: Choice) -> Outcome:
    """The detector's engine has been started."""
    source, output, session = arguments.file, arguments.output, detector.engine.running
    if isinstance(output, Path) and is_parquet(output) and output.exists():
        raise InputError(f"{output} exists, and Spark writes a folder: remove it first")
    if choice.last_row == "total":
        raise InputError(
            "--last-row total cannot be used where Spark reads the rows: remove the row"
        )
    try:
        with (
            plain_errors(f"Spark failed on {source}"),
            opened_parquet(session, source, choice.keep) as table,
            ExitStack() as caches,
        ):
            return _detect(detector, table, arguments, choice, caches)
    except EngineError as error:
        is_unseen = re.search("(?i)not.?(exist|found)|permission denied|read footer", str(error))
        if is_unseen and isinstance(source, Path):
            advice = "Every worker must be able to read it, so put it at an address such as hdfs://"
            raise EngineError(f"{error} {advice}") from error
        raise


def _detect(
    detector: Any, table: SparkParquet, arguments: Namespace, choice: Choice, caches: ExitStack
) -> Outcome:
    frame = table.frame
    choice.candidates(frame.columns)  # checks the names
    kept = list(dict.fromkeys(choice.keep))
    # Every column gets a name of ours, so that none of the user's can clash with them.
    passed = {"row": table.row_number, **{f"kept{i}": quoted(n) for i, n in enumerate(kept)}}
    passed["label"] = quoted(choice.label) if choice.label else sql.lit(0)
    has_reasons = hasattr(detector, "explain")
    score = _score_raw_rows if has_reasons else _score_numbers
    scored, description, plotted = score(detector, table, passed, arguments, choice, caches)
    output = scored.select(
        *("row", "score", "outlier"),
        *(sql.col(f"kept{i}").alias(name) for i, name in enumerate(kept)),
        *(("rank", "reason") if has_reasons else ()),
    )
    scores = truth = None
    if choice.label:
        judged = to_arrow(scored.select("score", "label"))
        scores, truth = judged["score"].to_numpy(), true_outliers(judged["label"], choice)
    types = {field.name: field.type for field in table.schema if field.name in kept}
    if isinstance(arguments.output, Address):
        output.write.parquet(str(arguments.output))
    elif arguments.output and is_parquet(arguments.output):
        write_from_driver(output, types, arguments.output)
    elif arguments.output:
        write_table(with_own_types(to_arrow(output), types), arguments.output)
    outliers = output.filter("outlier")
    top = to_arrow(outliers.orderBy(sql.desc("score"), "row").limit(TOP_ROWS))
    counts = table.row_count, outliers.count()
    return Outcome(
        *counts, with_own_types(top, types), description, [], scores, truth, plotted, has_reasons
    )


def _score_numbers(
    detector: Any,
    table: SparkParquet,
    passed: dict[str, Any],
    arguments: Namespace,
    choice: Choice,
    caches: ExitStack,
) -> Scored:
    frame, schema = table.frame, table.schema
    candidates = choice.candidates(frame.columns, pandas_index(schema))
    chosen, features = choose_features(frame, candidates, choice, passed["row"])
    frame = frame.select(features.alias("features"), *(c.alias(n) for n, c in passed.items()))
    _check_values(frame, chosen)
    frame = _scaled(frame, len(chosen.features), arguments.scale).orderBy("row")
    scored, plotted = detector.score_frame(frame, "features"), None
    caches.callback(uncache, scored)
    if arguments.plot:
        share = min(1.0, _PLOTTED_ROWS / table.row_count)
        sample = to_arrow(scored.sample(share, 0).select("score", "outlier", "features"))
        rows = sample["features"].combine_chunks().flatten().to_numpy().reshape(len(sample), -1)
        found = sample["score"].to_numpy(), sample["outlier"].to_numpy()
        plotted = Plotted(chosen.features, rows, *found)
    return scored, chosen.describe(), plotted


def _score_raw_rows(
    detector: Any,
    table: SparkParquet,
    passed: dict[str, Any],
    arguments: Namespace,
    choice: Choice,
    caches: ExitStack,
) -> Scored:
    from outlierbench.cli import raw_tables
    from outlierbench.detectors.ensemble.on_workers import with_findings
    from outlierbench.tables.preparation.spark_rows import SparkRows

    frame, schema = table.frame, table.schema
    layout = raw_tables.file_layout(detector, frame.columns, pandas_index(schema), choice)
    rows = SparkRows(frame, layout, passed["row"] - 1, table.row_count, time_zones(schema))
    if not arguments.model:
        detector._fit_on_workers(rows)
    model, plotted = detector._fitted_, None
    # Cached, because a sort reads its input twice.
    caches.callback(uncache, found := with_findings(model, rows, passed).persist())
    ranked = caches.enter_context(open_snapshot(found.orderBy(sql.desc("score"), "row")))
    scored = ranked.frame.withColumn("rank", ranked.row_index + 1).orderBy("row")
    if arguments.plot:
        positions = np.unique(np.linspace(0, rows.row_count - 1, _PLOTTED_ROWS).astype(int))
        sample = model.encoder.matched(rows.take(positions))
        plotted = raw_tables.plotted(model, sample, model.scores(sample))
    names = model.encoder.matched(rows.first_rows).names
    return scored, raw_tables.describe(model.encoder, names, {}), plotted


def _check_values(frame: Any, chosen: ChosenColumns) -> None:
    # In Spark, NaN is larger than any number.
    unusable = sql.transform("features", lambda value: value.isNull() | (sql.abs(value) > LARGEST))
    places = frame.select("row", sql.array_position(unusable, True).alias("place"))
    if first := places.filter("place > 0").orderBy("row").first():
        problem = "the value is missing, too large or not a number; "
        raise bad_cell(first.row, chosen.column_of(first.place - 1), problem)


def _scaled(frame: Any, width: int, scale: str) -> Any:
    if scale == "none":
        return frame
    items = [sql.col("features")[place] for place in range(width)]
    measures = sql.min, sql.max, sql.mean, sql.stddev_pop
    found = frame.agg(*(measure(item) for measure in measures for item in items)).first()
    moments = np.array(found, float).reshape(len(measures), width)
    shift, spread = (sql.lit(each.tolist()) for each in shift_and_spread(scale, *moments))
    return frame.withColumn(
        "features", sql.transform("features", lambda value, i: (value - shift[i]) / spread[i])
    )
