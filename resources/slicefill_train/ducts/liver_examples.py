"""Cuts the liver finder's examples out of a few abdomens, and makes each look like another's."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from ..deep.fields import Random, blur, log_uniform, smooth_noise, white_noise
from .liver_network import LiverFinder

SHAPE = 32, 64, 64  # voxels
KEPT_VOXEL = 3  # mm; about that of the scans as they are kept


class Body(NamedTuple):
    volume: torch.Tensor  # [HU in the window, share of liver or 1][slice, row, column]
    extent: np.ndarray  # mm
    middle: np.ndarray  # of the liver, or else of the scan; from -1 to 1 along each axis


def resampled(volume: torch.Tensor, extent: np.ndarray, voxel: float) -> torch.Tensor:
    size = np.maximum(np.rint(extent / voxel), 1).astype(int)
    fewer = np.minimum(size, volume.shape).tolist()
    averaged = functional.adaptive_avg_pool3d(volume[None, None], fewer)
    return functional.interpolate(averaged, size.tolist(), mode="trilinear")[0, 0]


def body_of(image: torch.Tensor, liver: torch.Tensor, extent: np.ndarray) -> Body:
    """The two may have different voxels, but fill the same box."""
    image, liver = (
        resampled(x, extent, KEPT_VOXEL) for x in (image.clamp(*LiverFinder.WINDOW), liver)
    )
    middle = np.zeros(3)
    if (liver > 0.5).any():
        middle = (2 * np.argwhere(liver.numpy() > 0.5).mean(0) + 1) / liver.shape - 1
    return Body(torch.stack([image, liver, torch.ones_like(liver)]), extent, middle)


def _field(random: Random, width: float) -> torch.Tensor:
    return smooth_noise(random, SHAPE, width / LiverFinder.VOXEL, width / LiverFinder.VOXEL)


def _cut(random: Random, body: Body) -> torch.Tensor:
    """Mirrored, turned, stretched and bent. A few are cut across another axis."""
    order = random.permutation(3) if random.random() < 0.06 else [0, *random.permutation([1, 2])]
    turn = Rotation.from_rotvec(random.normal(0, [0.2, 0.1, 0.1])).as_matrix()
    sizes = np.exp(random.normal(0, 0.1) + random.normal(0, 0.08, 3)) * random.choice([-1, 1], 3)
    steps = LiverFinder.VOXEL * sizes[:, None] * turn[order]
    reach = np.maximum(1 - np.array([60, 160, 160]) / body.extent, 0)
    middle = body.middle + random.normal(0, [40, 35, 35]) * 2 / body.extent
    if random.random() < 0.3:
        middle = random.uniform(-1, 1, 3) * [1, 0.5, 0.5]
    corners = np.stack(
        np.meshgrid(*(np.linspace(-n / 2, n / 2, n // 16 + 1) for n in SHAPE), indexing="ij"), -1
    )
    moved = corners @ steps + random.normal(0, random.uniform(0, 9), corners.shape)
    coarse = torch.from_numpy(moved * 2 / body.extent + middle.clip(-reach, reach)).float()
    grid = functional.interpolate(
        coarse.flip(3).movedim(3, 0)[None], SHAPE, None, "trilinear", True
    )
    return functional.grid_sample(body.volume[None], grid.movedim(1, 4), align_corners=False)[0]


def _diseased(random: Random, image: torch.Tensor, liver: torch.Tensor) -> torch.Tensor:
    """With fat or more contrast agent, tumours and cysts, and dilated ducts."""
    if random.random() < 0.6:
        image = image + liver * (random.normal(0, 20) + random.uniform(0, 10) * _field(random, 40))
    if random.random() < 0.4:
        lumps = _field(random, log_uniform(random, 10, 50)) - random.uniform(0.6, 1.8)
        shares = (log_uniform(random, 3, 12) * lumps).clamp(0, 1) * liver
        inside = random.uniform(10, 130) + random.uniform(0, 20) * _field(random, 6)
        image = image.lerp(inside, shares)
    if random.random() < 0.3:  # two surfaces meet in curves
        apart = torch.hypot(_field(random, 14), _field(random, 14))
        shares = (2 - apart / random.uniform(0.1, 0.25)).clamp(0, 1) * (2 * liver - 1).clamp(min=0)
        image = image.lerp(torch.tensor(random.choice([10.0, 10, 30, 200, -160])).float(), shares)
    return image


def _rescanned(random: Random, image: torch.Tensor) -> torch.Tensor:
    """With more or less contrast agent, other slices, and noise."""
    enhancement = (image - 40).clamp(min=0) * (np.exp(random.normal(-0.05, 0.3)) - 1)
    image = (image + enhancement * (image < 220)) * np.exp(random.normal(0, 0.08))
    image = image + random.normal(0, 10) + random.uniform(0, 12) * _field(random, 35)
    image = image.clamp(*LiverFinder.WINDOW)
    if random.random() < 0.5:
        image = blur(image, random.uniform(0, 1), random.uniform(0, 0.5))
    return image + random.uniform(0, 8) * white_noise(random, SHAPE)


def example(random: Random, body: Body) -> torch.Tensor:
    """The network's input, the answer, and 1 where the scan is."""
    image, liver, scanned = _cut(random, body)
    image, liver = (x / scanned.clamp(min=1e-3) for x in (image, liver))
    image = _rescanned(random, _diseased(random, image, liver))
    scanned = (scanned > 0.5).float()
    for axis in np.flatnonzero(random.random(3) < 0.25):  # a cropped scan
        cut = int(random.integers(1, SHAPE[axis] // 3))
        scanned.narrow(int(axis), -cut if random.random() < 0.5 else 0, cut).zero_()
    image = (image - LiverFinder.CENTRE) / LiverFinder.UNIT
    return torch.stack([image.where(scanned > 0, LiverFinder.OUTSIDE), liver, scanned])
