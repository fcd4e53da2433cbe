"""ALTI+ (Ferrando et al. 2022), the logit lens, and the encoder lens (Langedijk et al. 2024).

They take a Marian or T5 Transformer, or a Llama-shaped LanguageModel, loaded with eager attention. ALTI+ also takes BART,
mBART, M2M100 and Gemma. A mask that is in force counts.

In ALTI+, an attention block's output y at position i is a sum of parts T(i, j): over the heads in use, the weight
times the value of j through that head's slice of the output projection. Self-attention adds the residual to T(i, i).
Where a norm follows, each part is centred and scaled as the whole is. A part contributes max(0, |y|₁ − |y − T|₁), and
rows are normalised. Feed-forward blocks mix nothing, and the layers' matrices are multiplied together.
A scaled head's parts are scaled. A head that is replaced by its mean is a constant, as the bias is, and gives no part.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from transformers.modeling_outputs import BaseModelOutput

from .language_model import LanguageModel
from .models import Transformer, length_cap

Seen = dict[torch.nn.Module, tuple[torch.Tensor, torch.Tensor]]
"""Each module's input and output."""


class Block(NamedTuple):
    value: torch.nn.Linear
    output: torch.nn.Linear
    norm: Any
    is_post_norm: bool
    """Whether the norm follows the residual sum."""
    sandwich: Any = None
    """Gemma's second norm, on the output before the residual is added."""

    def modules(self) -> list[torch.nn.Module]:
        return [self.value, self.output, self.norm, *filter(None, [self.sandwich])]


def blocks(model: Transformer, kind: str) -> list[Block]:
    net = model.net
    if isinstance(model, LanguageModel):
        sandwiches = [b.post_attention_layernorm if hasattr(b, "post_feedforward_layernorm") else None for b in net.model.layers]
        return [Block(b.self_attn.v_proj, b.self_attn.o_proj, b.input_layernorm, False, s) for b, s in zip(net.model.layers, sandwiches)]
    if "t5" in net.config.model_type:
        parts = [b.layer[kind == "cross"] for b in (net.encoder if kind == "enc" else net.decoder).block]
        attentions = [p.EncDecAttention if kind == "cross" else p.SelfAttention for p in parts]
        return [Block(a.v, a.o, p.layer_norm, False) for a, p in zip(attentions, parts)]
    name = "encoder_attn" if kind == "cross" else "self_attn"
    layers = (net.model.encoder if kind == "enc" else net.model.decoder).layers
    is_post_norm = net.config.model_type not in ("mbart", "m2m_100")
    return [Block(getattr(b, name).v_proj, getattr(b, name).out_proj, getattr(b, f"{name}_layer_norm"), is_post_norm) for b in layers]


@contextmanager
def watching(modules: list[torch.nn.Module]) -> Iterator[Seen]:
    seen: Seen = {}
    hooks = [m.register_forward_hook(lambda m, x, y: seen.__setitem__(m, (x[0][0], y[0]))) for m in modules]
    yield seen
    for hook in hooks:
        hook.remove()


def block_contributions(block: Block, weights: torch.Tensor, factors: torch.Tensor, seen: Seen, is_cross: bool) -> torch.Tensor:
    """Queries x keys, each row summing to 1. Cross-attention has one more column, the residual."""
    value, output, norm, is_post_norm, sandwich = block
    heads, queries, _ = weights.shape
    contexts, attended = seen[output]
    slices = output.weight.unflatten(1, (heads, -1))
    values = seen[value][1].unflatten(1, (-1, slices.shape[2]))
    values = values.repeat_interleave(heads // values.shape[1], 1)
    is_open = contexts.unflatten(1, (heads, -1)).abs().sum((0, 2)) > 0
    parts = torch.einsum("hij,hjd->ijd", weights * (factors * is_open)[:, None, None], torch.einsum("jhw,dhw->hjd", values, slices))
    constant: torch.Tensor | int = 0 if output.bias is None else output.bias
    if not factors.all():
        constant = constant + torch.einsum("ihw,dhw->id", contexts.unflatten(1, (heads, -1)) * (factors == 0)[:, None], slices)
    if sandwich:
        stretch = (1 + sandwich.weight) * (attended.square().mean(1, keepdim=True) + sandwich.eps).rsqrt()
        parts, constant, attended = parts * stretch[:, None], constant * stretch, seen[sandwich][1]
    residual = seen[norm][0] - attended if is_post_norm else seen[norm][0]
    if is_cross:
        parts = torch.cat([parts, residual[:, None]], 1)
    else:
        parts[range(queries), range(queries)] += residual
    whole = residual + attended
    torch.testing.assert_close(parts.sum(1) + constant, whole, rtol=1e-3, atol=1e-4 * float(whole.abs().max()))
    if is_post_norm:
        deviation = (whole.var(1, unbiased=False) + norm.eps).sqrt()
        parts, whole = norm.weight * (parts - parts.mean(2, keepdim=True)) / deviation[:, None, None], seen[norm][1]
    whole = whole.double()
    scores = (whole.abs().sum(1, keepdim=True) - (whole[:, None] - parts).abs().sum(2)).clamp(min=0)
    # Where no part contributes, the residual takes the row.
    idle = (scores.sum(1) == 0).nonzero()[:, 0]
    scores[idle, -1 if is_cross else idle] = 1
    return (scores / scores.sum(1, keepdim=True)).float()


def alti(model: Transformer, source: list[int], target: list[int], factors: dict[str, float] | None = None) -> torch.Tensor:
    """For each token of `target`: the shares of the source's (or prompt's) tokens, then of the decoder's inputs.

    `factors` says what the edits in force leave of some heads' own outputs: a scale, or 0 for a mean.
    """

    def factors_in(kind: str, layer: int) -> torch.Tensor:
        return torch.tensor([(factors or {}).get(f"{kind}.{layer}.{head}", 1.0) for head in range(model.heads)])

    kinds = {kind: blocks(model, kind) for kind in model.projections}
    with watching([module for layers in kinds.values() for block in layers for module in block.modules()]) as seen:
        attention = model.trace(source, target)["attention"]
    mixing = {
        kind: [
            block_contributions(block, torch.as_tensor(weights), factors_in(kind, layer), seen, kind == "cross")
            for layer, (block, weights) in enumerate(zip(layers, attention[kind]))
        ]
        for kind, layers in kinds.items()
    }
    if isinstance(model, LanguageModel):
        return torch.linalg.multi_dot(mixing["dec"][::-1])[len(source) - 1 :]
    encoder = torch.linalg.multi_dot(mixing["enc"][::-1])
    total = torch.cat([torch.zeros(len(target), len(source)), torch.eye(len(target))], 1)
    # The residual's share goes through self-attention to the layer below, and the rest through the encoder.
    for own, cross in zip(mixing["dec"], mixing["cross"]):
        total = cross[:, -1:] * own @ total
        total[:, : len(source)] += cross[:, :-1] @ encoder
    return total


def logit_lens(model: Transformer, source: list[int], target: list[int]) -> torch.Tensor:
    """Decoder layers x target tokens x vocabulary: log-probabilities read from the state after each layer."""
    net = model.net
    if isinstance(model, LanguageModel):
        out = net(torch.tensor([source + target[:-1]]), output_hidden_states=True)
        read = [net.lm_head(net.model.norm(state)) for state in out.hidden_states[1:-1]] + [out.logits]
        return torch.cat(read)[:, len(source) - 1 :].log_softmax(2)
    inputs = [net.generation_config.decoder_start_token_id] + target[:-1]
    out = net(torch.tensor([source]), decoder_input_ids=torch.tensor([inputs]), output_hidden_states=True)
    states = torch.cat(out.decoder_hidden_states[1:-1])
    if "t5" in net.config.model_type:
        scale = net.config.d_model**-0.5 if net.config.scale_decoder_outputs else 1
        early = net.lm_head(net.decoder.final_layer_norm(states) * scale)
    else:
        early = net.lm_head(states) + net.final_logits_bias
    logits = torch.cat([early, out.logits])
    logits[:, :, model.banned or []] = -torch.inf
    return logits.log_softmax(2)


def encoder_lens(model: Transformer, text: str, layers: int) -> str:
    """The greedy translation from an encoder that stops after this many layers."""
    source, encoder = model.encode(text), model.net.get_encoder()
    states = encoder(torch.tensor([source]), output_hidden_states=True).hidden_states
    norm = getattr(encoder, "final_layer_norm", None) if layers < len(states) - 1 else None
    stopped = BaseModelOutput(norm(states[layers]) if norm else states[layers])
    return model.text(model.net.generate(encoder_outputs=stopped, do_sample=False, max_new_tokens=length_cap(source))[0].tolist())
