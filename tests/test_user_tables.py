"""One study of users' files, which have text columns, missing cells and markup in their names."""

import csv
import html
import re

import numpy as np
import pandas as pd
import pytest
from own_study import OwnStudy

from results import read_csv, write_csv

ROW_COUNT, OUTLIER_COUNT = 400, 4
MARKUP_NAMES = ["<b>x", "=SUM(A1)", "_{rule} $(touch injected) 50% & $a$"]


def make_orders():
    """Return a table whose outliers differ only in a text column."""
    generator = np.random.default_rng(0)
    is_outlier = np.arange(ROW_COUNT) % (ROW_COUNT // OUTLIER_COUNT) == 7
    countries = generator.choice(["DE", "FR", "US"], ROW_COUNT).astype(object)
    countries[is_outlier] = ["KP", "AQ", "TV", "NR"]
    columns = {"id": np.arange(ROW_COUNT), "amount": generator.uniform(10, 20, ROW_COUNT).round(2)}
    return pd.DataFrame(columns | {"country": countries, "is_fraud": is_outlier.astype(int)})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("user_tables")
    orders = make_orders()
    orders.loc[::50, "amount"] = np.nan
    files = {"tables/orders.csv": orders.to_csv(index=False)}
    files["tables/text.csv"] = orders[["country", "is_fraud"]].to_csv(index=False)
    settings = {"name": "mine", "algorithms": ["ensemble"], "datasets": ["tables"], "seeds": [0]}
    settings |= {"data": {"label": "is_fraud"}, "protocol": ["same_rows", "adbench"]}
    study = OwnStudy(directory, files, study=settings | {"scaling": {"rows": []}})
    X = np.random.default_rng(0).normal(size=(60, 2))
    for name in MARKUP_NAMES:
        np.savez(directory / "tables" / f"{name}.npz", X=X, y=X[:, 0] > 1.2)
    result = study.run()
    assert result.returncode == 0, result.stderr
    return study


@pytest.mark.parametrize("name", ["orders", "text"])
def test_the_ensemble_gives_the_scores_of_detect(study, detect, name):
    content = (study.folder / f"tables/{name}.csv").read_text()
    expected, _ = detect(content, "--label", "is_fraud", method=None)
    rows = read_csv(study.folder / "results/mine/quality.csv").set_index(["dataset", "protocol"])
    row = rows.loc[name, "same_rows"]
    with np.load(study.folder / f"results/mine/trials/quality/{row.trial}.npz") as arrays:
        np.testing.assert_allclose(arrays["scores"], expected.score, rtol=1e-9)
    assert row.roc_auc > 0.98
    assert rows.loc[name, "adbench"].roc_auc > 0.98


def test_file_names_stay_text_in_every_output(study):
    figures = study.folder / "figures/mine"
    for page in "report.html", "quality/roc_auc.html":
        cells = re.findall(r"<td[^>]*>([^<]*)</td>", (figures / page).read_text("utf-8"))
        assert set(MARKUP_NAMES) <= set(map(html.unescape, cells))
        assert "'=SUM(A1)" not in map(html.unescape, cells)
    latex = (figures / "quality/roc_auc.tex").read_text("utf-8")
    assert "\n=SUM(A1) & " in latex
    assert "\n\\ensuremath{<}b\\ensuremath{>}x & " in latex
    for file in study.folder / "results/mine/quality.csv", figures / "quality/roc_auc.csv":
        cells = [cell for row in csv.reader(file.read_text("utf-8").splitlines()) for cell in row]
        assert "'=SUM(A1)" in cells
        assert not any(cell.startswith("=") for cell in cells)
    assert not (study.folder / "injected").exists()


def test_text_is_read_from_csv_as_it_was_written(tmp_path):
    texts = ["=1+1", "+x", "-x", "@x", "\tx", "'=x", "''-x", "'x", "x=1", "NA"]
    table = pd.DataFrame({"dataset": texts, "=column": -1.5})
    write_csv(table, tmp_path / "table.csv")
    assert read_csv(tmp_path / "table.csv").to_dict() == table.to_dict()
