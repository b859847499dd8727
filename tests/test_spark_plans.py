"""Results on Spark do not depend on a DataFrame's plan, its partitioning or its caching."""

import numpy as np
import pandas as pd
import pytest
from outlierbench import KNN, NeighborEnsemble
from outlierbench.engines.spark.versions import to_arrow
from outlierbench.errors import EngineError, InputError
from outlierbench.spark_ml import KNNTransformer, NeighborEnsembleEstimator
from outlierbench.tables.preparation.spark_rows import SparkRows
from pyspark.ml import Pipeline
from pyspark.sql import functions as sql
from reference import assert_same

ROW_COUNT = 12_000  # more than the ensemble's sample
FEATURES = ["amount", "weight"]
PLANS = {
    "orderBy": lambda frame: frame.orderBy("amount"),
    "repartition": lambda frame: frame.repartition(2),
    "groupBy": lambda frame: frame.groupBy("amount").agg(sql.max("weight").alias("weight")),
    "join_union": lambda frame: (
        frame.drop("weight").join(frame.drop("amount").hint("merge"), "id").union(frame).distinct()
    ),
    "sample_limit": lambda frame: frame.orderBy("weight").sample(0.9).limit(9000),
    "random_columns": lambda frame: frame.orderBy("weight").selectExpr(
        "uuid() AS id", "amount + rand() AS amount", "weight"
    ),
}
# The rows of these plans follow the range bounds of a sort, which each query samples anew.
NONDETERMINISTIC_PLANS = "sample_limit", "random_columns"


@pytest.fixture(scope="module")
def table():
    values = np.random.default_rng(0).normal(size=(ROW_COUNT, 2))
    return pd.DataFrame(values, columns=FEATURES).reset_index(names="id")


@pytest.fixture(scope="module")
def frame(spark, table, tmp_path_factory):
    directory = tmp_path_factory.mktemp("input")
    table[:5000].to_parquet(directory / "1.parquet", index=False)
    table[5000:].to_parquet(directory / "2.parquet", index=False)
    # Adaptive execution then keeps both partitions of these small shuffles.
    spark.conf.set("spark.sql.adaptive.coalescePartitions.minPartitionSize", "1b")
    return spark.read.parquet(str(directory))


def collect_rows(frame):
    return to_arrow(frame).to_pandas()


def count_caches(spark):
    return spark.sparkContext._jsc.getPersistentRDDs().size()


def assert_equals_pandas_fit(detector, frame):
    """Return the scored rows."""
    cache_count = count_caches(frame.sparkSession)
    scored = detector.score_frame(frame, FEATURES)
    result = collect_rows(scored)
    scored.unpersist()
    assert count_caches(frame.sparkSession) == cache_count
    detector.fit(result[FEATURES])
    assert_same(result.score, detector.scores_)
    assert result.outlier.tolist() == detector.outliers_.tolist()
    return result


@pytest.mark.parametrize("plan", PLANS)
def test_ensemble_equals_pandas_fit_for_any_plan(frame, plan):
    planned = PLANS[plan](frame)
    result = assert_equals_pandas_fit(NeighborEnsemble(), planned)
    if plan not in NONDETERMINISTIC_PLANS:
        pd.testing.assert_frame_equal(result[planned.columns], collect_rows(planned))


def test_exact_detector_equals_pandas_fit_for_a_random_plan(frame):
    assert_equals_pandas_fit(KNN(3, nodes=1), PLANS["random_columns"](frame))


def test_fit_uses_the_row_order_of_coalesced_partitions(spark, frame):
    session = spark.newSession()
    session.conf.set("spark.sql.shuffle.partitions", "200")
    planned = PLANS["groupBy"](session.read.parquet(*frame.inputFiles()))
    expected = NeighborEnsemble().fit(collect_rows(planned))
    assert NeighborEnsemble().fit(planned).threshold_ == expected.threshold_


def test_pipeline_releases_its_caches_and_keeps_the_callers(spark, frame):
    planned = PLANS["orderBy"](frame).persist()
    expected = NeighborEnsemble().fit(collect_rows(planned)[FEATURES])
    cache_count = count_caches(spark)
    exact = KNNTransformer(inputCols=FEATURES, outputCol="knn", outlierCol="far", nodes=1)
    estimator = NeighborEnsembleEstimator(inputCols=FEATURES)
    model = Pipeline(stages=[exact, estimator]).fit(planned)
    assert model.stages[1].toDetector().threshold_ == expected.threshold_
    exact.unpersist()
    assert count_caches(spark) == cache_count
    assert planned.storageLevel.useMemory
    planned.unpersist()


def test_recomputed_input_with_other_values_is_an_error(frame):
    noise = sql.expr("double(reflect('java.lang.Math', 'random'))")
    scored = KNN(3, nodes=1).score_frame(frame.limit(50).select(noise.alias("noise")))
    scored.unpersist()
    with pytest.raises(Exception, match="scores no longer match its rows"):
        scored.collect()


def test_incomplete_sample_is_an_error(frame):
    rows = SparkRows(frame, SparkRows.of(frame).like, sql.col("id") * 2, ROW_COUNT)
    with pytest.raises(EngineError, match="returned 2 rows for a sample of 3"):
        rows.take(np.arange(3))


def test_failed_fit_leaves_no_cache(spark, frame):
    cache_count = count_caches(spark)
    with pytest.raises(InputError, match="at least 2 rows, but got 0"):
        NeighborEnsemble().score_frame(frame.filter("id < 0"))
    assert count_caches(spark) == cache_count


def test_fitted_model_scores_a_stream(spark, table, tmp_path):
    detector = NeighborEnsemble().fit(table)
    (tmp_path / "input").mkdir()
    table[:500].to_parquet(tmp_path / "input/1.parquet", index=False)
    reader = spark.readStream.schema("id long, amount double, weight double")
    stream = reader.parquet(str(tmp_path / "input"))
    writer = detector.score_frame(stream).writeStream.format("memory").queryName("scored")
    writer.option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.trigger(availableNow=True).start().awaitTermination()
    assert_same(collect_rows(spark.table("scored")).score, detector.scores_[:500])
    with pytest.raises(InputError, match=r"needs the column.*'amount'"):
        detector.score_frame(stream.drop("amount"))
    for method in NeighborEnsemble().fit, NeighborEnsemble().score_frame, KNN().score_frame:
        with pytest.raises(InputError, match="a streaming DataFrame cannot be fitted"):
            method(stream)
