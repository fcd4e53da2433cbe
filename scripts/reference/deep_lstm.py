"""The LSTM of the bundled models, for inference. Parameter names are those of their safetensors files.

Token ids follow Opus-MT: </s> is 0, <unk> is 1, and <pad> is the last id, has a zero
embedding, starts the decoder and is never predicted.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

EOS = 0


class ResidualLstm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.lstm = nn.LSTM(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.lstm(self.norm(x))[0]


class DeepLstm(nn.Module):
    """A deep LSTM encoder-decoder with one attention head, as studied by Tang et al. (2020).

    The encoder is one bidirectional layer under unidirectional ones. The bottom decoder layer
    queries the attention and is fed the previous context. With `word_attention`, only the
    position that ends a word is attended: the separator in a character model, the last subword
    otherwise, and </s> in both. Inner tensors are (time, batch, width).
    """

    starts_word: Tensor

    def __init__(
        self, pieces: list[str], width: int, encoder_layers: int, decoder_layers: int, unit: str, word_attention: bool
    ) -> None:
        super().__init__()
        self.pad, self.scale = len(pieces) - 1, math.sqrt(width)
        self.unit, self.word_attention = unit, word_attention
        self.shared = nn.Embedding(len(pieces), width)
        self.encoder_forward, self.encoder_backward = nn.LSTM(width, width // 2), nn.LSTM(width, width // 2)
        self.encoder = nn.ModuleList(ResidualLstm(width) for _ in range(encoder_layers - 1))
        self.encoder_norm = nn.LayerNorm(width)
        self.decoder_bottom = nn.LSTMCell(2 * width, width)
        self.key, self.context = nn.Linear(width, width, bias=False), nn.Linear(width, width)
        self.decoder = nn.ModuleList(ResidualLstm(width) for _ in range(decoder_layers - 1))
        self.decoder_norm = nn.LayerNorm(width)
        self.final_logits_bias = nn.Parameter(torch.zeros(1, len(pieces)))
        self.register_buffer("starts_word", torch.tensor([p.startswith("▁") for p in pieces]), persistent=False)

    def embed(self, ids: Tensor) -> Tensor:
        return self.shared(ids.T) * (ids.T != self.pad)[..., None] * self.scale

    def encode(self, source: Tensor) -> list[Tensor]:
        """The output of each encoder layer."""
        x = self.embed(source)
        length, step = (source != self.pad).sum(1), torch.arange(len(x), device=x.device)[:, None]
        mirror = torch.where(step < length, length - 1 - step, step)[..., None]
        backward = self.encoder_backward(x.take_along_dim(mirror, 0))[0].take_along_dim(mirror, 0)
        states = [torch.cat([self.encoder_forward(x)[0], backward], -1)]
        for layer in self.encoder:
            states.append(layer(states[-1]))
        return states

    def attended(self, source: Tensor) -> Tensor:
        if not self.word_attention:
            return source != self.pad
        starts, eos = self.starts_word[source], source == EOS
        return eos | (starts if self.unit == "char" else F.pad((starts | eos)[:, 1:], (0, 1)))

    def decode(
        self, source: Tensor, prefix: Tensor, masked: bool = False, edit: Callable[[Tensor], Tensor] = lambda output: output
    ) -> tuple[Tensor, list[Tensor]]:
        """Logits (batch, time, vocab), and the attention (batch, source) of each step. `edit` replaces the head's output."""
        memory = self.encoder_norm(self.encode(source)[-1]).transpose(0, 1).contiguous()
        keys = (self.key(memory) / self.scale).transpose(1, 2)
        hidden = torch.where(self.attended(source), 0.0, -math.inf)[:, None]
        h = c = context = memory.new_zeros(len(source), memory.shape[2])
        outputs, contexts, weights = [], [], []
        for token in self.embed(prefix):
            h, c = self.decoder_bottom(torch.cat([token, context], 1), (h, c))
            weight = torch.baddbmm(hidden, h[:, None], keys).softmax(-1)
            context = context if masked else edit((weight @ memory).squeeze(1))
            outputs.append(h)
            contexts.append(context)
            weights.append(weight.squeeze(1))
        x = torch.stack(outputs) + self.context(torch.stack(contexts))
        for layer in self.decoder:
            x = layer(x)
        return F.linear(self.decoder_norm(x).transpose(0, 1), self.shared.weight, self.final_logits_bias[0]), weights
