"""Kept cells reach the output unchanged, and every Arrow layout can be read."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from outlierbench import NeighborEnsemble
from outlierbench.tables.parquet_timestamps import _merge_leaf_arrays
from pyarrow import parquet
from reference import assert_same

ROW_COUNT = 60
FEATURES = pa.table(dict(zip("ab", np.random.default_rng(0).normal(size=(2, 60)), strict=True)))
EXTREME_TIMES = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(1960, 1, 1, 3, 4, 5, 6), None]
SPARK_OPTIONS = "--engine=spark", "--nodes=1"


def repeat_cells(cells):
    return (list(cells) * ROW_COUNT)[:ROW_COUNT]


def write_parquet(column, path="in.parquet", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(FEATURES.append_column("v", column), path, **options)


def write_int96(column, path="in.parquet", **options):
    write_parquet(column, path, use_deprecated_int96_timestamps=True, **options)


def read_kept_column(detect, name, *options, method="lof", output="out.parquet"):
    printed = detect(None, "--keep=v", "-o", output, *options, name=name, method=method)[1]
    assert "outlier(s)" in printed
    return parquet.read_table(Path(output).name)["v"]


def format_url(name):
    return f"file://{Path.cwd()}/{name}"


@pytest.mark.parametrize("method", ["lof", "ensemble"])
def test_int96_keeps_extreme_dates(detect, method):
    write_int96(pa.array(cells := repeat_cells(EXTREME_TIMES)))
    assert read_kept_column(detect, "in.parquet", method=method).to_pylist() == cells
    written = detect(None, "--keep=v", name="in.parquet", method=method)[0]
    assert [text[:10] for text in written.v[:2]] == ["9999-12-31", "0001-01-01"]


@pytest.mark.parametrize(
    "column",
    [
        pa.array(repeat_cells([10**18 + 1, -(10**17) - 7, None]), pa.timestamp("ns")),
        pa.array(repeat_cells([[10**18 + 1], None]), pa.list_(pa.timestamp("ns"))),
        pa.array(repeat_cells([{"times": EXTREME_TIMES, "count": 1}, None])),
    ],
    ids=lambda column: str(column.type),
)
def test_int96_keeps_nanoseconds_and_nested_values(detect, column):
    write_int96(column)
    assert read_kept_column(detect, "in.parquet").to_pylist() == column.to_pylist()


def test_int96_with_extreme_dates_and_nanoseconds_becomes_text(detect):
    """As Hive and Impala write it. Arrow cannot, so the file's bytes are edited."""
    last_microsecond = datetime(9999, 12, 31, 23, 59, 59, 999999)
    write_int96(pa.array(repeat_cells([last_microsecond, None])), compression="none")
    time_of_day = [(86_400 * 10**9 - step).to_bytes(8, "little") for step in (1000, 1)]
    content = Path("in.parquet").read_bytes().replace(*time_of_day)
    Path("in.parquet").write_bytes(content.replace(b"parquet-cpp", b"other-maker"))
    kept = read_kept_column(detect, "in.parquet", method="ensemble")
    assert kept[:2].to_pylist() == ["9999-12-31 23:59:59.999999999", None]


def test_kept_time_beyond_the_year_9999_in_its_zone_is_printed(detect):
    last_hour = repeat_cells([datetime(9999, 12, 31, 23)])
    write_parquet(column := pa.array(last_hour, pa.timestamp("us", "Asia/Tokyo")))
    assert read_kept_column(detect, "in.parquet", "--top=1").combine_chunks() == column


def test_int96_with_a_negative_time_of_day_keeps_its_date():
    """These are the two reads of 1960-01-01 03:04:05.000006 as pyarrow 18 writes it."""
    wrapped = pa.array([EXTREME_TIMES[2]], pa.timestamp("ns"))
    rounded = pa.array([datetime(2544, 7, 21, 2, 38, 38, 709557)])
    assert _merge_leaf_arrays(wrapped, rounded, is_from_arrow=True) == wrapped


def test_int96_files_of_one_directory_get_a_common_type(detect):
    write_int96(pa.array(recent := repeat_cells([datetime(2024, 1, 1)])), "input/1.parquet")
    write_int96(pa.array(extreme := repeat_cells(EXTREME_TIMES)), "input/2.parquet")
    assert read_kept_column(detect, "input").to_pylist() == recent + extreme


def test_int96_from_spark_keeps_extreme_dates_on_spark(detect, spark):
    write_parquet(pa.array(cells := repeat_cells(EXTREME_TIMES), pa.timestamp("us", "UTC")))
    spark.conf.set("spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED")
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED")
    spark.read.parquet(format_url("in.parquet")).write.parquet(format_url("input"))
    assert read_kept_column(detect, "input", output="local.parquet").to_pylist() == cells
    kept = read_kept_column(detect, "input", *SPARK_OPTIONS, method="ensemble")
    assert Path("out.parquet").is_dir()  # so the workers read the rows
    assert kept.to_pylist() == cells


def test_int96_keeps_nanoseconds_on_spark(detect, spark):
    write_int96(column := pa.array(np.arange(ROW_COUNT) + 10**18, pa.timestamp("ns")))
    assert read_kept_column(detect, "in.parquet", *SPARK_OPTIONS).combine_chunks() == column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.1", "1.10", "12E4"], None),
        (["1.9", "1.10"], None),
        (["12E4", "7"], None),
        (["3", "3.0"], None),
        (["12345678901234567.89", "1.25"], None),
        (["9007199254740993", "0.5"], None),
        (["1.5e-400", "0.5"], None),
        (["12.50", "3.25", "4"], [12.5, 3.25, 4.0]),
        (["0.30000000000000004", "1e-05", "2.0"], [0.1 + 0.2, 1e-5, 2.0]),
        ([f"{0.1:.18e}", f"{-2:.18e}"], [0.1, -2.0]),
        (["9007199254740993", "NA"], [2**53 + 1, None]),
    ],
)
def test_kept_text_becomes_numbers_only_without_loss(detect, cells, expected):
    FEATURES.to_pandas().assign(v=repeat_cells(cells)).to_csv("in.csv", index=False)
    kept = read_kept_column(detect, "in.csv", "--columns=a,b")
    assert kept.to_pylist() == repeat_cells(expected or cells)


@pytest.mark.parametrize("cells", [["1.1", "1.10", "12E4"], ["1.10", "1.20"]])
def test_kept_categories_stay_text(detect, cells):
    FEATURES.to_pandas().assign(v=repeat_cells(cells)).to_csv("in.csv", index=False)
    kept = read_kept_column(detect, "in.csv", "--categories=v", method="ensemble")
    assert kept.to_pylist() == repeat_cells(cells)


def test_kept_negative_number_with_a_decimal_comma_is_not_escaped(detect):
    table = FEATURES.to_pandas().assign(v=repeat_cells([-1.5, 2.5]))
    written = detect(table.to_csv(index=False, sep=";", decimal=","), "--decimal=,", "--keep=v")[0]
    assert written.v.tolist() == repeat_cells(["-1,5", "2,5"])


@pytest.mark.parametrize("cells", [[2**53 + 1, 5], ["12345678901234567.89", "1.5"], [0.1, None]])
def test_kept_arff_numbers_keep_their_digits(detect, cells):
    rows = [f"{a},{v or '?'}" for a, v in zip(FEATURES["a"], repeat_cells(cells), strict=True)]
    header = ["@relation r", "@attribute a real", "@attribute 'v' numeric", "@data"]
    Path("in.arff").write_text("\n".join(header + rows))
    assert read_kept_column(detect, "in.arff", "--columns=a").to_pylist() == repeat_cells(cells)


def test_kept_numpy_integers_keep_their_digits(detect):
    ids = np.arange(ROW_COUNT) + 2**60
    np.save("in.npy", np.column_stack([np.arange(ROW_COUNT) ** 2, ids]).astype(">i8"))
    written = detect(None, "--columns=column1", "--keep=column2", name="in.npy")[0]
    assert written.column2.tolist() == ids.tolist()


@pytest.mark.parametrize("values", [["007", "08"], ["1.1", "1.10"], [2020, 2021]], ids=str)
def test_kept_partition_values_keep_their_spelling(detect, values, request):
    for value in values:
        Path(f"input/v={value}").mkdir(parents=True)
        parquet.write_table(FEATURES, f"input/v={value}/part.parquet")
    files = sorted(values, key=lambda value: f"{value}/")
    expected = np.repeat(files, ROW_COUNT).tolist()
    assert read_kept_column(detect, "input", output="local.parquet").to_pylist() == expected
    if "1.10" in values:
        request.getfixturevalue("spark")
        kept = read_kept_column(detect, "input", *SPARK_OPTIONS, method="ensemble")
        assert kept.to_pylist() == expected


TEXT_VIEW = pa.string_view()
LAYOUTS = {
    "string_view": (["yes", "no", "no"], TEXT_VIEW),
    "binary_view": ([b"yes", b"no", b"no"], pa.binary_view()),
    "dictionary": (["yes", "no", "no"], pa.dictionary(pa.int8(), pa.string())),
    "list_view": ([[1.0, 2.0], [3.0, 5.0], [0.5, 0.0]], pa.list_view(pa.float64())),
    "large_list_view": ([["a"], None, ["b", None]], pa.large_list_view(TEXT_VIEW)),
    "struct": ([{"s": "a"}, None, {"s": None}], pa.struct({"s": TEXT_VIEW})),
    "map": ([[("k", "a")], None, []], pa.map_(TEXT_VIEW, TEXT_VIEW)),
}


@pytest.mark.parametrize("method", ["lof", "ensemble"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_scored_and_kept(detect, layout, method):
    cells, data_type = LAYOUTS[layout]
    try:
        write_parquet(pa.array(repeat_cells(cells), data_type))
    except pa.ArrowNotImplementedError:
        pytest.skip(f"pyarrow {pa.__version__} cannot write {data_type}")
    assert read_kept_column(detect, "in.parquet", method=method).to_pylist() == repeat_cells(cells)
    scores = parquet.read_table("out.parquet")["score"]
    if not pa.types.is_nested(data_type):
        printed = detect(None, "--label=v", "--keep=v", name="in.parquet", method=method)[1]
        assert "Against the 20 labelled outliers" in printed
        assert pd.read_csv("out.csv").v[0] == "yes"
    elif layout == "list_view":
        write_parquet(pa.array(repeat_cells(cells)))
        assert_same(scores, detect(None, name="in.parquet", method=method)[0].score)


def test_ensemble_fits_arrow_tables_of_any_layout():
    plain = pa.array(["x"] * 30 + ["y"] * 29 + ["z"])
    encoded = plain.dictionary_encode()
    expected = NeighborEnsemble().fit(FEATURES.append_column("v", plain)).scores_
    for column in (
        pa.DictionaryArray.from_arrays(encoded.indices, encoded.dictionary.cast(TEXT_VIEW)),
        pa.RunEndEncodedArray.from_arrays([35, 64, 65], encoded.dictionary.cast(TEXT_VIEW))[5:],
    ):
        assert_same(NeighborEnsemble().fit(FEATURES.append_column("v", column)).scores_, expected)


MARKERS = {
    "a Delta": "_delta_log/00000000000000000000.json",
    "a Hudi": ".hoodie/hoodie.properties",
    "an Iceberg": "metadata/v1.metadata.json",
    "a Paimon": "snapshot/snapshot-1",
    "a transactional Hive": "delta_0000001_0000001_0000/000000_0",
    "a Structured Streaming": "_spark_metadata/0",
}


def write_versioned_table(format_name):
    write_parquet(pa.array(range(ROW_COUNT)), "lake/table/data/part.parquet")
    marker = Path("lake/table", MARKERS[format_name])
    marker.parent.mkdir()
    marker.write_text("{}")


@pytest.mark.parametrize("format_name", MARKERS)
def test_versioned_table_is_refused(detect, format_name):
    write_versioned_table(format_name)
    for name in "lake", "lake/table", "lake/table/data":
        assert f"{name} is {format_name} table" in detect(None, name=name)[1]
    assert len(detect(None, name="lake/table/data/part.parquet")[0]) == ROW_COUNT


@pytest.mark.parametrize(
    ("format_name", "name", "method"),
    [
        ("a Hudi", "lake/table", "odin"),  # which copies the directory
        ("a Hudi", "lake", "lof"),
        ("an Iceberg", "lake/table/data", "ensemble"),
    ],
)
def test_versioned_table_at_a_url_is_refused(detect, spark, format_name, name, method):
    write_versioned_table(format_name)
    printed = detect(None, *SPARK_OPTIONS, name=format_url(name), method=method)[1]
    assert f"is {format_name} table" in printed
