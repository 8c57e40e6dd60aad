"""Files that are whole or absent, and JSON that is checked when read."""

import errno
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from hicore_bench.support.errors import HiCoreError

T = TypeVar("T")
_DRAFT = ".hicore-draft"
_adapter: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


class NewerFormat(HiCoreError):
    pass


def slug(text: str) -> str:
    """A name for a file."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, json.dumps(to_jsonable_python(value), indent=1, allow_nan=False).encode() + b"\n")


def write_bytes(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{uuid4().hex}{_DRAFT}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Those that a killed process left. Nothing may be writing here."""
    for draft in folder.rglob(f".*{_DRAFT}"):
        draft.unlink()


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """For a block whose only system errors come from writing there."""
    try:
        yield
    except OSError as error:
        raise HiCoreError(f"Can't write to {folder}: {error.strerror}.") from None


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise HiCoreError(
            f"Can't write to {error.filename or folder}: {error.strerror}. Finished work is kept. "
            "Free some space, and the same command resumes."
        ) from None


def read_json(path: Path, kind: type[T], newest_format: int | None = None) -> T:
    return parse_json(read_bytes(path), path, kind, newest_format)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise HiCoreError(f"Can't read {path}: {error.strerror}.") from None


def parse_json(text: bytes, path: Path, kind: type[T], newest_format: int | None = None) -> T:
    return checked_json(decode_json(text, path), path, kind, newest_format)


def decode_json(text: bytes, path: Path, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except (ValueError, RecursionError) as error:
        raise HiCoreError(f"{path} is damaged: {error}.") from None


def checked_json(data: Any, path: Path, kind: type[T], newest_format: int | None = None) -> T:
    found = data.get("format") if isinstance(data, dict) else None
    if newest_format and isinstance(found, int) and found > newest_format:
        raise NewerFormat(f"{path} has format {found}, and this version reads up to {newest_format}. Upgrade HiCore.")
    try:
        return _adapter(kind).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise HiCoreError(f"{path} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
