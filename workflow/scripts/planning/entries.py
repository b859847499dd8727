"""The algorithms and datasets that the config names, checked against their own code."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, get_args

from loading import adbench_sets, catalogue, dataset_script, load_class, load_file, raw_file
from outlierbench import METHODS
from outlierbench.detector import Detector
from outlierbench.detectors.base import GraphDetector
from outlierbench.detectors.ensemble.ensemble import NeighborEnsemble
from outlierbench.errors import InputError
from user_imports import UserImports

from planning.checking import ConfigError, Settings, require_known
from planning.distributions import versions_of
from planning.fingerprints import (
    algorithm_sources,
    code_fingerprint,
    dataset_sources,
    file_fingerprint,
)

_DEFAULT_SEED = 0
_TABLE_SCRIPT = "user_table.py"
_RAW_TABLE_SCRIPT = "user_raw_table.py"
_NEW_ROW_METHODS = "score_new", "decision_function"
_FIT_METHODS = "fit", "fit_predict", "_score"


def _loaded(place: str, load: Callable[[], Any]) -> Any:
    try:
        return load()
    except (ImportError, AttributeError, OSError, SyntaxError, ValueError) as error:
        raise ConfigError(place, f"cannot load it: {error}") from None


class Algorithm:
    def __init__(self, name: str, entry: Settings) -> None:
        self.name, self.label, place = name, entry.get("label", name), f"algorithms.{name}"
        if ("method" in entry) == ("class" in entry):
            raise ConfigError(place, "give either method or class")
        self._is_ours = "method" in entry
        if self._is_ours:
            require_known(f"{place}.method", entry["method"], METHODS)
        self._path, self._file = entry.get("class") or METHODS[entry["method"]], entry.get("file")
        self._imports = UserImports(Path(self._file) if self._file else None)
        with self._imports.active():
            self._class = _loaded(place, lambda: load_class(self._path, self._file))
        self._own, self._rename = entry.get("params", {}), dict(entry.get("rename", {}))
        self._signature = inspect.signature(self._class).parameters
        self.uses_engines = issubclass(self._class, Detector)
        self.takes_raw_tables = issubclass(self._class, NeighborEnsemble)
        self.scores_new_rows = any(hasattr(self._class, name) for name in _NEW_ROW_METHODS)
        # A subclass that changes how it is fitted would be bypassed by `scores_by_k`.
        self.sweeps_k = issubclass(self._class, GraphDetector) and all(
            inspect.getattr_static(self._class, name) is inspect.getattr_static(GraphDetector, name)
            for name in _FIT_METHODS
        )
        settable = [name for name in self._signature if name not in ("engine", "nodes")]
        for parameter in [*self._own, *filter(None, self._rename.values())]:
            require_known(f"{place}.params", parameter, settable)
        if "random_state" in settable and "seed" not in settable:
            self._rename.setdefault("seed", "random_state")
        # Or scikit-learn's and PyOD's baselines would keep their own k, unnoticed.
        if "n_neighbors" in settable and "k" not in settable and "n_neighbors" not in self._own:
            self._rename.setdefault("k", "n_neighbors")
        self.accepts = {*settable, *self._rename}
        sources = algorithm_sources(self._path, self._file)
        self._code, self.installed_modules = code_fingerprint(sources), sources.installed

    def fixes(self, parameter: str) -> bool:
        """Whether one of its own parameters would override the experiment's of that name."""
        return self._rename.get(parameter, parameter) in self._own

    def taken(self, params: Settings) -> Settings:
        """Those of the experiment's parameters that reach it. Its name for one prevails."""
        names = {name: self._rename.get(name, name) for name in params if name in self.accepts}
        return {
            name: params[name]
            for name, own in names.items()
            if own and own not in self._own and (own == name or names.get(own) != own)
        }

    def spec(self, params: Settings, place: str) -> Settings:
        """How to make it with the experiment's parameters that it takes. Its own prevail."""
        taken = {self._rename.get(name, name): value for name, value in self.taken(params).items()}
        taken = self._default_seed() | taken | self._own
        if self.uses_engines:
            try:
                with nullcontext() if self._is_ours else self._imports.active():
                    detector = self._class(**taken)
                    detector.check_parameters()
            except (InputError, TypeError) as error:
                raise ConfigError(f"{place}, for {self.name}", error) from None
            # With defaults spelled out, figures share a trial however they ask for it.
            taken = {k: v for k, v in detector.get_params(deep=False).items() if k in self.accepts}
        return {"class": self._path, "file": self._file, "params": taken, "code": self._code}

    def _default_seed(self) -> Settings:
        names = [name for name in ("seed", "random_state", self._rename.get("seed")) if name]
        return {
            name: _DEFAULT_SEED
            for name in names
            if name in self._signature
            if self._signature[name].default in (None, inspect.Parameter.empty)
        }


def read_script(script: str) -> tuple[inspect.Signature, Settings]:
    """The parameters of a dataset's script, and the code and packages that it runs."""
    path = dataset_script(script)
    with UserImports(path).active():
        signature = inspect.signature(load_file(path).parts)
    sources = dataset_sources(script)
    code = {"code": code_fingerprint(*sources), "packages": versions_of(sources[0].installed)}
    return signature, code


def adbench_entries() -> dict[str, Settings]:
    """ADBench's datasets, as if the config listed them."""
    return {
        name: {"script": "adbench.py", "source": name, "params": {"name": name}}
        for name in adbench_sets()
    }


class Dataset:
    def __init__(
        self,
        name: str,
        entry: Settings,
        stand_ins: bool,
        read_script: Callable[[str], tuple[inspect.Signature, Settings]] = read_script,
    ) -> None:
        self.name, self.label, place = name, entry.get("label", name), f"datasets.{name}"
        self._own = entry.get("params", {})
        if "script" not in entry and "file" not in entry:
            raise ConfigError(place, "give a file or a script")
        script = entry.get("script", _TABLE_SCRIPT)
        self._read_script, self.has_raw_table = read_script, script == _TABLE_SCRIPT
        self._signature, code = _loaded(place, lambda: read_script(script))
        self.accepts = set(self._signature.parameters) - {"source"}
        for parameter in self._own:
            require_known(f"{place}.params", parameter, self.accepts)
        self._spec: Settings = {"script": script, **code, "stand_in": False}
        self.user_file: str | None = entry.get("file")
        self.download: str | None = None
        if file := self.user_file:
            if not Path(file).exists():
                raise ConfigError(f"{place}.file", f"there is no {file}")
            self._spec["content"] = file_fingerprint(Path(file))
        elif source := entry.get("source"):
            require_known(f"{place}.source", source, catalogue())
            self._spec |= {"source": source, "stand_in": stand_ins}
            self.download = None if stand_ins else raw_file(source)

    def fixes(self, parameter: str) -> bool:
        return parameter in self._own

    def spec(self, params: Settings, place: str, is_raw: bool = False) -> Settings:
        """With `is_raw`, a user's table keeps its text, times and missing cells."""
        taken = {key: value for key, value in params.items() if key in self.accepts} | self._own
        for name in self.accepts - taken.keys():
            if self._signature.parameters[name].default is inspect.Parameter.empty:
                raise ConfigError(place, f"{self.name} needs '{name}' under data")
        spec = self._spec | {"params": taken}
        if is_raw:
            _, code = self._read_script(_RAW_TABLE_SCRIPT)
            spec |= {"script": _RAW_TABLE_SCRIPT, **code, "is_raw": True}
        return spec

    def lacks_labels(self, spec: Settings) -> bool:
        """Whether that is clear without making it: from its parameters, or its annotation."""
        if self.has_raw_table:
            return not spec["params"].get("label")
        parts = get_args(self._signature.return_annotation)
        return bool(parts) and get_args(parts[0])[1:] in ((None,), (type(None),))
