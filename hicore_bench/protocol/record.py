"""What is measured of one seed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hicore_bench.protocol.provenance import Provenance

CURVE_POINTS = 20

Row = list[float | None]


@dataclass
class SeedRecord:
    """A seed's measurements so far. `scores` and `success_rates` have one more row than tasks are done."""

    seed: int
    scores: list[Row] = field(default_factory=list)
    success_rates: list[Row] = field(default_factory=list)
    curves: list[list[float]] = field(default_factory=list)
    env_steps: list[int] = field(default_factory=list)
    cut_short: list[bool] = field(default_factory=list)
    wall_seconds: float = 0.0
    evaluation_seconds: float = 0.0
    stats: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    provenance: Provenance | None = None  # version 0.3 kept none
    uncounted_steps: bool = False  # the agent stepped a simulator of its own

    @property
    def tasks_done(self) -> int:
        return len(self.curves)

    def fault(self, num_tasks: int) -> str | None:
        """Why no run of this many tasks could have made this record."""
        done = self.tasks_done
        if not 0 < done <= num_tasks or (len(self.env_steps), len(self.cut_short)) != (done, done):
            return f"it has {done} curves and {len(self.env_steps)} step counts for {num_tasks} tasks"
        if any(len(curve) != CURVE_POINTS for curve in self.curves):
            return f"a curve doesn't have {CURVE_POINTS} points"
        for matrix in (self.scores, self.success_rates):
            if len(matrix) != done + 1 or any(len(row) != num_tasks or None in row[:i] for i, row in enumerate(matrix)):
                return "a task's score is missing or doubled"
        rows: list[Sequence[float | None]] = [*self.scores, *self.success_rates, *self.curves]
        return "a score is not from 0 to 1" if any(not 0 <= (cell or 0) <= 1 for row in rows for cell in row) else None
