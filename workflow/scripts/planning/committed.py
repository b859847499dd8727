"""The reference run, which is planned from what was stored with its tables."""

import csv
import json
from collections.abc import Collection, Iterator
from copy import deepcopy
from pathlib import Path

from snakemake.utils import update_config

from planning.checking import ConfigError, Settings, require_known, validate
from planning.figure_plan import ALGORITHM_STYLE_KEYS

_DRAWING_KEYS = "figures", "algorithms", "style"
_REMEDY = "run=reference only redraws the committed tables: choose another run, such as run=laptop"


def stored_config(folder: Path, overrides: Settings) -> Settings:
    """Apply the overrides that change a drawing, and refuse any that would have no effect."""
    config = json.loads((folder / "config.json").read_text("utf-8"))
    del config["format_version"]
    for key in overrides:
        if key not in ("run", *_DRAWING_KEYS) and overrides[key] not in ({}, None):
            raise ConfigError(key, _REMEDY)
    stored_algorithms = deepcopy(config["algorithms"])
    update_config(config, {key: overrides.get(key, {}) for key in _DRAWING_KEYS})
    validate(config)
    for name, entry in config["algorithms"].items():
        stored_entry = stored_algorithms.get(name, {})
        for key in entry:
            if key not in ALGORITHM_STYLE_KEYS and entry[key] != stored_entry.get(key):
                raise ConfigError(f"algorithms.{name}.{key}", _REMEDY)
        require_known("algorithms", name, stored_algorithms)
    return config


def require_drawn_figures(overrides: Settings, drawn_figures: Collection[str]) -> None:
    """Refuse an override of a figure whose experiment has no rows in the committed tables."""
    for name in overrides.get("figures", {}):
        if name not in drawn_figures:
            raise ConfigError(f"figures.{name}", f"its experiment has no rows, and {_REMEDY}")


def stored_points(folder: Path, config: Settings) -> Iterator[tuple[str, list[Settings]]]:
    """Each paper that has a table, with its rows."""
    for paper in dict.fromkeys(each["paper"] for each in config["experiments"].values()):
        if (table := folder / f"{paper}.csv").exists():
            with table.open(encoding="utf-8", newline="") as file:
                yield paper, list(csv.DictReader(file))
