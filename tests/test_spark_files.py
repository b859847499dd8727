"""The command line gives the same result whether Spark or this machine reads and writes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from outlierbench.system.addresses import Address
from pyarrow import parquet
from reference import assert_same

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
MOMENTS = pd.to_datetime(rng.integers(-(10**15), 10**15, len(TABLE)) * 1000, unit="ns")


def address(name):
    return f"file://{Path.cwd()}/{name}"


def assert_as_here(detect, name, output, *options, given=None, method="lof"):
    """Returns what was printed."""
    detect(None, *options, "-o", "here.parquet", name=name, method=method)
    on_spark = "--engine", "spark", "--nodes", "1", "-o", output
    printed = detect(None, *options, *on_spark, name=given or name, method=method)[1]
    read = pd.read_csv if output.endswith(".csv") else pd.read_parquet
    found, expected = read(Path(output).name), pd.read_parquet("here.parquet")
    assert_same(found.pop("score"), expected.pop("score"))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    return printed


def test_a_partitioned_folder_from_and_to_addresses(detect, spark):
    table = TABLE.assign(year=np.repeat([2020, 2021], 150)).set_axis(rng.permutation(300) * 7)
    table.rename_axis("customer").to_parquet("da ta[1]", partition_cols=["year"])
    output = address("out.parquet")
    printed = assert_as_here(detect, "da ta[1]", output, given=address("da ta[1]"))
    assert "customer" not in printed.partition("Left out")[0]


def test_text_at_an_address(detect, spark):
    TABLE.to_csv("in.csv", index=False)
    assert_as_here(detect, "in.csv", address("out.parquet"), given=address("in.csv"))


def test_a_folder_at_an_address_for_a_method_of_one_machine(detect, spark):
    TABLE.assign(year=np.repeat([1, 2], 150)).to_parquet("folder", partition_cols=["year"])
    assert_as_here(detect, "folder", "out.csv", given=address("folder/"), method="odin")


@pytest.mark.parametrize("method", ["lof", "ensemble"])
def test_nanosecond_timestamps(detect, spark, method):
    zoned = MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo")
    TABLE.assign(at=MOMENTS, zoned=zoned, exact=MOMENTS + pd.Timedelta(1)).to_parquet("in.parquet")
    printed = assert_as_here(detect, "in.parquet", "out.parquet", "--keep=at,zoned", method=method)
    assert pd.read_parquet("out.parquet").zoned.dtype == "datetime64[ns, Asia/Tokyo]"
    assert "This machine read" not in printed
    assert spark.conf.get("spark.sql.legacy.parquet.nanosAsLong") == "false"


@pytest.mark.parametrize(
    "column",
    [
        pa.array(np.arange(300), pa.time64("us")),
        pa.array(rng.integers(0, 9, 300), pa.duration("s")),
        pa.array(rng.normal(size=300).astype(np.float16)),
        pa.array(MOMENTS + pd.Timedelta(1)),
    ],
    ids=lambda column: str(column.type),
)
def test_a_column_that_spark_would_change_is_read_here(detect, spark, column):
    parquet.write_table(pa.table(TABLE).append_column("odd", column), "in.parquet")
    printed = assert_as_here(detect, "in.parquet", address("out.parquet"), "--keep=odd")
    assert "This machine read" in printed
    assert parquet.read_table("out.parquet")["odd"].combine_chunks() == column


def test_files_that_spark_cannot_join_are_read_here(detect, spark):
    Path("folder").mkdir()
    TABLE.round().astype(int).to_parquet("folder/1.parquet")
    TABLE.to_parquet("folder/2.parquet")
    TABLE.rename(columns={"b": "A"}).to_parquet("cases.parquet")
    TABLE.to_parquet("_hidden.parquet")
    for name in "folder", "cases.parquet", "_hidden.parquet":
        given = name if name[0] == "_" else address(name)
        assert "This machine read" in assert_as_here(detect, name, f"{name}.pq", given=given)


def test_an_early_time_keeps_its_instant_at_an_address(detect, spark):
    early = pa.array(np.arange(300) - 2 * 10**16, pa.timestamp("us", "UTC"))
    parquet.write_table(pa.table(TABLE).append_column("at", early), "in.parquet")
    detect(
        None, "--engine=spark", "--nodes=1", "--keep=at", "-o", address("out.pq"), name="in.parquet"
    )
    assert parquet.read_table("out.pq")["at"].combine_chunks() == early


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("@in.parquet", "", "needs --engine spark, or --engine mrjob --runner hadoop"),
        ("in.parquet", "--engine mrjob -o @out.parquet", "needs --engine spark"),
        ("@none.parquet", "--engine spark", "there is no file file://"),
        ("@text.parquet", "--engine spark", "it is not Parquet"),
        ("@delta", "--engine spark", "is a Delta table"),
        ("@uneven", "--engine spark", "1.parquet lacks the column 'c'"),
        ("in.parquet", "--engine spark -o @out[1].parquet", "for a pattern"),
        ("nowhere://host/in.parquet", "--engine spark", 'No FileSystem for scheme "nowhere"'),
        ("in.parquet", "--engine spark -o @out.csv", "must end in .parquet"),
        ("in.parquet", "--engine spark -o @in.parquet", "exists: remove it first"),
        ("@delta", "--engine spark -o @delta/out.parquet", "inside the input"),
    ],
)
def test_a_bad_address_is_named(detect, spark, source, options, message):
    Path("delta/_delta_log").mkdir(parents=True)
    Path("text.parquet").write_text("a,b\n1,2\n3,4\n")
    Path("uneven").mkdir()
    for name in "in.parquet", "delta/part.parquet", "uneven/1.parquet":
        TABLE.to_parquet(name)
    TABLE.assign(c=1).to_parquet("uneven/2.parquet")
    name, *words = (word.replace("@", address("")) for word in [source, *options.split()])
    assert message in detect(None, *words, name=name)[1]


@pytest.mark.parametrize("text", ["hdfs://host:8020/a/b/", "hdfs:///a//b", "file:/a/b"])
def test_an_address_has_the_same_parts_however_it_is_spelled(text):
    assert Address(text).parts == ("/", "a", "b")
