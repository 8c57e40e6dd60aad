"""Tiny chat models with random weights, saved as a user's would be."""

from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from hicore_agent.llm.chat import Grammar, Message, Request

TURNS = "{% for m in messages %}<{{ m.role }}>\n{{ m.content }}<end>{% endfor %}"
TEMPLATE = TURNS + "{% if add_generation_prompt %}<assistant>\n{% endif %}"
SIZES = {
    "vocab_size": 128,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.2,  # large enough for the context to matter
    "pad_token_id": 0,
}
LINES = [f"Take the {colour} key." for colour in ("red", "blue", "grey")] + ["Open the red door.", "Find a door."]
REQUEST = Request(
    (Message("system", "Plan well."), Message("user", "Where is the key?")),
    Grammar(("Go north.", "Look around."), {line: f"Goal: {line}" for line in LINES}, "Take the last step."),
)


def tokenizer(template=TEMPLATE):
    """Like SentencePiece it adds a leading space, and some of its tokens span a line break."""
    pieces = Tokenizer(models.BPE(unk_token="<unk>"))
    pieces.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    texts = [f"{one}\n{other}" for one in LINES for other in LINES] + ["Go north. Look around. <user> Plan well? Where"]
    texts += ["\nT"] * 500
    trainer = trainers.BpeTrainer(vocab_size=80, special_tokens=["<unk>"], max_token_length=4, show_progress=False)
    pieces.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=pieces, chat_template=template)


def save(kind="llama", dtype=torch.bfloat16, loader=AutoModelForCausalLM, **settings):
    torch.manual_seed(0)
    model = loader.from_config(AutoConfig.for_model(kind, **SIZES | settings))
    for name, parameter in model.named_parameters():
        if name.endswith("head.bias"):
            torch.nn.init.normal_(parameter)
    model.to(dtype).save_pretrained("model")
    tokenizer().save_pretrained("model")
    return Path("model")
