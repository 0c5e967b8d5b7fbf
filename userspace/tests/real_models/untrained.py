# SPDX-License-Identifier: MIT
"""Each family's settings, layout and arithmetic as transformers has them, with random weights."""

import json
from dataclasses import dataclass, field

import numpy as np
import torch
import transformers
from layers import LLAMA3_SCALING

VOCABULARY = 250
SIZES = {
    "vocab_size": VOCABULARY,
    "num_hidden_layers": 2,
    "hidden_size": 256,
    "intermediate_size": 400,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
# Short, so that the scaling shows, and so that a whole model passes it one token at a time.
ORIGINAL = {"original_max_position_embeddings": 90}
YARN = {"type": "yarn", "factor": 8.0} | ORIGINAL
SLIDING = {"use_sliding_window": True, "sliding_window": 20, "max_window_layers": 0}
EYES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
CLIP = EYES | {"num_attention_heads": 2, "image_size": 28, "patch_size": 14}
QWEN_EYES = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}


@dataclass
class Untrained:
    model_type: str
    # What config.json says besides SIZES, in the spelling that the file gets.
    settings: dict = field(default_factory=dict)
    # The model_type and vision_config of a model around this one.
    outer: tuple = ()
    whole: bool = True


def scaled(model_type, scaling, **settings):
    return Untrained(model_type, {"rope_scaling": scaling, "rope_theta": 5e4} | settings)


def longrope(name, pairs, **settings):
    short, long = (np.geomspace(1, most, pairs).tolist() for most in (2, 30))
    scaling = {"type": name, "short_factor": short, "long_factor": long}
    return scaled("phi3", scaling, max_position_embeddings=2000, **ORIGINAL, **settings)


def axes(**settings):
    return {"rope_scaling": {"mrope_section": [8, 12, 12]} | settings}


MODELS = {
    "llama": Untrained("llama"),
    "llama with biases": Untrained("llama", {"attention_bias": True, "mlp_bias": True}, (), False),
    "llama, tied": Untrained("llama", {"tie_word_embeddings": True}),
    "llama, heads of 100": Untrained("llama", {"hidden_size": 400}),
    "llama3": scaled("llama", LLAMA3_SCALING | ORIGINAL),
    "linear": scaled("llama", {"type": "linear", "factor": 4}),
    "dynamic": scaled("llama", {"type": "dynamic", "factor": 4.0}, max_position_embeddings=90),
    "yarn": scaled("qwen2", YARN),
    "yarn, tuned": scaled("qwen3", YARN | {"beta_fast": 4.0, "beta_slow": 0.5, "truncate": False}),
    "yarn with mscale": scaled("llama", YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}),
    "yarn with a given factor": scaled("mistral", YARN | {"attention_factor": 0.8}),
    "yarn, original outside": scaled("llama", YARN, original_max_position_embeddings=500),
    "yarn, no original": scaled("llama", {"type": "yarn", "factor": 2.0}),
    "mistral": Untrained("mistral", {"sliding_window": 33, "head_dim": 32}),
    "mistral, no window": Untrained("mistral", {"sliding_window": None}),
    "ministral": Untrained("ministral", {"sliding_window": 33, "head_dim": 32}),
    "qwen2": Untrained("qwen2", {"sliding_window": 20, "max_window_layers": 0}),
    "qwen2 with a window": Untrained("qwen2", SLIDING),
    "qwen3": Untrained("qwen3", {"tie_word_embeddings": True}),
    "qwen3, heads of 40": Untrained("qwen3", {"head_dim": 40}),
    "phi3": Untrained("phi3", {"sliding_window": 47}),
    "longrope": longrope("longrope", 32),
    "longrope, partly turned": longrope("longrope", 24, partial_rotary_factor=0.75),
    "llava": Untrained("llama", {}, ("llava", CLIP)),
    "idefics3": Untrained("llama", {}, ("idefics3", CLIP)),
    "mistral3": Untrained("mistral", {}, ("mistral3", CLIP | {"head_dim": 16})),
    "qwen2.5-vl": Untrained("qwen2_5_vl_text", axes(type="mrope"), ("qwen2_5_vl", QWEN_EYES)),
    "qwen3-vl": Untrained(
        "qwen3_vl_text",
        axes(rope_type="default", mrope_interleaved=True) | {"head_dim": 64},
        ("qwen3_vl", QWEN_EYES | {"deepstack_visual_indexes": [0]}),
    ),
}


def loader(folder):
    nested = "text_config" in json.loads((folder / "config.json").read_text())
    return transformers.AutoModelForImageTextToText if nested else transformers.AutoModelForCausalLM


def save(model, folder):
    """The file keeps only what is given here, so both readers have to supply the defaults."""
    settings = {"model_type": model.model_type} | SIZES | model.settings
    if model.outer:
        outer_type, eyes = model.outer
        settings = {"model_type": outer_type, "text_config": settings, "vision_config": eyes}
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(settings))
    network = loader(folder).from_config(transformers.AutoConfig.from_pretrained(folder))
    for parameter in network.parameters():
        if parameter.ndim == 1:
            parameter += 0.25 * torch.randn_like(parameter)
        else:
            parameter.normal_(0, 1.25 * parameter.shape[-1] ** -0.5)
    network.save_pretrained(folder, max_shard_size="2MB")
    as_saved = folder.with_name(folder.name + ", as saved")
    as_saved.mkdir()
    (folder / "config.json").rename(as_saved / "config.json")
    for file in folder.iterdir():
        (as_saved / file.name).symlink_to(file)
    (folder / "config.json").write_text(json.dumps(settings))
    return folder, as_saved
