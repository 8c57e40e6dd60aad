"""Checksums of what an agent saved. A flipped bit in its weights would otherwise load, and change the scores."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from hicore_bench.support.files import read_json, write_json


def seal(checkpoint: Path) -> None:
    """Also forces the files onto the disk, since the record that follows says that they are whole."""
    files = sorted(path for path in checkpoint.rglob("*") if path.is_file() and not path.is_symlink())
    for path in files:
        with suppress(PermissionError), path.open("r+b") as file:
            os.fsync(file.fileno())
    _sums_file(checkpoint).parent.mkdir(exist_ok=True)
    write_json(_sums_file(checkpoint), {path.relative_to(checkpoint).as_posix(): _digest(path) for path in files})


def damage(checkpoint: Path) -> str | None:
    """What is wrong with it. One that was copied elsewhere, or saved before version 0.3, has no checksums."""
    sums = read_json(_sums_file(checkpoint), dict[str, str]) if _sums_file(checkpoint).exists() else {}
    for name, digest in sums.items():
        if not (checkpoint / name).is_file():
            return f"{checkpoint / name} is missing"
        if _digest(checkpoint / name) != digest:
            return f"{checkpoint / name} is damaged: it is not as it was saved"
    return None


def discard(checkpoint: Path) -> None:
    shutil.rmtree(checkpoint, ignore_errors=True)
    _sums_file(checkpoint).unlink(missing_ok=True)


def _sums_file(checkpoint: Path) -> Path:
    # Outside the checkpoint, where an agent may read every file that it finds.
    return checkpoint.parent / "checksums" / f"{checkpoint.name}.json"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
