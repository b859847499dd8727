"""Times one contender on one input, in a process of its own: contenders.py NAME FILE K [R]

Each uses every core. The bare searches ask for k + 1 rows, since a row finds itself.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[Any, int, float | None], Any]


def ours(X: Any, k: int, r: float | None) -> Any:
    from outlierbench import LOF, DBOutlier

    return (DBOutlier(k, r) if r else LOF(k)).fit(X).scores_


def our_knn(X: Any, k: int, r: float | None) -> Any:
    from outlierbench import KNN

    return KNN(k).fit(X).scores_


def scikit_learn(X: Any, k: int, r: float | None) -> Any:
    from sklearn.neighbors import LocalOutlierFactor

    return LocalOutlierFactor(k, n_jobs=-1).fit(X)


def scipy(X: Any, k: int, r: float | None) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(X).query(
        X, [k + 1] if r else k + 1, distance_upper_bound=r or np.inf, workers=-1
    )


def pykdtree(X: Any, k: int, r: float | None) -> Any:
    from pykdtree.kdtree import KDTree

    return KDTree(X).query(X, k + 1, distance_upper_bound=r)


def faiss(X: Any, k: int, r: float | None) -> Any:
    from faiss import IndexFlatL2

    index, singles = IndexFlatL2(X.shape[1]), X.astype(np.float32)
    index.add(singles)
    return index.search(singles, k + 1)


def elki(X: Any, k: int, r: float | None) -> Any:
    """Its parallel LOF, on its k-d tree with midpoint cuts. `make benchmark` fetches the jars."""
    import jpype

    if not jpype.isJVMStarted():
        jpype.startJVM(classpath=[f"{Path(__file__).parents[1]}/data/raw/elki/*"])
    java = jpype.JPackage("elki")
    kd, rows = java.index.tree.spatial.kd, jpype.JArray.of(X)
    index = kd.MemoryKDTree.Factory(kd.split.MidpointSplit.STATIC, 16)
    connection = java.datasource.ArrayAdapterDatabaseConnection(rows)
    database = java.database.StaticArrayDatabase(connection, [index])
    database.initialize()
    relation = database.getRelation(java.data.type.TypeUtil.NUMBER_VECTOR_FIELD)
    distance = java.distance.minkowski.EuclideanDistance.STATIC
    return java.outlier.lof.parallel.ParallelLOF(distance, k).run(relation)


CONTENDERS: dict[str, Run] = {
    "outlierbench": ours,
    "pykdtree": pykdtree,
    "Faiss": faiss,
    "SciPy": scipy,
    "scikit-learn": scikit_learn,
    "ELKI": elki,
}


def main(name: str, file: str, k: int, r: float | None) -> None:
    """Prints a line when warm, and one for each run. Short runs are repeated for about a second."""
    X, run = np.load(file), (CONTENDERS | {"KNN": our_knn})[name]
    if is_ours := run in (ours, our_knn):
        from outlierbench.neighbors.compiling import load_kernels

        load_kernels()
    run(X[: 2 * k + 2000], k, r)
    print(json.dumps(None), flush=True)
    spent = 0.0
    for _ in range(9):
        start = time.perf_counter()
        found = run(X, k, r)
        seconds = time.perf_counter() - start
        if is_ours:
            np.save(file + ".scores.npy", found)
        del found
        print(json.dumps(seconds), flush=True)
        if (spent := spent + seconds) > 1:
            break


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), next(map(float, sys.argv[4:]), None))
