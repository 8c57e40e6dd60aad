"""The user's files that some code can import, read from its import statements. Those inside functions count."""

import ast
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

from hicore_bench.provenance.project import Project, file_of
from hicore_bench.support.errors import HiCoreError

_BY_NAME = re.compile(rb"import_module|__import__|sys\.modules|resolve_name|instantiate\(|locate\(")


def reachable_files(project: Project, files: Iterable[Path], modules: Iterable[str]) -> set[Path]:
    found: set[Path] = set()
    waiting = [*files, *(file for module in modules for file in module_files(project, module))]
    while waiting:
        file = waiting.pop()
        if file not in found and project.owns(file) and file.is_file():
            found.add(file)
            waiting += _imported_by(project, file)
    return found


def imports_by_name(files: Iterable[Path]) -> bool:
    """Whether they may import modules that no statement names."""
    return any(_BY_NAME.search(file.read_bytes()) for file in files if file.suffix.lower() == ".py")


def module_files(project: Project, module: str, importer: Path | None = None) -> list[Path]:
    """Those that importing it runs."""
    top, *inner = module.split(".")
    spec, loaded = project.at_home(top), sys.modules.get(top)
    if spec and spec.origin and (loaded or top in sys.stdlib_module_names):
        theirs = file_of(loaded)
        if not theirs or theirs.resolve() != Path(spec.origin).resolve():
            if importer and importer.resolve() == Path(spec.origin).resolve():
                return []  # a file that is named for the library that it uses
            if (project.home / "__init__.py").is_file():
                spec = None  # inside a package, the file goes by a longer name
            elif not top.startswith("hicore_"):
                raise HiCoreError(f"`import {top}` gives a library, and not your {spec.origin}. Rename yours.")
    with suppress(ImportError, ValueError):
        spec = spec or find_spec(top)
    if spec is None:
        return []
    first = [Path(spec.origin)] if spec.has_location and spec.origin else []
    return [*first, *_within([Path(folder) for folder in spec.submodule_search_locations or ()], inner)]


def parsed(source: str | bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError):  # an extension module, or a fault that the import will name
        return ast.Module([], [])


def _imported_by(project: Project, file: Path) -> Iterator[Path]:
    for node in ast.walk(parsed(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                if level := getattr(node, "level", 0):
                    package = file.parents[min(level, len(file.parents)) - 1]
                    yield from (package / "__init__.py", *_within([package], module.split(".")))
                else:
                    yield from module_files(project, module, file)


def _within(folders: Sequence[Path], parts: Sequence[str]) -> Iterator[Path]:
    """The files that each part could be. Most don't exist."""
    for part in parts:
        if part == "*":
            yield from (file for folder in folders for file in folder.glob("*.py"))
        yield from (folder / f"{part}{ending}" for folder in folders for ending in (*all_suffixes(), "/__init__.py"))
        folders = [folder / part for folder in folders]
