"""The small 3D U-Net with which `ducts` finds the liver."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

Triple = tuple[int, int, int]


def _convolution(
    inputs: int, outputs: int, kernel: Triple, stride: Triple = (1, 1, 1)
) -> nn.Conv3d:
    slices, rows, columns = ((k - s) // 2 for k, s in zip(kernel, stride, strict=True))
    layer = nn.Conv3d(inputs, outputs, kernel, stride, (slices, rows, columns))
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _convolution(width, width, (3, 3, 3))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.layer(x) + x)


class _UNet(nn.Module):
    """Its first layer takes `stride` voxels to one, and its last gives them back."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        stride: Triple,
        widths: Sequence[int],
        depths: Sequence[int],
    ) -> None:
        super().__init__()
        self.first = _convolution(inputs, widths[0], (stride[0] + 2, 4, 4), stride)
        self.downs = nn.ModuleList(
            _convolution(*step, (2, 2, 2), (2, 2, 2)) for step in pairwise(widths)
        )
        self.encoder = nn.ModuleList(
            nn.Sequential(*(_Residual(width) for _ in range(depth)))
            for width, depth in zip(widths, depths, strict=True)
        )
        self.ups = nn.ModuleList(nn.ConvTranspose3d(*step, 2, 2) for step in pairwise(widths[::-1]))
        self.decoder = nn.ModuleList(_Residual(width) for width in widths[-2::-1])
        self.last = nn.ConvTranspose3d(widths[0], outputs, stride, stride)
        with torch.no_grad():
            for module in self.modules():
                if isinstance(module, _Residual):
                    module.layer.weight *= 0.5
            self.last.weight *= 0.1

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        levels = [self.encoder[0](torch.relu(self.first(x)))]
        for down, block in zip(self.downs, list(self.encoder)[1:], strict=True):
            levels.append(block(torch.relu(down(levels[-1]))))
        x = levels.pop()
        for up, block in zip(self.ups, self.decoder, strict=True):
            x = block(up(x) + levels.pop())
        return self.last(x)


class LiverFinder(nn.Module):
    """Gives the liver's logit, on cubes of VOXEL mm. Each side is a multiple of 16 of them.

    Its input is (HU - CENTRE) / UNIT, cut to WINDOW before it is averaged, and OUTSIDE past the
    scan's edges.
    """

    GRAPH = "find_liver"
    VOXEL, CENTRE, UNIT, WINDOW, OUTSIDE = 4.0, 90, 80, (-160, 240), -4.0

    def __init__(self) -> None:
        super().__init__()
        self.soft_tissue = nn.Hardtanh()
        self.body = _UNet(2, 1, (2, 2, 2), (16, 32, 48, 64), (1, 1, 2, 2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(torch.cat([x, self.soft_tissue(x)], 1))
