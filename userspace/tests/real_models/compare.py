# SPDX-License-Identifier: MIT
"""Compare salvo run with transformers in fp32: whole models, and each half of their layers."""

import argparse
import sys
import tempfile
from pathlib import Path

import halves
import torch
import transformers
import untrained
import whole
from huggingface_hub import errors, snapshot_download

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
REQUIRED = [SMALLEST, "HuggingFaceTB/SmolLM2-360M-Instruct"]
OPTIONAL = "Qwen/Qwen3-0.6B"
CHECKS = ["fp16", "int8", "question", "halves", "untrained"]


def fetch(name):
    if Path(name).is_dir():
        return Path(name).resolve()
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.txt"]))


def trained_models(names):
    for name in names or REQUIRED:
        yield name, fetch(name)
    if not names:
        try:
            yield OPTIONAL, fetch(OPTIONAL)
        except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
            print(f"{OPTIONAL}: SKIPPED, it cannot be downloaded ({type(error).__name__})")


def check_trained(name, model, args, work):
    good, lab = True, not args.no_lab
    if types := [weights for weights in whole.BOUNDS if weights in args.only]:
        good &= whole.compare_trained(name, model, args.build, work / "whole", types)
    if "question" in args.only and name == SMALLEST:
        good &= whole.ask(model, args.build, work / "question", lab)
    # The larger SmolLM2 has the same layers.
    if "halves" in args.only and (args.models or name not in REQUIRED[1:]):
        token_ids = halves.tokenize(model, args.prompt, args.first_words)
        good &= halves.compare(name, model, token_ids, args.build, work / "halves", lab)
    return good


def check_untrained(name, model, build, work):
    good, folders = True, untrained.save(model, work / name)
    if model.whole:
        good &= whole.compare_untrained(name, folders, build, work / "whole")
    if not model.outer:
        token_ids = torch.randint(untrained.VOCABULARY, (1, 100))
        title = f"{name}, random weights"
        good &= halves.compare(title, folders[0], token_ids, build, work / "halves", lab=False)
    return good


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="folders, or names on huggingface.co")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", action="append", choices=CHECKS, help="may be repeated")
    parser.add_argument("--prompt", default=halves.PROMPT, help="for the halves")
    parser.add_argument("--first-words", type=int, metavar="N", help="N prompts of one word each")
    parser.add_argument("--no-lab", action="store_true", help="use only salvo-sim")
    args = parser.parse_args()
    if not args.only:
        args.only = ["halves"] if args.first_words else CHECKS[:-1] if args.models else CHECKS
    return args


def main():
    args = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)

    good = True
    for name, model in trained_models(args.models) if args.only != ["untrained"] else ():
        with tempfile.TemporaryDirectory() as work:
            good &= check_trained(name, model, args, Path(work))
    for name, model in untrained.MODELS.items() if "untrained" in args.only else ():
        with tempfile.TemporaryDirectory() as work:
            good &= check_untrained(name, model, args.build, Path(work))
    print("every result is within its bound" if good else "FAILED: a result is past its bound")
    return not good


if __name__ == "__main__":
    sys.exit(main())
