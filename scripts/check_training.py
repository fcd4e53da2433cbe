"""Trains small models with a Headscope binary, and opens them with transformers and the PyTorch LSTM.

    check_training.py BINARY REFERENCE.py

Exits with 1 unless the tokens, the translations and the development loss agree.
"""

import importlib
import json
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path

import torch

DEMO = Path(__file__).parent.parent / "assets/demo.tsv"


def check(binary: str, folder: Path, architecture: str, unit: str) -> bool:
    def run(*arguments: str) -> str:
        return subprocess.run([binary, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout

    pairs = [line.split("\t")[1::2] for line in DEMO.read_text().splitlines()[1:]]
    dev = [*pairs[:20], [unicodedata.normalize("NFD", "”Hyvää  yötä…”\u00a0(☃)"), "“Good night!”"]]
    for name, rows in [("train.tsv", pairs[20:]), ("dev.tsv", dev)]:
        (folder / name).write_text("".join("\t".join(row) + "\n" for row in rows))
    shape = ["--architecture", architecture, "--unit", unit, "--vocabulary-size", "500", "--width", "32", "--encoder-layers", "2", "--decoder-layers", "2"]
    our_loss = json.loads(run("train", "--corpus", "train.tsv", "--dev", "dev.tsv", "--steps", "60", "--out", "model", *shape))["dev_loss"]

    theirs, losses, differing = importlib.import_module("reference").load(str(folder / "model"), "", "eager"), [], 0
    flags = ["--model", "model", "--corpus", "dev.tsv"]
    for (source, target), line in zip(dev, run("trace", *flags).splitlines(), strict=True):
        ids, ours = theirs.encode(source), json.loads(line)
        wanted = theirs.tokenizer(text_target=target).input_ids if architecture == "marian" else [*theirs.target.encode(target), 0]
        with torch.inference_mode():
            losses += (-theirs.trace(ids, wanted)["logits"].log_softmax(1)[range(len(wanted)), wanted]).tolist()
            differing += [ids, theirs.generate([ids], 1)[0]] != [ours["source_ids"], ours["target_ids"]]
    their_loss = sum(losses) / len(losses)
    print(f"{architecture} on {unit}: {differing} of {len(dev)} differ; development loss {our_loss:.4f} against {their_loss:.4f}", flush=True)
    return differing == 0 and abs(our_loss - their_loss) < 1e-3


def main(binary: str, reference: str) -> None:
    sys.path.insert(0, str(Path(reference).parent))
    passed = []
    for architecture, unit in [("marian", "subword"), ("marian", "char"), ("lstm", "char"), ("lstm", "subword")]:
        with tempfile.TemporaryDirectory() as scratch:
            passed.append(check(str(Path(binary).resolve()), Path(scratch), architecture, unit))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main(*sys.argv[1:])
