"""outlierbench detect"""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

import outlierbench
from outlierbench.cli.at_addresses import checked_files, has_address, with_local_copies
from outlierbench.cli.summary import TOP_ROWS, Outcome, Plotted, print_summary
from outlierbench.engines import Engine, MRJobEngine, SparkEngine, as_engine
from outlierbench.errors import InputError
from outlierbench.neighbors.compiling import compile_once
from outlierbench.system.addresses import Address
from outlierbench.system.threads import track_progress
from outlierbench.tables.columns import Choice, printable
from outlierbench.tables.formats import PARQUET_ENDINGS, is_parquet, read_table
from outlierbench.tables.labels import true_outliers
from outlierbench.tables.output import ENDINGS, scored_table, with_numbers, write_table
from outlierbench.tables.scaling import SCALE, scaled
from outlierbench.tables.selection import body_of, select
from outlierbench.tables.text import TextOptions


def detect(arguments: Namespace, detector: Any) -> None:
    SCALE.checked("scale", arguments.scale)
    if arguments.positive and arguments.negative:
        raise InputError("give --positive or --negative, not both")
    if (arguments.positive or arguments.negative) and not arguments.label:
        raise InputError("--positive and --negative need a --label")
    engine = _engine(arguments, detector.nodes)
    _check_outputs(arguments)
    if arguments.model:
        detector = outlierbench.load(arguments.model).set_params(nodes=detector.nodes)
    detector.set_params(engine=engine)
    choice = Choice(*(getattr(arguments, name) for name in Choice._fields))
    outcome = _detect_on_engine(detector, arguments, choice)
    if arguments.save_model:
        outcome = outcome._replace(
            remarks=[*outcome.remarks, _save_model(detector, arguments.save_model)]
        )
    if arguments.plot:
        from outlierbench.cli.score_plot import draw

        draw(outcome, arguments.plot)
    if arguments.model:
        print_summary(outcome, f"The model {printable(str(arguments.model))}", {})
    else:
        print_summary(outcome, arguments.method, detector.get_params())


def _save_model(detector: Any, path: Path) -> str:
    """Save the fitted detector, and return the summary's line about the file."""
    from outlierbench.detectors.ensemble.model_file import describe_contents

    detector.save(path)
    return (
        f"Saved the model to {printable(str(path))}, readable by its owner only. "
        f"It holds {describe_contents(detector._fitted_)}."
    )


def _detect_on_engine(detector: Any, arguments: Namespace, choice: Choice) -> Outcome:
    with ExitStack() as stack:
        files = None
        if has_address(arguments):
            files = checked_files(stack.enter_context(detector.engine), arguments)
        remarks = []
        if _workers_can_read(detector, arguments, files):
            stack.enter_context(detector.engine)
            from outlierbench.cli.on_spark import detect_on_spark
            from outlierbench.tables.spark_parquet import BeyondSpark

            if not _gives_reasons(detector):
                _compile()
            try:
                return detect_on_spark(detector, arguments, choice)
            except BeyondSpark as error:
                remarks.append(f"This machine read the rows, because {error}.")
        elif arguments.model and arguments.engine != "local" and not files:
            raise InputError("--model scores on this machine, or on Spark with Parquet in and out")
        if files:
            arguments = stack.enter_context(with_local_copies(files, arguments))
        outcome = _detect_here(detector, arguments, choice)
    return outcome._replace(remarks=[*outcome.remarks, *remarks])


def _workers_can_read(detector: Any, arguments: Namespace, files: Any) -> bool:
    source, output = arguments.file, arguments.output
    is_able = hasattr(detector, "score_frame") and not getattr(detector, "needs_one_machine", False)
    if arguments.engine != "spark" or not is_able:
        return False
    if isinstance(source, Address):
        return source.name.lower().endswith(PARQUET_ENDINGS) or not files.is_file(source)
    return is_parquet(source) and (not isinstance(output, Path) or is_parquet(output))


def _engine(arguments: Namespace, nodes: int | None) -> Engine:
    for option, engine in ("master", "spark"), ("runner", "mrjob"):
        if getattr(arguments, option) and arguments.engine != engine:
            raise InputError(f"--{option} needs --engine {engine}")
    if arguments.master:
        return SparkEngine(nodes, arguments.master)
    if arguments.runner:
        return MRJobEngine(nodes, arguments.runner)
    return as_engine(arguments.engine, nodes)


def _check_outputs(arguments: Namespace) -> None:
    """This comes before the work, so that none is wasted."""
    source = None
    if str(arguments.file) == "-":
        source = os.fstat(0)
    elif isinstance(arguments.file, Path):
        if not arguments.file.exists():
            raise InputError(f"there is no file {arguments.file}")
        source = arguments.file.stat()
    outputs = [(arguments.output, ENDINGS), (arguments.plot, (".png", ".pdf", ".svg"))]
    taken = [arguments.model.resolve()] if arguments.model else []
    for path, endings in [*outputs, (arguments.save_model, ("",))]:
        if not isinstance(path, Path):
            continue
        if (real := path.resolve()) in taken:
            raise InputError(f"will not write {path}: another option names it too")
        taken.append(real)
        if source and any(
            each.exists() and os.path.samestat(each.stat(), source)
            for each in (real, *real.parents)
        ):
            raise InputError(f"will not write {path}: it is the input, or inside it")
        if not path.name.lower().endswith(endings):
            raise InputError(f"{path} must end in {' or '.join(endings)}")
        if path.is_dir():
            raise InputError(f"{path} is a folder: remove it, or choose another name")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: its folder is missing or read-only")
    if arguments.save_model:
        from outlierbench.detectors.ensemble.model_file import check_model_destination

        check_model_destination(arguments.save_model)


def _compile() -> None:
    compile_once(lambda: print("Compiling for this processor; this happens once.", file=sys.stderr))


def _progress_bar(items: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, delay=0.5, unit="part")


def _detect_here(detector: Any, arguments: Namespace, choice: Choice) -> Outcome:
    as_text = choice.as_text
    if arguments.model:
        from outlierbench.cli.raw_tables import columns_of_labels

        as_text += columns_of_labels(detector)
    given: Any = vars(arguments) | {"as_text": as_text}
    source = read_table(arguments.file, TextOptions(*map(given.__getitem__, TextOptions._fields)))
    body = body_of(source, choice)
    remarks = [*source.remarks, *([body.lines.describe()] if body.lines else [])]
    del source
    choice.candidates(body.table.column_names)  # checks the names
    truth = true_outliers(body.table[choice.label], choice) if choice.label else None
    kept, is_text = body.table.select(list(dict.fromkeys(choice.keep))), bool(body.lines)
    with track_progress(_progress_bar if sys.stderr.isatty() else None):
        if _gives_reasons(detector):
            from outlierbench.cli.raw_tables import findings

            found, description, plotted = findings(detector, body, arguments, choice)
        else:
            rows, columns = select(body, choice)
            del body
            rows = scaled(rows, arguments.scale)
            _compile()
            detector.fit(rows)
            found = {"score": detector.scores_, "outlier": detector.outliers_}
            description = columns.describe()
            plotted = Plotted(columns.features, rows, *found.values())
    if is_text and arguments.output and is_parquet(arguments.output):
        kept = with_numbers(kept, arguments.decimal, choice.categories)
    table, scores = scored_table(found, kept), found["score"]
    if arguments.output:
        write_table(table, arguments.output)
    flagged = np.flatnonzero(found["outlier"])
    top = table.take(flagged[np.argsort(-scores[flagged], kind="stable")[:TOP_ROWS]])
    counts = len(table), len(flagged)
    return Outcome(*counts, top, description, remarks, scores, truth, plotted, "reason" in found)


def _gives_reasons(detector: Any) -> bool:
    return hasattr(detector, "explain")
