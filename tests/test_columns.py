"""Which columns are used. Every engine makes the same choice, and reports it."""

from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from outlierbench import LOF
from outlierbench.errors import InputError
from outlierbench.tables.column_summary import ColumnSummary, summarize
from reference import assert_same
from samples import FRAME, X

rng = np.random.default_rng(0)
SCORES = LOF().fit(X).scores_
IDS = {
    "txn_id": 1000 + rng.integers(1, 900, 60).cumsum() ** 2,
    "customerID": rng.integers(1, 9, 60),
    "Id": rng.permutation(10_000)[:60] * 1.0,
    "__index_level_1__": rng.integers(0, 99, 60),
    "order_no": np.sort(rng.permutation(10_000)[:60]) ** 3,
    "ticket": rng.integers(1, 9, 60).cumsum(),
    "small gaps": rng.integers(1, 9, 60).cumsum(),
    "seconds": 1_700_000_000 + 3600 * np.arange(60),
    "index": np.arange(60) % 25,
    "line_no": np.arange(60) // 3,
    "newest first": -np.arange(60),
    "with a jump": np.append(np.arange(30), 10**6 + np.arange(30)),
    "shuffled": rng.permutation(60),
}
MEASUREMENTS = {
    "paid": rng.integers(1, 10**6, 60),
    "uv_index": rng.integers(0, 11, 60),
    "id_current": rng.random(60),
    "sorted": np.sort(rng.integers(0, 30, 60)),
    "population": np.sort(rng.lognormal(12, 2, 60)).round(),
    "salary": np.sort(rng.permutation(90_000)[:60]),
    "price_index": np.append(np.sort(rng.permutation(9000)[:59]), 10**6),
    "time": np.arange(60) * 0.5,
}


@pytest.mark.parametrize("name", IDS)
def test_ids_are_left_out_and_listed_unless_named(detect, name):
    content = FRAME.assign(**{name: IDS[name]}).to_csv(index=False)
    written, printed = detect(content)
    assert f"Left out 2: name, {name} (an id)." in printed
    assert_same(written.score, SCORES)
    written, _ = detect(content, "--columns", f"a,{name}")
    assert_same(written.score, LOF().fit(np.column_stack([X[:, 0], IDS[name]])).scores_)


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_are_not_taken_for_ids(detect, name):
    content = FRAME.assign(**{name: MEASUREMENTS[name]}).to_csv(index=False)
    assert f"a, b, c, {name}." in detect(content)[1]


def test_an_id_may_have_gaps_and_a_lone_counter_is_data(detect):
    assert_same(detect(FRAME.assign(user_id=["7", ""] * 30).to_csv(index=False))[0].score, SCORES)
    assert "Used 1 column(s): x." in detect("x\n" + "".join(f"{10 * i}\n" for i in range(40)))[1]
    assert "name an id in --columns" in detect("id\n" + "".join(f"{i}\n" for i in range(40)))[1]


@pytest.mark.parametrize(
    "values", [*IDS.values(), *MEASUREMENTS.values(), rng.integers(0, 20_000, 30_000)]
)
def test_summaries_of_parts_add_up_to_the_whole(values):
    parts = [pa.chunked_array([part]) for part in np.split(values, [1, 2, len(values) // 2, -1])]
    added = reduce(ColumnSummary.followed_by, [summarize(part)[0] for part in parts])
    np.testing.assert_equal(vars(added), vars(summarize(pa.chunked_array([values]))[0]))


@pytest.fixture(params=["local", "spark"])
def detect_parquet(request, detect):
    if request.param == "spark":
        request.getfixturevalue("spark")

    def run(name, *options):
        options += ("--engine", request.param, "--nodes", "2", "-o", "out.parquet")
        printed = detect(None, *options, name=name)[1]
        return pd.read_parquet("out.parquet").score if Path(
            "out.parquet"
        ).exists() else None, printed

    return run


def test_ids_vectors_and_numbers_as_text(detect_parquet):
    Path("folder").mkdir()
    frame = pd.DataFrame(
        {
            "txn_id": IDS["txn_id"],
            "ticket": IDS["ticket"],
            "v": list(X[:, :2]),
            "c": X[:, 2].astype(str),
        }
    ).assign(tags=[[1] * (i % 5) for i in range(60)], ok=True, name=FRAME.name)
    frame[:10].to_parquet("folder/a.parquet", index=False)
    frame[10:].to_parquet("folder/b.parquet", index=False)
    scores, printed = detect_parquet("folder")
    assert (
        "Used 2 column(s): v (a vector of 2), c.\n"
        "Left out 5: txn_id (an id), ticket (an id), tags, ok, name."
    ) in printed
    assert_same(scores, SCORES)


def test_a_vector_of_another_length_is_named(detect_parquet):
    pd.DataFrame({"id": range(60), "v": [*X[:9], X[9, :2], *X[10:]]}).to_parquet("in.parquet")
    assert "row 10, column 'v'" in detect_parquet("in.parquet")[1]


def test_a_file_that_lacks_a_column_is_named(detect_parquet):
    Path("folder").mkdir()
    FRAME[:10].drop(columns="b").to_parquet("folder/a.parquet", index=False)
    FRAME[10:].to_parquet("folder/b.parquet", index=False)
    assert "a.parquet lacks the column 'b'" in detect_parquet("folder")[1]


def test_a_partitioned_folder_is_the_table_that_was_saved(detect_parquet):
    years = np.repeat([2020, 2021, 2025], 20)
    FRAME.assign(year=years).to_parquet("by year [all]", partition_cols=["year"], index=False)
    scores, printed = detect_parquet("by year [all]")
    assert "a, b, c, year." in printed
    assert_same(scores, LOF().fit(np.column_stack([X, years])).scores_)


def test_a_pandas_index_is_left_out(detect_parquet):
    FRAME.assign(depth=rng.random(60)).set_index("depth").to_parquet("in.parquet")
    assert_same(detect_parquet("in.parquet")[0], SCORES)


def test_a_name_is_no_pattern(detect_parquet):
    FRAME.to_parquet("data[1].parquet")
    FRAME[:30].to_parquet("data1.parquet")
    assert_same(detect_parquet("data[1].parquet")[0], SCORES)


def test_score_frame_makes_the_same_choice_and_reports_it(spark):
    rows = [(i, row[:2], row[2], "7") for i, row in enumerate(X.tolist())]
    frame = spark.createDataFrame(rows, "n long, v array<double>, c double, code string").coalesce(
        3
    )
    with pytest.warns(UserWarning, match=r"Left out 2: n \(an id\), code"):
        scored = LOF(nodes=2).score_frame(frame)
    assert scored.schema["score"].metadata == {"columns": ["v", "c"], "left_out": ["n", "code"]}
    assert_same(scored.toArrow()["score"], SCORES)
    with pytest.raises(InputError, match="no column 'z'"):
        LOF().score_frame(frame, "z")
