"""The super-resolution part: a U-Net that estimates separable kernels for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from ..layers import LocalSeparable, convolution, fixed_mix

# The input's channels. Slices are in (HU - CENTRE) / UNIT, and so is the output. The hidden slice
# lies between NEAR and FAR, a share t <= 0.5 of the way: POSITION is 2 - 4 t. DISTANCE is
# log(their distance in pixels / 6), within -2 and 2. At a scan's end, an outer slice repeats the
# inner one.
NEAR, FAR, NEAR_OUTER, FAR_OUTER, POSITION, DISTANCE = range(6)
CENTRE, UNIT = 40, 400


@dataclass(frozen=True)
class InterpolatorSizes:
    widths: tuple[int, ...]  # finest first
    depth: int  # convolutions in a block
    taps: int
    outer_taps: int  # 0: as in the paper, two slices are filtered, by four half-resolution heads


def _block(widths: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [convolution(inputs, outputs), nn.ReLU()]
        nn.init.kaiming_normal_(layers[-2].get_parameter("weight"), nonlinearity="relu")
    return nn.Sequential(*layers)


def doubling() -> nn.Upsample:
    return nn.Upsample(scale_factor=2, mode="bilinear")


def _kernel_layer(inputs: int, kernel: int, taps: int, centres: Sequence[float]) -> nn.Conv2d:
    """Starts by giving kernels that have only those centre taps."""
    layer = convolution(inputs, taps * len(centres), kernel)
    assert layer.bias is not None
    with torch.no_grad():
        layer.weight *= 0.01
        layer.bias[taps // 2 :: taps] = torch.tensor(centres)
    return layer


class Interpolator(nn.Module):
    def __init__(self, sizes: InterpolatorSizes) -> None:
        super().__init__()
        widths, depth, taps = sizes.widths, sizes.depth, sizes.taps
        # Neighbouring slices are nearly equal, and their differences are what matters.
        self.contrasts = fixed_mix(
            [
                [2, 2, 0, 0, 0, 0],
                [-8, 8, 0, 0, 0, 0],
                [-8, 0, 8, 0, 0, 0],
                [0, -8, 0, 8, 0, 0],
                [0, 0, 0, 0, 2, 0],
                [0, 0, 0, 0, 0, 2],
            ]
        )
        self.first = _block([6, widths[0]])
        self.pool = nn.AvgPool2d(2)
        self.encoder = nn.ModuleList(_block([a] + [b] * depth) for a, b in pairwise(widths))
        steps = list(pairwise(widths[::-1] if sizes.outer_taps else widths[:0:-1]))
        self.ups = nn.ModuleList(nn.Sequential(doubling(), _block(step)) for step in steps)
        self.decoder = nn.ModuleList(
            _block([width] * (1 + (depth if level < len(widths) - 2 else 1)))
            for level, (_, width) in enumerate(steps)
        )
        self.inner, self.outer = LocalSeparable(taps), LocalSeparable(sizes.outer_taps)
        if sizes.outer_taps:
            self.heads = nn.ModuleList([_kernel_layer(widths[0], 1, taps, [0.75] * 4)])
            self.outer_head = _kernel_layer(widths[0], 1, sizes.outer_taps, [0.25, -0.25] * 2)
        else:
            self.heads = nn.ModuleList(
                nn.Sequential(
                    _block([widths[1]] * depth + [taps]),
                    doubling(),
                    _kernel_layer(taps, 3, taps, [0.7]),
                )
                for _ in range(4)
            )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        levels = [self.first(self.contrasts(functional.softsign(x)))]
        for block in self.encoder:
            levels.append(block(self.pool(levels[-1])))
        hidden = levels.pop()
        for up, block in zip(self.ups, self.decoder, strict=True):
            hidden = block(up(hidden) + levels.pop())
        kernels = torch.cat([head(hidden) for head in self.heads], 1)
        # The kernels filter the slices as they came, which keeps the whole range of intensities.
        level = x[:, NEAR : NEAR + 1]
        result = self.inner(x[:, NEAR : FAR + 1], kernels, level) + level
        if self.outer.taps:
            outer = x[:, NEAR_OUTER : FAR_OUTER + 1]
            result = self.outer(outer, self.outer_head(hidden), level) + result
        return result
