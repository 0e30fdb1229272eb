"""A small U-Net that takes one step beyond a tip, and hands its state to the next."""

import torch
from torch import nn
from torch.nn import functional

from ..deep.network import Level
from ..layers import convolution

# Channels, as core/src/extend/features.c lists them.
END, INNER, ROUNDED = range(3)
PLANES, CONSTANTS, STATE = 10, 18, 6
WIDTH, WIDTHS, BLOCKS = 16, (24, 48, 64), (1, 1, 1)


class Network(nn.Module):
    """Before training it gives a rounded tip."""

    def __init__(self) -> None:
        super().__init__()
        self.facts = nn.Sequential(
            convolution(CONSTANTS, 48, kernel=1), nn.ReLU(), convolution(48, 2 * WIDTH, kernel=1)
        )
        self.stem = convolution(PLANES + STATE, WIDTH)
        self.levels = Level(WIDTH, WIDTHS, BLOCKS)
        self.blend = convolution(WIDTH, WIDTH)
        self.head = convolution(WIDTH, STATE, kernel=1)
        self.direct = convolution(PLANES + CONSTANTS + STATE, STATE, kernel=1)
        with torch.no_grad():
            self.head.weight[0] = 0
            self.direct.weight.zero_()
            self.direct.weight[0, ROUNDED] = -2

    def _correction(
        self, planes: torch.Tensor, constants: torch.Tensor, state: torch.Tensor
    ) -> torch.Tensor:
        facts = self.facts(constants)
        hidden = self.stem(torch.cat([planes, functional.softsign(state)], 1))
        hidden = self.levels(torch.relu(hidden + facts[:, :WIDTH]))
        return self.head(torch.relu(self.blend(hidden) + facts[:, WIDTH : 2 * WIDTH]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """The next state, whose first channel is the logit."""
        known = PLANES + CONSTANTS
        parts = x[:, :PLANES], x[:, PLANES:known], x[:, known : known + STATE]
        return self._correction(*parts) + self.direct(x)

    def step(
        self, planes: torch.Tensor, constants: torch.Tensor, state: torch.Tensor
    ) -> torch.Tensor:
        """The same, quicker, from constants of one pixel. `direct` learns only of the planes."""
        direct = functional.conv2d(planes, self.direct.weight[:, :PLANES], self.direct.bias)
        return self._correction(planes, constants, state) + direct
