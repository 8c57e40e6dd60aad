import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from hicore_agent.llm import download
from hicore_agent.llm.chat import Grammar, Message, Request
from hicore_agent.llm.local import LocalModel
from hicore_agent.llm.prefix_cache import PrefixCache
from hicore_agent.llm.widening import widen
from hicore_agent.planning import prompt
from hicore_bench import HiCoreError, describe
from tests.support import SMALL_MODEL, needs_gpu

REPORT = describe("Task2", 10)
REQUEST = Request(prompt.conversation(REPORT, [], None), prompt.grammar(REPORT, None))


@pytest.fixture(scope="module")
def folder():
    return download.model_folder(SMALL_MODEL)


@pytest.fixture(scope="module")
def model(folder):
    return LocalModel(folder)


@pytest.mark.parametrize(("country", "capital"), [("France", "Paris"), ("Japan", "Tokyo")])
def test_the_model_and_not_the_grammar_decides(model, country, capital):
    openings = tuple(f"The capital of {country} is {city}." for city in ("Rome", "Paris", "Tokyo", "Cairo"))
    request = Request((Message("user", f"What is the capital of {country}?"),), Grammar(openings, {}, "Done."))
    assert model.reply(request).text == f"The capital of {country} is {capital}.\nDone."


def test_each_choice_is_the_one_that_stock_float32_transformers_makes(folder, model):
    model.reply(REQUEST)  # so that the reply below starts from remembered keys and values
    lines = model.reply(REQUEST).text.splitlines()
    tokenizer, stock = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder).float()
    chat = [asdict(message) for message in REQUEST.messages]
    start = tokenizer.encode(tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))
    spellings = [tokenizer.encode(line + "\n") for line in lines]
    written = [token for spelling in spellings for token in spelling]
    with torch.no_grad():
        logits = iter(stock(torch.tensor([start + written])).logits[0, len(start) - 1 :])
    decisions = 0
    for number, spelling in enumerate(spellings):
        allowed = [tokenizer.encode(choice + "\n") for choice in REQUEST.grammar.choices(lines[:number])]
        for depth, token in enumerate(spelling):
            candidates = {other[depth] for other in allowed if other[:depth] == spelling[:depth]}
            assert token == max(candidates, key=next(logits).__getitem__)
            decisions += len(candidates) > 1
    assert decisions >= 2


@pytest.mark.parametrize("tokens", [1, 2, 7, 65])
@pytest.mark.parametrize(
    ("dtype", "shape"), [(torch.bfloat16, (2052, 38)), (torch.bfloat16, (6, 5)), (torch.float16, (8, 38))]
)
def test_widened_layers_give_the_float32_product(tokens, dtype, shape):
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(*shape[::-1], dtype=dtype), torch.randn(1, tokens, shape[1])
    expected = torch.nn.functional.linear(inputs, linear.weight.float(), linear.bias.float())
    with ThreadPoolExecutor(2) as pool:
        widen(linear, pool)
        torch.testing.assert_close(linear(inputs), expected)
    assert linear.weight.stored.dtype == dtype


def test_a_change_to_a_widened_weight_lasts():
    linear = torch.nn.Linear(2, 4, bias=False, dtype=torch.bfloat16)
    torch.nn.init.ones_(linear.weight)
    with ThreadPoolExecutor(1) as pool:
        widen(linear, pool)
        linear.weight.div_(4)  # as RWKV does before its first pass
        assert linear(torch.ones(2)).tolist() == [0.5] * 4


@needs_gpu
def test_the_gpu_gives_the_same_replies(folder, model):
    on_gpu = LocalModel(folder, "cuda")
    assert on_gpu.reply(REQUEST) == on_gpu.reply(REQUEST) == model.reply(REQUEST)


def test_rounding_in_a_trained_model_does_not_cost_it_its_cache(model):
    assert isinstance(model._reader._prefixes, PrefixCache)


def test_sampling_follows_its_seed(model):
    first, again, *others = (model.reply(replace(REQUEST, temperature=5, seed=seed)).text for seed in (0, 0, 1, 2))
    assert first == again
    assert len({first, *others}) > 1


def test_the_prefix_cache_keeps_the_start_of_recent_text_within_its_size():
    prefixes = PrefixCache(DynamicCache([(torch.zeros(1, 1, 1, 1),) * 2]), max_bytes=3 * 2 * 16 * 2)  # three blocks

    def remember(tokens):
        reading, states = prefixes.recall([]), torch.tensor(tokens, dtype=torch.float32).reshape(1, 1, -1, 1)
        reading.cache.update(states, -states, 0)
        prefixes.remember(replace(reading, tokens=tokens))

    first, second = list(range(64)), [*range(16), *range(100, 116)]
    remember(first)
    assert prefixes.recall([*first, 0]).tokens == first[:48]
    remember(second)
    assert prefixes.recall([*first, 0]).tokens == first[:32]
    (layer,) = prefixes.recall([*second, 0]).cache.layers
    assert layer.keys.ravel().tolist() == (-layer.values).ravel().tolist() == second


def test_a_download_is_announced_with_its_size(monkeypatch, capsys):
    real = download.snapshot_download
    monkeypatch.setattr(download, "snapshot_download", lambda *a, **k: real(*a, **k, cache_dir=Path("empty").resolve()))
    name = "sentence-transformers/all-MiniLM-L6-v2"
    assert (download.model_folder(name) / "model.safetensors").is_file()
    assert f"Downloading {name} (92 MB)" in capsys.readouterr().err
    download.model_folder(name)
    assert "Downloading" not in capsys.readouterr().err


def test_a_model_that_cannot_be_had_says_what_to_do():
    with pytest.raises(HiCoreError, match="Check its name and the network"):
        download.model_folder("not a/valid/name")


def test_a_folder_with_pickled_weights_is_not_loaded():
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "pytorch_model.bin"):
        Path(name).touch()
    with pytest.raises(HiCoreError, match="other formats are not loaded"):
        download.model_folder(".")


def test_a_model_that_cannot_chat_is_refused():
    with pytest.raises(HiCoreError, match="no chat template"):
        LocalModel(download.model_folder("sentence-transformers/all-MiniLM-L6-v2"))


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_model_file_is_named(folder, name):
    shutil.copytree(folder, "model")
    os.truncate(Path("model", name), 100_000)
    with pytest.raises(HiCoreError, match=f"{name} is damaged.*hf download"):
        download.model_folder("model")
