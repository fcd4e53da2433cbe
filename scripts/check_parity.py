"""Compares a Headscope binary with the PyTorch reference on a corpus, masked and unmasked.

Exits with 1 if ids, text or beam output differ other than at a tie, or if a log-probability or an
attention weight is off by 1e-3 or more.
"""

import argparse
import json
import sys
from typing import Any

import numpy as np

import reference
from common import heads_of, lines_of, parser_for
from pairs import corpus_file, read_sources

MASKS = ["", "enc.0.3,enc.4.1,dec.0.0,dec.2.5,cross.5.1,cross.3.7", ",".join(f"cross.5.{head}" for head in range(8))]
TOLERANCE = 1e-3
TIE = 1e-4


def is_tie(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """An output that only ends sooner is no tie."""
    step = next((i for i, (a, b) in enumerate(zip(ours["target_ids"], theirs["target_ids"])) if a != b), None)
    return step is not None and bool(abs(ours["log_probs"][step] - theirs["log_probs"][step]) < TIE)


def largest_gap(ours: Any, theirs: Any) -> float:
    return float(np.abs(np.array(ours) - np.array(theirs)).max())


def compare_traces(lines: list[str], sources: list[str], eager: reference.Model) -> dict[str, float]:
    """`lines` are those of `headscope trace`."""
    report = {"ids_differ": 0, "text_differs": 0, "ties": 0, "log_prob_gap": 0.0, "attention_gap": 0.0, "longest": 0}
    for line, source in zip(lines, sources, strict=True):
        ours, theirs = json.loads(line), eager.traced(source)
        if ours["source_ids"] != theirs["source_ids"]:
            report["ids_differ"] += 1
        elif ours["target_ids"] != theirs["target_ids"]:
            report["ties" if is_tie(ours, theirs) else "ids_differ"] += 1
        else:
            gaps = [largest_gap(ours["attention"][kind], maps) for kind, maps in theirs["attention"].items()]
            report["text_differs"] += ours["translation"] != theirs["translation"]
            report["attention_gap"] = max(report["attention_gap"], *gaps)
            report["log_prob_gap"] = max(report["log_prob_gap"], largest_gap(ours["log_probs"], theirs["log_probs"]))
            report["longest"] = max(report["longest"], len(ours["target_ids"]))
    return report


def has_failed(report: dict[str, float]) -> bool:
    differs = any(count for name, count in report.items() if "differ" in name)
    return differs or not (report["log_prob_gap"] < TOLERANCE and report["attention_gap"] < TOLERANCE)


def check(args: argparse.Namespace, mask: str, eager: reference.Model, fused: reference.Model) -> dict[str, float]:
    """Only eager attention gives its weights, but the fused one is what transformers' users translate with."""
    sources = read_sources(args.corpus)

    def headscope(job: str, limit: int, beam: int = 1) -> list[str]:
        flags = ["--prefix", args.prefix, "--mask", mask, "--limit", limit, "--beam", beam]
        return lines_of(args.binary, job, "--model", args.model, "--corpus", corpus_file(args.corpus), *flags)

    def differing(limit: int, beam: int) -> int:
        both = zip(headscope("translate", limit, beam), fused.translate(sources[:limit], beam), strict=True)
        return sum(ours != theirs for ours, theirs in both)

    report = compare_traces(headscope("trace", args.traced), sources[: args.traced], eager)
    report["greedy_differ"] = differing(args.limit, beam=1)
    report["beam_differ"] = differing(args.beamed, beam=4)
    return report


def main() -> None:
    parser = parser_for(__doc__, "binary", "model", "corpus", "--prefix")
    parser.add_argument("--limit", type=int, default=64, help="rows to translate greedily")
    parser.add_argument("--traced", type=int, default=8, help="rows to compare number by number")
    parser.add_argument("--beamed", type=int, default=8, help="rows to translate with beam 4")
    args = parser.parse_args()
    eager = reference.load(args.model, args.prefix, "eager")
    fused = reference.load(args.model, args.prefix, "sdpa")
    failed = False
    for mask in MASKS:
        with eager.masked(heads_of(mask)), fused.masked(heads_of(mask)):
            report = check(args, mask, eager, fused)
        print(json.dumps({"mask": mask} | report), flush=True)
        failed |= has_failed(report)
    sys.exit(failed)


if __name__ == "__main__":
    main()
