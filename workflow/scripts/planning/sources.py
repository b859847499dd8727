"""Finds the code that a file or a module imports, without running any of it."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, all_suffixes
from pathlib import Path
from typing import NamedTuple

import outlierbench
from loading import SCRIPTS, package_root
from user_imports import LIBRARY, is_installed, search_path

_INDEX = LIBRARY / "__init__.py"  # which only finds the module of a public name
# Each constant in this module counts only for the code that imports it.
_SHARED_CONSTRAINTS = "outlierbench.checks.parameters"
_SHARED_CONSTRAINTS_FILE = LIBRARY / "checks" / "parameters.py"
_MAY_IMPORT = ast.Import, ast.ImportFrom, ast.Attribute, ast.Call


class Import(NamedTuple):
    name: str  # of a module, perhaps followed by that of something in it
    level: int = 0  # the leading dots of a relative import


class Found(NamedTuple):
    files: list[Path]
    installed: set[str]


class Sources:
    """All the code that is reached from a file, or from a name such as `package.module.Class`.

    `digests` leave out comments, docstrings and layout. Installed code is not followed, but its
    top-level modules are listed in `installed`.
    """

    def __init__(self, start: Path | str) -> None:
        self.files: set[Path] = set()
        self.digests: list[str] = []
        self.installed: set[str] = set()
        self._path = tuple(search_path(start if isinstance(start, Path) else None))
        if isinstance(start, Path):
            file, root = start.resolve(), package_root(start)
            for package in file.relative_to(root).parents[:-1]:
                self._add(root / package / "__init__.py")
            self._add(file)
        else:
            self._follow(_resolve_import(start.replace(":", "."), None, self._path))

    def _add(self, file: Path) -> None:
        if file in self.files or file == _INDEX:
            return
        self.files.add(file)
        digest, imports, _ = _parsed(file.read_bytes(), file == _SHARED_CONSTRAINTS_FILE)
        self.digests.append(digest)
        is_script = file.is_relative_to(SCRIPTS)
        path = (str(SCRIPTS), *self._path) if is_script else self._path
        is_cached = is_script or file.is_relative_to(LIBRARY)
        resolve_import = _resolve_import_cached if is_cached else _resolve_import
        for name, level in imports:
            package = file.parents[min(level, len(file.parents)) - 1] if level else None
            self._follow(resolve_import(name, package, path))
        for each in imports:
            if each.name.startswith(_SHARED_CONSTRAINTS):
                self._add_constraints(each.name.removeprefix(_SHARED_CONSTRAINTS).lstrip("."))

    def _follow(self, found: Found) -> None:
        self.installed |= found.installed
        for file in found.files:
            self._add(file)

    def _add_constraints(self, name: str) -> None:
        constants = _parsed(_SHARED_CONSTRAINTS_FILE.read_bytes(), True)[2]
        self.digests += [code for each, code in constants.items() if name in (each, "", "*")]


def _resolve_import(name: str, package: Path | None, path: tuple[str, ...]) -> Found:
    """Return what importing the dotted `name` runs, from `package` if it is a relative import."""
    first, *rest = name.split(".")
    if first == "outlierbench" and rest and rest[0] in outlierbench.MODULE_OF:
        first, *rest = outlierbench.MODULE_OF[rest[0]].split(".")
    files = []
    if package:
        files = [package / "__init__.py", *_files_within([package], [first, *rest])]
    elif spec := _top_level_spec(first, list(path)):
        files = [Path(spec.origin)] if spec.origin and spec.has_location else []
        files += _files_within(list(map(Path, spec.submodule_search_locations or ())), rest)
    files = [file.resolve() for file in files if file.is_file()]
    own_files = [file for file in files if not is_installed(file)]
    return Found(own_files, {first} if own_files != files else set())


# Nearly every algorithm and dataset reaches the same imports of the library and the workflow.
_resolve_import_cached = cache(_resolve_import)


def _top_level_spec(name: str, path: list[str]) -> ModuleSpec | None:
    """Asks every finder, since an editable install may bring its own."""
    for finder in sys.meta_path:
        if spec := finder.find_spec(name, path if finder is PathFinder else None):
            return spec
    return None


def _files_within(folders: list[Path], names: list[str]) -> Iterator[Path]:
    """Those that importing the dotted name runs: each package's `__init__`, and the module."""
    for name in names:
        folders = [folder / name for folder in folders]
        for folder in folders:
            modules = [folder.parent / f"{name}{suffix}" for suffix in all_suffixes()]
            yield from filter(Path.is_file, [folder / "__init__.py", *modules])
        folders = list(filter(Path.is_dir, folders))


@cache
def _parsed(
    content: bytes, constants_apart: bool
) -> tuple[str, tuple[Import, ...], dict[str, str]]:
    """A digest of the code, what it may import, and the constants left out of the digest."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # such as a compiled extension
        return hashlib.sha256(content).hexdigest(), (), {}
    constants = {}
    for line in list(tree.body) if constants_apart else ():
        # One that the module itself uses stays a part of it.
        if isinstance(line, ast.Assign) and _uses(tree, name := ast.unparse(line.targets[0])) == 1:
            constants[name] = ast.unparse(line)
            tree.body.remove(line)
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, _MAY_IMPORT):
            imports += _imports(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), tuple(imports), constants


def _uses(tree: ast.AST, name: str) -> int:
    return sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(tree))


def _imports(node: ast.AST) -> list[Import]:
    match node:
        case ast.Import(names):
            return [Import(alias.name) for alias in names]
        case ast.ImportFrom(module, names, level):
            return [Import(f"{module or ''}.{alias.name}".lstrip("."), level) for alias in names]
        case ast.Attribute(ast.Name("outlierbench"), name):  # which imports on first use
            return [Import(f"outlierbench.{name}")]
        case ast.Call(
            ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
            [ast.Constant(str(name)), *_],
        ) if name.lstrip("."):
            return [Import(name.lstrip("."), len(name) - len(name.lstrip(".")))]
    return []
