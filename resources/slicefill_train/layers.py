"""Layers that PyTorch lacks, and that the C runner has as operations (docs/model-format.md)."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer


def fixed_mix(rows: Sequence[Sequence[float]]) -> nn.Conv2d:
    """Each output channel is a row's mix of the input's, and is never trained."""
    layer = nn.Conv2d(len(rows[0]), len(rows), 1, bias=False).requires_grad_(False)
    layer.weight.copy_(torch.tensor(rows)[..., None, None])
    return layer


class ChannelNorm(nn.LayerNorm):
    """Layer normalisation of each pixel's channels."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Attention(nn.Module):
    """Among the pixels of a slice, whose channels are [query, key, value][head][channel]."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        count, _, height, width = x.shape
        tokens = x.permute(0, 2, 3, 1).reshape(count, height * width, 3, self.heads, -1)
        queries, keys, values = tokens.permute(2, 0, 3, 1, 4).unbind()
        mixed = functional.scaled_dot_product_attention(queries, keys, values)
        return mixed.transpose(1, 2).reshape(count, height, width, -1).permute(0, 3, 1, 2)


class Previous(nn.Module):
    """For a batch of successive slices, the value of the slice before; zeros for the first."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([torch.zeros_like(x[:1]), x[:-1]])


class LocalSeparable(nn.Module):
    """Filters each channel of `images` with each pixel's own separable kernel, and sums them.

    The channels of `kernels` are [image][vertical, horizontal][tap]. Edge pixels repeat outwards.
    The centre pixel's `level` is taken off every tap, so a flat region stays flat whatever the
    kernels add up to.
    """

    def __init__(self, taps: int) -> None:
        super().__init__()
        self.taps = taps

    def forward(
        self, images: torch.Tensor, kernels: torch.Tensor, level: torch.Tensor
    ) -> torch.Tensor:
        height, width = images.shape[2:]
        both = kernels.to(images.dtype).contiguous().unflatten(1, (-1, 2, self.taps))
        vertical, horizontal = both.unbind(2)
        padded = functional.pad(images, [self.taps // 2] * 4, "replicate")
        shifted = torch.stack([padded[..., i : i + width] for i in range(self.taps)], 2)
        windows = shifted.unfold(3, height, 1).transpose(4, 5)  # [., image, across, down, y, x]
        if images.is_cuda or kernels.requires_grad:
            rows = (windows * horizontal[:, :, :, None]).sum(2)
        else:  # tap by tap, since on a CPU the whole product is slow to store
            rows = torch.zeros_like(vertical)
            for window, tap in zip(windows.unbind(2), horizontal.unbind(2), strict=True):
                rows.addcmul_(window, tap[:, :, None])
        weight = (vertical.sum(2) * horizontal.sum(2)).sum(1, keepdim=True)
        return (rows * vertical).sum((1, 2))[:, None] - weight * level
