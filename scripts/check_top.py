"""Runs `sweep --top K` and the full sweep, and prints how far their top heads overlap, and both times.

Neither run uses stored results. Flags that are not listed here go to both, such as --ablation mean or --threads 1.
Exits with 1 if a measured cell differs from the full sweep's, or has a smaller corrected p.
"""

import csv
import resource
import sys
from dataclasses import dataclass

from common import lines_of, parser_for, timed
from pairs import corpus_file

Row = dict[str, str]


@dataclass
class Sweep:
    by_head: dict[str, Row]
    seconds: float
    cpu_seconds: float

    def measured(self) -> list[Row]:
        return [row for head, row in self.by_head.items() if head != "none" and row["bleu"]]

    def top(self, count: int) -> list[str]:
        ranked = sorted(self.measured(), key=lambda row: (float(row["bleu"]), float(row["chrf"])))
        return [row["head"] for row in ranked[:count]]


def cpu_seconds_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command: object) -> Sweep:
    before = cpu_seconds_so_far()
    seconds, lines = timed(lines_of, *command)
    return Sweep({row["head"]: row for row in csv.DictReader(lines)}, seconds, cpu_seconds_so_far() - before)


def agrees(column: str, ours: str, full: str) -> bool:
    """The correction counts each head that is not measured as p = 1, so it may only be stricter."""
    if ours == full:
        return True
    if column.endswith("_corrected_p"):
        return float(ours) > float(full)
    return column.endswith("_significant") and ours == "false"


def rows_agree(ours: Row, full: Row) -> bool:
    return all(agrees(column, cell, full[column]) for column, cell in ours.items())


def main() -> None:
    parser = parser_for(__doc__, "binary", "model", "corpus")
    parser.add_argument("--top", type=int, default=10)
    args, flags = parser.parse_known_args()
    command = [args.binary, "sweep", "--model", args.model, "--corpus", corpus_file(args.corpus), *flags]
    command += ["--measures", "translations", "--no-cache"]
    short = run(*command, "--top", args.top)
    full = run(*command)

    found = short.top(args.top)
    wanted = full.top(args.top)
    missed = [f"{head} (rank {rank})" for rank, head in enumerate(wanted, 1) if head not in found]
    rows = [short.by_head["none"], *short.measured()]
    differing = [row["head"] for row in rows if not rows_agree(row, full.by_head[row["head"]])]
    print(f"Found {len(wanted) - len(missed)} of the top {len(wanted)}; missed: {', '.join(missed) or 'none'}")
    print(f"Measured {len(short.measured())} of {len(full.measured())} heads")
    print(f"Rows that differ: {', '.join(differing) or 'none'}")
    times = [("Time", short.seconds, full.seconds), ("CPU time", short.cpu_seconds, full.cpu_seconds)]
    for name, ours, theirs in times:
        print(f"{name}: {ours:.1f} s against {theirs:.1f} s, or {theirs / ours:.2f}x")
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
