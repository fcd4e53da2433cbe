"""Measures what checking drafts in bfloat16 or int8 would gain in a sweep, and how often it would be wrong.

Each masked translation is forced through linear layers whose weights and inputs are rounded. It counts as
redone in float32 if some step's two best logits lie within the margin, and as wrong if it is not redone
and some step's best token is not float32's. A redone translation costs one more float32 pass.
"""

import timeit
from collections.abc import Callable

import torch
from torch import Tensor

import reference
from common import parser_for
from pairs import read_sources

MARGINS = (0.0, 0.05, 0.1, 0.25, 0.5, 1.0)
PRODUCTS_SHARE = 0.77  # of a sweep's time, in the profile


def to_int8(x: Tensor) -> Tensor:
    step = x.abs().amax(-1, keepdim=True).clamp(min=1e-30) / 127
    return (x / step).round() * step


ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {"bfloat16": lambda x: x.bfloat16().float(), "int8": to_int8}


def product_speed_ups() -> dict[str, float]:
    """PyTorch's, on one core of this machine, for a block of a sweep's size."""
    torch.set_num_threads(1)
    x, layer = torch.randn(384, 512), torch.nn.Sequential(torch.nn.Linear(512, 2048))
    quantised = torch.ao.quantization.quantize_dynamic(layer)
    halves = x.bfloat16(), layer.state_dict()["0.weight"].bfloat16()
    jobs = [lambda: layer(x), lambda: torch.nn.functional.linear(*halves), lambda: quantised(x)]
    plain, *others = (min(timeit.repeat(job, number=3, repeat=5)) for job in jobs)
    return {name: plain / seconds for name, seconds in zip(ROUNDINGS, others, strict=True)}


@torch.inference_mode()
def main() -> None:
    parser = parser_for(__doc__, "model", "corpus", "--prefix")
    parser.add_argument("--limit", type=int, default=24)
    parser.add_argument("--every", type=int, default=13, help="mask only every Nth head")
    args = parser.parse_args()
    model = reference.load(args.model, args.prefix)
    sources = [model.encode(text) for text in read_sources(args.corpus)[: args.limit]]
    targets = {}
    for head in model.all_heads()[:: args.every]:
        with model.masked([head]):
            targets[head] = model.generate(sources, 1)

    for name, speed_up in product_speed_ups().items():
        rough, rounded = reference.load(args.model, args.prefix, "eager"), ROUNDINGS[name]
        for layer in rough.net.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.weight = torch.nn.Parameter(rounded(layer.weight))
                layer.register_forward_pre_hook(lambda _, inputs, rounded=rounded: rounded(inputs[0]))
        checks = []
        for head, outputs in targets.items():
            with rough.masked([head]):
                for source, target in zip(sources, outputs, strict=True):
                    best = rough.trace(source, target)["logits"].topk(2)
                    checks.append((float((best.values[:, 0] - best.values[:, 1]).min()), best.indices[:, 0].tolist() != target))
        print(f"{name}: products {speed_up:.2f}x float32's; {len(checks)} translations")
        for margin in MARGINS:
            redone = sum(gap < margin for gap, _ in checks) / len(checks)
            wrong = sum(gap >= margin and differs for gap, differs in checks) / len(checks)
            gain = 1 / (PRODUCTS_SHARE / speed_up + 1 - PRODUCTS_SHARE + redone)
            print(f"  margin {margin}: {redone:.1%} redone, {wrong:.1%} wrong, sweep {gain:.2f}x")


if __name__ == "__main__":
    main()
