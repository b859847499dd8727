"""Numbers in config files and in --config, in every spelling that YAML has."""

import json

import pytest
from planning.config_files import load_config
from planning.study import ConfigError, Study
from snakemake.cli import parse_config
from snakemake.settings.types import ConfigSettings

EXPECTED_VALUES = {
    **{"1e-3": 0.001, "1E-3": 0.001, "1.e-3": 0.001, "1.0e-3": 0.001, "-1e-3": -0.001},
    **{"1e3": 1000.0, "1e+3": 1000.0, "2.5e3": 2500.0, "+.5e1": 5.0, "1_000e-3": 1.0},
    **{"0.5": 0.5, ".5": 0.5, "-.5": -0.5, "5.": 5.0, "-.inf": float("-inf")},
    **{"7": 7, "-7": -7, "09": 9, "010": 10, "1_000": 1000, "0x1F": 31, "0o17": 15, "0b11": 3},
    **{"true": True, "null": None, "'1e-3'": "1e-3", '"7"': "7", "e3": "e3", "1e": "1e"},
    **{"1.2.3": "1.2.3", "1e3x": "1e3x"},
}


def load(arguments=(), files=()):
    settings = ConfigSettings(parse_config(arguments), files, list(arguments) or None)
    return load_config(settings)


@pytest.mark.parametrize("source", ["file", "template", "command line"])
def test_each_spelling_gives_its_value_and_type(source, tmp_path):
    mapping = f"{{params: {{eps: [{', '.join(EXPECTED_VALUES)}]}}}}"
    header = "__use_yte__: true\n" if source == "template" else ""
    (file := tmp_path / "own.yaml").write_text(f"{header}study: {mapping}")
    config, overrides = (
        load([f"study={mapping}"]) if source == "command line" else load(files=[file])
    )
    assert overrides == {"study": config["study"]}
    assert repr(config["study"]["params"]["eps"]) == repr(list(EXPECTED_VALUES.values()))


def test_later_sources_override_earlier_ones(tmp_path):
    files = [tmp_path / "first.yaml", tmp_path / "second.json"]
    files[0].write_text("{run: small, set: {seconds: 1e1, repeats: 2, memory_gb: 1}}")
    files[1].write_text(json.dumps({"set": {"repeats": 3, "memory_gb": 2}}, indent="\t"))
    config, _ = load(["run=laptop", "set={memory_gb: 4e0}"], files)
    assert config["run"] == "laptop"
    assert config["set"] == {"seconds": 10, "repeats": 3, "memory_gb": 4}


def test_a_trial_gets_a_float_parameter_and_an_integer_size():
    experiment = "paper: p, dataset: normal, data: {rows: 1e3, columns: 2}, repeats: 2e0"
    experiment += ", algorithms: [svm], params: {tol: 1e-3, gamma: 1e0}"
    algorithms = "algorithms={svm: {class: sklearn.svm.OneClassSVM}}"
    study = Study(*load([algorithms, f"experiments={{e: {{{experiment}}}}}"]))
    first, _ = (study.trials[point["trial"]].spec for point in study.points["p"])
    assert repr([first["params"]["tol"], first["params"]["gamma"]]) == "[0.001, 1.0]"
    assert repr(study.data[first["data"]].spec["params"]["rows"]) == "1000"


def test_a_fractional_size_is_refused():
    with pytest.raises(ConfigError, match=r"data\.rows.*1\.5 is not of type 'integer'"):
        Study(*load(["set={kdd_rows: [15e-1]}"]))
