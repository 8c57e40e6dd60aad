"""From the settings to a module."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from gymnasium import spaces
from torch import nn

from hicore_bench.learner.networks.cnn import CNN
from hicore_bench.learner.networks.gru import GRU
from hicore_bench.learner.networks.mlp import MLP, Centred
from hicore_bench.learner.networks.spaces import kind_of
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.running.agents import load_class
from hicore_bench.support.errors import HiCoreError, unknown

NETWORKS: dict[str, type[nn.Module]] = {"mlp": MLP, "centred": Centred, "cnn": CNN, "gru": GRU}

MakeModule = Callable[[spaces.Box, int], nn.Module]


def default_network(box: spaces.Box) -> str:
    return {"grid": "centred", "pixels": "cnn"}.get(kind_of(box), "mlp")


def network_for(settings: PPOSettings, box: spaces.Box) -> type[nn.Module]:
    return find_network(settings.network or default_network(box))


def num_heads(settings: PPOSettings, num_tasks: int, keeps_network: bool) -> int:
    """A fresh network for each task has a head for each already."""
    return num_tasks if settings.heads == "task" and keeps_network else 1


def reads_any_map(network: type[nn.Module]) -> bool:
    return getattr(network, "reads_any_map", False)


def find_network(name: str) -> type[nn.Module]:
    """From a built-in name, `file.py:Class` or `module:Class`."""
    if ":" not in name and not name.lower().endswith(".py"):
        if name not in NETWORKS:
            raise unknown("network", name, [*NETWORKS, "FILE.py:CLASS"])
        return NETWORKS[name]
    found = load_class(name, "network")
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise HiCoreError(f"The network {name} must be a subclass of torch.nn.Module.")
    return found


def with_settings(network: type[nn.Module], settings: PPOSettings, num_heads: int) -> MakeModule:
    """A user's class gets those options that it names. A setting that would have no effect on it is refused."""
    options: dict[str, Any] = {"width": settings.width, "layer_norm": settings.layer_norm, "num_heads": num_heads}
    named = _arguments_of(network)
    for option, setting in zip(options, ("width", "layer_norm", "heads"), strict=True):
        if option not in named and settings.departs(setting):
            lack = f"argument `{option}`" + (" beside a method `select_task`" if setting == "heads" else "")
            raise HiCoreError(f"--set {setting} can't reach {network.__name__}, which has no {lack}.")
    return partial(network, **{option: value for option, value in options.items() if option in named})


def own_defaults(network: type[nn.Module], settings: PPOSettings) -> dict[str, Any]:
    """The class's defaults, for the settings that neither the user nor the method has chosen."""
    named = _arguments_of(network)
    unchosen = [name for name in ("width", "layer_norm") if name not in settings.model_fields_set]
    defaults = {name: named.get(name) for name in unchosen if not settings.departs(name)}
    return {name: default for name, default in defaults.items() if isinstance(default, int)}


def _arguments_of(network: type[nn.Module]) -> dict[str, Any]:
    """With their defaults. A constructor with `**options` takes those of its base too."""
    named: dict[str, Any] = {}
    for constructor in (vars(cls)["__init__"] for cls in network.__mro__ if "__init__" in vars(cls)):
        arguments = inspect.signature(constructor).parameters.values()
        named = {argument.name: argument.default for argument in arguments} | named
        if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
            break
    if not hasattr(network, "select_task"):  # its heads aren't for tasks, but for attention or the like
        named.pop("num_heads", None)
    return named
