"""Downloads a Llama-type model from Hugging Face, and writes it as 8-bit GGUF for llama.cpp.

Usage: to_gguf.py REPOSITORY OUT.gguf
"""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download


def describe(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any], chat_template: str) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Those of a safetensors file in bfloat16, which numpy lacks, as 32-bit floats."""
    raw = np.memmap(path, mode="r")
    start = 8 + struct.unpack("<Q", raw[:8])[0]
    for name, tensor in json.loads(bytes(raw[8:start])).items():
        if name != "__metadata__":
            first, end = tensor["data_offsets"]
            halves = raw[start + first : start + end].view(np.uint16)
            yield name, np.array((halves.astype(np.uint32) << 16).view(np.float32)).reshape(tensor["shape"])


def main(repository: str, out: str) -> None:
    def download(name: str) -> Path:
        return Path(hf_hub_download(repository, name, local_dir=Path(out).parent / "download"))

    config, tokenizer, chat = (
        json.loads(download(name).read_bytes()) for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    writer = gguf.GGUFWriter(out, "llama")
    describe(writer, config, tokenizer, chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, values in tensors(download("model.safetensors")):
        # Hugging Face and llama.cpp order the rotary pairs differently.
        if heads := rotary_heads.get(name.split(".")[-2]):
            values = values.reshape(heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        own_name, q8 = names.get_name(name, try_suffixes=(".weight",)), gguf.GGMLQuantizationType.Q8_0
        if values.ndim == 2:
            writer.add_tensor(own_name, gguf.quants.quantize(values, q8), raw_dtype=q8)
        else:
            writer.add_tensor(own_name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
