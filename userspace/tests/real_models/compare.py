# SPDX-License-Identifier: MIT
"""Compare salvo run with transformers in fp32, on each layer's true input for a prompt."""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import errors, snapshot_download
from layers import BOUND_COSINE, BOUND_ERROR, LLAMA3_SCALING, row_errors
from transformers.integrations.sdpa_attention import sdpa_attention_forward

LAB = Path(__file__).resolve().parents[3] / "selftests/lab/run"
REQUIRED = "HuggingFaceTB/SmolLM2-135M-Instruct"
OPTIONAL = "Qwen/Qwen3-0.6B"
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
    print(f"  {place}  {case.part}  layer {case.layer:2}  {figures}  {'ok' if good else 'FAILED'}")
    return good


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{result.stdout}{result.stderr}failed: {shlex.join(map(str, command))}")


def compare(name, model, token_ids, build, work, in_lab):
    print(f"{name}: {token_ids.numel()} tokens")
    layers = record(model, token_ids, work)
    good, chosen = True, []
    for part in PARTS:
        cases = [Case(model, layer, part, work / str(layer)) for layer in range(layers)]
        for case in cases:
            run(build / "bin/salvo-sim", build / "bin/salvo", *case.command("sim"))
            good &= report("sim", case)
        worst = max(cases, key=lambda case: case.accuracy("sim")[0])
        print(f"  worst {part}: layer {worst.layer}, error {worst.accuracy('sim')[0]:.2e}")
        chosen += [cases[layer] for layer in sorted({0, worst.layer, layers - 1})]
    if in_lab:
        # The hub's folders are links into its cache, which the guest could not follow.
        copy = work / "model"
        copy.mkdir()
        for file in (*model.glob("*.json"), *model.glob("*.safetensors")):
            shutil.copy(file, copy)
        chosen = [replace(case, model=copy) for case in chosen]
        script = " && ".join(shlex.join(["salvo", *case.command("lab")]) for case in chosen)
        run(LAB, "--kernel", "latest", "--share", work, "--", "sh", "-c", script)
        good &= all([report("lab", case) for case in chosen])
    return good


def untrained_models(work):
    """Each family's layout and arithmetic as transformers has them, with random weights."""
    sizes = {"vocab_size": 256, "num_hidden_layers": 2, "hidden_size": 384}
    sizes |= {"intermediate_size": 800, "num_attention_heads": 6, "num_key_value_heads": 2}
    # A short original context, so that the scaling shows within the prompt.
    scaling = LLAMA3_SCALING | {"original_max_position_embeddings": 64, "rope_theta": 5e5}
    families = {
        "llama": {"rope_parameters": scaling, "attention_bias": True, "mlp_bias": True},
        "qwen2": {},
        "qwen3": {"head_dim": 128},
    }
    for family, settings in families.items():
        config = transformers.AutoConfig.for_model(family, **sizes, **settings)
        model = transformers.AutoModelForCausalLM.from_config(config)
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.25 * torch.randn_like(parameter)
        model.save_pretrained(work / family, max_shard_size="2MB")
        yield family, work / family


def fetch(name):
    if Path(name).is_dir():
        return Path(name).resolve()
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.txt"]))


def trained_models(names):
    for name in names or [REQUIRED]:
        yield name, fetch(name)
    if not names:
        try:
            yield OPTIONAL, fetch(OPTIONAL)
        except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
            print(f"{OPTIONAL}: SKIPPED, it cannot be downloaded ({type(error).__name__})")


def tokenize(model, prompt, first_words):
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    if not first_words:
        return tokenizer(prompt, return_tensors="pt").input_ids
    vocabulary = tokenizer.get_vocab()
    words = [vocabulary[word] for word in vocabulary if re.fullmatch("[A-Z][A-Za-z]*", word)]
    return torch.tensor(sorted(words)[:first_words])[:, None]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="folders, or names on huggingface.co")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--prompt", default=PROMPT)
    parser.add_argument("--first-words", type=int, metavar="N", help="N prompts of one word each")
    parser.add_argument("--no-lab", action="store_true", help="use only salvo-sim")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)

    good = True
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        for index, (name, model) in enumerate(trained_models(args.models)):
            token_ids = tokenize(model, args.prompt, args.first_words)
            good &= compare(name, model, token_ids, args.build, work / str(index), not args.no_lab)
        for family, model in () if args.models else untrained_models(work):
            name, token_ids = f"{family} with random weights", torch.randint(256, (1, 100))
            good &= compare(name, model, token_ids, args.build, model / "records", in_lab=False)
    print("every layer is within the bound" if good else "FAILED: a layer is past the bound")
    return not good


if __name__ == "__main__":
    sys.exit(main())
