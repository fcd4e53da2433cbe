"""Compares a Headscope binary's ALTI+ and logit lens with the PyTorch reference: unmasked, with zeroed heads, and with mixed edits.

Exits with 1 if a share or a log-probability is off by 1e-3 or more.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from check_edits import Mask, edit_of, masks_for
from common import lines_of, parser_for
from pairs import read_pairs, write_pairs
from reference import attribution, edits
from reference.language_model import LanguageModel
from reference.models import Transformer

TOLERANCE = 1e-3


def typed(mask: Mask) -> str:
    return ",".join(f"{head}={edit}" for head, edit in mask.items())


def expected_alti(model: Transformer, mask: Mask, means: edits.Outputs, source: list[int], target: list[int]) -> torch.Tensor:
    factors = {head: 0.0 if edit in ("mean", "zero") else float(edit) for head, edit in mask.items()}
    with edits.edited(model, {head: edit_of(edit, means[head]) for head, edit in mask.items()}):
        return attribution.alti(model, source, target, factors)


def expected_lens(model: Transformer, mask: Mask, means: edits.Outputs, source: list[int], target: list[int]) -> torch.Tensor:
    with edits.edited(model, {head: edit_of(edit, means[head]) for head, edit in mask.items()}):
        return attribution.logit_lens(model, source, target)[:, range(len(target)), target]


EXPECTED = {"alti": expected_alti, "lens": expected_lens}


def gap(field: str, model: Transformer, mask: Mask, means: edits.Outputs, line: dict[str, Any]) -> float:
    ours = torch.tensor(line[field])
    theirs = EXPECTED[field](model, mask, means, line["source_ids"], line["target_ids"])
    return float((ours - theirs).abs().nan_to_num(torch.inf).max()) if ours.shape == theirs.shape else torch.inf


@torch.inference_mode()
def check(binary: str, model: Transformer, flags: list[object], texts: list[str], fields: list[str]) -> bool:
    means = edits.mean_outputs(model, texts)
    heads = model.all_heads()
    # The last layer loses every head.
    zeroed = dict.fromkeys([*heads[1::7], *heads[-model.heads :]], "zero")
    passed = []
    for name, mask in {"no mask": {}, "zeroed heads": zeroed, "mixed edits": masks_for(heads)[-1]}.items():
        masking = ["--mask", typed(mask)] if mask else []
        lines = [json.loads(line) for line in lines_of(binary, "trace", *flags, *masking, "--with", ",".join(fields))]
        gaps = {field: max(gap(field, model, mask, means, line) for line in lines) for field in fields}
        print(f"{name}: largest gaps in {len(lines)} rows: " + ", ".join(f"{field} {gaps[field]:.1e}" for field in fields), flush=True)
        passed.append(max(gaps.values()) < TOLERANCE)
    return all(passed)


def main() -> None:
    parser = parser_for(__doc__, "binary", "model", "corpus", "--prefix")
    parser.add_argument("--limit", type=int, default=3, help="the rows that are compared, and that the means are over")
    parser.add_argument("--fields", nargs="+", choices=list(EXPECTED), default=list(EXPECTED), help="what is compared")
    parser.add_argument("--prompt-languages", nargs=2, metavar="NAME", help="for a language model, such as German English")
    args = parser.parse_args()

    pairs = read_pairs(args.corpus)[: args.limit]
    with tempfile.TemporaryDirectory() as scratch:
        corpus = write_pairs(Path(scratch) / "rows.tsv", pairs)
        flags = ["--model", args.model, "--corpus", corpus, "--mean-corpus", corpus, "--no-cache"]
        model: Transformer
        if args.prompt_languages:
            model = LanguageModel(args.model, args.prompt_languages, attention="eager")
            flags += ["--source-lang", args.prompt_languages[0], "--target-lang", args.prompt_languages[1]]
        else:
            model = Transformer(args.model, args.prefix, "eager")
            flags += ["--prefix", args.prefix]
        passed = check(args.binary, model, flags, [pair.source for pair in pairs], args.fields)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
