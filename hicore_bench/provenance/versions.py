"""The software behind a result."""

import hashlib
import os
import platform
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from llvmlite.binding import get_host_cpu_name

from hicore_bench.support.packages import OWN_FOLDERS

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


_ARITHMETIC = (
    "NUMBA_CPU_NAME",
    "NUMBA_CPU_FEATURES",
    "NUMBA_OPT",
    "ATEN_CPU_CAPABILITY",
    "OPENBLAS_CORETYPE",
    "MKL_CBWR",
)


def versions(device: str = "cpu") -> dict[str, str]:
    """Runs with the same `rounding` do the same arithmetic to the last bit."""
    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    found["source"] = own_source()
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    processor = [get_host_cpu_name(), device, *map(os.environ.get, _ARITHMETIC)]
    if device != "cpu" and (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        processor.append(torch.cuda.get_device_name(0))
    return found | {"rounding": hashlib.sha256(repr([found, processor]).encode()).hexdigest()[:16]}


def joined_versions(earlier: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """A seed that was resumed by other software names both."""
    return {
        name: " + ".join(dict.fromkeys([*earlier.get(name, "unknown" if earlier else value).split(" + "), value]))
        for name, value in now.items()
    }


@cache
def own_source() -> str:
    """A version number misses edits in a clone. It is read once, as the code itself is."""
    folders = [folder for name, folder in OWN_FOLDERS.items() if name != "leaderboard"]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
