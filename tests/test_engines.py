"""Every detector gives the same result on every engine, and faults reach the user clearly."""

import os
import pkgutil
from functools import partial, reduce

import numpy as np
import pytest
from outlierbench import KNN, LOF, METHODS, DBOutlier, LoOP
from outlierbench.detectors.exchange import stages
from outlierbench.engines import Block, LocalEngine, MRJobEngine, SparkEngine
from outlierbench.engines.spark.versions import to_arrow
from outlierbench.errors import EngineError, InputError
from outlierbench.shards import NpyParts
from reference import assert_same
from samples import ONE_MACHINE

PARAMETERS = {
    "k": 3,
    "r": 1.0,
    "theta": 1.1,
    "blocks": 2,
    "partitions": 2,
    "intervals": 4,
    "dense": 5,
}
rng = np.random.default_rng(0)
TIES_AND_COPIES = np.vstack(
    [rng.integers(0, 6, (90, 2)), np.ones((20, 2)), rng.normal(9, 3, (40, 2))]
)
# Five distinct rows: on 7 nodes some partitions are empty.
FEW = np.array([[0.0, 0], [0, 0], [1, 0], [0, 1], [3, 3], [9, 1]])


def made(method, **how):
    detector = pkgutil.resolve_name(METHODS[method])(**how)
    return detector.set_params(
        **{k: v for k, v in PARAMETERS.items() if k in detector.get_params()}
    )


def assert_same_result(method, X, engine):
    expected, found = made(method).fit(X), made(method, engine=engine).fit(X)
    assert_same(found.scores_, expected.scores_)
    assert np.array_equal(found.outliers_, expected.outliers_)
    assert any(task.key >= 0 and task.cpu > 0 and task.end > task.start for task in found.tasks_)


@pytest.fixture(params=["local", "mrjob", "spark"])
def engine_of(request):
    if request.param == "spark":
        return partial(SparkEngine, session=request.getfixturevalue("spark"))
    return LocalEngine if request.param == "local" else partial(MRJobEngine, runner="inline")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("nodes", "X"), [(1, TIES_AND_COPIES), (2, TIES_AND_COPIES), (7, FEW)])
def test_same_result_everywhere(method, nodes, X, engine_of):
    engine = engine_of(nodes)
    if nodes > 1 and method in ONE_MACHINE:
        with pytest.raises(InputError, match="needs the whole table on one machine"):
            made(method, engine=engine).fit(X)
    else:
        assert_same_result(method, X, engine)


def test_top_share_on_every_engine(engine_of):
    X = np.random.default_rng(0).normal(size=(1000, 5))
    assert KNN(contamination=0.1, engine=engine_of(2)).fit(X).outliers_.sum() == 100


def test_mrjob_local_runner_in_other_processes():
    found = made("mr-dlof", engine="mrjob", nodes=2).fit(TIES_AND_COPIES)
    assert_same(found.scores_, made("mr-dlof").fit(TIES_AND_COPIES).scores_)
    assert not any(task.node.endswith(f":{os.getpid()}") for task in found.tasks_)


def test_mrjob_spark_runner(java):
    assert_same_result("penl", TIES_AND_COPIES, MRJobEngine(2, "spark"))


@pytest.mark.parametrize(
    ("nodes", "in_files", "row_bytes", "jobs"),
    [(2, False, 40, 2), (2, True, 40, 4), (2, False, 1 << 30, 6), (None, False, 40, 1)],
)
def test_exact_lof_takes_few_jobs(nodes, in_files, row_bytes, jobs, tmp_path, monkeypatch):
    from mrjob.inline import InlineMRJobRunner as Runner

    monkeypatch.setattr(stages, "_INTERIOR_ROW_BYTES", row_bytes)
    steps, run = [], Runner._run
    monkeypatch.setattr(Runner, "_run", lambda self: (steps.append(self._num_steps()), run(self)))
    np.save(tmp_path / "rows.npy", TIES_AND_COPIES)
    table = NpyParts([tmp_path / "rows.npy"]) if in_files else TIES_AND_COPIES
    assert_same_result("lof", table, MRJobEngine(nodes, "inline"))
    assert sum(steps) == jobs


def test_mrjob_picks_the_reports_out_of_a_large_output(monkeypatch):
    monkeypatch.setattr("outlierbench.engines.mrjob.mrjob_engine._MOST_KILOBYTES_TO_SKIM", 0)
    assert_same_result("lof", TIES_AND_COPIES, MRJobEngine(2, "inline"))


def test_hadoop_has_reducers_by_size_and_sends_keys_to_them_in_turn():
    from outlierbench.engines.mrjob.stage_job import RecordProtocol

    sizes = 0, 100 << 20, 10 << 30, 100 << 30
    assert [MRJobEngine(runner="hadoop").partitions(size) for size in sizes] == [1, 4, 64, 400]
    lines = [RecordProtocol().write(key, ()) for key in range(-1, 2000)]
    assert [RecordProtocol().read(line)[0] for line in lines] == list(range(-1, 2000))
    keys = [line.partition(b"\t")[0] for line in lines]
    java_hashes = [reduce(lambda total, byte: 31 * total + byte, key, 1) for key in keys]
    assert set(np.diff(java_hashes)) == {1}


def test_a_missing_hadoop_is_named():
    with pytest.raises(EngineError, match="there is no hadoop program"):
        LOF(3, engine=MRJobEngine(2, "hadoop", ["--hadoop-bin=/no/hadoop"])).fit(FEW)


def test_mrjob_conf_is_honoured(tmp_path, monkeypatch):
    conf = tmp_path / "mrjob.conf"
    conf.write_text("runners: {inline: {cmdenv: {GREETING: hello}}}")
    monkeypatch.setenv("MRJOB_CONF", str(conf))
    with MRJobEngine().job() as job:
        job.send(0)
        assert job.run(lambda task: os.environ["GREETING"]) == {0: "hello"}


def test_state_messages_and_records(engine_of):
    def first(task):
        task.kept["mine"] = task.inbox[0].rows.sum()
        task.send(5, rows=task.inbox[0].rows)

    def second(task):
        task.kept["senders"] = [block.sender for block in task.inbox]

    def third(task):
        return Block(**task.kept, messages=len(task.inbox))

    large = np.ones((1_200_000, 1))  # more than one record's worth
    with engine_of(2).job() as job:
        job.send(1, rows=large)
        job.send(0, rows=np.ones((3, 1)))
        assert job.run(first, second) == {}
        job.send(5)
        assert job.run(third) == {
            0: Block(mine=3, senders=[], messages=0),
            1: Block(mine=1_200_000, senders=[], messages=0),
            5: Block(senders=[0, 1], messages=1),
        }
    sent = {
        task.key: (task.rows_sent, task.bytes_sent) for task in job.records if task.stage == "first"
    }
    assert sent == {-1: (1_200_003, 9_600_024), 0: (3, 24), 1: (1_200_000, 9_600_000)}


def test_carried_state_is_recorded(engine_of):
    engine = engine_of(1)
    with engine.job() as job:
        job.send(0)
        job.run(lambda task: task.kept.update(values=np.random.default_rng(0).random(100_000)))
    [record] = [task for task in job.records if task.key == 0]
    assert record.bytes_carried == pytest.approx(0 if engine.in_process else 800_000, rel=0.001)
    assert record.bytes_fetched == 0


def test_an_error_in_a_task_is_one_message(engine_of):
    def divide(task):
        task.kept["quotient"] = 1 / task.key

    with pytest.raises(EngineError) as caught, engine_of(2).job() as job:
        job.send(0)
        job.send(1)
        job.run(divide, lambda task: task.kept["missing"] if task.key == 0 else None)
    assert (
        str(caught.value) == "stage 'divide' failed for key 0: ZeroDivisionError: division by zero"
    )


def test_the_callers_session_is_left_as_it_was(spark):
    assert spark.range(3).count() == 3  # Spark adds settings of its own on first use

    def settings():
        return dict(spark.sparkContext.getConf().getAll()), dict(spark.sql("SET").collect())

    before = settings()
    LOF(3, engine="spark", nodes=1).fit(FEW)
    assert settings() == before
    assert spark.range(3).count() == 3


def test_spark_refuses_nodes_that_it_lacks(spark):
    with pytest.raises(
        EngineError, match=r"8 nodes were asked for, but Spark at local\[7\] offers 7"
    ):
        LOF(3, engine="spark", nodes=8).fit(FEW)


@pytest.mark.parametrize("detector", [LOF(4, contamination=0.1), DBOutlier(4, 1), LoOP(4)])
def test_data_frame_of_numbers(spark, detector):
    rows = [(f"n{i}", float(a), float(b)) for i, (a, b) in enumerate(TIES_AND_COPIES)]
    frame = spark.createDataFrame(rows, ["name", "a.b", "c"]).coalesce(2)
    scored = to_arrow(detector.set_params(nodes=2).score_frame(frame))
    detector.fit(TIES_AND_COPIES)
    assert scored.column_names == ["name", "a.b", "c", "score", "outlier"]
    assert scored["name"].to_pylist() == [row[0] for row in rows]
    assert_same(scored["score"], detector.scores_)
    assert scored["outlier"].to_pylist() == detector.outliers_.tolist()


def test_data_frame_of_vectors(spark):
    from pyspark.ml.linalg import Vectors

    frame = spark.createDataFrame([(row[0].item(), Vectors.dense(row)) for row in FEW], ["x", "v"])
    with pytest.raises(InputError, match="say which columns"):
        KNN(2).score_frame(frame)
    scored = KNN(2, nodes=2).score_frame(frame.coalesce(2), "v").collect()
    assert [row.v.toArray().tolist() for row in scored] == FEW.tolist()
    assert_same([row.score for row in scored], KNN(2).fit(FEW).scores_)


def test_data_frame_with_an_empty_cell(spark):
    frame = spark.createDataFrame([(1.0, 2.0)] * 4 + [(1.0, None)], "a double, b double").coalesce(
        2
    )
    with pytest.raises(InputError, match="row 4, column 'b'"):
        KNN(2, nodes=2).score_frame(frame)
