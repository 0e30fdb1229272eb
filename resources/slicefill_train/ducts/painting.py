"""Paints ducts, vessels and things that look like them into a real liver."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from ..deep.fields import Random, log_uniform
from . import trees
from .scans import Liver
from .tensors import beside, blur_mm

# The channels of a scene. The three answers are in the order of the segmenter's outputs.
# Ducts are the open lumen alone, without its stones and strictures.
IMAGE, ANSWERS, UNSURE = 0, slice(1, 4), 4
PART = np.array([80, 120, 120])  # mm; many small scenes teach more than a few whole livers


@dataclass(frozen=True)
class Scene:
    volume: (
        torch.Tensor
    )  # [channel, slice, row, column]; the image is in HU less the liver's median
    liver: Liver
    median: float
    known: tuple[bool, ...]  # for each answer
    tissue: np.ndarray  # mm; points in the liver
    sights: np.ndarray  # mm; points on painted ducts and their obstructions, or else the same
    opacified: bool = False  # its ducts hold contrast agent, which a soft-tissue window would hide


class _Painter:
    def __init__(self, random: Random, liver: Liver, mask: torch.Tensor) -> None:
        self.random, self.liver, self.spacing = random, liver, liver.spacing
        soft = blur_mm(mask, self.spacing, 3)
        self.inside, self.near = (4 * soft - 1).clamp(0, 1), (20 * soft - 1).clamp(0, 1)
        self.sharpness = random.uniform(0.3, 1)  # mm
        self.opacified = False
        image = liver.image
        if random.random() < 0.4:  # a higher dose, or a softer reconstruction
            image = blur_mm(image, self.spacing, random.uniform(0.4, 0.9))
        shift = random.triangular(40, 115, 155) - liver.median if random.random() < 0.7 else 0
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
        self.median, self.sights = liver.median + shift, liver.points[liver.holds(liver.points)]

    def values_at(self, volume: torch.Tensor, points: np.ndarray) -> np.ndarray:
        voxels = (points[:, :3] / self.spacing).astype(int).clip(0, np.array(volume.shape) - 1)
        return volume[tuple(voxels.T)].numpy(force=True)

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
        """Part of another patient's tree, stretched over this part of the liver."""
        shape = shapes[self.random.integers(len(shapes))]
        size = np.array(shape.shape)
        counts = np.ceil(size * self.random.uniform(0.5, 0.8)).astype(int)
        low = self.random.integers(size - counts + 1)
        shape = shape[tuple(map(slice, low, low + counts))]
        shape = shape.flip([axis for axis in range(3) if self.random.random() < 0.5])
        shape = shape.transpose(1, int(self.random.integers(1, 3)))
        stretched = functional.interpolate(shape[None, None], self.image.shape, mode="trilinear")
        level = self.random.uniform(0.3, 0.55)
        return (4 * (blur_mm(stretched[0, 0], self.spacing, 0.8) - level) + 0.5).clamp(0, 1)

    def lesions(self) -> torch.Tensor:
        """Tumours, which are neither ducts nor vessels."""
        random, count = self.random, self.random.integers(1, 7)
        radii = random.uniform(3, 9, count)
        lumps = np.repeat(np.c_[random.choice(self.sights, count), radii], 6, 0)
        lumps[:, :3] += random.normal(size=(len(lumps), 3)) * lumps[:, 3:] ** 2 / 12
        shares = (3 * blur_mm(self.balls(lumps), self.spacing, 2) - 0.7).clamp(0, 1)
        self.cover(shares, self.median + random.uniform(-70, 0) + 30 * self.field(80))
        if random.random() < 0.5:  # calcified, or with a rim that takes up contrast
            patches = (3 * (self.field(random.uniform(4, 12)) - random.uniform(0, 1))).clamp(0, 1)
            patches = patches * (shares if random.random() < 0.5 else 4 * shares * (1 - shares))
            self.cover(patches, self.median + log_uniform(random, 60, 700))
        return shares

    def offsets(self, point: np.ndarray) -> list[torch.Tensor]:
        """Of each voxel from the point, in mm along each axis."""
        places = np.ogrid[tuple(map(slice, self.image.shape))]
        return [
            beside(self.image, at * step - middle)
            for at, step, middle in zip(places, self.spacing, point, strict=False)
        ]

    def along(self, point: np.ndarray, heading: np.ndarray) -> torch.Tensor:
        z, y, x = (
            offset * share for offset, share in zip(self.offsets(point), heading, strict=True)
        )
        return z + y + x

    def distances(self, point: np.ndarray) -> torch.Tensor:
        z, y, x = self.offsets(point)
        return (z**2 + y**2 + x**2).sqrt()

    def cysts(self) -> torch.Tensor:
        """Also a gallbladder. They are as dark as bile."""
        random, found = self.random, torch.zeros_like(self.image)
        sacs = [
            (place, log_uniform(random, 2, 16), random.uniform(1, 1.4))
            for place in random.choice(self.sights, random.integers(1, 7))
        ]
        if random.random() < 0.4:
            sacs.append(
                (random.choice(self.liver.rim), random.uniform(12, 20), random.uniform(1.4, 2.5))
            )
        for place, radius, length in sacs:
            heading = random.normal(size=3)
            along = self.along(place, heading / np.linalg.norm(heading))
            squares = self.distances(place) ** 2 - along**2 * (1 - 1 / length**2)
            found = found.maximum((0.5 + radius - squares.clamp(min=0).sqrt()).clamp(0, 1))
        self.cover(found, min(random.uniform(-5, 35), self.median - 20))
        return found

    def vessels(self, own: torch.Tensor, shapes: list[torch.Tensor]) -> torch.Tensor:
        random, contrast = self.random, log_uniform(self.random, 25, 190)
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
                shares = self.balls(trees.thinned(self.tree(hilum, radii, 0.03))) * self.near
            own_contrast = contrast * random.uniform(0.6, 1.1) * (1 + 0.1 * self.field(30))
            self.cover(shares, self.tissue + own_contrast)
            found = found.maximum(shares)
        return found

    def bile(self) -> float | torch.Tensor:
        """Now and then it is faint, or has given way to air or to contrast agent."""
        random, kind = self.random, self.random.random()
        if kind < 0.05:
            return -1000.0
        if kind < 0.09:
            self.opacified = True
            return log_uniform(random, 420, 1200)
        if kind < 0.26:
            return self.tissue - random.uniform(20, 45)
        return min(random.uniform(-5, 35), self.median - 25) + 4 * self.field(30)

    def duct_tree(self) -> np.ndarray:
        random = self.random
        root = random.uniform(2.2, 7) if random.random() < 0.8 else random.uniform(7, 10)
        tip = min(log_uniform(random, 0.8, 1.6), root / 2)
        if random.random() < 0.2:  # only the trunks are wide enough to show
            tip = root * random.uniform(0.4, 0.9)
        points = self.tree(True, (root, tip), 0.15)
        for place in random.choice(points, random.integers(4)):  # narrow, but open
            apart = np.linalg.norm(points[:, :3] - place[:3], axis=1) / random.uniform(3, 8)
            narrowed = points[:, 3] * (1 - random.uniform(0.2, 0.5) * np.exp(-(apart**2)))
            points[:, 3] = narrowed.clip(min(tip, 1))
        return points

    def obstruct(
        self, points: np.ndarray, lumen: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The shares of strictures and of stones. Stones are painted."""
        random, strictures, stones = self.random, 0 * lumen, 0 * lumen
        wide = np.flatnonzero((points[:, 3] > 1.3) & self.liver.holds(points))
        wide = wide[self.values_at(lumen, points[wide]) > 0.9]
        if not len(wide) or random.random() < 0.25:
            return strictures, stones
        count = random.integers(1, 2 + min(len(wide) // 50, 10))
        chosen = random.choice(wide, count, p=points[wide, 3] / points[wide, 3].sum())
        self.sights = np.r_[self.sights, random.choice(points[chosen, :3], len(self.sights) // 2)]
        for index in chosen:
            place, radius, kind = points[index, :3], points[index, 3], random.random()
            distances = self.distances(place)
            along = self.along(place, trees.heading_at(points, index)).abs()
            half = log_uniform(random, 1.3, 6)
            if random.random() < 0.4:  # the lumen tapers towards it
                along = along - random.uniform(0, 1) * (distances**2 - along**2).clamp(min=0).sqrt()
            plug = (0.5 + half - along).clamp(0, 1) * (distances < np.hypot(half, radius) + 2.5)
            if kind < 0.55:
                strictures = strictures.maximum(plug * lumen)
                continue
            if kind < 0.85:
                size = radius * random.uniform(0.55, 1.15)
                middle = place + random.normal(0, 0.5, 3) * max(radius - size, 0)
                stones = stones.maximum((0.5 + size - self.distances(middle)).clamp(0, 1))
            else:
                stones = stones.maximum(plug * lumen)
        return strictures * (1 - stones), stones

    def ducts(self) -> list[torch.Tensor]:
        """The open lumen, and a portal vein if one runs beside."""
        random, vein, points = self.random, torch.zeros_like(self.image), self.duct_tree()
        if random.random() < 0.3:
            twin = trees.thinned(points)
            radii = (twin[:, 3:] * random.uniform(0.7, 1.3)).clip(max=6)
            side = random.normal(size=3)
            places = twin[:, :3] + side / np.linalg.norm(side) * (twin[:, 3:] + radii)
            vein = self.balls(np.c_[places, radii]) * self.near
            self.cover(vein, self.tissue + log_uniform(random, 25, 110))
        if (seen := self.liver.holds(points)).any():
            self.sights = points[seen, :3]
        lumen = self.balls(trees.thinned(points))
        lumen = lumen * (self.near if random.random() < 0.25 else self.inside)
        strictures, stones = self.obstruct(points, lumen)
        blocked = (strictures + stones).clamp(max=1)
        lumen = (lumen - blocked).clamp(min=0)
        tissue = blur_mm(self.image, self.spacing, 1.2)
        wall = self.tissue + random.uniform(-15, 30) if random.random() < 0.4 else tissue
        stone = max(
            log_uniform(random, 70, 700) if random.random() < 0.6 else random.uniform(100, 220),
            self.median - 20,
        )
        change = (
            lumen * (self.bile() - tissue)
            + strictures * (wall - tissue)
            + stones * (stone - tissue)
        )
        self.image = self.image + blur_mm(change, self.spacing, self.sharpness)
        return [lumen, vein * (1 - blocked)]


def paint(random: Random, liver: Liver, shapes: list[torch.Tensor]) -> Scene:
    """A liver whose ducts an expert has labelled is left as it is."""
    middles = liver.points if random.random() < 0.6 else liver.rim[: len(liver.rim) // 8 + 1]
    part = liver.part(random.choice(middles), PART)
    liver = part if part.holds(part.points).any() else liver
    tissue = liver.points[liver.holds(liver.points)]
    none = torch.zeros_like(liver.image)
    answers = (liver.ducts, liver.vessels, liver.mask)
    if liver.mask is None or liver.vessels is None or liver.ducts is not None:
        planes = [none if answer is None else answer for answer in answers]
        volume = torch.stack([liver.image - liver.median, *planes, liver.unsure])
        known = tuple(answer is not None for answer in answers)
        return Scene(volume, liver, liver.median, known, tissue, tissue)

    painter = _Painter(random, liver, liver.mask)
    lesions = painter.lesions() if random.random() < 0.4 else none
    if random.random() < 0.35:
        lesions = lesions.maximum(painter.cysts())
    own = liver.vessels * (1 - lesions)
    painted = painter.vessels(own, shapes)
    ducts, vein = painter.ducts() if random.random() < 0.9 else [none] * 2
    painted = painted.maximum(vein)
    vessels = (painted * painter.inside).maximum(own) * (1 - ducts)
    unsure = (liver.unsure * (1 - painted)).maximum(painted - vessels) * (1 - ducts)
    volume = torch.stack([painter.image - painter.median, ducts, vessels, liver.mask, unsure])
    known = (True, True, True)
    return Scene(volume, liver, painter.median, known, tissue, painter.sights, painter.opacified)
