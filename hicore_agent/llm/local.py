"""A Hugging Face chat model on this machine, decoding under the request's grammar."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from loky import cpu_count

from hicore_agent.llm.chat import Reply, Request
from hicore_agent.llm.loading import OTHER_WAYS, explaining, load_config, load_model, load_tokenizer
from hicore_agent.llm.prefix_cache import common_start
from hicore_agent.llm.reader import Reader
from hicore_agent.llm.template import ChatTemplate
from hicore_agent.llm.widening import widen
from hicore_bench.support.errors import HiCoreError, naming

_MAX_THREADS = 8


class LocalModel:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        torch.set_num_threads(1)
        self._name = f"The model in {folder}"
        with naming(self._name):
            config = load_config(folder)
            self._tokenizer = load_tokenizer(folder)
            with explaining("Its chat template fails"):
                self._template = ChatTemplate(self._tokenizer)
            model = load_model(folder, config, device)
            threads = min(cpu_count(), _MAX_THREADS)
            with explaining("It could not be prepared"):
                widen(model, ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)))
                self._reader = Reader(model)

    def reply(self, request: Request) -> Reply:
        with naming(self._name), explaining("It could not answer"):
            prompt = self._template.prompt(request.messages)
            generator = np.random.default_rng(request.seed)
            written: list[str] = []
            while choices := request.grammar.choices(written):
                text = "".join([prompt, *(f"{line}\n" for line in written)])
                written.append(self._choose(text, choices, request.temperature, generator))
            self._reader.finish()
        reply = "\n".join(written)
        prompt_tokens, all_tokens = len(self._encode(prompt)), len(self._encode(f"{prompt}{reply}\n"))
        return Reply(reply, prompt_tokens, all_tokens - prompt_tokens)

    def _choose(self, text: str, choices: list[str], temperature: float, generator: np.random.Generator) -> str:
        """The line that the model writes after `text`."""
        if len(choices) == 1:
            return choices[0]
        # Spelled in their place: alone, a line may gain a leading space, or miss a token that spans the line break.
        remaining = {choice: self._encode(f"{text}{choice}\n") for choice in choices}
        while len(remaining) > 1:
            # Tokens that all remaining choices share need no decision, so the model reads them in one pass.
            shared = common_start(*remaining.values())
            if shared in remaining.values():
                raise HiCoreError(f"Its tokenizer can't tell the lines of a plan apart. {OTHER_WAYS}")
            candidates = sorted({spelling[len(shared)] for spelling in remaining.values()})
            scores = self._reader.logits(shared, candidates).cpu().numpy()
            if not np.isfinite(scores.max()):
                raise HiCoreError("Its logits are not finite numbers, so its weights may be damaged. Get it again.")
            token = candidates[np.argmax(scores + temperature * generator.gumbel(size=len(scores)))]
            remaining = {choice: spelling for choice, spelling in remaining.items() if spelling[len(shared)] == token}
        return next(iter(remaining))

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)
