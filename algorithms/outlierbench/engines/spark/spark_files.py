"""Files at any address that Spark can read, through Spark."""

from pathlib import Path
from typing import Any

from pyarrow import parquet
from pyspark.errors import AnalysisException

from outlierbench.engines.spark.column_types import exact_timestamps, spark_changes
from outlierbench.engines.spark.failures import plain_errors
from outlierbench.engines.spark.versions import from_arrow, is_connect
from outlierbench.errors import EngineError, InputError
from outlierbench.system.addresses import Address, without_wildcards
from outlierbench.system.threads import in_parallel


class SparkFiles:
    def __init__(self, session: Any) -> None:
        self._session = session

    def exists(self, address: Address) -> bool:
        return self._matches_glob(without_wildcards(address), address)

    def has_match(self, directories: list[str], pattern: str) -> bool:
        """Whether the glob `pattern` matches a path below any of the `directories`."""
        return any(
            self._matches_glob(f"{without_wildcards(directory)}/{pattern}", directory)
            for directory in directories
        )

    def _matches_glob(self, glob: str, address: Address | str) -> bool:
        with plain_errors(f"cannot reach {address}"):
            try:
                return bool(self._load_globs([glob]).columns)
            except AnalysisException as error:
                if "PATH_NOT_FOUND" not in str(error):
                    raise
                return False

    def listed(self, address: Address) -> list[str]:
        """The addresses of a file, or of those in a folder that are not hidden, in order."""
        with plain_errors(f"cannot read {address}"):
            return sorted(row.path for row in self._files(address).select("path").collect())

    def is_file(self, address: Address) -> bool:
        files = self.listed(address)
        return [Address(file).parts for file in files] == [address.parts]

    def parquet_footers(self, files: list[str]) -> list[bytes]:
        """A Parquet file ends with its metadata, the metadata's length, and four letters."""
        with plain_errors(f"cannot read {files[0]}"):
            if not is_connect(self._session):
                return in_parallel(self._footer, files)
            # A client can only have the workers read each file whole.
            digits = ", ".join(f"hex(substring(content, {place}, 1))" for place in (-5, -6, -7, -8))
            size = f"least(length(content), bigint(conv(concat({digits}), 16, 10)) + 8)"
            found = self._files(*files).selectExpr("path", f"substring(content, -int({size}))")
            return [bytes(footer) for _, footer in sorted(found.collect())]

    def _footer(self, file: str) -> bytes:
        system, path = self._on_hadoop(file)
        size, stream = system.getFileStatus(path).getLen(), system.open(path)

        def last(count: int) -> bytes:
            stream.seek(max(0, size - count))
            return bytes(self._session._jvm.org.apache.commons.io.IOUtils.toByteArray(stream))

        try:
            ending = last(8)
            is_parquet = ending.endswith(b"PAR1")
            return last(int.from_bytes(ending[:4], "little") + 8) if is_parquet else ending
        finally:
            stream.close()

    def _on_hadoop(self, address: str) -> tuple[Any, Any]:
        """The JVM's file system and path."""
        path = self._session._jvm.org.apache.hadoop.fs.Path(address)
        return path.getFileSystem(self._session._jsparkSession.sessionState().newHadoopConf()), path

    def create_private_directory(self, url: str) -> None:
        """Create the directory with mode 0700, and any missing parents with the default mode."""
        with plain_errors(f"cannot write {url}"):
            file_system, path = self._on_hadoop(url)
            permission = self._session._jvm.org.apache.hadoop.fs.permission.FsPermission("700")
            file_system.mkdirs(file_system.makeQualified(path).getParent())
            file_system.mkdirs(path, permission)

    def download(self, address: Address, path: Path) -> None:
        with plain_errors(f"cannot read {address}"):
            for file, content in self._files(address).select("path", "content").toLocalIterator():
                target = path.joinpath(*Address(file).parts[len(address.parts) :])
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)

    def upload(self, path: Path, address: Address) -> None:
        """Only Parquet, which becomes a folder, as all that Spark writes does."""
        with plain_errors(f"cannot write {address}"):
            if is_connect(self._session):  # whose client cannot copy a file
                table = parquet.read_table(path)
                if name := next((f.name for f in table.schema if spark_changes(f.type)), None):
                    raise InputError(f"Spark Connect would change {name!r}: write to a plain path")
                with exact_timestamps(self._session):
                    from_arrow(self._session, table).write.parquet(str(address))
                return
            system, draft = self._on_hadoop(f"{address}/_partial")
            system.copyFromLocalFile(self._on_hadoop(f"file://{path}")[1], draft)
            if not system.rename(draft, self._on_hadoop(f"{address}/part-00000.parquet")[1]):
                raise EngineError(f"cannot write {address}")

    def _files(self, *addresses: str | Address) -> Any:
        return self._load_globs(list(map(without_wildcards, addresses)))

    def _load_globs(self, globs: list[str]) -> Any:
        reader = self._session.read.format("binaryFile").option("recursiveFileLookup", True)
        return reader.load(globs)
