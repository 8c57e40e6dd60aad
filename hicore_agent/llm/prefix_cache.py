"""What the model has made of earlier prompts, so that a prompt's known start isn't read again."""

from collections import OrderedDict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

_BLOCK_TOKENS = 16
_LONG_CONVERSATION = 2048  # tokens


@dataclass
class Reading:
    """The tokens that a model has read, and its cache of them. With no cache, the model makes its own."""

    tokens: list[int] = field(default_factory=list)
    cache: Any = None


class _HalfLayer(DynamicLayer):
    """Stores in float16, which halves the memory. Fresh and recalled text are rounded alike."""

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = super().update(key_states.half(), value_states.half())
        return keys.float(), values.float()


class PrefixCache:
    """For models with attention alone, whose keys and values can be cut at any token."""

    def __init__(self, sample: Cache, max_bytes: int) -> None:

        numbers_a_token = sum(states[..., :1, :].numel() for states in _states(sample))
        # Rounding moves the logits a little, so it is only for models that would otherwise forget their last prompt.
        is_large = 4 * numbers_a_token * _LONG_CONVERSATION > max_bytes
        self._layer_class = _HalfLayer if is_large else DynamicLayer
        self._capacity = max_bytes // ((2 if is_large else 4) * numbers_a_token * _BLOCK_TOKENS)
        # By all tokens up to a block's end, least recently used first. Each has every layer's keys and values.
        self._blocks: OrderedDict[tuple[int, ...], list[torch.Tensor]] = OrderedDict()

    @staticmethod
    def suits(sample: Any) -> bool:
        """A sliding window is in the model's mask too, so such a layer may keep all of its keys."""
        layers: Any = sample.layers if type(sample) is DynamicCache else []
        return bool(layers) and all(
            type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) and layer.is_initialized for layer in layers
        )

    def recall(self, tokens: list[int]) -> Reading:
        """The longest known start of `tokens`, short of the last one."""
        blocks = [self._blocks[key] for key in _keys(tokens[:-1]) if key in self._blocks]
        cache = Cache(layer_class_to_replicate=self._layer_class)
        states = (torch.cat(parts, dim=-2) for parts in zip(*blocks, strict=True))
        for layer, keys in enumerate(states):
            cache.update(keys, next(states), layer)
        return Reading(tokens[: len(blocks) * _BLOCK_TOKENS], cache)

    def remember(self, reading: Reading) -> None:
        # From the end backwards, so that a block is always dropped before the ones that lead up to it.
        keys = _keys(reading.tokens)[: self._capacity][::-1]
        kept = {key: self._blocks.pop(key, None) for key in keys}
        while len(self._blocks) + len(kept) > self._capacity:
            self._blocks.popitem(last=False)
        for key, block in kept.items():
            span = slice(len(key) - _BLOCK_TOKENS, len(key))
            self._blocks[key] = block or [states[..., span, :].clone() for states in _states(reading.cache)]


class SharedStart:
    """For any other cache, which can be copied but not cut. It keeps the start that all prompts so far have shared."""

    def __init__(self, read: Callable[[Reading, list[int]], object]) -> None:
        self._read = read
        self._start: Reading | None = None

    def recall(self, tokens: list[int]) -> Reading:
        shared = common_start(tokens[:-1], self._start.tokens if self._start else tokens)
        if not shared:
            return Reading()
        if self._start is None or shared != self._start.tokens:
            start = Reading()
            self._read(start, shared)
            self._start = start
        return deepcopy(self._start)

    def remember(self, reading: Reading) -> None:
        """A finished reading is of no use, since it can't be wound back to where the next prompt differs."""


def common_start(*texts: list[int]) -> list[int]:
    return [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, zip(*texts, strict=False))]


def _states(cache: Any) -> list[torch.Tensor]:
    return [states for layer in cache.layers for states in (layer.keys, layer.values)]


def _keys(tokens: list[int]) -> list[tuple[int, ...]]:
    return [tuple(tokens[:end]) for end in range(_BLOCK_TOKENS, len(tokens) + 1, _BLOCK_TOKENS)]
