"""A model file is private, replaces only another model, and is validated when it is loaded."""

import json
import os
import re
import shutil
import stat
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from outlierbench import NeighborEnsemble, load
from outlierbench.errors import InputError
from samples import CLEAN, X, orders

FORMAT_1_MODEL = Path(__file__).with_name("model_format_1") / "orders.model"
ARRAY_NAMES = sorted(set(np.load(FORMAT_1_MODEL)) - {"header"})
DELETE = object()


@pytest.fixture(scope="module")
def detector():
    return NeighborEnsemble().fit(X)


@pytest.fixture
def model_path(tmp_path):
    return Path(shutil.copyfile(FORMAT_1_MODEL, tmp_path / "orders.model"))


@pytest.fixture
def zero_umask():
    previous_umask = os.umask(0)
    yield
    os.umask(previous_umask)


def get_mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)  # noqa: PTH116, as `path` can be a descriptor


def read_header(path):
    return json.loads(np.load(path)["header"].tobytes())


def replace_arrays(path, **replacements):
    arrays = dict(np.load(path)) | replacements
    with path.open("wb") as file:
        np.savez(file, **{name: array for name, array in arrays.items() if array is not DELETE})


def replace_field(path, key_path, value):
    header = read_header(path)
    parent = reduce(getitem, key_path[:-1], header)
    if value is DELETE:
        del parent[key_path[-1]]
    else:
        parent[key_path[-1]] = value
    replace_arrays(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8))


def assert_refused(path, name):
    with pytest.raises(InputError, match=f"{path.name} is a damaged model: .*{re.escape(name)}"):
        load(path)


@pytest.mark.parametrize("destination", ["new.model", "orders.model", "empty", "link"])
def test_a_model_is_owner_only_from_its_creation(
    detector, model_path, zero_umask, monkeypatch, destination
):
    monkeypatch.chdir(model_path.parent)
    model_path.chmod(0o666)
    Path("empty").touch()
    Path("link").symlink_to(model_path)
    initial_modes, write_archive = [], np.savez_compressed

    def record_mode(file, **arrays):
        initial_modes.append(get_mode(file.fileno()))
        write_archive(file, **arrays)

    monkeypatch.setattr(np, "savez_compressed", record_mode)
    detector.save(destination)
    assert [*initial_modes, get_mode(destination)] == [0o600, 0o600]
    assert load(destination).threshold_ == detector.threshold_


def test_the_command_saves_a_private_model_and_reports_its_contents(detect, model_path, zero_umask):
    table = orders(2100, 0)[["amount", "country"]]
    summary = detect(table.to_csv(index=False), "--save-model", model_path.name, method=None)[1]
    assert get_mode(model_path) == 0o600
    assert (
        "Saved the model to orders.model, readable by its owner only. It holds the values of 2,048 "
        f"rows in 2 column(s), the names of {table.country.nunique()} categories, and the columns'"
    ) in summary


@pytest.mark.parametrize(
    "create_file",
    [
        lambda file: file.write(CLEAN.encode()),
        lambda file: np.save(file, X),
        lambda file: np.savez(file, X=X),
        lambda file: np.savez(file, header=np.frombuffer(b'{"format": "other"}', np.uint8)),
    ],
    ids=["csv", "npy", "npz", "npz with another header"],
)
def test_saving_does_not_replace_a_data_file(detector, detect, monkeypatch, create_file):
    with Path("other").open("wb") as file:
        create_file(file)
    content, message = Path("other").read_bytes(), "will not replace other: .* not a saved model"
    with pytest.raises(InputError, match=message):
        detector.save("other")
    monkeypatch.setattr(NeighborEnsemble, "fit", lambda *_: pytest.fail("the fit was started"))
    assert re.search(message, detect(CLEAN, "--save-model", "other", method=None)[1])
    assert Path("other").read_bytes() == content


@pytest.mark.parametrize("create_node", [os.mkdir, os.mkfifo])
def test_saving_does_not_replace_a_directory_or_a_pipe(detector, tmp_path, create_node):
    create_node(tmp_path / "node")
    with pytest.raises(InputError, match="will not replace"):
        detector.save(tmp_path / "node")


@pytest.mark.parametrize(("field", "value"), [("format_version", 99), ("threshold", np.nan)])
def test_saving_replaces_a_model_that_cannot_be_loaded(detector, model_path, field, value):
    replace_field(model_path, [field], value)
    detector.save(model_path)
    assert load(model_path).threshold_ == detector.threshold_


class TouchOnUnpickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_unpickles_nothing(model_path):
    marker_path = model_path.with_name("unpickled")
    replace_arrays(model_path, drawn=np.array([TouchOnUnpickle(marker_path)]))
    with pytest.raises(InputError, match="damaged"):
        load(model_path)
    assert not marker_path.exists()


def test_damaged_files_and_later_versions_are_refused(model_path):
    content = model_path.read_bytes()
    replace_field(model_path, ["format_version"], 99)
    with pytest.raises(InputError, match="format version 99, from a later outlierbench"):
        load(model_path)
    for damaged in b"", CLEAN.encode(), content[:-99], content[:9000] + b"xx" + content[9002:]:
        model_path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a saved model, or it is damaged"):
            load(model_path)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("format_version", [0, "1", True, DELETE]),
        ("threshold", [np.nan, -np.inf, "3", None, True, 10**400, DELETE]),
        ("parameters", [None, [], DELETE]),
        ("parameters.k", [5]),
        ("parameters.engine", ["spark"]),
        ("parameters.seed", [-1, 0.5, None, DELETE]),
        ("parameters.top", [0, "many"]),
        ("parameters.contamination", [np.nan, 1.5]),
        ("names", [[], "abc", [1], ["a", "a"], ["a"]]),
        ("named", [1, "no"]),
        ("encoders", [[], {}, [None]]),
        ("left_out", [[], {}]),
        ("left_out.amount", ["an id"]),
        ("comment", ["unknown"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_header_field_is_refused_by_name(model_path, name, values):
    for value in values:
        shutil.copyfile(FORMAT_1_MODEL, model_path)
        replace_field(model_path, name.split("."), value)
        assert_refused(model_path, name)


def test_a_model_with_both_flag_parameters_is_refused(model_path):
    replace_field(model_path, ["parameters"], {"contamination": 0.1, "top": 5, "seed": 0})
    assert_refused(model_path, "contamination=0.1 and top=5")


@pytest.mark.parametrize(
    ("holds", "field", "values"),
    [
        ("numbers", "holds", ["images", [], DELETE]),
        ("numbers", "name", [7, "absent", DELETE]),
        ("numbers", "symbol", [None]),
        ("numbers", "has_thousands", ["yes"]),
        ("numbers", "labels", [["a"]]),
        ("vectors", "length", [0, 2.5]),
        ("categories", "labels", [[], [1, 2], ["a", "a"], ["a"]]),
        ("categories", "counts", [[0, 0], [1, 2], [np.nan], [5], [10**30, 1]]),
        ("categories", "has_all", [None]),
        ("times", "zone", ["Mars/Olympus", 1]),
        ("times", "ahead", [np.nan, 1e6]),
        ("times", "ticks", [0, np.inf]),
        ("times", "peak", [np.nan, 25, None]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_encoder_field_is_refused_by_name(model_path, holds, field, values):
    index = [each["holds"] for each in read_header(model_path)["encoders"]].index(holds)
    for value in values:
        shutil.copyfile(FORMAT_1_MODEL, model_path)
        replace_field(model_path, ["encoders", index, field], value)
        assert_refused(model_path, f"encoders[{index}].{field}")


@pytest.mark.parametrize("name", ARRAY_NAMES)
def test_an_invalid_array_is_refused_by_name(model_path, name):
    array = np.load(model_path)[name]
    invalid_arrays = [DELETE, array[:2], array[None], array.ravel()[0], array.astype(str)]
    if name != "kept_values":
        invalid_arrays.append(np.full_like(array, 10**6 if name == "drawn" else np.nan))
    if not name.endswith(("centre", "centres", "mean")):
        invalid_arrays.append(-array)
    for invalid_array in invalid_arrays:
        replace_arrays(model_path, **{name: invalid_array})
        assert_refused(model_path, name)


def test_an_unknown_array_is_refused_by_name(model_path):
    replace_arrays(model_path, weights=np.ones(3))
    assert_refused(model_path, "array weights is unknown")


def test_a_model_with_an_infinite_threshold_loads(model_path):
    replace_field(model_path, ["threshold"], np.inf)
    assert load(model_path).threshold_ == np.inf


@pytest.mark.parametrize(
    "table",
    [
        X[:2],
        X * [1e-320, 1e307, 0],
        np.where(X > 1, np.inf, X) * [1, 1, np.nan],
        np.tile(X[:8], 400),
        pd.DataFrame({"wait": pd.to_timedelta(X[:, 0], "h"), "price": [f"${x}" for x in X[:, 1]]}),
        orders(60, 0).assign(placed=lambda table: table.placed.dt.tz_localize("+05:30")),
    ],
    ids=["two rows", "extreme scales", "not finite", "not whitened", "units", "UTC offset"],
)
def test_validation_accepts_the_models_of_edge_case_tables(tmp_path, table):
    fitted = NeighborEnsemble().fit(table)
    fitted.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").score_new(table), fitted.scores_)
