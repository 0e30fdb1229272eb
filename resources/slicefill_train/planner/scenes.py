"""Finished structures that do not touch, real or generated, to be drawn as one label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..corpus import Case
from ..deep import shapes
from ..deep.fields import Random, log_uniform, smooth_noise

Box = tuple[slice, ...]
MOST_VOXELS = 3_000_000  # a larger scene is thinned out, which keeps the fit to minutes
MOST_STRUCTURES = 60


@dataclass(frozen=True)
class Scene:
    owners: np.ndarray  # each structure's number, from 1
    image: np.ndarray | None
    spacing: tuple[float, ...]
    needs_scan: bool = False  # only the scan tells its structures apart


@dataclass(frozen=True)
class Structure:
    label: int
    box: Box
    mask: np.ndarray


def structures_in(layer: np.ndarray) -> list[Structure]:
    found = []
    for label, box in enumerate(ndimage.find_objects(layer), start=1):
        if box is None:
            continue
        parts = ndimage.label(layer[box] == label, np.ones((3, 3, 3)))[0]
        for part, inner in enumerate(ndimage.find_objects(parts), start=1):
            where = tuple(
                slice(o.start + i.start, o.start + i.stop) for o, i in zip(box, inner, strict=True)
            )
            found.append(Structure(label, where, parts[inner] == part))
    return found


def _grown(box: Box, margin: tuple[int, ...]) -> Box:
    return tuple(slice(max(s.start - m, 0), s.stop + m) for s, m in zip(box, margin, strict=True))


def _within(box: Box, outer: Box) -> Box:
    return tuple(
        slice(s.start - o.start, s.stop - o.start) for s, o in zip(box, outer, strict=True)
    )


def _place(owners: np.ndarray, box: Box, mask: np.ndarray, number: int) -> None:
    """Unless it would touch another structure."""
    near = _grown(box, (1, 2, 2))
    if owners[near].any():
        reached = ndimage.maximum_filter(owners[near] > 0, (3, 5, 5))
        if (reached[_within(box, near)] & mask).any():
            return
    owners[box][mask] = number


def _thinned(random: Random, scene: Scene) -> Scene:
    """Other scanners have thicker slices and coarser pixels."""
    across = int(random.choice([1, 1, 1, 1, 2, 3])) if len(scene.owners) > 24 else 1
    within = int(np.ceil(np.sqrt(scene.owners.size / across / MOST_VOXELS)))
    steps = (across, within, within)
    taken = tuple(slice(None, None, step) for step in steps)
    image = None if scene.image is None else scene.image[taken]
    return Scene(scene.owners[taken], image, tuple(np.multiply(scene.spacing, steps)))


def real_scene(random: Random, case: Case, structures: list[Structure]) -> Scene:
    """One structure, a few of any labels, or all the pieces of one label."""
    odds = np.array([min(each.mask.size, 2000) * min(len(each.mask), 9) for each in structures])
    order = np.argsort(-(random.random(len(odds)) ** (odds.max() / odds)))
    chosen = [structures[i] for i in order]
    if random.random() < 0.2:
        chosen = [each for each in chosen if each.label == chosen[0].label][:MOST_STRUCTURES]
    else:
        chosen = chosen[: random.choice([1, 1, 2, 2, 3, 4, 6, 8])]
    sides = zip(*(each.box for each in chosen), strict=True)
    hull = tuple(slice(min(s.start for s in side), max(s.stop for s in side)) for side in sides)
    crop = _grown(hull, (0, 8, 8))
    owners = np.zeros(case.layers[0][crop].shape, np.uint8)
    for number, each in enumerate(chosen, start=1):
        _place(owners, _within(each.box, crop), each.mask, number)
    return _thinned(
        random, Scene(owners, None if case.image is None else case.image[crop], case.spacing)
    )


def _tight(mask: np.ndarray) -> np.ndarray:
    boxes = ndimage.find_objects(mask.astype(np.uint8))
    return mask[boxes[0]] if boxes else np.ones((1, 1, 1), bool)


def _rounded_body(random: Random) -> np.ndarray:
    """An ellipsoid, whole or with its tips cut off, as people make to try a tool."""
    radius = log_uniform(random, 2, 20)
    radii = (log_uniform(random, 2, 30), radius, min(radius * log_uniform(random, 1, 6), 40))
    z, y, x = np.ogrid[tuple(slice(-int(r), int(r) + 1) for r in radii)]
    body = (z / radii[0]) ** 2 + (y / radii[1]) ** 2 + (x / radii[2]) ** 2 <= 1
    cut = int(random.uniform(0, 0.6) * radii[0]) * (random.random() < 0.3)
    return body[cut : len(body) - cut]


def _tube(random: Random) -> np.ndarray:
    """Long and winding, as a cord or an oesophagus is. Some change their width suddenly."""
    count = int(random.uniform(16, 90))
    height = np.arange(count)[:, None, None]

    def wave(size: float) -> np.ndarray:
        return size * np.sin(height / log_uniform(random, 4, 40) + random.uniform(0, 7))

    radius = log_uniform(random, 1.5, 10) * (1 + wave(random.uniform(0, 0.3)))
    sway = random.uniform(0, 12) * (random.random() < 0.75)
    y, x = np.ogrid[-36:37, -36:37]
    if random.random() < 0.2:
        past = height > random.integers(count)
        radius, x = (
            radius * np.where(past, random.uniform(1, 2), 1),
            x + past * random.normal() * radius,
        )
    return np.hypot(y - wave(sway), x - wave(sway)) <= radius


def _generated(random: Random, kind: int, bank: list[np.ndarray]) -> np.ndarray:
    if kind == 0:
        return _rounded_body(random)
    if kind == 1:
        return shapes.sweep(random, int(log_uniform(random, 3, 70))).numpy()
    if kind == 2:
        return (shapes.tree, shapes.lobes)[random.integers(2)](random)[:: random.integers(1, 4)]
    return _tube(random) if kind == 3 else bank[random.integers(len(bank))]


def painted_scan(random: Random, inside: np.ndarray) -> np.ndarray:
    """From plain to see to invisible, on a background that may be uneven."""
    contrast = log_uniform(random, 0.5, 20) * random.choice([-1, 1]) * (random.random() < 0.9)
    image = contrast * inside.astype(np.float32) + random.standard_normal(inside.shape, np.float32)
    if random.random() < 0.5:
        width = log_uniform(random, 3, 15)
        image += (
            log_uniform(random, 0.3, 4) * smooth_noise(random, inside.shape, width, width).numpy()
        )
    return image


def _generated_spacing(random: Random) -> tuple[float, ...]:
    pixel = log_uniform(random, 0.4, 2)
    return (1, 1, 1) if random.random() < 0.4 else (pixel * log_uniform(random, 1, 6), pixel, pixel)


def _corners(random: Random, masks: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Each lies beside the one before, or above it at any distance."""
    corner, last = np.zeros(3), np.array(masks[0].shape)
    is_stacked = random.random() < 0.45
    for number, mask in enumerate(masks):
        shape = np.array(mask.shape)
        if number and is_stacked:
            aside = random.normal(size=2) * random.choice([0, 0.15, 0.6]) * (last + shape)[1:] / 2
            between = (
                log_uniform(random, 1, 60)
                if random.random() < 0.7
                else log_uniform(random, 30, 200)
            )
            corner = corner + np.array([last[0] + int(between), *((last - shape)[1:] / 2 + aside)])
        elif number:
            heading = random.uniform(0, 7)
            apart = (last + shape)[1:] / 2 * random.uniform(0.8, 1.8) + 4
            aside = apart * (np.cos(heading), np.sin(heading))
            corner = corner + (last - shape) / 2 + (random.normal() * last[0] / 3, *aside)
        last = shape
        yield corner.round().astype(int)


def mosaic(random: Random, bank: list[np.ndarray]) -> Scene:
    """Generated shapes, or real ones from the bank, put together at random."""
    kind = int(random.choice(5, p=[0.25, 0.25, 0.04, 0.11, 0.35]) if bank else random.integers(4))
    masks = [
        _tight(_generated(random, kind, bank)) for _ in range(random.choice([1, 1, 2, 2, 2, 3, 5]))
    ]
    if random.random() < 0.25:  # paired organs
        masks = [masks[0][:, :, :: random.choice([-1, 1])] for _ in masks]
    corners = np.array(list(_corners(random, masks)))
    corners += (0, 4, 4) - corners.min(0)
    ends = corners + [mask.shape for mask in masks]
    owners = np.zeros(ends.max(0) + np.array([0, 4, 4]), np.uint8)
    for number, (mask, corner, end) in enumerate(zip(masks, corners, ends, strict=True), start=1):
        _place(owners, tuple(map(slice, corner, end)), mask, number)
    scene = _thinned(random, Scene(owners, None, _generated_spacing(random)))
    is_seen = random.random() < 0.5 and scene.owners.size < MOST_VOXELS / 4
    return replace(scene, image=painted_scan(random, scene.owners > 0)) if is_seen else scene


def slender_scene(random: Random, case: Case, structures: list[Structure]) -> Scene:
    """One long structure, such as is drawn in leaps."""
    odds = np.array([len(each.mask) ** 4 / each.mask.size for each in structures])
    return real_scene(random, case, [structures[random.choice(len(odds), p=odds / odds.sum())]])


def particles(random: Random) -> Scene:
    """Dozens of fibres that drift together."""
    count, pitch = int(random.integers(5, 20)), random.uniform(9, 20)
    drift = random.normal(size=2) * log_uniform(random, 0.1, 1)
    radius, scatter = random.uniform(1, pitch / 4), random.choice([0, 0.15])
    z, y, x = np.ogrid[:count, :100, :100]
    owners = np.zeros((count, 100, 100), np.uint8)
    side = int(80 / pitch)
    for number, cell in enumerate(np.ndindex(side, side), start=1):
        row, column = 14 + pitch * (cell + scatter * random.uniform(-1, 1, 2))
        rise = z - count / 2
        owners[np.hypot(y - row - rise * drift[0], x - column - rise * drift[1]) <= radius] = number
    return Scene(owners, None, _generated_spacing(random))


def cloud(random: Random) -> Scene:
    """Dozens of small bodies, many of which lie above another by chance."""
    owners = np.zeros((int(log_uniform(random, 40, 120)), 72, 72), np.uint8)
    size, length = log_uniform(random, 2, 6), log_uniform(random, 3, 9)
    cut = random.choice([1, 1, 0.8, 0.5])  # of each body's length: grains and rods end flat
    z, y, x = np.ogrid[-12:13, -9:10, -9:10]
    for number in range(1, int(log_uniform(random, 12, 150))):
        radii = np.array([length, size, size]) * random.uniform(0.7, 1.3, 3)
        inside = (cut * z / radii[0]) ** 2 + (y / radii[1]) ** 2 + (x / radii[2]) ** 2 <= 1
        mask = _tight(inside & (abs(z) <= radii[0]))
        corner = random.integers(np.subtract(owners.shape, mask.shape))
        _place(owners, tuple(map(slice, corner, corner + mask.shape)), mask, number)
    image = painted_scan(random, owners > 0) if random.random() < 0.4 else None
    return Scene(owners, image, _generated_spacing(random))


def _padded(mask: np.ndarray, margin: int = 4) -> np.ndarray:
    return np.pad(_tight(mask), ((0, 0), (margin, margin), (margin, margin)))


def cord(random: Random) -> Scene:
    """One tube, which a scan may show."""
    owners = _padded(_tube(random)[: random.integers(24, 90)]).astype(np.uint8)
    image = painted_scan(random, owners > 0) if random.random() < 0.5 else None
    return Scene(owners, image, _generated_spacing(random))


def far_slice(random: Random, bank: list[np.ndarray]) -> Scene:
    """A body, and something on a slice or two a long way above it, like it or smaller."""
    body = _tight(_generated(random, random.choice([0, 1, 3, 4]) if bank else 0, bank))
    is_aside = random.random() < 0.5
    body = _padded(body[: int(log_uniform(random, 2, 30))], 30 if is_aside else 4)
    other = body[random.integers(len(body)) :][: random.integers(1, 3)]
    if random.random() < 0.5:
        depth = np.stack([ndimage.distance_transform_edt(each) for each in other])
        other = depth > random.uniform(0, 0.9) * depth.max()
    other = np.roll(other, random.integers(-30, 31) if is_aside else random.integers(-4, 5), 1)
    between = np.zeros(
        (int(log_uniform(random, 28 if is_aside else 40, 250)), *body.shape[1:]), np.uint8
    )
    owners = np.concatenate([body, between, other * np.uint8(2)])
    return _thinned(random, Scene(owners, None, _generated_spacing(random)))


def column(random: Random, bank: list[np.ndarray]) -> Scene:
    """One body cut into blocks with flat ends, as vertebrae are by their discs."""
    mask = _padded(_generated(random, random.choice([1, 3, 4]) if bank else 1, bank))
    mask = mask.repeat(-(-24 // len(mask)), 0) if random.random() < 0.5 else mask
    disc = int(random.integers(1, 7))
    period = disc + int(random.integers(3, 20))
    height = np.arange(len(mask)) + random.integers(period)
    numbers = np.where(height % period < period - disc, 1 + height // period, 0)
    owners = (mask * numbers[:, None, None]).astype(np.uint8)
    contrast = log_uniform(random, 3, 20) * random.choice([-1, 1])
    bone = np.where(owners > 0, 1, mask * random.uniform(0, 0.4))
    image = contrast * bone + random.standard_normal(mask.shape)
    return Scene(owners, image, _generated_spacing(random), needs_scan=True)
