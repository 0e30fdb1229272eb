"""Walks beyond the tips of drawn bodies: the library's features at each step, and the answers."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from slicefill.sampling import Sample, samples

from ..deep.examples import target_of
from ..deep.fields import Random, blur, log_uniform, white_noise
from ..deep.scenes import resliced, slab_of
from ..deep.structures import Structure, Structures
from .drawings import draw
from .network import END, INNER, PLANES

# Shares of the bodies trained on.
SHARES = {
    "sarcoma_mr": 11,
    "lits": 10,
    "openkbp": 10,
    "generated": 10,
    "thresholded": 9,
    "deepmind_hn": 9,
    "flyem": 3,
    "msd_hepaticvessel_labels": 3,
    "pancreatic_rt": 2,
    "spl_abdomen_labels": 5,
    "spl_headneck_labels": 1,
    "spl_knee_labels": 2,
}
OTHER_SHARE = 7
# The library shows every contour small, so a body is kept at little more than that size.
LARGEST_SIZE, CONTEXT, SPARE_SLICES, MOST_SLICES = 32, 14, 12, 48
FEWEST_SLICES, FEWEST_VOXELS = 4, 100
DRAWINGS = 4  # of one slab, which costs more than they do
STEPS_PAST_END, LARGEST_SIDE = 4, 64


@dataclass(frozen=True)
class Walk:
    planes: torch.Tensor  # [step, row, column, the planes and then the target]
    constants: torch.Tensor  # [step, constant]
    length: int  # steps that the body really goes on for
    weight: float  # of a pixel in the loss


def _shrunk(structure: Structure, part: np.ndarray, box: tuple[slice, ...]) -> Structure:
    """One connected part, as label 1 among its neighbours, in larger pixels if it is large."""
    factor = int(np.ceil(np.sqrt(part[box].sum((1, 2)).max()) / LARGEST_SIZE))
    margins = 2 * SPARE_SLICES, CONTEXT * factor, CONTEXT * factor
    box = tuple(slice(max(s.start - m, 0), s.stop + m) for s, m in zip(box, margins, strict=True))

    def mean(volume: np.ndarray) -> np.ndarray:
        voxels = torch.from_numpy(volume[box].astype(np.float32))
        return functional.avg_pool2d(voxels, factor, ceil_mode=True).numpy()

    others = structure.labels[box][:, ::factor, ::factor]
    others = np.where((others > 0) & (others != structure.label), 2 + others % 200, 0)
    labels = np.where(mean(part) >= 0.5, 1, others).astype(np.uint8)
    image = None if structure.image is None else mean(structure.image)
    thickness, *pixel = structure.spacing
    return Structure(labels, 1, image, (thickness, *(factor * side for side in pixel)))


def bodies_of(structure: Structure) -> list[Structure]:
    parts = ndimage.label(structure.labels == structure.label, np.ones((3, 3, 3)))[0]
    return [
        _shrunk(structure, parts == number, box)
        for number, box in enumerate(ndimage.find_objects(parts), start=1)
        if box[0].stop - box[0].start >= FEWEST_SLICES
        and (parts[box] == number).sum() >= FEWEST_VOXELS
    ]


def _slices(random: Random, body: Structure) -> tuple[np.ndarray, int]:
    """Those of a slab around the body, and how many of its own each stands for."""
    present = np.flatnonzero((body.labels == 1).any(axis=(1, 2)))
    thinnest = -(-len(present) // MOST_SLICES)
    thickest = min(10 * min(body.spacing[1:]) / body.spacing[0], len(present) / 7)
    thicken = thickest > thinnest and random.random() < 0.5
    stride = round(log_uniform(random, thinnest, thickest)) if thicken else thinnest
    spare = stride * int(np.clip(len(present) / stride / 3, 4, SPARE_SLICES))
    first, last = present[0] - spare - random.integers(stride), present[-1] + spare
    slices = np.unique(np.arange(first, last + 1, stride).clip(0, len(body.labels) - 1))
    return slices, stride


def _walk(truth: np.ndarray, steps: list[Sample]) -> Walk:
    targets = [target_of(truth, step) for step in steps]
    length = max((i + 1 for i, target in enumerate(targets) if target.any()), default=0)
    steps, targets = steps[: length + STEPS_PAST_END], targets[: length + STEPS_PAST_END]
    planes = np.stack(
        [
            np.dstack([it.values[0, ..., :PLANES], own])
            for it, own in zip(steps, targets, strict=True)
        ]
    )
    side = min(*planes.shape[1:3], LARGEST_SIDE)
    top, left = ((size - side) // 2 for size in planes.shape[1:3])
    planes = planes[:, top : top + side, left : left + side]
    constants = np.stack([step.values[0, 0, 0, PLANES:] for step in steps])
    area = (planes[0, ..., [END, INNER]] < 0).sum() / 2
    return Walk(
        torch.from_numpy(planes).half(), torch.from_numpy(constants), length, 1 / (area + 20)
    )


def _plain_scan(random: Random, mask: np.ndarray) -> np.ndarray:
    """As of a phantom, or of air or bone."""
    image = blur(torch.from_numpy(mask).float(), *random.uniform(0, 0.5, 2))
    noise = (
        log_uniform(random, 0.01, 0.3) * (random.random() < 0.8) * white_noise(random, mask.shape)
    )
    return ((image.round() if random.random() < 0.5 else image) + noise).numpy() * random.choice(
        [-1, 1]
    )


def walks_of(random: Random, body: Structure) -> list[Walk]:
    body = resliced(random, body)
    if not (body.labels == 1).any():
        return []
    slices, stride = _slices(random, body)
    spacing = np.array(body.spacing, float) * (stride, 1, 1)
    blank = random.random() < (0.05 if body.image is not None else 0.45)
    truth, image = slab_of(random, body, slices, stride, spacing, blank)
    present = np.flatnonzero(truth.any(axis=(1, 2)))
    if len(present) < 3:
        return []
    if blank and random.random() < 0.2:
        image = _plain_scan(random, truth)
    walks = []
    for _ in range(DRAWINGS):
        drawn = present[draw(random, len(present))]
        first, end = 0, len(truth)
        if random.random() < 0.15:  # a volume may end anywhere, which says nothing about the body
            first, end = random.integers(drawn[0] + 1), random.integers(drawn[-1], end) + 1
        kept, drawn = truth[first:end], drawn - first
        labels = np.zeros(kept.shape, np.uint8)
        labels[drawn] = kept[drawn]
        scan = None if image is None else image[first:end]
        found = samples(labels, scan, spacing=spacing, method="deep", slices=drawn, extend=True)
        walks += [_walk(kept, list(steps)) for _, steps in groupby(found, lambda it: it.low)]
    return walks


class Examples:
    def __init__(self, structures: Structures, seed: list[int]) -> None:
        self.structures, self.random = structures, np.random.default_rng(seed)
        self.bodies = {
            source: bodies
            for source, listed in structures.drawn.items()
            if (bodies := [body for structure in listed for body in bodies_of(structure)])
        }
        # A source's many small lesions must not crowd out its few organs.
        self.odds = {
            source: np.array([(np.prod(it.spacing) * (it.labels == 1).sum()) ** 0.2 for it in own])
            for source, own in self.bodies.items()
        }
        self.sources = [*self.bodies, *structures.made]
        self.shares = np.array([SHARES.get(source, OTHER_SHARE) for source in self.sources])
        if not self.sources:
            raise SystemExit(f"no training case has a body on {FEWEST_SLICES} or more slices")

    def _choose(self, odds: np.ndarray) -> int:
        return int(self.random.choice(len(odds), p=odds / odds.sum()))

    def make(self) -> list[Walk]:
        """Those of one body; sometimes none."""
        source = self.sources[self._choose(self.shares)]
        if source in self.bodies:
            return walks_of(self.random, self.bodies[source][self._choose(self.odds[source])])
        made = self.structures.choose(self.random, source)
        bodies = bodies_of(made) if made else []
        return walks_of(self.random, bodies[self.random.integers(len(bodies))]) if bodies else []
