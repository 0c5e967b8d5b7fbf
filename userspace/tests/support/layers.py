# SPDX-License-Identifier: MIT
"""Made-up Hugging Face folders, and a float64 reference that shares nothing with salvo's."""

import json
from dataclasses import dataclass

import numpy as np

BOUND_ERROR = 4e-3
BOUND_COSINE = 0.99999


def config(model_type, hidden, heads, kv_heads, head_dim, **settings):
    return {
        "model_type": model_type,
        "num_hidden_layers": 1,
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "head_dim": head_dim,
        "rms_norm_eps": 1e-6,
        "rope_theta": 1e6,
    } | settings


QWEN3 = config("qwen3", 1024, 16, 8, 128)
SMOLLM2 = config("llama", 576, 9, 3, 64, rms_norm_eps=1e-5, rope_theta=1e5)
TINY = config("llama", 128, 2, 1, 64, intermediate_size=96)
LLAMA3_SCALING = {
    "rope_type": "llama3",
    "factor": 32.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}
FUSED = {
    "self_attn.qkv_proj.weight": [f"self_attn.{name}_proj.weight" for name in "qkv"],
    "mlp.gate_up_proj.weight": ["mlp.gate_proj.weight", "mlp.up_proj.weight"],
}


def rotation(settings, length):
    """Each turned pair's angle a position, and the factor on it, in a sequence of that length."""
    size = int(settings["head_dim"] * settings.get("partial_rotary_factor", 1))
    theta, scaling = settings["rope_theta"], settings.get("rope_scaling") or {}
    pairs, factor = np.arange(size // 2), scaling.get("factor", 1)
    plain = theta ** (-2 * pairs / size)
    original = scaling.get("original_max_position_embeddings")
    match scaling.get("rope_type"):
        case "llama3":
            limits = [scaling["low_freq_factor"], scaling["high_freq_factor"]]
            return plain * np.interp(original * plain / (2 * np.pi), limits, [1 / factor, 1]), 1
        case "yarn":
            fast, slow = (size / 2 * np.emath.logn(theta, original / n / np.pi) for n in (64, 2))
            ends = [max(np.floor(fast), 0), np.ceil(slow)]
            return plain * np.interp(pairs, ends, [1, 1 / factor]), 1 + np.log(factor) / 10
        case "dynamic":
            stretch = max(length / settings["max_position_embeddings"], 1)
            return plain * (factor * stretch - factor + 1) ** (-pairs / (size / 2 - 1)), 1
        case "longrope":
            original = settings["original_max_position_embeddings"]
            growth = np.emath.logn(original, settings["max_position_embeddings"] / original)
            divisors = scaling["long_factor" if length > original else "short_factor"]
            return plain / divisors, np.sqrt(1 + growth)
    return plain / factor, 1


def to_bf16(values):
    """The upper halves of float32 values."""
    return (values.astype("<f4").view("<u4") >> 16).astype("<u2")


def safetensors_bytes(tensors, dtype="BF16", edit=lambda header: None):
    convert = {"BF16": to_bf16, "F16": lambda t: t.astype("<f2"), "F32": lambda t: t.astype("<f4")}
    header, blobs, end = {"__metadata__": {"format": "pt"}}, [], 0
    for name, tensor in tensors.items():
        blobs.append(convert[dtype](tensor).tobytes())
        start, end = end, end + len(blobs[-1])
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": [start, end]}
    edit(header)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + b"".join(blobs)


@dataclass
class Layer:
    config: dict
    weights: dict

    def tensors(self, prefix="model.layers.0."):
        weights = dict(self.weights)
        for fused, parts in FUSED.items() if self.config["model_type"] == "phi3" else ():
            if parts[0] in weights:
                weights[fused] = np.vstack([weights.pop(part) for part in parts])
        return {prefix + name: tensor for name, tensor in weights.items()}

    def save(self, folder, dtype="BF16"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text(json.dumps(self.config, indent=2))
        (folder / "model.safetensors").write_bytes(safetensors_bytes(self.tensors(), dtype))
        return folder

    def norm(self, x, name):
        mean_square = np.mean(x * x, axis=-1, keepdims=True)
        gain = self.weights[f"{name}.weight"]
        return x / np.sqrt(mean_square + self.config["rms_norm_eps"]) * gain

    def project(self, x, name):
        return x @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", 0)

    def attention_front(self, x, position):
        normed = self.norm(x.astype(np.float64), "input_layernorm")
        angles, factor = rotation(self.config, position + len(x))
        turn = factor * np.exp(1j * np.outer(position + np.arange(len(x)), angles))[:, None]
        results = {}
        for name in "qkv":
            heads = self.project(normed, f"self_attn.{name}_proj")
            heads = heads.reshape(len(x), -1, self.config["head_dim"])
            if f"self_attn.{name}_norm.weight" in self.weights:
                heads = self.norm(heads, f"self_attn.{name}_norm")
            if name != "v":
                low, high, rest = np.split(heads, [len(angles), 2 * len(angles)], axis=-1)
                turned = (low + 1j * high) * turn
                heads = np.concatenate([turned.real, turned.imag, rest], axis=-1)
            results[name] = heads
        return results

    def feed_forward(self, x, attention):
        residual = x + self.project(attention.astype(np.float64), "self_attn.o_proj")
        normed = self.norm(residual, "post_attention_layernorm")
        gate = self.project(normed, "mlp.gate_proj")
        product = gate / (1 + np.exp(-gate)) * self.project(normed, "mlp.up_proj")
        return {"y": residual + self.project(product, "mlp.down_proj")}


def make_layer(settings, seed=0, heavy_tails=False):
    """Weights that bf16, fp16 and fp32 all hold exactly. Heavy tails come with extreme gains."""
    random = np.random.default_rng(seed)
    hidden, head_dim = settings["hidden_size"], settings["head_dim"]
    q, kv = (settings[f"num_{kind}_heads"] * head_dim for kind in ("attention", "key_value"))
    weights = {"input_layernorm.weight": random.normal(1, 0.25, hidden)}

    def projection(name, rows, columns, bias):
        shape = (rows, columns)
        values = random.standard_t(3, shape) if heavy_tails else random.standard_normal(shape)
        weights[f"{name}.weight"] = values / np.sqrt(columns)
        if bias:
            weights[f"{name}.bias"] = random.normal(0, 1, rows)

    bias = settings.get("attention_bias")
    qkv_bias = bias or settings["model_type"] == "qwen2"
    for name, rows in zip("qkv", (q, kv, kv), strict=True):
        projection(f"self_attn.{name}_proj", rows, hidden, qkv_bias)
    if settings["model_type"] == "qwen3":
        for name in "qk":
            weights[f"self_attn.{name}_norm.weight"] = random.normal(1, 0.25, head_dim)
        if heavy_tails:
            weights["self_attn.k_norm.weight"][5] = 96
    if heavy_tails:
        weights["input_layernorm.weight"][OUTLIER_CHANNEL] = 0.005
    if wide := settings.get("intermediate_size"):
        weights["post_attention_layernorm.weight"] = random.normal(1, 0.25, hidden)
        projection("self_attn.o_proj", hidden, q, bias)
        projection("mlp.gate_proj", wide, hidden, settings.get("mlp_bias"))
        projection("mlp.up_proj", wide, hidden, settings.get("mlp_bias"))
        projection("mlp.down_proj", hidden, wide, settings.get("mlp_bias"))

    def exact(values):
        bits = to_bf16(values.astype(np.float16)).astype("<u4") << 16
        return bits.view("<f4").astype(np.float64)

    return Layer(settings, {name: exact(values) for name, values in weights.items()})


OUTLIER_CHANNEL = 35
ROW_CLASSES = ("ordinary", "tiny", "subnormal", "outlier", "single", "equal", "huge", "zero")


def make_row(random, kind, width):
    def between(low, high):
        return np.exp(random.uniform(np.log(low), np.log(high)))

    normal = random.standard_normal(width)
    row = np.zeros(width)
    match kind:
        case "ordinary":
            row = normal * between(0.01, 400)
        case "tiny":
            row = normal * between(1e-4, 0.01)
        case "subnormal":
            row = normal * between(1e-6, 1e-4)
        case "outlier":
            row = normal * between(0.01, 30)
            row[OUTLIER_CHANNEL] = np.sign(normal[0]) * between(8000, 65504)
        case "single":
            row[random.integers(width)] = np.sign(normal[0]) * between(0.001, 65504)
        case "equal":
            row = np.sign(normal) * between(0.001, 8000)
        case "huge":
            row = normal * between(400, 8000)
    return row


def make_rows(tokens, width, first_class=0, classes=ROW_CLASSES):
    """Rows that take the classes in turn."""
    random = np.random.default_rng([tokens, first_class])
    kinds = (classes[(first_class + token) % len(classes)] for token in range(tokens))
    return np.array([make_row(random, kind, width) for kind in kinds], np.float16)


def row_errors(got, want, residual=0):
    """Each row's error and cosine. A row that should be zero must be exactly that."""
    assert got.shape == want.shape
    got, want = (rows.reshape(len(rows), -1).astype(np.float64) for rows in (got, want))
    zero = ~want.any(axis=1)
    assert not got[zero].any()
    got[zero] = want[zero] = 1
    lengths = np.linalg.norm(got, axis=1) * np.linalg.norm(want, axis=1)
    largest = np.maximum(np.abs(want), np.abs(residual)).max(axis=1)
    return np.abs(got - want).max(axis=1) / largest, (got * want).sum(axis=1) / lengths


def check_outputs(folder, wanted):
    """Assert the bound on the files that salvo run wrote; return the worst error and cosine."""
    found = [row_errors(np.load(folder / f"{name}.npy"), want) for name, want in wanted.items()]
    errors, cosines = np.array(found).transpose(1, 0, 2)
    assert errors.max() <= BOUND_ERROR, f"{folder}: token {errors.max(axis=0).argmax()}"
    assert cosines.min() >= BOUND_COSINE, folder
    return errors.max(), cosines.min()
