"""Trains small models with a Headscope binary, and opens them with transformers and the PyTorch LSTM.

Exits with 1 unless the tokens, the translations and the development loss agree.
"""

import json
import sys
import tempfile
import unicodedata
from pathlib import Path

import torch

import reference
from common import lines_of, output_of, parser_for
from pairs import Pair, read_pairs, write_pairs


def check(binary: str, folder: Path, architecture: str, unit: str) -> bool:
    pairs = read_pairs("demo:fi-en")
    dev = [*pairs[:20], Pair(unicodedata.normalize("NFD", "”Hyvää  yötä…”\u00a0(☃)"), "“Good night!”")]
    train_file = write_pairs(folder / "train.tsv", pairs[20:])
    dev_file = write_pairs(folder / "dev.tsv", dev)
    model = folder / "model"
    shape = ["--architecture", architecture, "--unit", unit, "--vocabulary-size", "500", "--width", "32", "--encoder-layers", "2", "--decoder-layers", "2"]
    summary = output_of(binary, "train", "--corpus", train_file, "--dev", dev_file, "--steps", "60", "--out", model, *shape)
    our_loss = json.loads(summary)["dev_loss"]

    theirs = reference.load(str(model), "", "eager")
    losses = []
    differing = 0
    for (source, target), line in zip(dev, lines_of(binary, "trace", "--model", model, "--corpus", dev_file), strict=True):
        ours = json.loads(line)
        ids = theirs.encode(source)
        wanted = theirs.encode_target(source, target)
        with torch.inference_mode():
            losses += (-reference.token_log_probs(theirs.trace(ids, wanted)["logits"], wanted)).tolist()
            differing += [ids, theirs.output_ids(source)] != [ours["source_ids"], ours["target_ids"]]
    their_loss = sum(losses) / len(losses)
    print(f"{architecture} on {unit}: {differing} of {len(dev)} differ; development loss {our_loss:.4f} against {their_loss:.4f}", flush=True)
    return differing == 0 and abs(our_loss - their_loss) < 1e-3


def main() -> None:
    binary = parser_for(__doc__, "binary").parse_args().binary
    passed = []
    for architecture, unit in [("marian", "subword"), ("marian", "char"), ("lstm", "char"), ("lstm", "subword")]:
        with tempfile.TemporaryDirectory() as scratch:
            passed.append(check(binary, Path(scratch), architecture, unit))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
