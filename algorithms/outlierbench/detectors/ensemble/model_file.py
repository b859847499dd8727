"""A saved model: a NumPy .npz archive of plain arrays, and of one JSON document.

Nothing in it is pickled. Whatever changes the meaning of these fields, or the scores that follow
from them, needs a new version and a reader for the earlier ones.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from outlierbench.detectors.ensemble.members import Scorer
from outlierbench.detectors.ensemble.model import Model
from outlierbench.detectors.ensemble.model_schema import (
    ENCODER_CLASSES,
    WHITENINGS,
    validate_arrays,
    validate_header,
)
from outlierbench.detectors.ensemble.scalings import Scalings
from outlierbench.detectors.ensemble.whitening import Whitening
from outlierbench.errors import InputError
from outlierbench.system.files import atomic_output
from outlierbench.tables.preparation.category_encoder import Categories
from outlierbench.tables.preparation.table_encoder import TableEncoder

FORMAT = "outlierbench model"
FORMAT_VERSION = 2  # which adds the Extremes encoder to version 1


def write_model(model: Model, parameters: dict[str, Any], path: Path) -> None:
    """Write the model with mode 0600, since it contains rows of the fitted table."""
    check_model_destination(path)
    encoder, scorer = model.encoder, model.scorer
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "parameters": parameters,
        "threshold": model.threshold,
        "names": list(encoder.names),
        "named": encoder.named,
        "encoders": [{"holds": each.holds, **asdict(each)} for each in encoder.encoders],
        "left_out": encoder.left_out,
    }
    arrays = asdict(scorer.scalings)
    for name in WHITENINGS:
        arrays |= {f"{name}_{part}": array for part, array in arrays.pop(name).items()}
    arrays |= {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "kept_values": model.kept_values,
        "drawn": scorer.drawn,
        "member_centres": scorer.centres,
        "member_spreads": scorer.spreads,
    }
    with atomic_output(path, owner_only=True) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def check_model_destination(path: Path) -> None:
    """Raise unless `path` is a new file, an empty one or a model of any format version."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no directory {path.parent}")
    if not path.exists() or (path.is_file() and (not path.stat().st_size or _is_model(path))):
        return
    raise InputError(
        f"will not replace {path}: it exists and is not a saved model. "
        "Remove it, or choose another path"
    )


def describe_contents(model: Model) -> str:
    """Return which of the fitted table's data the model's file contains."""
    encoder = model.encoder
    label_count = sum(len(each.labels) for each in encoder.encoders if isinstance(each, Categories))
    return (
        f"the values of {len(model.kept_values):,} rows in {len(encoder.encoders):,} column(s), "
        + (f"the names of {label_count:,} categories, " if label_count else "")
        + "and the columns' names"
    )


def read_model(path: Path) -> tuple[Model, dict[str, Any]]:
    """Return the model and the parameters of its fit. An InputError names any invalid field."""
    with _open_archive(path) as (header, archive):
        arrays = {name: np.asarray(archive[name]) for name in archive if name != "header"}
    if isinstance(version := header.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, from a later outlierbench: upgrade")
    try:
        validate_header(header)
        return _build_model(header, arrays), header["parameters"]
    except InputError as error:
        raise InputError(f"{path} is a damaged model: {error}") from error


@contextmanager
def _open_archive(path: Path) -> Iterator[tuple[dict[str, Any], NpzFile]]:
    """Yield a model's header and its lazily read arrays. Decoding errors become an InputError."""
    with path.open("rb") as file:
        try:
            archive: NpzFile = NpzFile(file, allow_pickle=False)
            header = json.loads(archive["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError(f"format is {header['format']!r}, expected {FORMAT!r}")
            yield header, archive
        except MemoryError:
            raise
        except Exception as error:  # NumPy, zipfile, zlib and json each have errors of their own
            raise InputError(f"{path} is not a saved model, or it is damaged") from error


def _is_model(path: Path) -> bool:
    with suppress(InputError), _open_archive(path):
        return True
    return False


def _build_model(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    encoders = [ENCODER_CLASSES[each.pop("holds")](**each) for each in header["encoders"]]
    encoder = TableEncoder(header["names"], header["named"], encoders, header["left_out"])
    validate_arrays(arrays, encoder)
    parts: dict[str, Any] = {f.name: arrays[f.name] for f in fields(Scalings) if f.name in arrays}
    parts |= {n: Whitening(arrays[f"{n}_mean"], arrays[f"{n}_matrix"]) for n in WHITENINGS}
    values, members = arrays["kept_values"], (arrays["member_centres"], arrays["member_spreads"])
    scorer = Scorer(Scalings(**parts), encoder.features(values), arrays["drawn"], *members)
    return Model(encoder, values, scorer, float(header["threshold"]))
