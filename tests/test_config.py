"""What the config plans, and what it refuses."""

import json

import pytest
import yaml
from loading import ROOT
from planning.committed import stored_points
from planning.study import ConfigError, Study
from snakemake.utils import update_config

BASE = (ROOT / "config.yaml").read_text("utf-8")


def planned(override="{}"):
    # Through JSON, as Snakemake does, so that YAML's aliases are not shared.
    config = json.loads(json.dumps(yaml.safe_load(BASE)))
    update_config(config, yaml.safe_load(override))
    return Study(config, yaml.safe_load(override))


def own_points(experiment, **config):
    """The study and the points of an experiment `e`, which is on generated rows by default."""
    experiment = {
        "paper": "p",
        "dataset": "normal",
        "data": {"rows": 400, "columns": 3},
    } | experiment
    study = planned(yaml.safe_dump({"experiments": {"e": experiment}, **config}, sort_keys=False))
    return study, study.points["p"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("{rnu: laptop}", "'rnu' was unexpected"),
        ("{run: lapto}", "did you mean 'laptop'"),
        ("{set: {kdd_row: [5]}}", "'kdd_row' is not known; did you mean 'kdd_rows'"),
        ("{set: {repeats: 0}}", "repeats: 0 is less than"),
        ("{set: {kdd_rows: [-5]}}", "data.rows"),
        ("{set: {kdd_rows: [10]}}", "k=20 needs over 10 rows"),
        ("{set: {thetas: [-1]}}", "dlof_theta.params, for lof: theta must be a number above 0"),
        ("{experiments: {dlof_size: {nodez: 2}}}", "'nodez' was unexpected"),
        ("{experiments: {dlof_size: {params: {thetta: 2}}}}", "did you mean 'theta'"),
        ("{experiments: {dlof_size: {data: {row: 2}}}}", "did you mean 'rows'"),
        ("{experiments: {dlof_size: {algorithms: [loff]}}}", "did you mean 'lof'"),
        ("{experiments: {dlof_size: {engine: dask}}}", "dlof_size.engine"),
        ("{algorithms: {mine: {class: no.such.Thing}}}", "algorithms.mine: cannot load it"),
        ("{algorithms: {mine: {method: lof, add_to: [nowhere]}}}", "add_to: 'nowhere'"),
        ("{datasets: {mine: {file: absent.csv}}}", "there is no absent.csv"),
        ("{experiments: {engines: {against: labels}}}", "engines.against: clusters has no labels"),
        (f"{{datasets: {{a: {{file: '{__file__}', add_to: [comparison]}}}}}}", "a has no labels"),
        ("{algorithms: {lof: {params: {k: 3}}}}", "'k' is swept, but lof has its own value"),
        ("{datasets: {kdd: {params: {rows: 900}}}}", "'rows' is swept, but kdd has its own"),
        ("{figures: {fig6_nodes: {y: secs}}}", "did you mean 'seconds'"),
        ("{figures: {fig5_time: {colour: red}}}", "'colour' was unexpected"),
    ],
)
def test_mistakes_are_refused_by_name(override, message):
    with pytest.raises(ConfigError, match=message):
        planned(override)


def test_only_the_demo_uses_stand_ins():
    for run in "demo", "laptop", "paper":
        data = planned(f"{{run: {run}}}").data.values()
        assert any(each.spec["stand_in"] for each in data) == (run == "demo")


def test_figures_share_trials():
    study = planned()
    at_defaults = [
        point["trial"]
        for point in study.points["mr_dlof"]
        if (point["algorithm"], point["rows"], point["k"], point["theta"]) == ("lof", 2000, 20, 1.2)
        and point["against"]
        and ":" not in point["experiment"]
        and point["experiment"] != "dlof_k"  # whose trials share a search, and so have no time
    ]
    assert len(at_defaults) == 4
    assert len(set(at_defaults)) == 1


def test_the_paper_run_has_the_papers_sizes_and_machines():
    study = planned("{run: paper}")
    assert max(point.get("rows", 0) for point in study.points["goda"]) == 500_000_000
    assert max(trial.machines for trial in study.trials.values()) == 9
    elsewhere = planned("{run: paper, spark_master: 'spark://127.0.0.1:7077'}")
    assert max(trial.machines for trial in elsewhere.trials.values()) == 1


@pytest.mark.parametrize("problem", [None, "there is no hadoop"])
def test_the_engines_experiment_has_hadoop_where_it_is_installed(problem, monkeypatch):
    monkeypatch.setattr("planning.trial_plan.hadoop_problem", lambda: problem)
    study = planned("{set: {engines: [local, hadoop]}}")
    specs = {p["engine"]: study.trials[p["trial"]].spec for p in study.points["engines"]}
    assert study.without_hadoop == ({"engines"} if problem else set())
    assert {name: (spec["engine"], spec["runner"]) for name, spec in specs.items()} == {
        "local": ("local", None)
    } | ({} if problem else {"hadoop": ("mrjob", "hadoop")})


def test_hadoop_alone_is_refused_where_it_is_missing(monkeypatch):
    monkeypatch.setattr("planning.trial_plan.hadoop_problem", lambda: "there is no hadoop")
    study = planned("{set: {engines: [hadoop]}}")
    with pytest.raises(RuntimeError, match="there is no hadoop"):
        study.trials[study.points["engines"][0]["trial"]].require_engine()


def test_each_repeat_is_a_trial_and_more_repeats_only_add_trials():
    _, two = own_points({"algorithms": ["knn"]}, set={"repeats": 2})
    study, three = own_points({"algorithms": ["knn"], "repeats": 3}, set={"repeats": 2})
    assert three[:2] == two
    assert [study.trials[point["trial"]].spec["repeat"] for point in three] == [0, 1, 2]
    assert len(own_points({"algorithms": ["knn"], "repeats": 3, "measure": "quality"})[1]) == 1


def test_variations():
    experiment = {
        "algorithms": ["bod", "knn"],
        "params": [{"k": 5, "r": 1}, {"k": 5, "r": 2}],
        "speeds": [2, 1],
        "repeats": 1,
        "vary": {
            "k = {9}, $σ": {"params": {"k": 9}, "data": {"columns": 2}},
            "tree": {"replace": {"bod": "db"}},
            "equal": {"algorithms": ["knn"], "speeds": None, "nodes": 2},
        },
    }
    config = {
        "algorithms": {"added": {"method": "lof", "add_to": ["e"]}},
        "figures": {
            "f": {"paper": "p", "experiment": "e: tree", "x": "r", "y": "seconds", "caption": ""}
        },
    }
    study, points = own_points(experiment, set={"variations": True}, **config)

    def of(name, *columns):
        return [tuple(map(point.get, columns)) for point in points if point["experiment"] == name]

    assert of("e: k = {9}, $σ", "algorithm", "k", "r", "rows", "columns") == [
        (algorithm, 9, r, 400, 2) for algorithm in ("bod", "knn") for r in (1, 2)
    ]
    (name, replaced), *_, shared = of("e: tree", "algorithm", "trial")
    assert name == "bod"
    assert study.trials[replaced].spec["class"].endswith("DBOutlier")
    assert shared in of("e", "algorithm", "trial")
    assert set(of("e: equal", "algorithm", "nodes")) == {("knn", 2)}
    assert "f" in study.figures

    study, points = own_points(experiment, set={"variations": False}, **config)
    assert {point["experiment"] for point in points} == {"e"}
    assert "f" not in study.figures


@pytest.mark.parametrize(
    ("variation", "message"),
    [
        ({"paper": "other"}, "'paper' was unexpected"),
        ({"params": {"kk": 3}}, "vary.v.params: 'kk' is not known"),
        ({"replace": {"lof": "db"}}, "vary.v.replace: 'lof' is not known"),
        ({"replace": {"knn": "dbb"}}, "did you mean 'db'"),
    ],
)
def test_mistakes_in_a_variation_are_refused(variation, message):
    with pytest.raises(ConfigError, match=message):
        own_points({"algorithms": ["knn"], "vary": {"v": variation}}, set={"variations": True})


@pytest.mark.parametrize(("job_per", "jobs"), [("trial", 12), ("replicate", 3)])
def test_timed_trials_share_a_job_only_within_a_replicate(job_per, jobs):
    data = {"rows": [400, 800], "columns": 3, "sample": [0, 1, 2]}
    values = {"alone": True, "job_per": job_per}
    study, points = own_points({"algorithms": ["lof", "knn"], "data": data}, set=values)
    own = [batch.trials for batch in study.batches.values() if batch.trials[0].papers == {"p"}]
    assert len(own) == jobs
    assert sorted(t.name for trials in own for t in trials) == sorted(p["trial"] for p in points)
    for trials in own:
        assert len({trial.sample for trial in trials}) == 1
        assert all(trial.runs_alone for trial in trials)
        names = [trial.name for trial in trials]
        if job_per == "replicate":  # a larger size can be skipped only after the smaller has run
            assert all(trial.smaller <= set(names[:i]) for i, trial in enumerate(trials))


def test_each_replicate_has_its_own_order_which_is_the_same_in_every_plan():
    def orders():
        data = {"rows": 400, "columns": [2, 3, 4], "sample": [0, 1, 2, 3, 4]}
        experiment = {"algorithms": ["lof", "knn"], "data": data, "params": {"k": [5, 10]}}
        study, points = own_points(experiment, set={"alone": True, "job_per": "replicate"})
        settings = {p["trial"]: (p["algorithm"], p["k"], p["columns"]) for p in points}
        own = [batch.trials for batch in study.batches.values() if batch.trials[0].papers == {"p"}]
        return [tuple(settings[trial.name] for trial in trials) for trials in own]

    first = orders()
    assert len(set(first)) == 5
    assert len({order[0][:2] for order in first}) > 1
    assert len({order[0][2] for order in first}) > 1
    assert orders() == first


def test_the_reference_run_is_drawn_as_it_was_stored():
    stored = json.loads((ROOT / "results/reference/config.json").read_text("utf-8"))
    study = Study({"run": "reference", "figures": {}, "algorithms": {}, "set": {"unused": 1}})
    assert study.figures == stored["figures"]
    name = next(iter(study.figures))
    own = {"figures": {name: {"log": "xy"}}, "algorithms": {"lof": {"color": "#123456"}}}
    drawing = Study({"run": "reference"}, own).drawing(name)
    assert (drawing["panels"][0]["log"], drawing["styles"]["lof"]["color"]) == ("xy", "#123456")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("algorithms: {lof: {add_to: [quality]}}", "algorithms.lof.add_to: run=reference only"),
        ("algorithms: {lof: {params: {k: 3}}}", "algorithms.lof.params: run=reference only"),
        ("algorithms: {mine: {method: knn, add_to: [quality]}}", "algorithms.mine.method: run="),
        ("algorithms: {loff: {label: Mine}}", "did you mean 'lof'"),
        ("datasets: {normal: {add_to: [quality]}}", "datasets: run=reference only"),
        ("experiments: {dlof_size: {params: {k: 5}}}", "experiments: run=reference only"),
        ("set: {ks: [5]}", "set: run=reference only"),
        ("runs: {laptop: {repeats: 2}}", "runs: run=reference only"),
        ("spark_master: local", "spark_master: run=reference only"),
        ("stlye: {size: [3, 2]}", "stlye: run=reference only"),
    ],
)
def test_the_reference_run_refuses_an_override_that_it_would_ignore(override, message):
    with pytest.raises(ConfigError, match=message):
        planned(f"{{run: reference, {override}}}")


def test_the_reference_run_refuses_a_figure_without_stored_rows(monkeypatch):
    all_points = dict(stored_points(ROOT / "results/reference", planned("run: reference").config))
    monkeypatch.setattr("planning.study.stored_points", lambda *_: {"goda": all_points["goda"]})
    with pytest.raises(ConfigError, match=r"figures\.fig6_nodes: its experiment has no rows"):
        planned("{run: reference, figures: {fig6_nodes: {log: x}}}")


def test_seeds_reach_random_state():
    forest = {"class": "sklearn.ensemble.IsolationForest"}

    def states(entry, **params):
        experiment = {"algorithms": ["forest"], "params": params, "repeats": 1}
        study, points = own_points(experiment, algorithms={"forest": entry})
        return [study.trials[point["trial"]].spec["params"]["random_state"] for point in points]

    assert states(forest) == [0]
    assert states(forest, seed=[3, 4]) == [3, 4]
    fixed = forest | {"params": {"random_state": 9}}
    assert states(fixed, seed=3) == [9]
    assert states(fixed | {"rename": {"seed": None}}, seed=[3, 4]) == [9, 9]
    with pytest.raises(ConfigError, match="'seed' is swept, but forest has its own value"):
        states(fixed, seed=[3, 4])


def test_a_figure_may_show_a_column_that_only_some_points_have():
    experiment = {"algorithms": ["db"], "params": [{"k": 5}, {"r": [1, 2]}]}
    figure = {"paper": "p", "experiment": "e", "x": "r", "y": "seconds", "caption": ""}
    assert "f" in own_points(experiment, figures={"f": figure})[0].figures
