import gzip
import hashlib
import re
import zipfile
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pytest
from fetch import RETRY, FetchError, fetch
from loading import catalogue, dataset_script, load_file
from outlierbench import DBOutlier
from outlierbench.errors import InputError

CONTENT = b"1,2\n3,4\n" * 100
ENTRY = {"file": "good.gz", "sha256": hashlib.sha256(CONTENT).hexdigest()}


class Handler(SimpleHTTPRequestHandler):
    """For each status in a query, it first gives one empty answer with that status."""

    def do_GET(self):
        statuses = re.findall(r"\d{3}", self.path)[self.server.asked[self.path] :]
        self.server.asked[self.path] += 1
        if statuses:
            self.send_response(int(statuses[0]))
            self.end_headers()
        else:
            super().do_GET()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The address of a folder on loopback, the folder, and an empty one."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(RETRY, "backoff_factor", 0)
    (folder := tmp_path / "served").mkdir()
    (tmp_path / "out").mkdir()
    (folder / "good.gz").write_bytes(gzip.compress(CONTENT))
    (folder / "cut.gz").write_bytes(gzip.compress(CONTENT)[:-9])
    (folder / "wrong.gz").write_bytes(gzip.compress(b"other"))
    with zipfile.ZipFile(folder / "good.zip", "w") as archive:
        archive.writestr("inner.csv", CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.asked = Counter()
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", folder, tmp_path / "out"
        server.shutdown()


def test_addresses_are_tried_in_order(served):
    address, _, out = served
    names = ["missing.gz", "cut.gz", "wrong.gz", "good.gz"]
    fetch(ENTRY | {"addresses": [f"{address}/{name}" for name in names]}, out / "a.csv", None)
    fetch(
        ENTRY | {"member": "inner.csv", "addresses": [f"{address}/good.zip"]}, out / "b.csv", None
    )
    assert [file.read_bytes() for file in out.iterdir()] == [CONTENT] * 2


def test_a_failure_names_each_address_and_the_mirror_and_leaves_nothing(served):
    address, _, out = served
    with pytest.raises(
        FetchError, match=r"(?s)missing.gz: got HTTP 404.*wrong checksum.*OUTLIERBENCH_MIRROR"
    ):
        fetch(
            ENTRY | {"addresses": [f"{address}/missing.gz", f"{address}/wrong.gz"]},
            out / "a.csv",
            None,
        )
    assert not list(out.iterdir())


def test_an_address_is_tried_again_and_a_failure_says_what_came_back(served):
    address, _, out = served
    fetch(ENTRY | {"addresses": [f"{address}/good.gz?503,202"]}, out / "a.csv", None)
    assert (out / "a.csv").read_bytes() == CONTENT
    for statuses, answer in (",".join(["202"] * 9), "202 Accepted"), ("200", "200 OK"):
        with pytest.raises(FetchError, match=f"got HTTP {answer} .* of 0 bytes") as failure:
            fetch(ENTRY | {"addresses": [f"{address}/good.gz?{statuses}"]}, out / "b.csv", None)
        assert "checksum" not in str(failure.value)


def test_a_mirror_is_checked_too(served):
    _, folder, out = served
    digest = hashlib.sha256((folder / "good.gz").read_bytes()).hexdigest()
    fetch({"file": "good.gz", "archive_sha256": digest}, out / "a.csv", str(folder))
    assert (out / "a.csv").read_bytes() == CONTENT
    with pytest.raises(FetchError, match="wrong checksum"):
        fetch(ENTRY | {"file": "wrong.gz"}, out / "b.csv", str(folder))


def test_a_repacked_archive_is_accepted_by_its_content_checksum(served):
    _, mirror_directory, output_directory = served
    entry = ENTRY | {"file": "good.gz", "archive_sha256": "0" * 64}
    fetch(entry, output_directory / "a.csv", str(mirror_directory))
    assert (output_directory / "a.csv").read_bytes() == CONTENT


@pytest.mark.parametrize("name", ["kddcup-10-percent", "kddcup-full", "covertype", "anuran"])
def test_each_uci_dataset_has_a_uci_url_a_fallback_and_a_content_checksum(name):
    entry = catalogue()[name]
    assert any(url.startswith("https://archive.ics.uci.edu/") for url in entry["addresses"])
    assert len(entry["addresses"]) > 1
    assert len(entry["sha256"]) == 64


def test_kdd_samples(mirror, tmp_path):
    fetch(catalogue()["kddcup-10-percent"], source := tmp_path / "kdd.csv", str(mirror))
    [(rows, attack)] = load_file(dataset_script("kdd.py")).parts(source, 8000, attacks=0.015)
    assert (rows.shape, attack.sum()) == ((8000, 37), 120)
    [(whole, _)] = load_file(dataset_script("kdd.py")).parts(source, 494_021)
    assert set(whole.std(axis=0).round(9)) == {0, 1}
    assert set(map(bytes, rows)) <= set(map(bytes, whole))


def test_disjoint_kdd_samples_share_no_row(monkeypatch):
    kdd = load_file(dataset_script("kdd.py"))
    table = np.random.default_rng(0).normal(size=(1000, 41))
    monkeypatch.setattr(kdd, "_stand_in", lambda: (table, np.arange(1000) < 100))
    samples = [next(kdd.parts(None, 200, each, 0.1, disjoint=True)) for each in range(5)]
    assert [attack.sum() for _, attack in samples] == [20] * 5
    whole = np.vstack([rows for rows, _ in samples])
    assert len(np.unique(whole, axis=0)) == 1000
    assert whole.std(axis=0) == pytest.approx(1)
    with pytest.raises(InputError, match="6 disjoint samples needs 120 attack rows"):
        next(kdd.parts(None, 200, 5, 0.1, disjoint=True))


@pytest.mark.parametrize("columns", [8, 10, 16])
def test_clusters_keep_their_share_of_outliers(columns):
    [(rows, _)] = load_file(dataset_script("clusters.py")).parts(30_000, columns)
    assert 0.015 < np.mean(DBOutlier(50, 16).fit(rows).outliers_) < 0.03
