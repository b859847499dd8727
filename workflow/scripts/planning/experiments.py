"""The config's experiments, with their variations and the members that add themselves."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from loading import adbench_sets

from planning.checking import Settings, require_known


@dataclass
class Experiment:
    name: str
    place: str  # in the config, for messages
    settings: Settings
    stated: Settings  # a variation inherits the rest, which need not suit all that it runs
    algorithms: dict[str, str]  # each name in the table, with the algorithm that runs under it
    datasets: list[str]  # its own come first


def dataset_names(experiment: Settings) -> list[str]:
    """`adbench` stands for all of its datasets."""
    names = as_list(experiment["dataset"])
    each = (each for name in names for each in (adbench_sets() if name == "adbench" else [name]))
    return list(dict.fromkeys(each))


def as_list(value: Any) -> list[Any]:
    """In the config, one item may stand for a list of one."""
    return value if isinstance(value, list) else [value]


def swept(grids: Settings | list[Settings]) -> Iterator[Settings]:
    """Every combination of the listed values, for each grid."""
    for grid in as_list(grids):
        lists = map(as_list, grid.values())
        yield from (dict(zip(grid, values, strict=True)) for values in product(*lists))


def varying(grids: Settings | list[Settings]) -> list[str]:
    """The keys that take more than one value."""
    values = defaultdict(set)
    for point in swept(grids):
        for key, value in point.items():
            values[key].add(repr(value))
    return [key for key in values if len(values[key]) > 1]


def papers_by_experiment(config: Settings) -> dict[str, str]:
    """Includes the variations, even if they are switched off."""
    return {
        each: experiment["paper"]
        for name, experiment in config["experiments"].items()
        for each in [name, *(_varied_name(name, label) for label in experiment.get("vary", {}))]
    }


def experiments_of(config: Settings, variations: bool) -> Iterator[Experiment]:
    for name, base in config["experiments"].items():
        place = f"experiments.{name}"
        algorithms = [*base["algorithms"], *_added_to(name, "algorithms", config)]
        datasets = list(dict.fromkeys([*dataset_names(base), *_added_to(name, "datasets", config)]))
        yield Experiment(name, place, base, base, {each: each for each in algorithms}, datasets)
        for label, overrides in base.get("vary", {}).items() if variations else ():
            yield _variation(_varied_name(name, label), f"{place}.vary.{label}", base, overrides)


def _varied_name(name: str, label: str) -> str:
    return f"{name}: {label}"


def _added_to(experiment: str, section: str, config: Settings) -> Iterator[str]:
    for member, entry in config[section].items():
        for target in entry.get("add_to", []):
            require_known(f"{section}.{member}.add_to", target, config["experiments"])
            if target == experiment:
                yield member


def _variation(name: str, place: str, base: Settings, overrides: Settings) -> Experiment:
    settings = base | overrides
    settings["data"] = base.get("data", {}) | overrides.get("data", {})
    grids = product(*(as_list(each.get("params", {})) for each in (base, overrides)))
    settings["params"] = [grid | changes for grid, changes in grids]
    replacements = overrides.get("replace", {})
    for replaced in replacements:
        require_known(f"{place}.replace", replaced, settings["algorithms"])
    algorithms = {each: replacements.get(each, each) for each in settings["algorithms"]}
    return Experiment(name, place, settings, overrides, algorithms, dataset_names(settings))
