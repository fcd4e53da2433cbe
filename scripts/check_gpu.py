"""Checks a Headscope binary's GPU against its CPU, and times its sweep beside the peer's on the same card.

It needs no network. Exits with 1 if under 99% of any job's translations equal the CPU's, or if the sweep is not 5x
the peer's. The demo corpus is too short to outweigh start-up, so the speed on it is only printed.
"""

import json
import sys
import tempfile
from pathlib import Path

from common import lines_of, parser_for, timed
from pairs import corpus_file, is_demo

LEAST_SAME = 0.99
LEAST_SPEED_UP = 5


def main() -> None:
    parser = parser_for(__doc__, "binary", "model", "corpus")
    parser.add_argument("--limit", default="2000")
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()

    def ours(device: str, *command: str) -> tuple[float, list[str]]:
        flags = ["--model", args.model, "--corpus", corpus_file(args.corpus), "--prefix", "", "--limit", args.limit]
        return timed(lines_of, args.binary, *command, "--no-cache", "--device", device, *flags)

    def translations(device: str, job: str) -> tuple[float, list[str]]:
        if job != "sweep":
            return ours(device, *job.split())
        with tempfile.TemporaryDirectory() as folder:
            seconds, _ = ours(device, "sweep", "--measures", "translations", "--out", folder)
            rows = json.loads(Path(folder, "sweep.headscope.json").read_text())["sweep"]["translations"]
        return seconds, [row["texts"][choice] for row in rows.values() for choice in row["choices"]]

    shares = []
    # The sweep comes last, when the driver has compiled and cached the kernels.
    for job in ("translate", "translate --beam 4", "translate --mask enc.0.3,dec.2.5,cross.5.1", "sweep"):
        cpu_s, expected = translations("cpu", job)
        gpu_s, found = translations(args.device, job)
        differing = sum(a != b for a, b in zip(expected, found, strict=True))
        shares.append(1 - differing / len(expected))
        print(f"{job}: {differing} of {len(expected)} differ; CPU {cpu_s:.2f} s, GPU {gpu_s:.2f} s", flush=True)

    peer_flags = ["--limit", args.limit, "--device", args.device]
    peer = json.loads(lines_of(sys.executable, Path(__file__).with_name("peers.py"), args.model, args.corpus, *peer_flags)[0])
    speed_up = peer["sweep_s"] / gpu_s
    print(f"{peer}\nThe sweep, with start-up, statistics and figures, is {speed_up:.1f}x the peer's.")
    sys.exit(min(shares) < LEAST_SAME or (speed_up < LEAST_SPEED_UP and not is_demo(args.corpus)))


if __name__ == "__main__":
    main()
