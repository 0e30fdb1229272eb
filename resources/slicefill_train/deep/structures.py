"""The structures that training draws from: drawn by experts, cut from scans, or generated."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage

from ..corpus import Case, case_folders, read_case
from . import shapes
from .fields import Random, blur, log_uniform, smooth_noise

CONTEXT = 24  # pixels of scan kept around a structure


@dataclass(frozen=True)
class Structure:
    labels: np.ndarray  # a crop that may hold its neighbours too
    label: int
    image: np.ndarray | None
    spacing: tuple[float, ...]


def _cut(
    labels: np.ndarray, label: int, box: tuple[slice, ...], image: np.ndarray | None, case: Case
) -> Structure:
    box = tuple(slice(max(side.start - CONTEXT, 0), side.stop + CONTEXT) for side in box)
    return Structure(labels[box], label, None if image is None else image[box], case.spacing)


def _drawn(case: Case) -> list[Structure]:
    return [
        _cut(layer, label, box, case.image, case)
        for layer in case.layers
        for label, box in enumerate(ndimage.find_objects(layer), start=1)
        if box is not None and box[0].stop - box[0].start >= 3
    ]


def _thresholded(random: Random, case: Case) -> Structure | None:
    """Whatever stands out in part of a real scan: bone, fat, air, a vessel, a kidney."""
    assert case.image is not None
    size = np.minimum(case.image.shape, (64, 112, 112))
    start = random.integers(0, case.image.shape - size + 1)
    box = tuple(map(slice, start, start + size))
    image, organ = case.image[box], case.layers[0][box] > 0
    width = log_uniform(random, 0.7, 2.5)
    smooth = blur(torch.from_numpy(image).float(), width * case.spacing[1] / case.spacing[0], width)
    vessels = organ.mean() > 0.3 and random.random() < 0.7
    if vessels:
        allowed = ndimage.binary_erosion(organ, np.ones((1, 3, 3)), 3)
        share = random.uniform(0.88, 0.97)
    else:
        allowed = np.ones_like(organ)
        smooth *= random.choice([-1, 1])
        if random.random() < 0.3:  # a band of intensities
            smooth = -(smooth - smooth.flatten()[random.integers(smooth.numel())]).abs()
        share = random.uniform(0.65, 0.95)
    if not allowed.any():
        return None
    low, level, high = np.quantile(
        smooth.numpy()[allowed][::7], [share - 0.03, share, share + 0.02]
    )
    # A person does not follow one level exactly, nor the same one on each slice.
    wobble = 0.3 * (high - low) * smooth_noise(random, image.shape, 1, 12)
    regions, count = ndimage.label((smooth > level + wobble).numpy() & allowed)
    sizes = np.bincount(regions.ravel())
    large = 1 + np.flatnonzero(sizes[1:] > 150)
    if not count or not len(large):
        return None
    mask = np.isin(regions, large if vessels else random.choice(large)).astype(np.uint8)
    extent = ndimage.find_objects(mask)[0]
    return _cut(mask, 1, extent, image, case) if extent[0].stop - extent[0].start >= 5 else None


def gather(corpus: Path, random: Random, extra: int) -> dict[str, list[Structure]]:
    """Structures by source, from the train splits, with about `extra` of each kind that is made."""
    found: dict[str, list[Structure]] = defaultdict(list)
    scans = defaultdict(list)
    for folder in case_folders(corpus, "train"):
        case = read_case(folder)
        found[case.source] += _drawn(case)
        if case.image is not None and min(case.image.shape[1:]) >= 64:
            scans[case.source].append(case)
    # By the root of their voxels, so that a few large scans give more than a few crops.
    cases = [case for listed in scans.values() for case in listed]
    weights = np.array([np.sqrt(case.layers[0].size) / len(scans[case.source]) for case in cases])
    for _ in range(4 * extra if cases else 0):
        if made := _thresholded(
            random, cases[random.choice(len(cases), p=weights / weights.sum())]
        ):
            found["thresholded"].append(made)
    for make in (shapes.tree, shapes.lobes, shapes.lobes, shapes.lesions):
        for _ in range(extra // 2):
            if (mask := make(random)).any():
                found["generated"].append(Structure(mask.view(np.uint8), 1, None, (1, 1, 1)))
    return {source: listed for source, listed in found.items() if listed}
