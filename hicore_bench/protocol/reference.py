"""The reference behind FW: the same method, started afresh on each task."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.metrics import task_areas
from hicore_bench.protocol.record import SeedRecord


@dataclass(frozen=True)
class Reference:
    config: RunConfig
    areas: dict[int, list[float]]  # by seed, each task's AUC
    rounding: dict[int, str] = field(default_factory=dict)  # by seed

    def rounds_like(self, records: Sequence[SeedRecord]) -> bool:
        """Only then do a seed and the reference's same seed begin alike, so that their difference means something.

        A first task that is learnt the same to the last bit shows it too, as long as it isn't all or nothing.
        """
        if all(record.versions.get("rounding", "?") == self.rounding.get(record.seed) for record in records):
            return True
        own, theirs = zip(*((task_areas(record.curves), self.areas[record.seed]) for record in records), strict=True)
        firsts = [areas[0] for areas in own]
        return own == theirs or (firsts == [areas[0] for areas in theirs] and not set(firsts) <= {0, 1})

    def mismatches(self, config: RunConfig, fresh_agent: str | None, seeds: Sequence[int]) -> list[str]:
        """Why this can't be that run's reference."""
        expected = replace(
            config, zero_shot=self.config.zero_shot, scratch=self.config.scratch, device=self.config.device
        )
        if self.config.agent == fresh_agent:
            # It lacks the settings of the method's own additions, which change nothing on a first task.
            shared = {name: config.settings.get(name) for name in self.config.settings}
            expected = replace(expected, agent=self.config.agent, agent_code=self.config.agent_code, settings=shared)
        elif not self.config.scratch:
            return ["it was not run with --scratch"]
        missing = [f"it lacks seed {seed}" for seed in seeds if seed not in self.areas]
        return self.config.differences(expected) + missing
