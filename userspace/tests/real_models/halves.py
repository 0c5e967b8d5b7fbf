# SPDX-License-Identifier: MIT
"""Both halves of a layer against transformers in fp32, on each layer's true input for a prompt."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import transformers
from harness import copy_model, in_lab, on_fake_node, verdict
from layers import BOUND_COSINE, BOUND_ERROR, row_errors
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

PROMPT = (
    "The lighthouse keeper climbed 214 steps every evening to wind the clockwork that turned the "
    "lamp. One November, a storm cut the island off for nine days, and the oil began to run low. "
    "Explain, in three short sentences, how she might keep the light burning until the supply "
    "boat arrives."
)
PARTS = {"attention-front": "qkv", "feed-forward": "y"}
BOUNDS = {"attention-front": (BOUND_ERROR, BOUND_COSINE), "feed-forward": (8e-3, 0.999)}


@dataclass
class Case:
    model: Path
    layer: int
    part: str
    folder: Path

    def command(self, place):
        words = ["run", "--model", self.model, "--layer", self.layer, "--part", self.part]
        words += ["--input", self.folder / "x.npy", "--output", self.folder / place]
        if self.part == "feed-forward":
            words += ["--attention", self.folder / "attention.npy"]
        # The verdict here is that of transformers alone.
        return [str(word) for word in (*words, "--check-tokens", 0)]

    def accuracy(self, place):
        residual = np.load(self.folder / "x.npy") if self.part == "feed-forward" else 0
        files = [f"{name}.npy" for name in PARTS[self.part]]
        pairs = [(self.folder / place / file, self.folder / file) for file in files]
        found = np.array([row_errors(np.load(got), np.load(want), residual) for got, want in pairs])
        return found[:, 0].max(), found[:, 1].min()


def record(model_folder, token_ids, work):
    """Run the model once, and save what enters and leaves both halves of every layer."""

    def save(layer, name, tensor):
        (work / str(layer)).mkdir(parents=True, exist_ok=True)
        np.save(work / str(layer) / f"{name}.npy", tensor.flatten(0, 1).numpy())

    def attention(module, query, key, value, *args, **options):
        for name, heads in zip("qkv", (query, key, value), strict=True):
            save(module.layer_idx, name, heads.transpose(1, 2))
        result = sdpa_attention_forward(module, query, key, value, *args, **options)
        save(module.layer_idx, "attention", result[0].flatten(2))
        return result

    def around_layer(module, inputs, output):
        save(module.self_attn.layer_idx, "x", inputs[0])
        save(module.self_attn.layer_idx, "y", output)

    transformers.AttentionInterface.register("recording", attention)
    transformers.AttentionMaskInterface.register("recording", sdpa_mask)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        model_folder, dtype=torch.float32, attn_implementation="recording"
    )
    for layer in model.model.layers:
        layer.register_forward_hook(around_layer)
    # salvo run numbers its rows one after another, even if each is a prompt of its own.
    model.model(token_ids, position_ids=torch.arange(token_ids.numel()).view_as(token_ids))
    return len(model.model.layers)


def report(place, case):
    error, cosine = case.accuracy(place)
    most_error, least_cosine = BOUNDS[case.part]
    good = error <= most_error and cosine >= least_cosine
    figures = f"error {error:.2e}  1 - cosine {1 - cosine:.1e}"
    print(f"  {place}  {case.part}  layer {case.layer:2}  {figures}  {verdict(good)}")
    return good


def compare(name, model, token_ids, build, work, lab):
    print(f"{name}: {token_ids.numel()} tokens")
    layers = record(model, token_ids, work)
    good, chosen = True, []
    for part in PARTS:
        cases = [Case(model, layer, part, work / str(layer)) for layer in range(layers)]
        for case in cases:
            on_fake_node(build, *case.command("sim"))
            good &= report("sim", case)
        worst = max(cases, key=lambda case: case.accuracy("sim")[0])
        print(f"  worst {part}: layer {worst.layer}, error {worst.accuracy('sim')[0]:.2e}")
        chosen += [cases[layer] for layer in sorted({0, worst.layer, layers - 1})]
    if lab:
        copy = copy_model(model, work / "model")
        chosen = [replace(case, model=copy) for case in chosen]
        in_lab(work, [case.command("lab") for case in chosen])
        good &= all([report("lab", case) for case in chosen])
    return good


def tokenize(model, prompt, first_words):
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    if not first_words:
        return tokenizer(prompt, return_tensors="pt").input_ids
    vocabulary = tokenizer.get_vocab()
    words = [vocabulary[word] for word in vocabulary if re.fullmatch("[A-Z][A-Za-z]*", word)]
    return torch.tensor(sorted(words)[:first_words])[:, None]
