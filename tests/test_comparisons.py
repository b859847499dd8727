"""Scores, ranks, quality against time and published values, over many datasets."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from made_up_results import grid, scores_of, spec_of, table_of, words
from plot import KINDS, TEXT_KINDS, draw, tabulate

from results import OVER_DATASETS

FAILING = {"a": [0.9, 0.6, 0.7], "b": [0.8, 0.7, "timeout"]}
TRADEOFF = {"kind": "tradeoff", "x": "seconds", "y": "roc_auc", "log": "x"}


def tabulated(table, kind="scores", **panel):
    """The first table's rows as text, with a star for bold, then its notes, and the numbers."""
    [first, *_], numbers = tabulate(spec_of({"kind": kind, "y": "roc_auc"} | panel), table)
    rows = {
        name.text: [
            "*" * int(c.bold) + "±".join(filter(None, [c.text, c.deviation])) for c in cells
        ]
        for name, *cells in [*first.body, *first.summary]
    }
    return rows | {"header": first.header[1:]}, first.notes, numbers


def test_the_mean_and_deviation_are_over_the_seeds_that_a_method_took():
    random = table_of([{"seed": seed, "roc_auc": 0.7 + seed / 10} for seed in range(3)])
    fixed = table_of(grid(algorithm="b", seed=range(3), roc_auc=[0.85]), takes=[])
    rows, _, numbers = tabulated(pd.concat([random, fixed], ignore_index=True))
    assert rows["D"] == ["80.0±10.0", "*85.0"]
    assert rows["Mean rank"] == ["2.00", "*1.00"]
    first = numbers.iloc[0]
    assert [first.Alpha, first["Alpha deviation"], first.best] == [0.8, pytest.approx(0.1), "Beta"]


def test_each_setting_is_a_method_unless_it_was_ignored():
    swept = table_of(grid(dataset="pq", k=[5, 10], seed=[0, 1]))
    ignored = table_of(grid(algorithm="b", dataset="pq", k=[5, 10], seed=[0, 1]), takes=["seed"])
    table = pd.concat([swept, ignored], ignore_index=True)
    rows, _, _ = tabulated(table.assign(rows=table.dataset.map(ord)))
    assert rows["header"] == ["Alpha, k = 5", "Alpha, k = 10", "Beta"]


def test_what_shares_a_label_is_not_pooled():
    table = scores_of({"a": [0.9, 0.6], "Alpha": [0.5, 0.5]}).assign(dataset_label="Mine")
    rows, _, _ = tabulated(table)
    assert rows["header"] == ["Alpha (a)", "Alpha (Alpha)"]
    assert rows["Mine (d1)"] == ["*60.0", "50.0"]


def test_a_failure_ranks_last_and_its_dataset_is_in_no_mean():
    rows, notes, numbers = tabulated(scores_of(FAILING))
    assert rows["D2"] == ["*70.0", "out of time"]
    assert rows["Mean"] == ["*75.0", "*75.0"]
    assert rows["Mean rank"] == ["*1.33", "1.67"]
    for text in "over 2 datasets", "leave out D2", "loses to all", "Out of time: Beta on D2.":
        assert text in notes
    assert numbers.Beta[2] == "out of time"
    assert tabulated(scores_of(FAILING), failures="omit")[0]["Mean rank"] == ["*1.50", "*1.50"]


def test_what_no_method_has_or_was_never_run_is_no_failure():
    table = scores_of({"a": [0.9, None, 0.7], "b": [0.8, None], "c": ["crashed"] * 3})
    table.loc[table.dataset == "d1", ["status", "undefined"]] = "ok", "one class"
    rows, notes, _ = tabulated(table)
    assert rows["D1"] == ["undefined"] * 3
    assert rows["Mean"] == ["*90.0", "80.0", "–"]
    assert rows["Mean rank"] == ["*1.00", "2.00", "3.00"]
    assert "Undefined (one class): every method on D1." in notes


@pytest.mark.parametrize("values", [[1, 1.0], ["None", None], [1, True]])
def test_values_that_look_alike_in_a_cell_are_different_methods(values):
    table = table_of(grid(psi=values, seed=[0, 1])).assign(psi=values[0])
    rows, _, _ = tabulated(table)
    assert rows["header"] == [f"Alpha, psi = {json.dumps(value)}" for value in values]


def test_one_crash_s_cause_is_not_given_for_another():
    table = scores_of({"a": [0.9, 0.8], "b": ["crashed"] * 2})
    assert "Crashed (one): Beta on D0 and D1." in tabulated(table.assign(error="one"))[1]
    assert "several reasons" in tabulated(table.assign(error=[None, None, "one", "two"]))[1]


def test_long_names_leave_room_for_the_ranks_in_a_narrow_figure():
    table = scores_of({f"Nearest centre, centres = {n}": [n / 10] * 3 for n in range(4)})
    spec = spec_of({"kind": "ranks", "y": "roc_auc"}) | {"style": {"size": [3.3, None]}}
    figure, _ = draw(spec, table, None)
    figure.draw_without_rendering()
    assert figure.axes[0].get_position().width > 0.35


def test_less_time_is_better():
    table = table_of([{"seconds": 0.01234}, {"algorithm": "b", "seconds": 250.0}])
    assert tabulated(table, y="seconds")[0]["D"] == ["*0.0123", "250"]
    assert tabulated(table, y="seconds", better="higher")[0]["D"] == ["0.0123", "*250"]
    assert tabulated(table, "table", y="seconds", by=["rows"])[0]["100"] == ["*0.01", "250.00"]


def test_the_bars_join_exactly_the_pairs_that_do_not_differ():
    values = np.random.default_rng(1).normal([0.5, 0.53, 0.56, 0.6, 0.7], 0.05, (30, 5))
    table = scores_of(dict(zip("vwxyz", values.T, strict=True)))
    _, notes, numbers = tabulated(table, "ranks")
    figure, _ = draw(spec_of({"kind": "ranks", "y": "roc_auc"}), table, None)
    names = dict(zip(numbers.mean_rank, numbers.method, strict=True))
    bars = [line.get_xdata() for line in figure.axes[0].lines if line.get_marker() == "o"]
    joined = {(names[one], names[other]) for bar in bars for one, other in combinations(bar, 2)}
    p = numbers.set_index("method")
    alike = {(a, b) for a, b in combinations(p.index, 2) if p.at[a, f"p against {b}"] >= 0.05}
    assert joined == alike
    assert 0 < len(alike) < 10
    assert "Data: 30 datasets." in notes
    assert "D7" not in words(figure)


def test_quality_against_time_is_over_the_same_datasets():
    table = scores_of(FAILING | {"c": [0.5] * 3}).assign(accuracy_of_none=[0.9, 0.7, 0.1] * 3)
    table["seconds"] = [1, 100, 5, 2, 8, None, None, None, None]
    table = table.assign(average_precision=table.roc_auc, undefined="nothing flagged")
    figure, numbers = draw(spec_of(TRADEOFF, TRADEOFF | {"y": "average_precision"}), table, None)
    assert numbers.x[:2].tolist() == pytest.approx([10, 4])
    assert numbers.value[:3].tolist() == pytest.approx([0.75, 0.75, np.nan], nan_ok=True)
    assert [axes.lines[-1].get_ydata()[0] for axes in figure.axes] == pytest.approx([0.5, 0.2])
    assert "Out of time: Beta on D2." in figure.footnote
    assert "Not recorded: c on 3 datasets." in figure.footnote


def test_the_names_of_close_points_do_not_overlap():
    values = {f"method {i}": [0.7 + i / 1000] for i in range(8)}
    figure, _ = draw(spec_of(TRADEOFF), scores_of(values), None)
    figure.draw_without_rendering()
    boxes = [name.get_window_extent() for name in figure.axes[0].texts if name.get_text()]
    assert len(boxes) == 8
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_published_means_are_over_the_datasets_that_we_finished():
    table = scores_of(FAILING | {"c": [0.5] * 3})
    assert "nothing to compare" in tabulated(table, "published")[1]
    table["published_roc_auc"] = [0.9, 0.5, 0.73, 0.8, 0.8, 0.1, None, None, None]
    rows, notes, numbers = tabulated(table, "published")
    assert rows["Alpha"] == ["3", "73.3", "71.0", "+2.3", "D1 +10.0; D2 −3.0; D0 +0.0"]
    assert rows["Beta"][:4] == ["2 of 3", "75.0", "80.0", "−5.0"]
    assert "c" not in rows
    assert "rows cannot be compared" in notes
    assert numbers.status.tolist()[-1] == "timeout"


@pytest.mark.parametrize("kind", OVER_DATASETS)
@pytest.mark.parametrize(
    ("values", "change"),
    [
        ({"a": [0.8]}, {}),
        ({"a": ["crashed"], "b": ["timeout"]}, {}),
        ({"a": [0.8, None], "b": [None, 0.8]}, {}),
        (FAILING, {"y": "distances"}),
        (FAILING, {"experiment": "newer"}),
    ],
)
def test_little_or_nothing_to_compare(kind, values, change):
    table = scores_of(values).assign(published_roc_auc=0.5)
    spec, shown = spec_of(TRADEOFF | {"kind": kind} | change), ""
    if kind in KINDS:
        shown += words(draw(spec, table, None)[0])
    if kind in TEXT_KINDS:
        shown += str(tabulate(spec, table)[0])
    assert shown
    assert "nan" not in shown
