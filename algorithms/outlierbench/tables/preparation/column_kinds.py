"""Decides from a sample of the rows what a column holds, and so how it is read."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Floats
from outlierbench.tables.cell_text import is_text, is_word, lists_or_text
from outlierbench.tables.column_names import has_batch_word, has_id_name
from outlierbench.tables.column_summary import ColumnSummary, ColumnType, summarize
from outlierbench.tables.distribution import Distribution
from outlierbench.tables.integer_summary import IntegerSummary
from outlierbench.tables.preparation.category_encoder import Categories, keys_of
from outlierbench.tables.preparation.encoders import (
    MISSING_LABEL,
    Encoder,
    can_be_labels,
    labels_of,
)
from outlierbench.tables.preparation.number_encoders import Numbers, Vectors, fit_text_numbers
from outlierbench.tables.preparation.numeric_columns import classify_numbers
from outlierbench.tables.preparation.raw_table import RawTable
from outlierbench.tables.preparation.time_columns import classify_time_text, fit_time_of_day
from outlierbench.tables.preparation.time_encoders import Durations, TimeOfDay
from outlierbench.tables.preparation.units import is_currency
from outlierbench.tables.preparation.unused import Unused

_FEW_LABELS = 16


def encoder_for(name: str, sample: RawTable, rows: int) -> Encoder | Unused:
    """The `sample` is of a table of so many `rows`, in their order, with its first and last."""
    column = sample.column(name)
    if name in sample.categories and can_be_labels(column.type):
        return _for_labels(name, sample, rows, labels_of(column))
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        days = column.cast(pa.date32()) if pa.types.is_timestamp(column.type) else None
        encoder = TimeOfDay(name, getattr(column.type, "tz", None))
        return fit_time_of_day(encoder, sample, None if days is None else len(days.unique()))
    if pa.types.is_date(column.type):
        return Unused.DATE
    if pa.types.is_duration(column.type):
        return Durations(name)
    summary, values = summarize(
        lists_or_text(column) if is_text(column.type) else column, sample.decimal
    )
    if summary.type is ColumnType.LISTS and summary.holds_numbers:
        return Vectors(name, summary.width)
    if not can_be_labels(column.type):
        return Unused.OTHER_TYPE
    numbers = Numbers(name)
    if is_text(column.type) and (values is None or np.isnan(values).any()):
        numbers = fit_text_numbers(name, _filled(labels_of(column)))
    if numbers.symbol:
        return _classify_quantities(numbers, sample, rows)
    if values is None or not _holds_numbers(column, summary, values):
        return _for_labels(name, sample, rows, labels_of(column))
    return classify_numbers(numbers, values, summary.integers, sample, rows)


def _classify_quantities(numbers: Numbers, sample: RawTable, row_count: int) -> Encoder | Unused:
    """Classify a column of numbers that are written with a currency or a unit."""
    column = sample.column(numbers.name)
    values = numbers.parse(column, sample.decimal)
    if _has_few_labels(column):  # such as the sizes 1 kg, 5 kg and bulk
        labels, parsed = labels_of(column), np.sort(values[np.isfinite(values)])
        if len(parsed) < len(_filled(labels)) or not len(Distribution(parsed).outliers):
            return _for_labels(numbers.name, sample, row_count, labels)
    if is_currency(numbers.symbol):
        return numbers
    return classify_numbers(numbers, values, IntegerSummary.from_values(values), sample, row_count)


def _filled(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    return labels.filter(pc.not_equal(labels, MISSING_LABEL))


def _holds_numbers(column: pa.ChunkedArray, summary: ColumnSummary, values: Floats) -> bool:
    """Not if it has classes such as 1, 2, 3+ or codes such as 1234 and A12.

    Other cells that are no plain numbers are faults, which reading the column will name.
    """
    if not summary.holds_numbers or not (unread := summary.filled - (~np.isnan(values)).sum()):
        return summary.holds_numbers
    words = sum(map(is_word, labels_of(column).unique().to_pylist()))
    has_codes = unread > 0.05 * summary.filled and words >= _FEW_LABELS
    return not has_codes and not _has_few_labels(column)


def _has_few_labels(column: pa.ChunkedArray) -> bool:
    filled = _filled(labels_of(column))
    return len(filled.unique()) <= min(_FEW_LABELS, len(filled) / 4)


def _for_labels(
    name: str, sample: RawTable, rows: int, labels: pa.ChunkedArray
) -> Encoder | Unused:
    filled, has_all = _filled(labels), len(sample) == rows
    if not len(filled):
        # The rows outside the sample may have a few cells, which would be worth finding.
        return Unused.EMPTY if has_all else Categories(name, [MISSING_LABEL], [len(labels)], False)
    if as_times := classify_time_text(name, sample, filled):
        return as_times
    keys = keys_of(filled).to_pylist()
    spelling = dict(zip(keys, filled.to_pylist(), strict=True))
    counts = Counter(map(spelling.__getitem__, keys))
    if not sample.chosen and not (sample.from_file and name in sample.categories):
        if has_id_name(name):
            return Unused.ID
        # The share of cells that occur once is the chance that the next one is new.
        # A very few cells among empty ones are outliers, whatever they hold.
        if 2 * sum(count == 1 for count in counts.values()) > len(filled) > len(labels) / 500:
            has_spaces = 2 * sum(" " in label for label in counts) > len(counts)
            return Unused.FREE_TEXT if has_spaces else Unused.ID
        changes = pc.sum(pc.not_equal(filled[1:], filled[:-1]), min_count=0).as_py()
        if changes < len(counts) and has_batch_word(name):
            return Unused.RISING
    # Where most cells are empty, that is the ordinary value, and it is the others that stand out.
    if (missing := len(labels) - len(filled)) > max(counts.values()):
        counts[MISSING_LABEL] = missing
    commonest_first, sizes = zip(*counts.most_common(), strict=True)
    return Categories(name, list(commonest_first), list(sizes), has_all)
