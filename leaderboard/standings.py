"""Entries as the rows of the leaderboard's tables."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from hicore_bench.cli.values import as_typed
from hicore_bench.report.runs import Run
from hicore_bench.report.tables import Cell, Table, by_seed, estimates
from hicore_bench.sim.simulator import REWARD_MODES
from hicore_bench.tasks.catalogue import SEQUENCES
from leaderboard.entry import Entry, entry_folders
from leaderboard.tiers import stored_counts, tier_of
from leaderboard.verification import verified_entry


@dataclass(frozen=True)
class Standing:
    entry: Entry
    tier: str

    @property
    def run(self) -> Run:
        return Run(self.entry.about.title, self.entry.results, self.entry.folder)

    @property
    def apart_because(self) -> str | None:
        """Why it isn't ranked. The settings are asked too, since an author could drop the run's own label."""
        results = self.entry.results
        if control := self.run.description.control or results.control:
            return f"control: {control}"
        if self.entry.about.own_simulator or any(seed.uncounted_steps for seed in results.runs):
            return "own simulator"
        return None if all(any(seed.env_steps) for seed in results.runs) else "scripted"

    @property
    def row(self) -> dict[str, Cell]:
        config, llm = self.entry.results.config, self.run.description.language_model
        return {
            "agent": self.entry.about.title,
            **estimates(self.entry.results),
            **({"why apart": self.apart_because} if self.apart_because else {}),
            "tier": self.tier,
            "observation": "; ".join(filter(None, [config.obs, self.run.extra_input])),
            "LLM": llm and llm.rpartition("/")[2][:60],
            **stored_counts(self.entry.results),
            **by_seed(self.entry.results),
        }

    @property
    def command(self) -> str:
        """Made from the settings, so it holds no words of the author's but those, quoted."""
        config = self.entry.results.config
        words = ["hicore", "evaluate", "--agent", config.agent, "--sequence", config.sequence]
        words += ["--reward", config.reward, "--obs", config.obs, *["--zero-shot"] * config.zero_shot]
        words += ["--device", config.device] * (config.device != "cpu")
        settings = [f"{name}={as_typed(value)}" for name, value in config.settings.items()]
        return shlex.join(words + ["--set"] * bool(settings) + settings)

    @property
    def plans(self) -> dict[int, list[list[list[str]]]]:
        """By seed, task and attempt, the goals. Other agents' stats have none, or another shape."""
        try:
            claimed = {seed.seed: seed.stats.get("plans") for seed in self.entry.results.runs}
            return TypeAdapter(dict[int, list[list[list[str]]]]).validate_python(claimed)
        except ValidationError:
            return {}


@dataclass(frozen=True)
class Board:
    """One sequence and track. Each list is in order of A_N."""

    sequence: str
    track: str
    ranked: list[Standing]
    apart: list[Standing]


def read_boards(entries: Path) -> list[Board]:
    standings = [Standing(entry, tier_of(entry)) for entry in map(verified_entry, entry_folders(entries))]
    standings.sort(key=lambda standing: -(estimates(standing.entry.results)["A_N"].mean or 0))
    boards = {(sequence, track): Board(sequence, track, [], []) for sequence in SEQUENCES for track in REWARD_MODES}
    for standing in standings:
        board = boards[standing.entry.results.sequence, standing.entry.results.config.reward]
        (board.apart if standing.apart_because else board.ranked).append(standing)
    return [board for board in boards.values() if board.ranked or board.apart]


def table_of(standings: Iterable[Standing]) -> Table:
    return Table([standing.row for standing in standings])
