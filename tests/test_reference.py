"""The committed run is sound, and the docs say what its tables do."""

import re

import pytest
from claims import CLAIMS
from judge import judge
from loading import ROOT

from results import read_csv, read_results

FOLDER = ROOT / "results/reference"
FINDINGS = (ROOT / "docs/findings.md").read_text("utf-8")
VERDICTS = read_results(FOLDER / "claims.csv").astype(object).fillna("").set_index("id")
PAPERS = {"MR-DLOF": "mr_dlof", "MR_LOF": "mr_lof", "WKNNOM-MR": "wknnom", "GODA": "goda"}
OTHERS = ["quality", "comparison", "speedup", "engines"]
SECTIONS = {
    "Reproduced": {"holds"},
    "Failed, but not refuted": {"fails"},
    "Depends on our reconstruction": {"holds"},
    "Inconclusive": {"inconclusive"},
    "Cannot be tested here": {"untestable"},
}


@pytest.fixture(scope="module")
def table():
    return read_results(*(FOLDER / f"{paper}.csv" for paper in PAPERS.values()))


def listed_under(heading):
    """Each row's claims, and its text."""
    section = FINDINGS.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| ((?:[DLWG]\d\w?(?:, )?)+) \|(.*)", section)
    return [(ids.split(", "), text) for ids, text in rows]


def test_it_is_one_run_of_one_commit_that_kept_its_pace():
    table = read_results(*(FOLDER / f"{target}.csv" for target in [*PAPERS.values(), *OTHERS]))
    # These two differ in the order of the trials, and not in the code that was measured.
    [commit] = table.commit.replace("83e076f", "438b0df").unique()
    assert "dirty" not in commit
    assert table.machine.nunique() == table.versions.nunique() == 1
    assert set(table.status) == {"ok"}
    emulated = table[table.node_kind == "emulated"].drop_duplicates("trial")
    assert (emulated.overruns > 0).mean() < 0.05


def test_its_verdicts_follow_from_its_tables(table):
    assert {c.id: judge(c, table)["verdict"] for c in CLAIMS} == VERDICTS.verdict.to_dict()


def test_the_findings_list_every_claim_once():
    listed = [name for heading in SECTIONS for ids, _ in listed_under(heading) for name in ids]
    assert sorted(listed) == sorted(VERDICTS.index)


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_findings_quote_its_verdicts_and_intervals(heading):
    for ids, text in listed_under(heading):
        claims = VERDICTS.loc[ids]
        assert set(claims.verdict) <= SECTIONS[heading], ids
        for interval in re.findall(r"\S+ \[[^]]+, [^]]+\]", text):
            assert interval.replace("−", "-") in " ".join([*claims.tests, *claims.note]), ids
        if heading == "Reproduced":
            assert "fails" not in " ".join([*claims.variations, *claims.counts]), ids


def test_the_report_says_what_each_failure_rests_on():
    report = (ROOT / "figures/reference/report.html").read_text("utf-8")
    section = report.partition('id="failures"')[2].partition("</table>")[0]
    cells = re.findall(r"<tr>\s*<td>([^<]*)</td>", section)
    listed = [name for cell in cells for name in cell.split(", ")]
    assert sorted(listed) == sorted(VERDICTS.index[VERDICTS.verdict == "fails"])


def test_it_is_small_enough_to_commit():
    files = [*FOLDER.rglob("*.*"), *(ROOT / "figures/reference").rglob("*.*")]
    assert sum(file.stat().st_size for file in files) < 15e6


def test_the_quality_page_gives_each_detectors_means():
    drawn = ROOT / "figures/reference/quality"
    means = read_csv(drawn / "quality_and_time.csv").set_index(["y_name", "method"])
    split = read_csv(drawn / "split_roc_auc.csv").set_index("dataset").loc["Mean"]
    page = (ROOT / "docs/quality.md").read_text("utf-8").replace("**", "")
    for name, rank in read_csv(drawn / "ranks.csv")[["method", "mean_rank"]].to_numpy():
        auc, precision = means.loc["roc_auc", name], means.loc["average_precision", name]
        cells = f"{100 * auc.value:.1f} | {100 * precision.value:.1f} | {rank:.2f}"
        on_new_rows = f" {100 * split[name]:.1f}" if name in split else ""
        assert f"| {name} | {cells} | {1000 * auc.x:.0f} |{on_new_rows} |" in page


@pytest.mark.parametrize("title", PAPERS)
def test_the_readme_counts_its_verdicts(title):
    own = VERDICTS.verdict[VERDICTS.figure.str.startswith(f"{PAPERS[title]}/")]
    counts = [(own == each).sum() for each in ("holds", "fails", "inconclusive", "untestable")]
    row = f"[{title}](docs/papers/{PAPERS[title]}.md) | {' | '.join(map(str, counts))} |"
    assert row in (ROOT / "README.md").read_text("utf-8")
