"""Seeded CT scans with finished labels. Arrays are indexed [z, y, x]."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Phantom:
    labels: np.ndarray
    image: np.ndarray
    spacing: tuple[float, ...] = (2.0, 0.8, 0.8)

    def drawn(self, every):
        """Each label keeps its first slice, its last, and evenly spaced ones between."""
        held = np.array([np.bincount(part.ravel(), minlength=256) > 0 for part in self.labels])
        kept = np.zeros(held.shape, np.uint8)
        for label in np.flatnonzero(held.any(axis=0))[1:]:
            first, last = np.flatnonzero(held[:, label])[[0, -1]]
            slices = np.linspace(first, last, -((first - last) // every) + 1)
            kept[slices.round().astype(int), label] = label
        labels = np.array([table[part] for table, part in zip(kept, self.labels, strict=True)])
        return Phantom(labels, self.image, self.spacing)

    def turned(self, axis):
        """The same contours, on slices across that axis of the array."""
        arrays = (np.moveaxis(array, 0, axis).copy() for array in (self.labels, self.image))
        spacing = list(self.spacing[1:])
        spacing.insert(axis, self.spacing[0])
        return Phantom(*arrays, tuple(spacing))

    def repeated(self, count):
        """Copies along z, each with labels of its own."""
        top = self.labels.max()
        copies = [self.labels + (self.labels > 0) * (top * n) for n in range(count)]
        return Phantom(np.concatenate(copies), np.tile(self.image, (count, 1, 1)), self.spacing)


def _scanned(labels, random):
    """A body of fat in air, with tissue of its own for each label, and noise."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in labels.shape[1:]), indexing="ij")
    body = np.where(np.hypot(x / 0.95, y / 0.8) < 1, -90, -1000).astype(np.int16)
    tissues = random.integers(20, 160, 256, np.int16)
    noise = random.normal(0, 12, (7, *body.shape)).astype(np.int16)
    image = [np.where(part, tissues[part], body) + noise[z % 7] for z, part in enumerate(labels)]
    return Phantom(labels, np.array(image))


def _box(shape, centre, radii):
    """The part of the volume within `radii` of `centre`, and its coordinates in those units."""
    sides = zip(shape, centre, radii, strict=True)
    box = tuple(slice(max(int(c - r), 0), max(min(int(c + r) + 2, n), 0)) for n, c, r in sides)
    return box, [(at - c) / r for at, c, r in zip(np.ogrid[box], centre, radii, strict=True)]


def organs(shape, count):
    """Lobed, winding bodies, from the size of a liver down to that of a gland."""
    random, labels = np.random.default_rng(count), np.zeros(shape, np.uint8)
    for label in range(1, count + 1):
        radii = np.multiply(shape, (0.5, 0.27, 0.27)) * label**-0.55 * random.uniform(0.8, 1.2, 3)
        box, (z, y, x) = _box(shape, random.uniform(0.25, 0.75, 3) * shape, radii)
        phases = random.uniform(0, 2 * np.pi, 4)
        y, x = y + 0.1 * np.sin(3 * z + phases[0]), x + 0.1 * np.sin(2 * z + phases[1])
        angle = np.arctan2(y, x)
        lobes = 0.08 * np.sin(3 * angle + 4 * z + phases[2]) + 0.03 * np.sin(7 * angle + phases[3])
        labels[box][np.sqrt(x**2 + y**2 + z**2) < 0.8 + lobes] = label
    return _scanned(labels, random)


def vessels(shape):
    """One label: a tree that forks seven times, among specks."""
    random, labels = np.random.default_rng(0), np.zeros(shape, np.uint8)
    pixels = np.array([0.4, 1, 1])  # voxels along each axis, for each pixel in the plane

    def grow(point, heading, radius, length):
        for _ in range(round(length)):
            point = point + heading * pixels
            box, (z, y, x) = _box(shape, point, np.maximum(radius * pixels, 0.7))
            labels[box] |= x**2 + y**2 + z**2 < 1
        for _ in range(2 if radius > 1.2 else 0):
            turned = heading + random.normal(0, 0.6, 3)
            grow(point, turned / np.linalg.norm(turned), 0.78 * radius, 0.85 * length)

    grow(np.multiply(shape, (0.05, 0.5, 0.5)), np.array([1.0, 0, 0]), 6.5, 0.16 * shape[1])
    labels[tuple(random.integers(size // 8, size - size // 8, 600) for size in shape)] = 1
    return _scanned(labels, random)
