"""The program that a run begins with. Every seed is held to it, in whatever process."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

import cloudpickle

from hicore_bench.protocol.provenance import Provenance
from hicore_bench.provenance.importing import Imports
from hicore_bench.provenance.project import Project, digest_of
from hicore_bench.provenance.sources import imports_by_name, reachable_files
from hicore_bench.provenance.values import Place, Values
from hicore_bench.support.errors import HiCoreError

# What earlier runs in this process showed.
_as_found: dict[tuple[str, str], str | None] = {}  # a value that a run changed itself: its digest before that
_as_loaded: dict[Path, tuple[Any, str]] = {}  # a module's spec, and its file's digest


@dataclass(frozen=True)
class Program:
    project: Project
    provenance: Provenance
    values: dict[Place, tuple[str, bytes | None]]  # those that a worker's own import may not give: digest and copy
    renamed: dict[str, str] = field(default_factory=dict)  # on Ray: a sent file's name there, and at the command

    def so_far(self, imports: Imports) -> Provenance:
        """With the files that have run since."""
        begun = self.provenance
        known = begun.files | begun.late_files
        ran = {self.renamed.get(name, name): digest for name, digest in imports.ran.items()}
        if edited := imports.changed | {name for name, digest in ran.items() if known.get(name, digest) != digest}:
            raise _edited(min(edited))
        late = {name: digest for name, digest in ran.items() if name not in begun.files}
        return replace(begun, late_files=begun.late_files | late)

    def including(self, code: Iterable[Path]) -> "Program":
        """With more of the user's files, which a setting names."""
        files = self.provenance.files | _named(self.project, reachable_files(self.project, code, ()))
        return replace(self, provenance=replace(self.provenance, files=files))

    def check_files(self) -> None:
        for name, digest in self.provenance.files.items():
            if self.project.digest_now(name) not in (digest, None):
                raise _edited(name)

    def restore_values(self, agent: type) -> None:
        """In a worker, which has imported the user's modules anew."""
        if not self.values:
            return
        own = Values(agent, self.project)
        for place, (digest, copy) in self.values.items():
            __import__(place.module)
            *outer, name = place.path.split(".")
            holder = reduce(getattr, outer, sys.modules[place.module])
            if name in vars(holder) and own.digest(vars(holder)[name]) == digest:
                continue
            value = cloudpickle.loads(copy) if copy else None
            if copy is None or (callable(value) and value is vars(holder).get(name)):
                raise HiCoreError(
                    f"{place.module}.{place.path} is not what its file gives, and can't be sent to a worker. If the "
                    "file was edited, reload it or restart Python. Otherwise, run with jobs=1."
                )
            setattr(holder, name, value)


@contextmanager
def identified(agent: type, imports: Imports) -> Iterator[Program]:
    """For the length of a run, since what the run itself does to the values is no edit."""
    project, values = imports.project, Values(agent, imports.project)
    digests = {
        name: known for name, digest in values.digests.items() if (known := _as_found.get((name, digest), digest))
    }
    files = reachable_files(project, values.files, values.modules)
    earlier = {file: module for name, module, file in project.loaded() if name in imports.loaded_before}
    unnamed = earlier.keys() - files if imports_by_name(files) else set()
    for file in earlier.keys() & (files | unnamed):
        _refuse_if_stale(file, earlier[file])
    preloaded = bool(earlier.keys() & files) or agent.__module__ in imports.loaded_before or not files
    provenance = Provenance(_named(project, files), _named(project, unnamed), digests, preloaded and bool(digests))
    placed = values.placed if provenance.preloaded else {}
    try:
        yield Program(project, provenance, {place: (values.digest(one), _copy(one)) for place, one in placed.items()})
    finally:
        if provenance.preloaded:
            left = Values(agent, project).digests
            _as_found.update({(name, digest): digests.get(name) for name, digest in left.items()})
        for _, module, file in project.loaded():
            ran = (provenance.files | provenance.late_files | imports.ran).get(project.name(file))
            if ran:
                _as_loaded[file] = module.__spec__, ran


def _refuse_if_stale(file: Path, module: Any) -> None:
    """A reload gives a module a new spec. A notebook's automatic one may change it in place."""
    spec, digest = _as_loaded.get(file, (None, None))
    is_stale = digest and spec is module.__spec__ and file.is_file() and digest != digest_of(file)
    if is_stale and "IPython.extensions.autoreload" not in sys.modules:
        raise HiCoreError(f"{file} was edited after Python imported it. Reload it, or restart Python.")


def _named(project: Project, files: set[Path]) -> dict[str, str]:
    return dict(sorted((project.name(file), digest_of(file)) for file in files if file.is_file()))


def _copy(value: Any) -> bytes | None:
    with suppress(Exception):
        return cloudpickle.dumps(value)
    return None


def _edited(name: str) -> HiCoreError:
    return HiCoreError(
        f"{name} was edited during the run, and one result can't hold seeds of two programs. Finished work is kept: "
        "undo the edit, and the same command resumes."
    )
