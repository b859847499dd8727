"""Saves a pipeline stage that holds fitted rows."""

from pyspark.ml.util import DefaultParamsWriter

from outlierbench.engines.spark.spark_files import SparkFiles
from outlierbench.engines.spark.versions import is_connect


class PrivateParamsWriter(DefaultParamsWriter):
    """Writes into a directory of mode 0700. A Spark Connect client cannot set permissions."""

    def saveImpl(self, path: str) -> None:
        if not is_connect(self.sparkSession):
            SparkFiles(self.sparkSession).create_private_directory(path)
        super().saveImpl(path)
