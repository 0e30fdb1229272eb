"""Paints a seeded duct tree into a real liver, to score `ducts` where the answer is known.

This is frozen, so that scores stay comparable, and shares no code with the trees of training.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

THIN, THICK = 1.25, 5.0  # mm between slices: of the answer, and of the scan that is given
ROOT_RADIUS, TIP_RADIUS = 4.0, 1.0  # mm
BILE, STONE = 10, 160  # HU
BLUR = 0.6  # mm
STEP = 0.5  # mm along a branch


@dataclass(frozen=True)
class Simulation:
    scan: np.ndarray  # HU, in thick slices; slice i is centred on thin slice 4 i
    liver: np.ndarray  # thick
    ducts: np.ndarray  # thin, stones included
    centreline: np.ndarray  # [point, 3], in thin voxels
    spacing: tuple[float, float, float]  # of the thick slices
    stones: np.ndarray  # thin


def _unit(vector):
    return vector / np.linalg.norm(vector)


def _grow(random, depth, spacing):
    """Rows of z, y, x and radius in mm: branches that wander, fork and avoid the surface."""
    slope = np.stack(np.gradient(depth, *spacing), -1)
    middle = np.array(ndimage.center_of_mass(depth > 0)) * spacing
    rim = np.argwhere((depth > 4) & (depth < 6)) * spacing
    hilum = rim[np.argmin(np.linalg.norm(rim - middle, axis=1))]
    points, tips = [], [(hilum, _unit(middle - hilum), ROOT_RADIUS, 1.0)]
    while tips:
        position, heading, radius, dilation = tips.pop()
        bend = 0.015 * random.normal(size=3)
        for _ in range(int(random.uniform(14, 30) / STEP)):
            voxel = tuple(np.clip(np.rint(position / spacing), 0, np.array(depth.shape) - 1))
            voxel = tuple(map(int, voxel))
            if depth[voxel] < 2:
                break
            away = 0.08 * slope[voxel] * (depth[voxel] < 10)
            heading = _unit(heading + bend + away + 0.03 * random.normal(size=3))
            position = position + STEP * heading
            points.append([*position, radius * dilation])
        else:
            side = _unit(np.cross(heading, random.normal(size=3)))
            for share, turn in ((0.84, 0.4), (random.uniform(0.6, 0.8), -0.9)):
                if radius * share >= TIP_RADIUS:
                    dilated = 1.6 if random.random() < 0.12 else 1.0
                    tips.append((position, _unit(heading + turn * side), radius * share, dilated))
    return np.array(points)


def _balls(points, shape, spacing):
    volume = np.zeros(shape, bool)
    for *centre, radius in points:
        low = np.maximum((np.array(centre) - radius) / spacing, 0).astype(int)
        high = np.minimum((np.array(centre) + radius) / spacing + 2, shape).astype(int)
        box = tuple(map(slice, low, high))
        squares = [(g * s - c) ** 2 for g, s, c in zip(np.ogrid[box], spacing, centre, strict=True)]
        volume[box] |= sum(squares) <= radius**2
    return volume


def simulate(scan: np.ndarray, liver: np.ndarray, spacing: tuple, seed: int) -> Simulation:
    """`scan` is in HU. Its own noise stays, and its slices are averaged to 5 mm."""
    random = np.random.default_rng(seed)
    factor = round(THICK / THIN)
    thick = np.arange(0, (len(scan) - 1) * spacing[0] + 1e-6, THICK)
    thin = np.arange(factor * (len(thick) - 1) + 1) * THIN

    def average(volume, step):
        """Each of the volume's slices counts by how much of it a thick slice covers."""
        apart = np.abs(thick[:, None] - np.arange(len(volume)) * step)
        shares = np.clip((THICK + step) / 2 - apart, 0, step)
        return np.tensordot((shares / shares.sum(1, keepdims=True)).astype(np.float32), volume, 1)

    inside = liver[np.rint(thin / spacing[0]).astype(int)]
    fine = np.array([THIN, *spacing[1:]])
    depth = ndimage.distance_transform_edt(np.pad(inside, 1), fine)[1:-1, 1:-1, 1:-1]
    points = _grow(random, depth.astype(np.float32), fine)
    ducts = _balls(points, inside.shape, fine)
    stones = random.choice(points[points[:, 3] > 2.5], 3) * [1, 1, 1, 0.8]
    stones = _balls(stones, inside.shape, fine)

    image = average(scan.astype(np.float32), spacing[0])
    tissue = ndimage.gaussian_filter(image, [0, *(1.5 / fine[1:])])
    for mask, value in ((ducts & ~stones, BILE), (stones, STONE)):
        share = average(ndimage.gaussian_filter(mask.astype(np.float32), BLUR / fine), THIN)
        image += share * (value - tissue)
    centreline = np.unique(np.rint(points[:, :3] / fine).astype(int), axis=0)
    centreline = centreline[(centreline < inside.shape).all(1) & (centreline >= 0).all(1)]
    return Simulation(image, inside[::factor], ducts, centreline, (THICK, *spacing[1:]), stones)
