"""outlierbench detect with its input or output at an address, such as hdfs://host/data.csv."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

from outlierbench.engines import Engine
from outlierbench.errors import InputError
from outlierbench.system.addresses import Address, ClusterFiles, without_wildcards
from outlierbench.tables.formats import PARQUET_ENDINGS
from outlierbench.tables.output import ENDINGS
from outlierbench.tables.versioned_tables import refuse_remote_versioned_table


def has_address(arguments: Namespace) -> bool:
    return isinstance(arguments.file, Address) or isinstance(arguments.output, Address)


def checked_files(engine: Engine, arguments: Namespace) -> ClusterFiles:
    """What reaches the addresses. They are checked before the work, so that none is wasted."""
    source, output = arguments.file, arguments.output
    if not (files := engine.files()):
        address = source if isinstance(source, Address) else output
        raise InputError(f"{address} needs --engine spark, or --engine mrjob --runner hadoop")
    if isinstance(source, Address) and not files.exists(source):
        raise InputError(f"there is no file {source}")
    if isinstance(output, Address):
        endings = PARQUET_ENDINGS if arguments.engine == "spark" else ENDINGS
        if not output.name.lower().endswith(endings):
            raise InputError(f"{output} must end in {' or '.join(endings)}")
        if without_wildcards(output) != str(output):
            raise InputError(f"will not write {output}: Hadoop takes its name for a pattern")
        if str(output).startswith(f"{str(source).rstrip('/')}/"):
            raise InputError(f"will not write {output}: it is inside the input")
        if files.exists(output):
            raise InputError(f"{output} exists: remove it first")
    # Spark skips hidden files, so a copy of the directory would lack a table format's markers.
    if isinstance(source, Address) and arguments.engine == "spark":
        refuse_remote_versioned_table(files, source)
    return files


@contextmanager
def with_local_copies(files: ClusterFiles, arguments: Namespace) -> Iterator[Namespace]:
    """Arguments with files of this machine in place of the addresses."""
    local = copy(arguments)
    with TemporaryDirectory() as inputs, TemporaryDirectory() as outputs:
        if isinstance(arguments.file, Address):
            local.file = Path(inputs, arguments.file.name)
            files.download(arguments.file, local.file)
        if isinstance(arguments.output, Address):
            local.output = Path(outputs, arguments.output.name)
        yield local
        if isinstance(arguments.output, Address):
            files.upload(local.output, arguments.output)
