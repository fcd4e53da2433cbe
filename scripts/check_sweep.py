"""Compares a Headscope binary's sweep with the PyTorch reference, and loads its pruned model in transformers.

    check_sweep.py BINARY REFERENCE.py MODEL CORPUS.tsv [--prefix TEXT] [--limit N] [--every N]

Exits with 1 if a cell's BLEU is off by 1e-3 or more, or if transformers translates the export
differently from the mask.
"""

import argparse
import csv
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

import sacrebleu

MASK = ["enc.0.3", "dec.2.5", "cross.5.1", *(f"cross.1.{head}" for head in range(8))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("binary", "reference", "model", "corpus"):
        parser.add_argument(name)
    parser.add_argument("--prefix", default="")
    parser.add_argument("--limit", type=int, default=32)
    parser.add_argument("--every", type=int, default=1, help="check only every Nth head")
    args = parser.parse_args()
    sys.path.insert(0, str(Path(args.reference).parent))
    reference = importlib.import_module("reference")

    def ours(*command: str) -> list[str]:
        flags = ["--model", args.model, "--corpus", args.corpus, "--prefix", args.prefix, "--limit", str(args.limit)]
        done = subprocess.run([args.binary, *command, "--no-cache", *flags], check=True, stdout=subprocess.PIPE, text=True)
        return done.stdout.splitlines()

    pairs = [line.split("\t") for line in Path(args.corpus).read_text().splitlines()[: args.limit]]
    sources, references = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    model, gaps = reference.load(args.model, args.prefix), []
    for row in list(csv.DictReader(ours("sweep")))[:: args.every]:
        with model.masked([] if row["head"] == "none" else [row["head"]]):
            gaps.append(abs(sacrebleu.corpus_bleu(reference.translate(model, sources), [references]).score - float(row["bleu"])))

    with tempfile.TemporaryDirectory() as folder:
        ours("export-model", "--mask", ",".join(MASK), "--out", folder)
        exported = reference.translate(reference.load(folder, args.prefix), sources)
    differing = sum(a != b for a, b in zip(exported, ours("translate", "--mask", ",".join(MASK)), strict=True))
    print(f"{len(gaps)} cells, largest gap {max(gaps):.1e} BLEU; {differing} of the export's translations differ")
    sys.exit(max(gaps) >= 1e-3 or differing > 0)


if __name__ == "__main__":
    main()
