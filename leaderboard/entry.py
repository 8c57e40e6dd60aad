"""An entry's files. They come from strangers, so they are data only, and bounded before they are parsed."""

import json
import lzma
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, field_validator

from hicore_bench.storage.folder import RESULTS_FILE
from hicore_bench.storage.results import Results, checked_results
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import checked_json, decode_json, parse_json, write_bytes, write_json

FORMAT = 1
ABOUT_FILE, EPISODES_FILE = "entry.json", "episodes.json.xz"
MAX_BYTES = {ABOUT_FILE: 20_000, RESULTS_FILE: 2_000_000, EPISODES_FILE: 8_000_000}
MAX_UNPACKED_BYTES = 64_000_000
MAX_DEPTH = 32
NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,79}")
_LEFT_BY_SYSTEMS = (".DS_Store", "Thumbs.db", "desktop.ini")

Episodes = list[list[list[list[str]]]]  # by seed, row of S, task and level


class About(BaseModel):
    """What the author says."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    format: Literal[1] = 1
    title: Annotated[str, StringConstraints(min_length=1, max_length=80)]
    authors: Annotated[str, StringConstraints(max_length=300)] = ""
    description: Annotated[str, StringConstraints(max_length=2000)] = ""
    url: Annotated[str, StringConstraints(max_length=300, pattern=r"^(https?://\S+)?$")] = ""
    own_simulator: bool = False

    @field_validator("title", "authors", "url")
    @classmethod
    def _is_one_line(cls, text: str) -> str:
        if re.search(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", text):
            raise ValueError("it must be one line, with no control characters")
        return text


@dataclass(frozen=True)
class Entry:
    folder: Path
    about: About
    results: Results
    claimed: dict[str, Any]  # `results.json` as it was written
    episodes: Episodes

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def digest(self) -> str:
        """Of what it claims, whatever the files' spacing and line ends."""
        return sha256(json.dumps([self.about.model_dump(), self.claimed], sort_keys=True).encode()).hexdigest()


def read_entry(folder: Path) -> Entry:
    if folder.is_symlink():
        raise HiCoreError(f"{folder} is a link, and a path may not leave the entry.")
    files = _read_files(folder)
    about, results = (_read_document(folder / name, files[name]) for name in (ABOUT_FILE, RESULTS_FILE))
    if "format" not in about:
        raise HiCoreError(f"{folder / ABOUT_FILE} has no format number.")
    return Entry(
        folder,
        checked_json(about, folder / ABOUT_FILE, About),
        checked_results(results, folder / RESULTS_FILE),
        results,
        parse_json(_unpack(files[EPISODES_FILE], folder / EPISODES_FILE), folder / EPISODES_FILE, Episodes),
    )


def write_entry(folder: Path, about: About, results: dict[str, Any], episodes: Episodes) -> None:
    folder.mkdir(parents=True)
    write_json(folder / ABOUT_FILE, about)
    write_bytes(folder / RESULTS_FILE, json.dumps(results, separators=(",", ":")).encode() + b"\n")
    write_bytes(folder / EPISODES_FILE, lzma.compress(json.dumps(episodes, separators=(",", ":")).encode()))


def entry_folders(path: Path) -> list[Path]:
    """An entry's own folder, or the folder of all entries."""
    if not path.is_dir():
        raise HiCoreError(f"There is no folder {path}.")
    if any(os.path.lexists(path / name) for name in MAX_BYTES):
        return [path]
    if not (folders := sorted(inner for inner in path.iterdir() if not _is_litter(inner))):
        raise HiCoreError(f"{path} holds no entry.")
    return folders


def _is_litter(path: Path) -> bool:
    is_small_file = not path.is_symlink() and path.is_file() and path.stat().st_size <= MAX_BYTES[ABOUT_FILE]
    return path.name in _LEFT_BY_SYSTEMS and is_small_file


def _read_files(folder: Path) -> dict[str, bytes]:
    try:
        names = [path.name for path in folder.iterdir() if not _is_litter(path)]
        if "config.json" in names:
            raise HiCoreError(f"{folder} is a run, not an entry. `hicore submit` makes an entry of it.")
        if not NAME.fullmatch(folder.resolve().name):
            raise HiCoreError(f"{folder}: an entry's name has up to 80 small letters, digits and hyphens.")
        for name in sorted({*names, *MAX_BYTES}):
            path = folder / name
            if path.is_symlink():
                raise HiCoreError(f"{path} is a link, and a path may not leave the entry.")
            if name not in MAX_BYTES:
                raise HiCoreError(f"{path} doesn't belong: an entry holds only {', '.join(MAX_BYTES)}.")
            if not path.is_file():
                raise HiCoreError(f"{path} is missing.")
            if path.stat().st_size > MAX_BYTES[name]:
                raise HiCoreError(f"{path} is larger than the limit of {MAX_BYTES[name]:,} bytes.")
        return {name: (folder / name).read_bytes() for name in MAX_BYTES}
    except OSError as error:
        raise HiCoreError(f"Can't read {folder}: {error.strerror}.") from None


def _without_doubles(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice in one place, so programs would read it differently")
    return table


def _read_document(path: Path, text: bytes) -> dict[str, Any]:
    document = checked_json(decode_json(text, path, object_pairs_hook=_without_doubles), path, dict, FORMAT)
    if claims := sorted(document.keys() & {"tier", "verified", "replayed", "reproduced"}):
        raise HiCoreError(f"{path} has the key {claims[0]!r}, but an entry can't award itself a tier.")
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        level = [inner for outer in level if isinstance(outer, dict | list) for inner in _values(outer)]
    if level:
        raise HiCoreError(f"{path} is nested more than {MAX_DEPTH} deep.")
    try:
        json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
    except UnicodeError:
        raise HiCoreError(f"{path} holds text that isn't Unicode.") from None
    except ValueError:
        raise HiCoreError(f"{path} holds NaN or an infinite number.") from None
    return document


def _values(container: dict | list) -> Iterable[Any]:
    return container.values() if isinstance(container, dict) else container


def _unpack(packed: bytes, path: Path) -> bytes:
    unpacker = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=2 * MAX_UNPACKED_BYTES)
    try:
        text = unpacker.decompress(packed, MAX_UNPACKED_BYTES + 1)
    except lzma.LZMAError as error:
        raise HiCoreError(f"{path} is damaged: {error}.") from None
    # Each value is an object once parsed, so many small ones would take gigabytes. long20 has 210,000 at most.
    if len(text) > MAX_UNPACKED_BYTES or sum(map(text.count, (b",", b"[", b"{"))) > 1_000_000:
        raise HiCoreError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes or a million values.")
    if not unpacker.eof or unpacker.unused_data:
        raise HiCoreError(f"{path} is damaged: it is cut short, or other data follows it.")
    return text
