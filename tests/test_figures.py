"""The figures and the report, from made-up tables."""

import io
import re
from itertools import product

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from loading import ROOT
from made_up_results import grid, report_on, scores_of, spec_of, table_of, words, write_figures
from plot import draw
from plots import style
from reporting.doc_pages import read_page

from results import write_csv

PANELS = {
    "lines": {"x": "rows", "y": "roc_auc"},
    "scatter": {"kind": "scatter", "x": "seconds", "y": "roc_auc"},
    "table": {"kind": "table", "by": ["rows"], "y": "roc_auc"},
    "timeline": {"kind": "timeline"},
}


def drawn(table, *panels):
    tasks = table[table.status == "ok"].drop_duplicates("trial")[["trial"]]
    tasks = tasks.assign(stage="scan", node="0", start=0.0, end=1.0, rows_in=5)
    with mpl.rc_context(style.SETTINGS):
        figure, numbers = draw(spec_of(*panels), table, tasks)
        figure.savefig(io.BytesIO(), format="png", dpi=20)
    return figure, numbers


def series_of(points, panel=PANELS["lines"], **options):
    _, numbers = draw(spec_of(panel), table_of(points, **options), None)
    return numbers.groupby("series").value.apply(list).to_dict()


@pytest.mark.parametrize("kind", ["lines", "scatter"])
def test_a_name_with_a_leading_underscore_is_in_the_legend(kind):
    figure, _ = drawn(table_of(grid(algorithm=["_mine", "lof"])), PANELS[kind])
    assert [text.get_text().strip() for text in figure.legends[0].texts][:2] == ["_mine", "lof"]


@pytest.mark.parametrize("kind", PANELS)
@pytest.mark.parametrize(
    ("column", "values"),
    [("psi", [16, 64]), ("attacks", [0.25, 0.75]), ("format_version", [1, 2])],
)
def test_what_a_figure_does_not_show_is_not_pooled(kind, column, values):
    points = [{column: v, "roc_auc": auc} for v, auc in zip(values, [0.9, 0.6], strict=True)]
    figure, numbers = drawn(table_of(points), PANELS[kind])
    assert len(numbers) == 2
    assert kind == "timeline" or numbers.value.tolist() == [0.9, 0.6]
    assert kind == "table" or all(f"= {value}" in words(figure) for value in values)


def test_engines_and_nodes_are_not_pooled():
    assert list(series_of(grid(engine=["local", "spark"], nodes=[1, 2]))) == [
        f"Alpha on {engine}, nodes = {nodes}"
        for engine, nodes in product(["Spark", "threads"], [1, 2])
    ]


def test_replicates_are_pooled_and_an_unknown_metric_splits_nothing():
    points = grid(seed=[0, 1], sample=[0, 1], repeat=[0, 1])
    points = [point | {"roc_auc": i / 10, "novel": i} for i, point in enumerate(points)]
    assert series_of(points) == {"Alpha": [pytest.approx(0.35)]}


def test_what_follows_from_x_or_the_series_or_was_ignored_splits_nothing():
    points = [{"k": k, "r": k / 2, "algorithm": a, "nodes": ord(a)} for k in (5, 9) for a in "ab"]
    assert series_of(points, {"x": "k", "y": "roc_auc"}) == {"Alpha": [0.8] * 2, "Beta": [0.8] * 2}
    assert series_of(grid(psi=[16, 64]), takes=[]) == {"Alpha": [0.8]}


def test_a_point_without_x_is_a_level_of_its_own():
    points = [{"k": 5, "roc_auc": 0.5}, *grid(psi=[16, 64])]
    figure, numbers = drawn(table_of(points), {"x": "psi", "y": "roc_auc", "log": "x"})
    assert numbers.value.tolist() == [0.8, 0.8, 0.5]
    assert "Alpha, k = 5, psi not set" in words(figure)


@pytest.mark.parametrize("kind", ["lines", "scatter"])
@pytest.mark.parametrize(("x", "ticks"), [("dataset", ["P", "Q"]), ("engine", ["p", "q"])])
def test_text_on_x(kind, x, ticks):
    table = table_of(grid(algorithm="ab", **{x: "pq"}))
    figure, numbers = drawn(table, {"kind": kind, "x": x, "y": "seconds", "log": "xy"})
    [axes] = figure.axes
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ticks
    assert numbers.x.tolist() == list("pqpq")


@pytest.mark.parametrize("kind", PANELS)
@pytest.mark.parametrize(
    ("status", "shown"),
    [("timeout", "out of time"), ("memory", "out of memory"), ("crashed", "crashed")],
)
def test_a_failed_replicate_is_marked_and_hides_the_mean(kind, status, shown):
    failed = {"sample": 1, "status": status, "error": "Boom", "seconds": None, "roc_auc": None}
    table = table_of([{"sample": 0}, failed | {"machine": None}, {"algorithm": "b"}])
    figure, numbers = drawn(table, PANELS[kind])
    [marked] = numbers[numbers.status == status].to_dict("records")
    assert marked["note"] == f"{shown} in 1 of 2 (Boom)"
    assert np.isnan(marked.get("value", np.nan))
    assert re.search(re.escape(marked["note"]) + "[^|]*: Alpha", words(figure), re.IGNORECASE)


@pytest.mark.parametrize("kind", ["lines", "scatter", "table"])
def test_an_undefined_metric_is_marked_with_its_reason(kind):
    table = table_of([{"sample": 0}, {"sample": 1, "roc_auc": None, "undefined": "one class"}])
    figure, numbers = drawn(table, PANELS[kind])
    assert numbers.status.tolist() == ["undefined"]
    assert numbers.value.isna().all()
    assert "Undefined in 1 of 2 (one class)" in words(figure)


@pytest.mark.parametrize("kind", PANELS)
def test_what_was_not_recorded_says_so(kind):
    changes = [{"experiment": "newer"}, {"y": "distances", "log": "xy"}]
    for change in changes[:1] if kind == "timeline" else changes:
        figure, numbers = drawn(table_of([{}]), PANELS[kind] | change)
        assert "not recorded" in words(figure)
        assert numbers.status.tolist() == ["unrecorded"]


def test_a_ratio_to_a_failed_point_is_undefined():
    table = table_of([{"nodes": 1, "status": "timeout", "seconds": None}, {"nodes": 2}])
    _, numbers = drawn(table, {"x": "nodes", "y": "seconds", "relative": "speedup"})
    assert numbers.status.tolist() == ["timeout", "undefined"]


def test_the_footnote_names_nodes_algorithms_and_overruns():
    table = table_of([{"overruns": 2}, {"algorithm": "b", "engine": "mrjob"}])
    figure, numbers = drawn(table, {"x": "rows", "y": "seconds"})
    assert "The other nodes are threads on one machine" in words(figure)
    assert "mrjob's nodes (Beta) are processes on one machine" in words(figure)
    assert "In 1 of 2 trials a task overran" in words(figure)
    assert numbers.note.tolist() == ["a task overran its pace", ""]


def test_lines_that_coincide_stay_visible():
    table = table_of(grid(rows=[10, 100], engine=["local", "spark", "mrjob"]))
    figure, _ = drawn(table, {"x": "rows", "y": "seconds", "series": "engine", "log": "xy"})
    lines = sorted((each.lines[0] for each in figure.axes[0].containers), key=lambda a: a.zorder)
    assert (np.diff([line.get_linewidth() for line in lines]) < 0).all()
    assert figure.axes[0].get_yscale() == "log"


def test_shares_have_one_scale_a_chance_line_and_no_empty_slot():
    shares = {"average_precision": 0.3, "accuracy_of_none": 0.9, "sent": 0.1, "f1": 0.02}
    figure, _ = drawn(table_of([shares]), *({"x": "rows", "y": y} for y in ["roc_auc", *shares]))
    assert len({axes.get_ylim() for axes in figure.axes}) == 1
    assert figure.axes[-1].get_position().x1 == pytest.approx(figure.axes[2].get_position().x1)
    lines = [line for axes in figure.axes for line in axes.lines if line.get_label() == "chance"]
    assert [line.get_ydata()[0] for line in lines] == pytest.approx([0.5, 0.1])


def test_panels_of_different_sizes_are_named_by_them():
    table = table_of([{"k": 5}, {"k": 5, "experiment": "large", "rows": 5000}])
    panel = {"x": "k", "y": "seconds"}
    figure, _ = drawn(table, panel, panel | {"experiment": "large"})
    assert [axes.get_title("left") for axes in figure.axes] == ["(a) 100 rows", "(b) 5,000 rows"]
    figure, _ = drawn(table, panel, panel)
    assert [axes.get_title("left") for axes in figure.axes] == ["(a)", "(b)"]


def test_a_figure_may_rename_an_algorithm_for_itself(tmp_path):
    figures = {"own": PANELS["lines"] | {"labels": {"a": "First"}}, "other": PANELS["lines"]}
    write_figures(tmp_path, table_of([{}]), figures)
    names = [pd.read_csv(tmp_path / f"quality/{name}.csv").series.item() for name in figures]
    assert names == ["First", "Alpha"]


def report_of(folder, claims, findings=()):
    crashed = {"status": "crashed", "error": "<script>Boom</script>", "roc_auc": None}
    varied = {"experiment": "e: k = 100", "k": 100, "undefined": "one class"}
    table = table_of([{}, {"algorithm": "b"} | crashed, varied])
    specs = write_figures(
        folder, table, {kind: PANELS[kind] for kind in ("lines", "table")}, "goda"
    )
    return report_on(folder, specs, claims, {"d": {"source": "covertype"}}, findings)


def test_the_report(tmp_path):
    held = {"id": "G1a", "claim": "<script>", "section": "4.10", "verdict": "holds"}
    held |= {"reason": "It is faster.", "measured": "ratio", "effect": 0, "replicates": 5}
    held |= {"counts": "fails", "survives": "no", "variations": "k = 100: fails"}
    held |= {"reconstructed": "BOD", "figure": "goda/lines", "nodes": "real"}
    claims = pd.DataFrame([held, {"id": "G2", "verdict": "untestable", "figure": "goda/absent"}])
    write_csv(claims.assign(format_version=2), tmp_path / "claims.csv")
    page = report_of(tmp_path, tmp_path / "claims.csv")
    for text in [
        *("section 4.10", "It is faster.", "<b>0</b>, from 5 replicates"),
        *(
            'With k = 100: <span class="verdict fails',
            'in place of time: <span class="verdict fails',
        ),
        *("reconstruction of BOD", "1 held", "1 could not be tested", "95% t intervals"),
        *('id="claim-G2"', "<td>ROC AUC</td>"),
        *("Hunan University", "<th>Alpha</th>", "<td>crashed</td>", "Boom", "<td>one class</td>"),
        "Blackard",
    ]:
        assert text in page
    assert page.count("<img") == 1
    assert not re.search(r'<script|were faulty|\bnan\b|(href|src)="(?!#|data:)', page)
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r' id="(.*?)"', page))


def test_the_report_takes_its_prose_from_the_findings(tmp_path):
    write_csv(
        pd.DataFrame([{"id": "G1", "figure": "goda/lines", "format_version": 2}]),
        tmp_path / "c.csv",
    )
    (findings := tmp_path / "findings.md").write_text(
        "# Findings\n\nIn [short](other.md).\n\n## Rules\n\nUnused.\n\n### GODA\n\nBecause <b>.\n"
    )
    page = report_of(tmp_path, tmp_path / "c.csv", findings)
    assert re.search("(?s)<p>In short.</p>.*Hunan.*<p>Because &lt;b&gt;.</p>", page)
    assert "Unused" not in page


def test_the_report_of_version_1_claims(tmp_path):
    (claims := tmp_path / "claims.csv").write_text(
        "id,claim,verdict,measured,effect,low,high,figure,nodes,note,tests,format_version\n"
        "G1,It is faster,holds,ratio,2,1,3,goda/lines,real,,ratio: 2 (holds),1\n"
    )
    page = report_of(tmp_path, claims)
    assert "<b>2</b> [1, 3]" in page
    assert "were faulty" in page
    assert "t intervals" not in page


def test_the_report_of_a_study_of_ones_own(tmp_path):
    table = scores_of({"a": [0.9, 0.7], "b": [0.8, "timeout"]})
    table["dataset"] = table.dataset.replace({"d0": "covertype"})
    figures = {"auc": {"kind": "scores"}, "ranks": {"kind": "ranks"}}
    specs = write_figures(tmp_path, table, figures, style={"footnote": "caption"})
    page = report_on(tmp_path, specs, [], {"covertype": {"file": "mine.csv"}, "d1": {}})
    assert "Quality on labelled datasets" in page
    assert "<td><b>90.0</b></td>" in page
    assert re.search("<figcaption>.*&lt;script&gt; Data: D0.*No test was run", page)
    assert page.count("<img") == 1
    assert not re.search(
        '<script|verdict"|What was found|class="warning"|Credits|Blackard|its pace', page
    )


@pytest.mark.parametrize("paper", ["mr_dlof", "mr_lof", "wknnom", "goda"])
def test_each_papers_page_has_what_the_report_takes(paper):
    page = read_page(ROOT / f"docs/papers/{paper}.md")
    assert " and " in page["citation"]
    assert min(len(page["method"]), len(page["experiments"])) > 200
    assert "<table>" in page["departures"]
