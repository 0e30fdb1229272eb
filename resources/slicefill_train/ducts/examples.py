"""Cuts batches out of scans and painted scenes, on the device that holds them."""

from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch.nn import functional

from ..deep.fields import Random, log_uniform
from . import interpolator, painting, segmenter
from .scans import WINDOW, Scan, Stock
from .tensors import beside

SIDE = 128  # pixels
HIDDEN = 4  # the place of the hidden slice among those of a crop
GROUP = 8  # crops
USES = 160  # crops cut from a scene, on average, before another is painted in its place

Item = TypeVar("Item")


class Batch(NamedTuple):
    """Slices are in the interpolator's unit. The last crops have answers; the rest do not."""

    inputs: torch.Tensor  # [crop, 6, row, column], as the interpolator takes them
    hidden: torch.Tensor  # [crop, 1, row, column]
    real: torch.Tensor  # [crop]: 0 if the hidden slice was itself interpolated
    outermost: torch.Tensor  # [crop with answers, 2, row, column]: past NEAR_OUTER and FAR_OUTER
    median: torch.Tensor  # [crop with answers, 1, 1, 1]: the liver's, in HU
    answers: torch.Tensor  # [near, far or hidden, crop with answers, output, row, column]
    weights: torch.Tensor  # likewise; 0 where the answer is not known


def _read(
    volume: torch.Tensor, frames: np.ndarray, depths: np.ndarray, side: int, outside: str
) -> torch.Tensor:
    """Gives [crop, channel, depth, row, column] from [channel, slice, row, column].

    A frame's rows are, in voxels, a crop's middle and its steps in depth, down and across.
    """
    size = np.array(volume.shape[1:])
    frames = frames * 2 / size
    frames[:, 0] += 1 / size - 1
    middle, deeper, down, across = beside(volume, frames[..., ::-1]).unbind(1)
    steps = torch.arange(-side // 2, side // 2, device=volume.device)[:, None]
    planes = middle[:, None] + beside(volume, depths)[:, None] * deeper[:, None]
    grid = planes[:, :, None, None] + (steps * down[:, None])[:, None, :, None]
    grid = (grid + (steps * across[:, None])[:, None, None]).flatten(0, 1)
    values = functional.grid_sample(volume[None], grid[None], "bilinear", outside, False)[0]
    return values.unflatten(1, (len(frames), -1)).transpose(0, 1)


def _frame(random: Random, middle: np.ndarray, spacing: np.ndarray, tilt: float) -> np.ndarray:
    """Most keep the scan's own pixels, and so its noise. A share `tilt` cut it at any angle."""
    steps = np.eye(3)[[0, *random.permutation([1, 2])]] * random.choice([-1, 1], (3, 1))
    if spacing[0] < 2 * spacing[1] and random.random() < tilt:
        turned = np.linalg.qr(random.normal(size=(3, 3)))[0]
        steps = steps @ turned * spacing[:, None] / spacing
        steps[1:] *= log_uniform(random, 0.8, 1.3)
    elif random.random() < 0.35:
        steps[1:, 1:] = np.linalg.qr(random.normal(size=(2, 2)))[0] * log_uniform(random, 0.75, 1.4)
        steps[0, 1:] = random.normal(0, 0.15, 2)
    return np.array([np.round(middle), *steps])


def _slicing(
    random: Random, spacing: np.ndarray, count: int, thick: float
) -> tuple[np.ndarray, int, float]:
    """The depths of the interpolator's four slices, the hidden one and two more; the scan's slices
    in each, and the hidden one's share of the way. A share `thick` has slices that touch."""
    most = max(min(int(5.1 / spacing[0]), count // 6), 1)
    if most > 1 and random.random() < thick:
        merged = int(random.integers(2, most + 1, 3).max())
        apart, share = merged, random.choice([0.25, 0.5])
    else:
        merged = 1 if random.random() < 0.45 else int(random.integers(1, most + 1))
        factor = 4 if random.random() < 0.5 - 0.4 * thick and count > 8 * merged else 2
        apart, share = factor * merged, 0.25 if factor == 4 and random.random() < 0.6 else 0.5
    ends = np.where(random.random(2) < 0.06, random.integers(2, size=2), 2)  # slices past the two
    outer, outermost = (np.minimum(ends, count) * [-1, 1] + [0, 1] for count in (1, 2))
    return apart * np.array([0, 1, *outer, share, *outermost]) - apart // 2, merged, share


def _thick_slices(
    image: torch.Tensor,
    frames: np.ndarray,
    depths: np.ndarray,
    merged: int,
    side: int,
    outside: str,
) -> torch.Tensor:
    thin = (depths[:, None] + np.arange(merged) - (merged - 1) / 2).ravel()
    return _read(image[None], frames, thin, side, outside)[:, 0].unflatten(1, (-1, merged)).mean(2)


def distance_channel(pixels_apart: float) -> float:
    return float(np.clip(np.log(pixels_apart / 6), -2, 2))


class Examples:
    def __init__(self, stock: Stock, random: Random, scenes: int) -> None:
        self.stock, self.random = stock, random
        self.scenes = [self._paint() for _ in range(scenes if stock.livers else 0)]
        self.sources: dict[str, list[Scan]] = {}
        for scan in stock.scans:
            self.sources.setdefault(scan.source, []).append(scan)

    def _pick(self, items: list[Item]) -> Item:
        return items[self.random.integers(len(items))]

    def _paint(self) -> painting.Scene:
        return painting.paint(self.random, self._pick(self.stock.livers), self.stock.shapes)

    def _scene(self, crops: int) -> painting.Scene:
        index = self.random.integers(len(self.scenes))
        if self.random.random() < crops / USES:
            self.scenes[index] = self._paint()
        return self.scenes[index]

    def _each(self, like: torch.Tensor, values: np.ndarray) -> torch.Tensor:
        return beside(like, values)[:, None, None, None]

    def _as_scanned(self, slices: torch.Tensor, may_window: bool) -> torch.Tensor:
        """Adds noise to all but the hidden slice, and cuts some crops to a window."""
        random, count = self.random, len(slices)
        noise = torch.randn_like(slices)
        if (width := int(random.integers(1, 4))) > 1:
            noise = functional.avg_pool2d(functional.pad(noise, [0, width - 1] * 2), width, 1)
        noise[:, HIDDEN] = 0
        level = width * np.exp(random.uniform(0.5, 3, count)) * (random.random(count) < 0.35)
        slices = slices + noise * self._each(slices, level)
        return slices.clamp(*WINDOW) if may_window and random.random() < 0.5 else slices

    def _inputs(
        self, slices: torch.Tensor, share: float, pixels_apart: float, may_window: bool = True
    ) -> torch.Tensor:
        """The interpolator's six channels, then the hidden slice and any others."""
        slices = (self._as_scanned(slices, may_window) - interpolator.CENTRE) / interpolator.UNIT
        constants = 2 - 4 * share, distance_channel(pixels_apart)
        planes = [torch.full_like(slices[:, :1], constant) for constant in constants]
        return torch.cat([slices[:, :4], *planes, slices[:, 4:]], 1)

    def _plain_group(self) -> torch.Tensor:
        random, abdomens = self.random, self.stock.abdomens
        if abdomens and (not self.sources or random.random() < 0.7):
            scan = self._pick(abdomens)
        else:
            scan = self._pick(self._pick(list(self.sources.values())))
        size = np.array(scan.image.shape)
        depths, merged, share = _slicing(random, scan.spacing, size[0], 0.1)
        depths = depths[:5]
        margin = np.minimum([np.abs(depths).max() + merged / 2, SIDE / 3, SIDE / 3], (size - 1) / 2)
        middles = random.uniform(margin, size - 1 - margin, (GROUP, 3))
        frames = np.array([_frame(random, middle, scan.spacing, 0.3) for middle in middles])
        frames[:, 0, 0] += (merged - 1) / 2 % 1  # so that whole slices are averaged
        slices = _thick_slices(scan.image, frames, depths, merged, SIDE, "reflection")
        gains = np.exp(random.normal(0, 0.2, GROUP)) * np.where(random.random(GROUP) < 0.08, -1, 1)
        slices = (slices - interpolator.CENTRE) * self._each(slices, gains)
        slices = slices + self._each(slices, random.normal(interpolator.CENTRE, 20, GROUP))
        apart = (depths[1] - depths[0]) * scan.spacing[0] / scan.spacing[1]
        return self._inputs(slices, share, apart)

    def _painted_crops(self, count: int) -> list[torch.Tensor]:
        random, scene = self.random, self._scene(count)
        volume, spacing = scene.volume, scene.liver.spacing
        depths, merged, share = _slicing(random, spacing, volume.shape[1], 0.65)
        middles = np.r_[
            random.choice(scene.tissue, count // 2), random.choice(scene.sights, count // 2)
        ]
        middles = middles + random.normal(0, [4, 12, 12], (count, 3))
        frames = np.array([_frame(random, middle / spacing, spacing, 0.15) for middle in middles])
        slices = _thick_slices(volume[painting.IMAGE], frames, depths, merged, SIDE, "reflection")
        slices = slices * self._each(slices, np.exp(random.normal(0, 0.1, count))) + scene.median
        # Contrast comes and goes while a scan is taken.
        drift = random.normal(0, 8, (count, 1)) * (depths > random.normal(0, 8, (count, 1)))
        slices = slices + beside(slices, drift * (random.random((count, 1)) < 0.3))[..., None, None]
        planes = _read(volume[1:], frames, depths[[0, 1, 4]], SIDE, "reflection")
        answers = planes[:, :3]
        weights = beside(volume, scene.known)[:, None, None, None].expand_as(answers).clone()
        weights[:, segmenter.VESSELS] *= 1 - planes[:, 3]
        median = self._each(slices, random.normal(scene.median, 10, count))
        apart = (depths[1] - depths[0]) * spacing[0] / spacing[1]
        inputs = self._inputs(slices, share, apart, may_window=not scene.opacified)
        real = volume.new_full([count], not scene.liver.interpolated)
        return [inputs, real, median, answers, weights]

    def take(self, groups: int, plain_groups: int) -> Batch:
        """That many groups with answers and without."""
        plain = [self._plain_group() for _ in range(plain_groups)]
        if not self.scenes:
            crops = torch.cat(plain)
            return Batch(crops[:, :6], crops[:, 6:], crops.new_ones(len(crops)), *[crops[:0]] * 4)
        # A GPU waits for the host at each scene, so it takes a whole group from one.
        count = GROUP if self.scenes[0].volume.is_cuda else 2
        cut = (self._painted_crops(count) for _ in range(groups * GROUP // count))
        painted = zip(*cut, strict=True)
        inputs, real, median, answers, weights = map(torch.cat, painted)
        crops = torch.cat([*plain, inputs[:, :7]])
        return Batch(
            crops[:, :6],
            crops[:, 6:],
            torch.cat([real.new_ones(plain_groups * GROUP), real]),
            inputs[:, 7:],
            median,
            answers.permute(2, 0, 1, 3, 4),
            weights.permute(2, 0, 1, 3, 4),
        )
