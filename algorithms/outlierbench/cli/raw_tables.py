"""outlierbench detect for the ensemble, which takes a table as it comes and gives reasons."""

import re
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from outlierbench.cli.summary import Plotted
from outlierbench.detectors.ensemble.ensemble import NeighborEnsemble
from outlierbench.detectors.ensemble.model import Model
from outlierbench.detectors.ensemble.reasons import Explainer
from outlierbench.system.threads import each_in_parallel, limit_threads, thread_count
from outlierbench.tables.columns import Choice, listed
from outlierbench.tables.preparation.encoders import Encoder
from outlierbench.tables.preparation.number_encoders import Numbers
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.table_encoder import TableEncoder
from outlierbench.tables.selection import Body
from outlierbench.tables.totals import column_sums

_MOST_LISTED = 30


def file_layout(
    detector: NeighborEnsemble, names: Sequence[str], extras: Sequence[str], choice: Choice
) -> RawTable:
    """Which of a file's columns the detector gets, and how they are read. It has no cells yet."""
    # A model finds its columns by name, even those that a fit would take only if asked.
    by_name = hasattr(detector, "feature_names_in_")
    chosen = choice.candidates(names, () if by_name else extras, own=("rank", "reason"))
    named = not all(re.fullmatch(r"column\d+", name) for name in chosen)
    how = bool(choice.columns), choice.categories, choice.decimal
    return RawTable(None, chosen, None, named, *how, from_file=True)


def build_raw_table(
    detector: NeighborEnsemble, body: Body, choice: Choice, max_columns: int | None = None
) -> RawTable:
    """Return the file's columns that `detector` gets, or the first `max_columns` of those."""
    extras = [name for name in body.extras if name not in body.nominal]
    layout = file_layout(detector, body.table.column_names, extras, choice)
    return replace(
        layout,
        names=layout.names[:max_columns],
        cells=body.table.select(layout.names[:max_columns]),
        row_numbers=range(len(body.table)),
        categories=[*layout.categories, *body.nominal],
        lines=body.lines.of_rows if body.lines else None,
    )


def columns_of_labels(detector: NeighborEnsemble) -> list[str]:
    """Those that a loaded model reads as anything but numbers."""
    encoders = detector._fitted_.encoder.encoders if hasattr(detector, "_fitted_") else []
    return [each.name for each in encoders if not isinstance(each, Numbers)]


def findings(
    detector: NeighborEnsemble, body: Body, arguments: Namespace, choice: Choice
) -> tuple[dict[str, Any], str, Plotted | None]:
    """The output's own columns, what was done with the file's, and what to plot."""
    table = build_raw_table(detector, body, choice)
    scores = detector.score_new(table) if arguments.model else detector.fit(table).scores_
    model, outliers = detector._fitted_, scores > detector.threshold_
    table = model.encoder.matched(table)
    missing = _checked_cells(model.encoder, table, body, choice)
    ranks = np.empty(len(scores), np.int64)
    ranks[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    with limit_threads(detector.nodes or thread_count()):
        first_columns, reasons = Explainer(model).of_flagged(table, outliers)
    description = describe(model.encoder, table.names, missing)
    if arguments.model and first_columns:
        description += _drift_warning(first_columns, len(table))
    found = {"score": scores, "outlier": outliers, "rank": ranks, "reason": reasons}
    return found, description, plotted(model, table, scores) if arguments.plot else None


def _drift_warning(first_columns: Iterable[str | None], rows: int) -> str:
    [(column, count)] = Counter(first_columns).most_common(1)
    if count < max(20, rows / 4):
        return ""
    return (
        f"\nColumn {column!r} is the first reason for {count / rows:.0%} of all rows. "
        "If it moves with time, fit again with --ignore."
    )


def _checked_cells(
    encoder: TableEncoder, table: RawTable, body: Body, choice: Choice
) -> dict[str, int]:
    """Counts each column's missing cells, and refuses a last row that totals the others."""

    pieces = [table[start : start + 10_000] for start in range(0, len(table), 10_000)]

    def read(each: Encoder) -> tuple[int, np.ndarray | None]:
        if not isinstance(each, Numbers):
            return sum(int(np.isnan(each.values(p)).all(axis=1).sum()) for p in pieces), None
        values = each.values(table)[:, 0]
        return int(np.isnan(values).sum()), column_sums(np.where(np.isfinite(values), values, 0))

    counts, columns = zip(*each_in_parallel(read, encoder.encoders, len(table)), strict=True)
    if numbers := [each for each in columns if each is not None]:
        body.refuse_total(np.transpose(numbers), choice)
    return {each.name: count for each, count in zip(encoder.encoders, counts, strict=True)}


def describe(encoder: TableEncoder, names: Sequence[str], missing: Mapping[str, int]) -> str:
    """Of the columns with those `names`."""
    by_treatment = defaultdict(list)
    for each in encoder.encoders:
        count = missing.get(each.name)
        note = f" ({count:,} missing)" if count else ""
        by_treatment[each.treatment].append(each.name[:40] + note)
    lines = [f"Used {len(encoder.encoders)} column(s)."]
    lines += [f"  As {how}: {listed(used, _MOST_LISTED)}." for how, used in by_treatment.items()]
    used = {each.name for each in encoder.encoders}
    left = [
        f"{name[:24]} ({encoder.left_out.get(name, 'not in the model')})"
        for name in names
        if name not in used
    ]
    return "\n".join(
        [*lines, f"Left out {len(left)}: {listed(left, len(left))}."] if left else lines
    )


def plotted(model: Model, table: RawTable, scores: np.ndarray) -> Plotted:
    """One or two columns of numbers as they are, and otherwise features with short tails."""
    encoders, outliers = model.encoder.encoders, scores > model.threshold
    if len(encoders) <= 2 and all(isinstance(each, Numbers) for each in encoders):
        values = model.encoder.values(table)
        return Plotted([each.name for each in encoders], values, scores, outliers)
    parts = [model.scorer.scalings.standard_rows(model.features(p)) for p in model.pieces(table)]
    names = model.encoder.per_feature("name").tolist()
    return Plotted(names, np.arcsinh(np.concatenate(parts)), scores, outliers)
