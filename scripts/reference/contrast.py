"""A contrastive row's margin under a whole mask, which may mix edits, for every architecture. It builds on `edits`."""

from collections.abc import Mapping, Sequence

import torch

from . import edits
from .language_model import LanguageModel
from .models import Lstm, Transformer, token_log_probs

Mask = Mapping[str, str]
"""From a head to a factor, "mean", "patch", or "patch@3" for one position."""
LSTM_HEAD = "cross.0.0"


def logits(model: Transformer | Lstm, source: list[int], target: list[int], changes: dict[str, edits.Edit]) -> torch.Tensor:
    if isinstance(model, Transformer):
        with edits.edited(model, changes):
            return edits.logits(model, source, target)
    steps: list[torch.Tensor] = []

    def edit_step(output: torch.Tensor) -> torch.Tensor:
        """An edit takes all positions, of which the later ones are not known yet."""
        steps.append(output)
        so_far = torch.cat(steps + [output] * (len(target) - len(steps)))
        return changes.get(LSTM_HEAD, lambda x: x)(so_far)[len(steps) - 1][None]

    inputs = torch.tensor([[model.net.pad] + target[:-1]])
    return model.net.decode(torch.tensor([source]), inputs, edit=edit_step)[0][0, :, : model.net.pad]


def head_outputs(model: Transformer | Lstm, source: list[int], target: list[int]) -> edits.Outputs:
    if isinstance(model, Transformer):
        return edits.head_outputs(model, source, target)
    outputs: edits.Outputs = {}

    def record(output: torch.Tensor) -> torch.Tensor:
        outputs[LSTM_HEAD] = output
        return output

    logits(model, source, target, {LSTM_HEAD: record})
    return outputs


def log_prob(model: Transformer | Lstm, source: list[int], target: list[int], other: list[int], mask: Mask, means: edits.Outputs) -> torch.Tensor:
    """`other` is the counterfactual source."""
    donated = head_outputs(model, other, target) if any(typed.startswith("patch") for typed in mask.values()) else {}

    def patched(head: str, present: torch.Tensor) -> torch.Tensor:
        if isinstance(model, LanguageModel):
            return edits.aligned(donated[head], other + target[:-1], source + target[:-1], present)
        return edits.aligned(donated[head], other, source, present) if head.startswith("enc") else donated[head]

    def edit(head: str, typed: str) -> edits.Edit:
        match typed.split("@"):
            case ["mean"]:
                return lambda x: means[head].expand_as(x)
            case ["patch"]:
                return lambda x: patched(head, x)
            case ["patch", position]:
                return lambda x: torch.where(torch.arange(len(x))[:, None] == int(position), patched(head, x), x)
        return lambda x: x * float(typed)

    changes = {head: edit(head, typed) for head, typed in mask.items()}
    return token_log_probs(logits(model, source, target, changes), target).double().sum()


def margin(model: Transformer | Lstm, source: list[int], targets: Sequence[list[int]], other: list[int], mask: Mask, means: edits.Outputs) -> float:
    """The correct translation is the first of `targets`."""
    correct, *wrong = (float(log_prob(model, source, target, other, mask, means)) for target in targets)
    return correct - max(wrong)
