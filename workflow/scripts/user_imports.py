"""Where a user's code finds its modules: as in any Python program, and never among our scripts."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import outlierbench
from loading import ROOT, SCRIPTS, package_root

LIBRARY = Path(outlierbench.__file__).resolve().parent
_STANDARD_LIBRARY = Path(json.__file__).parents[1]
_SCRIPT_NAMES = {path.stem for path in SCRIPTS.iterdir()}


def is_installed(file: Path) -> bool:
    """Whether it is part of Python or of an installed distribution other than ours."""
    if any(file.is_relative_to(ours) for ours in (LIBRARY, SCRIPTS, ROOT / "datasets")):
        return False
    in_site = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return in_site or file.is_relative_to(_STANDARD_LIBRARY.resolve())


def python_path() -> list[str]:
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return [str(path) for path in (Path(entry).resolve() for entry in entries) if path != SCRIPTS]


def search_path(file: Path | None) -> list[str]:
    """It is the same in every process of a run, unlike the start of `sys.path`."""
    standard = sys.path[sys.path.index(str(_STANDARD_LIBRARY)) :]
    return list(dict.fromkeys([*python_path(), *standard, *map(str, _folders_of(file))]))


def _folders_of(file: Path | None) -> list[Path]:
    return [package_root(file), file.resolve().parent] if file else []


class UserImports:
    """The modules of one algorithm or dataset, which may share names with ours or another's."""

    def __init__(self, file: Path | None) -> None:
        self._path, self._folders = search_path(file), _folders_of(file)
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        ours = {name: sys.modules.pop(name) for name in list(sys.modules) if _is_script_name(name)}
        others, path = set(sys.modules), sys.path[:]
        sys.modules.update(self._modules)
        sys.path[:] = self._path
        try:
            yield
        finally:
            self._path = sys.path[:]
            self._modules = {
                name: sys.modules.pop(name)
                for name in sys.modules.keys() - others
                if _is_script_name(name) or self._is_beside_file(sys.modules[name])
            }
            sys.modules.update(ours)
            sys.path[:] = path

    def _is_beside_file(self, module: ModuleType) -> bool:
        spec = getattr(module, "__spec__", None)
        if spec is None or not spec.has_location:
            return False
        file = Path(spec.origin).resolve()
        beside = any(file.is_relative_to(folder) for folder in self._folders)
        return beside and not is_installed(file) and not file.is_relative_to(LIBRARY)


def _is_script_name(module: str) -> bool:
    return module.partition(".")[0] in _SCRIPT_NAMES
