"""What a run is asked to do."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from re import sub
from typing import Any

from gymnasium import Space

from hicore_bench.envs.observations import OBSERVERS, make_observer
from hicore_bench.errors import HiCoreError, unknown
from hicore_bench.sim.simulator import REWARD_MODES
from hicore_bench.sim.world import World
from hicore_bench.tasks.catalogue import get_sequence
from hicore_bench.tasks.spec import TaskSpec

OFFICIAL_STEPS = 5_000_000
OFFICIAL_SEEDS = (0, 1, 2, 3, 4)
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class RunConfig:
    """All that a seed's result depends on, but for the seed. A run folder holds seeds of one config."""

    agent: str
    sequence: str
    steps: int
    obs: str
    reward: str
    settings: dict[str, Any] = field(default_factory=dict)
    zero_shot: bool = False
    scratch: bool = False
    validation: bool = False
    agent_code: str | None = None

    def __post_init__(self) -> None:
        get_sequence(self.sequence)
        if self.obs not in OBSERVERS:
            raise unknown("obs", self.obs, OBSERVERS)
        if self.reward not in REWARD_MODES:
            raise unknown("reward", self.reward, REWARD_MODES)
        try:
            json.dumps(self.settings, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise HiCoreError(f"Settings are recorded, so they must be plain JSON values: {error}.") from None

    @property
    def tasks(self) -> tuple[TaskSpec, ...]:
        return get_sequence(self.sequence)

    @property
    def observation_spaces(self) -> list[Space]:
        return [make_observer(self.obs, World(task)).space() for task in self.tasks]

    def default_folder(self, seeds: list[int], source: str) -> Path:
        """Different for every config, set of seeds and version of the source, so it holds no other run's work."""
        digest = hashlib.sha256(json.dumps([asdict(self), sorted(seeds), source], sort_keys=True).encode()).hexdigest()[
            :6
        ]
        return Path("runs", sub(r"[^\w-]+", "-", f"{self.agent}-{self.sequence}-{self.reward}-{digest}"))

    def differences(self, other: "RunConfig") -> list[str]:
        """Each as `name: this value, not the other's`."""
        mine, theirs = (
            json.loads(json.dumps(asdict(config) | {f"--set {k}": v for k, v in config.settings.items()}))
            for config in (self, other)
        )
        names = [name for name in mine | theirs if name != "settings" and mine.get(name) != theirs.get(name)]
        return [
            "the agent's code has changed"
            if name == "agent_code"
            else f"{name} {mine.get(name)}, not {theirs.get(name)}"
            for name in names
        ]
