"""The figures that a run draws, checked against the columns that its tables will have."""

from copy import deepcopy

from snakemake.utils import update_config

from planning.checking import ConfigError, Settings, require_known
from planning.experiments import papers_by_experiment
from planning.typography import check_fonts, check_maths
from results import LABELS, better_of

ALGORITHM_STYLE_KEYS = "label", "color", "marker"
_NEEDED = {"lines": ["x", "y"], "scatter": ["x", "y"], "table": ["by", "y"], "timeline": []}
_NEEDED |= {"scores": ["y"], "ranks": ["y"], "tradeoff": ["x", "y"], "published": ["y"]}
_NOT_FOR_PANELS = "panels", "heading", "caption", "labels", "style"


def panels_of(figure: Settings) -> list[Settings]:
    shared = {key: value for key, value in figure.items() if key not in _NOT_FOR_PANELS}
    return [shared | panel for panel in figure.get("panels", [{}])]


def drawing(config: Settings, figure: Settings) -> Settings:
    """All that a plot needs besides the tables."""
    styles = {
        algorithm: {key: entry[key] for key in ALGORITHM_STYLE_KEYS if key in entry}
        for algorithm, entry in config["algorithms"].items()
    }
    for algorithm, label in figure.get("labels", {}).items():
        styles[algorithm]["label"] = label
    style = deepcopy(config.get("style", {}))
    update_config(style, figure.get("style", {}))
    spec = {"panels": panels_of(figure), "styles": styles, "style": style}
    texts = {key: figure[key] for key in ("heading", "caption") if key in figure}
    return spec | texts | {"endings": _endings(figure, style)}


def _endings(figure: Settings, style: Settings) -> list[str]:
    """Those of the figure's files. The first is the one to look at."""
    kind = figure.get("kind")
    if kind in ("scores", "published"):
        return ["html", "tex", "csv"]
    text = ["html", "tex"] if kind in ("table", "ranks") else []
    caption = ["caption.txt", "caption.tex"] if style.get("footnote") == "caption" else []
    return ["png", "pdf", "csv", *text, *caption]


def drawn_figures(config: Settings, columns: dict[str, set[str]]) -> dict[str, Settings]:
    """`columns` are by experiment. A figure is left out if one of its experiments has no points."""
    papers, drawn = papers_by_experiment(config), {}
    check_fonts("style", config.get("style", {}))
    for name, algorithm in config["algorithms"].items():
        check_maths(f"algorithms.{name}", algorithm, ["label"])
    for name, figure in config["figures"].items():
        check_fonts(f"figures.{name}.style", figure.get("style", {}))
        check_maths(f"figures.{name}", figure, ["caption"])
        for algorithm in (labels := figure.get("labels", {})):
            require_known(f"figures.{name}.labels", algorithm, config["algorithms"])
            check_maths(f"figures.{name}.labels", labels, [algorithm])
        panels = panels_of(figure)
        for panel in panels:
            _check_panel(f"figures.{name}", panel, papers, columns)
        if all(panel["experiment"] in columns for panel in panels):
            drawn[name] = figure
    return drawn


def _check_panel(
    place: str, panel: Settings, papers: dict[str, str], columns: dict[str, set[str]]
) -> None:
    for key in ["experiment", *_NEEDED[panel.get("kind", "lines")]]:
        if key not in panel:
            raise ConfigError(place, f"'{key}' is missing")
    _check_axes(place, panel)
    experiment = panel["experiment"]
    require_known(f"{place}.experiment", experiment, papers)
    require_known(f"{place}.paper", panel["paper"], [papers[experiment]])
    if experiment in columns:
        named = [panel[key] for key in ("x", "y", "series", "baseline") if key in panel]
        for column in [*named, *panel.get("by", []), *panel.get("where", {})]:
            require_known(place, column, {*LABELS, *columns[experiment]})
    if panel.get("kind") in ("scores", "ranks") and not better_of(panel):
        raise ConfigError(place, f"for {panel['y']}, say `better: higher` or `better: lower`")


def _check_axes(place: str, panel: Settings) -> None:
    check_maths(place, panel, ["xlabel", "ylabel"])
    for axis in "xy":
        limits = [limit for limit in panel.get(f"{axis}lim", []) if limit is not None]
        if len(set(limits)) < len(limits):
            raise ConfigError(f"{place}.{axis}lim", "the two limits must differ")
        if axis in panel.get("log", "") and min(limits, default=1) <= 0:
            raise ConfigError(f"{place}.{axis}lim", "a logarithmic axis needs limits above 0")
