"""Times ALTI+ beside the PyTorch reference on t5-small and a sentence of 30 tokens, and measures its memory on 500.

Both sides use every core, are warm, and give the median of many runs. "Alone" starts from a finished forward pass.
The reference is spared its self-check and its attention's trip through Python lists, in both rows.
Exits with 1 if a share differs by 1e-3 or more.
"""

import json
import os
import statistics
import subprocess
import sys
from unittest import mock

import torch

from common import output_of, parser_for, timed
from reference import attribution
from reference.models import Trace, Transformer

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "
SENTENCE = "After the long winter, the farmers in the valley sold their old horses and bought two new machines for the coming harvest."
LONG_TOKENS = 500
REPEATS = 15
CORES = os.cpu_count() or 1


def time_reference(model: Transformer, source: list[int], target: list[int]) -> tuple[float, float, torch.Tensor]:
    """Milliseconds alone and with the forward pass, and the shares."""
    inputs = torch.tensor([[model.net.generation_config.decoder_start_token_id, *target[:-1]]])
    passes = []

    def forward() -> Trace:
        out = model.net(torch.tensor([source]), decoder_input_ids=inputs, output_attentions=True)
        maps = {"enc": out.encoder_attentions, "dec": out.decoder_attentions, "cross": out.cross_attentions}
        return {"logits": out.logits[0], "attention": {kind: [layer[0] for layer in layers] for kind, layers in maps.items()}}

    def timed_forward(*_: object) -> Trace:
        seconds, trace = timed(forward)
        passes.append(seconds)
        return trace

    with mock.patch.object(model, "trace", timed_forward), mock.patch("torch.testing.assert_close", lambda *_, **__: None):
        runs = [timed(attribution.alti, model, source, target) for _ in range(REPEATS)]
    alone = statistics.median(whole - of_pass for (whole, _), of_pass in zip(runs, passes))
    return 1000 * alone, 1000 * statistics.median(whole for whole, _ in runs), runs[0][1]


def peak_megabytes(*command: str) -> float:
    """By GNU time. A child of this process would start from PyTorch's peak."""
    done = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) / 1024


def report_memory(binary: str, flags: list[str], model: Transformer) -> None:
    text = SENTENCE
    while len(model.encode(longer := f"{text} {SENTENCE}")) <= LONG_TOKENS:
        text = longer
    text += " so" * (LONG_TOKENS - len(model.encode(text)))
    without, with_alti = (peak_megabytes(binary, "trace", *flags, "--sentence", text, *more) for more in ([], ["--with", "alti"]))
    parts = LONG_TOKENS**2 * model.net.config.d_model * 4 / 2**20
    print(f"trace on {len(model.encode(text))} tokens peaks at {without:.0f} MB, and with ALTI+ at {with_alti:.0f} MB. One block's parts would take {parts:.0f} MB.")


@torch.inference_mode()
def main() -> None:
    args = parser_for(__doc__, "binary").parse_args()
    torch.set_num_threads(CORES)
    model = Transformer(MODEL, PREFIX, "eager")
    flags = ["--model", MODEL, "--prefix", PREFIX, "--device", "cpu", "--no-cache"]
    line = json.loads(output_of(args.binary, "trace", *flags, "--sentence", SENTENCE, "--with", "alti"))
    ours = json.loads(output_of(args.binary, "bench", *flags, "--sentence", SENTENCE, "--explain"))
    alone, whole, shares = time_reference(model, line["source_ids"], line["target_ids"])
    gap = float((shares - torch.tensor(line["alti"])).abs().max())

    print(f"{len(line['source_ids'])} tokens to {len(line['target_ids'])}, on {CORES} cores; largest gap {gap:.1e}")
    for name, theirs, own in (("ALTI+ alone", alone, ours["alti_ms"]), ("With the forward pass", whole, ours["trace_and_alti_ms"])):
        print(f"{name}: PyTorch {theirs:.1f} ms, Headscope {own:.1f} ms, {theirs / own:.1f}x")
    for page in ours["pages"]:
        print(f"From a click to the page {page['page']}: median {page['click_ms']:.0f} ms, longest {page['longest_click_ms']:.0f} ms", flush=True)
    report_memory(args.binary, flags, model)
    sys.exit(not gap < 1e-3)


if __name__ == "__main__":
    main()
