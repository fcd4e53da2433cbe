"""Compares a Headscope binary's translations from each depth of the encoder with the PyTorch reference.

It tries `translate --encoder-layers` and `depth`, on the full model and under a mask of zeroed, scaled and mean heads.
Exits with 1 if a translation differs, or if a BLEU is off by 0.01 or more.
"""

import csv
import sys
import tempfile
from pathlib import Path

import sacrebleu
import torch

from check_edits import Mask, edit_of, masks_for
from common import lines_of, parser_for
from pairs import Pair, read_pairs, write_pairs
from reference import edits
from reference.attribution import encoder_lens
from reference.models import Transformer

TOLERANCE = 0.01


def check(binary: str, model: Transformer, flags: list[object], pairs: list[Pair], mask: Mask) -> bool:
    sources, references = zip(*pairs)
    means = edits.mean_outputs(model, sources) if mask else {}
    typed = ",".join(f"{head}={edit}" for head, edit in mask.items())
    flags = [*flags, "--mask", typed, "--tokenize", "13a"]
    passed = []
    for layers, row in enumerate(csv.DictReader(lines_of(binary, "depth", *flags))):
        with edits.edited(model, {head: edit_of(edit, means[head]) for head, edit in mask.items()}):
            theirs = [encoder_lens(model, source, layers) for source in sources]
        ours = lines_of(binary, "translate", *flags, "--encoder-layers", layers)
        differing = sum(one != other for one, other in zip(ours, theirs, strict=True))
        bleu = float(row["bleu_corpus_masked" if mask else "bleu_corpus"])
        gap = abs(bleu - sacrebleu.corpus_bleu(theirs, [references]).score)
        print(f"{'masked' if mask else 'full'}, {layers} layers: {differing} of {len(pairs)} translations differ; BLEU {bleu:.2f}, off by {gap:.1e}", flush=True)
        passed.append(differing == 0 and gap < TOLERANCE)
    return len(passed) == len(model.projections["enc"]) + 1 and all(passed)


@torch.inference_mode()
def main() -> None:
    parser = parser_for(__doc__, "binary", "model", "corpus", "--prefix")
    parser.add_argument("--limit", type=int, default=4, help="the rows that are compared, and that the means are over")
    args = parser.parse_args()

    pairs = read_pairs(args.corpus)[: args.limit]
    model = Transformer(args.model, args.prefix, "sdpa")
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--model", args.model, "--corpus", write_pairs(Path(scratch) / "rows.tsv", pairs), "--prefix", args.prefix, "--no-cache"]
        passed = [check(args.binary, model, flags, pairs, mask) for mask in ({}, masks_for(model.all_heads())[-1])]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
