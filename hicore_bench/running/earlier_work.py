"""Work that is on the disk already: which folder is this run's, and what the user must be told of it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from hicore_bench.protocol.config import RunConfig
from hicore_bench.provenance.program import Program
from hicore_bench.provenance.versions import own_source
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError


def default_folder(config: RunConfig, seeds: list[int], program: Program) -> RunFolder:
    """Late files and sources aren't all known before a run, so where they differ, the name gets a number."""
    known = program.provenance
    identity = [own_source(), sorted(known.files.values()), known.preloaded and known.values]
    first = config.default_folder(seeds, identity)
    folders = (RunFolder(first if number == 1 else Path(f"{first}-{number}")) for number in count(1))
    return next(folder for folder in folders if not folder.conflicts(known, program.project.digest_now))


def notices_for(
    folder: RunFolder,
    kept: dict[str, tuple[Any, Any]],
    seeds: Sequence[int],
    unfinished: Collection[int],
    is_default: bool,
) -> list[str]:
    notices = []
    if not unfinished:
        notices.append(f"Nothing ran: {folder.path} holds these results already. To run again, give a new --out.")
    elif finished := [str(seed) for seed in seeds if seed not in unfinished]:
        notices.append(f"Seed {', '.join(finished)} had finished earlier, and is not run again.")
    if kept:
        changes = ", ".join(f"{flag.removeprefix('--set ')}={was} (now {now})" for flag, (was, now) in kept.items())
        notices.append(f"{folder.path} keeps the defaults that it began with: {changes}.")
    if is_default and not folder.seeds():
        notices += [
            f"{path} has an unfinished run of this agent from another version of HiCore. To resume that one, give its "
            f"command with --out {path}."
            for path in _left_by_other_versions(folder, seeds)
        ][:1]
    return notices


def _left_by_other_versions(new: RunFolder, seeds: Sequence[int]) -> Iterator[Path]:
    config, release = new.config(), version("hicore-bench")
    for path in sorted(new.path.parent.glob(f"{config.folder_prefix}-*")):
        with suppress(HiCoreError):
            records = RunFolder(path).records()
            unfinished = len(RunFolder(path).finished_records()) < len(seeds) if records else False
            if unfinished and all(one.seed in seeds and one.versions.get("hicore-bench") != release for one in records):
                yield path
