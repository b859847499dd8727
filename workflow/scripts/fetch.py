"""Fetches a real dataset, unpacks it and checks it: fetch.py NAME OUTPUT"""

import gzip
import hashlib
import os
import shutil
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

import requests
import urllib3
from loading import catalogue
from outlierbench.system.files import atomic_output
from requests.adapters import HTTPAdapter

_DAMAGE = OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error
# A 202 means that the file is not ready yet.
RETRY = urllib3.Retry(
    4, backoff_factor=1, status_forcelist=[202, 429, 500, 502, 503, 504], raise_on_status=False
)


class FetchError(Exception):
    pass


def fetch(entry: dict[str, Any], output: Path, mirror: str | None) -> None:
    addresses = [str(Path(mirror, entry["file"]))] if mirror else entry["addresses"]
    failures = []
    for address in addresses:
        try:
            with atomic_output(output) as draft:
                archive = Path(address) if mirror else draft.with_name("archive")
                answer = "a file" if mirror else _download(address, archive)
                size = archive.stat().st_size
                try:
                    _unpack(entry, archive, draft)
                except _DAMAGE as error:
                    raise FetchError(f"got {answer} of {size:,} bytes: {error}") from None
            return
        except (FetchError, OSError, urllib3.exceptions.HTTPError) as error:
            failures.append(f"  {address}: {error}")
    raise FetchError(
        "\n".join([f"Could not fetch {entry['file']}. Tried:", *failures])
        + f"\nPut a good copy of {entry['file']} in a folder, and set OUTLIERBENCH_MIRROR to it."
    )


def _download(address: str, archive: Path) -> str:
    """Returns a description of the answer."""
    with requests.Session() as session:
        for scheme in "http://", "https://":
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        headers = {"Accept-Encoding": "identity"}
        response = session.get(address, headers=headers, stream=True, timeout=60)
        with archive.open("wb") as file:
            shutil.copyfileobj(response.raw, file)
    kind = response.headers.get("Content-Type", "no content type")
    answer = f"HTTP {response.status_code} {response.reason} ({kind})"
    if response.status_code != requests.codes.ok:
        raise FetchError(f"got {answer} of {archive.stat().st_size:,} bytes")
    return answer


def _opened(entry: dict[str, Any], archive: Path) -> Any:
    if member := entry.get("member"):
        return zipfile.Path(archive, member).open("rb")
    return gzip.open(archive) if entry["file"].endswith(".gz") else archive.open("rb")


def _unpack(entry: dict[str, Any], archive: Path, draft: Path) -> None:
    if not archive.stat().st_size:
        raise ValueError("it is empty")
    with _opened(entry, archive) as content, draft.open("wb") as file:
        shutil.copyfileobj(content, file)
    if "archive_sha256" in entry and _compute_sha256(archive) == entry["archive_sha256"]:
        return
    if (checksum := _compute_sha256(draft)) != entry["sha256"]:
        raise ValueError(f"wrong checksum: SHA-256 is {checksum}, not {entry['sha256']}")


def _compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


if __name__ == "__main__":
    try:
        fetch(catalogue()[sys.argv[1]], Path(sys.argv[2]), os.environ.get("OUTLIERBENCH_MIRROR"))
    except FetchError as error:
        sys.exit(str(error))
