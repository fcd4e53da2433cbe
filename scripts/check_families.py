"""Compares a Headscope binary with transformers on real tokenizers, and on real configs shrunk.

Token ids are compared on every line, and translations with their log-probabilities on a few. Exits with 1 on any
difference. Without --data, only Moses and the --real models are checked, on the demo corpus.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers

import reference
from common import lines_of, parser_for
from pairs import REPOSITORY, corpus_file, read_pairs

HUB_LAYOUTS = [("opus-mt-zh-en", "zh-en", None), ("m2m100_418M", "fi-en", ["fi", "en"]), ("byt5-small", "en-de", None)]
SMALL = {"d_model": 32, "d_ff": 32, "d_kv": 8, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}


def shrunk(layout: Path, folder: Path, changes: dict[str, int]) -> Path:
    """The real config and tokenizer, narrow and with random weights. The grid keeps its shape."""
    shutil.copytree(layout, folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("added_tokens.json", "*.safetensors*"))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {key: value for key, value in changes.items() if key in config}))
    torch.manual_seed(0)
    net = transformers.AutoModelForSeq2SeqLM.from_config(transformers.AutoConfig.from_pretrained(folder), dtype=torch.float32)
    torch.save(net.state_dict(), folder / "pytorch_model.bin")
    return folder


def check(args: argparse.Namespace, name: str, model: str | Path, pair: str, languages: list[str] | None = None) -> bool:
    corpus = f"{args.data}/{pair}/test.ntrex.tsv" if args.data else f"demo:{pair}"
    theirs = reference.Transformer(str(model), "", "eager", languages)
    flags = ["--model", model, "--corpus", corpus_file(corpus), "--prefix", "",
             *(["--source-lang", languages[0], "--target-lang", languages[1]] if languages else [])]

    def ours(*command: str) -> list[Any]:
        return [json.loads(line) for line in lines_of(args.binary, *command, *flags)]

    rows = read_pairs(corpus)
    tokenizer = theirs.tokenizer
    tokenizer.tgt_lang = languages[1] if languages else getattr(tokenizer, "tgt_lang", None)
    # FSMT's tokenizer cannot encode a target, but it can read one back.
    is_fsmt = theirs.net.config.model_type == "fsmt"
    differing = 0
    for (source, target), line in zip(rows, ours("tokenize"), strict=True):
        ids = line["reference"].get("ids") if is_fsmt else theirs.encode_target(source, target.strip())
        wanted = [theirs.encode(source.strip()), ids, theirs.text(ids)]
        differing += wanted != [line["source"].get("ids"), line["reference"].get("ids"), line["read_back"]]
    gap = 0.0
    with torch.inference_mode(), theirs.masked(["enc.0.1", "cross.1.2"]):
        for line in ours("trace", "--limit", "2", "--mask", "enc.0.1,cross.1.2"):
            output = theirs.generate([line["source_ids"]], 1)[0]
            log_probs = reference.token_log_probs(theirs.trace(line["source_ids"], output)["logits"], output)
            gap = max(gap, float((log_probs - torch.tensor(line["log_probs"])).abs().max()) if output == line["target_ids"] else 1.0)
    print(f"{name}: {differing} of {len(rows)} lines differ in tokens; log-probabilities within {gap:.1e}", flush=True)
    return differing == 0 and gap < 1e-3


def main() -> None:
    parser = parser_for(__doc__, "binary")
    parser.add_argument("--data", type=Path, help="a folder with hub-layouts/ and the NTREX test sets")
    parser.add_argument("--real", nargs="*", default=[], help="models to check with their own weights, on English text")
    args = parser.parse_args()
    passed = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, pair, languages in HUB_LAYOUTS if args.data else []:
            model = shrunk(args.data / "hub-layouts" / name, Path(scratch) / name, SMALL)
            passed.append(check(args, name, model, pair, languages))
        # The fixture's tiny vocabulary cuts news sentences into more pieces than it has positions.
        roomy = shrunk(REPOSITORY / "tests/fixtures/families/fsmt", Path(scratch) / "fsmt", {"max_position_embeddings": 1024})
        passed.append(check(args, "Moses", roomy, "en-de"))
    passed += [check(args, name, name, "en-de") for name in args.real]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
