"""Compares a Headscope binary's sweep with the PyTorch reference, and loads its pruned and its edited model in transformers.

Exits with 1 if a cell's BLEU is off by 1e-3 or more, or if transformers translates an export
differently from its mask.
"""

import csv
import sys
import tempfile

import sacrebleu

import reference
from common import lines_of, parser_for
from pairs import corpus_file, read_pairs

MASK = ["enc.0.3", "dec.2.5", "cross.5.1", *(f"cross.1.{head}" for head in range(8))]
SCALES = ["enc.1.2=0.3", "cross.4.0=-0.7"]
MEANS = ["enc.1.5=mean", "dec.0.1=mean", "cross.5.3=mean"]


def main() -> None:
    parser = parser_for(__doc__, "binary", "model", "corpus", "--prefix")
    parser.add_argument("--limit", type=int, default=32)
    parser.add_argument("--every", type=int, default=1, help="check only every Nth head")
    args = parser.parse_args()

    def ours(*command: str) -> list[str]:
        flags = ["--model", args.model, "--corpus", corpus_file(args.corpus), "--prefix", args.prefix, "--limit", args.limit]
        return lines_of(args.binary, *command, "--no-cache", *flags)

    pairs = read_pairs(args.corpus)[: args.limit]
    sources = [pair.source for pair in pairs]
    references = [pair.target for pair in pairs]
    model = reference.load(args.model, args.prefix)
    gaps = []
    for row in list(csv.DictReader(ours("sweep")))[:: args.every]:
        with model.masked([] if row["head"] == "none" else [row["head"]]):
            gaps.append(abs(sacrebleu.corpus_bleu(model.translate(sources), [references]).score - float(row["bleu"])))

    holds_means = isinstance(model, reference.Transformer) and model.projections["enc"][0].bias is not None
    differing = 0
    for mask in (MASK, MASK[:2] + SCALES + (MEANS if holds_means else [])):
        with tempfile.TemporaryDirectory() as folder:
            ours("export-model", "--mask", ",".join(mask), "--out", folder)
            exported = reference.load(folder, args.prefix).translate(sources)
        differing += sum(a != b for a, b in zip(exported, ours("translate", "--mask", ",".join(mask)), strict=True))
    print(f"{len(gaps)} cells, largest gap {max(gaps):.1e} BLEU; {differing} of the exports' translations differ")
    sys.exit(max(gaps) >= 1e-3 or differing > 0)


if __name__ == "__main__":
    main()
