"""Dry runs of the configs that the checks in tests/cluster run on real clusters."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("config_name", "targets", "expected_texts"),
    [
        ("hadoop", ["engines"], ["engines/fig5_time.png", "engines/engines.png", "MR-DLOF"]),
        ("slurm", ["cluster", "comparison"], ["cluster/fig6_nodes.png", "nodes=2", "spark)"]),
    ],
)
def test_cluster_config_is_planned(config_name, targets, expected_texts, tmp_path):
    config_file = Path(__file__).with_name("cluster") / f"{config_name}_config.yaml"
    program = Path(sys.executable).with_name("outlierbench")
    command = [program, "reproduce", *targets, "--dry-run", "--configfile", config_file]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for text in expected_texts:
        assert text in result.stdout
