"""Paints ducts, vessels and things that look like them into a real liver."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from ..deep.fields import Random, log_uniform
from . import trees
from .scans import Liver
from .tensors import blur_mm

# The channels of a scene. The three answers are in the order of the segmenter's outputs.
IMAGE, ANSWERS, UNSURE = 0, slice(1, 4), 4


@dataclass(frozen=True)
class Scene:
    volume: (
        torch.Tensor
    )  # [channel, slice, row, column]; the image is in HU less the liver's median
    liver: Liver
    median: float
    known: tuple[bool, ...]  # for each answer
    sights: np.ndarray  # mm; points on painted ducts, or else in the liver


class _Painter:
    def __init__(self, random: Random, liver: Liver, mask: torch.Tensor) -> None:
        self.random, self.liver, self.spacing = random, liver, liver.spacing
        soft = blur_mm(mask, self.spacing, 3)
        self.inside, self.near = (4 * soft - 1).clamp(0, 1), (20 * soft - 1).clamp(0, 1)
        self.sharpness = random.uniform(0.3, 1)  # mm
        image = liver.image
        if random.random() < 0.4:  # a higher dose, or a softer reconstruction
            image = blur_mm(image, self.spacing, random.uniform(0.4, 0.9))
        shift = random.uniform(40, 145) - liver.median if random.random() < 0.7 else 0
        uneven = self.field(25) * random.uniform(0, 8) + self.field(6) * random.uniform(0, 3)
        if random.random() < 0.6:  # regions with more or less blood than the rest
            for sign in (1, -1):
                border = self.field(log_uniform(random, 12, 50)) + 0.3 * self.field(5)
                regions = (log_uniform(random, 1, 6) * (border - random.uniform(0.3, 1.3))).clamp(
                    0, 1
                )
                uneven = uneven + sign * random.uniform(5, 40) * regions
        self.image = image + blur_mm(mask, self.spacing, 0.8) * (shift + uneven)
        self.tissue = liver.median + shift + uneven
        self.median, self.sights = liver.median + shift, liver.points

    def field(self, width: float) -> torch.Tensor:
        """Smooth noise of about unit variance, with features `width` mm wide."""
        like = self.liver.image
        coarse = (np.array(like.shape) * self.spacing / width).astype(int) + 2
        noise = 1.8 * torch.randn(1, 1, *coarse, device=like.device)
        return functional.interpolate(noise, like.shape, mode="trilinear")[0, 0]

    def cover(self, shares: torch.Tensor, value: float | torch.Tensor) -> None:
        """The scan's own noise stays."""
        tissue = blur_mm(self.image, self.spacing, 1.2)
        self.image = self.image + blur_mm(shares, self.spacing, self.sharpness) * (value - tissue)

    def balls(self, points: np.ndarray) -> torch.Tensor:
        return trees.occupancy(points, self.image, self.spacing)

    def tree(self, hilum: bool, radii: tuple[float, float], dilation: float) -> np.ndarray:
        random, liver = self.random, self.liver
        tissue = random.choice(liver.points, 3000)
        if random.random() < 0.3:  # one lobe
            along = tissue @ random.normal(size=3)
            tissue = tissue[along < np.quantile(along, random.uniform(0.3, 0.8))]
        root = liver.rim[random.integers(len(liver.rim) // (8 if hilum else 2) + 1)]
        return trees.grow(random, tissue, root, radii, dilation)

    def shape(self, shapes: list[torch.Tensor]) -> torch.Tensor:
        """Another patient's tree, stretched over this liver."""
        shape = shapes[self.random.integers(len(shapes))]
        shape = shape.flip([axis for axis in range(3) if self.random.random() < 0.5])
        shape = shape.transpose(1, int(self.random.integers(1, 3)))
        stretched = functional.interpolate(shape[None, None], self.image.shape, mode="trilinear")
        level = self.random.uniform(0.3, 0.55)
        return (4 * (blur_mm(stretched[0, 0], self.spacing, 0.8) - level) + 0.5).clamp(0, 1)

    def lesions(self) -> torch.Tensor:
        """Cysts, tumours and a gallbladder, which are neither ducts nor vessels."""
        random, count = self.random, self.random.integers(1, 12)
        places = np.r_[random.choice(self.liver.points, count), random.choice(self.liver.rim, 1)]
        radii = np.r_[random.uniform(3, trees.LARGEST_RADIUS, count), trees.LARGEST_RADIUS]
        lumps = np.repeat(np.c_[places, radii], 6, 0)
        lumps[:, :3] += random.normal(size=(len(lumps), 3)) * lumps[:, 3:] ** 2 / 12
        shares = (3 * blur_mm(self.balls(lumps), self.spacing, 2) - 0.7).clamp(0, 1)
        self.cover(shares, self.median + random.uniform(-70, 0) + 30 * self.field(80))
        if random.random() < 0.5:  # calcified, or with a rim that takes up contrast
            patches = (3 * (self.field(random.uniform(4, 12)) - random.uniform(0, 1))).clamp(0, 1)
            patches = patches * (shares if random.random() < 0.5 else 4 * shares * (1 - shares))
            self.cover(patches, self.median + log_uniform(random, 60, 700))
        return shares

    def vessels(self, own: torch.Tensor, shapes: list[torch.Tensor]) -> torch.Tensor:
        random, contrast = self.random, log_uniform(self.random, 25, 150)
        boost = max(contrast - 30, 0) * random.uniform(0.4, 1)
        self.image = self.image + boost * blur_mm(own, self.spacing, 0.9)
        found = torch.zeros_like(own)
        for hilum in (True, False):
            if random.random() < 0.35:
                continue
            if shapes and random.random() < 0.3:
                shares = self.shape(shapes) * self.inside
            else:
                radii = random.uniform(4, 8), log_uniform(random, 1, 2)
                shares = self.balls(self.tree(hilum, radii, 0.03)) * self.near
            own_contrast = contrast * random.uniform(0.6, 1.1) * (1 + 0.1 * self.field(30))
            self.cover(shares, self.tissue + own_contrast)
            found = found.maximum(shares)
        return found

    def ducts(self, shapes: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Also the portal vein, if one is painted beside them."""
        random, vein = self.random, torch.zeros_like(self.image)
        bile = min(random.uniform(-5, 35), self.median - 25) + 4 * self.field(30)
        if shapes and random.random() < 0.12:
            shares = self.shape(shapes) * self.inside
            self.cover(shares, bile)
            return shares, vein
        root = random.uniform(2.2, 7)
        points = self.tree(True, (root, min(log_uniform(random, 0.7, 1.6), root / 2)), 0.15)
        if random.random() < 0.3:
            beside = points * [1, 1, 1, random.uniform(0.7, 1.3)]
            side = random.normal(size=3)
            beside[:, :3] += side / np.linalg.norm(side) * (points + beside)[:, 3:]
            vein = self.balls(beside) * self.near
            self.cover(vein, self.tissue + log_uniform(random, 25, 110))
        self.sights, shares = points[:, :3], self.balls(points) * self.near
        self.cover(shares, bile)
        if len(wide := points[points[:, 3] > 1.8]) and random.random() < 0.7:
            stones = random.choice(wide, random.integers(1, 15))
            stones[:, 3] *= random.uniform(0.5, 1, len(stones))
            self.cover(self.balls(stones) * self.near, log_uniform(random, 60, 450))
        return shares, vein


def paint(random: Random, liver: Liver, shapes: list[torch.Tensor]) -> Scene:
    """A liver whose ducts an expert has labelled is left as it is."""
    none = torch.zeros_like(liver.image)
    answers = (liver.ducts, liver.vessels, liver.mask)
    if liver.mask is None or liver.vessels is None or liver.ducts is not None:
        planes = [none if answer is None else answer for answer in answers]
        volume = torch.stack([liver.image - liver.median, *planes, liver.unsure])
        return Scene(
            volume, liver, liver.median, tuple(a is not None for a in answers), liver.points
        )

    painter = _Painter(random, liver, liver.mask)
    lesions = painter.lesions() if random.random() < 0.6 else none
    own = liver.vessels * (1 - lesions)
    painted = painter.vessels(own, shapes)
    ducts, vein = painter.ducts(shapes) if random.random() < 0.85 else (none, none)
    painted = painted.maximum(vein)
    vessels = (painted * painter.inside).maximum(own) * (1 - ducts)
    unsure = (liver.unsure * (1 - painted)).maximum(painted - vessels) * (1 - ducts)
    volume = torch.stack([painter.image - painter.median, ducts, vessels, liver.mask, unsure])
    return Scene(volume, liver, painter.median, (True, True, True), painter.sights)
