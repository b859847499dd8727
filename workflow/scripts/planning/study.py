"""All that the Snakefile needs to know of a run: its trials, tables and figures."""

from collections import defaultdict
from itertools import chain
from pathlib import Path

from loading import ROOT, SCRIPTS

from planning.batches import batches_of
from planning.checking import ConfigError, Settings, resolved
from planning.committed import require_drawn_figures, stored_config, stored_points
from planning.figure_plan import drawing, drawn_figures, panels_of
from planning.fingerprints import code_fingerprint
from planning.own_study import as_config, in_the_study_s_terms
from planning.sources import Sources
from planning.trial_plan import TrialPlan

__all__ = ["ConfigError", "Study"]


class Study:
    """`overrides` is the part of the config that the user gave."""

    def __init__(self, config: Settings, overrides: Settings | None = None) -> None:
        self.is_own, overrides = "study" in config, overrides or {}
        config = _with_replaced_algorithms(config, overrides)
        if self.is_own:
            with in_the_study_s_terms():
                self._plan(as_config(config, overrides), overrides)
        else:
            self._plan(config, overrides)

    def _plan(self, config: Settings, overrides: Settings) -> None:
        self.run = str(config["run"])
        self.is_reference = self.run == "reference"
        self.results = (ROOT if self.is_reference else Path()) / "results" / self.run
        if self.is_reference:
            self.config = stored_config(self.results, overrides)
        else:
            self.config = resolved(config, self.run)
        [self.values] = self.config["runs"].values()
        self.limits = {name: self.values[name] for name in ("seconds", "memory_gb")}
        if self.is_reference:
            self.points = dict(stored_points(self.results, self.config))
        else:
            plan = TrialPlan(self.config, self.limits, self.results / "trials")
            self.data, self.trials, self.points = plan.data, plan.trials, plan.points
            self.batches, self.left_out = batches_of(self.trials.values()), plan.left_out
            self.without_hadoop = plan.without_hadoop
        self.papers = list(self.points)
        columns: dict[str, set[str]] = defaultdict(set)
        for point in chain.from_iterable(self.points.values()):
            columns[point["experiment"]].update(point)
        self.figures = drawn_figures(self.config, columns)
        if self.is_reference:
            require_drawn_figures(overrides, self.figures)
        self.timelines = [
            panel["experiment"]
            for figure in self.figures.values()
            for panel in panels_of(figure)
            if figure.get("kind") == "timeline"
        ]

    def trial_file(self, name: str) -> str:
        return self.trials[name].file.as_posix()

    def code_of(self, script: str) -> str:
        return code_fingerprint(Sources(SCRIPTS / script))

    def drawing(self, name: str) -> Settings:
        return drawing(self.config, self.figures[name])


def _with_replaced_algorithms(config: Settings, overrides: Settings) -> Settings:
    """A user's own `cof` must not inherit the method, parameters or label of ours."""
    own = overrides.get("algorithms")
    if not isinstance(own, dict):
        return config
    whole = {
        name: entry
        for name, entry in own.items()
        if isinstance(entry, dict) and entry.keys() & {"class", "method"}
    }
    return config | {"algorithms": config.get("algorithms", {}) | whole}
