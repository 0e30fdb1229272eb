"""An endless stream of square crops of the library's features, with their answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from slicefill.sampling import Sample, samples

from .fields import Random
from .network import FAR_CONTOUR, NEAR_CONTOUR, PRIOR
from .scenes import Scene, resliced, scene_of, swept_scene
from .structures import Structures

SIZES = (16, 24, 32, 48, 64, 96)
# Shares of the pixels trained on. The drawn sources, whichever there are, divide DRAWN_SHARE.
# Every crop weighs the same in the loss, so a source of small structures needs few pixels.
SHARES = {
    "openkbp": 5,
    "lidc_nodules": 8,
    "msd_hippocampus": 4,
    "sarcoma_ct": 7,
    "sarcoma_mr": 12,
    "lits": 16,
    "deepmind_hn": 9,
    "msd_hepaticvessel_labels": 9,
    "spl_abdomen_labels": 6,
    "spl_headneck_labels": 2,
}
OTHER_SHARE, DRAWN_SHARE = 8, 75
MADE_SHARES = {"thresholded": 11, "generated": 12, "swept": 2}
NEAR_EDGE = 0.4  # of PRIOR

Parcel = dict[int, torch.Tensor]  # by size: [crop, row, column, the features and then the target]


def target_of(truth: np.ndarray, sample: Sample) -> np.ndarray:
    (height, width), (down, across) = sample.values.shape[1:3], map(int, sample.step)
    voxels = np.zeros((height * down, width * across), np.float32)
    start = np.array(sample.origin, int)
    low, high = np.maximum(start, 0), np.minimum(start + voxels.shape, truth.shape[1:])
    voxels[tuple(map(slice, low - start, high - start))] = truth[sample.slice][
        tuple(map(slice, low, high))
    ]
    if down == across == 1:
        return voxels
    return voxels.reshape(height, down, width, across).mean((1, 3))


def _crops(random: Random, sample: Sample, target: np.ndarray) -> list[np.ndarray]:
    """Crops around the places where the answer is in doubt."""
    values = sample.values[0]
    # The largest crops are dear, but without any the network would never be far from its padding.
    sizes = SIZES if random.random() < 0.4 else SIZES[:-1]
    size = max(size for size in sizes if size <= min(target.shape))
    changed = values[..., NEAR_CONTOUR] * values[..., FAR_CONTOUR] < 0
    centres = np.argwhere(changed | (np.abs(values[..., PRIOR]) < NEAR_EDGE))
    crops = []
    for _ in range(min(round(0.4 * target.size / size**2 + 0.5), 4) if len(centres) else 0):
        corner = centres[random.integers(len(centres))] - size // 2 + random.integers(-8, 9, 2)
        top, left = np.clip(corner, 0, np.array(target.shape) - size)
        box = slice(top, top + size), slice(left, left + size)
        crops.append(np.dstack([values[box], target[box]]))
    return crops


def examples_of(random: Random, scene: Scene) -> list[np.ndarray]:
    labels = np.zeros(scene.truth.shape, np.uint8)
    labels[scene.drawn] = scene.truth[scene.drawn]
    if not labels[scene.drawn].any(axis=(1, 2)).all():
        return []
    # Where the structure breaks off, the planner decides what the network is asked.
    listed = scene.drawn if scene.truth.any(axis=(1, 2)).all() else None
    found = samples(labels, scene.image, spacing=scene.spacing, method="deep", slices=listed)
    return [
        crop
        for sample in found
        if sample.slice in scene.wanted
        # A long gap has many slices that are much alike.
        and random.random() < 5 / (sample.high - sample.low - 1)
        for crop in _crops(random, sample, target_of(scene.truth, sample))
    ]


class Examples(IterableDataset):
    """Parcels of about `pixels`, for a DataLoader's workers to make, each from its own seed."""

    def __init__(self, structures: Structures, seed: Sequence[int], pixels: int) -> None:
        self.structures, self.seed, self.pixels = structures, seed, pixels
        drawn = {source: SHARES.get(source, OTHER_SHARE) for source in structures.drawn}
        self.shares = {name: DRAWN_SHARE * drawn[name] / sum(drawn.values()) for name in drawn}
        self.shares |= {kind: MADE_SHARES[kind] for kind in (*structures.made, "swept")}

    def _scene(self, random: Random, source: str) -> Scene | None:
        if source == "swept":
            return swept_scene(random)
        if not (structure := self.structures.choose(random, source)):
            return None
        return scene_of(random, resliced(random, structure))

    def __iter__(self) -> Iterator[Parcel]:
        torch.set_flush_denormal(True)
        worker = get_worker_info()
        random = np.random.default_rng([*self.seed, worker.id if worker else 0])
        made = dict.fromkeys(self.shares, 0)  # pixels, by source
        while True:
            crops, total = defaultdict(list), 0
            while total <= self.pixels:
                source = min(made, key=lambda name: made[name] / self.shares[name])
                scene = self._scene(random, source)
                found = examples_of(random, scene) if scene else []
                for crop in found:
                    crops[len(crop)].append(torch.from_numpy(crop).bfloat16())
                pixels = sum(len(crop) ** 2 for crop in found)
                made[source] += max(pixels, 100)  # a barren source must not hold up the rest
                total += pixels
            yield {size: torch.stack(listed) for size, listed in crops.items()}
