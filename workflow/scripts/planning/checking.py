"""Fills in the run's values, and refuses a config that cannot be right."""

import difflib
import re
from collections.abc import Collection
from functools import cache, reduce
from operator import getitem
from typing import Any

import jsonschema
import yaml
from loading import ROOT

Settings = dict[str, Any]

# JSON Schema counts 1e4 as an integer, but `range` and NumPy do not.
_StrictIntegerValidator = jsonschema.validators.extend(
    jsonschema.Draft202012Validator,
    type_checker=jsonschema.Draft202012Validator.TYPE_CHECKER.redefine(
        "integer", lambda _, value: type(value) is int
    ),
)


class ConfigError(Exception):
    def __init__(self, place: str, problem: object) -> None:
        self.place, self.problem = place, problem
        super().__init__(f"config: {place}: {problem}" if place else f"config: {problem}")


@cache
def _schema(name: str) -> Settings:
    return yaml.safe_load((ROOT / f"workflow/schemas/{name}.schema.yaml").read_text("utf-8"))


def require_known(place: str, name: Any, known: Collection[str]) -> None:
    if name not in known:
        close = difflib.get_close_matches(str(name), list(known), 1)
        hint = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"
        raise ConfigError(place, f"'{name}' is not known; {hint}")


def resolved(config: Settings, run: str) -> Settings:
    """The config for one run: `runs` has only that, and every "$name" has become its value."""
    require_known("run", run, [*config["runs"], "reference"])
    if not isinstance(config["set"], dict) or not isinstance(config["runs"][run], dict):
        raise ConfigError("", f"set and runs.{run} must map names to values")
    values = config["runs"][run] | config["set"]
    used = set(_schema("config")["properties"]["runs"]["additionalProperties"]["properties"])

    def filled(item: Any, place: str) -> Any:
        if isinstance(item, dict):
            return {key: filled(value, f"{place}.{key}".lstrip(".")) for key, value in item.items()}
        if isinstance(item, list):
            return [filled(value, place) for value in item]
        if isinstance(item, str) and re.fullmatch(r"\$[\w-]+", item):
            require_known(place, item[1:], values)
            used.add(item[1:])
            return values[item[1:]]
        return item

    config = filled({**config, "runs": {run: values}, "set": {}}, "")
    for name in values:
        require_known(f"runs.{run} or set", name, used)
    validate(config)
    return config


def validate(config: Settings, schemas: Collection[str] = ("config", "figures")) -> None:
    for name in schemas:
        validator = _StrictIntegerValidator(_schema(name))
        if errors := list(validator.iter_errors(config)):
            _convert_integral_floats(config, errors)
            errors = list(validator.iter_errors(config))
        if error := max(errors, key=lambda error: len(error.absolute_path), default=None):
            raise ConfigError(".".join(map(str, error.absolute_path)), error.message)


def _convert_integral_floats(config: Settings, errors: list[jsonschema.ValidationError]) -> None:
    """Convert a float such as 1e4 to an int, in place, wherever the schema expects an integer."""
    for error in errors:
        value = error.instance
        expects_integer = error.validator == "type" and "integer" in error.validator_value
        if expects_integer and isinstance(value, float) and value.is_integer():
            *parent_keys, key = error.absolute_path
            reduce(getitem, parent_keys, config)[key] = int(value)
