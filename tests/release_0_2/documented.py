"""The examples in the README and the user docs of release 0.2.0.

`python documented.py GROUP` runs one group of examples in the working directory, which must be a
copy of this one, and writes their results to GROUP.json. A result is either compared exactly, or
is {"float64": numbers} or {"float32": numbers}, which names the precision of its arithmetic.
"""

import json
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from outlierbench import (
    BOD,
    COF,
    FOMAUC,
    GDLOF,
    GODA,
    INFLO,
    KNN,
    LOF,
    MRDLOF,
    MRLOF,
    ODIN,
    PENL,
    WKNNOM,
    DBOutlier,
    GraphDetector,
    LoOP,
    NeighborEnsemble,
    NpyParts,
    load,
    neighbor_graph,
)
from outlierbench.engines import MRJobEngine, SparkEngine
from outlierbench.errors import EngineError, InputError
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from staged_plugin import MedianDistance

from examples.centre_distance import CentreDistance

X = np.random.default_rng(0).normal(size=(10_000, 5))
SMALL_X = X[:600]
NEW_ROWS = X[:5] + 3


def summarize_values(values, precision="float64"):
    """Return two means that depend on every value and its index, and the first and largest value.

    arcsinh keeps one large value from hiding a change in the others.
    """
    values = np.asarray(values, float).ravel()
    compressed = np.arcsinh(values)
    weights = np.random.RandomState(0).uniform(size=len(values))
    means = [compressed.mean(), (compressed * weights).mean()]
    return {precision: [len(values), *means, values[0], values.max()]}


def summarize_flags(flags):
    indices = np.flatnonzero(np.asarray(flags))
    return f"{len(indices)} of {len(flags)} rows, whose indices sum to {indices.sum()}"


def summarize_fit(detector, precision="float64"):
    return {
        "scores_": summarize_values(detector.scores_, precision),
        "outliers_": summarize_flags(detector.outliers_),
    }


def summarize_table(table, precision="float64"):
    """Summarize a pandas DataFrame that has the columns score and outlier."""
    summary = {
        "columns": list(table.columns),
        "score": summarize_values(table["score"], precision),
        "outlier": summarize_flags(table["outlier"]),
    }
    if "reason" in table:
        summary["reason"] = table["reason"][table["outlier"].astype(bool)].tolist()
    return summary


def run_command(command):
    program = Path(sys.executable).with_name("outlierbench")
    subprocess.run([program, *shlex.split(command)], check=True)


def run_detect(command, precision="float64"):
    """Run `outlierbench detect` and summarize the file that the option -o names."""
    run_command(f"detect {command}")
    arguments = shlex.split(command)
    path = arguments[arguments.index("-o") + 1]
    table = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)
    summary = summarize_table(table, precision) | {"row": summarize_values(table["row"])}
    if "rank" in table:
        summary["rank"] = table["rank"][table["outlier"].astype(bool)].tolist()
    if "name" in table:
        summary["name"] = table["name"].tolist()[:3]
    return command, summary


def write_data_csv():
    table = pd.DataFrame(SMALL_X[:500, :3].round(4), columns=["a", "b", "c"])
    table = table.assign(name=[f"n{index}" for index in range(500)])
    table.to_csv("data.csv", index=False)
    return table


def run_ensemble_examples():
    orders = pd.read_csv("examples/orders.csv")
    model = NeighborEnsemble().fit(orders)
    yield "ensemble", summarize_fit(model, "float32")
    yield "ensemble threshold_", {"float32": [model.threshold_]}
    yield "ensemble columns_", {name: use.split()[0] for name, use in model.columns_.items()}
    explanation = model.explain(orders[model.outliers_])
    yield "ensemble explain", summarize_table(explanation, "float32")
    yield "ensemble explain column", explanation["column"].tolist()
    model.save("orders.model")
    next_day = pd.read_csv("examples/orders_next_day.csv")
    yield "load score_new", summarize_values(load("orders.model").score_new(next_day), "float32")
    yield "load predict_new", summarize_flags(load("orders.model").predict_new(next_day) == -1)
    model = NeighborEnsemble(contamination=0.005, seed=1).fit(SMALL_X)
    yield "ensemble on an array", summarize_fit(model, "float32")
    yield "ensemble explain an array", model.explain(SMALL_X[model.outliers_])["column"].tolist()


def run_exact_detector_examples():
    detector = LOF(k=20).fit(X)
    yield "LOF", summarize_fit(detector)
    yield "threshold_", {"float64": [detector.threshold_]}
    yield "score_new", summarize_values(detector.score_new(NEW_ROWS))
    yield "predict_new", detector.predict_new(NEW_ROWS).tolist()
    for k, scores in LOF().scores_by_k(X, [10, 20, 40]).items():
        yield f"scores_by_k {k}", summarize_values(scores)
    distances, row_numbers = detector.kneighbors(NEW_ROWS)
    yield "kneighbors", [summarize_values(distances), summarize_values(row_numbers)]
    yield "kneighbors of the fit", summarize_values(detector.kneighbors(n_neighbors=3)[1])
    yield "pickle", summarize_values(pickle.loads(pickle.dumps(detector)).score_new(NEW_ROWS))
    yield "fit_predict", summarize_flags(clone(detector).fit_predict(SMALL_X) == -1)

    for detector in KNN(method="mean"), LoOP(), INFLO(), ODIN(), COF():
        name = type(detector).__name__
        yield name, summarize_fit(detector.fit(SMALL_X))
        yield f"{name} score_new", summarize_values(detector.score_new(NEW_ROWS))
        scores_by_k = detector.scores_by_k(SMALL_X, [10, 20])
        yield f"{name} scores_by_k", summarize_values([scores_by_k[10], scores_by_k[20]])
        yield f"{name} needs_one_machine", detector.needs_one_machine

    detectors = {
        "theta": LOF(k=10, theta=1.3, search="tree"),
        "contamination": LOF(contamination=0.05, search="loop"),
        "top": KNN(k=5, top=7, search="naive"),
        "metric": KNN(metric="cosine"),
        "significance": LoOP(k=20, significance=2, nodes=2),
        "DBOutlier": DBOutlier(k=5, r=1.5),
    }
    for name, detector in detectors.items():
        yield name, summarize_fit(detector.fit(SMALL_X))
    detector = LOF(novelty=True).fit(SMALL_X)
    for method in "predict", "score_samples", "decision_function":
        yield method, summarize_values(getattr(detector, method)(NEW_ROWS))
    np.save("first.npy", SMALL_X[:250])
    np.save("second.npy", SMALL_X[250:])
    yield "NpyParts", summarize_fit(LOF(nodes=2).fit(NpyParts(["first.npy", "second.npy"])))
    try:
        LOF(k=20).fit(X[:5])
    except InputError as error:
        yield "InputError is a ValueError", isinstance(error, ValueError)
    yield "EngineError is an Exception", issubclass(EngineError, Exception)


def run_grid_search_example():
    rows = np.random.default_rng(0).standard_t(3, size=(1000, 4))
    labels = np.where(np.abs(rows).max(axis=1) > 6, -1, 1)
    pipeline = make_pipeline(StandardScaler(), KNN(novelty=True))
    grid = {"knn__k": [5, 20, 80]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=StratifiedKFold())
    yield "GridSearchCV predict", search.fit(rows, labels).predict(rows[:5]).tolist()
    yield "GridSearchCV scores", {"float64": search.cv_results_["mean_test_score"].tolist()}


class DistanceGap(GraphDetector):
    def _score_graph(self, graph):
        return graph.k_distances - graph.mean(graph.k_distances)


def run_graph_examples():
    graph = neighbor_graph(np.concatenate([SMALL_X, SMALL_X[:3]]), k=20)
    arrays = {
        "k_distances": graph.k_distances,
        "copies": graph.copies,
        "mean": graph.mean(graph.k_distances),
        "mean_distance": graph.mean_distance(),
        "mean_reachability": graph.mean_reachability(),
        "root_mean_square_distance": graph.root_mean_square_distance(),
        "mean_nearest_distance": graph.mean_nearest_distance(),
        "in_degree": graph.in_degree(),
        "influence_mean": graph.influence_mean(graph.k_distances),
        "chaining_distance": graph.chaining_distance(),
        "to_sparse": graph.to_sparse().sum(axis=1),
    }
    for name, values in arrays.items():
        yield f"graph {name}", summarize_values(values[graph.vertex_of_row])
    yield "graph table_mean", summarize_values(graph.table_mean(graph.k_distances))
    detector = DistanceGap(k=20, nodes=2).fit(X)
    yield "GraphDetector", summarize_fit(detector)
    yield "GraphDetector score_new", summarize_values(detector.score_new(NEW_ROWS))


def run_paper_examples():
    rows = SMALL_X[:, :2].copy()
    rows[::100] *= 6
    grid = {"k": 20, "theta": 2.5, "intervals": 64, "dense": 20}
    detectors = [
        mr_dlof := MRDLOF(k=20, theta=1.2, blocks=4, passes=2, seed=0),
        mr_lof := MRLOF(**grid, near=1.1, blocks=8, rules="repaired"),
        GDLOF(**grid),
        FOMAUC(**grid),
        wknnom := WKNNOM(k=30, f=5, top=None, partitions=1, seed=0),
        GODA(k=20, r=1.0, levels=4, balance="gddp", seed=0),
        BOD(20, 1.0),
        PENL(20, 1.0),
    ]
    for detector in detectors:
        yield type(detector).__name__, summarize_fit(detector.fit(rows))
    yield "first_scores_", summarize_values(mr_dlof.first_scores_)
    yield "pruned_", {rule: summarize_values(value) for rule, value in mr_lof.pruned_.items()}
    yield "sent_", summarize_values(mr_lof.sent_)
    yield "suspects_", summarize_values(mr_lof.suspects_)
    yield "weights_", summarize_values(wknnom.weights_)
    yield "partition_sizes_", summarize_values(wknnom.partition_sizes_)


def run_plugin_examples():
    yield "CentreDistance", summarize_fit(CentreDistance(nodes=2).fit(X))
    detector = MedianDistance(nodes=2).fit(SMALL_X)
    yield "MedianDistance", summarize_fit(detector)
    yield "tasks_", sorted({task.stage for task in detector.tasks_} & {"send_rows", "send_centre"})


def run_library_examples():
    yield from run_ensemble_examples()
    yield from run_exact_detector_examples()
    yield from run_grid_search_example()
    yield from run_graph_examples()
    yield from run_paper_examples()
    yield from run_plugin_examples()


def run_command_line_examples():
    """Where the docs' command writes no table, -o is added."""
    table = write_data_csv()
    for command in (
        "examples/orders.csv -o scores.csv --save-model orders.model",
        "examples/orders_next_day.csv --model orders.model -o next_day.csv",
        "data.csv -o scores.csv --save-model data.model",
        "data.csv --model data.model -o again.parquet",
    ):
        yield run_detect(command, "float32")
    knn_options = "--method knn -k 10 --scale standard --keep name --plot scores.png"
    yield run_detect(f"data.csv {knn_options} -o knn.csv")
    yield "scores.png", Path("scores.png").read_bytes()[1:4].decode()
    yield run_detect("data.csv --method loop --top 5 -o loop.csv")
    table = table.assign(kind=np.where(table["a"].abs() > 2.5, "odd", "normal"))
    table.to_csv("semicolons.csv", index=False, sep=";", decimal=",")
    reading_options = "--delimiter ; --decimal , --header --encoding utf-8 --last-row data"
    column_options = "--ignore c --label kind --negative normal"
    yield run_detect(
        f"semicolons.csv --method knn-mean {reading_options} {column_options} -o mean.csv.gz"
    )


def run_spark_ml_example(engine):
    from outlierbench.spark_ml import (
        DBOutlierTransformer,
        KNNTransformer,
        LOFTransformer,
        LoOPTransformer,
        NeighborEnsembleEstimator,
        NeighborEnsembleModel,
    )
    from pyspark.ml import Pipeline

    orders = engine.running.read.csv(
        "examples/orders.csv", header=True, inferSchema=True, nullValue="n/a"
    )
    orders = orders.dropna(subset=["amount"])
    default = NeighborEnsembleEstimator(inputCols=["amount", "country"], top=5)
    exact = LOFTransformer(inputCol="amount", outputCol="lof", outlierCol="lof_outlier", k=10)
    model = Pipeline(stages=[default, exact]).fit(orders)
    table = collect_table(model.transform(orders).drop("placed"))
    yield "Pipeline", summarize_table(table, "float32")
    yield "Pipeline lof", [summarize_values(table["lof"]), summarize_flags(table["lof_outlier"])]
    yield "NeighborEnsembleModel", isinstance(model.stages[0], NeighborEnsembleModel)
    yield "toDetector", {"float32": [model.stages[0].toDetector().threshold_]}
    for stage in KNNTransformer, LoOPTransformer, DBOutlierTransformer:
        yield stage.__name__, stage(inputCol="amount", k=7).getOrDefault("k")


def collect_table(frame):
    return pd.DataFrame([row.asDict() for row in frame.collect()])


def run_engine_examples():
    yield "spark", summarize_fit(LOF(k=20, engine="spark", nodes=2).fit(X))
    NeighborEnsemble().fit(pd.read_csv("examples/orders.csv")).save("orders.model")
    with SparkEngine(nodes=2) as engine:
        yield "SparkEngine", summarize_fit(LOF(engine=engine).fit(X))
        frame = engine.running.createDataFrame(X)
        yield "score_frame", summarize_table(collect_table(LOF().score_frame(frame)))
        frame = engine.running.read.csv("examples/orders_next_day.csv", header=True)
        table = collect_table(load("orders.model").score_frame(frame))
        yield "load score_frame", summarize_table(table, "float32")
        yield from run_spark_ml_example(engine)
    yield "mrjob", summarize_fit(LOF(engine="mrjob", nodes=2).fit(X))
    yield "MRJobEngine", summarize_fit(LOF(engine=MRJobEngine(nodes=2, runner="inline")).fit(X))
    write_data_csv()
    yield run_detect("data.csv --method db -k 5 -r 0.5 --engine spark --nodes 2 -o db.csv")


def run_study_examples():
    Path("tables").mkdir()
    for name, rows in ("first", X[:200, :3]), ("second", X[200:400, :3]):
        is_fraud = np.arange(200) % 23 == 7
        table = pd.DataFrame((rows * (1 + is_fraud[:, None])).round(4), columns=["a", "b", "c"])
        table = table.assign(id=range(200), is_fraud=is_fraud.astype(int))
        table.to_csv(f"tables/{name}.csv", index=False)
    run_command("reproduce --configfile mine.yaml")
    for name in "quality", "scaling":
        table = pd.read_csv(f"results/mine/{name}.csv")
        yield f"{name}.csv", sorted(table["algorithm"] + " " + table["status"])
    # The scores of k-means depend on the version of scikit-learn, so only LOF's are recorded.
    table = pd.read_csv("results/mine/quality.csv").query("algorithm == 'lof'")
    for metric in "roc_auc", "average_precision":
        yield metric, {"float64": table.sort_values("dataset")[metric].tolist()}
    documented_paths = [
        "report.html",
        *(f"quality/roc_auc.{extension}" for extension in ("tex", "html", "csv")),
        *("quality/average_precision.csv", "quality/ranks.pdf", "quality/ranks.tex"),
        *("quality/quality_and_time.pdf", "scaling/scaling.pdf"),
    ]
    yield "figures", [path for path in documented_paths if Path("figures/mine", path).exists()]
    run_command("reproduce comparison --dry-run --configfile examples/plugins.yaml")


GROUPS = {
    "library": run_library_examples,
    "command_line": run_command_line_examples,
    "engines": run_engine_examples,
    "study": run_study_examples,
}

if __name__ == "__main__":
    [group] = sys.argv[1:]
    lines = [f"{json.dumps(name)}: {json.dumps(result)}" for name, result in GROUPS[group]()]
    Path(f"{group}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
