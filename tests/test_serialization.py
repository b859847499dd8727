"""Whatever a task sends or keeps arrives bit for bit, however its records are cut and shuffled."""

import random

import numpy as np
import pyarrow as pa
import pytest
from outlierbench.engines import serialization
from outlierbench.engines.mrjob.stage_job import from_pair, to_pairs
from outlierbench.engines.spark.shuffle import from_batches, to_batches

rng = np.random.default_rng(0)
SMALL = rng.integers(0, 256, 40_000)
ARRAYS = {
    "doubles": (rng.random(200_000), 8),
    "singles": (rng.random((20_000, 2), np.float32).astype(float), 4),
    "counts": (SMALL, 1),
    "one large count": (np.append(SMALL, 256), 4),
    "one negative count": (np.append(SMALL, -1), 4),
    "one huge count": (np.append(SMALL, 1 << 40), 8),
    "sums above counts": (np.array([rng.random(40_000), SMALL]), 4.5),
    "negative zero": (np.append(SMALL, -0.0), 4),
    "infinity": (np.append(SMALL, np.inf), 4),
    "not a number": (np.append(SMALL, np.nan), 8),
    "beyond float32": (np.append(SMALL, [1e300, 1e-300]), 8),
    "by columns": (np.asfortranarray(rng.random((20_000, 2))), 8),
    "read-only": (np.frombuffer(SMALL.astype(float).tobytes()), 1),
    "read-only doubles": (np.frombuffer(rng.random(20_000).tobytes()), 8),
}


def through_spark(records):
    rows = pa.Table.from_batches(to_batches(records))
    runs = np.array_split(np.arange(len(rows)), 9)
    random.Random(0).shuffle(runs)
    return from_batches(rows.take(np.concatenate(runs)).combine_chunks().to_batches(37))


def through_mrjob(records):
    return [from_pair(*pair) for pair in to_pairs(records)][::-1]


@pytest.mark.parametrize("route", [through_spark, through_mrjob])
@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_arrive_unchanged_in_their_smallest_type(name, route):
    array, bytes_per_value = ARRAYS[name]
    records = serialization.encode(3, (1, 0), "before") + serialization.encode(3, (1, 1), [array])
    assert serialization.size_of(records) == pytest.approx(bytes_per_value * array.size, abs=1000)
    (_, before), (_, [found]) = serialization.decode(route(records))
    assert before == "before"
    assert (found.dtype, found.shape, found.tobytes()) == (
        array.dtype,
        array.shape,
        array.tobytes(),
    )
    assert found.flags.writeable == array.flags.writeable
