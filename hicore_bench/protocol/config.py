"""What a run is asked to do."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from re import fullmatch, sub
from typing import Any

from gymnasium import Space
from gymnasium.spaces import Discrete

from hicore_bench.envs.observations import OBSERVERS, make_observer
from hicore_bench.sim.levels import EVALUATION_LEVELS, VALIDATION_LEVELS
from hicore_bench.sim.simulator import REWARD_MODES
from hicore_bench.sim.state import NUM_ACTIONS
from hicore_bench.sim.world import World
from hicore_bench.support.errors import HiCoreError, unknown
from hicore_bench.tasks.catalogue import get_sequence
from hicore_bench.tasks.spec import TaskSpec

OFFICIAL_SEEDS = (0, 1, 2, 3, 4)
MAX_SEED = 2**32 - 1


def check_device_name(name: str) -> None:
    if not fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise unknown("device", name, ["cpu", "cuda", "cuda:N"])


def flag_of(setting: str) -> str:
    return f"--set {setting}"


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
    own_tasks: tuple[TaskSpec, ...] | None = None  # of a user's sequence: whole, so that the run needs no file
    device: str = "cpu"

    def __post_init__(self) -> None:
        _ = self.tasks
        if self.obs not in OBSERVERS:
            raise unknown("obs", self.obs, OBSERVERS)
        if self.reward not in REWARD_MODES:
            raise unknown("reward", self.reward, REWARD_MODES)
        check_device_name(self.device)
        try:
            json.dumps(self.settings, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise HiCoreError(f"Settings are recorded, so they must be plain JSON values: {error}.") from None

    @property
    def tasks(self) -> tuple[TaskSpec, ...]:
        return self.own_tasks or get_sequence(self.sequence).tasks

    @property
    def levels(self) -> range:
        """Those that it is scored on."""
        return VALIDATION_LEVELS if self.validation else EVALUATION_LEVELS

    @property
    def observation_spaces(self) -> list[Space]:
        return [make_observer(self.obs, World(task)).space() for task in self.tasks]

    @property
    def action_space(self) -> Discrete:
        return Discrete(NUM_ACTIONS)

    @property
    def folder_prefix(self) -> str:
        return sub(r"[^\w-]+", "-", f"{self.agent}-{self.sequence}-{self.reward}")

    def default_folder(self, seeds: list[int], program: object) -> Path:
        """Different for every config, set of seeds and program, so it holds no other run's work."""
        identity = json.dumps([asdict(self), sorted(seeds), program], sort_keys=True)
        digest = hashlib.sha256(identity.encode()).hexdigest()[:6]
        return Path("runs", f"{self.folder_prefix}-{digest}")

    def by_flag(self) -> dict[str, Any]:
        """As JSON gives it back, with each of the agent's settings as an entry of its own."""
        fields = asdict(self)
        settings = {flag_of(name): value for name, value in fields.pop("settings").items()}
        return json.loads(json.dumps(fields | settings))

    def differences(self, other: "RunConfig") -> list[str]:
        """Each as `name: this value, not the other's`."""
        mine, theirs = self.by_flag(), other.by_flag()
        names = [name for name in mine | theirs if mine.get(name) != theirs.get(name)]
        changes = {"agent_code": "the agent's code has changed", "own_tasks": "the tasks have changed"}
        return [changes.get(name, f"{name} {mine.get(name)}, not {theirs.get(name)}") for name in names]
