"""From the format in which OpenAI publishes Whisper to CTranslate2's. Its own converter would need PyTorch."""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

WEIGHTS = "model.safetensors"
_COPIED = ("tokenizer.json", "preprocessor_config.json")
FILES = (WEIGHTS, "config.json", "generation_config.json", *_COPIED)
_TIMESTAMP_SECONDS = 0.02


def convert(source: Path, target: Path) -> None:
    shape, decoding = (json.loads((source / name).read_bytes()) for name in ("config.json", "generation_config.json"))
    sizes = [shape[f"{half}_{size}"] for half in ("encoder", "decoder") for size in ("layers", "attention_heads")]
    spec = WhisperSpec(*sizes)
    _fill(spec, load_file(source / WEIGHTS))
    spec.register_vocabulary(_vocabulary(source, shape["vocab_size"]))
    spec.config.suppress_ids = decoding.get("suppress_tokens", [])
    spec.config.suppress_ids_begin = decoding.get("begin_suppress_tokens", [])
    spec.config.lang_ids = sorted(decoding.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in _COPIED:
        shutil.copyfile(source / name, target / name)


def _fill(spec: Any, tensors: Mapping[str, Any]) -> None:
    def tensor(name: str) -> Any:
        return tensors[f"model.{name}"].astype("float32")

    def bias(name: str) -> Any:
        return numpy.zeros(len(tensor(f"{name}.weight")), "float32") if "k_proj" in name else tensor(f"{name}.bias")

    spec.decoder.embeddings.weight = spec.decoder.projection.weight = tensor("decoder.embed_tokens.weight")
    for half in ("encoder", "decoder"):
        getattr(spec, half).position_encodings.encodings = tensor(f"{half}.embed_positions.weight")
    for part, *names in _parts(spec):
        scale, shift = ("gamma", "beta") if names[0].endswith("layer_norm") else ("weight", "bias")
        setattr(part, scale, numpy.concatenate([tensor(f"{name}.weight") for name in names]))
        setattr(part, shift, numpy.concatenate([bias(name) for name in names]))


def _parts(spec: Any) -> Iterator[tuple[Any, ...]]:
    """Each part that has a weight and a bias, then the names of what is stacked to make it."""
    yield spec.encoder.conv1, "encoder.conv1"
    yield spec.encoder.conv2, "encoder.conv2"
    for half in ("encoder", "decoder"):
        yield getattr(spec, half).layer_norm, f"{half}.layer_norm"
        for number, layer in enumerate(getattr(spec, half).layer):
            at = f"{half}.layers.{number}"
            attentions = [(layer.self_attention, f"{at}.self_attn", [["q", "k", "v"], ["out"]])]
            if half == "decoder":
                attentions.append((layer.attention, f"{at}.encoder_attn", [["q"], ["k", "v"], ["out"]]))
            for attention, name, stacks in attentions:
                yield attention.layer_norm, f"{name}_layer_norm"
                for linear, stack in zip(attention.linear, stacks, strict=True):
                    yield linear, *(f"{name}.{each}_proj" for each in stack)
            yield layer.ffn.layer_norm, f"{at}.final_layer_norm"
            yield layer.ffn.linear_0, f"{at}.fc1"
            yield layer.ffn.linear_1, f"{at}.fc2"


def _vocabulary(source: Path, size: int) -> list[str]:
    """It ends with the timestamps, which some tokenizers leave out."""
    numbers = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    tokens = sorted(numbers, key=lambda token: numbers[token])[:size]
    return tokens + [f"<|{step * _TIMESTAMP_SECONDS:.2f}|>" for step in range(size - len(tokens))]
