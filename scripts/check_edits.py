"""Compares a Headscope binary's translations and log-probabilities under scaled and mean heads with the PyTorch reference.

The model "lstm" is a small deep LSTM that the binary trains first.
Exits with 1 if a translation differs, or if a token's log-probability is off by 1e-3 or more.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

import reference
from common import lines_of, output_of, parser_for
from pairs import read_pairs, write_pairs
from reference import edits
from reference.deep_lstm import EOS
from reference.language_model import LanguageModel
from reference.models import Lstm, Transformer, length_cap

TOLERANCE = 1e-3
Mask = dict[str, str]
"""From a head to its edit, as it is typed."""


def masks_for(heads: list[str]) -> list[Mask]:
    if len(heads) == 1:
        return [{heads[0]: edit} for edit in ("mean", "0.5", "1.5")]
    spread = heads[1 :: max(len(heads) // 6, 1)]
    mixed = dict(zip([*spread, heads[-1]], ["mean", "0.5", "zero", "2", "-0.5"] * 3))
    # A language model's last layer skips the prompt's rows, which its mean must still count.
    return [dict.fromkeys([heads[0], *spread, heads[-1]], "mean"), mixed]


def edit_of(typed: str, mean: torch.Tensor) -> edits.Edit:
    if typed == "mean":
        return lambda output: mean.expand_as(output)
    return lambda output: output * (0.0 if typed == "zero" else float(typed))


def lstm_logits(model: Lstm, source: list[int], target: list[int], edit: edits.Edit) -> torch.Tensor:
    inputs = [model.net.pad, *target[:-1]]
    logits, _ = model.net.decode(torch.tensor([source]), torch.tensor([inputs]), edit=edit)
    return logits[0, :, : model.net.pad]


def lstm_mean(model: Lstm, texts: list[str]) -> torch.Tensor:
    outputs = []

    def record(output: torch.Tensor) -> torch.Tensor:
        outputs.append(output)
        return output

    for text in texts:
        lstm_logits(model, model.encode(text), model.output_ids(text), record)
    return torch.cat(outputs).mean(0)


def lstm_answer(model: Lstm, text: str, written: list[int], edit: edits.Edit) -> tuple[list[int], torch.Tensor]:
    """Greedy search would write `written` if each of its tokens is the best after those before it, and it ends in time."""
    source = model.encode(text)
    logits = lstm_logits(model, source, written, edit)
    has_ended = written[-1] == EOS or len(written) == length_cap(source)
    return logits.argmax(1).tolist() if has_ended else [], logits


def answer(model: Transformer | Lstm, mask: Mask, means: edits.Outputs, ours: dict[str, Any]) -> tuple[list[int], torch.Tensor]:
    """The reference's translation, and its logits for ours."""
    text, written = ours["source"], ours["target_ids"]
    if isinstance(model, Lstm):
        return lstm_answer(model, text, written, edit_of(mask["cross.0.0"], means["cross.0.0"]))
    with edits.edited(model, {head: edit_of(typed, means[head]) for head, typed in mask.items()}):
        return model.output_ids(text), edits.logits(model, model.encode(text), written)


@torch.inference_mode()
def check(binary: str, model: Transformer | Lstm, flags: list[object], texts: list[str], traced: int) -> bool:
    means = {"cross.0.0": lstm_mean(model, texts)} if isinstance(model, Lstm) else edits.mean_outputs(model, texts)
    passed = []
    for mask in masks_for(model.all_heads()):
        typed = ",".join(f"{head}={edit}" for head, edit in mask.items())
        differing = 0
        gap = 0.0
        for line in lines_of(binary, "trace", *flags, "--mask", typed, "--limit", traced):
            ours = json.loads(line)
            written, logits = answer(model, mask, means, ours)
            differing += written != ours["target_ids"]
            gaps = reference.token_log_probs(logits, ours["target_ids"]) - torch.tensor(ours["log_probs"])
            gap = max(gap, float(gaps.abs().max()))
        print(f"{typed}: {differing} of {traced} translations differ; largest gap {gap:.1e}", flush=True)
        passed.append(differing == 0 and gap < TOLERANCE)
    return all(passed)


def main() -> None:
    parser = parser_for(__doc__, "binary", "model", "corpus", "--prefix")
    parser.add_argument("--limit", type=int, default=16, help="the rows that the means are over")
    parser.add_argument("--traced", type=int, default=4, help="the rows that are compared")
    parser.add_argument("--prompt-languages", nargs=2, metavar="NAME", help="for a language model, such as German English")
    args = parser.parse_args()

    pairs = read_pairs(args.corpus)
    with tempfile.TemporaryDirectory() as scratch:
        corpus = write_pairs(Path(scratch) / "means.tsv", pairs[: args.limit])
        if args.model == "lstm":
            args.model = str(Path(scratch) / "lstm")
            shape = ["--architecture", "lstm", "--vocabulary-size", "500", "--width", "32", "--encoder-layers", "2", "--decoder-layers", "2"]
            output_of(args.binary, "train", "--corpus", write_pairs(Path(scratch) / "train.tsv", pairs), "--steps", "60", "--out", args.model, *shape)
        flags = ["--model", args.model, "--corpus", corpus, "--mean-corpus", corpus, "--no-cache"]
        model: Transformer | Lstm
        if args.prompt_languages:
            model = LanguageModel(args.model, args.prompt_languages)
            flags += ["--source-lang", args.prompt_languages[0], "--target-lang", args.prompt_languages[1]]
        else:
            model = reference.load(args.model, args.prefix)
            flags += ["--prefix", args.prefix]
        passed = check(args.binary, model, flags, [pair.source for pair in pairs[: args.limit]], args.traced)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
