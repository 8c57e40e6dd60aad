"""Sentence embeddings of reports."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer


class Embedder:
    def __init__(self, folder: Path) -> None:
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        self._model = AutoModel.from_pretrained(folder, use_safetensors=True)

    @torch.no_grad()
    def embed(self, text: str) -> np.ndarray:
        """The mean of the token vectors at unit length, which is how the model was trained."""
        hidden = self._model(**self._tokenizer(text, truncation=True, return_tensors="pt")).last_hidden_state
        return torch.nn.functional.normalize(hidden[0].mean(dim=0), dim=0).numpy()
