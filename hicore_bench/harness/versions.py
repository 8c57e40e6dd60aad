"""The software and hardware behind a result."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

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


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
