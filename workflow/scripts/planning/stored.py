"""What earlier runs left: which of it still holds, and which must be tried again."""

import json
import zlib
from functools import cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from planning.checking import Settings
from planning.fingerprints import fingerprint, opened_file_fingerprint

RAN_OUT = "timeout", "memory", "skipped"
CHECKSUM_KEY = "npz_checksum"
_REQUIRED_KEYS = {"format_version", "spec", "limits", "status"}
_MAX_ALWAYS_CHECKED_BYTES = 1 << 20


def read_record(file: Path) -> Settings:
    """Return the JSON object in `file`, or an empty dict if the file is missing or damaged."""
    try:
        record = json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def is_measured(record_file: Path) -> bool:
    """Return whether a trial's files are intact, and hold a result other than a crash."""
    record = read_record(record_file)
    if not record.keys() >= _REQUIRED_KEYS:
        return False
    if record["status"] == "ok":
        return "repeats" in record and _has_intact_arrays(record_file, record.get(CHECKSUM_KEY))
    return record["status"] in RAN_OUT


def compute_checksum(archive: ZipFile) -> str:
    """Hash each member's name, size and CRC-32 from the zip directory, without reading its data."""
    return fingerprint(sorted((m.filename, m.file_size, m.CRC) for m in archive.infolist()))


def _has_intact_arrays(record_file: Path, expected_checksum: str | None) -> bool:
    """Check the .npz file beside the record, which batch.py writes before the record.

    Reading gigabytes would slow every invocation, so a large file's CRCs are checked only if it
    was modified after the record. Opening the archive detects truncation at any size, and
    `expected_checksum` detects a valid archive of other arrays. It is None in the records of
    earlier releases.
    """
    array_file = record_file.with_suffix(".npz")
    try:
        file_status = array_file.stat()
        is_modified = file_status.st_mtime_ns > record_file.stat().st_mtime_ns
        needs_crc_check = is_modified or file_status.st_size <= _MAX_ALWAYS_CHECKED_BYTES
        with ZipFile(array_file) as archive:
            if expected_checksum not in (None, compute_checksum(archive)):
                return False
            has_arrays = {"scores.npy", "outliers.npy"} <= set(archive.namelist())
            return has_arrays and not (needs_crc_check and archive.testzip())
    except PermissionError:
        raise
    except (BadZipFile, OSError, EOFError, ValueError, RuntimeError, zlib.error):
        return False


class Stored:
    def __init__(self, limits: dict[str, float]) -> None:
        self._limits = limits
        self._fingerprint_now = cache(lambda file: opened_file_fingerprint(Path(file)))
        self._record = cache(self._summary)

    def current_name(self, name: str, pattern: str) -> tuple[str, Settings]:
        """The name under which a result is or will be stored, and what is known of it.

        An outdated result keeps its file, since undoing the change makes it right again.
        """
        while change := self._change_since(record := self._record(pattern.replace("*", name))):
            name = fingerprint([name, change])
        return name, record

    def _change_since(self, record: Settings) -> Settings:
        opened = [*record.get("opened", {}).items(), *record.get("data_opened", {}).items()]
        if any(self._fingerprint_now(file) != then for file, then in opened):
            return {file: self._fingerprint_now(file) for file, _ in opened}
        if record.get("status") in RAN_OUT and any(
            self._limits[name] > limit for name, limit in record.get("limits", {}).items()
        ):
            return self._limits
        return {}

    @staticmethod
    def _summary(file: str) -> Settings:
        return {key: value for key, value in read_record(Path(file)).items() if key != "repeats"}
