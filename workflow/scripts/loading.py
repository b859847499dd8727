"""Finds the study's files, and loads the code that the config names."""

import csv
import importlib.util
import pkgutil
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import yaml

SCRIPTS = Path(__file__).resolve().parent
ROOT = SCRIPTS.parents[1]


@cache
def adbench_sets() -> dict[str, dict[str, str]]:
    with (ROOT / "datasets" / "adbench.csv").open(encoding="utf-8", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    entries = yaml.safe_load((ROOT / "datasets" / "catalogue.yaml").read_text("utf-8"))
    pattern = entries.pop("adbench")
    for name, row in adbench_sets().items():
        addresses = [address.format(**row) for address in pattern["addresses"]]
        own = {"file": pattern["file"].format(**row), "sha256": row["sha256"]}
        entries[name] = pattern | own | {"addresses": addresses}
    return entries


def raw_file(source: str) -> str:
    """Where a dataset of the catalogue is kept once it has been fetched and unpacked."""
    return f"data/raw/{source}.{'npz' if source in adbench_sets() else 'csv'}"


def dataset_script(name: str) -> Path:
    """One of ours, or else the user's own."""
    ours = ROOT / "datasets" / name
    return ours if ours.is_file() else Path(name)


def part_files(prepared: Path) -> list[Path]:
    return sorted(prepared.glob("part-*.npy"))


def get_raw_table_file(prepared: Path) -> Path:
    """Return the pickled `RawTable` that a prepared dataset may have in place of its parts."""
    return prepared / "raw_table.pickle"


def package_root(file: Path) -> Path:
    """The folder from which the file would be imported, together with any package around it."""
    return next(each for each in file.resolve().parents if not (each / "__init__.py").is_file())


def load_file(path: Path) -> ModuleType:
    """Within a package, it is loaded as a part of that, so that relative imports work."""
    packages = path.resolve().parent.relative_to(package_root(path)).parts
    name = ".".join([*packages, f"study_{path.stem}"])
    spec = importlib.util.spec_from_file_location(name, path, submodule_search_locations=None)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # Workers cannot import the file, so its stages must travel as code.
    cloudpickle.register_pickle_by_value(module)
    return module


def load_class(name: str, file: str | None) -> Any:
    return getattr(load_file(Path(file)), name) if file else pkgutil.resolve_name(name)
