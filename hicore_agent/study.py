"""The paper's study as a list of runs: Tables 1 and 2, and the heterogeneous experiment."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hicore_bench.running.runner import run


@dataclass(frozen=True)
class PlannedRun:
    agent: str
    sequence: str = "hicore4"
    reward: str = "sparse"
    obs: str = "features"
    control: str | None = None  # in place of the language model
    reference: "PlannedRun | None" = None  # for FW; it must come earlier
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Of its folder."""
        unusual = [self.control, self.obs != "features" and self.obs, *self.settings]
        return "-".join(part for part in (self.sequence, self.reward, self.agent, *unusual) if part)


SG, HICORE_SG = PlannedRun("sg"), PlannedRun("hicore-sg")
TABLES = (
    HICORE_SG,  # first, so that a fault in the language model shows before any training
    SG,
    *(PlannedRun(agent, reference=SG) for agent in ("ft", "ft-l2", "packnet")),
    *(PlannedRun(agent, reference=HICORE_SG) for agent in ("hicore", "hicore-plans", "hicore-once", "hicore-ft")),
    *(PlannedRun("hicore", control=control) for control in ("oracle", "all-goals")),
)
HETEROGENEOUS = (
    *(PlannedRun(agent, "large4") for agent in ("sg", "hicore-sg")),  # each large task, learnt directly
    *(PlannedRun("hicore-plans", f"hetero-l{number}") for number in range(1, 5)),
    PlannedRun("hicore-plans", "hetero-l1", obs="grid"),
)


def carry_out(runs: Iterable[PlannedRun], out: Path, llm: str | None = None, **options: Any) -> Iterator[Path]:
    """Run each in a folder of its own under `out`, and yield that. `options` are those of `hicore_bench.run`."""
    for planned in runs:
        run(
            planned.agent,
            sequence=planned.sequence,
            reward=planned.reward,
            obs=planned.obs,
            llm=planned.control or (llm if planned.agent.startswith("hicore") else None),
            settings=planned.settings,
            reference=out / planned.reference.name if planned.reference else None,
            out=out / planned.name,
            **options,
        )
        yield out / planned.name
