"""Puts a cell beside what is usual among similar rows: amount 18,400 (usual 20 to 60)."""

import math
from collections import Counter

import numpy as np

from outlierbench.arrays import Floats
from outlierbench.tables.preparation.category_encoder import UNSEEN, Categories
from outlierbench.tables.preparation.encoders import Encoder
from outlierbench.tables.preparation.number_encoders import Vectors
from outlierbench.tables.preparation.time_encoders import Durations, TimeOfDay

_LONGEST_LABEL = 40


def phrase(encoder: Encoder, values: Floats, similar: Floats, text: str = "") -> str:
    """From a cell's `values`, those of each `similar` row, and for a category its `text`."""
    if isinstance(encoder, Vectors):
        return f"{encoder.name} {_of_vector(values, similar)}"
    value, others = float(values[0]), sorted(v for v in similar[:, 0].tolist() if math.isfinite(v))
    if isinstance(encoder, Categories):
        rare = "new, " if value == UNSEEN and encoder.has_all else "rare, "
        rare = rare if encoder.is_rare(int(value)) else ""
        return f"{encoder.name} {_shown(text)} ({rare}usual {_commonest(encoder, others)})"
    if isinstance(encoder, TimeOfDay):
        return f"{encoder.name} at {_clock(value)} (usual {_hours(value, others)})"
    if isinstance(encoder, Durations) and (usual := _middle(others)):
        lengths = _span(_duration(usual[0]), _duration(usual[-1]))
        return f"{encoder.name} {_duration(value)} (usual {lengths})"
    return f"{encoder.name} {_of_number(value, others)}"


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _duration(seconds: float) -> str:
    if abs(seconds) < 60:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(abs(seconds)), 60)
    return "-" * (seconds < 0) + f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"


def _middle(ordered: list[float]) -> list[float]:
    """Without the lowest and the highest tenth."""
    return ordered[(tenth := len(ordered) // 10) : len(ordered) - tenth]


def _of_number(value: float, ordered: list[float]) -> str:
    if not (usual := _middle(ordered)):
        return f"{_number(value, 4)} (usual empty)"
    below, above = [v for v in usual if v < value], [v for v in usual if v > value]
    parts = [usual]
    if below and above and value not in usual and above[0] - below[-1] > (usual[-1] - usual[0]) / 3:
        parts = [below, above]
    ends = [end for part in parts for end in (part[0], part[-1])]
    # As few digits as keep the numbers apart, and in their order.
    exact = [value, *ends]
    digits = next(
        (n for n in range(3, 15) if len({_number(each, n) for each in exact}) == len({*exact})), 15
    )
    ranges = (_span(_number(part[0], digits), _number(part[-1], digits)) for part in parts)
    return f"{_number(value, digits)} (usual {' or '.join(ranges)})"


def _number(value: float, digits: int) -> str:
    """With so many significant digits, but with all of those before the point."""
    if not 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value + 0:.{digits}g}"
    return f"{value:,.0f}" if abs(value) >= 9999.5 else f"{value:.0f}"


def _shown(label: str) -> str:
    return label[:_LONGEST_LABEL] + "..." * (len(label) > _LONGEST_LABEL) if label else "empty"


def _commonest(encoder: Categories, values: list[float]) -> str:
    """The labels that cover most of the similar rows, if three do."""
    labels, covered = [], 0
    for value, count in Counter(values).most_common(3):
        if covered < 0.8 * len(values):
            labels.append(_shown(encoder.labels[int(value)]))
            covered += count
    *first, last = [*labels, "others"] if covered < 0.8 * len(values) else labels or ["empty"]
    return f"{', '.join(first)} or {last}" if first else last


def _clock(hour: float) -> str:
    return "{:02d}:{:02d}".format(*divmod(round(hour * 60) % 1440, 60))


def _hours(hour: float, others: list[float]) -> str:
    """The usual hours run from after the row's own to before it, past midnight if need be."""
    if not (usual := _middle(sorted((other - hour) % 24 for other in others))):
        return "empty"
    return _span(_clock(hour + usual[0]), _clock(hour + usual[-1]))


def _of_vector(vector: Floats, similar: Floats) -> str:
    with np.errstate(all="ignore"):
        centre = np.ma.masked_invalid(similar).mean(axis=0).filled(np.nan)
        own, *others = np.sqrt(np.nansum((np.vstack([vector, similar]) - centre) ** 2, axis=1))
    return f"at a distance of {_of_number(own, sorted(others))}"
