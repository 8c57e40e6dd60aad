"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """A cache only saves time, so a damaged or unwritable one is a miss. numba's own raises."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def kernel(function: Function, **options: bool) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    # numba only notices edits to the function's own file, but kernels inline code from beside them and from `sim`.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent):08x}"
    compiled = numba.njit(error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled._cache = _Cache(function)
    return compiled


def inlined(function: Function) -> Function:
    """A part of a kernel."""
    # Left unset, fastmath is that of whichever kernel compiles it first, so scores would depend on the cache.
    return numba.njit(forceinline=True, error_model="numpy", fastmath=False)(function)


def vectorised(function: Function) -> Function:
    """A kernel of float loops, which may be reordered and fused. Other threads run beside it."""
    return kernel(function, fastmath=True, nogil=True)


@cache
def _digest(folder: Path) -> int:
    files = sorted({*folder.glob("*.py"), *Path(__file__).parents[1].glob("sim/*.py"), Path(__file__)})
    return zlib.crc32(b"".join(file.read_bytes() for file in files))
