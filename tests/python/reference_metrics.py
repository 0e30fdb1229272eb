"""The metrics of docs/evaluate.md in SciPy, sharing nothing with the C code."""

import numpy as np
from scipy import ndimage, spatial


def blobs(seed: int, shape=(14, 30, 36), count=2) -> np.ndarray:
    """Smooth random labels with holes, branches and pieces that touch the border."""
    noise = np.random.default_rng(seed).normal(size=(count, *shape))
    fields = ndimage.gaussian_filter(noise, (0, 3, 3, 3))
    return np.where(fields.max(0) > 0.5 * fields.std(), fields.argmax(0) + 1, 0).astype(np.uint8)


def dice(a: np.ndarray, b: np.ndarray) -> float:
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def contour(mask: np.ndarray) -> np.ndarray:
    cross = ndimage.generate_binary_structure(2, 1)[None]
    return np.argwhere(mask & ~ndimage.binary_erosion(mask, cross))


def nearest(sources: np.ndarray, targets: np.ndarray, spacing) -> np.ndarray:
    return spatial.KDTree(targets * spacing).query(sources * spacing)[0]


def gap_metrics(truth: np.ndarray, filled: np.ndarray, spacing, tolerance: float) -> list[float]:
    """Masks indexed [slice, row, column], from one drawn slice to the other. The result is in the
    order of slicefill_metrics."""
    sides = contour(truth), contour(filled)
    in_plane, in_space = [], []
    for sources, targets in (sides, sides[::-1]):
        hidden = sources[(sources[:, 0] > 0) & (sources[:, 0] < len(truth) - 1)]
        in_space.append(nearest(hidden, targets, spacing))
        flat = nearest(hidden, targets, (1e9, *spacing[1:]))
        in_plane.append(np.where(flat < 1e8, flat, np.inf))
    tolerance *= 1 + 1e-9
    added_path = (in_plane[0] > tolerance).sum() * np.mean(spacing[1:])
    plane, space = np.concatenate(in_plane), np.concatenate(in_space)
    plane = np.where(np.isinf(plane), space, plane)
    distances = [x for d in (plane, space) for x in (d.mean(), np.percentile(d, 95), d.max())]
    surface_dice, overlap = (space <= tolerance).mean(), dice(truth[0], truth[-1])
    return [dice(truth[1:-1], filled[1:-1]), *distances, surface_dice, added_path, overlap]
