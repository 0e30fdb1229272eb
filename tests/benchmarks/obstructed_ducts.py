"""Paints one forked duct, open or blocked, into part of a liver. No code is training's."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

FINE = 0.625  # mm between the slices that the duct is drawn on
ARM = 24  # mm of duct on each side of the middle
BLUR = 0.6  # mm


@dataclass(frozen=True)
class Duct:
    heading: tuple[float, float, float]  # z, y, x
    diameter: float = 8  # mm
    blocked: float = 0  # mm
    stone: float | None = None  # HU; without it, the duct is closed by liver
    bile: float = 10  # HU
    height: float = 0  # mm from the middle of the scan, which moves it within its slices


@dataclass(frozen=True)
class Phantom:
    scan: np.ndarray
    spacing: tuple[float, float, float]
    middle: np.ndarray  # mm from the first voxel
    heading: np.ndarray
    open_mm3: float

    def offsets(self, shape, factor):
        """Along the duct from its middle, and away from its axis, on the denser grid."""
        steps = np.divide(self.spacing, (factor, 1, 1))
        return _along_and_across(shape, steps, self.middle, self.heading)

    def is_drawn_open(self, labels, factor):
        """Whether one piece of label 1 lies on both sides of the middle."""
        along, across = self.offsets(labels.shape, factor)
        pieces, _ = ndimage.label(labels == 1, np.ones((3, 3, 3)))
        sides = (pieces[(abs(along - side) < 3) & (across < 4)] for side in (-11, 11))
        return np.intersect1d(*sides).any()

    def distance_to(self, finding, factor):
        steps = np.divide(self.spacing, (factor, 1, 1))
        return np.linalg.norm(finding["at"] * steps - self.middle)


def _along_and_across(shape, steps, middle, heading):
    places = np.ogrid[tuple(map(slice, shape))]
    offsets = [(at * s - m).astype("f4") for at, s, m in zip(places, steps, middle, strict=True)]
    along = sum(offset * float(share) for offset, share in zip(offsets, heading, strict=True))
    return along, np.sqrt(np.maximum(sum(offset**2 for offset in offsets) - along**2, 0))


def _slabs(volume, step, count, thickness):
    apart = abs(
        (np.arange(count)[:, None] + 0.5) * thickness - (np.arange(len(volume)) + 0.5) * step
    )
    shares = np.clip((thickness + step) / 2 - apart, 0, min(step, thickness))
    return np.tensordot((shares / shares.sum(1, keepdims=True)).astype("f4"), volume, 1)


def paint(background: np.ndarray, spacing: tuple, thickness: float, duct: Duct) -> Phantom:
    """`background` is in HU. Its noise stays, and its slices are averaged to `thickness` mm."""
    count = int(len(background) * spacing[0] / thickness)
    shape = (round(count * thickness / FINE), *background.shape[1:])
    steps = np.array([FINE, *spacing[1:]])
    middle = (np.array(shape) - 1) / 2 * steps + (duct.height, 0, 0)
    heading = np.array(duct.heading) / np.linalg.norm(duct.heading)
    along, across = _along_and_across(shape, steps, middle, heading)
    radius = duct.diameter / 2
    lumen = np.hypot(np.maximum(abs(along) - ARM, 0), across) < radius
    side = np.cross(heading, (0.3, 0.5, 0.8))
    twig = 0.6 * heading + 0.8 * side / np.linalg.norm(side)
    out, off = _along_and_across(shape, steps, middle + 16 * heading, twig)
    lumen |= (out > 0) & (out < 14) & (off < 0.6 * radius)
    plug = (abs(along) < duct.blocked / 2) & (across < radius)

    scan = _slabs(background.astype("f4"), spacing[0], count, thickness)
    tissue = ndimage.gaussian_filter(scan, [0, *(1.5 / steps[1:])])
    for mask, value in ((lumen & ~plug, duct.bile), (plug, duct.stone)):
        if value is not None:
            share = ndimage.gaussian_filter(mask.astype("f4"), BLUR / steps)
            scan += _slabs(share, FINE, count, thickness) * (value - tissue)
    middle[0] -= (thickness - FINE) / 2
    open_mm3 = (lumen & ~plug).sum() * steps.prod()
    return Phantom(scan, (thickness, *spacing[1:]), middle, heading, open_mm3)
