"""Checks a Headscope binary's GPU against its CPU, and times its sweep beside the peer's on the same card.

    check_gpu.py BINARY PEERS.py MODEL CORPUS.tsv [--limit N] [--device cuda]

It needs no network. PEERS.py needs reference.py beside it, and ../recipe/networks.py.
Exits with 1 if under 99% of any job's translations equal the CPU's, or if the sweep is not 5x the peer's.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LEAST_SAME = 0.99
LEAST_SPEED_UP = 5


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("binary", "peers", "model", "corpus"):
        parser.add_argument(name)
    parser.add_argument("--limit", default="2000")
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()

    def ours(device: str, *command: str) -> tuple[str, float]:
        flags = ["--model", args.model, "--corpus", args.corpus, "--prefix", "", "--limit", args.limit, "--device", device]
        started = time.perf_counter()
        return output_of(args.binary, *command, "--no-cache", *flags), time.perf_counter() - started

    def translations(device: str, job: str) -> tuple[list[str], float]:
        if job != "sweep":
            lines, seconds = ours(device, "translate", *job.split()[1:])
            return lines.splitlines(), seconds
        with tempfile.TemporaryDirectory() as folder:
            seconds = ours(device, "sweep", "--measures", "translations", "--out", folder)[1]
            rows = json.loads(Path(folder, "sweep.headscope.json").read_text())["sweep"]["translations"]
        return [row["texts"][choice] for row in rows.values() for choice in row["choices"]], seconds

    shares = []
    # The sweep comes last, when the driver has compiled and cached the kernels.
    for job in ("translate", "translate --beam 4", "translate --mask enc.0.3,dec.2.5,cross.5.1", "sweep"):
        (expected, cpu_s), (found, gpu_s) = translations("cpu", job), translations(args.device, job)
        differing = sum(a != b for a, b in zip(expected, found, strict=True))
        shares.append(1 - differing / len(expected))
        print(f"{job}: {differing} of {len(expected)} differ; CPU {cpu_s:.2f} s, GPU {gpu_s:.2f} s", flush=True)

    peer_flags = ["--limit", args.limit, "--device", args.device]
    peer = json.loads(output_of(sys.executable, args.peers, args.model, args.corpus, *peer_flags).splitlines()[0])
    print(f"{peer}\nThe sweep, with start-up, statistics and figures, is {peer['sweep_s'] / gpu_s:.1f}x the peer's.")
    sys.exit(min(shares) < LEAST_SAME or peer["sweep_s"] / gpu_s < LEAST_SPEED_UP)


if __name__ == "__main__":
    main()
