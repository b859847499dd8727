import gzip
import io
import os
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from outlierbench import KNN, LOF, METHODS, GraphDetector
from outlierbench.checks.parameters import whole_number
from outlierbench.cli.main import main
from outlierbench.scores.quality import ranking_quality
from outlierbench.tables.scaling import scaled
from pyarrow import parquet
from reference import assert_same
from samples import BARE, CLEAN, FRAME, ONE_MACHINE, X
from sklearn.decomposition import PCA

PROGRAM = Path(sys.executable).with_name("outlierbench")


def with_cell(text, row=5):
    frame = FRAME.astype(str)
    frame.loc[row - 1, "b"] = text
    return frame.to_csv(index=False)


def test_scores_summary_and_plot(detect):
    written, printed = detect(CLEAN, "--keep", "name", "--plot", "plot.png")
    assert list(written) == ["row", "score", "outlier", "name"]
    assert written.row.tolist() == list(range(1, 61))
    assert_same(written.score, LOF().fit(X).scores_)
    assert written.outlier.tolist() == LOF().fit(X).outliers_.tolist()
    assert "Used 3 column(s): a, b, c.\nLeft out 1: name." in printed
    assert printed.split("name\n")[1].split()[:3:2] == ["8", "n7"]
    assert imread("plot.png").shape[:2] == (546, 1300)


@pytest.mark.parametrize("columns", ["a", "a,b", "a,b,c"])
def test_the_plot_shows_every_score_and_marks_the_outliers(detect, monkeypatch, columns):
    figures = []
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, path, **_: figures.append(figure) or path.touch()
    )
    written, _ = detect(CLEAN, "--columns", columns, "--top", "3", "--plot", "plot.svg")
    [figure], flagged = figures, written.outlier.to_numpy()
    histogram, projection = figure.axes
    assert figure.get_suptitle() == "3 outliers among 60 rows"
    for bars, scores in zip(
        histogram.containers, [written.score[~flagged], written.score[flagged]], strict=True
    ):
        edges = np.array([bar.get_x() for bar in bars])
        below = (scores.to_numpy()[:, None] * (1 + 1e-6) < edges[1:]).sum(axis=0)
        assert np.cumsum([bar.get_height() for bar in bars]).tolist() == [*below, len(scores)]
    points, labels = {
        "a": (np.column_stack([X[:, 0], written.score]), ["a", "Score"]),
        "a,b": (X[:, :2], ["a", "b"]),
        "a,b,c": (
            PCA(2).fit_transform(X),
            ["First principal component", "Second principal component"],
        ),
    }[columns]
    assert [projection.get_xlabel(), projection.get_ylabel()] == labels
    drawn = {line.get_label(): line.get_xydata() for line in projection.lines}
    assert drawn["outliers"] == pytest.approx(points[flagged])
    assert drawn["inliers"] == pytest.approx(points[~flagged])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", "\t"), []),
        (CLEAN.replace(",", ", "), []),
        (CLEAN.replace(",", "   "), []),
        (CLEAN.replace("\n", "\r\n"), []),
        (CLEAN.replace("\n", ",\n"), []),
        ("\ufeff" + CLEAN, []),
        ("\ufeff" + BARE, []),
        ("\n" + CLEAN.replace("\n", "\n\n"), []),
        (CLEAN + ",,,\n,,,\n", []),
        (FRAME.to_csv(index=False, quoting=1), []),
        (FRAME.to_csv(), []),
        (FRAME.assign(name='a "b",\nc').to_csv(index=False), []),
        (FRAME.assign(day="01.02.2024").to_csv(index=False), []),
        (BARE, []),
        ("# a b c\n" + BARE.replace(",", " "), []),
        ("Readings, 2024\n\n" + CLEAN, []),
        ("Readings,,,\n,,,\n" + CLEAN, []),
        ("Readings\n" + BARE, ["--skip", "1"]),
        ("0,1,2\n" + BARE, ["--header"]),
        (FRAME.to_csv(index=False, sep=";", decimal=","), ["--decimal", ","]),
        (CLEAN.encode("utf-16"), ["--encoding", "utf-16"]),
    ],
    ids=lambda _: "",
)
def test_files_as_people_save_them(detect, content, options):
    written, printed = detect(content, *options)
    assert written is not None, printed
    assert_same(written.score, LOF().fit(X).scores_)


def test_other_formats(detect, monkeypatch):
    Path("folder").mkdir()
    FRAME[:25].to_parquet("folder/a.parquet")
    FRAME[25:].to_parquet("folder/b.parquet")
    FRAME.to_parquet("in.parquet")
    np.save("in.npy", X)
    np.savez("in.npz", X=X, y=np.arange(60))
    Path("in.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    for name in "folder", "in.parquet", "in.npy", "in.npz", "in.csv.gz", "-":
        assert_same(detect(None, name=name)[0].score, LOF().fit(X).scores_)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            with_cell("oops"),
            [],
            "row 5, column 'b': 'oops' is not a plain number; correct the cell, or "
            "leave the column out with --ignore 'b'",
        ),
        (with_cell("oops", 1), [], "row 1, column 'b'"),
        (with_cell(""), [], "row 5, column 'b': the cell is empty"),
        (with_cell("NaN"), [], "row 5, column 'b': the value is NaN"),
        (with_cell("inf"), [], "row 5, column 'b': the value is inf"),
        (FRAME.assign(b="1,234.5").to_csv(index=False), [], "row 1, column 'b'"),
        (FRAME.assign(b="12%").to_csv(index=False), [], "row 1, column 'b'"),
        (FRAME.to_csv(index=False, sep=";", decimal=","), [], "use --decimal ,"),
        (BARE.replace(",", ";").replace(".", ","), [], "--de"),
        ("x\n" + "1,5\n" * 30, [], "--decimal"),
        (CLEAN.replace(",n3\n", "\n"), [], "row 4 has 3 cell(s)"),
        (CLEAN.replace(",n0\n", ",n0,7\n"), [], "row 1 has 5 cell(s)"),
        ("1,2\n" + BARE, [], "row 1 has 2 cell(s)"),
        ("Readings\n" + BARE, [], "--skip"),
        ("0,1,2\n" + BARE, [], "--header or --no-header"),
        (CLEAN.encode("utf-16"), [], "--encoding"),
        (CLEAN + "{:.4f},{:.4f},{:.4f},Total\n".format(*X.sum(axis=0)), [], "row 61, the last"),
        ("", [], "no rows"),
        ("a,b\n", [], "no rows"),
        (CLEAN, ["--columns", "a,z"], "no column 'z'; there are a, b, c, name"),
        (CLEAN, ["--columns", "name"], "row 1, column 'name'"),
        (CLEAN, ["--label", "name"], "--positive"),
        (CLEAN, ["-k", "60"], "k=60 needs at least 61 rows, but the data has 60"),
        (CLEAN, ["-k", "0"], "k must be"),
        (CLEAN, ["--method", "db"], "needs -r, the radius"),
        (CLEAN, ["--method", "knn", "--theta", "2"], "takes no --theta"),
        (CLEAN, ["--scale", "log"], "scale must be none or standard or minmax"),
        (CLEAN, ["-o", "./in.csv"], "it is the input"),
        (CLEAN, ["-o", "missing/out.csv"], "folder is missing"),
        (CLEAN, ["-o", "out.xlsx"], "must end in"),
        (None, [], "there is no file in.csv"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input(detect, content, options, message):
    written, error = detect(content, *options)
    assert written is None
    assert message in error


def test_a_fault_far_down_a_long_file(detect):
    assert "row 90001, column 'b': 'x'" in detect("a,b\n" + "1,2\n" * 90_000 + "3,x\n")[1]


def test_columns_scale_and_label(detect):
    content = FRAME.assign(bad=np.arange(60) == 7).to_csv(index=False)
    written, printed = detect(
        content, "--ignore", "c", "--scale", "minmax", "--label", "bad", "--method", "knn"
    )
    assert_same(written.score, KNN().fit(scaled(X[:, :2], "minmax")).scores_)
    assert "ROC AUC 1.000, average precision 1.000, precision at N 1.000" in printed


def test_precision_at_n_shares_ties():
    quality = ranking_quality(np.array([3.0, 1, 1, 1, 1, 0]), np.array([1, 1, 0, 0, 0, 0], bool))
    assert quality["precision_at_n"] == (1 + 1 / 4) / 2


@pytest.mark.parametrize("method", [*METHODS, "knn-mean"])
def test_every_method_finds_the_far_row(detect, method):
    options = {"mr-dlof": ["--blocks", "1", "--passes", "1"]}.get(method, [])
    options += ["-r", "3"] if method in ("db", "goda", "bod", "penl") else []
    options += [] if method in ONE_MACHINE else ["--nodes", "2"]
    options += [] if method == "ensemble" else ["-k", "5"]
    written, _ = detect(CLEAN, *options, method=method)
    highest = written.index[written.score == written.score.max()].tolist()
    assert highest == [7] or (method == "odin" and 7 in highest)


def test_knn_mean_is_a_method_of_its_own(detect):
    written, printed = detect(CLEAN, "--method", "knn-mean", "-k", "3")
    assert_same(written.score, KNN(3, method="mean").fit(X).scores_)
    assert "knn-mean with k=3" in printed


def test_several_nodes_are_refused_before_the_file_is_read(detect):
    assert "on one machine" in detect(None, "--method", "cof", "--nodes", "2")[1]


def test_kept_text_stays_text(detect):
    content = FRAME.assign(name=["=1+1", "-5", "007", "\x1b[2J"] * 15).to_csv(index=False)
    _, printed = detect(content, "--keep", "name", "--ignore", "name")
    assert pd.read_csv("out.csv", dtype=str).name[:3].tolist() == ["'=1+1", "-5", "007"]
    assert "\x1b" not in printed
    detect(content, "--keep", "name", "--ignore", "name", "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").name[0] == "=1+1"


def test_spark_workers_read_and_write_parquet(detect, spark):
    Path("folder").mkdir()
    labelled = FRAME.assign(bad=np.arange(60) == 7)
    labelled[:10].to_parquet("folder/a.parquet", index=False)
    labelled[10:].to_parquet("folder/b.parquet", index=False)
    options = "--engine spark --nodes 2 --scale standard --keep name --label bad"
    options += " -o out.parquet --plot p.png"
    _, printed = detect(None, *options.split(), name="folder")
    written = pd.read_parquet("out.parquet")
    assert "ROC AUC 1.000" in printed
    assert written.name.tolist() == FRAME.name.tolist()
    assert written.row.tolist() == list(range(1, 61))
    assert_same(written.score, LOF().fit(scaled(X, "standard")).scores_)


@pytest.mark.parametrize(("engine", "module"), [("spark", "pyspark.sql"), ("mrjob", "mrjob.job")])
def test_a_missing_extra_names_the_install_command(detect, monkeypatch, engine, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install '.[{engine}]'" in detect(CLEAN, "--engine", engine)[1]


def test_a_methods_options_follow_from_its_constraints(detect, monkeypatch, capsys):
    monkeypatch.setitem(METHODS, "shifted", f"{__name__}.Shifted")
    written, _ = detect(CLEAN, "--method", "shifted", "--shift-by", "4", "-k", "3")
    assert_same(written.score, KNN(3).fit(X).scores_ + 4)
    assert "shift_by must be" in detect(CLEAN, "--method", "shifted", "--shift-by", "10")[1]
    assert "takes no --shift-by" in detect(CLEAN, "--shift-by", "4")[1]
    with pytest.raises(SystemExit):
        main(["detect", "--method", "shifted", "--help"])
    assert "added to 100% of the scores (default: 1)" in " ".join(capsys.readouterr().out.split())


class Shifted(GraphDetector):
    constraints: ClassVar = {"shift_by": whole_number("added to 100% of the scores", 1, 9)}

    def __init__(self, k=20, shift_by=1, search="auto", engine="local", nodes=None):
        super().__init__(k, search=search, engine=engine, nodes=nodes)
        self.shift_by = shift_by

    def _score_graph(self, graph):
        return graph.k_distances + self.shift_by


@pytest.mark.parametrize(
    ("options", "outliers"),
    [
        ("--positive 1 --positive 2", 3),
        ("--positive 2", 2),
        ("--negative normal.", 4),
        ("--negative NORMAL. --negative 1", 3),
    ],
)
def test_several_labels(detect, options, outliers):
    content = FRAME.assign(kind=["1.0", "2", "2", "smurf."] + ["normal."] * 56).to_csv(index=False)
    assert f"the {outliers} labelled" in detect(content, "--label", "kind", *options.split())[1]


def test_a_replaced_output_keeps_its_mode_and_a_link_its_target(detect):
    Path("private.csv").touch(0o600)
    Path("out.csv").symlink_to("private.csv")
    detect(CLEAN)
    assert Path("out.csv").is_symlink()
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600
    assert len(pd.read_csv("private.csv")) == 60


def test_kept_numbers_are_numbers_in_parquet(detect):
    kept = {
        "count": ["3", ""],
        "zip": ["01234", "99999"],
        "card": ["1" * 22, "2"],
        "amount": ["1.5", "2"],
    }
    content = FRAME.assign(**{name: cells * 30 for name, cells in kept.items()}).to_csv(index=False)
    detect(content, "--columns", "a", "--keep", ",".join([*kept, "name"]), "-o", "out.parquet")
    assert parquet.read_table("out.parquet").drop_columns(["score", "outlier"])[:2].to_pydict() == {
        "row": [1, 2],
        **kept,
        "count": [3, None],
        "amount": [1.5, 2.0],
        "name": ["n0", "n1"],
    }


def test_help_imports_nothing_heavy():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        [PROGRAM, "detect", "--help"], capture_output=True, text=True, env=environment
    )
    assert "--method" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    "name", ["annthyroid", "breastw", "cardio", "http", "mammography", "mnist", "shuttle", "skin"]
)
def test_labelled_sets(detect, mirror, name):
    if not (path := mirror / "labelled" / f"{name}.npz").exists():
        pytest.skip("the mirror has no labelled sets")
    written, printed = detect(None, "--label", "y", name=str(path))
    assert "ROC AUC" in printed
    assert written.score.between(0.1, 1e4).all()
