"""Exact outlier detectors, and those of four papers, on one machine, Spark or mrjob.

The public classes are listed in `__init__.pyi`, where editors and type checkers see them too. Each
is imported on first use, because scikit-learn and Numba take over a second to load.
"""

import ast
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

MODULE_OF = {
    alias.name: resolve_name("." * line.level + str(line.module), __name__)
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(line, ast.ImportFrom)
    for alias in line.names
}

# Each detector's name on the command line and in the config, with its import path.
METHODS = {
    module.rpartition(".")[2].replace("_", "-"): f"{module}.{name}"
    for name, module in MODULE_OF.items()
    if module.startswith(("outlierbench.detectors.", "outlierbench.papers."))
    and not module.endswith(".base")
    and name[0].isupper()
}

__all__ = ["METHODS", *MODULE_OF]


def __getattr__(name: str) -> Any:
    if name not in MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
