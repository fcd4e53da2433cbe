"""Makes a model of Opus-MT's size (512 wide, 65,001 words) from the bundled zh-en, for timing.

    widen_model.py models/zh-en OUT

Random weights would loop, which flatters drafts. Here each unit is repeated four times, with a little noise,
and the new words are less likely relatives of the old ones. So it still translates, though worse.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

TIMES, WORDS = 4, 65_001


def noisy(x: Tensor, share: float) -> Tensor:
    return x + share * x.std() * torch.randn_like(x)


def main(model: Path, out: Path) -> None:
    torch.manual_seed(0)
    weights = {name: tensor.float() for name, tensor in load_file(model / "model.safetensors").items()}
    table, bias = weights.pop("model.shared.weight"), weights.pop("final_logits_bias")[0]
    for name, tensor in weights.items():
        wide = tensor.repeat_interleave(TIMES, 0) / (TIMES**0.5 if "q_proj" in name else 1)
        weights[name] = noisy(wide.repeat_interleave(TIMES, 1) / TIMES, 0.02) if tensor.ndim == 2 else wide
    table, old = table.repeat_interleave(TIMES, 1) / TIMES**0.5, len(table) - 1
    relatives = torch.randint(2, old, (WORDS - 1 - old,))
    weights["model.shared.weight"] = torch.cat([noisy(table[:old], 0.02), noisy(0.6 * table[relatives], 0.8), table[old:]])
    weights["final_logits_bias"] = TIMES**0.5 * torch.cat([bias[:old], bias[relatives] - 1, bias[old:]])[None]

    shutil.copytree(model, out, dirs_exist_ok=True, ignore=shutil.ignore_patterns("README.md", "training.json"))
    save_file(weights, out / "model.safetensors", {"format": "pt"})
    pieces = list(json.loads((model / "vocab.json").read_text()))
    pieces[old:old] = [f"▁new{number}" for number in range(len(relatives))]
    (out / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(pieces)}))
    config = json.loads((model / "config.json").read_text())
    config |= {key: TIMES * config[key] for key in ("d_model", "encoder_ffn_dim", "decoder_ffn_dim")}
    config |= dict.fromkeys(("vocab_size", "decoder_vocab_size"), WORDS)
    config |= dict.fromkeys(("pad_token_id", "decoder_start_token_id"), WORDS - 1)
    (out / "config.json").write_text(json.dumps(config))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
