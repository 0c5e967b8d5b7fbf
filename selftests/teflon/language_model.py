# SPDX-License-Identifier: MIT
"""A Hugging Face folder of a Llama with seeded weights, small enough for the lab to decode with."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

LAYERS, HIDDEN, INTERMEDIATE, VOCABULARY = 2, 256, 512, 512
HEADS, KV_HEADS, HEAD_DIM = 4, 2, 64

LAYER_SHAPES = {
    "input_layernorm": [HIDDEN],
    "self_attn.q_proj": [HEADS * HEAD_DIM, HIDDEN],
    "self_attn.k_proj": [KV_HEADS * HEAD_DIM, HIDDEN],
    "self_attn.v_proj": [KV_HEADS * HEAD_DIM, HIDDEN],
    "self_attn.o_proj": [HIDDEN, HEADS * HEAD_DIM],
    "post_attention_layernorm": [HIDDEN],
    "mlp.gate_proj": [INTERMEDIATE, HIDDEN],
    "mlp.up_proj": [INTERMEDIATE, HIDDEN],
    "mlp.down_proj": [HIDDEN, INTERMEDIATE],
}
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": LAYERS,
    "hidden_size": HIDDEN,
    "intermediate_size": INTERMEDIATE,
    "vocab_size": VOCABULARY,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1e4,
    "tie_word_embeddings": False,
}


def write_language_model(folder: Path) -> None:
    shapes = {
        "model.embed_tokens": [VOCABULARY, HIDDEN],
        "model.norm": [HIDDEN],
        "lm_head": [VOCABULARY, HIDDEN],
    }
    for layer in range(LAYERS):
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in LAYER_SHAPES.items()}

    random = np.random.default_rng(1)
    tensors = {
        f"{name}.weight": random.normal(len(shape) == 1, shape[-1] ** -0.5, shape).astype("<f2")
        for name, shape in shapes.items()
    }
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG))
