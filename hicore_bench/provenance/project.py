"""Where a user's code lies, and names for its files that hold on other machines."""

import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, NamespaceLoader, PathFinder
from importlib.metadata import distributions, requires
from pathlib import Path
from types import ModuleType

from hicore_bench.support.packages import DISTRIBUTION, OWN_FOLDERS, is_own_file

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
_SITE_FOLDERS = ("site-packages", "dist-packages")


@dataclass(frozen=True)
class Project:
    home: Path  # the folder that the agent is imported from
    roots: tuple[Path, ...]  # that, then Python's path as the run began
    package: str | None = None  # the agent's top-level module, which is the user's even if it is installed
    home_first: bool = False  # the agent was named by its file or module, so its imports are ours to arrange

    @classmethod
    def at(cls, home: Path, package: str | None = None, home_first: bool = False) -> "Project":
        roots = dict.fromkeys(Path(root).resolve() for root in (str(home), *sys.path))
        return cls(home.resolve(), tuple(roots), package, home_first)

    def owns(self, file: str | os.PathLike[str]) -> bool:
        """The user's code is all but Python's, HiCore's and the libraries that came from a package index."""
        is_ordinary, installed_as = _kind_of(os.path.abspath(file))
        return is_ordinary and (installed_as in (None, self.package) or installed_as in _installed_from_source())

    def name(self, file: Path) -> str:
        file = Path(os.path.abspath(file))
        spellings = (file, file.resolve())
        names = [one.relative_to(root).as_posix() for one in spellings for root in self.roots if root in one.parents]
        for name in sorted(names, key=len):
            if (found := self.locate(name)) and found.resolve() == file.resolve():
                return name
        same_drive = file.anchor == self.home.anchor
        return Path(os.path.relpath(file.resolve(), self.home) if same_drive else file).as_posix()

    def locate(self, name: str) -> Path | None:
        return next((root / name for root in self.roots if os.path.isfile(root / name)), None)

    def digest_now(self, name: str) -> str | None:
        return digest_of(file) if (file := self.locate(name)) else None

    def at_home(self, module: str) -> ModuleSpec | None:
        """The top-level module of this name beside the agent."""
        spec = PathFinder.find_spec(module, [str(self.home)]) if self.home_first else None
        if spec is None or spec.origin:
            return spec
        # Python passes over a folder without __init__.py for any package of its name, even one of HiCore's.
        if module not in OWN_FOLDERS or not any((self.home / module).rglob("*.py")):
            return None
        spec.submodule_search_locations = [str(self.home / module)]
        return spec

    def loaded(self) -> Iterator[tuple[str, ModuleType, Path]]:
        """The user's modules in this process, but for the script."""
        for name, module in list(sys.modules.items()):
            if (file := file_of(module)) and not name.startswith("__") and self.owns(file):
                yield name, module, file


def file_of(module: object) -> Path | None:
    # Not by getattr, which would wake a module that loads lazily.
    file = object.__getattribute__(module, "__dict__").get("__file__") if issubclass(type(module), ModuleType) else None
    return Path(file) if isinstance(file, str) and os.path.isabs(file) else None


def is_namespace(module: object) -> bool:
    """A folder without __init__.py."""
    return type(module) is ModuleType and isinstance(vars(module).get("__loader__"), NamespaceLoader)


def is_installed(file: Path) -> bool:
    return _kind_of(os.path.abspath(file))[1] is not None


def digest_of(file: Path) -> str:
    """Line ends don't count, since git changes them between systems."""
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


@cache
def _kind_of(file: str) -> tuple[bool, str | None]:
    """Whether it is neither Python's nor HiCore's, and its top-level module if it is installed."""
    path = Path(file)
    sites = [index for index, part in enumerate(path.parts[:-1]) if part in _SITE_FOLDERS]
    if sites:
        top = path.parts[sites[-1] + 1].partition(".")[0]
        return top not in OWN_FOLDERS, top
    return not path.resolve().is_relative_to(_STANDARD_LIBRARY) and not is_own_file(path), None


@cache
def _installed_from_source() -> set[str]:
    """The top-level modules that pip took from a folder, a file or a repository, where a version says little."""
    ours = {_plain(re.split(r"[^\w.-]", need)[0]) for need in [DISTRIBUTION, *(requires(DISTRIBUTION) or ())]}
    found = [one for one in distributions() if one.read_text("direct_url.json")]
    return {
        file.parts[0].partition(".")[0]
        for one in found
        if _plain(one.name) not in ours and "conda" not in (one.read_text("INSTALLER") or "")
        for file in one.files or ()
    }


def _plain(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution.lower())
