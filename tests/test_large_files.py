"""A large text file's numbers are stored as numbers, which must change no result or message."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from outlierbench.tables import cell_store
from outlierbench.tables.formats import read_table
from outlierbench.tables.text import TextOptions

ROWS = 400


def table():
    rng = np.random.default_rng(0)
    numbers = {name: [f"{value:.2f}" for value in rng.normal(size=ROWS)] for name in "abc"}
    return pd.DataFrame(numbers).assign(
        count=rng.poisson(3, ROWS).astype(str),
        code=rng.choice(["007", "08", "1.10", "1.1"], ROWS),
        id=[str(10**18 + row) for row in range(ROWS)],
        label=rng.choice(["0", "1.0"], ROWS),
        shop=rng.choice(["north", "south"], ROWS),
    )


def changed(column, *cells):
    frame = table()
    frame.loc[ROWS - len(cells) :, column] = list(cells)
    return frame.to_csv(index=False)


CASES = {
    "plain": (changed("a"), []),
    "kept": (changed("a"), ["--keep", "code,id,a", "--label", "label"]),
    "late word": (changed("b", "1.5", "oops", "2"), []),
    "late money": (changed("b", "$1.5", " 2 "), []),
    "late classes": (changed("count", *["5+"] * 250), []),
    "late total": (changed("a", "Total"), []),
    "left-out total": (changed("a", "Total"), ["--last-row", "total"]),
    "infinite": (changed("c", "inf"), []),
    "decimal commas": (changed("a").replace(",", ";").replace(".", ","), ["--decimal", ","]),
    "a late point": (
        changed("b", "1:5").replace(",", ";").replace(".", ",").replace(":", "."),
        ["--decimal", ","],
    ),
}


def both_ways(detect, monkeypatch, *arguments, **how):
    as_text = detect(*arguments, **how)
    monkeypatch.setattr(cell_store, "_BATCH_CELLS", 1)
    as_numbers = detect(*arguments, **how)
    assert as_numbers[1] == as_text[1]
    assert as_text[0] is None or as_numbers[0].equals(as_text[0])
    return as_text


@pytest.mark.parametrize("method", ["lof", "ensemble"])
@pytest.mark.parametrize("case", CASES)
def test_the_outcome_is_that_of_text(case, method, detect, monkeypatch):
    text, options = CASES[case]
    both_ways(detect, monkeypatch, text, *options, method=method)


def test_late_missing_cells(detect, monkeypatch):
    text = changed("b", "NA", "", "nan", "?")
    assert len(both_ways(detect, monkeypatch, text, method="ensemble")[0]) == ROWS
    assert (
        f"line {ROWS - 2}: row {ROWS - 3}, column 'b': the cell is empty, or has a mark"
        in detect(text)[1]
    )


def test_categories_keep_their_spelling_in_a_fit_and_for_its_model(detect, monkeypatch):
    fit = changed("code", "1.100"), "--categories", "code", "--save-model", "model"
    assert "1.100" in both_ways(detect, monkeypatch, *fit, method=None)[0].reason.iloc[-1]
    assert "1.100" in detect(None, "--model", "model", method=None)[0].reason.iloc[-1]


def test_numbers_take_their_own_size(tmp_path):
    X = np.random.default_rng(0).normal(size=(20_000, 10))
    np.savetxt(file := tmp_path / "rows.csv", X, delimiter=",")
    read = read_table(file, TextOptions(as_text=[])).table
    assert {each.type for each in read.columns} == {pa.float64()}
    assert read.nbytes < 1.05 * X.nbytes
    assert np.array_equal(np.transpose(read.columns), X)
