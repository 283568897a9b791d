"""This module defines the study's models, which differ only in how their layers mix positions.

Gated DeltaNet follows Yang, Kautz and Hatamizadeh (arXiv 2412.06464). Its negative eigenvalues
follow Grazzi and others (arXiv 2411.12537).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from orchestrator.statebench.study.config import StudyConfig
from orchestrator.statebench.study.data import Vocabulary

_CHUNK = 32
_CONVOLUTION = 4
_ATTENTION_EVERY = 4  # layers of a hybrid
_ROTARY_BASE = 10_000


def gated_delta_rule(
    query: Tensor, key: Tensor, value: Tensor, beta: Tensor, log_decay: Tensor, chunk: int = _CHUNK
) -> Tensor:
    """Return `query @ S` at each position, where `S = decay * (I - beta k k') S + beta k v'`.

    The first three are [batch, head, position, size], and the others lack the last axis. Within a
    chunk, one triangular solve gives what each position writes, so only chunks are taken in turn.
    """
    state = query.new_zeros(*query.shape[:2], key.shape[-1], value.shape[-1])
    inputs = query, key, value, beta[..., None], log_decay[..., None]
    outputs = []
    for q, k, v, b, g in zip(*(each.split(chunk, dim=2) for each in inputs), strict=True):
        since_start = g.cumsum(dim=2)
        between = (since_start - since_start.mT).tril().exp().tril()
        written = torch.linalg.solve_triangular(
            b * (k @ k.mT) * between,
            b * (v - since_start.exp() * (k @ state)),
            upper=False,
            unitriangular=True,
        )
        outputs.append(since_start.exp() * (q @ state) + (q @ k.mT * between) @ written)
        whole = since_start[:, :, -1:]
        state = whole.exp() * state + (k * (whole - since_start).exp()).mT @ written
    return torch.cat(outputs, dim=2)


class CausalConvolution(nn.Module):
    """Mixes each channel with its own values at the last few positions."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        # In two dimensions the channels can stay last, which is several times faster on a CPU.
        self.filters = nn.Conv2d(channels, channels, (1, _CONVOLUTION), groups=channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, _CONVOLUTION - 1, 0))
        return self.filters(padded[:, None].movedim(-1, 1)).movedim(1, -1)[:, 0]


class GatedDeltaNet(nn.Module):
    """A recurrent layer whose state is a matrix for each head.

    `beta` below 1 keeps each step's eigenvalues positive. Up to 2, a step can also reflect.
    """

    def __init__(self, width: int, heads: int, negative_eigenvalues: bool) -> None:
        super().__init__()
        self.heads, self.largest_beta = heads, 2 if negative_eigenvalues else 1
        self.inputs = nn.Linear(width, 3 * width, bias=False)
        self.convolution = CausalConvolution(3 * width)
        self.beta, self.decay = nn.Linear(width, heads), nn.Linear(width, heads)
        nn.init.constant_(self.decay.bias, 5.0)  # so that it starts by forgetting little
        self.norm = nn.RMSNorm(width // heads)
        self.gate = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        inputs = functional.silu(self.convolution(self.inputs(x)))
        query, key, value = _split_heads(inputs, self.heads)
        mixed = gated_delta_rule(
            functional.normalize(query, dim=-1),
            functional.normalize(key, dim=-1),
            value,
            self.largest_beta * self.beta(x).sigmoid().mT,
            functional.logsigmoid(self.decay(x)).mT,
        )
        return self.output(_join_heads(self.norm(mixed)) * functional.silu(self.gate(x)))


class Attention(nn.Module):
    """Causal softmax attention with rotary position embeddings."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.inputs = nn.Linear(width, 3 * width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = _split_heads(self.inputs(x), self.heads)
        mixed = functional.scaled_dot_product_attention(
            _rotate(query), _rotate(key), value, is_causal=True
        )
        return self.output(_join_heads(mixed))


class Residual(nn.Module):
    """Adds a layer's output to its input, which it normalises first."""

    def __init__(self, width: int, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.RMSNorm(width), *layers)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class StateTracker(nn.Module):
    """Reads a line at each position, and gives the logits of every register's value after it."""

    def __init__(self, architecture: str, config: StudyConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        width, self.values = config.width, config.values
        self.register_buffer("tokens", vocabulary.tokens)
        self.words = nn.Embedding(vocabulary.size, width, padding_idx=0)
        self.layers = nn.Sequential()
        for number in range(1, config.layers + 1):
            feed_forward = nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
            self.layers.append(Residual(width, _mixing_layer(architecture, number, config)))
            self.layers.append(Residual(width, *feed_forward))
        outputs = (config.variables + 1) * config.values
        self.head = nn.Sequential(nn.RMSNorm(width), nn.Linear(width, outputs))

    def forward(self, lines: Tensor) -> Tensor:
        x = functional.embedding(lines, self.words(self.tokens).mean(dim=1))
        return self.head(self.layers(x)).unflatten(-1, (-1, self.values))


def _mixing_layer(architecture: str, number: int, config: StudyConfig) -> nn.Module:
    attends_in_hybrid = number % _ATTENTION_EVERY == 0 or number == config.layers
    if architecture == "transformer" or (architecture == "hybrid" and attends_in_hybrid):
        return Attention(config.width, config.attention_heads)
    return GatedDeltaNet(config.width, config.deltanet_heads, architecture != "deltanet")


def _split_heads(x: Tensor, heads: int) -> tuple[Tensor, ...]:
    """Split [batch, position, 3 * width] into three of [batch, head, position, size]."""
    return tuple(x.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4).contiguous())


def _join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def _rotate(x: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=-1)
    positions, half = (torch.arange(size, device=x.device) for size in first.shape[-2:])
    angles = positions[:, None] * _ROTARY_BASE ** (-half / len(half))
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)
