"""`hicore report`."""

from pathlib import Path

from hicore_bench.report.writing import write_report


def report(folders: list[Path], out: Path) -> None:
    print(f"Wrote {write_report(folders, out)}, with its figures and tables beside it.")
