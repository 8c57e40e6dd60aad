"""`hicore reproduce`."""

from pathlib import Path
from typing import Any

from hicore_agent.study import HETEROGENEOUS, TABLES, carry_out
from hicore_bench.cli.report import report


def reproduce(out: Path, **options: Any) -> None:
    runs, folders = (*TABLES, *HETEROGENEOUS), []
    for folder in carry_out(runs, out, **options):
        folders.append(folder)
        print(f"Finished {folder.name}: run {len(folders)} of {len(runs)}.", flush=True)
    report(folders, out / "report")
