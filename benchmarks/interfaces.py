"""Times the same work through Python, the command line and Spark, on small and large tables."""

from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import outlierbench as ob
import pandas as pd
from measuring import Lines, detect, median_seconds, run_checks, timed
from outlierbench.engines import SparkEngine

# Each with the same choice on the command line.
DETECTORS: dict[str, tuple[Any, list[str]]] = {
    "the default, with reasons": (ob.NeighborEnsemble, []),
    "LoOP": (ob.LoOP, ["--method", "loop"]),
    "LOF by cosine": (partial(ob.LOF, metric="cosine"), ["--method", "lof", "--metric", "cosine"]),
}


def measurements(rows: int) -> pd.DataFrame:
    """Sixteen skewed columns that six hidden ones explain."""
    rng = np.random.default_rng(0)
    hidden = rng.standard_t(5, (rows, 6)) @ rng.normal(size=(6, 16))
    return pd.DataFrame(np.exp(hidden / 4) + rng.normal(0, 0.02, hidden.shape)).add_prefix("x")


def _in_python(make: Any, table: pd.DataFrame) -> None:
    found = make().fit(table)
    if hasattr(found, "explain"):
        found.explain(table[found.outliers_])


def _on_spark(detector: Any, frame: Any) -> None:
    scored = detector.score_frame(frame)
    scored.write.format("noop").mode("overwrite").save()
    scored.unpersist()


def detectors() -> Lines:
    with TemporaryDirectory() as folder, SparkEngine(2) as engine:
        for rows in 2000, 300_000:
            (table := measurements(rows)).to_parquet(file := f"{folder}/{rows}.parquet")
            frame, output = engine.running.read.parquet(file), ["-o", f"{folder}/scores.parquet"]
            for name, (make, options) in DETECTORS.items():
                works = (
                    partial(_in_python, make, table),
                    partial(detect, file, *options, *output),
                    partial(_on_spark, make(), frame),
                )
                times = median_seconds(*works, runs=1, warm_up=rows < 10_000)
                yield "{:,} rows, {}: Python {:.3f} s, command {:.1f} s, Spark {:.1f} s".format(
                    rows, name, *times
                )
        ob.NeighborEnsemble().fit(table).save(model := f"{folder}/model")
        table[:1].to_parquet(file := f"{folder}/one.parquet")
        times = median_seconds(
            lambda: ob.load(model).score_new(table[:1]),
            partial(detect, file, "--model", model),
            lambda: _on_spark(ob.load(model), engine.running.read.parquet(file)),
            runs=3,
        )
        yield "A saved model on one row: Python {:.3f} s, command {:.1f} s, Spark {:.1f} s".format(
            *times
        )


def new_rows() -> Lines:
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 20_000, 32)) @ rng.normal(size=(32, 384)) + rng.normal(
        size=(2, 20_000, 384)
    )
    found = ob.LOF(metric="cosine")
    times = [timed(partial(found.fit, X), 3)]
    times += [timed(partial(found.score_new, each), 3) for each in (new, new[:1])]
    yield "LOF by cosine on 20,000 × 384: {:.2f} s; as many new rows {:.2f} s; one {:.4f} s".format(
        *times
    )


if __name__ == "__main__":
    run_checks(__doc__, detectors, new_rows)
