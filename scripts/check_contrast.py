"""Compares a Headscope binary's contrastive margins with the PyTorch reference, under zeroing, means and patching.

SET is a TSV with the columns source, correct, wrong and counterfactual. Two counterfactuals are made longer and
shorter than their sources, so that the alignment is checked too. Exits with 1 if a margin is off by 1e-3 or more.
"""

import csv
import io
import sys
import tempfile
from pathlib import Path

import torch

import reference
from common import output_of, parser_for
from pairs import REPOSITORY, ContrastiveRow, read_set, write_set
from reference import contrast, edits
from reference.language_model import LanguageModel
from reference.models import Transformer

TOLERANCE = 1e-3


def with_unequal_sources(rows: list[ContrastiveRow]) -> list[ContrastiveRow]:
    first, second, *rest = rows
    longer = first.counterfactual + " " + second.source
    shorter = second.counterfactual[len(second.counterfactual) // 2 :].strip()
    return [first._replace(counterfactual=longer), second._replace(counterfactual=shorter), *rest]


def margin(model: Transformer, row: ContrastiveRow, mask: contrast.Mask, means: edits.Outputs) -> float:
    targets = [model.encode_target(row.source, text) for text in (row.correct, row.wrong)]
    return contrast.margin(model, model.encode(row.source), targets, model.encode(row.counterfactual), mask, means)


@torch.inference_mode()
def largest_gap(command: list[object], model: Transformer, rows: list[ContrastiveRow], ablation: str, cells: int) -> float:
    """Of some of the grid's cells, and of each row under a mask of those heads."""

    def table(name: str, *flags: str) -> list[dict[str, str]]:
        with tempfile.TemporaryDirectory() as folder:
            output_of(*command, "--ablation", ablation, "--out", folder, *flags)
            return list(csv.DictReader(io.StringIO(Path(folder, f"contrast-{name}.csv").read_text(encoding="utf-8-sig"))))

    means = edits.mean_outputs(model, [row.source for row in rows]) if ablation == "mean" else {}
    edit = "0" if ablation == "zero" else ablation
    heads = model.all_heads()
    heads = heads[:: max(len(heads) // cells, 1) | 1]
    grid = {cell["head"]: float(cell["margin"]) for cell in table("heads", "--measures", "heads")}
    gaps = []
    for name, mask in [("none", {}), *((head, {head: edit}) for head in heads)]:
        gaps.append(abs(grid[name] - sum(margin(model, row, mask, means) for row in rows) / len(rows)))
    for row, ours in zip(rows, table("rows", "--measures", "accuracy", "--mask", ",".join(heads)), strict=True):
        gaps.append(abs(float(ours["margin"]) - margin(model, row, dict.fromkeys(heads, edit), means)))
    return max(gaps)


def main() -> None:
    parser = parser_for(__doc__, "binary", "model", "--prefix")
    parser.add_argument("set", nargs="?", default=str(REPOSITORY / "assets/pairs/zh-en.tsv"), help="assets/pairs/zh-en.tsv by default")
    parser.add_argument("--limit", type=int, default=3, help="at least 2 rows")
    parser.add_argument("--cells", type=int, default=8, help="about how many heads are checked")
    parser.add_argument("--prompt-languages", nargs=2, metavar="NAME", help="for a language model, such as German English")
    args = parser.parse_args()

    if args.prompt_languages:
        model: object = LanguageModel(args.model, args.prompt_languages)
        flags = ["--source-lang", args.prompt_languages[0], "--target-lang", args.prompt_languages[1]]
    else:
        model = reference.load(args.model, args.prefix)
        flags = ["--prefix", args.prefix]
    if not isinstance(model, Transformer):
        parser.error("an LSTM's margins are compared by tests/suite/margins.rs")
    rows = with_unequal_sources(read_set(Path(args.set))[: args.limit])
    gaps = []
    with tempfile.TemporaryDirectory() as scratch:
        file = write_set(Path(scratch) / "set.tsv", rows)
        command = [args.binary, "contrast", "--model", args.model, "--corpus", file, "--no-cache", *flags]
        for ablation in ("zero", "mean", "patch"):
            gaps.append(largest_gap(command, model, rows, ablation, args.cells))
            print(f"{ablation}: largest gap {gaps[-1]:.1e}", flush=True)
    sys.exit(not all(gap < TOLERANCE for gap in gaps))


if __name__ == "__main__":
    main()
