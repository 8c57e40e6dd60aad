"""The Hi-Core agents' settings: PPO's, and these."""

from typing import ClassVar

from pydantic import Field, field_validator

from hicore_agent.planning.controls import CONTROLS
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.support.errors import unknown

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class HiCoreSettings(PPOSettings):
    llm: str = f"local:{DEFAULT_MODEL}"
    top_k: int = Field(4, ge=1, le=100)
    threshold: float = Field(0.8, gt=0, le=1)
    patience: int = Field(3, ge=1)
    max_replans: int = Field(2, ge=0)
    trial_share: float = Field(0.03, gt=0, le=0.25)
    library: str | None = None

    EARLIER_DEFAULTS: ClassVar = {
        "llm": "local:HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "top_k": 4,
        "threshold": 0.8,
        "patience": 3,
        "max_replans": 2,
        "trial_share": 0.03,
    }

    @field_validator("llm")
    @classmethod
    def _name_the_model(cls, spec: str) -> str:
        if spec == "local":
            return f"local:{DEFAULT_MODEL}"
        kind, _, model = spec.partition(":")
        if spec not in CONTROLS and not (kind in ("local", "openai") and model):
            raise unknown("language model", spec, ["local", "local:MODEL", "openai:MODEL", *CONTROLS])
        return spec
