"""Imports during a run: the user's code gets the user's modules, and each of its files that runs is noted."""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from hicore_bench.provenance.project import Project, digest_of, file_of, is_installed, is_namespace
from hicore_bench.support.packages import is_own_file

_watching: list["Imports"] = []


class FreshLoader(SourceFileLoader):
    """Python's cache of bytecode misses an edit that keeps a file's size within a second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class Imports:
    """Afterwards, what the run imported from beside the agent is forgotten, so that the next run reads it anew."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.ran: dict[str, str] = {}  # by name, each file's digest as it ran
        self.changed: set[str] = set()  # those that ran twice, and differed
        self.loaded_before: set[str] = set()
        self._written: set[str] = set()
        self._last_read: str | None = None
        self._noting = False

    @contextmanager
    def watched(self, keeping: bool = False) -> Iterator["Imports"]:
        """`keeping` leaves the new modules and their folder in place, for code that goes on running."""
        _install_hook()
        importlib.invalidate_caches()
        home, set_aside = str(self.project.home), self._set_aside_namesakes()
        self.loaded_before = set(sys.modules)
        # Last on the path, where it hides no library from other libraries.
        adds_home = self.project.home_first and home not in sys.path
        sys.path += [home] * adds_home
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        _watching.append(self)
        try:
            yield self
        finally:
            _watching.remove(self)
            sys.meta_path.remove(self)
            if not keeping:
                self._forget_new_modules()
            sys.modules.update(set_aside)
            if adds_home and home in sys.path and not keeping:
                sys.path.remove(home)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = None
        if path is None and name not in sys.stdlib_module_names and (at_home := self.project.at_home(name)):
            spec = at_home if name == self.project.package or self.project.owns(_caller()) else None
        spec = spec or PathFinder.find_spec(name, path)
        if not (spec and spec.origin and self.project.owns(spec.origin)):
            return spec if spec and (spec.origin or self.project.at_home(name)) else None
        if type(spec.loader) is SourceFileLoader:
            spec.loader = FreshLoader(name, spec.origin)
        return spec

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._noting:
            return
        self._noting = True
        try:
            with suppress(OSError, ValueError):
                self._note(event, *arguments)
        finally:
            self._noting = False

    def _note(self, event: str, subject: Any, *details: Any) -> None:
        if event in ("open", "os.rename"):
            path = subject if event == "open" else details[0]
            if isinstance(path, str | os.PathLike) and str(path).endswith(".py") and self.project.owns(path):
                if event == "os.rename" or details[1] & (os.O_WRONLY | os.O_RDWR):
                    self._written.add(os.path.realpath(path))
                else:
                    self._last_read = os.path.abspath(path)
        elif event == "compile":  # as in exec(open(file).read()), whose code doesn't know its file
            file, self._last_read = self._last_read, None
            is_text = isinstance(subject, bytes)
            if file and is_text and subject.split() == Path(file).read_bytes().split() and self.project.owns(_caller()):
                self._add(file)
        elif os.path.isfile(source := getattr(subject, "co_filename", "")) and self.project.owns(source):
            # Libraries run files too, which they keep in caches. They don't import those by name.
            caller = _caller()
            if _is_importing() or self.project.owns(caller) or is_own_file(Path(caller)):
                self._add(source)

    def _add(self, file: str) -> None:
        digest, name = digest_of(Path(file)), self.project.name(Path(file))
        if name not in self.ran and os.path.realpath(file) in self._written:
            return  # code that the run generated is its product
        if self.ran.setdefault(name, digest) != digest:
            self.changed.add(name)

    def _set_aside_namesakes(self) -> dict[str, ModuleType]:
        """Loaded modules, of HiCore's or of another project, that would hide those beside the agent."""
        hiding = set()
        for name, module in list(sys.modules.items()):
            file = file_of(module) if "." not in name and not name.startswith(("__", "hicore_")) else None
            is_movable = file and (is_own_file(file) or self.project.owns(file))
            if file and is_movable and self.project.at_home(name) and _root_of(name, file) != self.project.home:
                hiding.add(name)
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in hiding}

    def _forget_new_modules(self) -> None:
        """With the folders that the agent put on Python's path to get them, even if nothing ran."""
        project = self.project
        added = {Path(root).resolve() for root in sys.path} - set(project.roots)
        new = {name: module for name, module in list(sys.modules.items()) if name not in self.loaded_before}
        for name, module in new.items():
            if (file := file_of(module)) and file.suffix.lower() == ".py" and project.owns(file):
                is_near = _root_of(name, file) in {project.home, *added} and not is_installed(file)
                if is_near or name.partition(".")[0] == project.package:
                    _forget(name)
            elif is_namespace(module) and project.home.joinpath(*name.split(".")).is_dir():
                _forget(name)
        users = {root for root in added if not is_installed(root / "any.py") and project.owns(root / "any.py")}
        sys.path[:] = [root for root in sys.path if Path(root).resolve() not in users]


def _forget(name: str) -> None:
    module = sys.modules.pop(name)
    parent, _, child = name.rpartition(".")
    if parent in sys.modules and vars(sys.modules[parent]).get(child) is module:
        delattr(sys.modules[parent], child)


def _root_of(module: str, file: Path) -> Path:
    """The folder on Python's path that a module was found in."""
    depth = module.count(".") + (file.stem == "__init__")
    return file.parents[min(depth, len(file.parents) - 1)].resolve()


def _calls() -> Iterator[CodeType]:
    """From here, through the standard library's machinery, to the code that asked."""
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame.f_code
        module = str(frame.f_globals.get("__name__"))
        if module != __name__ and module.partition(".")[0] not in sys.stdlib_module_names:
            return
        frame = frame.f_back
    yield _calls.__code__  # nothing but machinery, so it is as if HiCore had asked


def _caller() -> str:
    return list(_calls())[-1].co_filename


def _is_importing() -> bool:
    return any(code.co_name == "_find_and_load" for code in _calls())


@cache
def _install_hook() -> None:
    """Python announces all code that it runs, whatever loaded it. A hook can't be removed, so there is one."""
    events = frozenset({"exec", "compile", "open", "os.rename"})

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in events and _watching:
            _watching[-1].note(event, arguments)

    sys.addaudithook(hook)
