# SPDX-License-Identifier: MIT
"""get_model.py NAME[:TYPE] CACHE: print the path of a GGUF file for a Hugging Face model.

A repository's own GGUF file is taken if it has one, of type TYPE or else Q8_0. Otherwise its
safetensors are converted into CACHE, as F16.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf  # type: ignore[import-not-found, unused-ignore]
import huggingface_hub as hub  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}
ELSEWHERE = "name a repository of GGUF files, or use llama.cpp's convert_hf_to_gguf.py"


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """NumPy has no bfloat16, so the safetensors package cannot read these files without torch."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int(data[:8].view("<u8")[0])
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name == "__metadata__":
            continue
        raw = data[start:][slice(*entry["data_offsets"])]
        if entry["dtype"] == "BF16":
            values = (raw.view("<u2").astype(np.uint32) << 16).view(np.float32)
        elif entry["dtype"] in ("F16", "F32"):
            values = raw.view("<f2" if entry["dtype"] == "F16" else "<f4").astype(np.float32)
        else:
            raise ValueError(f"{name} is of type {entry['dtype']}; {ELSEWHERE}")
        yield name, values.reshape(entry["shape"])


def pre_tokenizer(folder: Path, model_type: str) -> str:
    """llama.cpp knows each way of splitting text by a name."""
    if model_type != "llama":
        return "qwen2"
    steps = (read_json(folder / "tokenizer.json")["pre_tokenizer"] or {}).get("pretokenizers", [])
    if [step["type"] for step in steps] != ["Digits", "ByteLevel"]:
        raise ValueError(f"its tokenizer is not SmolLM's; {ELSEWHERE}")
    return "smollm"


def add_tokenizer(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer(folder, config["model_type"]))
    tokenizer = read_json(folder / "tokenizer.json")
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def add_shape(writer: Any, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    head_dim = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_dim)
    writer.add_value_length(head_dim)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)


def convert(folder: Path, name: str, output: Path) -> None:
    config = read_json(folder / "config.json")
    kind = config["model_type"]
    partial = output.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, kind, use_temp_file=True)
    writer.add_name(name)
    add_shape(writer, config)
    add_tokenizer(writer, folder, config)

    names = gguf.get_tensor_name_map(ARCHITECTURES[kind], config["num_hidden_layers"])
    turned = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for path in sorted(folder.glob("*.safetensors")):
        for key, values in tensors(path):
            # Llama's GGUF files turn neighbours, where its checkpoints turn halves.
            if kind == "llama" and (heads := turned.get(key.split(".")[-2])):
                halves = values.reshape(heads, 2, -1, *values.shape[1:])
                values = halves.swapaxes(1, 2).reshape(values.shape)
            if not (ours := names.get_name(key, try_suffixes=(".weight", ".bias"))):
                raise ValueError(f"it has an unknown tensor, {key}; {ELSEWHERE}")
            writer.add_tensor(ours, values.astype(np.float16) if values.ndim > 1 else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(output)


def download_gguf(name: str, files: list[str], kind: str) -> Path:
    pattern = re.compile(rf"[-._]{re.escape(kind)}(-\d+-of-\d+)?\.gguf$", re.I)
    parts = sorted(file for file in files if pattern.search(file) and "mmproj" not in file)
    if not parts:
        raise ValueError(f"it has no {kind} file; add :TYPE for one of {', '.join(files)}")
    return [Path(hub.hf_hub_download(name, part)) for part in parts][0]


def get(name: str, kind: str, cache: Path) -> Path:
    output = cache / f"{name.replace('/', '--')}-F16.gguf"
    if output.exists() and not kind:
        return output
    files = [file.rfilename for file in hub.model_info(name).siblings or []]
    if ready := [file for file in files if file.endswith(".gguf")]:
        return download_gguf(name, ready, kind or "Q8_0")
    if kind:
        raise ValueError(f"it has no GGUF files, so leave out :{kind}")

    config = read_json(Path(hub.hf_hub_download(name, "config.json")))
    if config.get("model_type") not in ARCHITECTURES or config.get("rope_scaling"):
        raise ValueError(f"only SmolLM2, Qwen2 and Qwen3 are converted here; {ELSEWHERE}")
    folder = hub.snapshot_download(name, allow_patterns=["*.json", "*.jinja", "*.safetensors"])
    print(f"Converting {name} to {output}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    convert(Path(folder), name, output)
    return output


def main() -> None:
    name, _, kind = sys.argv[1].partition(":")
    try:
        print(get(name, kind, Path(sys.argv[2])))
    except (OSError, ValueError, hub.errors.HfHubHTTPError) as error:
        sys.exit(f"cannot get {name}: {error}")
    except KeyError as error:
        sys.exit(f"cannot get {name}: its files lack {error}; {ELSEWHERE}")


if __name__ == "__main__":
    main()
