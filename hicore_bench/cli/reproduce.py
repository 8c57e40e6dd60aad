"""`hicore reproduce` and `hicore report`."""

from pathlib import Path
from typing import Any

from hicore_bench.report.writing import write_report
from hicore_bench.study import HETEROGENEOUS, TABLES, carry_out


def reproduce(out: Path, **options: Any) -> None:
    runs, folders = (*TABLES, *HETEROGENEOUS), []
    for folder in carry_out(runs, out, **options):
        folders.append(folder)
        print(f"Finished {folder.name}: run {len(folders)} of {len(runs)}.", flush=True)
    report(folders, out / "report")


def report(folders: list[Path], out: Path) -> None:
    print(f"Wrote {write_report(folders, out)}, with its figures and tables beside it.")
