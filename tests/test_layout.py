"""Rules of the layout that the import contracts cannot state."""

import ast
import pkgutil
from collections import Counter

import pytest
from loading import ROOT
from outlierbench import METHODS

SOURCES = [
    path
    for folder in ("algorithms", "workflow", "datasets", "benchmarks")
    for path in (ROOT / folder).rglob("*.py")
]


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_few_files_lie_at_the_top_of_the_package():
    assert len(list((ROOT / "algorithms/outlierbench").glob("*.py*"))) <= 6


def test_no_two_files_or_classes_share_a_name():
    assert not repeated(path.name for path in SOURCES if path.name != "__init__.py")
    nodes = [node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))]
    assert not repeated(node.name for node in nodes if isinstance(node, ast.ClassDef))


@pytest.mark.parametrize("method", METHODS)
def test_every_parameter_has_a_constraint(method):
    detector = pkgutil.resolve_name(METHODS[method])()
    assert detector.check_parameters().keys() == detector.get_params().keys() - {"engine"}
