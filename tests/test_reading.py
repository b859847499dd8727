"""Every line of a file is accounted for, or the command stops and names it."""

import csv
import io
import re

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from outlierbench import LOF
from reference import assert_same
from samples import BARE, CLEAN, FRAME, X

SCORES = LOF().fit(X).scores_
HEADER, *ROWS = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def named(names, **options):
    """The clean table, with other text in some rows' names. Nothing is quoted."""
    frame = FRAME.astype(str)
    for row, name in names.items():
        frame.loc[row, "name"] = name
    sep = options.get("sep", ",")
    return lines(sep.join(frame), *map(sep.join, frame.to_numpy()))


def assert_clean_scores(result):
    written, printed = result
    assert written is not None, printed
    assert_same(written.score, SCORES)
    return printed


READ = {
    "comment on top": ("# source: lab, site A\n" + CLEAN, ""),
    "comment on top, no header": ("# source: lab, site A\n" + BARE, ""),
    "comments between rows": (lines(HEADER, *ROWS[:9], "# pause", '#, "5', *ROWS[9:], "#"), ""),
    "row commented out": (lines(HEADER, "#1,2,3,n", *ROWS), ""),
    "many comments": ("# licence\n" * 500 + CLEAN, ""),
    "commented header": ("#" + CLEAN, "--columns #a,b,c"),
    "commented header and units": (
        "# a b c\n# m s kg\n" + BARE.replace(",", " "),
        "--columns a,b,c",
    ),
    "# in a column of numbers": (
        lines(
            "sku,a,b,c", *(f"{'#5A' if i == 9 else i},{a},{b},{c}" for i, (a, b, c) in enumerate(X))
        ),
        "--ignore sku",
    ),
    "# is a comment": (FRAME.set_index("name").to_csv() + "#n60,1,2,3\n", "--comments"),
    "# is no comment": (FRAME.set_index("name").to_csv().replace("n3,", "# n3,"), "--no-comments"),
    "an address like a row": (named({3: '"To:\n12, Main St, 4, NY"'}), "--quotes"),
    "total and mean": (CLEAN + "1,2,3,Total\n1,2,3,Mean\n", "--last-row total"),
    "two levels of row names": (
        FRAME.set_index([np.arange(60) // 7, np.arange(60) % 7]).to_csv(),
        "",
    ),
    "lists": (FRAME[["name"]].assign(v=X.tolist()).to_csv(index=False), ""),
    "lists, no header": (pd.Series(X.tolist()).to_csv(index=False, header=False), ""),
    "only NumPy's lists": (FRAME[["name"]].assign(v=list(X)).to_csv(index=False), ""),
    "total and maximum": (CLEAN + "1,2,3,Total\n1,2,3,Max\n", "--last-row total"),
    "someone called Max": (named({59: "Max"}), ""),
    "NumPy's lists": (FRAME[["c"]].assign(v=list(X[:, :2])).to_csv(index=False), ""),
    "# as a name": (FRAME.set_index(np.arange(60)).to_csv(index_label="#"), ""),
    "# in every row": (FRAME.set_index("#" + FRAME.name).to_csv(), ""),
    "# in one row": (FRAME.set_index("name").to_csv().replace("n3,", "#3,"), ""),
    "# inside a row": (named({3: "# 3"}), ""),
    "# inside a quoted cell": (named({3: '"two\n# lines"'}), ""),
    "space before a quote": (named(dict.fromkeys(range(60), '"x, y"'), sep=", "), ""),
    "commas in a TSV": (named(dict.fromkeys(range(60), "1,2,3,4"), sep="\t"), ""),
    "commas in a TSV, no header": (named(dict.fromkeys(range(60), "1,2,3,4"), sep="\t")[11:], ""),
    "inch mark": (named({3: 'a 5" disk'}), ""),
    "quotes as text": (named({3: '"To be', 9: 'a 5" disk'}, sep="\t"), "--no-quotes"),
    "years as names": (FRAME.set_index("name").to_csv(header=[2000, 2005, 2010]), ""),
    "title and years": ("GDP\n" + FRAME.set_index("name").to_csv(header=[2000, 2005, 2010]), ""),
    "R's write.table": (
        '"a" "b" "c"\n' + lines(*(f'"{i}" {a} {b} {c}' for i, (a, b, c) in enumerate(X, 1))),
        "",
    ),
    "units": (lines(HEADER, "m,s,kg,", *ROWS), "--header-rows 2"),
    "total": (CLEAN + "{:.0f},{:.0f},{:.0f},Total\n".format(*X.sum(axis=0)), "--last-row total"),
    "long cell": (named({3: "x" * 200_000}), ""),
    "repeated names": (lines("a,a,a_2,a", *ROWS), ""),
    "Excel's sep line": ("sep=;\n" + CLEAN.replace(",", ";"), ""),
    "old Mac": (CLEAN.replace("\n", "\r"), ""),
    "decimal commas, no header": (
        FRAME[["a", "name", "b", "c"]].to_csv(sep=";", decimal=",", header=False, index=False),
        "--decimal ,",
    ),
}


@pytest.mark.parametrize("case", READ)
def test_is_read(detect, case):
    content, options = READ[case]
    printed = assert_clean_scores(detect(content, *options.split()))
    assert f"Read {len(content.splitlines())} line(s): 60 row(s)" in printed


POSITIVE = FRAME[["a", "b", "c"]].abs()
REFUSED = {
    "open quote": (named({9: '"big'}), "line 11 has a quote that is not closed"),
    "open quote far down": (
        "a,b\n" + "1,x\n" * 1000 + '2,"big\n' + "3,y\n" * 49_000,
        "line 1002 has a quote",
    ),
    "two stray quotes": (named({3: '"To be', 9: 'a 5" disk'}, sep="\t"), "line 5 has a quote"),
    "two that pair up": (
        named({3: '"To be', 9: 'disk 5"'}),
        "line 5 has a quote that joins the rows up to line 11",
    ),
    "ditto marks": (named({3: '"', 4: '"'}), "line 5 has a quote that joins"),
    "quotes round the whole table": (named({0: '"a', 59: 'z"'}), "line 2 has a quote that joins"),
    "decimal commas": (
        POSITIVE.assign(b=FRAME.name).to_csv(sep=";", decimal=",", header=False, index=False),
        "--decimal ,",
    ),
    "spaces and decimal commas": (
        POSITIVE.to_csv(sep=" ", decimal=",", header=False, index=False),
        "--decimal ,",
    ),
    "R with NA": (
        '"","a","b"\n"1",NA,NA\n' + lines(*(f'"{i}",{a},{b}' for i, (a, b, _) in enumerate(X, 2))),
        "line 2: row 1, column 'a': 'NA'",
    ),
    "first row missing, no header": ("NA,NA,NA\n" + BARE, "line 1: row 1"),
    "wavelengths as names": (
        FRAME.set_index("name").to_csv(header=[400, 410, 425]),
        "--header or --no-header",
    ),
    "units": (lines(HEADER, "m,s,kg,", *ROWS), "--header-rows 2"),
    "rounded total": (
        CLEAN + "{:.0f},{:.0f},{:.0f},Total\n".format(*X.sum(axis=0)),
        "line 62: row 61, the last",
    ),
    "total with no label": (
        POSITIVE.to_csv(index=False) + "{:.0f},{:.1f},{:.0f}\n".format(*POSITIVE.sum()),
        "the last, looks like the total",
    ),
    "comment or row": (
        FRAME.set_index("name").to_csv().replace("n3,", "# n3,"),
        "line 5 could be a comment or a row",
    ),
    "spreadsheet error": (
        lines(HEADER, *ROWS[:9], "#DIV/0!,1,2,n", *ROWS[9:]),
        "line 11: row 10, column 'a'",
    ),
    "one column of decimal commas": (
        lines(*(f"{a:.2f}".replace(".", ",") for a in X[:, 0])),
        "--decimal ,",
    ),
    "either delimiter": (lines(*(f"{a};n;1,2,3,4" for a in X[:, 0])), "could be separated by"),
    "# and nothing else": (FRAME.set_index("name").to_csv() + "#60,NA,NA,NA\n", "line 62: row 61"),
    "row commented out, or a code": (
        FRAME.set_index("name").to_csv() + "#n60,1,2,3\n",
        "line 62 could be a comment",
    ),
    "words in the first row": (
        "n60,ERR,ERR,ERR\n" + FRAME.set_index("name").to_csv(header=False),
        "line 1: row 1",
    ),
    "years above years": (
        lines("Smith,1950,2010", *(f"Jones,{1600 + i},{1700 - i}" for i in range(40))),
        "--header or --no-header",
    ),
    "units after a dash": (lines(HEADER, "-,s,kg,", *ROWS), "--header-rows 2"),
    "unquoted lists": (lines(*map(str, X.tolist())), "line 1: row 1, column 'column1'"),
    "footer": (CLEAN + "Source: lab\n", "line 62: row 61 has 1 cell(s)"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_is_refused_by_line(detect, case):
    content, message = REFUSED[case]
    written, error = detect(content)
    assert written is None
    assert message in error


def test_the_summary_accounts_for_every_line(detect):
    content = lines(
        "skip", "# by", "Title", "", HEADER, *named({0: '"a\nb"'}).splitlines()[1:], ",,,"
    )
    assert (
        "Read 67 line(s): 60 row(s), 1 skipped line(s) (1), 1 comment line(s) (2), "
        "1 title line(s) (3), 2 blank line(s) (4, 67), 1 header line(s) (5), "
        "1 continued line(s) (7)."
    ) in assert_clean_scores(detect(content, "--skip", "1"))


def test_a_last_row_that_adds_up_can_be_data(detect):
    content = "x\n" + "1\n" * 50 + "50\n"
    assert "--last-row data" in detect(content)[1]
    assert detect(content, "--last-row", "data")[0].outlier.tolist() == [False] * 50 + [True]


TEXTS = [
    "plain",
    "two words",
    "a, b",
    "a;b",
    "a|b",
    'say "hi"',
    "x\ny",
    "#1",
    "é",
    "1,2,3,4",
    "=A1",
]


def random_file(rng):
    """A table written in some dialect. Also its numbers, and whether it is sure to be readable."""

    def chance(p):
        return rng.random() < p

    rows, columns = int(rng.integers(25, 300)), int(rng.integers(1, 5))
    numbers = (rng.normal(size=(rows, columns)) * 10.0 ** rng.integers(0, 4)).round(
        rng.choice([0, 1, 3])
    )
    delimiter, options = rng.choice([*",;\t| "]), []
    cells = [[f"{value:.15g}" for value in row] for row in numbers]
    sound = True
    if chance(0.2):
        cells = [[cell.replace(".", ",") for cell in row] for row in cells]
        options, sound = (["--decimal", ","], True) if chance(0.5) else ([], False)
        sound &= delimiter != ","
    if chance(0.2):
        missing, sound = rng.choice(["NA", "?", "null", "NaN", "-"] + [""] * (columns > 1)), False
        row = cells[rng.choice([0, 1, rng.integers(rows), -1])]
        for column in range(columns) if missing and chance(0.5) else [0]:
            row[column] = missing
    names = [f"v{column}" for column in range(columns)]
    for _ in range(rng.integers(3)):
        place = rng.integers(len(names) + 1)
        names.insert(place, f"text{len(names)}")
        for row in cells:
            row.insert(place, str(rng.choice(TEXTS)))
    quoting = csv.QUOTE_ALL if chance(0.5) else csv.QUOTE_MINIMAL

    def written(row):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerow(row)
        return text.getvalue()

    body = list(map(written, cells))
    # A line that starts with # is split by itself.
    sound &= not any(line.startswith("#") and line.count("\n") > 1 for line in body)
    for row in rng.integers(rows, size=rng.integers(1, 3)) if chance(0.2) else []:
        body[row] = re.sub("plain", rng.choice(['"plain', 'plain"', '"']), body[row], count=1)
        sound = False
    for place in rng.integers(rows, size=rng.integers(4)):
        body.insert(place, rng.choice(["\n", "# a note\n", '# see "p. 5, and on\n', "#\n"]))
    top = ["# made by a logger, in 2024\n"] * chance(0.3)
    if chance(0.7):
        top += [rng.choice(["Readings\n", "Readings, by site\n", "Year 2024\n"]), "\n"][
            : rng.integers(3)
        ]
        # A title straight above the header, and as wide, could be the header.
        sound &= not top or top[-1] == "\n" or len(names) > 3
        top.append(written(names))
    else:
        sound = False  # a first row can look like names
    content = "".join(top + body).replace("\n", rng.choice(["\n", "\r\n"]))
    return "\ufeff" * chance(0.2) + content, options, numbers, sound


@pytest.mark.parametrize("seed", range(400))
def test_any_dialect_gives_the_clean_scores_or_names_the_cause(detect, seed):
    content, options, numbers, sound = random_file(np.random.default_rng(seed))
    written, printed = detect(content, *options)
    if written is None:
        assert not sound, printed
        assert re.search(r"line \d+|--de", printed)
    else:
        assert_same(written.score, LOF().fit(numbers).scores_)
        assert f"Read {len(content.splitlines())} line(s): {len(numbers)} row(s)" in printed


def test_arff(detect):
    attributes = [f"@ATTRIBUTE '{name}' real" for name in ("a", "b", "att 3", "id")]
    rows = [
        f"{a},{b},{c},{7 * i % 61}.0,'{'yes' if i == 7 else 'no'}'" for i, (a, b, c) in enumerate(X)
    ]
    content = lines(
        "% credit",
        "@RELATION 'x'",
        *attributes,
        "@ATTRIBUTE 'outlier' {'yes','no'}",
        "@DATA",
        *rows,
    )
    printed = assert_clean_scores(detect(content, "--label", "outlier", name="in.arff"))
    assert "a, b, att 3.\nLeft out 2: id (an id), outlier." in printed
    assert "ROC AUC 1.000" in printed
    too_long = content.replace("'no'\n", "'no',5\n", 1)
    assert "line 9" in detect(too_long, name="in.arff")[1]


def test_arff_with_strings_and_sparse_rows(detect):
    attributes = [
        "a numeric",
        "b numeric",
        "c integer",
        "town {Zürich, 'St Gallen'}",
        "note date 'yyyy, MM'",
    ]
    rows = [f"{a}, {b}, {c}, 'St Gallen', 'x, y'" for a, b, c in X[:-1]]
    last = "{{0 {}, 1 {}, 2 {}, 3 Zürich, 4 z}}".format(*X[-1])
    content = lines(
        "@relation x", *(f"@attribute {each}" for each in attributes), "@data", *rows, last
    )
    assert_clean_scores(detect(content, name="in.arff"))


def test_no_row_of_a_wide_table_is_a_total_by_chance(detect):
    np.save("in.npy", np.random.default_rng(0).normal(size=(30, 3000)).round(1))
    assert len(detect(None, name="in.npy")[0]) == 30


def test_a_total_is_noticed_in_any_format(detect):
    np.save("in.npy", np.vstack([X, X.sum(axis=0)]))
    assert "row 61, the last" in detect(None, name="in.npy")[1]
    assert_clean_scores(detect(None, "--last-row", "total", name="in.npy"))


def write_matlab_7_3(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with open(path, "r+b") as file:  # noqa: PTH123
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize(
    ("write", "table"),
    [(scipy.io.savemat, X), (scipy.io.savemat, scipy.sparse.csc_matrix(X)), (write_matlab_7_3, X)],
)
def test_matlab(detect, write, table):
    write("in.mat", {"X": table, "y": (np.arange(60) == 7)[:, None] * 1.0})
    assert "ROC AUC 1.000" in assert_clean_scores(detect(None, "--label", "y", name="in.mat"))


def test_workbook(detect):
    FRAME.assign(day=pd.Timestamp("2024-02-01")).to_excel("in.xlsx", index=False)
    assert_clean_scores(detect(None, name="in.xlsx"))
    book = openpyxl.load_workbook("in.xlsx")
    sheet = book.active
    sheet.insert_rows(1, 2)
    sheet.insert_cols(1)
    sheet["B1"] = "Readings"
    book.create_sheet("Read me", 0).append(["Year", 2020])
    book.create_sheet("Hidden", 0).append([1, 2])
    book["Hidden"].sheet_state = "hidden"
    book.active = sheet
    book.save("in.xlsx")
    printed = assert_clean_scores(detect(None, name="in.xlsx"))
    assert "Read the sheet 'Sheet1', of 3" in printed
    assert "1 header line(s) (3)" in printed
    assert "no sheet 'Other'" in detect(None, "--sheet", "Other", name="in.xlsx")[1]
    sheet["B9"] = "=B8"
    book.save("in.xlsx")
    assert "cell B9 of the sheet 'Sheet1' has a formula" in detect(None, name="in.xlsx")[1]
    for cell in sheet[9]:
        cell.value = "#N/A" if cell.column > 1 else None
    book.save("in.xlsx")
    assert "line 9: row 6, column 'a': '#N/A'" in detect(None, name="in.xlsx")[1]


@pytest.mark.parametrize("ending", ["arff", "mat", "xlsx", "npz", "parquet", "csv.gz"])
def test_a_damaged_file_is_named(detect, ending):
    assert f"cannot read in.{ending}" in detect(CLEAN, name=f"in.{ending}")[1]
