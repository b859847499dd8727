"""The command line's options. Those of a method follow from its detector's constraints."""

import argparse
import pkgutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from outlierbench import METHODS
from outlierbench.errors import InputError
from outlierbench.system.addresses import path_or_address

_DEFAULT_METHOD = "ensemble"
# --method is taken, so a detector's own `method` parameter is given after its name.
_VARIANTS = ["knn-mean"]
_HINT = (
    "The method's parameters are options too, spelled as in Python: for example --top 50, "
    "--contamination 0.01, --nodes 2, or -k 10 for lof. To list them, use --method NAME --help."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"outlierbench: {message} (see {self.prog} --help)\n")


def parse_arguments(argv: Sequence[str]) -> tuple[argparse.Namespace, Any]:
    """The arguments of `detect`, and the detector with the parameters that they give."""
    parser = _Parser(
        prog="outlierbench", description="Exact outlier detection, and four papers reproduced."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "reproduce", help="run the papers' workflow in this folder; takes snakemake's arguments"
    )
    detect = commands.add_parser("detect", help="score the rows of a table", allow_abbrev=False)
    _add_general_options(detect)
    # Importing a detector takes a second, so a plain --help is answered before that.
    first_pass = _Parser("outlierbench detect", add_help=False, allow_abbrev=False)
    first_pass.add_argument("--method", choices=_method_names())
    method = first_pass.parse_known_args(argv)[0].method
    if argv[:1] != ["detect"] or (method is None and {"-h", "--help"} & {*argv}):
        detect.epilog = _HINT
        parser.parse_args(argv)
    hint = "" if method else "; for LOF, give --method lof"
    method = method or _DEFAULT_METHOD
    detector = _detector(method)
    _add_parameters(detect.add_argument_group(f"parameters of {method}").add_argument, detector)
    arguments, unknown = parser.parse_known_args(argv)
    if flags := [word.partition("=")[0] for word in unknown if word.startswith("-")]:
        raise InputError(
            f"--method {method} takes no {flags[0]} (see --method {method} --help){hint}"
        )
    if unknown:
        detect.error(f"unrecognized arguments: {' '.join(unknown)}")
    return arguments, _with_parameters(detector, arguments)


def _method_names() -> list[str]:
    return sorted([*METHODS, *_VARIANTS])


def _detector(method: str) -> Any:
    if method not in _VARIANTS:
        return pkgutil.resolve_name(METHODS[method])()
    name, _, variant = method.rpartition("-")
    return _detector(name).set_params(method=variant)


def _options_of(detector: Any) -> dict[str, Any]:
    """The constraints of the parameters that are options."""
    constraints = detector.parameter_constraints()
    return {name: each for name, each in constraints.items() if name not in ("method", "novelty")}


def _flags(name: str) -> list[str]:
    return [f"-{name}", f"--{name}"] if len(name) == 1 else [f"--{name.replace('_', '-')}"]


def _add_parameters(add: Callable[..., object], detector: Any) -> None:
    for name, constraint in sorted(_options_of(detector).items()):
        default = getattr(detector, name) if constraint.has_useful_default else None
        text = constraint.meaning + (f": {constraint.allowed}" if constraint.kind is str else "")
        text += "" if default is None else f" (default: {default})"
        add(
            *_flags(name),
            dest=f"parameter_{name}",
            metavar=name.upper(),
            type=constraint.kind,
            help=text.replace("%", "%%"),
        )


def _with_parameters(detector: Any, arguments: argparse.Namespace) -> Any:
    given = {}
    for name, constraint in _options_of(detector).items():
        if (value := getattr(arguments, f"parameter_{name}")) is not None:
            given[name] = value
        elif not constraint.has_useful_default:
            needed = f"{_flags(name)[0]}, {constraint.meaning}"
            raise InputError(f"--method {arguments.method} needs {needed}")
    if len(rules := sorted(given.keys() & {"theta", "contamination", "top"})) > 1:
        raise InputError(f"give --{rules[0]} or --{rules[1]}, not both")
    if (arguments.model or arguments.save_model) and not hasattr(detector, "save"):
        raise InputError(f"only --method {_DEFAULT_METHOD} has models that can be saved")
    if arguments.categories and not hasattr(detector, "explain"):
        raise InputError(f"only --method {_DEFAULT_METHOD} uses --categories")
    if arguments.model and (fixed := sorted(given.keys() - {"nodes"})):
        raise InputError(f"{_flags(fixed[0])[0]} belongs to the fit, and a --model keeps its own")
    detector.set_params(**given).check_parameters()
    return detector


def _local_path(text: str) -> Path:
    if not isinstance(path := path_or_address(text), Path):
        raise argparse.ArgumentTypeError(f"this must be a file on this machine, not {text}")
    return path


def _add_general_options(detect: argparse.ArgumentParser) -> None:
    add = detect.add_argument
    add(
        "file",
        type=path_or_address,
        help="CSV, TSV or spaced text (also .gz, or - for standard input), Parquet, .xlsx, .arff, "
        ".mat, .npy or .npz. On Spark or Hadoop, it and the output may be addresses, as in hdfs://",
    )
    add(
        "-o",
        "--output",
        type=path_or_address,
        help="write the scores, flags, ranks and reasons to this .csv, .csv.gz or .parquet",
    )
    add(
        "--plot",
        type=_local_path,
        metavar="FILE",
        help="draw the scores and a projection to this .png, .pdf or .svg",
    )
    add("--method", choices=_method_names(), default=_DEFAULT_METHOD, help="default: %(default)s")
    model = detect.add_mutually_exclusive_group().add_argument
    model(
        "--save-model", type=_local_path, metavar="FILE", help="keep the fit, to score later files"
    )
    model("--model", type=_local_path, metavar="FILE", help="score against this saved fit")
    add("--engine", choices=["local", "spark", "mrjob"], default="local", help="default: local")
    add("--master", help="a Spark cluster: spark://HOST:PORT, yarn, or sc://HOST for Spark Connect")
    add("--runner", choices=["inline", "local", "spark", "hadoop"], help="mrjob's runner")

    add = detect.add_argument_group("columns").add_argument
    for name, meaning in {
        "columns": "use these and no others, even if they look like ids",
        "ignore": "leave these out",
        "keep": "copy these to the output",
        "categories": "for the ensemble: these hold categories, even if they are numbers",
    }.items():
        add(f"--{name}", type=_names, action="extend", default=[], metavar="A,B", help=meaning)
    add("--scale", default="none", help="for methods but the ensemble: none, standard or minmax")
    add("--label", metavar="COLUMN", help="the true outliers, to measure the scores against")
    repeatable: dict[str, Any] = {"action": "append", "default": [], "metavar": "VALUE"}
    add(
        "--positive", **repeatable, help="a label of outliers other than 1, true or yes; repeatable"
    )
    add(
        "--negative",
        **repeatable,
        help="a label of inliers, and all others are outliers; repeatable",
    )

    add = detect.add_argument_group("text files and sheets, where they are ambiguous").add_argument
    add("--delimiter", type=_delimiter, help="a character, tab or space")
    add("--decimal", choices=[".", ","], default=".", metavar="MARK", help=". (default) or ,")
    either = argparse.BooleanOptionalAction
    add("--quotes", action=either, help="whether quotes enclose cells, or are ordinary text")
    add(
        "--comments",
        action=either,
        help="whether all lines that start with # are comments, or none",
    )
    add("--header", action=either, help="whether the first row has names")
    add(
        "--header-rows",
        type=_count_from(1),
        default=1,
        metavar="ROWS",
        help="2 if a row of units follows the names",
    )
    add("--skip", type=_count_from(0), default=0, metavar="LINES", help="lines to skip at the top")
    add("--last-row", choices=["data", "total"], help="what a last row that adds up is")
    add("--encoding", default="utf-8", help="default: utf-8")
    add("--sheet", metavar="NAME", help="the sheet of a workbook; default: the first with numbers")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _delimiter(text: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError("must be tab, space or one character, and not a quote")
    return delimiter


def _count_from(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} up")
        return int(text)

    return count
