"""Tries the promise of `prune --budget` on sentences that the search never saw.

    check_budget.py BINARY CORPUS.tsv [--model MODEL] [--budget BLEU] [--rows N] [--seeds N] [--heads N]

Each seed draws --rows rows to search on, and sacreBLEU scores the mask on the rest. Exits with 1 unless the loss is
within the budget for nine seeds in ten, and the median mask has at least --heads heads.
"""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import sacrebleu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("corpus")
    parser.add_argument("--model", default="zh-en")
    parser.add_argument("--budget", type=float, default=1.0)
    parser.add_argument("--rows", type=int, default=700)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--heads", type=int, default=12)
    args = parser.parse_args()
    rows = Path(args.corpus).read_text(encoding="utf-8").splitlines()
    scratch = tempfile.TemporaryDirectory()

    def headscope(lines: list[str], *command: str) -> list[str]:
        corpus = Path(scratch.name) / "corpus.tsv"
        corpus.write_text("\n".join(lines) + "\n", encoding="utf-8")
        arguments = [args.binary, *command, "--model", args.model, "--corpus", str(corpus)]
        done = subprocess.run(arguments, capture_output=True, encoding="utf-8", env=os.environ | {"HEADSCOPE_CACHE": scratch.name})
        if done.returncode != 0:
            sys.exit(done.stderr)
        return done.stdout.splitlines()

    unmasked = dict(zip(rows, headscope(rows, "translate"), strict=True))
    sizes: list[int] = []
    kept = 0
    for seed in range(args.seeds):
        shuffled = random.Random(seed).sample(rows, len(rows))
        searched = shuffled[: args.rows]
        sources = {row.split("\t")[0] for row in searched}
        unseen = [row for row in shuffled[args.rows :] if row.split("\t")[0] not in sources]
        found = list(csv.DictReader(headscope(searched, "prune", "--budget", str(args.budget))))[1]
        references = [[row.split("\t")[1] for row in unseen]]
        before = sacrebleu.corpus_bleu([unmasked[row] for row in unseen], references).score
        after = sacrebleu.corpus_bleu(headscope(unseen, "translate", "--mask", found["heads"]), references).score
        sizes.append(int(found["masked"]))
        kept += before - after <= args.budget
        print(f"seed {seed}: {sizes[-1]} heads lose {before - after:.2f} BLEU on {len(unseen)} unseen rows", flush=True)

    median = statistics.median(sizes)
    print(f"within the budget for {kept} of {args.seeds} seeds; {min(sizes)} to {max(sizes)} heads, median {median:g}")
    sys.exit(10 * kept < 9 * args.seeds or median < args.heads)


if __name__ == "__main__":
    main()
