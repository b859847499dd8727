"""The style of figures, maths in labels, and users' text in HTML, LaTeX and CSV."""

import re
import shutil
import subprocess

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from made_up_results import grid, scores_of, spec_of, table_of, words, write_figures
from markup.as_html import html_text
from markup.formulas import Formulas
from planning.checking import ConfigError, validate
from planning.figure_plan import drawing, drawn_figures
from plot import draw
from plots.style import settings_for

AWKWARD = ["a_b 5% & #1 {x}", "$5 to $10", "<script>", "=cmd", "[σ θ é ą 中文]", r"*\input{x} ~^"]
LINES = {"x": "rows", "y": "roc_auc"}
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="pdflatex is missing"
)


def compiled(folder, body):
    """The text of the PDF, and LaTeX's log."""
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (folder / "paper.tex").write_text(rf"{start}{body}\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return subprocess.check_output(["pdftotext", folder / "paper.pdf", "-"], text=True), done.stdout


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    labels = [*AWKWARD, r"$\theta_{σ}^2 \text{5% off}$ and $", "best"]
    table = scores_of({f"m{i}": [0.5 + i / 100] * len(AWKWARD) for i in range(len(labels))})
    table["dataset_label"] = AWKWARD * len(labels)
    figures = {
        "scores": {"kind": "scores", "caption": " ".join(AWKWARD)},
        "ranks": {"kind": "ranks", "caption": " ".join(labels), "style": {"footnote": "caption"}},
    }
    algorithms = {f"m{i}": {"label": label} for i, label in enumerate(labels)}
    folder = tmp_path_factory.mktemp("awkward")
    with pytest.warns(UserWarning, match="missing from font"):
        write_figures(folder, table, figures, algorithms=algorithms)
    return folder / "quality"


def test_text_stays_text_in_html_and_csv(awkward):
    for name in "scores", "ranks":
        page = (awkward / f"{name}.html").read_text("utf-8")
        assert "<script" not in page
        for text in "&lt;script&gt;", "$5 to $10", "中文", "θ<sub>σ</sub><sup>2</sup>":
            assert text in page
        assert not re.search("(?m)(^|,)=", (awkward / f"{name}.csv").read_text("utf-8"))
    assert pd.read_csv(awkward / "scores.csv")["best (method)"][0] == 0.57


@needs_latex
def test_text_stays_text_in_latex(awkward):
    figure = r"\begin{figure}\includegraphics{ranks}\input{ranks.caption.tex}\end{figure}"
    text, _ = compiled(awkward, r"\listoftables\input{scores}\input{ranks}" + figure)
    for shown in "5% & #1 {x}", "$5 to $10", "<script>", "[U+4E2D]", r"\input{x}", "Friedman":
        assert shown in text


@needs_latex
@pytest.mark.parametrize(("datasets", "methods", "pages"), [(43, 16, 1), (60, 20, 4)])
def test_a_large_table_fits_its_pages(tmp_path, datasets, methods, pages):
    names = {"dataset": map(str, range(datasets)), "algorithm": map(str, range(methods))}
    table = table_of(grid(**names, seed=[0, 1]))
    table["roc_auc"] = np.random.default_rng(0).random(len(table))
    write_figures(tmp_path, table, {"scores": {"kind": "scores"}})
    text, log = compiled(tmp_path / "quality", r"\input{scores}")
    assert text.count("±") == datasets * methods + 1
    assert text.count("Table ") == pages
    assert not re.search("Overfull|too large", log)


def test_indices_and_symbols_in_html():
    label = r"$k_{\mathrm{max}} < \log n^2$ <b>"
    shown = "<i>k<sub>max</sub> &lt; log n<sup>2</sup></i> &lt;b&gt;"
    assert html_text(label, Formulas([label])) == shown


def test_the_style_and_the_axes_come_from_the_config():
    config = {"algorithms": {"a": {"label": r"$\theta$ for $"}}}
    config["style"] = {"size": [3.3, 2], "font": {"family": "DejaVu Serif", "size": 6}}
    own = {"xlabel": r"$\sigma$", "ylim": [0.85, None], "experiment": "e", "caption": ""}
    style = {"font": {"size": 10}, "footnote": "caption"}
    spec = drawing(config, LINES | own | {"style": style})
    with mpl.rc_context(settings_for(spec["style"])):
        figure, _ = draw(spec, table_of([{"roc_auc": 0.9}, {"rows": 200}]), None)
        figure.draw_without_rendering()
    [axes], [entry, _] = figure.axes, figure.legends[0].get_texts()
    assert figure.get_size_inches().tolist() == [3.3, 2]
    assert (axes.xaxis.label.get_size(), axes.xaxis.label.get_fontname()) == (10, "DejaVu Serif")
    assert axes.xaxis.label.get_parse_math()
    assert (entry.get_text(), entry.get_parse_math()) == (r"$\theta$ for \$", True)
    assert axes.get_ylim()[0] == 0.85
    assert "beyond the axes' limits" in figure.footnote
    assert "Data: D." not in words(figure)


def test_maths_is_drawn_in_ticks_but_not_in_a_datasets_name():
    spec = spec_of({"x": "algorithm", "y": "roc_auc"}) | {"styles": {"a": {"label": "$k$ $"}}}
    with mpl.rc_context(settings_for({})):
        figure, _ = draw(spec, table_of([{"dataset": r"$\bad$"}]), None)
        figure.draw_without_rendering()
    [tick] = figure.axes[0].get_xticklabels()
    assert (tick.get_text(), tick.get_parse_math()) == (r"$k$ \$", True)
    assert r"Data: $\BAD$." in words(figure)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"xlabel": r"$\thetta$"}, r"figures.f.xlabel: the maths \$\\thetta\$ cannot be drawn"),
        ({"style": {"font": {"family": "DejaVu Serrif"}}}, "did you mean 'DejaVu Serif'"),
        ({"style": {"footnote": "below"}}, "figures.f.style.footnote"),
        ({"log": "y", "ylim": [0, 1]}, "limits above 0"),
        ({"xlim": [1, 1]}, "must differ"),
        ({"kind": "ranks", "y": "flagged"}, "better: higher"),
    ],
)
def test_what_cannot_be_drawn_is_refused_when_planning(change, message):
    figure = {"paper": "p", "experiment": "e", "caption": "$5 or $"} | LINES | change
    config = {"algorithms": {}, "experiments": {"e": {"paper": "p"}}, "figures": {"f": figure}}
    with pytest.raises(ConfigError, match=message):
        validate(config, ["figures"])
        drawn_figures(config, {"e": set()})
