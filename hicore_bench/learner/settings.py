"""The hyperparameters that all reference agents share. `--set` changes them."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hicore_bench.support.errors import HiCoreError, unknown_setting, whole_number

MAX_ROLLOUT = 2**24  # about 10 GB of stored observations


class PPOSettings(BaseModel):
    """Named as in Stable-Baselines3, where it has them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    network: str | None = None  # by default, the one that suits the observations
    layer_norm: bool = False
    heads: Literal["shared", "task"] = "shared"
    width: int = Field(64, ge=1, le=4096)
    n_envs: int = Field(256, ge=1, le=65536)
    n_steps: int = Field(64, ge=1, le=65536)
    batch_size: int = Field(1024, ge=2)
    sequence_length: int = Field(16, ge=1)
    n_epochs: int = Field(2, ge=1)
    learning_rate: float = Field(4e-3, gt=0)
    lr_decay: float = Field(0.5, ge=0, le=1)
    gamma: float = Field(0.98, ge=0, le=1)
    gae_lambda: float = Field(0.95, ge=0, le=1)
    clip_range: float = Field(0.2, gt=0)
    ent_coef: float = Field(0.06, ge=0)
    vf_coef: float = Field(0.5, ge=0)
    max_grad_norm: float = Field(0.5, gt=0)

    # For each setting that was added since version 0.3, the value that keeps the behaviour from before it.
    IMPLIED: ClassVar[dict[str, Any]] = {
        "network": "mlp",
        "layer_norm": False,
        "heads": "shared",
        "sequence_length": 16,
        "lr_decay": 0.0,
    }
    # Those of version 0.3, whose folders don't say which settings were given.
    EARLIER_DEFAULTS: ClassVar[dict[str, Any]] = {
        "width": 64,
        "n_envs": 256,
        "n_steps": 64,
        "batch_size": 1024,
        "n_epochs": 2,
        "learning_rate": 4e-3,
        "gamma": 0.98,
        "gae_lambda": 0.9,
        "clip_range": 0.2,
        "ent_coef": 0.04,
        "vf_coef": 0.5,
        "max_grad_norm": 0.5,
    }

    @classmethod
    def earlier_defaults(cls) -> dict[str, Any]:
        """For each setting, as the class that declares it has it."""
        found: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            found = {name: value for name, value in found.items() if name not in inspect.get_annotations(base)}
            found |= vars(base).get("EARLIER_DEFAULTS", {})
        return found

    def departs(self, name: str) -> bool:
        """From the shared default."""
        return getattr(self, name) != PPOSettings.model_fields[name].default

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        for name in given:
            if name not in cls.model_fields:
                raise unknown_setting(name, cls.model_fields)
        try:
            settings = cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first.get("ctx", {}).get("error") or f"{first['msg']}."
            raise HiCoreError(f"Bad setting {first['loc'][0]}={first['input']!r}: {reason}") from None
        for name, value in given.items():
            if isinstance(value, bool) and not isinstance(getattr(settings, name), bool):  # it would pass as 1 or 0
                raise HiCoreError(f"Bad setting {name}={value}: it takes a number.")
        whole_number("n_envs times n_steps", settings.n_envs * settings.n_steps, 1, MAX_ROLLOUT)
        return settings
