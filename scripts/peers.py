"""Times transformers, CTranslate2 and llama.cpp on the jobs of `headscope bench`, with as many threads as there are cores.

click:  time to translate one sentence: the median and 95th percentile of the first 21.
pass:   time to translate the whole corpus once, at the best of several batch sizes.
sweep:  not run, but reckoned as a pass times the number of masks: one a head, and the baseline. Only
        transformers can mask a head, but the others would run a checkpoint with it zeroed at this speed.
same:   share of translations equal to those of the first peer, which computes in float32.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable

import torch

import llama_cpp
from common import parser_for, timed
from pairs import read_sources
from reference.language_model import LanguageModel
from reference.models import Transformer, length_cap
from run_reference import add_model_arguments, open_model

Translate = Callable[[list[str], int], list[str]]
"""From texts and a batch size to translations."""
CORES = os.cpu_count() or 1


def ctranslate2_peers(name: str, model: Transformer, beam: int, converted: str | None) -> dict[str, Translate]:
    import ctranslate2  # Only here, so that timing a GPU does not need it.

    def tokens(texts: list[str]) -> list[list[str]]:
        return [model.tokenizer.convert_ids_to_tokens(model.encode(text)) for text in texts]

    def translator(folder: str, precision: str) -> Translate:
        single = ctranslate2.Translator(folder, compute_type=precision, intra_threads=CORES)
        pooled = ctranslate2.Translator(folder, compute_type=precision, inter_threads=CORES, intra_threads=1)

        def translate(texts: list[str], batch: int) -> list[str]:
            sources = tokens(texts)
            results = (single if len(texts) == 1 else pooled).translate_batch(
                sources, beam_size=beam, max_batch_size=batch, max_decoding_length=max(map(length_cap, sources))
            )
            return [model.text(model.tokenizer.convert_tokens_to_ids(result.hypotheses[0])) for result in results]

        return translate

    def generator(folder: str, model: LanguageModel) -> Translate:
        peer = ctranslate2.Generator(folder, compute_type="float32", intra_threads=CORES)
        stops = [i for i in range(len(model.tokenizer)) if i in model.ends or "\n" in model.tokenizer.decode([i])]

        def translate(texts: list[str], batch: int) -> list[str]:
            results = peer.generate_batch(
                tokens(texts), max_batch_size=batch, max_length=max(map(model.cap, texts)),
                include_prompt_in_result=False, end_token=stops, return_end_token=True,
            )
            return [model.text(model.cut(text, result.sequences_ids[0])) for text, result in zip(texts, results)]

        return translate

    with tempfile.TemporaryDirectory() as scratch:
        folder = converted or ctranslate2.converters.TransformersConverter(name).convert(scratch, force=True)
        if isinstance(model, LanguageModel):
            return {"ctranslate2-float32": generator(folder, model)}
        return {f"ctranslate2-{precision}": translator(folder, precision) for precision in ("float32", "int8")}


def cpu_peers(args: argparse.Namespace, model: Transformer) -> dict[str, Translate]:
    peers = ctranslate2_peers(args.model, model, args.beam, args.ctranslate2)
    if isinstance(model, LanguageModel):
        if args.gguf and shutil.which("llama-server"):
            peers["llama.cpp"] = llama_cpp.Server(args.gguf, model, CORES).translate
        else:
            print("llama.cpp is not timed: it needs --gguf, and llama-server on the PATH", file=sys.stderr)
    return peers


def main() -> None:
    parser = parser_for(__doc__)
    add_model_arguments(parser)
    parser.add_argument("--limit", type=int, default=128)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--without-transformers", action="store_true", help="it is the slowest by far")
    parser.add_argument("--ctranslate2", metavar="FOLDER", help="the model as CTranslate2 has converted it [default: convert it now]")
    parser.add_argument("--gguf", metavar="FILE", help="a language model at 16 bits, from llama.cpp's convert_hf_to_gguf.py")
    args = parser.parse_args()
    texts = read_sources(args.corpus)[: args.limit]
    torch.set_num_threads(CORES)
    model = open_model(args)
    if not isinstance(model, Transformer):
        parser.error("the peers cannot run an LSTM")
    model.net.to(args.device)
    peers: dict[str, Translate] = {}
    if not args.without_transformers:
        peers["transformers-float32"] = lambda texts, batch: model.translate(texts, args.beam, batch)
    batches = [256, 1024]
    if args.device == "cpu":
        peers |= cpu_peers(args, model)
        batches = [16, 32] if isinstance(model, LanguageModel) else [16, 32, 64]

    masks = len(model.all_heads()) + 1
    expected: list[str] = []
    for name, translate in peers.items():
        clicks = [1000 * timed(translate, [text], 1)[0] for text in texts[:21]]
        # llama.cpp fills its own slots.
        seconds, lines = min(timed(translate, texts, batch) for batch in (batches[:1] if name == "llama.cpp" else batches))
        expected = expected or lines
        print(json.dumps({
            "peer": name,
            "click_ms": round(statistics.median(clicks), 1),
            "click_p95_ms": round(statistics.quantiles(clicks, n=20, method="inclusive")[-1], 1),
            "pass_s": round(seconds, 3),
            "sweep_s": round(seconds * masks, 1),
            "sweep_is": f"a pass times {masks} masks",
            "same": round(sum(a == b for a, b in zip(lines, expected)) / len(lines), 3),
        }), flush=True)


if __name__ == "__main__":
    main()
