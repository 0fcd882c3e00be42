"""A real chat model small enough for CI, as the GGUF file that llama.cpp loads.

conda-forge's llama.cpp has no converter, and the upstream one needs PyTorch.
"""

import json
import os
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
_QUANTISED = gguf.GGMLQuantizationType.Q8_0


def gguf_file(cache):
    """Download and convert the model, unless the cache folder has it already."""
    target = cache / f"{NAME.partition('/')[2]}-{_QUANTISED.name}.gguf"
    if not target.exists():
        wanted = ["config.json", "tokenizer.json", "model.safetensors"]
        source = Path(snapshot_download(NAME, allow_patterns=wanted, cache_dir=cache / "hub"))
        partial = target.with_suffix(f".{os.getpid()}.partial")
        _convert(source, partial)
        partial.replace(target)
    return target


def _convert(source, target):
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    _add_architecture(writer, config)
    _add_tokenizer(writer, config, json.loads((source / "tokenizer.json").read_bytes()))
    _add_weights(writer, config, source / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_architecture(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, config, tokenizer):
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    markers = {added["content"] for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in markers else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)  # the chat template writes it


def _add_weights(writer, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for source_name, weights in _read_safetensors(path):
        if heads := rotary_heads.get(source_name.split(".")[-2]):
            weights = _interleave_halves(weights, heads)
        name = names.get_name(source_name, try_suffixes=[".weight"])
        if weights.ndim == 2:
            writer.add_tensor(name, gguf.quantize(weights, _QUANTISED), raw_dtype=_QUANTISED)
        else:
            writer.add_tensor(name, weights)  # llama.cpp wants the norms as float32


def _read_safetensors(path):
    """Each tensor's name and float32 values. The file is a length, a JSON index of that length, then the data."""
    with path.open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        index.pop("__metadata__", None)
        data_start = file.tell()
        for name, entry in index.items():
            if entry["dtype"] != "BF16":
                raise ValueError(f"{name} is {entry['dtype']}; only BF16 is converted")
            start, end = entry["data_offsets"]
            file.seek(data_start + start)
            # numpy has no bfloat16, which is the upper half of a float32.
            upper_halves = np.frombuffer(file.read(end - start), dtype="<u2")
            yield name, np.left_shift(upper_halves, 16, dtype=np.uint32).view(np.float32).reshape(entry["shape"])


def _interleave_halves(weights, heads):
    """Transformers rotates a head's row i with row i + half; llama.cpp rotates neighbouring rows."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1)
    return weights[rows.transpose(0, 2, 1).ravel()]
