# SPDX-License-Identifier: MIT
"""GGUF files of seeded weights, for architectures and sizes that cannot be downloaded."""

import struct
from dataclasses import dataclass

import numpy as np

F32, F16, Q8_0 = 0, 1, 8
ALIGNMENT = 32
Q8_BLOCK = np.dtype([("scale", "<f2"), ("values", "i1", 32)])


@dataclass(frozen=True)
class Shape:
    architecture: str = "llama"
    layers: int = 2
    hidden: int = 256
    intermediate: int = 512
    heads: int = 4
    kv_heads: int = 2
    head_dim: int = 64
    vocabulary: int = 333
    tied: bool = False
    yarn: bool = False
    loud_token: int | None = None
    kind: int = F16


QWEN3_06B = Shape("qwen3", 28, 1024, 3072, 16, 8, 128, 151936, tied=True, kind=Q8_0)
EXPERTS = 4


def encode(value):
    """A value's type in GGUF, and its bytes."""
    if isinstance(value, str):
        return 8, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        items = [encode(item) for item in value]
        return 9, struct.pack("<IQ", items[0][0], len(items)) + b"".join(b for _, b in items)
    if isinstance(value, np.int32):
        return 5, struct.pack("<i", value)
    return (
        (6, struct.pack("<f", value)) if isinstance(value, float) else (4, struct.pack("<I", value))
    )


def byte_size(dims, kind):
    count = int(np.prod(dims))
    return {F32: 4 * count, F16: 2 * count, Q8_0: count // 32 * Q8_BLOCK.itemsize}[kind]


def write(path, keys, tensors):
    """tensors maps a name to its dimensions, its type, and a function that makes its values."""
    header = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(keys))]
    for key, value in keys.items():
        kind, data = encode(value)
        header += [encode(key)[1], struct.pack("<I", kind), data]
    offset = 0
    for name, (dims, kind, _) in tensors.items():
        header.append(encode(name)[1])
        header.append(struct.pack(f"<I{len(dims)}QIQ", len(dims), *dims[::-1], kind, offset))
        offset += -(-byte_size(dims, kind) // ALIGNMENT) * ALIGNMENT
    with open(path, "wb") as file:
        file.write(b"".join(header))
        for _, _, make in tensors.values():
            file.write(bytes(-file.tell() % ALIGNMENT))
            file.write(make().data)
        file.write(bytes(-file.tell() % ALIGNMENT))
    return path


class Values:
    def __init__(self, kind):
        self.random, self.kind = np.random.default_rng(1), kind

    def vector(self, length, mean=1.0, spread=0.2):
        return (length,), F32, lambda: self.random.normal(mean, spread, length).astype("<f4")

    def matrix(self, *dims, gain=1.0, kind=None):
        kind = self.kind if kind is None else kind
        spread = gain / np.sqrt(dims[-1])

        def make():
            if kind != Q8_0:
                values = self.random.standard_normal(dims, np.float32) * spread
                return values.astype("<f4" if kind == F32 else "<f2")
            # Bytes are far quicker to draw than normal values, and gigabytes are needed.
            count = byte_size(dims, kind)
            raw = self.random.bit_generator.random_raw(-(-count // 8)).view(np.uint8)[:count]
            raw.view(Q8_BLOCK)["scale"] = spread / 74
            return raw

        return dims, kind, make


def layer_tensors(shape, values):
    kind, hidden, wide = shape.architecture, shape.hidden, shape.intermediate
    q, kv = shape.heads * shape.head_dim, shape.kv_heads * shape.head_dim
    weights = {"attn_norm": values.vector(hidden), "ffn_norm": values.vector(hidden)}
    weights["attn_output"] = values.matrix(hidden, q)
    biases = {}
    if kind == "phi3":
        weights["attn_qkv"] = values.matrix(q + 2 * kv, hidden)
    for name, rows in () if kind == "phi3" else (("attn_q", q), ("attn_k", kv), ("attn_v", kv)):
        weights[name] = values.matrix(rows, hidden)
        if kind == "qwen2":
            biases[f"{name}.bias"] = values.vector(rows, 0, 0.3)
    if kind in ("qwen3", "qwen3moe", "gemma3"):
        weights |= {f"attn_{name}_norm": values.vector(shape.head_dim) for name in "qk"}
    if kind == "gemma3":
        weights |= {f"post_{name}_norm": values.vector(hidden) for name in ("attention", "ffw")}

    if kind == "qwen3moe":
        weights["ffn_gate_inp"] = values.matrix(EXPERTS, hidden, gain=8, kind=F32)
        weights |= {f"ffn_{n}_exps": values.matrix(EXPERTS, wide, hidden) for n in ("gate", "up")}
        weights["ffn_down_exps"] = values.matrix(EXPERTS, hidden, wide)
    else:
        weights["ffn_up"] = values.matrix(2 * wide if kind == "phi3" else wide, hidden)
        weights["ffn_down"] = values.matrix(hidden, wide)
        if kind != "phi3":
            weights["ffn_gate"] = values.matrix(wide, hidden)
    return {f"{name}.weight": tensor for name, tensor in weights.items()} | biases


def model_keys(shape):
    own = {
        "context_length": 4096,
        "block_count": shape.layers,
        "embedding_length": shape.hidden,
        "feed_forward_length": shape.intermediate,
        "attention.head_count": shape.heads,
        "attention.head_count_kv": shape.kv_heads,
        "attention.key_length": shape.head_dim,
        "attention.value_length": shape.head_dim,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "rope.freq_base": 10000.0,
    }
    if shape.yarn:
        own |= {"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0}
        own["rope.scaling.original_context_length"] = 1024
    if shape.architecture == "gemma3":
        own["attention.sliding_window"] = 16
    if shape.architecture == "qwen3moe":
        own |= {"expert_count": EXPERTS, "expert_used_count": 2}
        own["expert_feed_forward_length"] = shape.intermediate
    words = [f"\u2581w{index}" for index in range(3, shape.vocabulary)]
    return {f"{shape.architecture}.{key}": value for key, value in own.items()} | {
        "general.architecture": shape.architecture,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": ["<unk>", "<s>", "</s>", *words],
        "tokenizer.ggml.token_type": [np.int32(kind) for kind in [2, 3, 3] + [1] * len(words)],
    }


def write_model(path, shape):
    values = Values(shape.kind)
    table = (shape.vocabulary, shape.hidden)
    tensors = {
        "token_embd.weight": values.matrix(*table, gain=1 if shape.tied else shape.hidden**0.5),
        "output_norm.weight": values.vector(shape.hidden),
    }
    if shape.loud_token is not None:
        embedding = tensors["token_embd.weight"][2]().astype("<f4")
        embedding[shape.loud_token] *= 1e9
        tensors["token_embd.weight"] = table, F32, lambda: embedding
    if not shape.tied:
        tensors["output.weight"] = values.matrix(*table)
    if shape.architecture == "llama":
        # Llama 3's scaling: slow pairs turn up to eight times as slowly.
        factors = np.clip(np.linspace(-4, 14, shape.head_dim // 2), 1, 8).astype("<f4")
        tensors["rope_freqs.weight"] = factors.shape, F32, lambda: factors
    for layer in range(shape.layers):
        tensors |= {f"blk.{layer}.{n}": t for n, t in layer_tensors(shape, values).items()}
    return write(path, model_keys(shape), tensors)


def write_lora(path, shape):
    values = Values(F16)
    keys = {"general.architecture": shape.architecture, "general.type": "adapter"}
    keys |= {"adapter.type": "lora", "adapter.lora.alpha": 8.0}
    name = "blk.0.ffn_down.weight.lora_"
    a, b = values.matrix(8, shape.intermediate), values.matrix(shape.hidden, 8)
    return write(path, keys, {name + "a": a, name + "b": b})
