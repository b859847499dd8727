import zipfile

import numpy as np
import pandas as pd
import pytest
import reference
from outlierbench import WKNNOM
from outlierbench.papers.wknnom.windows import WindowSearch
from outlierbench.papers.wknnom.wknnom import entropy_weights
from outlierbench.papers.wknnom.zorder import z_values
from reference import assert_same
from samples import KINDS, awkward
from scipy.spatial import cKDTree


@pytest.fixture(scope="module")
def anuran(mirror):
    with zipfile.ZipFile(mirror / "anuran+calls+mfccs.zip").open("Frogs_MFCCs.csv") as file:
        return pd.read_csv(file, usecols=range(22)).to_numpy()


def exact_distances(X, found):
    weighted = X * found.weights_
    return cKDTree(weighted).query(weighted, found.k + 1)[0][:, 1:]


def recall(X, found):
    radii = exact_distances(X, found)[found.probes_, -1:]
    return (found.probe_distances_ <= radii * (1 + 1e-9)).mean()


@pytest.mark.parametrize(("columns", "bits"), [(1, 8), (2, 32), (3, 5), (22, 16), (100, 16)])
def test_z_values_are_interleaved_bits(columns, bits):
    coordinates = np.random.default_rng(0).integers(2**bits, size=(200, columns), dtype=np.uint32)
    coordinates[:20] >>= bits - 1
    expected = []
    for row in coordinates.tolist():
        value = 0
        for bit in reversed(range(bits)):
            for coordinate in row:
                value = value << 1 | coordinate >> bit & 1
        expected.append(value)
    values = z_values(coordinates, bits)
    padding = 8 * values.itemsize - columns * bits
    assert [int.from_bytes(v.ljust(values.itemsize, b"\0")) >> padding for v in values] == expected
    assert np.argsort(values, kind="stable").tolist() == sorted(
        range(200), key=expected.__getitem__
    )


def test_windows_keep_the_nearest_distinct_candidates():
    rng = np.random.default_rng(0)
    X, k = rng.integers(0, 6, (2500, 3)).astype(float), 4
    search, candidates = WindowSearch(len(X), k), [set() for _ in X]
    for order in np.arange(2500), rng.permutation(2500), np.arange(2500)[::-1]:
        search.add_ordering(X, order)
        for place, row in enumerate(order):
            candidates[row] |= set(order[max(place - k, 0) : place + k + 1]) - {row}
    D = reference.distances(X, X)
    expected = [
        sorted(each, key=lambda o: (D[row, o], o))[:k] for row, each in enumerate(candidates)
    ]
    assert search.members.tolist() == expected


def test_weights_are_shares_of_entropy():
    sample = np.column_stack([np.arange(400) % 4, np.arange(400) % 2, np.full(400, 5)])
    assert entropy_weights(sample, 32) == pytest.approx([2 / 3, 1 / 3, 0])


def test_one_column_is_exact():
    X = np.random.default_rng(0).normal(size=(500, 1))
    distances = np.sort(reference.to_others(X))[:, :7]
    assert_same(
        WKNNOM(7, 0, bits=32).fit(X).scores_, (distances[:, 0] + distances.mean(axis=1)) / 2
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("partitions", "partitioner"), [(1, "lsh"), (30, "lsh"), (30, "random")])
def test_nodes_and_constant_columns_change_nothing(kind, partitions, partitioner):
    X, k, _ = awkward(kind, 0)
    found = WKNNOM(k, 2, partitions=partitions, partitioner=partitioner)
    expected = found.fit(X).scores_
    assert np.isfinite(expected).all()
    assert found.partition_sizes_.min() > k
    wider = np.column_stack([np.full(len(X), 5), X])
    assert_same(found.set_params(nodes=7).fit(wider).scores_, expected)


def test_anuran(anuran):
    found = WKNNOM(k=30, f=10, top=73).fit(anuran)
    distances = exact_distances(anuran, found)
    exact_top = np.argsort(distances[:, 0] + distances.mean(axis=1))[-73:]
    assert found.outliers_.sum() == 73
    assert found.outliers_[exact_top].mean() >= 0.9


@pytest.mark.parametrize("source", ["anuran", "normal"])
@pytest.mark.parametrize("partitions", [4, 12])
def test_lsh_beats_random_partitions_with_even_loads(source, partitions, request):
    X = np.random.default_rng(0).normal(size=(6000, 5))
    X = request.getfixturevalue(source) if source == "anuran" else X
    lsh, random = (WKNNOM(partitions=partitions, partitioner=p).fit(X) for p in ("lsh", "random"))
    assert recall(X, lsh) > 1.5 * recall(X, random)
    assert len(lsh.partition_sizes_) == partitions
    assert lsh.partition_sizes_.max() <= 1.2 * lsh.partition_sizes_.min()
