"""Tries the promise of `prune --budget` on sentences that the search never saw.

Each seed draws --rows rows to search on, and sacreBLEU scores the mask on the rest. Exits with 1 unless the loss is
within the budget for nine seeds in ten, and the median mask has at least --heads heads. The promise is for
1,500 unseen sentences or more, so the verdict on the demo corpus is noisy.
"""

import csv
import os
import random
import statistics
import sys
import tempfile
from pathlib import Path

import sacrebleu

from common import lines_of, parser_for
from pairs import Pair, is_demo, read_pairs, write_pairs


def main() -> None:
    parser = parser_for(__doc__, "binary", "corpus")
    parser.add_argument("--model", default="zh-en")
    parser.add_argument("--budget", type=float, default=1.0)
    parser.add_argument("--rows", type=int, help="700 by default, and 200 of the demo corpus")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--heads", type=int, help="12 by default, and 0 on the demo corpus")
    args = parser.parse_args()
    usual_rows, usual_heads = (200, 0) if is_demo(args.corpus) else (700, 12)
    searched_rows = args.rows or usual_rows
    fewest_heads = usual_heads if args.heads is None else args.heads
    rows = read_pairs(args.corpus)
    scratch = tempfile.TemporaryDirectory()
    os.environ["HEADSCOPE_CACHE"] = scratch.name

    def headscope(pairs: list[Pair], *command: str) -> list[str]:
        corpus = write_pairs(Path(scratch.name, "corpus.tsv"), pairs)
        return lines_of(args.binary, *command, "--model", args.model, "--corpus", corpus)

    unmasked = dict(zip(rows, headscope(rows, "translate"), strict=True))
    sizes: list[int] = []
    kept = 0
    for seed in range(args.seeds):
        shuffled = random.Random(seed).sample(rows, len(rows))
        searched = shuffled[:searched_rows]
        sources = {row.source for row in searched}
        unseen = [row for row in shuffled[searched_rows:] if row.source not in sources]
        found = list(csv.DictReader(headscope(searched, "prune", "--budget", str(args.budget))))[1]
        references = [[row.target for row in unseen]]
        before = sacrebleu.corpus_bleu([unmasked[row] for row in unseen], references).score
        after = sacrebleu.corpus_bleu(headscope(unseen, "translate", "--mask", found["heads"]), references).score
        sizes.append(int(found["masked"]))
        kept += before - after <= args.budget
        print(f"seed {seed}: {sizes[-1]} heads lose {before - after:.2f} BLEU on {len(unseen)} unseen rows", flush=True)

    median = statistics.median(sizes)
    print(f"within the budget for {kept} of {args.seeds} seeds; {min(sizes)} to {max(sizes)} heads, median {median:g}")
    sys.exit(10 * kept < 9 * args.seeds or median < fewest_heads)


if __name__ == "__main__":
    main()
