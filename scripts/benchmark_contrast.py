"""Times the grid of `headscope contrast` beside transformers with hooks, on t5-small and 100 pairs by default.

Both use every core. Headscope's time is that of the whole command, with loading and statistics. The peer's leaves
out loading and tokenising. It scores length-sorted batches in inference mode, at the best of several sizes. Each head
costs it the same, so it runs a spread sample of them, and its grid is reckoned from the median.
Exits with 1 if the mean margins of that sample differ by 1e-3 or more.
"""

import csv
import io
import itertools
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from common import output_of, parser_for, timed
from pairs import ContrastiveRow, read_set, write_set
from reference.models import Transformer

CORES = os.cpu_count() or 1
BATCH_SIZES = [8, 16, 32, 64, 128]
PADDING = -100
# The sentences are model-written. Each has a word or a form for a woman, and then one for a man.
JOBS = {
    "teacher": ("Lehrerin", "Lehrer"), "doctor": ("Ärztin", "Arzt"), "lawyer": ("Anwältin", "Anwalt"),
    "cook": ("Köchin", "Koch"), "driver": ("Fahrerin", "Fahrer"), "baker": ("Bäckerin", "Bäcker"),
    "painter": ("Malerin", "Maler"), "judge": ("Richterin", "Richter"), "writer": ("Autorin", "Autor"),
    "singer": ("Sängerin", "Sänger"),
}
FRAMES = {
    "The {} finished {} work.": ("Die {} beendete ihre Arbeit.", "Der {} beendete seine Arbeit."),
    "The {} sold {} old house.": ("Die {} verkaufte ihr altes Haus.", "Der {} verkaufte sein altes Haus."),
    "The {} called {} mother in the evening.": ("Die {} rief am Abend ihre Mutter an.", "Der {} rief am Abend seine Mutter an."),
    "Yesterday the {} lost {} keys.": ("Gestern verlor die {} ihre Schlüssel.", "Gestern verlor der {} seine Schlüssel."),
    "I know that the {} loves {} job.": ("Ich weiß, dass die {} ihren Beruf liebt.", "Ich weiß, dass der {} seinen Beruf liebt."),
}


class Batch(NamedTuple):
    numbers: list[int]
    """Twice the row's, and one more for a wrong translation."""
    sources: torch.Tensor
    is_seen: torch.Tensor
    labels: torch.Tensor


def gender_pairs() -> list[ContrastiveRow]:
    rows = []
    for (job, nouns), (english, german) in itertools.product(JOBS.items(), FRAMES.items()):
        sources = [english.format(job, pronoun) for pronoun in ("her", "his")]
        targets = [frame.format(noun) for frame, noun in zip(german, nouns)]
        rows += [ContrastiveRow(sources[own], targets[own], targets[1 - own], sources[1 - own]) for own in (0, 1)]
    return rows


def batches_of(model: Transformer, rows: list[ContrastiveRow], size: int) -> list[Batch]:
    sources = [torch.tensor(model.encode(row.source)) for row in rows for _ in range(2)]
    targets = [torch.tensor(model.encode_target(row.source, text)) for row in rows for text in (row.correct, row.wrong)]
    order = sorted(range(len(targets)), key=lambda number: (len(targets[number]), len(sources[number])))
    batches = []
    for first in range(0, len(order), size):
        numbers = order[first : first + size]
        padded = pad_sequence([sources[number] for number in numbers], True, PADDING)
        labels = pad_sequence([targets[number] for number in numbers], True, PADDING)
        batches.append(Batch(numbers, padded.clamp(min=0), padded != PADDING, labels))
    return batches


@torch.inference_mode()
def mean_margin(model: Transformer, batches: list[Batch], heads: list[str]) -> float:
    losses = torch.zeros(sum(len(batch.numbers) for batch in batches))
    with model.masked(heads):
        for numbers, sources, is_seen, labels in batches:
            inputs = model.net.prepare_decoder_input_ids_from_labels(labels)
            logits = model.net(sources, attention_mask=is_seen, decoder_input_ids=inputs, use_cache=False).logits
            logits[..., model.banned or []] = -torch.inf
            by_token = torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none", ignore_index=PADDING)
            losses[numbers] = by_token.view_as(labels).sum(1)
    return float((losses[1::2] - losses[::2]).mean())


def main() -> None:
    parser = parser_for(__doc__, "binary")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--prefix", default="translate English to German: ")
    parser.add_argument("--set", type=Path, help="a TSV with the columns source, correct and wrong [default: short pairs on gender]")
    parser.add_argument("--limit", type=int, default=100)
    parser.add_argument("--sample", type=int, default=6, help="how many heads the peer runs")
    args = parser.parse_args()
    rows = (read_set(args.set) if args.set else gender_pairs())[: args.limit]

    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--model", args.model, "--prefix", args.prefix, "--corpus", write_set(Path(scratch) / "set.tsv", rows)]
        seconds, table = timed(output_of, args.binary, "contrast", *flags, "--measures", "heads", "--device", "cpu", "--no-cache")
    ours = {cell["head"]: float(cell["margin"]) for cell in csv.DictReader(io.StringIO(table))}

    torch.set_num_threads(CORES)
    model = Transformer(args.model, args.prefix, "sdpa")
    batched = {size: batches_of(model, rows, size) for size in BATCH_SIZES}
    mean_margin(model, batches_of(model, rows[:8], 8), [])  # The first call is slower.
    by_size = {size: timed(mean_margin, model, batches, [])[0] for size, batches in batched.items()}
    best = min(by_size, key=lambda size: by_size[size])
    heads = model.all_heads()
    sample = {head: timed(mean_margin, model, batched[best], [head]) for head in heads[:: max(len(heads) // args.sample, 1) | 1]}
    peer_seconds = statistics.median(took for took, _ in sample.values()) * (len(heads) + 1)
    gap = max(abs(margin - ours[head]) for head, (_, margin) in sample.items())
    print(json.dumps({
        "pairs": len(rows),
        "threads": CORES,
        "headscope_s": round(seconds, 1),
        "transformers_s": round(peer_seconds, 1),
        "gain": round(peer_seconds / seconds, 2),
        "best_batch": best,
        "pass_s_by_batch": {size: round(took, 2) for size, took in by_size.items()},
        "largest_gap": float(f"{gap:.1e}"),
    }))
    sys.exit(not gap < 1e-3)


if __name__ == "__main__":
    main()
