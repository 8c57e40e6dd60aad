"""Attention keys and values of text that the model has read, so that a prompt's known start isn't read again."""

from collections import OrderedDict

import torch
from transformers import DynamicCache

_BLOCK_TOKENS = 16


class PrefixCache:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        # By all tokens up to a block's end, least recently used first. Axes: layer, key or value, ..., token, feature.
        self._blocks: OrderedDict[tuple[int, ...], torch.Tensor] = OrderedDict()

    def recall(self, tokens: list[int]) -> DynamicCache:
        """The longest known start of `tokens`, short of the last one."""
        blocks = [self._blocks[key] for key in _keys(tokens[:-1]) if key in self._blocks]
        cache = DynamicCache()
        for layer in range(len(blocks[0]) if blocks else 0):
            keys, values = torch.cat([block[layer] for block in blocks], dim=-2)
            cache.update(keys, values, layer)
        return cache

    def remember(self, tokens: list[int], cache: DynamicCache) -> None:
        # From the end backwards, so that a block is always dropped before the ones that lead up to it.
        keys = _keys(tokens[: cache.get_seq_length()])
        for key in reversed(keys):
            if key not in self._blocks:
                span = slice(len(key) - _BLOCK_TOKENS, len(key))
                pairs = [torch.stack([keys[..., span, :], values[..., span, :]]) for keys, values, *_ in cache]
                self._blocks[key] = torch.stack(pairs)
            self._blocks.move_to_end(key)
        while self._blocks and len(self._blocks) * next(iter(self._blocks.values())).nbytes > self._max_bytes:
            self._blocks.popitem(last=False)


def _keys(tokens: list[int]) -> list[tuple[int, ...]]:
    return [tuple(tokens[:end]) for end in range(_BLOCK_TOKENS, len(tokens) + 1, _BLOCK_TOKENS)]
