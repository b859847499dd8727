"""Reasons name the columns in which outliers were planted, and quote them truly."""

import re

import numpy as np
import pandas as pd
import pytest
from outlierbench import NeighborEnsemble
from outlierbench.detectors.ensemble.phrases import phrase
from outlierbench.tables.preparation.category_encoder import Categories
from outlierbench.tables.preparation.number_encoders import Numbers
from outlierbench.tables.preparation.time_encoders import Durations, TimeOfDay
from samples import orders

TABLES = {
    "independent": lambda rng, n, d: rng.normal(size=(n, d)),
    "correlated": lambda rng, n, d: (
        rng.normal(size=(n, 2)) @ rng.normal(size=(2, d)) + rng.normal(0, 0.1, (n, d))
    ),
    "clusters": lambda rng, n, d: (
        rng.normal(0, 4, (5, d))[rng.integers(0, 5, n)] + rng.normal(size=(n, d))
    ),
    "long tails and flags": lambda rng, n, d: np.where(
        np.arange(d) % 3, rng.lognormal(size=(n, d)), rng.random((n, d)) < 0.05
    ),
}


def named(reason):
    return [each.split()[0] for each in reason.split("; ")]


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("kind", TABLES)
def test_the_planted_column_comes_first(kind, missing):
    rng = np.random.default_rng(0)
    rows, columns = TABLES[kind](rng, 6000, 12), rng.integers(0, 12, 60)
    planted = (rows.mean(axis=0) + 8 * rows.std(axis=0))[columns]
    rows[rng.random(rows.shape) < missing] = np.nan
    rows[np.arange(60), columns] = planted
    found = NeighborEnsemble().fit(rows).explain(rows[:60])
    assert (found.column == [f"x{column}" for column in columns]).mean() >= 0.95


@pytest.mark.parametrize("columns", [4, 30])
def test_a_broken_relation_names_both_columns(columns):
    rows = np.random.default_rng(0).normal(size=(4000, columns))
    rows[:, 2] = rows[:, 1] + rows[:, 2] / 10
    rows[:10, 1:3] = 1, -1
    found = NeighborEnsemble().fit(rows).explain(rows[:10])
    assert found.outlier.all()
    assert all(set(named(reason)[:2]) == {"x1", "x2"} for reason in found.reason)
    low, high = map(float, re.search(r"x2 -1 \(usual (\S+) to (\S+)\)", found.reason[0]).groups())
    assert 0.5 < low < 1 < high < 1.5


@pytest.mark.parametrize("seed", range(4))
def test_an_ordinary_column_is_not_blamed_beside_an_extreme_one(seed):
    found = NeighborEnsemble().fit(np.random.default_rng(seed).normal(size=(5000, 2)))
    extreme, alone = found.explain([[8, 0], [np.nan, 0]]).reason
    assert named(extreme) == ["x0"]
    assert re.fullmatch(r"x1 0 \(usual -\S+ to [^-]\S+\)", alone)


def test_a_value_between_the_usual_ones():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    found = NeighborEnsemble().fit(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert re.search(r"x\d 0 \(usual -[01]\S* .*or [01]", found.explain([[0, 0]]).reason[0])


def test_each_kind_of_column():
    found, new = NeighborEnsemble().fit(orders(3000, 0)), orders(8, 1).set_axis([*"abcdefgh"])
    new = new.assign(country="DE", currency="EUR", items=3.0, amount=36.0)
    new.at["a", "amount"], new.at["b", "country"], new.at["c", "currency"] = 18_400, "XK", "USD"
    new.at["d", "placed"], new.at["e", "topic"] = pd.Timestamp("2027-01-01 03:12"), np.full(12, 3.0)
    new.loc["f", ["country", "amount"]], new.loc["g", ["items", "amount"]] = ("XK", 999), (1, 90)
    reasons = found.explain(new)
    expected = [
        r"amount 18,400 \(usual [23]\d\S* to [34]\d\S*\)",
        r"country XK \(new, usual (DE or FR|FR or DE)\)",
        r"(?=.*currency USD \(usual EUR\))(?=.*country DE \(usual US\))[^;]*;[^;]*",
        r"placed at 03:12 \(usual (08|09|10):\d\d to 1[789]:\d\d\)",
        r"topic at a distance of 1\d\S* \(usual \S+ to \S+\)",
        r"amount 999 \(.*\); country XK \(.*\)",
        r"amount 90 \(usual .*\); items 1 \(usual [5-8] to [5-9]\)",
    ]
    for reason, pattern in zip(reasons.reason, expected, strict=False):
        assert re.fullmatch(pattern, reason)
    assert reasons.outlier.to_dict() == {**dict.fromkeys("abcdefg", True), "h": False}
    assert np.array_equal(reasons.score, found.score_new(new))
    assert found.explain(new[2:3]).reason["c"] == reasons.reason["c"]


def test_no_rows_and_no_cells():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    found = NeighborEnsemble().fit(table)
    assert list(found.explain(table[:0])) == ["column", "reason", "score", "outlier"]
    assert found.explain(table[:1] * np.nan).reason[0] == "every cell is missing"


KINDS = Categories("x", ["a", "b", "c", "d", ""], [50, 20, 10, 10, 10])


@pytest.mark.parametrize(
    ("encoder", "value", "similar", "expected"),
    [
        (Numbers("x"), 18_400, [-5, *range(20, 61, 5), 99], "x 18,400 (usual 20 to 60)"),
        (Numbers("x"), 2031, [2019, 2024], "x 2031 (usual 2019 to 2024)"),
        (Numbers("x"), 1.00021, [1.00001, 1.00003], "x 1.00021 (usual 1.00001 to 1.00003)"),
        (Numbers("x"), 999.7, [1, 2], "x 1000 (usual 1 to 2)"),
        (Numbers("x"), -np.inf, [3e-9] * 3, "x -inf (usual 3e-09)"),
        (Numbers("x"), 5, [1, 2, 8, 9], "x 5 (usual 1 to 2 or 8 to 9)"),
        (TimeOfDay("x"), 12, [22.5, 23, 1, 2.25], "x at 12:00 (usual 22:30 to 02:15)"),
        (Durations("x"), 115_200, [4.5, 3700], "x 32:00:00 (usual 4.5 s to 1:01:40)"),
        (KINDS, 4, [0] * 9 + [1], "x empty (usual a)"),
        (KINDS, 0, [1, 1, 2, 2, 3, 3, 4, 4], "x a (usual b, c, d or others)"),
    ],
    ids=range(10),
)
def test_wording(encoder, value, similar, expected):
    values = np.array([value], float), np.array(similar, float)[:, None]
    assert phrase(encoder, *values, KINDS.labels[value] if encoder is KINDS else "") == expected
