"""Scores a Spark DataFrame with a fitted model, each partition where it lies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from outlierbench.detectors.ensemble.model import Model
from outlierbench.detectors.ensemble.reasons import Explainer
from outlierbench.scores.flagging import FlagRule
from outlierbench.system.threads import limit_threads
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.spark_rows import AddColumns, SparkRows
from outlierbench.tables.spark_table import nth_highest, quoted


def with_findings(
    model: Model,
    rows: SparkRows,
    passed: dict[str, Any] | None = None,
    names: Sequence[str] = ("score", "outlier", "reason"),
) -> Any:
    """The `passed` expressions or all columns, then the score, flag and reason as `names`."""
    passed = passed or {name: quoted(name) for name in rows.frame.columns}
    added = dict(zip(names, ("double", "boolean", "string"), strict=True))
    return _mapped(model, rows, True, added, passed)


def threshold_of(model: Model, rows: SparkRows, rule: FlagRule) -> float:
    scores = _mapped(model, rows, False, {"score": "double"}, {}).persist()
    try:
        return rule.threshold_from(rows.row_count, partial(nth_highest, scores, rows.row_count))
    finally:
        scores.unpersist()


def _mapped(model: Model, rows: SparkRows, explain: bool, added: dict, passed: dict) -> Any:
    # A missing or retyped column is refused here, and not inside a task.
    names = model.encoder.matched(rows.first_rows).names
    own_name = dict(zip(names, rows.like.names, strict=True))
    used = [encoder.name for encoder in model.encoder.encoders]
    like = replace(rows.like, names=[own_name[name] for name in used])
    return rows.mapped(like, partial(_start, model, used, explain), added, passed)


def _start(model: Model, names: list[str], explain: bool) -> AddColumns:
    explainer = cache(partial(Explainer, model))

    def findings(table: RawTable) -> list[Any]:
        table = replace(table, names=names)
        with limit_threads(1):
            scores = model.scores(table)
            if not explain:
                return [scores]
            outliers = scores > model.threshold
            return [scores, outliers, explainer().of_flagged(table, outliers)[1]]

    return findings
