"""Writes a dataset as a folder of parts: prepare.py SPEC OUTPUT [SOURCE]

If that fails, the folder has only the cause, and the dataset's trials are recorded as crashed.
"""

import hashlib
import json
import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from causes import logged_cause
from freshness import Freshness
from loading import dataset_script, get_raw_table_file, load_file
from open_file_state import flush_open_files
from opened_files import input_files, logging_opened_files
from outlierbench.errors import InputError
from outlierbench.system.files import atomic_output
from planning.fingerprints import dataset_sources
from user_imports import UserImports


def prepare(spec: dict[str, Any], output: Path, source: Path | None) -> None:
    with atomic_output(output) as draft:
        draft.mkdir()
        try:
            facts = _write_checked(spec, draft, source)
        except (Exception, SystemExit) as error:
            facts = {"error": f"preparing the data: {logged_cause(error)}"}
            for file in list(draft.iterdir()):
                file.unlink()
        (draft / "facts.json").write_text(json.dumps(facts | {"stand_in": spec["stand_in"]}))


def _write_checked(spec: dict[str, Any], folder: Path, source: Path | None) -> dict[str, Any]:
    freshness, script = Freshness(), dataset_script(spec["script"])
    freshness.expect_code(spec["script"], spec["code"], *dataset_sources(spec["script"]))
    freshness.expect_versions(spec["packages"])
    if source and "content" in spec:
        freshness.expect_content(source, spec["content"])
    sourced = {"source": source} if source or spec["stand_in"] else {}
    with TemporaryDirectory() as temporary:
        with logging_opened_files(log := Path(temporary, "opened")), UserImports(script).active():
            write = _write_raw_table if spec.get("is_raw") else _write_parts
            try:
                facts = write(load_file(script).parts(**sourced, **spec["params"]), folder)
            finally:
                flush_open_files()
        opened = input_files([log], spec["params"], [folder, *([source] if source else [])])
    return facts | {"data_opened": freshness.confirm(opened)}


def _write_raw_table(parts: Any, directory: Path) -> dict[str, Any]:
    [(table, labels)] = parts
    get_raw_table_file(directory).write_bytes(content := pickle.dumps(table))
    if labels is not None:
        np.save(directory / "labels.npy", labels)
    return {
        "rows": len(table),
        "columns": len(table.names),
        "data_sha256": hashlib.sha256(content).hexdigest(),
        "labelled": labels is not None,
    }


def _write_parts(parts: Any, folder: Path) -> dict[str, Any]:
    """One part is in memory at a time."""
    checksum, labels, count = hashlib.sha256(), [], 0
    for number, (rows, truth) in enumerate(parts):
        rows = np.ascontiguousarray(rows)
        if rows.ndim != 2 or (truth is not None and np.shape(truth) != (len(rows),)):
            raise InputError("a part must be a table, with one label for each row or None")
        np.save(folder / f"part-{number:05}.npy", rows)
        checksum.update(rows.data)
        labels.append(truth)
        count += len(rows)
    if not count:
        raise InputError("there are no rows")
    if labelled := all(truth is not None for truth in labels):
        np.save(folder / "labels.npy", np.concatenate(labels).astype(bool))
    facts = {"rows": count, "columns": rows.shape[1], "data_sha256": checksum.hexdigest()}
    return facts | {"labelled": labelled}


if __name__ == "__main__":
    prepare(json.loads(sys.argv[1]), Path(sys.argv[2]), next(map(Path, sys.argv[3:]), None))
