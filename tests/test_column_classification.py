"""A column's values decide whether it is a measurement. Names and sorting only confirm."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from loading import ROOT
from outlierbench import NeighborEnsemble, load
from outlierbench.errors import InputError
from outlierbench.tables.preparation.number_encoders import fit_text_numbers

ROW_COUNT, OUTLIER_INDEX = 2000, 1234
NUMBERS = "used as numbers"
EPOCH_SECONDS = 1_772_409_600  # 2026-03-02, which is the serial day 46,083
NAMES = """x id ID user_id index row key no ticket order order_no reynolds_number items_per_order
    lipid time t ts timestamp date Date created_at updated salary_to_date response_time_ns
    market_cap_at_close bytes_at_peak delivery_time hours seconds elapsed odometer uptime step
    epoch day month year week batch run version duration""".split()  # noqa: SIM905
# Each measurement's generator, and a value far outside its range.
MEASUREMENTS = {
    "normal": (lambda rng, n: rng.normal(500, 20, n), 99_999),
    "normal integers": (lambda rng, n: rng.normal(5000, 300, n).round(), 20_000),
    "counts": (lambda rng, n: rng.poisson(6, n), 200),
    "lognormal": (lambda rng, n: rng.lognormal(8, 0.5, n).round(), 3e6),
    "uniform": (lambda rng, n: rng.uniform(10, 50, n), 400),
    "uniform from zero": (lambda rng, n: rng.uniform(0, 60, n), 600),
    "uniform integers": (lambda rng, n: rng.integers(2000, 100_000, n), 10**6),
    "few levels": (lambda rng, n: rng.integers(1, 13, n), 120),
    "low outlier": (lambda rng, n: rng.integers(10_000, 10_500, n), 3),
    "even grid": (lambda rng, n: rng.permutation(n) / 4, 5000),
    "serial day magnitude": (lambda rng, n: rng.normal(50_000, 3000, n).round(2), 5e7),
    "narrow serial day magnitude": (lambda rng, n: rng.uniform(45_000, 45_200, n), 4.5e7),
    "epoch magnitude": (lambda rng, n: rng.normal(1.5e9, 1e8, n).round(), 3.5e9),
    "uniform epoch magnitude": (lambda rng, n: rng.uniform(1.4e9, 1.6e9, n), 1.5e12),
    "clusters": (lambda rng, n: rng.normal(rng.choice([1.2e9, 1.8e9], n), 1000), 9e9),
    "compact date magnitude": (lambda rng, n: rng.normal(240_115, 4, n).round(), 999_999),
}


def make_noise(rng, row_count=ROW_COUNT, columns="abcd"):
    return pd.DataFrame(rng.normal(size=(row_count, len(columns))), columns=list(columns))


def make_table(measurement, name, rng, row_count=ROW_COUNT):
    generate, outlier = MEASUREMENTS[measurement]
    values = generate(rng, row_count)
    values[OUTLIER_INDEX % row_count] = outlier
    return make_noise(rng, row_count).assign(**{name: values})


def find_top_index(table):
    return table.index[NeighborEnsemble().fit(table).scores_.argmax()]


@pytest.mark.parametrize("seed", range(len(MEASUREMENTS)))
def test_outlier_stays_first_under_renaming_reordering_and_sorting(seed):
    rng = np.random.default_rng(seed)
    measurement, row_count = list(MEASUREMENTS)[seed], int(rng.choice([80, 400, 1500]))
    original = make_table(measurement, "target", rng, row_count)
    for column, other in zip("ab", rng.choice(list(MEASUREMENTS), 2), strict=True):
        original[column] = MEASUREMENTS[other][0](rng, row_count)
    for name in NAMES:
        other_names = rng.choice([each for each in NAMES if each != name], 4, replace=False)
        table = original.set_axis([*other_names, name], axis=1)
        table = table.sample(frac=1, axis=1, random_state=rng).sample(frac=1, random_state=rng)
        sort_column = rng.choice([name, name, other_names[0], None])
        if sort_column:
            table = table.sort_values(sort_column, ascending=bool(rng.integers(2)))
        assert find_top_index(table) == OUTLIER_INDEX % row_count, (measurement, name, sort_column)


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("salary_to_date", 5e4),
        ("response_time_ns", 1.5e9),
        ("market_cap_at_close", 1.5e9),
        ("bytes_at_peak", 2e12),
        ("timestamp", 1.5e9),
    ],
)
@pytest.mark.parametrize("row_count", [5000, 40_000])
def test_measurement_with_the_magnitude_of_a_timestamp_is_used(name, mean, row_count):
    rng = np.random.default_rng(0)
    table = make_noise(rng, row_count).assign(**{name: rng.normal(mean, mean / 20, row_count)})
    table.loc[OUTLIER_INDEX, name] = 1000 * mean
    detector = NeighborEnsemble().fit(table)
    assert detector.columns_[name] == NUMBERS
    assert detector.scores_.argmax() == OUTLIER_INDEX


@pytest.mark.parametrize("name", ["delivery_time", "hours", "wait_minutes"])
@pytest.mark.parametrize("ascending", [True, False])
def test_sorted_measurement_is_used_with_and_without_its_outlier(name, ascending):
    rng = np.random.default_rng(0)
    table = make_noise(rng, 5000).assign(**{name: rng.uniform(10, 50, 5000)})
    table.loc[OUTLIER_INDEX, name] = 100
    table = table.sort_values(name, ascending=ascending)
    assert find_top_index(table) == OUTLIER_INDEX
    detector = NeighborEnsemble().fit(table.drop(OUTLIER_INDEX))
    assert table.index[detector.score_new(table).argmax()] == OUTLIER_INDEX


@pytest.mark.parametrize("method", [None, "knn"])
@pytest.mark.parametrize(
    ("name", "measurement"),
    [
        ("reynolds_number", "uniform integers"),
        ("reynolds_number", "normal integers"),
        ("reynolds_number", "low outlier"),
        ("atomic_number", "few levels"),
        ("items_per_order", "counts"),
        ("pipe_id", "normal integers"),
        ("index", "lognormal"),
        ("lipid", "uniform integers"),
    ],
)
def test_integer_measurement_is_not_an_id(detect, method, name, measurement):
    rng = np.random.default_rng(0)
    table = make_noise(rng, 500).assign(**{name: MEASUREMENTS[measurement][0](rng, 500)})
    for rows in table, table.sort_values(name):
        output = detect(rows.to_csv(index=False), method=method)[1]
        assert "Used 5 column(s)" in output


@pytest.mark.parametrize("method", [None, "knn"])
def test_consecutive_integers_with_an_outlier_are_used(detect, method):
    table = make_noise(np.random.default_rng(0), 500).assign(x=[*range(499), 50_000])
    assert detect(table.to_csv(index=False), method=method)[0].score.idxmax() == 499


@pytest.mark.parametrize(
    "template",
    [
        *("{:.1f}ms", "{:.0f}ms", "{:.2f}kg", "{:.2f}°C", "{:+.1f} °C", "{:.1f}µg/m³", "{:.0f} m2"),
        *("USD {:.2f}", "USD{:,.2f}", "EUR {:.0f}", "XAF {:.2f}", "Rs. {:.0f}", "{:.2e}Pa"),
        *("${:.1f}M", "${:.2f}/hr", "{:.0f} sq ft", "{:.1f}%RH"),
    ],
)
def test_numbers_with_a_unit_score_as_plain_numbers(template):
    table = make_table("normal", "x", np.random.default_rng(0))
    number_format = template[template.index("{") : template.index("}") + 1].replace(",", "")
    plain = table.assign(x=table.x.map(number_format.format).astype(float))
    scores = NeighborEnsemble().fit(table.assign(x=table.x.map(template.format))).scores_
    assert scores.argmax() == OUTLIER_INDEX
    assert np.array_equal(scores, NeighborEnsemble().fit(plain).scores_)


def test_mixed_units_of_one_quantity_are_converted():
    table = make_table("lognormal", "x", np.random.default_rng(0))
    cells = [f"{each / 1000}s" if each > 4000 else f"{each}ms" for each in table.x]
    scores = NeighborEnsemble().fit(table.assign(x=cells)).scores_
    assert scores == pytest.approx(NeighborEnsemble().fit(table).scores_, abs=1e-3)
    with pytest.raises(InputError, match=r"row 0 .*'5\.0kg' is not a plain number"):
        NeighborEnsemble().fit(table.assign(x=["5.0kg", *cells[1:]]))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("INV {0}", "left out: free text"),
        ("ORD{0}", "left out: an id"),
        ("{0}X", "left out: a row counter"),
        ("{1}{2}", "used as categories"),
        ("{1}th", "used as categories"),
    ],
)
def test_codes_with_letters_are_not_quantities(template, expected):
    cells = [template.format(10_000 + i, i % 29, "AAAAABC"[i % 7]) for i in range(ROW_COUNT)]
    treatment = (
        NeighborEnsemble().fit(make_noise(np.random.default_rng(0)).assign(x=cells)).columns_
    )
    assert treatment["x"] == expected


@pytest.mark.parametrize("template", ["0:{:02d}:{:02d}", "{}:{:02d}"])
def test_sorted_durations_in_text_are_used(template):
    rng = np.random.default_rng(0)
    seconds = [*np.sort(rng.normal(40, 4, ROW_COUNT - 1).astype(int)), 600]
    table = make_noise(rng).assign(x=[template.format(*divmod(each, 60)) for each in seconds])
    assert find_top_index(table) == ROW_COUNT - 1


def format_dates(seconds, layout):
    return pd.to_datetime(EPOCH_SECONDS + seconds, unit="s").strftime(layout).astype(int)


# Each function maps the rows' indices, and their seconds since the start, to the column.
SEQUENCES = [
    ("x", lambda indices, seconds: indices),
    ("x", lambda indices, seconds: 3 * indices + indices % 2),
    ("order_id", lambda indices, seconds: seconds.round()),
    ("order_no", lambda indices, seconds: indices // 2),
    ("waybill_number", lambda indices, seconds: indices // 2),
    ("waybill_number", lambda indices, seconds: 7 * 10**7 + indices + seconds.round()),
    ("x", lambda indices, seconds: EPOCH_SECONDS + seconds),
    ("x", lambda indices, seconds: ((EPOCH_SECONDS + seconds) * 1000).round()),
    ("placed", lambda indices, seconds: 46_083 + seconds / 86_400),
    ("date", lambda indices, seconds: 46_083 + seconds // 86_400),
    ("x", lambda indices, seconds: format_dates(seconds, "%Y%m%d")),
    ("x", lambda indices, seconds: format_dates(seconds, "%Y%m%d%H%M")),
    ("Date", lambda indices, seconds: format_dates(seconds, "%y%m%d")),
    ("ship_date", lambda indices, seconds: format_dates(seconds, "%d%m%Y")),
    ("date", lambda indices, seconds: format_dates(seconds, "%m%d%y")),
]
CLOCKS = [
    ("x", lambda indices, seconds: indices * 0.25),
    ("x", lambda indices, seconds: np.where(indices == 400, 0, indices / 10)),
    ("x", lambda indices, seconds: [f"{each / 4}s" for each in indices]),
    ("time", lambda indices, seconds: 5000 + seconds),
    ("elapsed_s", lambda indices, seconds: seconds),
    ("pump_hours", lambda indices, seconds: seconds / 3600),
    ("pump_hours", lambda indices, seconds: 9000 + seconds / 3600),
    ("odometer", lambda indices, seconds: 1000 + seconds / 100),
    ("day", lambda indices, seconds: 1 + seconds // 86_400),
    ("x", lambda indices, seconds: 2 * indices + indices % 3 // 2 - 2 * (indices == 400)),
]


def make_history_and_next_day(name, make_column, day_count):
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.uniform(0, day_count * 86_400, ROW_COUNT))
    seconds = np.append(seconds, np.sort(rng.uniform(day_count, day_count + 1, 1000)) * 86_400)
    table = make_noise(rng, len(seconds))
    table[name] = make_column(np.arange(len(seconds)), seconds)
    return table[:ROW_COUNT].copy(), table[ROW_COUNT:]


def compute_flagged_fraction(history, next_day):
    return (NeighborEnsemble().fit(history).predict(next_day) == -1).mean()


@pytest.mark.parametrize("day_count", [1, 4])
@pytest.mark.parametrize("case", range(len(SEQUENCES + CLOCKS)))
def test_sequence_does_not_flag_the_next_day(case, day_count):
    history, next_day = make_history_and_next_day(*(SEQUENCES + CLOCKS)[case], day_count)
    assert compute_flagged_fraction(history, next_day) < 0.03
    if case < len(SEQUENCES):
        assert compute_flagged_fraction(history.sample(frac=1, random_state=0), next_day) < 0.03


@pytest.mark.parametrize("factor", [-10, 1000])
@pytest.mark.parametrize("case", [0, 2, 6, 10, 12, 18, 22])
def test_glitch_in_a_sequence_is_flagged_and_the_next_day_is_not(case, factor, tmp_path):
    name, make_column = (SEQUENCES + CLOCKS)[case]
    history, next_day = make_history_and_next_day(name, make_column, 2)
    history.loc[OUTLIER_INDEX, name] = factor * history[name].max()
    detector = NeighborEnsemble().fit(history)
    assert detector.columns_[name] == "used as a check for extreme values"
    assert detector.scores_.argmax() == OUTLIER_INDEX
    assert detector.explain(history.loc[[OUTLIER_INDEX]]).column.item() == name
    detector.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").score_new(history), detector.scores_)
    assert (detector.predict(next_day) == -1).mean() < 0.03


@pytest.mark.parametrize("row_count", [100, 3000])
def test_skewed_foreign_keys_are_ids(row_count):
    rng = np.random.default_rng(0)
    table = make_noise(rng, row_count).assign(
        product_id=rng.zipf(1.3, row_count) % 10**6,
        user_id=(rng.power(3, row_count) * 10**6).round(),
        store_id=rng.choice([100, 2000, 90_000], row_count) + rng.integers(0, 20, row_count),
        customer_id=np.where(rng.random(row_count) < 0.04, -1, rng.integers(9000, 9900, row_count)),
    )
    assert [*NeighborEnsemble().fit(table).columns_.values()][4:] == ["left out: an id"] * 4


@pytest.mark.parametrize("kind", ["compact dates", "commented names"])
def test_later_file_is_not_flagged_for_its_dates(detect, kind):
    rng = np.random.default_rng(0)

    def make_file(first_day):
        latency = rng.normal(80, 10, 600).round(1)
        if kind == "compact dates":
            seconds = np.sort(rng.uniform(first_day, first_day + 3, 600)) * 86_400
            times = pd.to_datetime(EPOCH_SECONDS + seconds, unit="s").strftime("%y%m%d,%H%M%S")
            return "Date,Time,ms\n" + "".join(map("{},{}\n".format, times, latency))
        bursts = np.sort(rng.choice(rng.uniform(0, 8000, 12), 600)) + rng.normal(0, 5, 600)
        times = EPOCH_SECONDS + first_day * 86_400 + bursts
        return "#fields\tts\tms\n" + "".join(map("{:.6f}\t{}\n".format, times, latency))

    detect(make_file(0), "--save-model", "fit.model", method=None)
    assert detect(make_file(31), "--model", "fit.model", method=None)[0].outlier.mean() < 0.03


@pytest.mark.parametrize("decimals", [5, 6, 11])
def test_serial_days_score_as_text_timestamps(detect, decimals):
    content = Path(ROOT, "examples/orders.csv").read_text()
    expected = detect(content, method=None)[0]
    table = pd.read_csv("in.csv", dtype=str)
    days = (pd.to_datetime(table.placed) - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    actual = detect(table.assign(placed=days.round(decimals)).to_csv(index=False), method=None)[0]
    pd.testing.assert_frame_equal(actual, expected)


def test_integers_named_as_ids_are_used_if_nothing_else_is():
    table = pd.DataFrame(
        {"id": range(500), "key": np.random.default_rng(0).integers(0, 10**6, 500)}
    )
    assert NeighborEnsemble().fit(table).columns_ == {"id": "left out: an id", "key": NUMBERS}


@pytest.mark.parametrize(
    ("usual", "cell", "expected"),
    [
        ("{} days", "1 day", 1),
        ("{} days", "2 weeks", 14),
        ("{}.5kg", "80 Kg", 80),
        ("{}.5kg", "100 lbs", 45.359237),
        ("{} mg/dL", "7 mg/dl", 7),
        ("{} mins", "2 hrs", 120),
        ("{}s", "20m", 1200),
        ("{}m", "2km", 2000),
        ("{} inches", "1 inch", 1),
        ("{} Mbps", "2 Gbps", 2000),
        ("£{}.5m", "£3bn", 3000),
        ("${} million", "$2 billion", 2000),
        ("{}Mi", "2Gi", 2048),
        ("{}.5K", "900", 0.9),
        ("{}.5K", "1.2M", 1200),
        ("{}B", "900", 900),
        ("${}.5k", "-$1.5M", -1500),
        ("${}.5k", "$900", 0.9),
        ("${}", "$2bn", 2e9),
        ("{}.5 mV", "3 MV", np.nan),
        ("USD {}", "EUR 5", np.nan),
    ],
)
def test_cell_is_converted_to_the_unit_of_its_column(usual, cell, expected):
    cells = pa.chunked_array([[cell, *map(usual.format, range(2, 100))]])
    assert fit_text_numbers("x", cells).parse(cells, ".")[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("start", [45_000, 1.5e9])
@pytest.mark.parametrize("shape", ["walk", "sawtooth", "uniform"])
def test_narrow_measurement_in_the_range_of_timestamps_has_outliers(shape, start):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        offsets = {
            "walk": rng.normal(0, 0.02, 1000).cumsum(),
            "sawtooth": np.arange(1000) % 97 / 97,
            "uniform": rng.random(1000),
        }[shape]
        table = make_noise(rng, 1000).assign(close=(start * (1 + offsets / 150)).round(2))
        later = table[:3].assign(close=start * np.array([0.1, 0.93, 1.08]))
        assert (NeighborEnsemble().fit(table).predict(later) == -1).all()
        assert NeighborEnsemble().fit(table[["close"]]).columns_ == {"close": NUMBERS}
        table.loc[:19, "close"] = 2 * start
        assert set(np.argsort(-NeighborEnsemble().fit(table).scores_)[:20]) == set(range(20))


@pytest.mark.parametrize(("unit", "decimals"), [("min", 5), ("s", 9)])
def test_serial_days_without_a_daily_cycle_score_as_timestamps(unit, decimals):
    rng = np.random.default_rng(0)
    offsets = pd.to_timedelta(rng.uniform(0, 900, ROW_COUNT), "D").round(unit)
    table = make_noise(rng).assign(x=pd.Timestamp("2026-03-02") + offsets)
    serial_days = table.assign(x=np.round(46_083 + offsets / pd.Timedelta(days=1), decimals))
    expected = NeighborEnsemble().fit(table).scores_
    assert np.array_equal(NeighborEnsemble().fit(serial_days).scores_, expected)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        *(
            ("x", each)
            for each in ("{}MAR2026", "March {}th, 2026", "{}. März 2026", "{} March", "2026Apr{}")
        ),
        *(("x", each) for each in ("2026年03月{}日", "2026_03_{}", "2026-03-{}T00", "2026-W{}-2")),
        *(("date", each) for each in ("03/{}", "2026-0{}", "{} de marzo de 2026")),
    ],
)
def test_dates_in_text_are_left_out(name, template):
    cells = [template.format(10 + index // 100) for index in range(ROW_COUNT)]
    table = make_noise(np.random.default_rng(0)).assign(**{name: cells})
    assert NeighborEnsemble().fit(table).columns_[name] == "left out: a date"


@pytest.mark.parametrize("name", ["time", "time_ms", "elapsed_ms", "timestamp_diff"])
@pytest.mark.parametrize("row_count", [25, 50, 1000])
def test_later_outlier_is_flagged_after_a_fit_on_sorted_durations(name, row_count):
    rng = np.random.default_rng(0)
    for values in rng.uniform(20, 90, row_count), rng.normal(50, 8, row_count):
        table = make_noise(rng, row_count).assign(**{name: np.sort(values)})
        assert NeighborEnsemble().fit(table).predict(table[:1].assign(**{name: 2000})) == -1


def test_name_with_another_unit_does_not_confirm_a_timestamp():
    rng = np.random.default_rng(0)
    table = make_noise(rng).assign(time_ns=rng.uniform(1.2e9, 1.6e9, ROW_COUNT))
    assert NeighborEnsemble().fit(table).columns_["time_ns"] == NUMBERS
