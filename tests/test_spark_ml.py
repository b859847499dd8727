"""The detectors as stages of a Spark ML pipeline give what they give on one machine."""

import numpy as np
import pandas as pd
import pytest
from outlierbench import KNN, LOF, DBOutlier, LoOP, NeighborEnsemble
from outlierbench.engines.spark.versions import to_arrow
from outlierbench.errors import InputError
from outlierbench.spark_ml import (
    DBOutlierTransformer,
    KNNTransformer,
    LOFTransformer,
    LoOPTransformer,
    NeighborEnsembleEstimator,
)
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from reference import assert_same

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "unused"])
TABLE["colour"] = rng.choice(["red", "green"], len(TABLE))
TABLE.loc[[7, 350], "a"] = 30.0


def as_frame(spark, table):
    return spark.createDataFrame(table.to_numpy().tolist(), list(table)).coalesce(1)


def test_a_saved_pipeline_scores_new_rows(spark, tmp_path):
    used, old, new = ["a", "b", "colour"], TABLE[:300], TABLE[300:]
    stages = [
        VectorAssembler(inputCols=["a", "b"], outputCol="features"),
        NeighborEnsembleEstimator(inputCols=used, top=2, seed=3).setReasonCol("why"),
        LOFTransformer(inputCol="features", outputCol="lof.10", outlierCol="far", k=10, nodes=2),
    ]
    Pipeline(stages=stages).fit(as_frame(spark, old)).save(str(tmp_path / "pipeline"))
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    found = to_arrow(loaded.transform(as_frame(spark, new)).drop("features")).to_pandas()

    assert list(found) == [*TABLE, "score", "outlier", "why", "lof.10", "far"]
    expected = NeighborEnsemble(top=2, seed=3).fit(old[used]).explain(new[used])
    assert_same(found.score, expected.score)
    assert found.why.dropna().tolist() == expected.reason[expected.outlier].tolist() != []
    assert_same(loaded.stages[1].toDetector().score_new(new[used]), expected.score)
    assert len(loaded.stages[1].explainParams()) < 1000
    [model_directory] = tmp_path.glob("pipeline/stages/1_*")
    assert model_directory.stat().st_mode & 0o777 == 0o700
    for _ in range(2):
        loaded.stages[1].write().overwrite().save(str(tmp_path / "stage"))
        assert (tmp_path / "stage").stat().st_mode & 0o777 == 0o700
    lof = LOF(10).fit(new[["a", "b"]])
    assert_same(found["lof.10"], lof.scores_)
    assert found.far.tolist() == lof.outliers_.tolist()


@pytest.mark.parametrize(
    ("stage", "detector"),
    [
        (KNNTransformer(method="mean", top=3), KNN(method="mean", top=3)),
        (LoOPTransformer().setK(5), LoOP(5)),
        (DBOutlierTransformer(k=4, r=0.5), DBOutlier(4, 0.5)),
    ],
)
def test_each_exact_stage_takes_its_detectors_parameters(spark, stage, detector):
    scored = stage.transform(as_frame(spark, TABLE), {stage.inputCols: ["a", "b"], stage.nodes: 1})
    found = to_arrow(scored)
    assert_same(found["score"], detector.fit(TABLE[["a", "b"]]).scores_)
    assert found["outlier"].to_pylist() == detector.outliers_.tolist()


def test_mistakes_are_named(spark):
    assert (LOFTransformer().getK(), LOFTransformer().getTop()) == (20, None)
    with pytest.raises(InputError, match="has no parameter n_neighbors"):
        LOFTransformer(n_neighbors=3)
    frame = as_frame(spark, TABLE)
    with pytest.raises(InputError, match="column 'x' holds years and months"):
        LOFTransformer().transform(frame.selectExpr("*", "interval 1 year AS x"))
    for params, message in [
        ({"k": 0}, "k must be"),
        ({"inputCol": "a", "inputCols": ["b"]}, "not both"),
        ({"outputCol": "Colour"}, "already has a column 'Colour'"),
        ({"outputCol": "x", "outlierCol": "x"}, "need different names"),
    ]:
        with pytest.raises(InputError, match=message):
            LOFTransformer(**params).transform(frame)
