"""Checks that the Java runtime can run the installed PySpark."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from outlierbench.errors import EngineError

SPARK_3_JAVA_ADVICE = (
    "Spark 3.5 does not run on Java 21 or newer: set JAVA_HOME to Java 17, or install Spark 4"
)


def require_java() -> str:
    """Return the path of the java executable that Spark would start."""
    home = os.environ.get("JAVA_HOME")
    if not (executable := shutil.which(Path(home, "bin", "java") if home else "java")):
        where = f"JAVA_HOME ({home})" if home else "the PATH"
        raise EngineError(f"Spark needs Java 17 or newer, and there is no java in {where}")
    return str(executable)


def check_java_version(spark_version: str) -> None:
    """Raise EngineError if Spark `spark_version` cannot run on the Java that it would start."""
    executable = require_java()
    output = subprocess.run([executable, "-version"], capture_output=True, text=True)
    # Java 8 reports version "1.8.0", and later releases "17.0.2" or "21".
    if not (match := re.search(r'version "(?:1\.)?(\d+)', output.stderr + output.stdout)):
        return
    java_version, is_spark_3 = int(match[1]), spark_version.startswith("3.")
    detected = f"{executable} is Java {java_version}"
    if is_spark_3 and java_version >= 21:
        raise EngineError(f"{detected}, and {SPARK_3_JAVA_ADVICE}")
    if not is_spark_3 and java_version < 17:
        raise EngineError(f"{detected}, and Spark {spark_version} needs Java 17 or newer")
