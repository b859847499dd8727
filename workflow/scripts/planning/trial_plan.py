"""Expands the experiments into trials, which they share wherever they ask for the same."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path

from loading import adbench_sets
from outlierbench.engines import MRJobEngine
from outlierbench.errors import EngineError, import_extra

from planning.checking import ConfigError, Settings, require_known
from planning.distributions import versions_of
from planning.entries import Algorithm, Dataset, adbench_entries, read_script
from planning.experiments import (
    Experiment,
    as_list,
    dataset_names,
    experiments_of,
    swept,
    varying,
)
from planning.fingerprints import code_fingerprint, fingerprint, harness_sources
from planning.stored import Stored
from results import column_of

_ENGINE_MODULES = {"spark": ["pyspark", "py4j"], "mrjob": ["mrjob"]}
_MOST_ROWS = 50_000


@dataclass
class Data:
    """One dataset with its parameters."""

    name: str
    spec: Settings
    user_file: str | None
    download: str | None  # the output of the rule `fetch` that it is prepared from
    facts: Settings  # empty until it has been prepared

    @property
    def directory(self) -> str:
        return f"data/prepared/{self.name}"

    @property
    def is_unusable(self) -> bool:
        """Whether its directory exists, but holds an error or damaged metadata."""
        return "error" in self.facts or (not self.facts and Path(self.directory).exists())


@dataclass
class Trial:
    spec: Settings
    file: Path
    algorithm: str  # this and the next two are for people to read
    dataset: str
    title: str
    rows: int  # as asked for, or else 0
    sample: int | None
    job_per: str  # for those that run alone: "trial" or "replicate"
    papers: set[str] = field(default_factory=set)
    smaller: set[str] = field(default_factory=set)  # the size before it, in each of its series

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def machines(self) -> int:
        """A Spark trial with no cluster to go to starts its own, with a machine for each node."""
        own_cluster = self.spec["engine"] == "spark" and not self.spec["master"]
        return (own_cluster and self.spec["nodes"]) or 1

    @property
    def has_own_job(self) -> bool:
        on_several_machines = self.spec["measure"] == "time" and self.machines > 1
        return on_several_machines or (self.spec["alone"] and self.job_per == "trial")

    @property
    def runs_alone(self) -> bool:
        return self.spec["alone"] or self.has_own_job

    def require_engine(self) -> None:
        """Names a missing extra or program before any job starts."""
        for module in _ENGINE_MODULES.get(self.spec["engine"], []):
            import_extra(module, self.spec["engine"])
        if self.spec["runner"] == "hadoop" and (problem := hadoop_problem()):
            raise EngineError(problem)


@cache
def hadoop_problem() -> str | None:
    """Why jobs cannot be sent to Hadoop from here, if they cannot."""
    try:
        with MRJobEngine(runner="hadoop") as engine:
            engine.files()
    except EngineError as error:
        return str(error)
    return None


class TrialPlan:
    """`points` has, by paper, each point of each experiment, with the name of its trial."""

    def __init__(self, config: Settings, limits: dict[str, float], folder: Path) -> None:
        self._config, self._folder, self._stored = config, folder, Stored(limits)
        harness = harness_sources()
        self._harness_code, self._harness_modules = code_fingerprint(harness), harness.installed
        self._versions_of = cache(versions_of)
        [self._values] = config["runs"].values()
        self.data: dict[str, Data] = {}
        self.trials: dict[str, Trial] = {}
        self.points: dict[str, list[Settings]] = defaultdict(list)
        # By paper, the algorithms whose extra is not installed.
        self.left_out: dict[str, dict[str, str]] = defaultdict(dict)
        self.without_hadoop: set[str] = set()  # the papers that would also have run on it
        self._algorithms = {
            name: Algorithm(name, entry)
            for name, entry in config["algorithms"].items()
            if "extra" not in entry or find_spec(entry["extra"])
        }
        read_once = cache(read_script)
        self._datasets = {
            name: Dataset(name, entry, self._values["stand_ins"], read_once)
            for name, entry in (adbench_entries() | config["datasets"]).items()
        }
        for experiment in experiments_of(config, self._values.get("variations", True)):
            self._leave_out_missing(experiment)
            if experiment.algorithms and experiment.datasets:
                self._check_names(experiment)
                self._check_sweeps(experiment)
                self._check_protocol(experiment)
                self._plan(experiment)

    def _leave_out_missing(self, experiment: Experiment) -> None:
        for shown, name in list(experiment.algorithms.items()):
            require_known(experiment.place, name, self._config["algorithms"])
            if name not in self._algorithms:
                extra = self._config["algorithms"][name]["extra"]
                self.left_out[experiment.settings["paper"]][name] = extra
                del experiment.algorithms[shown]

    def _check_names(self, experiment: Experiment) -> None:
        place, stated = experiment.place, experiment.stated
        for name in experiment.datasets:
            require_known(place, name, self._datasets)
        algorithms = [self._algorithms[name] for name in experiment.algorithms.values()]
        accepted = set().union(*(algorithm.accepts for algorithm in algorithms))
        for key in {key for grid in as_list(stated.get("params", {})) for key in grid}:
            require_known(f"{place}.params", key, sorted(accepted))
        for key in stated.get("data", {}):
            require_known(f"{place}.data", key, self._datasets[experiment.datasets[0]].accepts)
        for key in stated.get("place", {}):
            require_known(f"{place}.place", key, experiment.algorithms)

    def _check_sweeps(self, experiment: Experiment) -> None:
        """Refuses a sweep whose points would all be the same trial, under different values."""
        algorithms = [self._algorithms[name] for name in experiment.algorithms.values()]
        for key in varying(experiment.settings.get("params", {})):
            for algorithm in algorithms:
                if algorithm.fixes(key):
                    raise ConfigError(
                        f"{experiment.place}.params",
                        f"'{key}' is swept, but {algorithm.name} has its own value: remove that, "
                        f"or give the algorithm `rename: {{{key}: null}}` to ignore the sweep",
                    )
        dataset = self._datasets[experiment.datasets[0]]
        for key in varying(experiment.settings.get("data", {})):
            if dataset.fixes(key):
                problem = f"'{key}' is swept, but {dataset.name} has its own value"
                raise ConfigError(f"{experiment.place}.data", problem)

    def _check_protocol(self, experiment: Experiment) -> None:
        place, settings = experiment.place, experiment.settings
        if "protocol" in settings and settings.get("against") != "labels":
            raise ConfigError(place, "a protocol needs `against: labels`")
        if "seeds" in settings and any("seed" in p for p in swept(settings.get("params", {}))):
            raise ConfigError(f"{place}.params", "seeds already sets seed")
        for name in experiment.algorithms.values() if settings.get("protocol") == "adbench" else ():
            if not self._algorithms[name].scores_new_rows:
                problem = f"{name} cannot score new rows, as the adbench protocol asks: it needs"
                raise ConfigError(place, f"{problem} score_new or decision_function")

    def _plan(self, experiment: Experiment) -> None:
        place, settings = experiment.place, experiment.settings
        all_params, all_sizes = (list(swept(settings.get(key, {}))) for key in ("params", "data"))
        if "seeds" in settings:
            all_params = [p | {"seed": seed} for p in all_params for seed in settings["seeds"]]
        own_datasets = dataset_names(settings)
        series = defaultdict(list)
        runs = list(self._runs(experiment, all_params))
        for dataset_name, (name, algorithm, params) in product(experiment.datasets, runs):
            dataset = self._datasets[dataset_name]
            detector = algorithm.spec(params, f"{place}.params")
            # Agreement with an exact detector is defined only on the same numeric columns.
            is_raw = algorithm.takes_raw_tables and dataset.has_raw_table
            is_raw &= settings.get("against") in (None, "labels")
            detector |= _evaluation(settings, algorithm, params, is_raw)
            placements = self._placements(experiment, name, algorithm.uses_engines)
            for size, (asked, placement) in product(all_sizes, placements):
                data = self._add_data(dataset, dataset.spec(size, place, is_raw))
                unlabelled = dataset.lacks_labels(data.spec) or data.facts.get("labelled") is False
                if unlabelled and settings.get("against") == "labels":
                    raise ConfigError(f"{place}.against", f"{dataset.name} has no labels")
                if size.get("rows", float("inf")) <= detector["params"].get("k", 0):
                    raise ConfigError(
                        place, f"k={detector['params']['k']} needs over {size['rows']} rows"
                    )
                spec = detector | placement | {"data": data.name}
                trial = self._add_trial(algorithm, dataset, spec, size | params)
                trial.papers.add(settings["paper"])
                point = {"algorithm": name, "dataset": dataset.name, **_cells(params), **asked}
                others = {key: value for key, value in size.items() if key != "rows"}
                series[json.dumps([point, others])].append((trial.rows, trial.name))
                self.points[settings["paper"]].append(
                    {"experiment": experiment.name, **point, **size, "trial": trial.name}
                    | {"against": settings.get("against"), "dataset_label": dataset.label}
                    | {"own_dataset": dataset_name in own_datasets}
                    | {key: settings[key] for key in ("protocol",) if key in settings}
                    | _published(settings, name, data)
                )
        for sizes in series.values():
            for (_, smaller), (_, larger) in pairwise(sorted(sizes)):
                self.trials[larger].smaller |= {smaller} - {larger}

    def _runs(
        self, experiment: Experiment, all_params: list[Settings]
    ) -> Iterator[tuple[str, Algorithm, Settings]]:
        """Under a protocol a trial has one row, with only the parameters that it took.

        Other experiments repeat it at each point of a sweep, to draw it beside those that vary.
        """
        for name in experiment.algorithms:
            algorithm, own = self._algorithms[experiment.algorithms[name]], all_params
            if "protocol" in experiment.settings:
                own = [algorithm.taken(p) | {k: p[k] for k in p if k == "seed"} for p in own]
                own = list({repr(params): params for params in own}.values())
            yield from ((name, algorithm, params) for params in own)

    def _placements(
        self, experiment: Experiment, algorithm: str, uses_engines: bool
    ) -> Iterator[tuple[Settings, Settings]]:
        """Where and how often to run: as the experiment asks, and as its trial will really do."""
        settings = experiment.settings
        speeds, timed = settings.get("speeds"), settings.get("measure", "time") == "time"
        grid = {"engine": settings.get("engine", "local"), "nodes": settings.get("nodes")}
        if speeds and grid != {"engine": "local", "nodes": None}:
            raise ConfigError(experiment.place, "speeds cannot go with engine or nodes")
        grid["nodes"] = len(speeds) if speeds else grid["nodes"]
        points = list(swept(grid | settings.get("place", {}).get(algorithm, {})))
        others = [point for point in points if point["engine"] != "hadoop"]
        if others and others != points and hadoop_problem():
            self.without_hadoop.add(settings["paper"])
            points = others
        repeats = settings.get("repeats", self._values["repeats"]) if timed else 1
        for asked, repeat in product(points, range(repeats)):
            engine, nodes = asked.values() if uses_engines else ("local", None)
            runner = {"mrjob": self._values["mrjob_runner"], "hadoop": "hadoop"}.get(engine)
            paced = timed and engine == "local" and nodes
            yield (
                asked | {"repeat": repeat},
                {
                    "measure": "time" if timed else "quality",
                    "repeat": repeat,
                    "alone": timed and self._values["alone"],
                    "engine": "mrjob" if runner else engine,
                    "nodes": nodes,
                    "speeds": speeds if paced else None,
                    # A curve keeps one share of a core at all its points.
                    "most_nodes": max(point["nodes"] for point in points) if paced else None,
                    "master": self._config["spark_master"] if engine == "spark" else None,
                    "runner": runner,
                },
            )

    def _add_data(self, dataset: Dataset, spec: Settings) -> Data:
        pattern = f"data/prepared/{dataset.name}-*/facts.json"
        ending, facts = self._stored.current_name(fingerprint(spec), pattern)
        name = f"{dataset.name}-{ending}"
        data = Data(name, spec, dataset.user_file, dataset.download, facts)
        return self.data.setdefault(name, data)

    def _add_trial(
        self, algorithm: Algorithm, dataset: Dataset, spec: Settings, asked: Settings
    ) -> Trial:
        # An engine's package counts only for the trials that run on it.
        modules = self._harness_modules | algorithm.installed_modules
        modules = modules.difference(*_ENGINE_MODULES.values())
        modules.update(_ENGINE_MODULES.get(spec["engine"], []))
        spec |= {"harness": self._harness_code, "packages": self._versions_of(frozenset(modules))}
        folder = self._folder / spec["measure"]
        name, _ = self._stored.current_name(fingerprint(spec), f"{folder}/*.json")
        if name not in self.trials:
            self.trials[name] = Trial(
                spec,
                folder / f"{name}.json",
                algorithm=algorithm.label,
                dataset=dataset.label,
                title=_title(algorithm, dataset, spec, asked),
                rows=asked.get("rows", 0),
                sample=asked.get("sample"),
                job_per=self._values.get("job_per", "trial"),
            )
        return self.trials[name]


def _cells(params: Settings) -> Settings:
    """An empty cell means that a parameter was not given, which is not the same as None."""
    return {column_of(name): "None" if value is None else value for name, value in params.items()}


def _evaluation(
    settings: Settings, algorithm: Algorithm, params: Settings, is_raw: bool
) -> Settings:
    """Which rows a trial fits and scores, and whether other values of k share its search."""
    seed = params.get("seed", 0) if "seeds" in settings or "protocol" in settings else 0
    protocol = None
    if "protocol" in settings:
        protocol = {"name": settings["protocol"], "seed": seed}
        if settings["protocol"] == "same_rows":
            protocol["most_rows"] = settings.get("most_rows", _MOST_ROWS)
        if is_raw:  # the ensemble recognises ids and clocks by their order
            protocol["keeps_row_order"] = True
    shares_search = (
        algorithm.sweeps_k
        and settings.get("measure") == "quality"
        and settings.get("protocol") != "adbench"
        and "k" in varying(settings.get("params", {}))
    )
    return {"seed": seed, "protocol": protocol, "shares_search": shares_search}


def _published(settings: Settings, algorithm: str, data: Data) -> Settings:
    column = settings.get("published", {}).get(algorithm)
    row = adbench_sets().get(data.spec.get("source", ""))
    if column and row and not data.spec["stand_in"]:
        return {"published_roc_auc": float(row[column]) / 100}
    return {}


def _title(algorithm: Algorithm, dataset: Dataset, spec: Settings, asked: Settings) -> str:
    taken = {*algorithm.taken(asked), *dataset.accepts, "seed"}
    shown = {name: value for name, value in asked.items() if name in taken}
    shown |= {"nodes": spec["nodes"]} if spec["nodes"] else {}
    shown |= {"repeat": spec["repeat"]} if spec["measure"] == "time" else {}
    details = [f"{name}={value}" for name, value in shown.items()]
    engine = "hadoop" if spec["runner"] == "hadoop" else spec["engine"]
    details += [engine] * (engine != "local")
    details += ["ADBench's split"] * ((spec["protocol"] or {}).get("name") == "adbench")
    return f"{algorithm.label} on {dataset.label}" + f" ({', '.join(details)})" * bool(details)
