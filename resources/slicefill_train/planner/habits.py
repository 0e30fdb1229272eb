"""The ways in which people draw a scene, and which of their contours then follow each other."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..deep.fields import Random, log_uniform
from .scenes import Scene

ACCIDENT = 255  # the owner of a slip, or of a contour that was only begun

# From a structure's slices, and a grid of slices that the whole scene shares, to those drawn.
Habit = Callable[[Random, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Drawing:
    owners: np.ndarray
    truth: np.ndarray  # the same, finished
    image: np.ndarray | None
    spacing: tuple[float, ...]
    following: np.ndarray  # [owner, slice]: the next slice drawn for it, or -1
    stake: float  # voxels by which a fill must be wrong to count as broken


def _spread(slices: np.ndarray, count: int) -> np.ndarray:
    return np.linspace(slices[0], slices[-1], count).round().astype(int)


def _evenly(random: Random, slices: np.ndarray, _grid: np.ndarray) -> np.ndarray:
    every = random.choice([2, 3, 3, 4, 4, 4, 4, 5, 5, 6, 8, 8, 12, 20])
    return _spread(slices, -(-(len(slices) - 1) // every) + 1)


def _on_grid(_random: Random, _slices: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return grid


def _on_grid_with_tips(_random: Random, slices: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return np.r_[grid, slices[0], slices[-1]]


def in_leaps(random: Random, slices: np.ndarray, _grid: np.ndarray) -> np.ndarray:
    count = len(slices)
    leaps, steps = random.integers(8, 31, count), random.integers(1, 7, count)
    steps = np.where(random.random(count) < random.uniform(0.1, 0.5), leaps, steps)
    return np.r_[slices[0], slices[0] + steps.cumsum(), slices[-1]]


def _few(random: Random, slices: np.ndarray, _grid: np.ndarray) -> np.ndarray:
    return (
        _spread(slices, 2)
        if random.random() < 0.4
        else _spread(slices, int(random.integers(4, 6)))[1:-1]
    )


def _in_blocks(random: Random, slices: np.ndarray, _grid: np.ndarray) -> np.ndarray:
    """A few adjacent slices at a time."""
    block = random.integers(2, 5)
    period = block + random.integers(2, 7 if len(slices) < 24 else 10)
    return slices[((slices - slices[0]) % period < block) | (slices == slices[-1])]


def _half_finished(random: Random, slices: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return np.r_[slices[: random.integers(len(slices))], _evenly(random, slices, grid)]


def _forgetfully(random: Random, slices: np.ndarray, _grid: np.ndarray) -> np.ndarray:
    starts = random.choice(slices, random.integers(1, 4))
    missed = np.concatenate(
        [start + np.arange(random.choice([1, 1, 1, 2, 3, 5])) for start in starts]
    )
    return np.r_[np.setdiff1d(slices, missed), slices[0], slices[-1]]


def finished(_random: Random, slices: np.ndarray, _grid: np.ndarray) -> np.ndarray:
    return slices


HABITS: dict[Habit, float] = {
    _evenly: 30,
    _on_grid: 8,
    _on_grid_with_tips: 12,
    in_leaps: 12,
    _few: 5,
    _in_blocks: 3,
    _half_finished: 3,
    _forgetfully: 6,
    finished: 19,
}


def any_habit(random: Random) -> Habit:
    odds = np.array(list(HABITS.values()))
    return list(HABITS)[random.choice(len(odds), p=odds / odds.sum())]


def _turned(random: Random, scene: Scene) -> Scene:
    """A finished label is also searched for gaps across its other axes."""
    order = random.permutation(3)
    image = None if scene.image is None else scene.image.transpose(order)
    spacing = tuple(np.take(scene.spacing, order))
    return replace(scene, owners=scene.owners.transpose(order), image=image, spacing=spacing)


def _add_slips(random: Random, owners: np.ndarray, truth: np.ndarray, count: int) -> None:
    inside = np.flatnonzero(truth)
    for place in random.choice(inside, count):
        z, y, x = np.unravel_index(place, truth.shape)
        y, x = np.clip(
            random.integers(-14, 15, 2) + np.array([y, x]), 0, np.array(truth.shape[1:]) - 1
        )
        height, width = random.integers(1, random.choice([3, 3, 4]), 2)
        if not owners[z, max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1].any():
            owners[z, y : y + height, x : x + width] = ACCIDENT


def _begin_a_contour(random: Random, owners: np.ndarray, truth: np.ndarray) -> None:
    """A dab of the brush, or one side of the structure, on a slice that was not drawn."""
    undrawn = np.flatnonzero(truth.any(axis=(1, 2)) & ~owners.any(axis=(1, 2)))
    if not len(undrawn):
        return
    z = random.choice(undrawn)
    pixels = np.argwhere(truth[z])
    distances = np.linalg.norm(pixels - random.choice(pixels), axis=1)
    nearest = pixels[np.argsort(distances)[: int(len(pixels) * log_uniform(random, 0.03, 0.4))]]
    owners[z, nearest[:, 0], nearest[:, 1]] = ACCIDENT


def _in_thick_strokes(random: Random, drawing: Drawing) -> Drawing:
    """On a label map that is finer than the scan."""
    times = random.integers(2, 7) if random.random() < 0.7 else random.uniform(1.3, 6)
    coarse = (np.arange(int(len(drawing.owners) * times)) / times).astype(int)
    following = drawing.following[:, coarse]
    return Drawing(
        drawing.owners[coarse],
        drawing.truth[coarse],
        None if drawing.image is None else drawing.image[coarse],
        (drawing.spacing[0] / times, *drawing.spacing[1:]),
        np.where(following < 0, -1, np.searchsorted(coarse, following)),
        drawing.stake * times,
    )


def draw(random: Random, scene: Scene, habit: Habit) -> Drawing:
    """Now and then a structure gets another habit than the rest."""
    if habit is finished and not scene.needs_scan and random.random() < 0.3:
        scene = _turned(random, scene)
    truth, is_mixed = scene.owners, random.random() < 0.15 and not scene.needs_scan
    every = random.choice([2, 3, 4, 4, 4, 5, 6, 8])
    grid = np.arange(random.integers(every), len(truth), every)
    owners = np.zeros(truth.shape, np.uint8)
    following = np.full((ACCIDENT + 1, len(truth)), -1)
    for number, box in enumerate(ndimage.find_objects(truth), start=1):
        if box is None:
            continue
        mask = truth[box] == number
        slices = box[0].start + np.flatnonzero(mask.any(axis=(1, 2)))
        own = any_habit(random) if is_mixed else habit
        drawn = np.intersect1d(own(random, slices, grid), slices)
        following[number, drawn[:-1]] = drawn[1:]
        mask[~np.isin(np.arange(box[0].start, box[0].stop), drawn)] = False
        owners[box][mask] = number
    voxels = np.count_nonzero(truth)
    stake = max(0.2 * (voxels - np.count_nonzero(owners)), 0.01 * voxels, 1)
    if voxels and random.random() < 0.25:
        is_noisy = habit is finished and random.random() < 0.5
        _add_slips(random, owners, truth, int(random.integers(1, 60 if is_noisy else 4)))
    if random.random() < 0.08:
        _begin_a_contour(random, owners, truth)
    drawing = Drawing(owners, truth, scene.image, scene.spacing, following, stake)
    if random.random() < 0.14 and truth.size < 1_000_000:
        return _in_thick_strokes(random, drawing)
    return drawing
