import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoModelForMaskedLM

from hicore_agent.llm import reader
from hicore_agent.llm.chat import Grammar
from hicore_agent.llm.download import model_folder
from hicore_agent.llm.loading import load_config, load_model
from hicore_agent.llm.local import LocalModel
from hicore_agent.llm.widening import widen
from hicore_agent.services import _version
from hicore_bench import HiCoreError
from tests.agent.llm import tiny
from tests.agent.llm.tiny import REQUEST

SLIDING = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 4, "mamba_chunk_size": 16}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
VISION = {"model_type": "pixtral", "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
ARCHITECTURES = {
    "llama": {"dtype": torch.float16, "tie_word_embeddings": True},
    "gpt2": {"dtype": torch.float32},
    "gemma2": SLIDING | {"final_logit_softcapping": 1.0},
    "cohere": {"logit_scale": 0.1},
    "granite": {"logits_scaling": 4.0},
    "phi": {},
    "mixtral": {"sliding_window": 8},
    "gpt_oss": SLIDING | {"num_local_experts": 4},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {"layer_types": ["linear_attention", "full_attention"], "linear_num_value_heads": 16},
    "gemma4_text": SLIDING
    | {"num_hidden_layers": 4, "layer_types": SLIDING["layer_types"] * 2, "num_kv_shared_layers": 2}
    | {"vocab_size_per_layer_input": 128, "hidden_size_per_layer_input": 8},
    "mamba": {},
    "falcon_h1": MAMBA | {"mamba_d_ssm": 64},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2},
    "mistral3": {"loader": AutoModelForImageTextToText, "text_config": dict(tiny.SIZES), "vision_config": VISION},
}
# These read everything anew: one has no cache, and the other's positions change once the text has 55 tokens.
UNCACHED = {"openai-gpt": {}, "phi3": {"original_max_position_embeddings": 55, "rope_parameters": LONG_ROPE}}


def plain_logits(stock, tokens):
    with torch.no_grad():
        return stock(input_ids=torch.tensor([tokens]), use_cache=False).logits[0, -1]


def edit_config(folder, **settings):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


@pytest.mark.parametrize("kind", ARCHITECTURES | UNCACHED)
def test_logits_are_those_of_a_plain_forward_pass(kind, monkeypatch):
    monkeypatch.setattr(reader, "_TOKENS_A_PASS", 24)
    settings = (ARCHITECTURES | UNCACHED)[kind]
    folder = tiny.save(kind, **settings)
    stock = settings.get("loader", AutoModelForCausalLM).from_pretrained(folder).float()
    model, candidates = load_model(folder, load_config(folder), "cpu"), list(range(3, 99, 2))
    first = torch.randint(3, 100, (70,)).tolist()
    second = first[:40] + first[5:30]
    with ThreadPoolExecutor(1) as pool:
        widen(model, pool)
        ours, passes = reader.Reader(model), []
        model.register_forward_pre_hook(lambda _, __, inputs: passes.append(inputs["input_ids"]), with_kwargs=True)
        for tokens in (first[:50], first[:51], first, first, second[:60], second, first[:60]):
            passes.clear()
            expected = plain_logits(stock, tokens)[candidates]
            torch.testing.assert_close(ours.logits(tokens, candidates), expected, atol=2e-4, rtol=0)
    assert sum(map(torch.numel, passes)) <= (60 if kind in UNCACHED else 20)


@pytest.mark.parametrize("kind", ["llama", "qwen3_5_text"])
def test_lines_are_chosen_by_their_tokens_in_the_running_text(kind):
    folder, tokenizer = tiny.save(kind, **ARCHITECTURES[kind]), tiny.tokenizer()
    assert "\nT" in "|".join(tokenizer.tokenize("Find a door.\nTake"))
    model, stock = LocalModel(folder), AutoModelForCausalLM.from_pretrained(folder).float()
    for question in tiny.LINES:
        request = replace(REQUEST, messages=(REQUEST.messages[0], replace(REQUEST.messages[1], content=question)))
        chat = [asdict(message) for message in request.messages]
        text, lines = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False), []
        while choices := request.grammar.choices(lines):
            while len(choices) > 1:
                spellings = [tokenizer.encode(f"{text}{choice}\n") for choice in choices]
                shared = spellings[0]
                while any(spelling[: len(shared)] != shared for spelling in spellings):
                    shared = shared[:-1]
                nexts = [spelling[len(shared)] for spelling in spellings]
                best = max(nexts, key=plain_logits(stock, shared).__getitem__)
                choices = [choice for choice, token in zip(choices, nexts, strict=True) if token == best]
            lines += choices
            text += f"{choices[0]}\n"
        assert model.reply(request).text == "\n".join(lines)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "tomorrow"}, "'tomorrow', is unknown to transformers"),
        ({"model_type": "t5"}, "not a decoder-only language model"),
        ({"quantization_config": {"quant_method": "gptq", "bits": 4}}, "quantised"),
        ({"quantization": {"bits": 4}}, "quantised"),
        ({"num_hidden_layers": 3}, "lack 9 of the weights"),
        ({"intermediate_size": 64}, "another shape"),
        ({"hidden_size": "wide"}, "config.json could not be loaded"),
        ({"transformers_weights": "adapter_model.bin"}, "pickled weights"),
        ({"max_position_embeddings": 16}, "its context holds 16"),
    ],
)
def test_a_model_that_cannot_plan_says_why(settings, message):
    edit_config(folder := tiny.save(), **settings)
    with pytest.raises(HiCoreError, match=f"The model in model: .*{message}"):
        LocalModel(folder).reply(REQUEST)


def test_an_encoder_is_refused_even_with_a_chat_template():
    with pytest.raises(HiCoreError, match="not a decoder-only language model"):
        LocalModel(tiny.save("bert", loader=AutoModelForMaskedLM))


def test_a_models_own_code_is_never_run():
    folder = tiny.save()
    (folder / "own.py").write_text(f"open({str(Path('ran').resolve())!r}, 'w')")
    edit_config(folder, auto_map={"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"})
    assert LocalModel(folder).reply(REQUEST).text  # transformers has the architecture too
    edit_config(folder, model_type="own")
    with pytest.raises(HiCoreError, match="code of its own"):
        LocalModel(folder)
    assert not Path("ran").exists()


def test_the_attention_kernel_that_a_config_names_is_not_needed():
    expected = LocalModel(folder := tiny.save()).reply(REQUEST)
    edit_config(folder, attn_implementation="missing")
    assert LocalModel(folder).reply(REQUEST) == expected


def test_logits_that_are_not_numbers_choose_nothing():
    file = tiny.save() / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(file).items()}
    weights["model.norm.weight"][0] = torch.nan
    save_file(weights, file)
    with pytest.raises(HiCoreError, match="not finite"):
        LocalModel(file.parent).reply(REQUEST)


def test_lines_that_a_tokenizer_spells_alike_stop_the_run():
    with pytest.raises(HiCoreError, match="can't tell the lines"):
        LocalModel(tiny.save()).reply(replace(REQUEST, grammar=Grammar(("Go 1.", "Go 2."), {}, "Done.")))


def test_a_tokenizer_with_more_tokens_than_its_model_stops_the_run():
    with pytest.raises(HiCoreError, match=r"could not answer \(IndexError"):
        LocalModel(tiny.save(vocab_size=40)).reply(REQUEST)


def test_a_template_in_the_processors_file_is_found():
    expected = LocalModel(folder := tiny.save()).reply(REQUEST)
    (folder / "chat_template.jinja").unlink()
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": tiny.TEMPLATE}))
    assert LocalModel(folder).reply(REQUEST) == expected


def test_a_folder_may_start_at_home(monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path.cwd()))
    assert tiny.save().resolve() == model_folder("~/model")
    for name in ("~/none", "./none", "model/config.json"):
        with pytest.raises(HiCoreError, match="is not a folder"):
            model_folder(name)


def test_cached_replies_outlive_neither_the_old_decoder_nor_any_of_the_models_files():
    folder = tiny.save()
    versions = [f"{folder} {[(folder / 'model.safetensors').stat().st_mtime_ns]}", _version(folder)]  # 0.3.0's first
    assert _version(folder) == versions[-1]
    for name in ("config.json", "chat_template.jinja", "tokenizer.json", "model.safetensors"):
        (folder / name).write_text("changed")
        versions.append(_version(folder))
    assert len(set(versions)) == 6
