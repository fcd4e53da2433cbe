"""Compares a Headscope binary with the PyTorch reference on a corpus, masked and unmasked.

    check_parity.py BINARY REFERENCE.py MODEL CORPUS.tsv [--prefix TEXT] [--limit N] [--traced N] [--beamed N]

Exits with 1 if ids, text or beam output differ other than at a tie, or if a log-probability or an
attention weight is off by 1e-3 or more.
"""

import argparse
import json
import subprocess
import sys
from typing import Any

import numpy as np

MASKS = ["", "enc.0.3,enc.4.1,dec.0.0,dec.2.5,cross.5.1,cross.3.7", ",".join(f"cross.5.{head}" for head in range(8))]
TOLERANCE = 1e-3
TIE = 1e-4


def lines(command: list[str]) -> list[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split("\n")[:-1]


class Sides:
    def __init__(self, args: argparse.Namespace, mask: str) -> None:
        self.args, self.flags = args, ["--prefix", args.prefix, "--mask", mask]

    def run(self, job: str, limit: int, beam: int = 1) -> list[tuple[str, str]]:
        args, flags = self.args, [*self.flags, "--limit", str(limit), "--beam", str(beam)]
        ours = lines([args.binary, job, "--model", args.model, "--corpus", args.corpus, *flags])
        theirs = lines([sys.executable, args.reference, job, args.model, args.corpus, *flags])
        return list(zip(ours, theirs, strict=True))


def is_tie(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    step = next(i for i, (a, b) in enumerate(zip(ours["target_ids"], theirs["target_ids"])) if a != b)
    return bool(abs(ours["log_probs"][step] - theirs["log_probs"][step]) < TIE)


def largest_gap(ours: Any, theirs: Any) -> float:
    return float(np.abs(np.array(ours) - np.array(theirs)).max())


def check(sides: Sides) -> dict[str, float]:
    args = sides.args
    report = {"ids_differ": 0, "ties": 0, "log_prob_gap": 0.0, "attention_gap": 0.0, "longest": 0}
    for pair in sides.run("trace", args.traced):
        ours, theirs = map(json.loads, pair)
        if ours["source_ids"] != theirs["source_ids"]:
            report["ids_differ"] += 1
        elif ours["target_ids"] != theirs["target_ids"]:
            report["ties" if is_tie(ours, theirs) else "ids_differ"] += 1
        else:
            gaps = [largest_gap(ours["attention"][kind], maps) for kind, maps in theirs["attention"].items()]
            report["attention_gap"] = max(report["attention_gap"], *gaps)
            report["log_prob_gap"] = max(report["log_prob_gap"], largest_gap(ours["log_probs"], theirs["log_probs"]))
            report["longest"] = max(report["longest"], len(ours["target_ids"]))
    report["greedy_differ"] = sum(ours != theirs for ours, theirs in sides.run("translate", args.limit))
    report["beam_differ"] = sum(ours != theirs for ours, theirs in sides.run("translate", args.beamed, beam=4))
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("binary", "reference", "model", "corpus"):
        parser.add_argument(name)
    parser.add_argument("--prefix", default="")
    parser.add_argument("--limit", type=int, default=64, help="rows to translate greedily")
    parser.add_argument("--traced", type=int, default=8, help="rows to compare number by number")
    parser.add_argument("--beamed", type=int, default=8, help="rows to translate with beam 4")
    args = parser.parse_args()
    failed = False
    for mask in MASKS:
        report = check(Sides(args, mask))
        print(json.dumps({"mask": mask} | report), flush=True)
        failed |= any(report[key] for key in ("ids_differ", "greedy_differ", "beam_differ"))
        failed |= not (report["log_prob_gap"] < TOLERANCE and report["attention_gap"] < TOLERANCE)
    sys.exit(failed)


if __name__ == "__main__":
    main()
