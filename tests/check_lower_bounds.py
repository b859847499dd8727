"""Fails unless each dependency is installed at its lower bound. The arguments name extras.

uv's lowest-direct resolution silently passes over a version that is yanked or that conflicts with
another dependency, which would leave the declared bound untested.
"""

import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def get_lower_bounds(extras):
    """Return each requirement's lower bound for this interpreter, or None where it has none."""
    extra_lines = [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
    bounds = {}
    for requirement in map(Requirement, [*PROJECT["dependencies"], *extra_lines]):
        applies = requirement.marker is None or requirement.marker.evaluate()
        if applies and requirement.name != PROJECT["name"]:
            versions = (Version(s.version) for s in requirement.specifier if s.operator == ">=")
            bounds[requirement.name] = max(versions, default=bounds.get(requirement.name))
    return bounds


if __name__ == "__main__":
    if mismatches := [
        f"{name} {version(name)} is installed, but its lower bound is {bound}"
        for name, bound in get_lower_bounds(sys.argv[1:]).items()
        if Version(version(name)) != bound
    ]:
        sys.exit("\n".join(mismatches))
