"""Attention keys and values of text that the model has read, so that a prompt's known start isn't read again."""

from collections import OrderedDict
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer

_BLOCK_TOKENS = 16


class _HalfLayer(DynamicLayer):
    """Stores in float16, which halves the memory. Fresh and recalled text are rounded alike."""

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = super().update(key_states.half(), value_states.half())
        return keys.float(), values.float()


class PrefixCache:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        # By all tokens up to a block's end, least recently used first. Axes: layer, key or value, ..., token, feature.
        self._blocks: OrderedDict[tuple[int, ...], torch.Tensor] = OrderedDict()

    def recall(self, tokens: list[int]) -> Cache:
        """The longest known start of `tokens`, short of the last one."""
        blocks = [self._blocks[key] for key in _keys(tokens[:-1]) if key in self._blocks]
        cache = Cache(layer_class_to_replicate=_HalfLayer)
        for layer in range(len(blocks[0]) if blocks else 0):
            keys, values = torch.cat([block[layer] for block in blocks], dim=-2)
            cache.update(keys, values, layer)
        return cache

    def remember(self, tokens: list[int], cache: Cache) -> None:
        layers: Any = cache.layers
        if not layers:
            return
        block_bytes = sum(2 * layer.keys[..., :1, :].nbytes for layer in layers) * _BLOCK_TOKENS
        capacity = self._max_bytes // block_bytes
        # From the end backwards, so that a block is always dropped before the ones that lead up to it.
        keys = _keys(tokens[: cache.get_seq_length()])[:capacity][::-1]
        kept = {key: self._blocks.pop(key, None) for key in keys}
        while len(self._blocks) + len(kept) > capacity:
            self._blocks.popitem(last=False)
        for key, block in kept.items():
            if block is None:
                span = slice(len(key) - _BLOCK_TOKENS, len(key))
                block = torch.stack([torch.stack([one.keys[..., span, :], one.values[..., span, :]]) for one in layers])
            self._blocks[key] = block


def _keys(tokens: list[int]) -> list[tuple[int, ...]]:
    return [tuple(tokens[:end]) for end in range(_BLOCK_TOKENS, len(tokens) + 1, _BLOCK_TOKENS)]
