"""An endless, shuffled stream of square crops of the library's features, with their answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from slicefill.sampling import Sample, samples

from .fields import Random
from .network import FAR_CONTOUR, NEAR_CONTOUR, PRIOR
from .scenes import Scene, scene_of, swept_scene
from .structures import Structure

SIZES = (16, 24, 32, 48, 64)
# Each source's share of the pixels trained on. One that is not listed gets OTHER_SHARE.
SHARES = {
    "openkbp": 9,
    "lidc_nodules": 8,
    "msd_hippocampus": 5,
    "sarcoma_ct": 6,
    "sarcoma_mr": 9,
    "lits": 12,
    "deepmind_hn": 10,
    "msd_hepaticvessel_labels": 7,
    "spl_abdomen_labels": 6,
    "spl_headneck_labels": 3,
    "thresholded": 10,
    "generated": 12,
    "swept": 3,
}
OTHER_SHARE = 8
POOL_PIXELS = 12_000_000
USES = 3  # of one example, on average and differently turned: making it costs as much as one use


class Batch(NamedTuple):
    features: torch.Tensor  # [crop, channel, row, column], stored channels-last
    targets: torch.Tensor  # [crop, row, column]: the share of each pixel that is inside
    difficulty: torch.Tensor  # [crop]: about how many pixels an interpolation gets wrong
    drawn_area: torch.Tensor  # [crop]: the pixels of both drawn contours


@dataclass(frozen=True)
class _Example:
    features: torch.Tensor
    target: torch.Tensor
    difficulty: float
    drawn_area: float


def _target(truth: np.ndarray, sample: Sample) -> np.ndarray:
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


def _crops(random: Random, sample: Sample, target: np.ndarray) -> list[_Example]:
    """Crops around the places where the answer is in doubt."""
    values = sample.values[0]
    size = max(size for size in SIZES if size <= min(target.shape))
    changed = values[..., NEAR_CONTOUR] * values[..., FAR_CONTOUR] < 0
    edge = np.abs(values[..., PRIOR]) < 0.4
    centres = np.argwhere(changed | edge)
    crops = []
    for _ in range(min(round(0.4 * target.size / size**2 + 0.5), 4) if len(centres) else 0):
        corner = centres[random.integers(len(centres))] - size // 2 + random.integers(-8, 9, 2)
        top, left = np.clip(corner, 0, np.array(target.shape) - size)
        box = slice(top, top + size), slice(left, left + size)
        features, answer = (torch.from_numpy(x[box]).bfloat16() for x in (values, target))
        difficulty = 8 + 0.25 * edge[box].sum() + 0.12 * changed[box].sum()
        drawn_area = (values[box][..., [NEAR_CONTOUR, FAR_CONTOUR]] < 0).sum()
        crops.append(_Example(features, answer, float(difficulty), float(drawn_area)))
    return crops


def examples_of(random: Random, scene: Scene) -> list[_Example]:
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
        for crop in _crops(random, sample, _target(scene.truth, sample))
    ]


class Stream:
    def __init__(self, structures: dict[str, list[Structure]], random: Random) -> None:
        self.structures, self.random = structures, random
        self.made = dict.fromkeys([*structures, "swept"], 0)  # pixels, by source
        self.pools: dict[int, list[_Example]] = {size: [] for size in SIZES}

    def _scene(self, source: str) -> Scene | None:
        if source == "swept":
            return swept_scene(self.random)
        listed = self.structures[source]
        structure = listed[self.random.integers(len(listed))]
        # Slices that were not the drawn ones look like terraces, unless they are thin.
        thin = structure.spacing[0] < 2.1 * min(structure.spacing[1:])
        resliced = self.random.random() < (0.25 if thin else 0.05)
        return scene_of(self.random, structure, int(self.random.integers(1, 3)) if resliced else 0)

    def _refill(self) -> None:
        while sum(len(pool) * size**2 for size, pool in self.pools.items()) < POOL_PIXELS:
            source = min(
                self.made, key=lambda name: self.made[name] / SHARES.get(name, OTHER_SHARE)
            )
            scene = self._scene(source)
            made = examples_of(self.random, scene) if scene else []
            pixels = sum(example.target.numel() for example in made)
            for example in made:
                self.pools[len(example.target)].append(example)
            self.made[source] += max(pixels, 100)  # a barren source must not hold up the rest

    def take(self, pixels: int) -> list[Batch]:
        """About that many pixels, as one batch for each size."""
        self._refill()
        batches = []
        for pool in self.pools.values():
            group = []
            # In proportion rather than by chance: shapes that recur run faster.
            for _ in range(round(len(pool) * pixels / POOL_PIXELS)):
                index = self.random.integers(len(pool))
                group.append(pool[index])
                if self.random.random() < 1 / USES:
                    pool[index] = pool[-1]
                    pool.pop()
            batches += [self._batch(group)] if group else []
        return batches

    def _batch(self, group: list[_Example]) -> Batch:
        features, targets = [], []
        for example, choices in zip(group, self.random.random((len(group), 3)) < 0.5, strict=True):
            flips = [axis for axis in range(2) if choices[axis]]
            features.append(example.features.transpose(0, int(choices[2])).flip(flips))
            targets.append(example.target.transpose(0, int(choices[2])).flip(flips))
        return Batch(
            torch.stack(features).contiguous().permute(0, 3, 1, 2),
            torch.stack(targets).float(),
            torch.tensor([example.difficulty for example in group]),
            torch.tensor([example.drawn_area for example in group]),
        )
