"""Branching trees that fill a liver, as rows of z, y, x and radius in mm."""

import numpy as np
import torch

from ..deep.fields import Random, log_uniform
from .tensors import beside

STEP = 0.5  # mm between the points of a branch, at most
LARGEST_RADIUS = 10  # mm


def _units(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)


def _sums(owners: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(owners, column) for column in vectors.T], 1)


def _curves(
    random: Random, starts: np.ndarray, ends: np.ndarray, headings: np.ndarray, winding: float
) -> tuple[np.ndarray, np.ndarray]:
    """Cubic curves from rows `starts` to rows `ends`, and the headings on which they arrive."""
    chords = (ends - starts)[:, :3]
    lengths = np.linalg.norm(chords, axis=1, keepdims=True)
    leaving = _units(0.6 * headings + _units(chords) + winding * random.normal(size=chords.shape))
    arriving = _units(_units(chords) + winding * random.normal(size=chords.shape))
    counts = (1.2 * lengths[:, 0] / STEP).astype(int) + 2
    branch = np.repeat(np.arange(len(counts)), counts)
    t = ((np.arange(len(branch)) - (counts.cumsum() - counts)[branch]) / counts[branch])[:, None]
    points = starts[branch] + t * t * (3 - 2 * t) * (ends - starts)[branch]
    bends = t * (1 - t) * ((1 - t) * leaving[branch] - t * arriving[branch])
    points[:, :3] += lengths[branch] * bends
    return points, arriving


def grow(
    random: Random,
    tissue: np.ndarray,
    root: np.ndarray,
    radii: tuple[float, float],
    dilation: float,
) -> np.ndarray:
    """Each branch heads for the middle of the `tissue` that it serves, and then divides it in two.

    `radii` are the root's and the tips'. A share `dilation` of the stretches is uneven.
    """
    exponent, winding = random.uniform(2.2, 3.4), log_uniform(random, 0.1, 0.9)
    total, owners = len(tissue), np.zeros(len(tissue), int)
    starts, headings, found = np.array([[*root, radii[0]]]), np.zeros((1, 3)), []
    for generation in range(14):
        counts = np.bincount(owners)
        middles = _sums(owners, tissue) / counts[:, None]
        reach = random.uniform(0.35, 0.8, (len(counts), 1)) * (1 if generation else 0.6)
        widths = radii[0] * (counts / total) ** (1 / exponent)
        uneven = np.where(random.random(len(counts)) < dilation, random.uniform(0.6, 2.2), 1)
        ends = starts[:, :3] + reach * (middles - starts[:, :3])
        ends = np.c_[ends, np.clip(widths * uneven, 0.8 * radii[1], LARGEST_RADIUS)]
        starts[:, 3] = np.minimum(starts[:, 3], 1.25 * ends[:, 3])
        points, headings = _curves(random, starts, ends, headings, winding)
        found.append(points)

        # Across the longest extent, roughly, and not always in the middle.
        offsets = tissue - middles[owners]
        along = (offsets * random.normal(size=middles.shape)[owners]).sum(1, keepdims=True)
        along = (offsets * _units(_sums(owners, offsets * along))[owners]).sum(1)
        cuts = np.sqrt(np.bincount(owners, along**2) / counts) * random.uniform(-1, 1, len(counts))
        children = 2 * owners + (along > cuts[owners])
        served = np.bincount(children)[children]
        kept = (radii[0] * (served / total) ** (1 / exponent) >= radii[1]) & (served > 2)
        if not kept.any():
            break
        tissue = tissue[kept]
        children, owners = np.unique(children[kept], return_inverse=True)
        starts, headings = ends[children // 2], headings[children // 2]
    return np.concatenate(found)


def thinned(points: np.ndarray) -> np.ndarray:
    """Wide balls overlap so much that fewer give the same tube."""
    return points[np.arange(len(points)) % np.ceil(points[:, 3] / 1.3).clip(1) == 0]


def heading_at(points: np.ndarray, index: int) -> np.ndarray:
    """Along the branch, whose points follow each other."""
    steps = np.diff(points[max(index - 1, 0) : index + 2, :3], axis=0)
    return _units(steps[np.linalg.norm(steps, axis=1).argmin()])


def occupancy(points: np.ndarray, like: torch.Tensor, spacing: np.ndarray) -> torch.Tensor:
    """The share of each voxel that lies within a point's radius."""
    volume = torch.zeros_like(like)
    size, step = beside(like, like.shape).long(), beside(like, spacing)
    edge = float(spacing.mean())
    outside = np.maximum(-points[:, :3], points[:, :3] - spacing * like.shape).max(1)
    points = points[outside < points[:, 3] + edge]
    reaches = np.ceil(points[:, 3] + edge)
    for reach in np.unique(reaches):
        balls = beside(like, points[reaches == reach])
        sides = [torch.arange(-n, n + 1, device=like.device) for n in (reach / spacing).astype(int)]
        voxels = (balls[:, None, :3] / step).round().long() + torch.cartesian_prod(*sides)
        beyond = (voxels * step - balls[:, None, :3]).norm(dim=2) - balls[:, 3:]
        shares = (0.5 - beyond / edge).clamp(0, 1) * ((voxels >= 0) & (voxels < size)).all(2)
        z, y, x = voxels.clamp(min=0).minimum(size - 1).unbind(2)
        index = (z * like.shape[1] + y) * like.shape[2] + x
        volume.view(-1).scatter_reduce_(0, index.flatten(), shares.flatten(), "amax")
    return volume
