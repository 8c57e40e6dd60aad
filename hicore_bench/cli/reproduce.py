"""`hicore reproduce`."""

from pathlib import Path
from typing import Any

from hicore_bench.study import HETEROGENEOUS, TABLES, carry_out


def reproduce(out: Path, **options: Any) -> None:
    runs = (*TABLES, *HETEROGENEOUS)
    for number, folder in enumerate(carry_out(runs, out, **options), start=1):
        print(f"Finished {folder.name}: run {number} of {len(runs)}.", flush=True)
