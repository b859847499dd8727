"""A model scores the same after saving, from the command line, and on Spark."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from loading import ROOT
from matplotlib.figure import Figure
from outlierbench import NeighborEnsemble, load
from outlierbench.engines.spark.versions import to_arrow
from outlierbench.errors import InputError
from samples import CLEAN, FRAME, X, as_csv, orders

TODAY, TOMORROW = orders(900, 0), orders(200, 1, first_day=30, days=1)
TOMORROW.loc[5, "amount"], TOMORROW.loc[9, "country"] = 5000, "=XK()"
STORED = Path(__file__).with_name("model_format_1")


@pytest.fixture(scope="module")
def fitted():
    return NeighborEnsemble(contamination=0.02, seed=3).fit(TODAY)


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "today.model")
    return tmp_path / "today.model"


@pytest.fixture
def default(detect):
    return lambda *arguments, **more: detect(*arguments, method=None, **more)


def assert_same_findings(found, detector, table):
    expected = detector.explain(table)
    assert found.score.to_numpy() == pytest.approx(expected.score.to_numpy(), rel=1e-12)
    assert found.outlier.tolist() == expected.outlier.tolist()
    assert found.reason.fillna("").tolist() == expected.reason.where(expected.outlier, "").tolist()


def test_a_loaded_model_is_the_saved_one(fitted, saved):
    loaded = load(saved)
    pd.testing.assert_frame_equal(loaded.explain(TOMORROW), fitted.explain(TOMORROW))
    assert np.array_equal(loaded.score_new(TODAY), fitted.scores_)
    assert (loaded.threshold_, loaded.columns_) == (fitted.threshold_, fitted.columns_)
    assert loaded.get_params() == fitted.get_params()
    loaded.set_params(seed=9).save(again := saved.with_name("again"))
    assert load(again).seed == 3


def test_format_version_1_still_gives_its_findings():
    expected = pd.read_csv(STORED / "findings.csv")
    found = load(STORED / "orders.model").explain(pd.read_csv(STORED / "new_rows.csv"))
    assert found.score.to_numpy() == pytest.approx(expected.score.to_numpy(), rel=1e-3, abs=1e-3)
    assert found.outlier.tolist() == expected.outlier.tolist()
    assert found.column[found.outlier].tolist() == expected.column[expected.outlier].tolist()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("amount", "high"),
        ("amount", True),
        ("amount", pd.Timestamp(0)),
        ("country", 7),
        ("country", "7"),
        ("country", False),
        ("express", 1),
        ("express", "yes"),
        ("placed", 3.5),
        ("placed", "noon"),
        ("topic", 1.0),
        ("topic", [[1.0, 2.0]] * 200),
    ],
    ids=lambda each: str(each)[:9],
)
def test_a_missing_or_retyped_column_is_refused_by_name(fitted, name, cells):
    for table in TOMORROW.assign(**{name: cells}), TOMORROW.drop(columns=name):
        with pytest.raises(InputError, match=f"column.* '{name}'"):
            fitted.score_new(table)
    assert np.isfinite(fitted.score_new(TOMORROW.assign(**{name: np.nan}))).all()


def test_the_command_line_ranks_explains_and_saves(default, fitted):
    options = "--contamination 0.02 --seed 3 --keep order_id --save-model today"
    written, printed = default(as_csv(TODAY), *options.split())
    assert list(written) == ["row", "score", "outlier", "order_id", "rank", "reason"]
    assert_same_findings(written, fitted, TODAY)
    assert written["rank"].tolist() == written.score.rank(ascending=False, method="first").tolist()
    assert f"As numbers: items ({TODAY['items'].isna().sum()} missing), amount." in printed
    assert "Left out 2: order_id (an id), note (free text)." in printed
    TOMORROW.iloc[:, ::-1].assign(more=1).to_parquet("new.parquet")
    for content, name in (as_csv(TOMORROW), "new.csv"), (None, "new.parquet"):
        written, printed = default(content, "--model", "today", name=name)
        assert_same_findings(written, fitted, TOMORROW)
        assert re.search(r"\n +1 +6 +\S+  amount 5000 \(usual", printed)
    assert "more (not in the model)" in printed


def test_the_plot_lists_the_reasons(default, monkeypatch):
    figures = []
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, path, **_: figures.append(figure) or path.touch()
    )
    content = FRAME.rename(columns={"a": "=$a$"}).assign(b=X[::-1, 1], c=np.nan).to_csv(index=False)
    written, _ = default(content, "--top", "2", "--plot", "plot.png")
    histogram, projection, reasons = figures[0].axes
    assert sum(bar.get_height() for bars in histogram.containers for bar in bars) == 60
    assert projection.lines[1].get_xydata().tolist() == [[9, X[52, 1]], [X[52, 0], 9]]
    assert written.reason[7].startswith("'=$a$ 9 (usual")
    shown = {text.get_text() for text in reasons.texts}
    assert shown >= {written.reason[7][1:], written.reason[52]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, "--model today.model", "the model needs the column(s) 'placed', 'country'"),
        (CLEAN, "--model in.csv", "in.csv is not a saved model"),
        (CLEAN, "--model none", "No such file"),
        (CLEAN, "--model today.model --top 3", "--top belongs to the fit"),
        (CLEAN, "--model today.model --engine mrjob", "--model scores on this machine"),
        (CLEAN, "--save-model m --method lof", "only --method ensemble"),
        (CLEAN, "--save-model in.csv", "it is the input"),
        (CLEAN, "--save-model out.csv", "another option names it too"),
        (CLEAN, "-k 5", "for LOF, give --method lof"),
        (CLEAN.replace("name", "Rank"), "--keep Rank", "cannot keep 'rank'"),
        (CLEAN.replace("\n9.0,", "\nnine,"), "", "line 9: row 8, column 'a': 'nine' is not a"),
        (CLEAN + "{:.4f},{:.4f},{:.4f},\n".format(*X.sum(axis=0)), "", "row 61, the last"),
        (FRAME.to_csv(index=False, sep=";", decimal=","), "", "use --decimal ,"),
    ],
    ids=range(13),
)
def test_refusals_on_the_command_line(default, saved, content, options, message):
    assert message in default(content, *options.split())[1]


def test_codes_as_categories_and_a_column_that_drifts(default):
    table = pd.DataFrame(X, columns=[*"abc"]).assign(code=np.arange(60) % 2)
    printed = default(table.to_csv(index=False), "--categories=code", "--save-model=m")[1]
    assert "As categories: code." in printed
    printed = default(table.assign(b=X[:, 1] + 99).to_csv(index=False), "--model=m")[1]
    assert "Column 'b' is the first reason for 100% of all rows" in printed


def test_a_lone_number_among_categories_is_an_outlier_and_no_retyped_column(default, saved):
    new = TOMORROW[:3].assign(country=["DE", "7", "FR"], currency="EUR")
    written, _ = default(as_csv(new), "--model", str(saved))
    assert written.outlier.tolist() == [False, True, False]
    assert written.reason[1].startswith("country 7 (new")
    assert not default(as_csv(new[:1]), "--model", str(saved))[0].outlier.any()


def test_columns_without_names_go_by_position(default):
    NeighborEnsemble().fit(X).save("array.model")
    default(pd.DataFrame(X).to_csv(index=False, header=False), "--save-model", "bare.model")
    for model in "array.model", "bare.model":
        written, _ = default(CLEAN, "--model", model, "--ignore", "name")
        assert written.score.to_numpy() == pytest.approx(load(model).score_new(X), rel=1e-12)
        assert "has 4 features, but" in default(CLEAN, "--model", model)[1]


def test_the_readme_shows_what_its_example_prints(default):
    shown = re.search(r"(?s)```text\n(rank.*?)```", (ROOT / "README.md").read_text())[1]
    printed = default(None, name=str(ROOT / "examples/orders.csv"))[1]
    without_score = re.compile(r" +\d+\.\d+  ")  # whose last digit depends on the processor
    assert without_score.sub(" ", shown) in without_score.sub(" ", printed)


def as_frame(spark, table):
    table.to_parquet(path := Path(f"{len(table)}.parquet").resolve(), coerce_timestamps="us")
    return spark.read.parquet(str(path))


def test_spark_scores_each_partition_where_it_lies(spark, default, fitted, saved):
    frame = as_frame(spark, TOMORROW.assign(**{"a.b `c`": 1}))
    scored = load(saved).score_frame(frame)
    assert scored.columns == [*frame.columns, "score", "outlier", "reason"]
    assert_same_findings(to_arrow(scored).to_pandas(), fitted, TOMORROW)
    assert "Exchange" not in scored._jdf.queryExecution().executedPlan().toString()
    for wrong in frame.drop("amount"), frame.withColumn("amount", frame.express):
        with pytest.raises(InputError, match="'amount'"):
            fitted.score_frame(wrong)


def test_a_fit_on_spark_is_the_local_one(spark, default):
    table = orders(9000, 2)
    frame = as_frame(spark, table[:4000]).union(as_frame(spark, table[4000:]))
    local, on_workers = NeighborEnsemble().fit(table), NeighborEnsemble().fit(frame)
    assert (on_workers.threshold_, on_workers.columns_) == (local.threshold_, local.columns_)
    assert np.array_equal(on_workers.score_new(table), local.scores_)
    scores = to_arrow(NeighborEnsemble().score_frame(frame, ["amount", "items"]))["score"]
    assert np.array_equal(scores, NeighborEnsemble().fit(table[["amount", "items"]]).scores_)


def test_the_command_line_on_spark_writes_the_same(spark, default):
    Path("folder").mkdir()
    table = TODAY.assign(placed=TODAY.placed.dt.tz_localize("America/New_York"))
    for name, part in ("a", table[:100]), ("b", table[100:]):
        part.to_parquet(f"folder/{name}.parquet", index=False, coerce_timestamps="us")
    options = "--keep", "order_id", "--plot", "plot.png"
    default(None, *options, "-o", "local.parquet", "--save-model", "local", name="folder")
    for how, output in ("--save-model=spark", "fit.parquet"), ("--model=local", "new.parquet"):
        printed = default(None, *options, "--engine=spark", how, "-o", output, name="folder")[1]
        assert "flags 9 outlier(s)" in printed
        pd.testing.assert_frame_equal(pd.read_parquet(output), pd.read_parquet("local.parquet"))
    assert load("spark").threshold_ == load("local").threshold_


def test_a_bad_cell_that_only_a_worker_meets_is_named(spark, default):
    table = pd.DataFrame({"a": np.random.default_rng(0).normal(size=2000).astype(str)})
    NeighborEnsemble().fit(table).save("model")
    table.mask(table == table.a[1500], "oops").to_parquet("bad.parquet")
    options = "--engine=spark --model=model -o out.parquet"
    assert "column 'a': 'oops' is not" in default(None, *options.split(), name="bad.parquet")[1]
    assert not Path("out.parquet").exists()


def test_saving_into_a_missing_directory_names_the_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.x\.model: there is no directory"):
        NeighborEnsemble().fit(np.eye(5)).save(tmp_path / "absent" / "x.model")
