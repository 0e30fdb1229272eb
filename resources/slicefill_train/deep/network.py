"""A 2D residual U-Net that turns the library's features into one logit a pixel."""

from collections.abc import Sequence

import torch
from torch import nn

from ..layers import convolution

# Channels, as core/src/device/feature_pixel.h lists them.
PRIOR, NEAR_CONTOUR, FAR_CONTOUR = range(3)
FEATURES = 24


class Residual(nn.Module):
    """Starts as the identity, which lets the network train without normalisation layers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = convolution(width, width), convolution(width, width)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.second(torch.relu(self.first(x))) + x)


class Level(nn.Module):
    """Halves the resolution, runs the coarser levels, and comes back."""

    def __init__(self, outer: int, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        width = widths[0]
        self.down = convolution(outer, width, kernel=2, stride=2)
        self.before = nn.Sequential(*(Residual(width) for _ in range(blocks[0])))
        self.inner = Level(width, widths[1:], blocks[1:]) if widths[1:] else nn.Identity()
        self.after = Residual(width) if widths[1:] else nn.Identity()
        self.narrow = convolution(width, outer, kernel=1)
        self.up = nn.Upsample(scale_factor=2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        coarse = self.after(self.inner(self.before(torch.relu(self.down(x)))))
        return torch.relu(self.up(self.narrow(coarse)) + x)


class Network(nn.Module):
    """Before training it gives `smooth`'s answer, and so learns only the correction."""

    def __init__(self, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        self.stem = convolution(FEATURES, widths[0])
        self.levels = Level(widths[0], widths[1:], blocks)
        self.blend = convolution(widths[0], widths[0])
        self.head = convolution(widths[0], 1, kernel=1)
        self.direct = convolution(FEATURES, 1, kernel=1)
        with torch.no_grad():
            self.head.weight.zero_()
            self.direct.weight.zero_()
            self.direct.weight[0, PRIOR] = -3

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = torch.relu(self.blend(self.levels(torch.relu(self.stem(features)))))
        return self.head(hidden) + self.direct(features)

    @torch.no_grad()
    def grow_from(self, smaller: "Network") -> None:
        """Makes this new network give the answers of one that is no wider and no deeper."""
        for name, given in smaller.named_parameters():
            own = self.get_parameter(name)
            own[: len(given)] = 0
            own[tuple(map(slice, given.shape))] = given
