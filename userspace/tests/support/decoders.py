# SPDX-License-Identifier: MIT
"""Made-up whole models, and their logits in float64."""

import json
from dataclasses import dataclass

import numpy as np
from layers import Layer, config, make_layer, safetensors_bytes

BOUND_KL = 2e-4
BOUND_KL_AS_INT8 = 3e-4
QUERY_BLOCK = 512


def log_softmax(rows):
    rows = rows - rows.max(axis=-1, keepdims=True)
    return rows - np.log(np.exp(rows).sum(axis=-1, keepdims=True))


def divergences(got, want):
    """Each row's Kullback-Leibler divergence from the reference."""
    assert got.shape == want.shape
    got, want = (log_softmax(rows.astype(np.float64)) for rows in (got, want))
    return (np.exp(want) * (want - got)).sum(axis=1)


def attend(q, k, v, first, window):
    """Queries from position first on, over all keys up to their own."""
    k, v = (np.repeat(heads, q.shape[1] // k.shape[1], axis=1) for heads in (k, v))
    distance = first + np.arange(len(q))[:, None] - np.arange(len(k))
    scores = q.transpose(1, 0, 2) @ k.transpose(1, 2, 0) / np.sqrt(q.shape[2])
    scores[:, (distance < 0) | (distance >= (window or len(k)))] = -np.inf
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    found = odds @ v.transpose(1, 0, 2) / odds.sum(axis=-1, keepdims=True)
    return found.transpose(1, 0, 2).reshape(len(q), -1)


@dataclass
class Decoder:
    config: dict
    layers: list
    ends: Layer

    def tensors(self):
        tensors = {f"model.{name}": values for name, values in self.ends.weights.items()}
        if "model.lm_head.weight" in tensors:
            tensors["lm_head.weight"] = tensors.pop("model.lm_head.weight")
        for index, layer in enumerate(self.layers):
            tensors |= layer.tensors(f"model.layers.{index}.")
        return tensors

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text(json.dumps(self.config))
        (folder / "model.safetensors").write_bytes(safetensors_bytes(self.tensors(), "F32"))
        return folder

    def logits(self, ids, prompt):
        """A row for the prompt's last token and for each later one, which goes in alone."""
        weights = self.ends.weights
        x = weights["embed_tokens.weight"][ids]
        starts = [0, *range(prompt, len(ids))]
        for layer in self.layers:
            pieces = map(layer.attention_front, np.split(x, starts[1:]), starts)
            q, k, v = map(np.concatenate, zip(*(piece.values() for piece in pieces), strict=True))
            found = []
            for first in range(0, len(ids), QUERY_BLOCK):
                end, window = first + QUERY_BLOCK, self.config.get("sliding_window")
                found.append(attend(q[first:end], k[:end], v[:end], first, window))
            x = layer.feed_forward(x, np.concatenate(found))["y"]
        head = weights.get("lm_head.weight", weights["embed_tokens.weight"])
        return self.ends.norm(x[prompt - 1 :], "norm") @ head.T


def make_decoder(settings, seed=0):
    """Its logits have a deviation of 2, so that an error in them shows as a divergence."""
    settings = {"vocab_size": 301, "intermediate_size": 160} | settings
    random, hidden = np.random.default_rng(seed), settings["hidden_size"]
    weights = {"norm.weight": random.normal(1, 0.25, hidden)}
    for name in ["embed_tokens"] + ["lm_head"] * (not settings.get("tie_word_embeddings")):
        shape = (settings["vocab_size"], hidden)
        weights[f"{name}.weight"] = random.normal(0, 2 / np.sqrt(hidden), shape)
    weights = {name: values.astype("f2").astype("f8") for name, values in weights.items()}
    layers = [make_layer(settings, [seed, index]) for index in range(settings["num_hidden_layers"])]
    return Decoder(settings, layers, Layer(settings, weights))


def make_ids(decoder, count):
    return np.random.default_rng(count).integers(decoder.config["vocab_size"], size=count)


def two_layers(model_type, hidden, heads, kv_heads, head_dim, **settings):
    return config(model_type, hidden, heads, kv_heads, head_dim, num_hidden_layers=2, **settings)


FAMILIES = {
    "llama": two_layers("llama", 96, 3, 1, 32, tie_word_embeddings=True),
    "mistral": two_layers("mistral", 128, 4, 2, 32, sliding_window=70),
    "qwen2": two_layers("qwen2", 128, 2, 2, 64),
    "qwen3": two_layers("qwen3", 64, 2, 1, 128, tie_word_embeddings=True),
}
