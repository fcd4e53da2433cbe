"""Trains a probe with a Headscope binary, and the same probe in PyTorch on the same inputs and split.

Prints both accuracies and times. Exits with 1 if the accuracies are more than 1.5 points apart.
"""

import csv
import json
import math
import sys
import tempfile
from pathlib import Path

import torch
from torch import Tensor, nn

from common import lines_of, parser_for, timed

Part = tuple[Tensor, Tensor]


def accuracy(train: Part, dev: Part, test: Part, classes: int, seed: int) -> float:
    """At the best development epoch, stopping by Headscope's rule."""
    torch.manual_seed(seed)
    net = nn.Sequential(nn.Linear(train[0].shape[1], 512), nn.ReLU(), nn.Linear(512, classes))
    adam = torch.optim.Adam(net.parameters(), 1e-3, fused=True)
    patience = max(10, math.ceil(200 / math.ceil(len(train[0]) / 128)))
    best, least_loss, last_gain, found = (0, -math.inf), math.inf, 0, 0.0
    for epoch in range(1, 101):
        for batch in torch.randperm(len(train[0])).split(128):
            adam.zero_grad()
            nn.functional.cross_entropy(net(train[0][batch]), train[1][batch]).backward()
            adam.step()
        with torch.no_grad():
            scores = net(dev[0])
            correct, loss = int((scores.argmax(1) == dev[1]).sum()), float(nn.functional.cross_entropy(scores, dev[1]))
            if correct > best[0] or loss < 0.99 * least_loss:
                last_gain, least_loss = epoch, min(loss, least_loss)
            if (correct, -loss) > best:
                best, found = (correct, -loss), 100 * float((net(test[0]).argmax(1) == test[1]).float().mean())
        if epoch >= last_gain + patience:
            break
    return found


def main() -> None:
    parser = parser_for(__doc__, "binary")
    parser.add_argument("--treebank", help="by default, the demo corpus as the bundled annotator tags it")
    for name, default in [("model", "fi-en-char-d7"), ("task", "pos"), ("pooling", "randLSTM"), ("layer", "3"), ("seeds", "5")]:
        parser.add_argument(f"--{name}", default=default)
    args = parser.parse_args()
    command = [args.binary, "probe", "--no-cache", "--model", args.model, "--separator", "on"]
    command += ["--treebank", args.treebank] if args.treebank else []
    command += ["--tasks", args.task, "--poolings", args.pooling, "--layers", args.layer, "--seeds", args.seeds]

    with tempfile.TemporaryDirectory() as scratch:
        lines_of(*command, "--export-inputs", f"{scratch}/inputs")
        examples = [json.loads(line) for line in Path(f"{scratch}/inputs").read_text().split("\n")[:-1]]
    labels = sorted({example["label"] for example in examples})

    def part(split: str) -> Part:
        chosen = [example for example in examples if example["split"] == split]
        return torch.tensor([example["inputs"] for example in chosen]), torch.tensor([labels.index(example["label"]) for example in chosen])

    train, dev, test = part("train"), part("dev"), part("test")
    torch.set_flush_denormal(True)
    their_time, theirs = timed(lambda: [accuracy(train, dev, test, len(labels), seed) for seed in range(int(args.seeds))])
    their_time /= len(theirs)
    # A run of one epoch has the cost of the states. Headscope also trains the control task.
    whole, table = timed(lines_of, *command)
    states, _ = timed(lines_of, *command, "--epochs", "1")
    our_time = (whole - states) / (len(theirs) + 1)
    ours = float(next(csv.DictReader(table))["accuracy"])
    mean = sum(theirs) / len(theirs)
    print(f"{args.task}, {len(examples)} examples: ours {ours:.2f} in {our_time:.2f} s a probe; PyTorch {mean:.2f} in {their_time:.2f} s")
    sys.exit(abs(ours - mean) > 1.5)


if __name__ == "__main__":
    main()
