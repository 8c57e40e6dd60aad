"""Tiers. A verified entry is "replayed"; a maintainer's rerun that agrees with it makes it "reproduced".

A grant lies outside the entries, where only maintainers write, and is checked again whenever it is read.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.stats import ttest_ind_from_stats

from hicore_bench.protocol.metrics import METRICS
from hicore_bench.storage.results import Results
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json, write_json
from leaderboard.entry import Entry

REPLAYED, REPRODUCED = "replayed", "reproduced"
CLOSE_ENOUGH, TOO_FAR, SIGNIFICANCE = 0.02, 0.15, 0.05
COUNTS_MAY_GROW = 1.1

BySeed = Annotated[list[Annotated[float, Field(ge=-1, le=1)]], Field(min_length=5, max_length=5)]


@dataclass(frozen=True)
class _Grant:
    format: Literal[1]
    entry_digest: str
    rerun: dict[str, BySeed]
    versions: dict[str, str]


def tier_of(entry: Entry) -> str:
    path = _grant_file(entry)
    if not path.exists():
        return REPLAYED
    granted = read_json(path, _Grant, 1)
    if granted.entry_digest != entry.digest:  # the entry has been replaced since
        return REPLAYED
    if reason := disagreement(_by_seed(entry.results), granted.rerun):
        raise HiCoreError(f"{path} grants nothing: {reason}.")
    return REPRODUCED


def grant(entry: Entry, rerun: Results) -> Path:
    if reason := disagreement(_by_seed(entry.results), _by_seed(rerun)):
        raise HiCoreError(f"The rerun doesn't reproduce {entry.name}: {reason}.")
    for (name, claimed), found in zip(stored_counts(entry.results).items(), stored_counts(rerun).values(), strict=True):
        if claimed is not None and (found is None or found > claimed * COUNTS_MAY_GROW):
            raise HiCoreError(f"The rerun doesn't reproduce {entry.name}: it stores {found} {name}, not {claimed}.")
    _grant_file(entry).parent.mkdir(exist_ok=True)
    write_json(_grant_file(entry), _Grant(1, entry.digest, _by_seed(rerun), rerun.versions))
    return _grant_file(entry)


def disagreement(claimed: dict[str, list[float]], rerun: dict[str, list[float]]) -> str | None:
    """Means agree if they are close, or if Welch's test can't tell them apart: another processor rounds differently."""
    for name in claimed:
        if name not in rerun:
            return f"the rerun has no {name}; FW needs the entry's reference, run again and given with --reference"
        first, second = ((np.mean(seeds), np.std(seeds, ddof=1), len(seeds)) for seeds in (claimed[name], rerun[name]))
        gap = abs(first[0] - second[0])
        differ = gap > CLOSE_ENOUGH and not ttest_ind_from_stats(*first, *second, equal_var=False)[1] >= SIGNIFICANCE
        if differ or gap > TOO_FAR:  # five noisy seeds can be told from nothing
            return f"{name} is {second[0]:.3f} in the rerun, and {first[0]:.3f} in the entry"
    return None


def stored_counts(results: Results) -> dict[str, int | None]:
    """The most that any seed's agent says that it keeps."""
    counts: dict[str, int | None] = {}
    for name in ("parameters", "transitions"):
        values: list[Any] = [seed.stats.get(f"stored_{name}") for seed in results.runs]
        counts[name] = max(values) if all(type(value) is int and 0 <= value < 10**15 for value in values) else None
    return counts


def _by_seed(results: Results) -> dict[str, list[float]]:
    return {name: [seed.metrics[name] or 0.0 for seed in results.runs] for name in METRICS if results.metrics[name]}


def _grant_file(entry: Entry) -> Path:
    return entry.folder.resolve().parent.parent / "reproduced" / f"{entry.name}.json"
