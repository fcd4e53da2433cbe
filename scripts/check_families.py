"""Compares a Headscope binary with transformers on real tokenizers, and on real configs shrunk.

    check_families.py BINARY REFERENCE.py DATA [--real HUB_ID...]

DATA has hub-layouts/ and the NTREX test sets. Token ids are compared on every line, and translations
with their log-probabilities on a few. Exits with 1 on any difference.
"""

import argparse
import importlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers

REPOSITORY = Path(__file__).parent.parent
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
    reference, corpus = importlib.import_module("reference"), Path(args.data) / pair / "test.ntrex.tsv"
    theirs = reference.load(str(model), "", "eager", languages)
    flags = ["--model", str(model), "--corpus", str(corpus), "--prefix", "",
             *(["--source-lang", languages[0], "--target-lang", languages[1]] if languages else [])]

    def ours(*command: str) -> list[Any]:
        output = subprocess.run([args.binary, *command, *flags], check=True, capture_output=True, text=True).stdout
        return [json.loads(line) for line in output.split("\n")[:-1]]

    tokenizer, rows = theirs.tokenizer, [line.split("\t") for line in corpus.read_text().split("\n")[:-1]]
    tokenizer.tgt_lang = languages[1] if languages else getattr(tokenizer, "tgt_lang", None)
    # FSMT's tokenizer cannot encode a target, but it can read one back.
    is_fsmt, differing = theirs.net.config.model_type == "fsmt", 0
    for (source, target), line in zip(rows, ours("tokenize"), strict=True):
        ids = line["reference"].get("ids") if is_fsmt else tokenizer(text_target=target.strip()).input_ids
        wanted = [theirs.encode(source.strip()), ids, theirs.text(ids)]
        differing += wanted != [line["source"].get("ids"), line["reference"].get("ids"), line["read_back"]]
    gap = 0.0
    with torch.inference_mode(), theirs.masked(["enc.0.1", "cross.1.2"]):
        for line in ours("trace", "--limit", "2", "--mask", "enc.0.1,cross.1.2"):
            target = theirs.generate([line["source_ids"]], 1)[0]
            log_probs = theirs.trace(line["source_ids"], target)["logits"].log_softmax(1)[range(len(target)), target]
            gap = max(gap, float((log_probs - torch.tensor(line["log_probs"])).abs().max()) if target == line["target_ids"] else 1.0)
    print(f"{name}: {differing} of {len(rows)} lines differ in tokens; log-probabilities within {gap:.1e}", flush=True)
    return differing == 0 and gap < 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("binary", "reference", "data"):
        parser.add_argument(name)
    parser.add_argument("--real", nargs="*", default=[], help="models to check with their own weights, on English text")
    args = parser.parse_args()
    sys.path.insert(0, str(Path(args.reference).parent))
    layouts, passed = Path(args.data) / "hub-layouts", []
    with tempfile.TemporaryDirectory() as scratch:
        for name, pair, languages in [("opus-mt-zh-en", "zh-en", None), ("m2m100_418M", "fi-en", ["fi", "en"]), ("byt5-small", "en-de", None)]:
            passed.append(check(args, name, shrunk(layouts / name, Path(scratch) / name, SMALL), pair, languages))
        # The fixture's tiny vocabulary cuts news sentences into more pieces than it has positions.
        roomy = shrunk(REPOSITORY / "tests/fixtures/families/fsmt", Path(scratch) / "fsmt", {"max_position_embeddings": 1024})
        passed.append(check(args, "Moses", roomy, "en-de"))
    passed += [check(args, name, name, "en-de") for name in args.real]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
