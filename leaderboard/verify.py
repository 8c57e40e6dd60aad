"""`hicore verify`."""

import sys
from pathlib import Path

from hicore_bench.support.errors import HiCoreError, one_line
from leaderboard.entry import entry_folders
from leaderboard.tiers import tier_of
from leaderboard.verification import verified_entry


def verify(paths: list[Path]) -> None:
    folders, refused = [folder for path in paths for folder in entry_folders(path)], 0
    for folder in folders:
        try:
            entry = verified_entry(folder)
            print(f"{entry.name}: {tier_of(entry)}", flush=True)
        except HiCoreError as error:
            if len(folders) == 1:
                raise
            print(f"hicore: {one_line(error)}", file=sys.stderr)
            refused += 1
    if refused:
        raise HiCoreError(f"{refused} of {len(folders)} entries are refused.")
