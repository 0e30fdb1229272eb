"""The segmentation part: residual blocks, transformer layers, and a decoder with ConvLSTM."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import nn

from ..layers import Attention, ChannelNorm, Previous, convolution, fixed_mix
from .interpolator import doubling

# The input's first five channels are slices, in (HU - the liver's median) / UNIT: the real one
# before, the slice itself, the real one after, and the next real one outwards on either side. For a
# generated slice the nearer side comes first. Then follow 1 if it is generated, and the
# interpolator's POSITION (0 for a real slice) and DISTANCE. The output's channels are these logits.
CHANNELS = 8
DUCTS, VESSELS, LIVER = range(3)
UNIT = 100
WINDOW = (-2.4, 3.0)  # from darker than fat to brighter than any vein, as contrast agent in bile is

Shift = Callable[[torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class SegmenterSizes:
    stem: int  # channels at full resolution; 0: as in the paper, none, and three inputs
    encoder: tuple[int, ...]
    tokens: int  # their width
    heads: int
    layers: int
    decoder: tuple[int, ...]
    normalised: bool  # group norms in the encoder, and batch norms in the decoder


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, normalised: bool) -> None:
        super().__init__()
        self.pool = nn.AvgPool2d(2)
        self.shortcut = convolution(inputs, outputs, 1)
        self.first, self.second = convolution(inputs, outputs), convolution(outputs, outputs)
        self.norms = nn.ModuleList(
            nn.GroupNorm(min(32, outputs // 2), outputs) if normalised else nn.Identity()
            for _ in range(2)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.pool(x)
        hidden = torch.relu(self.norms[0](self.first(x)))
        return torch.relu(self.norms[1](self.second(hidden)) + self.shortcut(x))


class TransformerLayer(nn.Module):
    """Each pixel is a token. Linear maps are convolutions of one tap."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(
            ChannelNorm(width),
            nn.Conv2d(width, 3 * width, 1),
            Attention(heads),
            nn.Conv2d(width, width, 1),
        )
        self.perceptron = nn.Sequential(
            ChannelNorm(width),
            nn.Conv2d(width, 4 * width, 1),
            nn.GELU("tanh"),
            nn.Conv2d(4 * width, width, 1),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.attend(x) + x
        return self.perceptron(x) + x


class ConvLSTM(nn.Module):
    """Over a pair of slices. Its result is added to its input, which generated slices keep."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.from_input = nn.Conv2d(width, 4 * width, 3, padding=1)
        self.from_state = nn.Conv2d(width, 4 * width, 3, padding=1, bias=False)

    def _step(
        self, gates: torch.Tensor, cell: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        admit, forget, show, new = (
            gates[:, i * self.width : (i + 1) * self.width] for i in range(4)
        )
        added = torch.sigmoid(admit) * torch.tanh(new)
        cell = added if cell is None else torch.sigmoid(forget) * cell + added
        return torch.sigmoid(show) * torch.tanh(cell), cell

    def forward(
        self, as_first: torch.Tensor, as_second: torch.Tensor, previous: Shift
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each slice as the first of a pair, and as the second, after the one before it."""
        gates = self.from_input(as_first)
        state, cell = self._step(gates, None)
        if as_second is not as_first:
            gates = self.from_input(as_second)
        later, _ = self._step(self.from_state(previous(state)) + gates, previous(cell))
        return state + as_first, later + as_second


class Segmenter(nn.Module):
    def __init__(self, sizes: SegmenterSizes, lstm: bool = True) -> None:
        super().__init__()
        self.window = nn.Hardtanh(*WINDOW)
        self.has_stem = sizes.stem > 0
        self.stem = (
            nn.Sequential(convolution(CHANNELS, sizes.stem), nn.ReLU())
            if self.has_stem
            else fixed_mix(torch.eye(3, CHANNELS).tolist())
        )
        widths = (sizes.stem or 3, *sizes.encoder)
        self.encoder = nn.ModuleList(
            ResidualBlock(*step, sizes.normalised) for step in pairwise(widths)
        )
        self.transformer = nn.Sequential(
            convolution(widths[-1], sizes.tokens, 1),
            *(TransformerLayer(sizes.tokens, sizes.heads) for _ in range(sizes.layers)),
            ChannelNorm(sizes.tokens),
            convolution(sizes.tokens, widths[-1]),
        )
        taken = (widths[-1], *sizes.decoder[:-1])
        skipped = (0, *sizes.encoder[-2::-1], sizes.stem)
        self.memories = nn.ModuleList(ConvLSTM(width) for width in taken[:2] if lstm)
        self.decoder = nn.ModuleList(
            nn.Sequential(
                convolution(inputs + skip, outputs),
                nn.ReLU(),
                nn.BatchNorm2d(outputs) if sizes.normalised else nn.Identity(),
            )
            for inputs, skip, outputs in zip(taken, skipped, sizes.decoder, strict=True)
        )
        self.up, self.previous = doubling(), Previous()
        self.last = convolution(sizes.decoder[-1], 3)
        assert self.last.bias is not None
        nn.init.constant_(self.last.bias, -3)

    def encode(self, slices: torch.Tensor) -> list[torch.Tensor]:
        """The features of each resolution, coarsest first."""
        x = self.stem(self.window(slices))
        levels = [x] if self.has_stem else []
        for block in self.encoder:
            levels.append(x := block(x))
        return [self.transformer(x), *levels[-2::-1]]

    def begin_decoding(self, x: torch.Tensor, previous: Shift | None) -> torch.Tensor:
        """All that happens at the coarsest resolution. Without `previous`, there is no ConvLSTM."""
        if previous is None or not self.memories:
            return self.decoder[0](x)
        first, second = self.memories[0](x, x, previous)
        return self.memories[1](self.decoder[0](first), self.decoder[0](second), previous)[1]

    def finish_decoding(self, x: torch.Tensor, skips: list[torch.Tensor]) -> torch.Tensor:
        for level, block in enumerate(list(self.decoder)[1:]):
            x = block(torch.cat([self.up(x), *skips[level : level + 1]], 1))
        return self.last(x)

    def forward(self, slices: torch.Tensor, previous: Shift | None = None) -> torch.Tensor:
        coarsest, *skips = self.encode(slices)
        return self.finish_decoding(self.begin_decoding(coarsest, previous), skips)


class RealSlices(nn.Module):
    """The segmenter on a batch of successive real slices, each of which it encodes once."""

    def __init__(self, segmenter: Segmenter) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        return self.segmenter(slices, self.segmenter.previous)


class GeneratedSlices(RealSlices):
    """The segmenter on slices that have nothing to do with each other."""

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        return self.segmenter(slices)
