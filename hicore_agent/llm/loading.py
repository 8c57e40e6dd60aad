"""A folder's tokenizer and model, or the reason why they can't plan. None of the folder's code is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

from hicore_bench.support.errors import HiCoreError, one_line
from hicore_bench.support.files import read_json

OTHER_WAYS = "Choose another model, or put this one on a server and use --llm openai:MODEL."
_OWN_CODE = f"It needs code of its own, which HiCore never runs. {OTHER_WAYS}"


@contextmanager
def explaining(failure: str) -> Iterator[None]:
    """Hundreds of architectures and templates raise errors of every type, and the user's remedy is the same for all."""
    try:
        yield
    except HiCoreError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):  # transformers' advice, which our users can't follow
            raise HiCoreError(_OWN_CODE) from None
        cause = one_line(str(error).strip().partition("\n")[0])[:300]
        raise HiCoreError(f"{failure} ({type(error).__name__}: {cause}). {OTHER_WAYS}") from error


def load_config(folder: Path) -> Any:
    settings = read_json(folder / "config.json", dict)
    kind = str(settings.get("model_type"))
    if kind not in transformers.CONFIG_MAPPING:
        if "auto_map" in settings:
            raise HiCoreError(_OWN_CODE)
        raise HiCoreError(
            f"Its architecture, {kind!r}, is unknown to transformers {transformers.__version__}, "
            f"though a later version may have it. {OTHER_WAYS}"
        )
    if str(settings.get("transformers_weights")).endswith(".bin"):  # it overrides `use_safetensors`
        raise HiCoreError(f"Its config.json names pickled weights, which HiCore never loads. {OTHER_WAYS}")
    with explaining("Its config.json could not be loaded"):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    parts = (config, config.get_text_config(decoder=True))
    if any(getattr(part, key, None) for part in parts for key in ("quantization_config", "quantization")):
        raise HiCoreError(f"Its weights are quantised, and HiCore reads only 16-bit and 32-bit ones. {OTHER_WAYS}")
    return config


def load_tokenizer(folder: Path) -> Any:
    with explaining("Its tokenizer could not be loaded"):
        tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    processors_template = folder / "chat_template.json"  # where older multimodal models keep it
    if not getattr(tokenizer, "chat_template", None) and processors_template.exists():
        tokenizer.chat_template = read_json(processors_template, dict).get("chat_template")
    if not getattr(tokenizer, "chat_template", None):
        raise HiCoreError("It has no chat template. Choose an instruction-tuned model.")
    return tokenizer


def load_model(folder: Path, config: Any, device: str) -> Any:
    with explaining("Its weights could not be loaded"):
        model, report = _loader(config).from_pretrained(
            folder,
            dtype="auto",
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation=None,  # the default, since a config may name a kernel to download
            experts_implementation="eager",  # it takes one expert at a time, so only those in use are widened
            ignore_mismatched_sizes=True,  # so that the report names them
            output_loading_info=True,
        )
        # Transformers fills these with random numbers, and only warns.
        if unfilled := sorted({*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}):
            raise HiCoreError(
                f"Its files lack {len(unfilled)} of the weights that its config.json describes, such as {unfilled[0]}, "
                "or have them in another shape. Use a whole checkpoint of a chat model."
            )
        return model.to(device)


def _loader(config: Any) -> Any:
    # Transformers would load an encoder such as BERT as a causal model too.
    is_encoder = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
    if not is_encoder and not config.is_encoder_decoder:
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return AutoModelForCausalLM
        if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return AutoModelForImageTextToText
    raise HiCoreError(f"Its architecture, {config.model_type!r}, is not a decoder-only language model. {OTHER_WAYS}")
