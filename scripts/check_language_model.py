"""Compares a Headscope binary with the PyTorch reference on a language model: plain, with shots and with its chat
template, each masked and unmasked. The corpus's last two rows are the shots.

Exits with 1 if ids or text differ other than at a tie, or if a log-probability or an attention weight is off by 1e-3
or more.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from check_parity import compare_traces, has_failed
from common import heads_of, lines_of, parser_for
from pairs import corpus_file, read_pairs, read_sources, write_pairs
from reference.language_model import LanguageModel


def spread_mask(model: LanguageModel) -> str:
    """Heads of the first, a middle and the last layer."""
    heads = model.all_heads()
    return ",".join(heads[place] for place in (1, len(heads) // 2, len(heads) // 2 + 1, -1))


def check(args: argparse.Namespace, model: LanguageModel, flags: list[object]) -> dict[str, float]:
    sources = read_sources(args.corpus)

    def headscope(job: str, limit: int) -> list[str]:
        languages = ["--source-lang", args.languages[0], "--target-lang", args.languages[1]]
        return lines_of(args.binary, job, "--model", args.model, "--corpus", corpus_file(args.corpus), "--limit", limit, *languages, *flags)

    report = compare_traces(headscope("trace", args.traced), sources[: args.traced], model)
    both = zip(headscope("translate", args.limit), model.translate(sources[: args.limit]), strict=True)
    report["greedy_differ"] = sum(ours != theirs for ours, theirs in both)
    return report


def main() -> None:
    parser = parser_for(__doc__, "binary")
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder or a hub name")
    parser.add_argument("corpus", nargs="?", default="demo:de-en", help="a TSV, or two languages of the demo")
    parser.add_argument("--languages", nargs=2, default=["German", "English"], help="their English names")
    parser.add_argument("--limit", type=int, default=4, help="rows to translate")
    parser.add_argument("--traced", type=int, default=2, help="rows to compare number by number")
    args = parser.parse_args()
    model = LanguageModel(args.model, args.languages, attention="eager")
    shots = read_pairs(args.corpus)[-2:]
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        shots_file = write_pairs(Path(folder, "shots.tsv"), shots)
        prompts: dict[str, list[object]] = {"plain": [], "shots": ["--shots", shots_file], "chat": ["--chat"]}
        for prompt, flags in prompts.items():
            model.shots = shots if prompt == "shots" else []
            model.chat = prompt == "chat"
            for mask in ("", spread_mask(model)):
                with model.masked(heads_of(mask)):
                    report = check(args, model, [*flags, "--mask", mask])
                print(json.dumps({"prompt": prompt, "mask": mask} | report), flush=True)
                failed |= has_failed(report)
    sys.exit(failed)


if __name__ == "__main__":
    main()
