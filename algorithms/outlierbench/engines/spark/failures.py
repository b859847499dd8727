"""Spark's failures as one line that names the cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from outlierbench.engines.spark.java_runtime import SPARK_3_JAVA_ADVICE
from outlierbench.errors import EngineError, InputError

# Patterns in Spark's messages, and the limit of the environment that each one indicates.
_UNSUPPORTED_ENVIRONMENTS = {
    r"NOT_SUPPORTED_WITH_SERVERLESS|CONFIG_NOT_AVAILABLE": (
        "this Spark session forbids caching or changing settings, as Databricks serverless "
        "compute does, so it can only run score_frame of a fitted NeighborEnsemble: use classic "
        "compute, or fit on a pandas DataFrame"
    ),
    r"DirectByteBuffer\.<init>\(long, int\) not available": SPARK_3_JAVA_ADVICE,
}


@contextmanager
def plain_errors(situation: str = "Spark gave the job up") -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JError) as error:
        text = _message(error)
        if refusal := re.search(r"outlierbench\.errors\.InputError: (.*)", text):
            raise InputError(refusal[1]) from None
        for pattern, explanation in _UNSUPPORTED_ENVIRONMENTS.items():
            if match := re.search(f".*({pattern}).*", text):
                raise EngineError(f"{explanation}. Spark reported: {match[0]}") from error
        in_python = re.findall(r"(?m)^\w*Error: .*", text)
        cause = in_python[-1] if in_python else text.partition("\n")[0]
        if re.search(r"No module named|Cannot run program", cause):
            cause += ". Every worker needs the Python in PYSPARK_PYTHON, with outlierbench"
        raise EngineError(f"{situation}: {cause}") from error


def _message(error: Any) -> str:
    error = getattr(error, "java_exception", error)
    while "thrown in awaitResult" in str(error)[:100] and hasattr(error, "getCause"):
        error = error.getCause()
    return str(error).strip()
