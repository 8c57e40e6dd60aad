"""An entry's claims, held to the protocol and to a replay of its episodes. Nothing from the entry is run."""

from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

from hicore_bench.protocol.agent import Profile
from hicore_bench.protocol.config import OFFICIAL_SEEDS
from hicore_bench.protocol.evaluation import Evaluator
from hicore_bench.protocol.provenance import Provenance
from hicore_bench.protocol.reference import Reference
from hicore_bench.storage.folder import RESULTS_FILE
from hicore_bench.storage.results import SeedResult
from hicore_bench.storage.summary import build_results
from hicore_bench.support.errors import HiCoreError, naming
from hicore_bench.tasks.catalogue import get_task
from leaderboard.entry import Entry, read_entry

_ROUNDING = 1e-9


def verified_entry(folder: Path) -> Entry:
    """The entry, unless there is a reason to refuse it."""
    entry = read_entry(folder)
    with naming(folder):
        recomputed = _recomputed(entry)
        _check_protocol(entry, recomputed["unofficial_because"])
        for seed, rows in zip(entry.results.runs, entry.episodes, strict=True):
            with naming(f"seed {seed.seed}"):
                _replay(entry, seed, rows)
        _compare(entry.claimed, recomputed, RESULTS_FILE)
    return entry


def _recomputed(entry: Entry) -> dict[str, Any]:
    results = entry.results
    areas = {seed.seed: seed.reference_areas for seed in results.runs if seed.reference_areas}
    reference = Reference(results.config, areas) if areas else None
    profile = Profile(results.config.settings, results.control)
    recomputed = build_results(
        results.config, profile, results.versions, list(results.runs), reference, results.reference_paired is not False
    )
    return recomputed | {"reference": results.reference if areas else None}


def _check_protocol(entry: Entry, unofficial_because: list[str]) -> None:
    results = entry.results
    if (seeds := tuple(seed.seed for seed in results.runs)) != OFFICIAL_SEEDS:
        raise HiCoreError(f"an entry has seeds 0 to 4, each once and in order, and this has {list(seeds)}.")
    if reasons := unofficial_because or results.unofficial_because:
        raise HiCoreError(f"its settings are not official: {', '.join(reasons)}.")
    if any(name.startswith("-") for name in results.config.settings):
        raise HiCoreError("a setting's name starts with a dash, so in a command it would be a flag.")
    if len(entry.episodes) != len(seeds):
        raise HiCoreError(f"it has the episodes of {len(entry.episodes)} seeds, not {len(seeds)}.")
    sources = {seed.versions.get("source") for seed in results.runs}
    if len(sources) > 1 or any(" + " in str(source) for source in sources):
        raise HiCoreError("its seeds ran with different versions of the source. Run all five with one, in a new --out.")
    for first, second in combinations([seed.provenance or Provenance() for seed in results.runs], 2):
        if conflicts := first.conflicts(second):
            raise HiCoreError(f"its seeds are of different programs: {'; '.join(conflicts)}.")
    for seed in results.runs:
        if not all(0 <= steps <= results.config.steps for steps in seed.env_steps):
            raise HiCoreError(f"seed {seed.seed} took steps outside the budget.")


def _replay(entry: Entry, seed: SeedResult, rows: list[list[list[str]]]) -> None:
    tasks, zero_shot = entry.results.tasks, entry.results.config.zero_shot
    if [len(row) for row in rows] != [len(tasks)] * (len(tasks) + 1):
        raise HiCoreError("the episodes of a task are missing or doubled.")
    for done, row in enumerate(rows):
        for index, episodes in enumerate(row):
            with naming(f"{tasks[index]} after {done} task(s)"):
                measured = index < done or zero_shot
                if episodes and not measured:
                    raise HiCoreError("it has episodes, which only a run with --zero-shot would have.")
                outcome = _evaluator(tasks[index]).replay(episodes) if measured else None
                for name, claimed, found in (
                    ("score", seed.scores[done][index], outcome and outcome.score),
                    ("success rate", seed.success_rates[done][index], outcome and outcome.success_rate),
                ):
                    if not _agree(claimed, found):
                        raise HiCoreError(f"the {name} is {claimed}, but the actions give {found}.")
    for index, curve in enumerate(seed.curves):
        if not _agree(curve[-1], seed.scores[index + 1][index]):
            raise HiCoreError(f"the curve of {tasks[index]} doesn't end at its score.")


@cache
def _evaluator(task_id: str) -> Evaluator:
    return Evaluator(get_task(task_id), "grid")


def _agree(claimed: Any, found: Any) -> bool:
    if isinstance(found, float) and type(claimed) in (int, float):
        return found - _ROUNDING <= claimed <= found + _ROUNDING
    return claimed == found and type(claimed) is type(found)


def _compare(claimed: Any, found: Any, where: str) -> None:
    """Keys that the entry lacks are those added since it was made: the reader has checked for the others."""
    if isinstance(claimed, dict) and isinstance(found, dict):
        for key in claimed:
            if key not in found:
                raise HiCoreError(f"{where} has the unknown key {key!r:.80}.")
            _compare(claimed[key], found[key], f"{where}: {key}")
    elif isinstance(claimed, list) and isinstance(found, list) and len(claimed) == len(found):
        for index, pair in enumerate(zip(claimed, found, strict=True)):
            _compare(*pair, f"{where}[{index}]")
    elif not _agree(claimed, found):
        raise HiCoreError(f"{where} is {claimed!r:.80}, but the run's own data give {found!r:.80}.")
