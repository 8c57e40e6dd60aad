"""Feedback: how training went under a plan, as numbers and as text for the model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feedback:
    episodes: int
    goal_rates: dict[str, float]
    target_rate: float
    extrinsic_return: float

    @property
    def progress(self) -> float:
        """How many of the goals and the target an episode achieves, on average."""
        return sum(self.goal_rates.values()) + self.target_rate

    def unmet(self, threshold: float) -> list[str]:
        return [call for call, rate in self.goal_rates.items() if rate < threshold]

    def succeeded(self, threshold: float) -> bool:
        return self.target_rate >= threshold

    def __str__(self) -> str:
        # Tenths are all that a plan needs, and equal text lets a cached reply serve again.
        rates = [f"{name} {rate:.1f}" for name, rate in (self.goal_rates | {"target": self.target_rate}).items()]
        return f"Success rates: {', '.join(rates)}. Return: {self.extrinsic_return:.1f}."
