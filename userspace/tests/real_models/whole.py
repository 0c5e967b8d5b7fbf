# SPDX-License-Identifier: MIT
"""salvo run --part model against transformers in fp32."""

import hashlib
import os
import re
from pathlib import Path

import numpy as np
import torch
import transformers
from cache_folder import CACHE
from decoders import BOUND_KL, BOUND_KL_AS_INT8, divergences
from harness import copy_model, in_lab, on_fake_node, verdict
from reports import field
from untrained import VOCABULARY, loader

LOGITS = CACHE / "logits"
TEXT = Path(__file__).with_name("text.txt")
PROMPT, FURTHER = 300, 64
BOUNDS = {"fp16": BOUND_KL, "int8": 6e-3}
CLEAR_MARGIN = 0.25
QUESTION = "What is the capital of France?"


def reference(model, ids, prompt):
    """The prompt at once and then single tokens, which matters to dynamic and longrope."""
    network = loader(model).from_pretrained(model, dtype=torch.float32)
    rows, cache = [], None
    for piece in torch.tensor(ids)[None].split([prompt] + [1] * (len(ids) - prompt), dim=1):
        result = network(input_ids=piece, past_key_values=cache, use_cache=True, logits_to_keep=1)
        rows.append(result.logits[0, -1].numpy())
        cache = result.past_key_values
    return np.array(rows)


def cached_reference(model, ids, prompt):
    files = sorted([model / "config.json", *model.glob("*.safetensors")])
    states = [(file.resolve(), file.stat().st_mtime_ns) for file in files]
    key = repr((transformers.__version__, states, ids, prompt))
    path = LOGITS / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        LOGITS.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.npy")
        np.save(draft, reference(model, ids, prompt))
        draft.rename(path)
    return np.load(path)


def arguments(model, ids, work, *options):
    work.mkdir(parents=True, exist_ok=True)
    np.save(work / "ids-in.npy", ids)
    files = ("--model", model, "--ids", work / "ids-in.npy", "--output", work)
    return ("run", "--part", "model", *files, *options)


def clear_misses(got, want):
    """Rows with another greedy choice, though the reference's was clear; and the clear rows."""
    second, first = np.sort(want, axis=1)[:, -2:].T
    clear = first - second >= CLEAR_MARGIN
    return (clear & (got.argmax(axis=1) != want.argmax(axis=1))).sum(), clear.sum()


def compare_trained(name, model, build, work, types):
    ids = transformers.AutoTokenizer.from_pretrained(model)(TEXT.read_text()).input_ids
    ids = ids[: PROMPT + FURTHER]
    assert len(ids) == PROMPT + FURTHER
    print(f"{name}: a prompt of {PROMPT} tokens, and {FURTHER} more")
    want, good = cached_reference(model, ids, PROMPT), True
    for weights in types:
        options = ("--prefill", PROMPT, "--weights", weights, "--spread")
        options += ("--check-tokens", 0) * (weights == "fp16")
        report = on_fake_node(build, *arguments(model, ids, work, *options))
        got = np.load(work / "logits.npy")
        found, (misses, clear) = divergences(got, want), clear_misses(got, want)
        passed = found.mean() <= BOUNDS[weights]
        line = f"KL {found.mean():.2e}, worst {found.max():.1e}; {misses} of {clear} choices differ"
        if weights == "int8":
            same_weights = float(re.match(r"KL (\S+),", field(report, "as int8"))[1])
            line += f"; KL {same_weights:.2e} on the same weights"
            passed &= same_weights <= BOUND_KL_AS_INT8
        else:
            passed &= not misses
        print(f"  {weights}  {line}  {verdict(passed)}")
        good &= passed
    return good


def ask(model, build, work, lab):
    """The answer must be the one that transformers gives."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    messages = [{"role": "user", "content": QUESTION}]
    inputs = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    want = network.generate(**inputs, max_new_tokens=8, do_sample=False)[0].tolist()
    prompt = inputs["input_ids"][0].tolist()
    options = ("--generate", len(want) - len(prompt), "--spread", "--check-tokens", 0)
    good = True
    for place in ["sim", "lab"] if lab else ["sim"]:
        if place == "lab":
            copy = copy_model(model, work / "model")
            in_lab(work, [arguments(copy, prompt, work / place, *options)])
        else:
            on_fake_node(build, *arguments(model, prompt, work / place, *options))
        got = np.load(work / place / "ids.npy").tolist()
        print(f"  {place}  {QUESTION} {tokenizer.decode(got[len(prompt) :])!r}", end="  ")
        print(verdict(got == want))
        good &= got == want
    return good


def compare_untrained(name, folders, build, work):
    ids, prompt = torch.randint(3, VOCABULARY, (96,)).tolist(), 85
    want, worst = reference(folders[0], ids, prompt), 0
    for model in folders:
        on_fake_node(build, *arguments(model, ids, work, "--prefill", prompt, "--check-tokens", 0))
        worst = np.maximum(worst, divergences(np.load(work / "logits.npy"), want).mean())
    print(f"{name}, random weights, whole: KL {worst:.2e}  {verdict(worst <= BOUND_KL)}")
    return worst <= BOUND_KL
