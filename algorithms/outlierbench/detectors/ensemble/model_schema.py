"""The valid fields and arrays of a saved model. Each InputError names the invalid one."""

import math
import reprlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.checks.parameters import SEED, Constraint, number, one_of, whole_number
from outlierbench.detector import Detector
from outlierbench.detectors.ensemble.members import MEMBERS, SCALINGS
from outlierbench.errors import InputError
from outlierbench.tables.preparation.category_encoder import UNSEEN, Categories
from outlierbench.tables.preparation.number_encoders import Extremes, Numbers, Vectors
from outlierbench.tables.preparation.table_encoder import TableEncoder
from outlierbench.tables.preparation.time_encoders import Durations, TimeOfDay

WHITENINGS = "whitening", "rank_whitening"
ENCODER_CLASSES = {
    encoder_class.holds: encoder_class
    for encoder_class in (Numbers, Extremes, Durations, Vectors, Categories, TimeOfDay)
}


def _require_type(
    value_type: type, description: str, predicate: Callable[[Any], bool] = lambda _: True
) -> Constraint:
    return Constraint(
        value_type, "", description, lambda value: type(value) is value_type and predicate(value)
    )


def _require_list(
    item_type: type, description: str, predicate: Callable[[list], bool] = lambda _: True
) -> Constraint:
    """Return the constraint of a non-empty list whose items all have `item_type`."""
    return _require_type(
        list,
        f"a non-empty list of {description}",
        lambda items: {*map(type, items)} == {item_type} and predicate(items),
    )


def _is_time_zone(zone: str) -> bool:
    try:
        pc.local_timestamp(pa.array([0], pa.timestamp("s", zone)))
    except (pa.ArrowInvalid, UnicodeError):
        return False
    return True


_STRING, _BOOLEAN = _require_type(str, "a string"), _require_type(bool, "true or false")
_OBJECT = _require_type(dict, "an object")
_DISTINCT_STRINGS = _require_list(str, "distinct strings", lambda each: len({*each}) == len(each))
_HEADER_FIELDS = {
    "format": _STRING,
    "format_version": whole_number("", 1),
    "parameters": _OBJECT,
    "threshold": Constraint(
        float,
        "",
        "a finite number or +inf",
        lambda value: isinstance(value, int | float) and float(value) > -math.inf,
    ),
    "names": _DISTINCT_STRINGS,
    "named": _BOOLEAN,
    "encoders": _require_list(dict, "objects"),
    "left_out": _OBJECT,
}
_PARAMETERS = {
    "contamination": Detector.constraints["contamination"],
    "top": Detector.constraints["top"],
    "seed": SEED,
}
# One entry for each dataclass field of the ENCODER_CLASSES.
_ENCODER_FIELDS = {
    "name": _STRING,
    "symbol": _STRING,
    "has_thousands": _BOOLEAN,
    "low": _require_type(float, "a finite number or -inf", lambda value: value < math.inf),
    "high": _require_type(float, "a finite number or +inf", lambda value: value > -math.inf),
    "centre": _require_type(float, "a finite number", math.isfinite),
    "scale": number(""),
    "length": whole_number("", 1),
    "labels": _DISTINCT_STRINGS,
    "counts": _require_list(
        int,
        "positive integers in descending order",
        lambda counts: (
            counts == sorted(counts, reverse=True) and 0 < counts[-1] <= counts[0] < 2**63
        ),
    ),
    "has_all": _BOOLEAN,
    "zone": _require_type(str, "a known time zone", _is_time_zone)._replace(optional=True),
    "ahead": number("", above=-6040, below=6040, optional=True),  # text allows +99:99
    "ticks": number("", optional=True),
    "peak": Constraint(
        float,
        "",
        "a number from 0 to 24",
        lambda value: isinstance(value, int | float) and 0 <= value <= 24,
    ),
}


def validate_header(header: dict[str, Any]) -> None:
    """Check the JSON document: its fields, the parameters of the fit and each encoder."""
    _validate_fields(header, _HEADER_FIELDS, "")
    parameters = header["parameters"]
    _validate_fields(parameters, _PARAMETERS, "parameters.")
    if None not in (contamination := parameters["contamination"], top := parameters["top"]):
        raise InputError(f"parameters {contamination=} and {top=} are mutually exclusive")
    unassigned_names = dict.fromkeys(header["names"], _STRING)
    for index, encoder in enumerate(header["encoders"]):
        _validate_encoder(encoder, prefix := f"encoders[{index}].")
        if not unassigned_names.pop(encoder["name"], None):
            raise InputError(f"{prefix}name {encoder['name']!r} is repeated, or is not in names")
    _validate_fields(header["left_out"], unassigned_names, "left_out.")


def _validate_encoder(encoder: dict[str, Any], prefix: str) -> None:
    holds = one_of("", *ENCODER_CLASSES)
    encoder_class = ENCODER_CLASSES[holds.checked(f"{prefix}holds", encoder.get("holds"))]
    constraints = {field.name: _ENCODER_FIELDS[field.name] for field in fields(encoder_class)}
    _validate_fields(encoder, {"holds": holds, **constraints}, prefix)
    if encoder_class is Categories and len(encoder["counts"]) != len(encoder["labels"]):
        raise InputError(f"{prefix}counts and {prefix}labels must have the same length")
    if encoder_class is Extremes and encoder["low"] > encoder["high"]:
        raise InputError(f"{prefix}low must not exceed {prefix}high")


def _validate_fields(
    values: Mapping[str, Any], constraints: Mapping[str, Constraint], prefix: str
) -> None:
    _validate_keys(values, constraints, prefix)
    for name, constraint in constraints.items():
        try:
            constraint.checked(name, values[name])
        except (InputError, OverflowError):  # float() overflows on a JSON integer above 1e308
            # The value is abbreviated, since a list can have thousands of items.
            raise InputError(
                f"{prefix}{name} must be {constraint.allowed}, not {reprlib.repr(values[name])}"
            ) from None


def _validate_keys(actual: Collection[str], expected: Collection[str], prefix: str) -> None:
    if unknown := [name for name in actual if name not in expected]:
        raise InputError(f"{prefix}{unknown[0]} is unknown")
    if missing := [name for name in expected if name not in actual]:
        raise InputError(f"{prefix}{missing[0]} is missing")


def validate_arrays(arrays: Mapping[str, np.ndarray], encoder: TableEncoder) -> None:
    """Check each array's dtype, shape and values against the `encoder` and the other arrays."""
    _validate_layouts(arrays, encoder)

    def require(name: str, is_valid: Any, description: str) -> None:
        if not np.all(is_valid):
            raise InputError(f"array {name} must {description}")

    # A cell can be NaN or infinite, and the factor of a column of subnormal numbers is +inf.
    for name in sorted(arrays.keys() - {"kept_values", "factor"}):
        require(name, np.isfinite(arrays[name]), "be finite")
    for name in "factor", "limit", "to_range", "member_spreads":
        require(name, arrays[name] > 0, "be positive")
    require("knots", np.diff(arrays["knots"]) >= 0, "ascend along each row")
    require("slopes", arrays["slopes"] >= 0, "not be negative")
    for name in (f"{whitening}_matrix" for whitening in WHITENINGS):
        require(name, np.tril(arrays[name], -1) == 0, "be upper triangular")
        require(name, arrays[name].diagonal() > 0, "have a positive diagonal")
    drawn, rows = arrays["drawn"], arrays["kept_values"]
    require("drawn", (drawn >= 0) & (drawn < len(rows)), f"index the {len(rows)} kept_values")
    require(
        "drawn",
        drawn.shape[1] % 2 == drawn.shape[2] % 4 == 0,
        f"have shape ({len(SCALINGS)}, 2m, 4n), not {drawn.shape}",
    )
    for each, columns in zip(encoder.encoders, encoder.value_slices, strict=True):
        values = rows[:, columns][~np.isnan(rows[:, columns])]
        if isinstance(each, Categories):
            is_label = np.isin(values, range(UNSEEN, len(each.labels)))
            require("kept_values", is_label, f"index the labels of column {each.name!r}")
        elif isinstance(each, TimeOfDay):
            is_hour = (values >= 0) & (values <= 24)
            require("kept_values", is_hour, f"be from 0 to 24 in column {each.name!r}")


def _validate_layouts(arrays: Mapping[str, np.ndarray], encoder: TableEncoder) -> None:
    """Check the arrays' names, dtypes and shapes. In a shape, None is any positive size."""
    feature_count = encoder.feature_slices[-1].stop
    knot_count = np.atleast_1d(arrays.get("knots", 0)).shape[-1]
    layouts: dict[str, tuple[type, tuple[int | None, ...]]] = {
        "kept_values": (np.float64, (None, encoder.value_slices[-1].stop)),
        "drawn": (np.int64, (len(SCALINGS), None, None)),
        "member_centres": (np.float64, (len(MEMBERS),)),
        "member_spreads": (np.float64, (len(MEMBERS),)),
        "centre": (np.float64, (feature_count,)),
        "factor": (np.float64, (feature_count,)),
        "limit": (np.float32, (feature_count,)),
        "to_range": (np.float32, (feature_count,)),
        "knots": (np.float32, (feature_count, None)),
        "slopes": (np.float32, (feature_count, max(1, knot_count - 1))),
    }
    for name in WHITENINGS:
        # A very wide table is not whitened, and both arrays are then empty.
        size = feature_count if np.size(arrays.get(f"{name}_matrix", 1)) else 0
        layouts[f"{name}_mean"] = np.float32, (size,)
        layouts[f"{name}_matrix"] = np.float32, (size, size)
    _validate_keys(arrays, layouts, "array ")
    for name, (dtype, shape) in layouts.items():
        array = arrays[name]
        if array.dtype.newbyteorder("=") != dtype:
            raise InputError(f"array {name} has dtype {array.dtype}, expected {np.dtype(dtype)}")
        if array.ndim != len(shape) or not all(
            actual > 0 if expected is None else actual == expected
            for actual, expected in zip(array.shape, shape, strict=True)
        ):
            expected_shape = str(shape).replace("None", "any")
            raise InputError(f"array {name} has shape {array.shape}, expected {expected_shape}")
