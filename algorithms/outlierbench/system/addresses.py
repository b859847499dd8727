"""Files on a cluster's file system, such as hdfs://host/data.parquet."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Protocol


@dataclass(frozen=True)
class Address:
    """A Path would turn its // into /."""

    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def parts(self) -> tuple[str, ...]:
        """The names after the host, which are the same however that is spelled."""
        return PurePosixPath("/", re.sub(r"^[^:]+:(//[^/]*)?/*", "", self.text)).parts

    @property
    def name(self) -> str:
        return self.parts[-1]


def path_or_address(text: str) -> Path | Address:
    return Address(text) if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text) else Path(text)


def without_wildcards(address: str | Address) -> str:
    """Hadoop and Spark would take [ or * in a name for a pattern."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", str(address))


class ClusterFiles(Protocol):
    def exists(self, address: Address) -> bool: ...

    def download(self, address: Address, path: Path) -> None:
        """Copies a file or a folder."""

    def upload(self, path: Path, address: Address) -> None: ...
