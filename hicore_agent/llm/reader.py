"""A model's logits for the next token: those of its plain forward pass, without reading the same text twice."""

import sys
from contextlib import suppress
from copy import deepcopy
from inspect import signature
from math import inf
from typing import Any

import torch

from hicore_agent.llm.prefix_cache import PrefixCache, Reading, SharedStart
from hicore_agent.llm.widening import Widened
from hicore_bench.support.errors import HiCoreError

_PREFIX_CACHE_BYTES = 480 * 2**20  # two seeds' conversations with the default model
_TOKENS_A_PASS = 192  # more would take memory and gain no speed
_TRIAL_CANDIDATES = 32
_ROUNDING = 1e-3  # as a share of the logits' spread


class Reader:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._arguments = signature(model.forward).parameters
        config = model.config.get_text_config(decoder=True)
        limits = (getattr(config, name, None) or 0 for name in ("max_position_embeddings", "max_seq_len"))
        self._context = next((limit for limit in limits if limit > 0), inf)
        # Past this length LongRoPE encodes every position anew, so what was cached no longer holds.
        rope = getattr(config, "rope_parameters", None) or {}
        self._cacheable = rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else inf
        self._tokens_a_pass = _TOKENS_A_PASS
        self._prefixes = self._choose_cache(config.vocab_size)
        self._reading = Reading()

    @torch.no_grad()
    def logits(self, tokens: list[int], candidates: list[int]) -> torch.Tensor:
        if len(tokens) > self._context:
            raise HiCoreError(
                f"The prompt and reply need at least {len(tokens):,} tokens, and its context holds {self._context:,}. "
                "Choose a model with a longer context."
            )
        self._ask_only_for(candidates)
        if self._prefixes is None or len(tokens) > self._cacheable:
            return self._read_whole(tokens)[candidates]
        known = self._reading.tokens
        if not known or known != tokens[:-1][: len(known)]:
            self.finish()
            self._reading = self._prefixes.recall(tokens)
        reading, self._reading = self._reading, Reading()  # a pass that fails leaves its cache half written
        logits = self._read(reading, tokens)
        self._reading = reading
        return logits[candidates]

    def finish(self) -> None:
        """Keep what later prompts can use of this text, and free the rest."""
        if self._prefixes:
            self._prefixes.remember(self._reading)
        self._reading = Reading()

    @torch.no_grad()
    def _choose_cache(self, vocabulary: int) -> PrefixCache | SharedStart | None:
        """None, if the model has no cache, or if a copy of it doesn't lead to the plain pass's logits."""
        # From all over the vocabulary, since its ends have unused tokens with nearly equal logits.
        candidates = list(range(0, vocabulary, max(1, vocabulary // _TRIAL_CANDIDATES)))
        tokens = candidates[1:5]
        self._ask_only_for(candidates)
        # Some state-space layers forget their state when they go on by several tokens at once.
        for self._tokens_a_pass in (_TOKENS_A_PASS, 1):
            with suppress(Exception):  # a fault that isn't the cache's shows again without one
                start = Reading()
                self._read(start, tokens[:2])
                whole = self._read_whole(tokens)[candidates]
                resumed = self._read(deepcopy(start), tokens)[candidates]
                spread = float((whole - whole.median()).abs().median())
                if start.cache is not None and torch.allclose(resumed, whole, rtol=0, atol=_ROUNDING * spread):
                    is_attention = PrefixCache.suits(start.cache)
                    return PrefixCache(start.cache, _PREFIX_CACHE_BYTES) if is_attention else SharedStart(self._read)
        print("The local model has no usable cache, so it will plan slowly.", file=sys.stderr)
        return None

    def _ask_only_for(self, candidates: list[int]) -> None:
        """The model's own output layer runs, with its bias, scale and cap, but not for the rest of the vocabulary."""
        weights = getattr(self._model.get_output_embeddings(), "weight", None)
        if isinstance(weights, Widened):
            weights.wanted_rows = candidates

    def _read_whole(self, tokens: list[int]) -> torch.Tensor:
        return self._forward(tokens, use_cache=False).logits[0, -1]

    def _read(self, reading: Reading, tokens: list[int]) -> torch.Tensor:
        """Bring a reading up to the end of `tokens`."""
        while (start := len(reading.tokens)) < len(tokens):
            # A model that must go on token by token can still begin with many.
            is_whole = start == 0 and self._tokens_a_pass == 1
            unread = tokens if is_whole else tokens[start : start + self._tokens_a_pass]
            inputs = {"cache": reading.cache, "use_cache": True}
            if "position_ids" in self._arguments:  # not every model counts them from its cache
                inputs["position_ids"] = torch.arange(start, start + len(unread), device=self._model.device)[None]
            output = self._forward(unread, **inputs)
            reading.tokens, reading.cache = reading.tokens + unread, output.get("cache")
        return output.logits[0, -1]

    def _forward(self, tokens: list[int], **inputs: Any) -> Any:
        if "logits_to_keep" in self._arguments:
            inputs["logits_to_keep"] = 1
        return self._model(input_ids=torch.tensor([tokens], device=self._model.device), return_dict=True, **inputs)
