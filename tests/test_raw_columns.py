"""What the ensemble does with each kind of column."""

import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from outlierbench import NeighborEnsemble
from outlierbench.errors import InputError
from samples import as_csv, orders

N = 600
rng = np.random.default_rng(0)
NOISE, COUNT = rng.normal(size=N), np.arange(N)
TIMES = orders(N, 0).placed
SECONDS = (TIMES - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
LETTERS = rng.choice(list("abc"), N)
NUMBERS, CATEGORIES = "used as numbers", "used as categories"
CLOCK, RISING = "used as times of day, without the date", "left out: a steady rise, as of a clock"

COLUMNS = {
    "floats with gaps": ("x", np.where(COUNT % 9, NOISE**2, np.nan), NUMBERS),
    "nullable": ("x", pd.array([None, *rng.integers(0, 9, N - 1)], "Int64"), NUMBERS),
    "decimals": ("x", [Decimal(f"{each:.2f}") for each in NOISE], NUMBERS),
    "numbers as text": ("x", ["n/a", "", *map(str, NOISE[2:])], NUMBERS),
    "mixed objects": ("x", ["?", *NOISE[1:]], NUMBERS),
    "durations": ("x", pd.to_timedelta(NOISE**2, "h"), "used as durations"),
    "hours worked": (
        "x",
        ["32:00", *(f"7:{each % 50 + 10}" for each in COUNT[1:])],
        "used as durations",
    ),
    "sorted prices": ("price", np.append(np.sort(rng.uniform(10, 60, N - 1)), 75), NUMBERS),
    "small counts": ("floor_number", rng.integers(0, 9, N), NUMBERS),
    "postcodes": ("x", pd.Categorical(rng.choice(["10001", "60601"], N)), CATEGORIES),
    "sizes": ("x", rng.choice(["1 kg", "5 kg", "bulk"], N, p=[0.6, 0.3, 0.1]), CATEGORIES),
    "remarks with a price": ("x", ["$5", *(f"see {n}" for n in COUNT[1:])], "left out: free text"),
    "versions": ("x", rng.choice(["2.1.12", "2.10.3"], N), CATEGORIES),
    "kinds of id": ("id_type", LETTERS, CATEGORIES),
    "batches": ("batch", [f"B{each // 50}" for each in COUNT], RISING),
    "weeks": ("weekno", COUNT // 150, RISING),
    "keys": ("invoice_number", rng.integers(10**5, 10**6, N), "left out: an id"),
    "an id in one word": ("USERID", rng.integers(0, 99, N), "left out: an id"),
    **{
        spelling: ("x", TIMES.dt.strftime(spelling), "left out: a date")
        for spelling in (
            "%a %d %b %Y",
            "%b %d",
            "%b-%y",
            "%Y-W%W",
            "%Y%m%d",
            "%B %d, %Y",
            "%d/%m/%y",
        )
    },
    "sorted amounts": ("amount", np.sort(np.exp(NOISE)), NUMBERS),
    "sorted ages": ("age", np.sort(rng.integers(18, 65, N)), NUMBERS),
    "sorted waits": ("wait_time", np.sort(rng.exponential(size=N)), NUMBERS),
    "unsorted years": ("year", rng.integers(1990, 2020, N), NUMBERS),
    "text": ("x", LETTERS, CATEGORIES),
    "codes": ("x", pd.Categorical(rng.integers(0, 50, N) * 100), CATEGORIES),
    "classes": ("x", rng.choice(["0", "1", "2", ">2"], N), CATEGORIES),
    "booleans": ("x", NOISE > 0, "used as true or false"),
    "booleans with gaps": ("x", [None, *(NOISE[1:] > 0)], "used as true or false"),
    "vectors with gaps": ("x", [None, *rng.normal(size=(N - 1, 5))], "used as vectors of 5"),
    "timestamps": ("x", TIMES, CLOCK),
    "times": ("x", TIMES.dt.time, CLOCK),
    "epoch": ("created_at", SECONDS * 1000, CLOCK),
    "one day's timestamps": ("x", orders(N, 0, days=1).placed, RISING),
    "day numbers": ("day", COUNT // 20, RISING),
    "a meter": ("odometer", rng.exponential(size=N).cumsum(), RISING),
    "even steps": ("x", COUNT * 0.25, RISING),
    "sorted even prices": ("price", np.sort(rng.uniform(10, 60, N)), NUMBERS),
    "dates with a typo": (
        "x",
        ["1/-9/1953", *TIMES[1:].dt.strftime("%d/%m/%Y")],
        "left out: a date",
    ),
    "midnights": ("x", TIMES.dt.normalize(), "left out: a date"),
    "dates": ("x", TIMES.dt.date, "left out: a date"),
    "dates as text": ("x", TIMES.dt.strftime("%d %b %Y"), "left out: a date"),
    "dates as numbers": ("date", TIMES.dt.strftime("%Y%m%d").astype(int), "left out: a date"),
    "a counter": ("x", COUNT * 10, "left out: a row counter"),
    "a shuffled counter": ("x", rng.permutation(N), "left out: a row counter"),
    "a foreign key": ("customerId", rng.integers(0, 99, N), "left out: an id"),
    "a foreign key as text": ("customer_id", LETTERS, "left out: an id"),
    "codes of rows": (
        "x",
        [f"A{each}" if each % 3 else str(each) for each in COUNT],
        "left out: an id",
    ),
    "remarks": (
        "x",
        [None if each % 9 else f"see {each}" for each in COUNT],
        "left out: free text",
    ),
    "nothing": ("x", [None] * N, "left out: empty"),
    "records": ("x", [{"a": 1}] * N, "left out: of a type that cannot be used"),
}


def beside_noise(name, cells):
    return pd.DataFrame({"noise": NOISE[::-1], name: cells})


@pytest.mark.parametrize("case", COLUMNS)
@pytest.mark.filterwarnings("error")
def test_what_is_done_with_a_column(case):
    name, cells, expected = COLUMNS[case]
    found = NeighborEnsemble().fit(table := beside_noise(name, cells))
    assert found.columns_ == {"noise": NUMBERS, name: expected}
    alone = NeighborEnsemble().fit(table[["noise"]]).scores_
    assert np.array_equal(found.scores_, alone) == expected.startswith("left out")
    assert len(found.explain(table[:3])) == 3


def test_a_sample_shows_the_ids_of_a_large_table():
    rows = 30_000
    table = pd.DataFrame({"a": np.arange(rows), "b": rng.permutation(rows), "c": rng.random(rows)})
    table["d"] = np.append(np.sort(rng.random(rows - 1)), 50)  # only its last row is off the line
    treatments = NeighborEnsemble().fit(table).columns_
    assert [name for name in treatments if treatments[name] == NUMBERS] == ["c", "d"]


def test_a_steady_rise_is_used_if_there_is_nothing_else():
    assert NeighborEnsemble().fit(pd.DataFrame({"x": COUNT})).columns_ == {"x": NUMBERS}
    with pytest.raises(InputError, match=r"no column is left to use among id \(an id\)"):
        NeighborEnsemble().fit(pd.DataFrame({"id": COUNT}))


@pytest.mark.parametrize(
    "cells",
    [
        TIMES.dt.tz_localize("Asia/Tokyo"),
        TIMES.dt.strftime("%Y-%m-%dT%H:%M:%S.%f+09:00"),
        TIMES.dt.strftime("%m/%d/%Y %I:%M %p"),
        TIMES.dt.strftime("%d.%m.%Y %H:%M"),
        TIMES.dt.strftime("%a, %d %b %Y %H:%M:%S GMT"),
        SECONDS,
        SECONDS * 10**9,
        SECONDS / 86400 + 25569,
        TIMES.dt.strftime("[%d/%b/%Y:%H:%M:%S +0000]"),
    ],
    ids=range(9),
)
def test_every_spelling_of_a_time_scores_alike(cells):
    expected = NeighborEnsemble().fit(beside_noise("time", TIMES)).scores_
    assert np.array_equal(NeighborEnsemble().fit(beside_noise("datetime", cells)).scores_, expected)


@pytest.mark.parametrize(
    "spelling",
    ["${:,.2f}", "{:,.0f}", "{:,.0f} €", "{:.0f}%", "R${:.2f}", "{:.1f} kg", "{:,.0f} USD"],
)
def test_money_and_per_cent(spelling):
    amounts = (NOISE * 10 ** (COUNT % 8)).round()
    written = NeighborEnsemble().fit(beside_noise("x", list(map(spelling.format, amounts))))
    assert np.array_equal(
        written.scores_, NeighborEnsemble().fit(beside_noise("x", amounts)).scores_
    )


def test_durations_as_pandas_writes_them():
    table = beside_noise("x", pd.to_timedelta((NOISE * 99_000).round(), "s"))
    found = NeighborEnsemble().fit(table)
    assert np.array_equal(found.score_new(table.astype({"x": str})), found.scores_)


def test_numbered_columns_go_by_their_numbers():
    table = pd.DataFrame({0: NOISE, 1: NOISE**2})
    found = NeighborEnsemble().fit(table)
    assert np.array_equal(found.score_new(table[[1, 0]]), found.scores_)


@pytest.mark.parametrize("levels", [20, 100, 800])
def test_many_even_categories_flag_no_more_new_rows(levels):
    shops = np.random.default_rng(0).integers(0, levels, 6000).astype(str).astype(object) + "th"
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(6000, 2))).assign(shop=shops)
    assert (NeighborEnsemble().fit(table[:2000]).predict(table[2000:]) == -1).mean() < 0.02


def test_a_flag_that_many_rows_have_does_not_outrank_extreme_values():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)))
    table["vip"], table.loc[:9, 0] = np.arange(2000) % 25 == 20, 5.0
    assert NeighborEnsemble().fit(table).outliers_[:10].all()


def test_new_times_are_read_in_the_zone_of_the_fit():
    local = TIMES.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=9)))
    found = NeighborEnsemble().fit(beside_noise("time", local))
    from_text = NeighborEnsemble().fit(beside_noise("time", local.astype(str)))
    utc = local.dt.tz_convert("UTC")
    for model in found, from_text:
        for cells in utc, utc.astype(str), utc.dt.strftime("%Y-%m-%dT%H:%MZ"), TIMES:
            assert np.array_equal(model.score_new(beside_noise("time", cells)), found.scores_)


def test_times_since_1970_in_another_unit_are_refused():
    found = NeighborEnsemble().fit(beside_noise("time", SECONDS))
    with pytest.raises(InputError, match="'time' held times in the fit, but holds numbers in an"):
        found.score_new(beside_noise("time", SECONDS * 1000))


def test_codes_match_however_a_file_spells_them():
    codes = pd.Series(rng.choice([10, 20, 300], N))
    found = NeighborEnsemble().fit(beside_noise("x", codes.map("{:03d}".format).astype("category")))
    for cells in codes, codes * 1.0, (codes * 1.0).astype(str):
        assert np.array_equal(found.score_new(beside_noise("x", cells)), found.scores_)


@pytest.mark.parametrize(("rows", "filled"), [(5000, 1), (60_000, 2), (60_000, 20)])
def test_the_few_cells_of_a_nearly_empty_column_stand_out(rows, filled):
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=rows), "error": None})
    table.loc[1:filled, "error"] = "FAIL"
    assert NeighborEnsemble().fit(table).outliers_[1 : filled + 1].all()


def test_every_kind_of_table_scores_alike():
    table = orders(N, 0)
    found = NeighborEnsemble().fit(table)
    text = pd.read_csv(io.StringIO(as_csv(table)), dtype=str, keep_default_na=False)
    for same in (
        text,
        pa.table(table),
        table.astype({"country": "category"}),
        table.convert_dtypes(),
    ):
        assert np.array_equal(NeighborEnsemble().fit(same).scores_, found.scores_)
        assert np.array_equal(found.score_new(same), found.scores_)
    views = pa.table(table).set_column(
        2, "country", pa.array(list(table.country), pa.string_view())
    )
    assert np.array_equal(NeighborEnsemble().fit(views).scores_, found.scores_)
    assert np.array_equal(found.score_new(table.to_numpy()), found.scores_)
    assert np.array_equal(found.score_new(table.iloc[:, ::-1].assign(more=1)), found.scores_)


def test_later_days_are_not_flagged_for_being_later():
    found = NeighborEnsemble().fit(orders(3000, 0))
    assert (found.predict(orders(3000, 1, first_day=400, days=1)) == -1).mean() < 0.02


def test_the_rarer_a_category_the_higher_the_score():
    kinds = np.repeat(["common", "seldom", "rare"], [2900, 90, 10])
    found = NeighborEnsemble().fit(pd.DataFrame({"x": rng.normal(size=3000), "kind": kinds}))
    new = pd.DataFrame({"x": 0.0, "kind": [" common ", "seldom", "rare", "unseen"]})
    assert (np.diff(found.score_new(new)) > 0).all()
    assert found.predict(new)[[0, 2, 3]].tolist() == [1, -1, -1]


@pytest.mark.parametrize("share", [0.002, 0.03, 0.3])
def test_missing_cells_neither_flag_a_row_nor_hide_it(share):
    table = orders(4000, 0).drop(columns=["order_id", "note"]).astype({"express": object})
    missing = np.random.default_rng(1).random(table.shape) < share
    missing[:10, table.columns.get_loc("amount")], table.loc[:9, "amount"] = False, 900
    found = NeighborEnsemble(contamination=0.05).fit(table.mask(missing))
    assert set(np.argsort(-found.scores_)[:10]) == set(range(10))
    assert found.outliers_[10:][missing[10:].any(axis=1)].mean() < 0.08


def test_a_long_embedding_does_not_drown_the_other_columns():
    vectors = rng.normal(size=(2000, 6)) @ rng.normal(size=(6, 256))
    table = pd.DataFrame({"x": rng.normal(size=2000), "embedding": list(vectors)})
    table.at[0, "x"], table.at[1, "embedding"] = 9, rng.normal(size=256) * 6**0.5
    found = NeighborEnsemble(top=2).fit(table)
    assert found.explain(table[found.outliers_]).column.to_dict() == {0: "x", 1: "embedding"}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*NOISE[:7], "oops", *NOISE[8:]], r"row 7 \(counting from 0\), column 'x': 'oops' is not"),
        ([f"{1000 + each:,}" for each in COUNT], r"row 0 .*'1,000' is not a plain number"),
        ([f"${each}" for each in COUNT[1:]] + ["€5"], "row 599 .*'€5' is not a plain number"),
        ([[1, 2]] * (N - 1) + [[3]], "row 599 .*the list has 1 values, not 2"),
        ([*TIMES[:-1].astype(str), "soon"], "row 599 .*'soon' is not a date or a time"),
    ],
    ids=range(5),
)
def test_a_cell_that_cannot_be_read_is_named(cells, message):
    with pytest.raises(InputError, match=message):
        NeighborEnsemble().fit(beside_noise("x", cells))
