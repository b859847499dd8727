"""Hashes of content and of code, by which a dataset or a trial is known."""

import hashlib
import json
from pathlib import Path
from typing import Any

from loading import SCRIPTS, dataset_script
from user_imports import python_path

from planning.sources import Sources


def fingerprint(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def files_in(path: Path) -> list[Path]:
    return sorted(filter(Path.is_file, path.rglob("*") if path.is_dir() else [path]))


def file_fingerprint(path: Path) -> str:
    """Of a file, or of a folder's files. Names count: they tell a format or a partition's value."""
    digests = {}
    for each in files_in(path):
        with each.open("rb") as file:
            name = each.relative_to(path).as_posix() if path.is_dir() else "".join(each.suffixes)
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return fingerprint(digests)


def code_fingerprint(*sources: Sources) -> str:
    return fingerprint([each.digests for each in sources])


def opened_file_fingerprint(path: Path) -> str:
    """Of a file that was found only while a job ran. PYTHONPATH may be how a module was found."""
    if path.suffix == ".py" and path.is_file():
        return fingerprint([Sources(path).digests, python_path()])
    return file_fingerprint(path)


def harness_sources() -> Sources:
    return Sources(SCRIPTS / "trials" / "worker.py")


def algorithm_sources(class_name: str, file: str | None) -> Sources:
    return Sources(Path(file) if file else class_name)


def dataset_sources(script: str) -> list[Sources]:
    return [Sources(dataset_script(script)), Sources(SCRIPTS / "prepare.py")]
