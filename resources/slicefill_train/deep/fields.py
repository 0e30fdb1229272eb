"""Random fields and filters on [slice, row, column] tensors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

Random = np.random.Generator


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def white_noise(random: Random, shape: Sequence[int]) -> torch.Tensor:
    return torch.from_numpy(random.standard_normal(tuple(shape), np.float32))


def _along_each_axis(volume: torch.Tensor, matrices: Sequence[torch.Tensor]) -> torch.Tensor:
    volume = matrices[1] @ volume @ matrices[2].T
    return (matrices[0] @ volume.flatten(1)).reshape(-1, *volume.shape[1:])


def _gaussians(targets: torch.Tensor, count: int, sigma: float) -> torch.Tensor:
    offsets = (targets[:, None] - torch.arange(count)) / max(sigma, 0.1)
    return torch.exp(-0.5 * offsets.clamp(-6, 6) ** 2)  # clamped, since subnormals are slow


def blur(volume: torch.Tensor, across: float, within: float) -> torch.Tensor:
    """Gaussian, with widths in slices and in pixels."""
    sigmas = (across, within, within)
    kernels = [_gaussians(torch.arange(n), n, s) for n, s in zip(volume.shape, sigmas, strict=True)]
    return _along_each_axis(volume, [k / k.sum(1, keepdim=True) for k in kernels])


def smooth_noise(
    random: Random, shape: Sequence[int], across: float, within: float
) -> torch.Tensor:
    """Unit variance, with features about `across` slices and `within` pixels wide."""
    kernels = []
    for size, width in zip(shape, (across, within, within), strict=True):
        kernel = _gaussians(
            torch.arange(size) / width + 1 + random.random(), int(size / width) + 4, 0.7
        )
        kernels.append(kernel / kernel.norm(dim=1, keepdim=True))
    return _along_each_axis(white_noise(random, [k.shape[1] for k in kernels]), kernels)


def pixel_grid(shape: Sequence[int]) -> torch.Tensor:
    """[slice, row, column, 2]: each pixel's (column, row), from the middle of the slice."""
    axes = [torch.arange(size) - (size - 1) / 2 for size in (shape[2], shape[1])]
    return torch.stack(torch.meshgrid(*axes, indexing="xy"), -1).expand(shape[0], -1, -1, -1)


def warp(volume: torch.Tensor, grid: torch.Tensor, mode: str = "bilinear") -> torch.Tensor:
    """Reads each slice at the positions of a moved `pixel_grid`."""
    half = torch.tensor([volume.shape[2], volume.shape[1]]) / 2
    return functional.grid_sample(volume[:, None], grid / half, mode, "border", False)[:, 0]
