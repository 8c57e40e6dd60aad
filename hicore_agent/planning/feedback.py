"""Feedback: how training went under a plan, as numbers and as text for the model."""

from dataclasses import dataclass

TARGET = "target"


@dataclass(frozen=True)
class Feedback:
    """`rates` is the share of episodes that achieved each goal, and last the target."""

    episodes: int
    rates: dict[str, float]
    extrinsic_return: float

    @property
    def progress(self) -> float:
        """How many of the goals and the target an episode achieves, on average."""
        return sum(self.rates.values())

    def succeeded(self, threshold: float) -> bool:
        return self.rates[TARGET] >= threshold

    def __str__(self) -> str:
        # Tenths are all that a plan needs, and equal text lets a cached reply serve again.
        rates = ", ".join(f"{name} {rate:.1f}" for name, rate in self.rates.items())
        return f"Success rates: {rates}. Return: {self.extrinsic_return:.1f}."
