"""Turns a structure into a slab as some other patient, scanner and person might have given it."""

from dataclasses import dataclass

import numpy as np
import torch

from ..corpus import even_slices
from . import shapes
from .fields import Random, blur, log_uniform, pixel_grid, smooth_noise, warp, white_noise
from .painting import paint, restyle
from .structures import Structure

STEPS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 16])  # slices from one drawn slice to the next
STEP_ODDS = np.array([6, 7, 48, 8, 5, 4, 16, 3, 2, 1]) / 100
LARGEST_SIDE, MOST_VOXELS = 176, 250_000  # of a slab; they bound the time spent on one


@dataclass(frozen=True)
class Scene:
    truth: np.ndarray
    image: np.ndarray | None
    spacing: tuple[float, ...]
    drawn: list[int]
    wanted: range  # hidden slices to learn from; the rest only lend their drawn slices


def drawn_slices(random: Random, present: np.ndarray, step: int) -> list[int]:
    drawn: set[int] = set()
    unevenness = 0.4 * step if random.random() < 0.25 else 0
    for keys in even_slices(present, step):
        keys[1:-1] += random.uniform(-unevenness, unevenness, len(keys) - 2).round().astype(int)
        drawn.update(keys.clip(keys[0], keys[-1]).tolist())
    return sorted(drawn)


def _stretch_of(random: Random, drawn: list[int], most: int) -> tuple[list[int], range]:
    """Up to `most` successive gaps, with one more drawn slice on each side."""
    first = int(random.integers(1 - most, len(drawn) - 1))
    first, last = max(first, 0), min(first + most, len(drawn) - 1)
    # People do not always draw as far as the ends.
    before, after = (int(random.random() > 0.07) for _ in range(2))
    return drawn[max(first - before, 0) : last + 1 + after], range(drawn[first], drawn[last])


def _bending(random: Random, shape: tuple[int, ...], thickness: float) -> torch.Tensor:
    """Smooth moves in pixels, which make another patient's anatomy out of this one."""
    width = log_uniform(random, 8, 40)
    moves = [smooth_noise(random, shape, max(1.5 * width / thickness, 3), width) for _ in range(2)]
    return random.uniform(0.05, 0.2) * width * torch.stack(moves, -1)


def _placement(random: Random, shape: tuple[int, ...], spacing: np.ndarray) -> torch.Tensor | None:
    """Where a turned and zoomed slab reads the old one, or None to keep its pixels as they are."""
    size = np.array([shape[2], shape[1]])
    if random.random() < 0.35 and size.max() <= LARGEST_SIDE:
        return None
    zoom = log_uniform(random, 0.7, 1.6) * (1 if size.max() < 120 else log_uniform(random, 0.5, 1))
    angle = random.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    square = spacing[:0:-1] / spacing[1:].min() if random.random() < 0.6 else np.ones(2)
    forward = (np.eye(2) + 0.08 * random.normal(size=(2, 2))) @ turn * zoom * square
    spacing[1:] = spacing[1:] / square[::-1] / zoom
    full = np.linalg.norm(forward * size, axis=1)
    kept = np.clip(full, 16, LARGEST_SIDE).astype(int)
    offset = random.uniform(-0.5, 0.5, 2) * np.maximum(full - kept, 1)
    grid = pixel_grid((shape[0], kept[1], kept[0])) + torch.from_numpy(offset).float()
    if random.random() < 0.6:
        grid = grid + _bending(random, grid.shape[:3], spacing[0] / spacing[1:].min())
    if random.random() < 0.12:  # breathing between slices
        grid = grid + random.uniform(0.3, 1.2) * white_noise(random, [shape[0], 1, 1, 2])
    return grid @ torch.from_numpy(np.linalg.inv(forward).T).float()


def resliced(random: Random, structure: Structure) -> Structure:
    """Sometimes across another axis. That looks like terraces, unless the slices are thin."""
    thin = structure.spacing[0] < 2.1 * min(structure.spacing[1:])
    if random.random() >= (0.25 if thin else 0.05):
        return structure
    order = [(1, 0, 2), (2, 0, 1)][random.integers(2)]
    image = None if structure.image is None else structure.image.transpose(order)
    spacing = tuple(structure.spacing[axis] for axis in order)
    return Structure(structure.labels.transpose(order), structure.label, image, spacing)


def slab_of(
    random: Random,
    structure: Structure,
    slices: np.ndarray,
    stride: int,
    spacing: np.ndarray,
    blank: bool,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The mask and the scan on slices that are `stride` thick. It sets the pixels' `spacing`."""
    slab = torch.from_numpy(structure.labels[slices].astype(np.float32))
    mask, image = slab == structure.label, None
    if structure.image is not None and not blank:
        around = slices[:, None] + np.arange(stride) - (stride - 1) // 2
        around = around.clip(0, len(structure.image) - 1)
        image = torch.from_numpy(structure.image[around].mean(1, np.float32))
    if (grid := _placement(random, mask.shape, spacing)) is not None:
        mask = warp(blur(mask.float(), 0, 0.45), grid) > 0.47
        if image is not None:
            image = warp(image, grid)
        elif not blank:
            slab = warp(slab, grid, "nearest")
    if image is not None:
        image = restyle(random, image)
    elif not blank:
        image = paint(random, mask, slab, spacing[0] / spacing[1:].min())
    return mask.numpy(), None if image is None else image.numpy()


def scene_of(random: Random, structure: Structure) -> Scene | None:
    """None when the chosen slicing leaves no gap."""
    labels, spacing = structure.labels, np.array(structure.spacing, float)
    present = np.flatnonzero((labels == structure.label).any(axis=(1, 2)))
    step = int(random.choice(STEPS, p=STEP_ODDS))
    # Thicker slices: every so many, with the image averaged over those left out.
    thickest = min(8 * spacing[1:].min() / spacing[0], len(present) / (step + 1), 6)
    stride = (
        round(log_uniform(random, 1, thickest)) if thickest > 1 and random.random() < 0.55 else 1
    )
    phase = random.integers(stride)
    present = present[present % stride == phase] // stride
    drawn = drawn_slices(random, present, step) if len(present) else []
    if len(drawn) < 2:
        return None
    area = min(labels[0].size, LARGEST_SIDE**2)
    drawn, wanted = _stretch_of(random, drawn, int(np.clip(MOST_VOXELS / area / step, 1, 5)))
    slices = np.arange(drawn[0], drawn[-1] + 1) * stride + phase
    spacing[0] *= stride

    blank = random.random() < (0.1 if structure.image is not None else 0.4)
    mask, image = slab_of(random, structure, slices, stride, spacing, blank)
    first = drawn[0]
    return Scene(
        mask,
        image,
        tuple(spacing),
        [index - first for index in drawn],
        range(wanted.start - first, wanted.stop - first),
    )


def swept_scene(random: Random) -> Scene:
    step, gaps = int(random.choice(STEPS, p=STEP_ODDS)), random.choice([1, 1, 1, 2, 3])
    mask = shapes.sweep(random, step * gaps + 1)
    thickness = log_uniform(random, 1, 5) if random.random() < 0.5 else 1
    image = paint(random, mask, mask, thickness).numpy() if random.random() < 0.3 else None
    drawn = list(range(0, len(mask), step))
    return Scene(mask.numpy(), image, (thickness, 1, 1), drawn, range(len(mask)))
