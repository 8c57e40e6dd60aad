"""What an agent hands to the harness."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Policy = Callable[[Any], Any]


@dataclass(frozen=True)
class Profile:
    """What an agent's optional `check_run` tells the harness about a run."""

    settings: dict[str, Any]
    control: str | None = None
    unofficial_because: str | None = None
    inputs: dict[str, Path] = field(default_factory=dict)  # folders that it reads, by the setting that names each
    sources: dict[str, str] = field(default_factory=dict)  # what its settings don't show, such as a model's server
    earlier_defaults: dict[str, Any] = field(default_factory=dict)  # what runs had that don't say what they were given
    code: dict[str, Path] = field(default_factory=dict)  # files of the user's code, by the setting that names each


def implied_settings(agent: type) -> dict[str, Any]:
    """What a stored run had, where it lacks a setting that was added since."""
    return getattr(agent, "implied_settings", dict)()
