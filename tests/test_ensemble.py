"""The ensemble's scores: against brute force, and on outliers that were planted."""

import numpy as np
import pandas as pd
import pytest
from allocation import peak_bytes
from outlierbench import NeighborEnsemble, NpyParts
from outlierbench.detectors.ensemble.members import MEMBERS
from outlierbench.detectors.ensemble.whitening import Whitening
from outlierbench.engines import MRJobEngine
from outlierbench.errors import InputError
from outlierbench.neighbors.kernels import row_panels as panels
from reference import distances
from samples import KINDS, awkward, orders
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

NORMAL = np.random.default_rng(0).normal(size=(3000, 5))


def share_in_top(rows, planted, top):
    """How many of the first `planted` rows are among the `top` scores."""
    return NeighborEnsemble(top=top).fit(rows).outliers_[:planted].mean()


@pytest.mark.parametrize("columns", [1, 3, 4, 9])
def test_the_kernels_equal_plain_arithmetic(columns):
    rng = np.random.default_rng(columns)
    rows, samples = rng.random((37, columns), "f"), rng.random((3, 8, columns), "f")
    present, matrix = rng.random(rows.shape) < 0.8, rng.random((columns, columns), "f")
    samples[1, 2], samples[2, 5], present[:2] = rows[0], rows[1], True
    skips = np.where(np.arange(24).reshape(3, 8) < 16, 1e-4, -1)
    packed = panels.to_panels(rows)
    found = panels.nearest_in_samples(packed, panels.to_panels(present), samples, skips)
    squared = (np.square(rows[:, None, None] - samples) * present[:, None, None]).sum(axis=3)
    squared[squared <= skips] = np.inf
    assert pytest.approx(np.nan_to_num(squared.min(axis=2), posinf=0), rel=1e-5) == found[:, :37].T
    assert found[1, 0] > found[2, 1] == 0
    assert panels.to_rows(panels.times(packed, matrix))[:37] == pytest.approx(rows @ matrix, 1e-5)
    knots, slopes = np.tile([0.2, 0.5, 0.5, 0.9], (columns, 1)), np.tile([2, 7, 1], (columns, 1))
    curved = panels.to_rows(panels.interpolated(packed, knots, slopes))[:37]
    assert curved == pytest.approx(np.interp(rows, [0.2, 0.5, 0.9], [0, 0.6, 1]), abs=1e-6)


def test_the_scores_follow_the_documented_steps():
    """Given the samples and the whitenings, everything is computed again in float64."""
    rows = NORMAL[:600] @ NORMAL[:5] + 100
    found = NeighborEnsemble().fit(rows)
    scorer = found._fitted_.scorer
    kept, scalings = scorer.kept, scorer.scalings
    standard = kept / kept.std(axis=0)
    ranks = ndtri(rankdata(kept, axis=0) / 601)
    central = (np.abs(ranks) < 2.2).all(axis=1)  # beyond that, the curve goes straight on
    scaled = [standard, kept / np.ptp(kept, axis=0), standard @ scalings.whitening.matrix]
    scaled.append(ranks / ranks.std(axis=0) @ scalings.rank_whitening.matrix)
    members = []
    for points, drawn in zip(scaled, scorer.drawn, strict=True):
        apart = distances(points, points) + np.diag(np.full(600, np.inf))
        core, others = np.split(apart[:, drawn].min(axis=2), 2, axis=1)
        members += [core.mean(axis=1), core.min(axis=1), np.minimum(core, others).mean(axis=1)]
    del members[10]
    tame = np.minimum(members, np.sort(members)[:, [593]])
    own = scorer._distances(kept, MEMBERS)
    assert own[:9] == pytest.approx(np.array(members[:9]), rel=1e-4)
    assert own[9:, central] == pytest.approx(np.array(members)[9:, central], rel=0.15)
    excess = (np.transpose(members) - tame.mean(axis=1)) / (tame.std(axis=1) + 1e-3)
    expected = 2 * np.log(np.exp(excess / 2).mean(axis=1))
    assert found.score_new(kept[central]) == pytest.approx(expected[central], abs=0.08)


def test_missing_cells_are_filled_with_their_conditional_mean():
    rows = (NORMAL @ NORMAL[:5]).astype("f")
    whitening = Whitening.fit(panels.to_panels(rows), None, len(rows))
    covariance = np.linalg.inv(whitening.precision.astype(float))
    lacks = np.array([True, False, True, False, False])
    missing = panels.to_panels(np.tile(lacks, (16, 1)))
    filled = panels.to_rows(whitening.filled(panels.to_panels(rows[:16] * ~lacks), missing))
    weights = np.linalg.solve(covariance[~lacks][:, ~lacks], covariance[~lacks][:, lacks])
    expected = (rows[:16] - whitening.mean)[:, ~lacks] @ weights + whitening.mean[lacks]
    assert filled[:, lacks] == pytest.approx(expected, abs=1e-3)
    assert np.array_equal(filled[:, ~lacks], rows[:16, ~lacks])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("error")
def test_a_row_has_one_finite_score_wherever_it_is_scored(kind):
    for seed in range(4):
        rows = awkward(kind, seed)[0]
        rows[np.random.default_rng(seed).random(rows.shape) < 0.1 * (seed % 2)] = np.nan
        found = NeighborEnsemble(seed=seed).fit(rows)
        assert np.isfinite(found.scores_).all()
        assert np.array_equal(found.score_new(rows[::-1])[::-1], found.scores_)
        assert found.score_new(rows[5:6]) == found.scores_[5]
        assert np.array_equal(NeighborEnsemble(seed=seed, nodes=3).fit(rows).scores_, found.scores_)
        assert found.explain(rows[:9]).reason.str.len().min() > 5


@pytest.mark.parametrize("kind", ["normal", "ties", "binary", "copies", "heavy tails"])
def test_no_unit_or_offset_matters(kind):
    rows = KINDS[kind](np.random.default_rng(1), (900, 5))
    converted = rows * [1e-200, 1e200, 1.8, -2.54, 1] + [0, 0, 32, 0, 1000]
    expected = NeighborEnsemble().fit(rows).scores_
    assert NeighborEnsemble().fit(converted).scores_ == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_the_seed_changes_the_samples_but_not_the_findings():
    one, other = (NeighborEnsemble(seed=seed).fit(NORMAL).scores_ for seed in (1, 2))
    assert 0.95 < np.corrcoef(one, other)[0, 1] < 0.9999


def test_files_and_tables_score_alike_on_other_workers(tmp_path):
    rows, paths = np.tile(NORMAL, (4, 1)) + np.arange(12_000)[:, None] % 7, []
    for number, part in enumerate(np.split(rows, [5000, 5001])):
        np.save(path := tmp_path / f"{number}.npy", part)
        paths.append(path)
    for given, same in (NpyParts(paths), rows), (orders(700, 0), orders(700, 0)):
        found = NeighborEnsemble(engine=MRJobEngine(3, "inline")).fit(given)
        assert np.array_equal(found.scores_, NeighborEnsemble().fit(same).scores_)


@pytest.mark.parametrize("fill_value", [20, 999_999_999, np.inf])
def test_fifty_huge_charges_among_fifty_thousand(fill_value):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.lognormal(3.5, 0.8, 50_050), rng.integers(0, 24, 50_050)])
    rows[:50, 0], rows[-1, 0] = rng.normal(18_000, 300, 50), fill_value
    assert share_in_top(rows, 50, top=51) == 1


@pytest.mark.parametrize("tails", ["normal", "long"])
def test_rows_that_break_a_relation(tails):
    rows = np.exp(NORMAL) if tails == "long" else NORMAL.copy()
    rows[:, 1] = 0.2 * rows[:, 0] * (1 + 0.02 * NORMAL[:, 1])
    rows[:15, 0], rows[:15, 1] = np.quantile(rows[:, 0], 0.8), np.quantile(rows[:, 1], 0.2)
    assert share_in_top(rows, 15, top=30) == 1


def test_a_heap_of_equal_outliers_does_not_hide():
    rows = np.vstack([np.full((150, 5), 3.0), NORMAL])
    assert roc_auc_score(np.arange(3150) < 150, NeighborEnsemble().fit(rows).scores_) > 0.99


def test_rows_between_clusters():
    rows = NORMAL[:, :2] / 2 + np.array([[0, 0], [10, 0], [0, 10]])[np.arange(3000) % 3]
    rows[:3] = [5, 0], [0, 5], [5, 5]
    assert share_in_top(rows, 3, top=3) == 1


def test_a_negative_value_in_a_long_positive_tail():
    rows = np.column_stack([np.exp(6 + NORMAL[:, 0]), NORMAL[:, 1:]])
    rows[0, 0] = -500
    assert share_in_top(rows, 1, top=10) == 1


def test_rounding_to_float32_changes_no_score():
    rows = np.column_stack([NORMAL[:600] + 50, np.full(600, 0.19)])
    found = NeighborEnsemble().fit(rows)
    assert found.score_new(rows.astype("f")) == pytest.approx(found.scores_, abs=0.01)


def test_ordinary_values_in_columns_that_are_mostly_empty():
    rows = np.where(
        np.random.default_rng(0).random((3000, 5)) < [1, 1, 1, 0.03, 0.03], NORMAL, np.nan
    )
    found = NeighborEnsemble().fit(rows)
    small = (np.abs(rows[:, 3:]) < 1).any(axis=1) & ~(np.abs(rows[:, 3:]) >= 1).any(axis=1)
    assert found.outliers_[small].mean() < 0.03


def test_a_new_value_in_a_constant_column():
    found = NeighborEnsemble().fit(NORMAL * [1, 1, 1, 0, 0] + [0, 0, 0, 0, 0.3])
    new = [[0, 0, 0, 0, 0.1 + 0.2], [0, 0, 0, 1e-9, 0.3], [0, 0, 0, 0, 0.31]]
    assert found.predict(new).tolist() == [1, -1, -1]


@pytest.mark.parametrize("shape", [(1000, 5), (1000, 200), (12_000, 20)])
def test_new_ordinary_rows_are_flagged_as_seldom_as_the_fitted_ones(shape):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(shape[0] + 4000, shape[1])) @ rng.normal(size=(shape[1], shape[1]))
    found = NeighborEnsemble(contamination=0.05).fit(rows[4000:])
    assert 0.025 < (found.predict(rows[:4000]) == -1).mean() < 0.075


def test_masked_cells_are_missing():
    masked = np.ma.masked_greater(NORMAL[:300], 2)
    expected = NeighborEnsemble().fit(masked.filled(np.nan)).scores_
    for rows in masked, list(masked):
        assert np.array_equal(NeighborEnsemble().fit(rows).scores_, expected)


def test_too_many_columns_to_whiten():
    rows = np.random.default_rng(0).normal(size=(100, 1100))
    rows[0, 7], rows[1, 3] = 1000, np.nan
    found = NeighborEnsemble().fit(rows)
    assert np.flatnonzero(found.outliers_).tolist() == [0]
    assert found.explain(rows[:1]).column[0] == "x7"


def test_work_is_linear_and_memory_small():
    rows = np.random.default_rng(0).normal(size=(400_000, 10))
    small = sum(task.distances for task in NeighborEnsemble().fit(rows[:100_000]).tasks_)
    found = NeighborEnsemble(nodes=2)
    peak = peak_bytes(lambda: found.fit(rows))
    large = sum(task.distances for task in found.tasks_)
    assert large < 4 * small
    assert peak < 1.5 * rows.nbytes


@pytest.mark.parametrize(
    ("detector", "rows", "message"),
    [
        (NeighborEnsemble(), NORMAL[:1], "at least 2 rows"),
        (NeighborEnsemble(top=9), NORMAL[:5], "top=9 is more than the 5 rows"),
        (NeighborEnsemble(seed=-1), NORMAL, "seed must be"),
        (NeighborEnsemble(), pd.DataFrame(NORMAL, columns=[*"abcda"]), "columns are named 'a'"),
    ],
)
def test_refusals(detector, rows, message):
    with pytest.raises(InputError, match=message):
        detector.fit(rows)


def test_kdd_with_two_per_cent_attacks(mirror):
    kdd = pd.read_csv(mirror / "kddcup.data_10_percent.gz", header=None).add_prefix("field")
    normal = kdd.pop("field41") == "normal."
    parts = kdd[normal].sample(50_000, random_state=0), kdd[~normal].sample(1000, random_state=0)
    table = pd.concat(parts).sample(frac=1, random_state=0)
    for given in table, table.select_dtypes("number").to_numpy():
        assert roc_auc_score(~normal[table.index], NeighborEnsemble().fit(given).scores_) > 0.95


@pytest.mark.parametrize("row_count", [100, 4100, 5000, 20_000])
@pytest.mark.parametrize("odd_count", [0, 3])
@pytest.mark.parametrize("kind", ["numbers", "text"])
def test_odd_rows_among_equal_rows_rank_first(row_count, odd_count, kind):
    table = pd.DataFrame(np.ones((row_count, 3)), columns=list("abc"))
    odd_indices = np.random.default_rng(row_count).choice(row_count, odd_count, replace=False)
    table.loc[odd_indices, "b"] = 5 + np.arange(odd_count)
    detector = NeighborEnsemble(top=3).fit(table if kind == "numbers" else "v" + table.astype(str))
    assert np.flatnonzero(detector.outliers_).tolist() == sorted(odd_indices)
    assert np.isfinite(detector.scores_).all()


@pytest.mark.parametrize(("directory", "table_count"), [("labelled", 43), ("oddbench", 102)])
def test_every_real_table_is_scored_whole_and_from_its_inliers(mirror, directory, table_count):
    paths = sorted((mirror / directory).glob("*.npz"))
    if not paths:
        pytest.skip(f"the mirror has no {directory}/")
    assert len(paths) == table_count
    for path in paths:
        with np.load(path) as arrays:
            if directory == "labelled":
                X, labels = arrays["X"], arrays["y"]
                names = [f"x{index}" for index in range(X.shape[1])]
            else:
                X = np.vstack([arrays["train"], arrays["test"]])
                labels = np.concatenate([arrays["train_labels"], arrays["test_labels"]])
                names = arrays["feature_names"]
        for table in X, pd.DataFrame(X, columns=names):
            assert np.isfinite(NeighborEnsemble().fit(table).scores_).all(), path.name
            scores = NeighborEnsemble().fit(table[labels == 0]).score_new(table)
            assert np.isfinite(scores).all(), path.name
