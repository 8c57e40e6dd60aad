"""The software behind a result."""

import hashlib
import platform
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGES = (
    "hicore-bench",
    "gymnasium",
    "numba",
    "numpy",
    "torch",
    "stable-baselines3",
    "transformers",
    "faiss-cpu",
)


def versions(agent: type) -> dict[str, str]:
    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    found["source"] = _source_digest({__name__, *(base.__module__ for base in agent.__mro__)})
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def own_source() -> str:
    return _source_digest({__name__})


def _source_digest(modules: set[str]) -> str:
    """Of the packages that these modules are in: a version number misses edits in a clone."""
    digest = hashlib.sha256()
    for package in sorted({module.partition(".")[0] for module in modules}):
        for folder in getattr(sys.modules.get(package), "__path__", []):
            for file in sorted(Path(folder).rglob("*.py")):
                digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
