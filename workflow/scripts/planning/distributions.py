"""The versions of the installed distributions that some code runs."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions

from packaging.requirements import Requirement

_providers = cache(packages_distributions)


def versions_of(modules: Iterable[str]) -> dict[str, str]:
    """Of those that provide the top-level modules, and of all that they require."""
    versions: dict[str, str] = {}
    waiting = [name for module in modules for name in _providers().get(module, [])]
    while waiting:
        if (found := _described(waiting.pop())) and found[0] not in versions:
            name, versions[name], required = found
            waiting += required
    return dict(sorted(versions.items()))


@cache
def _described(name: str) -> tuple[str, str, list[str]] | None:
    try:
        installed = distribution(name)
    except PackageNotFoundError:
        return None
    requirements = map(Requirement, installed.requires or [])
    required = [each.name for each in requirements if not each.marker or each.marker.evaluate()]
    return installed.name, installed.version, required
