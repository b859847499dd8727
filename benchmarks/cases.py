"""The inputs of the speed benchmark. Real ones come from OUTLIERBENCH_MIRROR or are downloaded."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "workflow" / "scripts"))

from fetch import fetch  # noqa: E402
from loading import catalogue, dataset_script, load_file  # noqa: E402

LABELLED = "annthyroid breastw cardio celeba http mammography mnist shuttle skin"


class Case(NamedTuple):
    group: str  # core, wide, large-k, real or shape
    make: Callable[[], Any]
    k: int = 20
    r: float | None = None  # set for DB(k, r), and otherwise LOF
    first_peer: str = "pykdtree"
    is_knn: bool = False


def dataset(script: str, source: str | None = None, **params: Any) -> Any:
    if source:
        params["source"] = path = ROOT / "data" / "raw" / f"{source}.csv"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            fetch(catalogue()[source], path, os.environ.get("OUTLIERBENCH_MIRROR"))
    return np.concatenate([rows for rows, _ in load_file(dataset_script(script)).parts(**params)])


def _random(draw: str, *shape: int) -> Any:
    return getattr(np.random.default_rng(0), draw)(size=shape)


def _labelled(name: str) -> Any:
    return np.load(Path(os.environ["OUTLIERBENCH_MIRROR"], "labelled", f"{name}.npz"))["X"]


def _low_rank() -> Any:
    rng = np.random.default_rng(0)
    return rng.normal(size=(50_000, 5)) @ rng.normal(size=(5, 100)) + rng.normal(
        0, 0.01, (50_000, 100)
    )


def _embeddings(columns: int) -> Any:
    """Like those of sentences: of unit length, in 200 topics, with a falling spectrum and noise."""
    rng = np.random.default_rng(0)
    topics = rng.normal(0, 0.7, (200, 64))[rng.integers(0, 200, 20_000)]
    hidden = (topics + rng.normal(size=topics.shape)) / np.sqrt(np.arange(1, 65))
    rows = hidden @ rng.normal(size=(64, columns)) + rng.normal(0, 2, columns)
    rows += rng.normal(0, 1.5, rows.shape)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _wide(make: Callable[[], Any]) -> Case:
    return Case("wide", make, first_peer="Faiss")


def _sorted() -> Any:
    rows = _random("normal", 200_000, 5)
    return rows[np.argsort(rows[:, 0])]


kdd = partial(dataset, "kdd.py", "kddcup-10-percent")
covertype = partial(dataset, "covertype.py", "covertype")
clusters = partial(dataset, "clusters.py")

CASES = {
    "anuran": Case("core", partial(dataset, "anuran.py", "anuran")),
    "kdd": Case("core", partial(kdd, rows=98_778, attacks=1500 / 98_778)),
    "covertype": Case("core", covertype),
    "uniform-3": Case("core", partial(_random, "random", 1_000_000, 3)),
    "normal-20": Case("core", partial(_random, "normal", 100_000, 20), first_peer="Faiss"),
    "normal-50": Case("core", partial(_random, "normal", 100_000, 50), first_peer="Faiss"),
    "covertype-db": Case("core", covertype, 50, 16),
    "kdd-all": Case("real", partial(kdd, rows=494_021)),
    **{
        name: _wide(partial(_labelled, name))
        if name == "mnist"
        else Case("real", partial(_labelled, name))
        for name in LABELLED.split()
        if Path(os.environ.get("OUTLIERBENCH_MIRROR", ""), "labelled", f"{name}.npz").exists()
    },
    "small": Case("shape", partial(_random, "normal", 1000, 10)),
    "columns-2": Case("shape", partial(_random, "normal", 300_000, 2)),
    "columns-200": _wide(partial(_random, "normal", 20_000, 200)),
    "columns-1000": _wide(partial(_random, "normal", 8000, 1000)),
    **{f"embeddings-{columns}": _wide(partial(_embeddings, columns)) for columns in (384, 768)},
    **{
        f"knn-{k}": Case("large-k", partial(_random, "normal", 50_000, 20), k, None, "Faiss", True)
        for k in (500, 2000)
    },
    "k-5": Case("shape", partial(_random, "normal", 100_000, 6), 5),
    "k-200": Case("shape", partial(_random, "normal", 50_000, 6), 200),
    "heavy-tails": Case("shape", partial(_random, "standard_cauchy", 100_000, 6)),
    "sorted": Case("shape", _sorted),
    "low-rank": Case("shape", _low_rank),
    "far-outlier": Case(
        "shape", lambda: np.vstack([_random("normal", 100_000, 5), np.full(5, 1e12)])
    ),
}
