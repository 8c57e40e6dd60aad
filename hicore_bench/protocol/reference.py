"""The reference behind FW: the same method, started afresh on each task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hicore_bench.protocol.config import RunConfig


@dataclass(frozen=True)
class Reference:
    config: RunConfig
    areas: dict[int, list[float]]  # by seed, each task's AUC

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
