"""The detectors as stages of a `pyspark.ml.Pipeline`.

A saved pipeline names each stage's class by its module, so they must stay in this one.
"""

import base64
from functools import partialmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

from pyspark import ml
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable

from outlierbench.detector import Detector
from outlierbench.detectors.db import DBOutlier
from outlierbench.detectors.ensemble.ensemble import NeighborEnsemble, load
from outlierbench.detectors.knn import KNN
from outlierbench.detectors.lof import LOF
from outlierbench.detectors.loop import LoOP
from outlierbench.engines.spark.caching import uncache
from outlierbench.errors import InputError
from outlierbench.spark_ml.private_writer import PrivateParamsWriter
from outlierbench.tables.preparation.spark_rows import SparkRows

__all__ = [
    "DBOutlierTransformer",
    "KNNTransformer",
    "LOFTransformer",
    "LoOPTransformer",
    "NeighborEnsembleEstimator",
    "NeighborEnsembleModel",
]

_CONVERTERS: dict[Any, Any] = {
    int: TypeConverters.toInt,
    float: TypeConverters.toFloat,
    str: TypeConverters.toString,
    list: TypeConverters.toListString,
}


def _param(name: str, meaning: str, kind: type = str) -> Any:
    return Param(Params._dummy(), name, meaning, _CONVERTERS[kind])


class _PipelineStage(Params, DefaultParamsReadable, DefaultParamsWritable):
    """It has a Param for each parameter of its detector, and a getter and setter for each Param."""

    inputCol = _param("inputCol", "the column to use, such as one of vectors")
    inputCols = _param("inputCols", "the columns to use; by default they are chosen", list)
    outputCol = _param("outputCol", "the added column of scores")
    outlierCol = _param("outlierCol", "the added column of flags")

    _added: ClassVar = {"outputCol": "score", "outlierCol": "outlier"}
    _detector_class: ClassVar[type[Detector]]
    _detector_defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        if "_detector_class" in vars(cls):
            detector = cls._detector_class()
            constraints = detector.parameter_constraints()
            cls._detector_defaults = {
                n: getattr(detector, n) for n in constraints.keys() - {"novelty"}
            }
            for name in cls._detector_defaults:
                setattr(cls, name, _param(name, constraints[name].meaning, constraints[name].kind))
        for name in [name for name in dir(cls) if isinstance(getattr(cls, name, None), Param)]:
            title = name[0].upper() + name[1:]
            setattr(cls, f"get{title}", partialmethod(cls._value_of, name))
            setattr(cls, f"set{title}", partialmethod(cls._set_value, name))

    def __init__(self, **params: Any) -> None:
        super().__init__()
        defaults = self._added | self._detector_defaults
        self._setDefault(**{name: value for name, value in defaults.items() if value is not None})
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        for name in params:
            if not isinstance(getattr(self, name, None), Param):
                known = ", ".join(param.name for param in self.params)
                raise InputError(f"{type(self).__name__} has no parameter {name}, but has {known}")
        return self._set(**params)

    def _value_of(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def _set_value(self, name: str, value: Any) -> Self:
        return self._set(**{name: value})

    def _new_detector(self) -> Any:
        return self._detector_class(**{n: self._value_of(n) for n in self._detector_defaults})

    def _columns(self) -> list[str] | str | None:
        one, several = self._value_of("inputCol"), self._value_of("inputCols")
        if one and several:
            raise InputError("give inputCol or inputCols, not both")
        return one or several

    def _names(self) -> Any:
        return tuple(map(self._value_of, self._added))


class _ExactTransformer(_PipelineStage, ml.Transformer):
    """Scores each DataFrame's rows among themselves, as `score_frame` does. It learns nothing."""

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self._cached_results: list[Any] = []  # shared with the copies that a Pipeline makes

    def unpersist(self) -> None:
        """Release the cached results of this stage, which a Pipeline does not return."""
        while self._cached_results:
            uncache(self._cached_results.pop())

    def _transform(self, dataset: Any) -> Any:
        result = self._new_detector().score_frame(dataset, self._columns(), names=self._names())
        self._cached_results.append(result)
        return result


class LOFTransformer(_ExactTransformer):
    """`LOF` of a DataFrame's rows among themselves."""

    _detector_class = LOF


class KNNTransformer(_ExactTransformer):
    """`KNN` of a DataFrame's rows among themselves."""

    _detector_class = KNN


class LoOPTransformer(_ExactTransformer):
    """`LoOP` of a DataFrame's rows among themselves."""

    _detector_class = LoOP


class DBOutlierTransformer(_ExactTransformer):
    """`DBOutlier` of a DataFrame's rows among themselves."""

    _detector_class = DBOutlier


class _EnsembleStage(_PipelineStage):
    reasonCol = _param("reasonCol", "the added column of the flagged rows' reasons")
    _added: ClassVar = _PipelineStage._added | {"reasonCol": "reason"}


class NeighborEnsembleModel(_EnsembleStage, ml.Model):
    """Scores any DataFrame with the fitted columns, each partition where it lies."""

    savedModel = _param("savedModel", "the file that NeighborEnsemble.save writes, in base 64")

    def explainParam(self, param: Any) -> str:
        """Without the saved model, which is long and holds rows of the user's."""
        if self._resolveParam(param).name == "savedModel":
            return f"savedModel: {self.savedModel.doc}"
        return super().explainParam(param)

    def write(self) -> PrivateParamsWriter:
        return PrivateParamsWriter(self)

    def toDetector(self) -> NeighborEnsemble:
        """The fitted detector, which also scores arrays and pandas DataFrames."""
        with TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(base64.b64decode(self.getOrDefault("savedModel")))
            return load(Path(folder, "model"))

    def _transform(self, dataset: Any) -> Any:
        return self.toDetector().score_frame(dataset, self._columns(), names=self._names())


class NeighborEnsembleEstimator(_EnsembleStage, ml.Estimator):
    """Fits `NeighborEnsemble`, the default detector, on a DataFrame as it comes."""

    _detector_class = NeighborEnsemble

    def _fit(self, dataset: Any) -> NeighborEnsembleModel:
        rows = SparkRows.of(dataset, self._columns(), reserved=self._names())
        with rows.freeze_rows() as frozen_rows, TemporaryDirectory() as folder:
            self._new_detector()._fit_on_workers(frozen_rows).save(Path(folder, "model"))
            saved = base64.b64encode(Path(folder, "model").read_bytes()).decode()
        return self._copyValues(NeighborEnsembleModel(savedModel=saved))
