"""A Hugging Face chat model on this machine, decoding under the request's grammar."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from loky import cpu_count
from transformers import AutoModelForCausalLM, AutoTokenizer, Cache

from hicore_agent.llm.chat import Reply, Request
from hicore_agent.llm.prefix_cache import PrefixCache
from hicore_agent.llm.widening import widen
from hicore_bench.support.errors import HiCoreError

_PREFIX_CACHE_BYTES = 480 * 2**20  # two seeds' conversations with the default model
_TOKENS_A_PASS = 192  # more would take memory and gain no speed
_MAX_THREADS = 8


class LocalModel:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        torch.set_num_threads(1)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        if not self._tokenizer.chat_template:
            raise HiCoreError("The local model has no chat template. Choose an instruction-tuned one.")
        model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype="auto", use_safetensors=True)
        model.to(device)
        self._token_vectors = model.get_output_embeddings().weight.detach()
        self._decoder = model.base_model
        threads = min(cpu_count(), _MAX_THREADS)
        widen(self._decoder, ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)))
        self._prefixes = PrefixCache(_PREFIX_CACHE_BYTES)

    @torch.no_grad()
    def reply(self, request: Request) -> Reply:
        chat = [asdict(message) for message in request.messages]
        tokens = self._encode(self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))
        prompt_tokens = len(tokens)
        cache = self._prefixes.recall(tokens)
        generator = np.random.default_rng(request.seed)
        written: list[str] = []
        while choices := request.grammar.choices(written):
            # Tokens that all remaining choices share need no decision, so the model reads them in one pass.
            remaining = {choice: self._encode(choice + "\n") for choice in choices}
            depth = 0
            while len(remaining) > 1:
                candidates = sorted({spelling[depth] for spelling in remaining.values()})
                if len(candidates) > 1:
                    shared = next(iter(remaining.values()))[:depth]
                    scores = self._scores(tokens + shared, candidates, cache)
                    noise = request.temperature * generator.gumbel(size=len(scores))
                    token = candidates[np.argmax(scores + noise)]
                    remaining = {text: spelling for text, spelling in remaining.items() if spelling[depth] == token}
                depth += 1
            ((line, spelling),) = remaining.items()
            written.append(line)
            tokens += spelling
        self._prefixes.remember(tokens, cache)
        return Reply("\n".join(written), prompt_tokens, len(tokens) - prompt_tokens)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _scores(self, tokens: list[int], candidates: list[int], cache: Cache) -> np.ndarray:
        """The model's logits for these candidates as the next token."""
        unread_tokens = torch.tensor([tokens[cache.get_seq_length() :]], device=self._token_vectors.device)
        for unread in unread_tokens.split(_TOKENS_A_PASS, dim=1):
            hidden = self._decoder(input_ids=unread, cache=cache, use_cache=True).last_hidden_state
        return (self._token_vectors[candidates].float() @ hidden[0, -1]).cpu().numpy()
