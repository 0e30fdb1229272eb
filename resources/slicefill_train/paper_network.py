"""The 3D U-Net of the contour paper."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

# Learning is far quicker on (value - CENTRE) / SPREAD than on the paper's values of 0 to 4191.
# The channels are the image, in which water is 1000, and the contours, whose inside is 1000.
CENTRE = torch.tensor([1000.0, 0.0]).view(1, 2, 1, 1, 1)
SPREAD = torch.tensor([400.0, 500.0]).view(1, 2, 1, 1, 1)


def _stage(taken: int, given: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(taken, given, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv3d(given, given, 3, padding=1),
        nn.ReLU(inplace=True),
    )


class PaperUNet(nn.Module):
    """`depth` stages down and up, with `width` channels in the first, and no normalisation."""

    def __init__(self, depth: int = 3, width: int = 8) -> None:
        super().__init__()
        widths = [width << stage for stage in range(depth)]
        self.encoders = nn.ModuleList(map(_stage, [2, *widths], widths))
        self.pool = nn.MaxPool3d(2)
        self.bridge = _stage(widths[-1], 2 * widths[-1])
        self.ups = nn.ModuleList(nn.ConvTranspose3d(2 * w, w, 2, 2) for w in reversed(widths))
        self.decoders = nn.ModuleList(_stage(2 * w, w) for w in reversed(widths))
        self.head = nn.Conv3d(width, 1, 1)
        for part in self.modules():
            if isinstance(part, nn.Conv3d) and part is not self.head:
                nn.init.kaiming_normal_(part.weight, nonlinearity="relu")
                if part.in_channels >= part.out_channels:
                    # Starting near the identity keeps so few channels alive without normalisation.
                    identity = nn.init.dirac_(torch.empty_like(part.weight))
                    part.weight.data = 0.5 * part.weight.data + 0.7 * identity

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for encoder in self.encoders:
            skips.append(encoder(x))
            x = self.pool(skips[-1])
        x = self.bridge(x)
        for up, decoder in zip(self.ups, self.decoders, strict=True):
            x = decoder(torch.cat([skips.pop(), up(x)], dim=1))
        return self.head(x)


class Standardised(nn.Module):
    """A PaperUNet in training, behind a fixed rescaling that `folded` takes away again."""

    def __init__(self, depth: int, width: int) -> None:
        super().__init__()
        self.size = depth, width
        self.centre, self.spread = (nn.Buffer(x, persistent=False) for x in (CENTRE, SPREAD))
        self.network = PaperUNet(depth, width)
        _first_layer(self.network).padding = (0, 0, 0)
        # PyTorch 2.16 on a CPU gets bfloat16 weight gradients wrong, even infinite, where it pads a
        # volume of two planes itself. Those are in the third stage, 4 times as wide as the first.
        for part in self.network.modules():
            if isinstance(part, nn.Conv3d) and part.out_channels == 4 * width:
                part.padding = (0, 1, 1)
                part.register_forward_pre_hook(
                    lambda _, x: functional.pad(x[0], (0, 0, 0, 0, 1, 1))
                )

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        # Padding comes first, since the folded network will pad the raw values with zeros.
        return self.network((functional.pad(patches, (1,) * 6) - self.centre) / self.spread)

    def folded(self) -> PaperUNet:
        network = PaperUNet(*self.size)
        network.load_state_dict(self.network.state_dict())
        first = _first_layer(network)
        first.weight.data /= SPREAD
        first.bias.data -= (first.weight.data * CENTRE).sum(dim=(1, 2, 3, 4))
        return network

    def unfold(self, network: PaperUNet) -> None:
        """Takes the weights of a folded network."""
        self.network.load_state_dict(network.state_dict())
        first = _first_layer(self.network)
        first.bias.data += (first.weight.data * self.centre).sum(dim=(1, 2, 3, 4))
        first.weight.data *= self.spread


def _first_layer(network: PaperUNet) -> Any:
    return network.get_submodule("encoders.0.0")
