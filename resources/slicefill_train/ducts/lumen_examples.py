"""Paints parts of livers, scans them in thick slices, and runs the W-shaped Net on those."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

import slicefill

from ..deep.fields import Random, blur, log_uniform, white_noise
from . import painting, segmenter
from .examples import distance_channel
from .network import WShapedNet
from .scans import WINDOW, Liver
from .tensors import blur_mm
from .volume_networks import LumenFinder

SIDE, SLICES = 96, 29  # of a scene, on the denser grid
CROP = 24, 64, 64
INPUTS, ANSWERS, WEIGHTS = slice(7), slice(7, 11), slice(11, 15)  # a scene's channels


def _part(random: Random, liver: Liver, depth_mm: float) -> Liver:
    """A box of its own voxels, which keep their noise, though they are taken for another size."""
    stretch = np.array([random.uniform(0.85, 1.15), *[log_uniform(random, 0.75, 1.25)] * 2])
    spacing = liver.spacing * stretch
    shape = np.array([int(depth_mm / spacing[0]) + 2, SIDE, SIDE])
    # Of a few places, the deepest in the liver; or else one at its hilum.
    places = random.choice(liver.points, 3)
    middle = max(places, key=lambda at: np.linalg.norm(liver.rim - at, axis=1).min())
    if random.random() < 0.3:
        middle = random.choice(liver.rim[: len(liver.rim) // 5 + 1])
    size = np.array(liver.image.shape)
    first = np.rint(middle / liver.spacing - shape / 2).astype(int)
    first = first.clip(np.minimum(size - shape, 0), np.maximum(size - shape, 0))
    z, y, x = (
        torch.from_numpy(n - 1 - np.abs(np.abs(start + np.arange(count)) % (2 * n - 1) - (n - 1)))
        for start, count, n in zip(first, shape, size, strict=True)
    )

    def cut(volume: torch.Tensor | None) -> torch.Tensor | None:
        return None if volume is None else volume[z[:, None, None], y[:, None], x]

    volumes = {
        name: cut(getattr(liver, name)) for name in ("image", "mask", "ducts", "vessels", "unsure")
    }
    points, rim = (it * stretch - first * spacing for it in (liver.points, liver.rim))
    points = np.r_[points, [(middle * stretch - first * spacing).clip(0, spacing * shape)]]
    return replace(liver, spacing=spacing, points=points, rim=rim, **volumes)  # type: ignore[arg-type]


def _sliced(
    volume: torch.Tensor, step: float, places: np.ndarray, thickness: float
) -> torch.Tensor:
    """The means of slabs about those places, in mm, from slices that are `step` mm apart."""
    apart = np.abs(places[:, None] - np.arange(volume.shape[-3]) * step)
    shares = np.clip((max(thickness, step) + step) / 2 - apart, 0, step)
    weights = torch.from_numpy(shares / shares.sum(1, keepdims=True)).float()
    return (weights @ volume.flatten(-2)).unflatten(-1, volume.shape[-2:])


@torch.no_grad()
def segmenter_logits(
    network: WShapedNet, denser: torch.Tensor, factor: int, pixels_apart: float
) -> torch.Tensor:
    """[output, slice, row, column], as in the library. `denser` is in HU from the median."""
    at = np.arange(len(denser))
    share = at % factor / factor
    below, above = (at - 1) // factor * factor, (at // factor + 1) * factor
    onward = np.where(share > 0.5, -factor, factor)
    before, after = np.where(share > 0.5, [above, below], [below, above])
    seen = np.clip([before, at, after, before - onward, after + onward], 0, at[-1])
    constants = [
        share > 0,
        (share > 0) * 4 * abs(share - 0.5),
        0 * at + distance_channel(pixels_apart),
    ]
    planes = torch.tensor(np.array(constants)).float()[..., None, None].expand(-1, *denser.shape)
    inputs = torch.cat([denser[torch.from_numpy(seen)] / segmenter.UNIT, planes]).movedim(0, 3)
    device = next(network.parameters()).device
    logits = torch.empty(len(at), 3, *denser.shape[1:])
    for graph, chosen in (("segment_real", share == 0), ("segment_generated", share > 0)):
        if chosen.any():
            found = network.parts()[graph](inputs[chosen].movedim(3, 1).to(device))
            logits[chosen] = found.cpu()
    return logits.transpose(0, 1)


def inputs_of(
    denser: torch.Tensor, logits: torch.Tensor, factor: int, spacing: np.ndarray
) -> torch.Tensor:
    """The lumen finder's. `spacing` is the denser grid's."""
    at = torch.arange(len(denser))
    nearest = (at + (factor - 1) // 2) // factor * factor
    scan = 2 * functional.softsign(denser / LumenFinder.UNIT)
    most = LumenFinder.MOST_LOGIT
    planes = [(at - nearest).abs() / factor * 2, *(0 * at + np.log(mm) for mm in spacing[:2])]
    return torch.stack(
        [
            scan,
            2 * (scan[nearest] - scan),
            *logits[: segmenter.LIVER].clamp(-most, most) / LumenFinder.LOGIT_UNIT,
            *(plane[:, None, None].expand_as(scan) for plane in planes),
        ]
    )


def _scanned(random: Random, slices: torch.Tensor) -> torch.Tensor:
    if random.random() < 0.5:
        noise = blur(white_noise(random, slices.shape), 0, random.uniform(0.3, 1.1))
        slices = slices + noise / noise.std() * log_uniform(random, 3, 18)
    return slices


def scene(random: Random, liver: Liver, network: WShapedNet, model: Path) -> torch.Tensor:
    """[channel, slice, row, column], with the channels named above. `model` holds `network`."""
    apart = random.uniform(4, 5.5) if random.random() < 0.6 else log_uniform(random, 1, 7.5)
    factor = int(random.choice([1, 2, 4], p=[0.04, 0.51, 0.45] if apart > 3 else [0.4, 0.6, 0]))
    thickness = apart * (1 if random.random() < 0.8 else random.uniform(0.5, 1.3))
    places = thickness / 2 + np.arange(SLICES) * apart / factor
    part = _part(random, liver, places[-1] + thickness / 2)
    painted = painting.paint(random, part, [])
    image = painted.volume[painting.IMAGE] + painted.median
    thick = _scanned(random, _sliced(image, part.spacing[0], places[::factor], thickness))
    if random.random() < 0.3 and not (image * painted.volume[1] > WINDOW[1] + 100).any():
        thick = thick.clamp(*WINDOW)
    denser = thick
    if factor > 1:
        spacing = (apart, *part.spacing[1:])
        denser = torch.from_numpy(
            slicefill.upsample(
                thick.numpy(),
                factor=factor,
                spacing=spacing,
                axis=0,
                model=model,
                threads=torch.get_num_threads(),
            )
        )
    denser = denser - painted.median - random.normal(0, 5)
    logits = segmenter_logits(network, denser, factor, apart / part.spacing[1])
    inputs = inputs_of(denser, logits, factor, np.array([apart / factor, part.spacing[1]]))

    answers = _sliced(painted.volume[1:], part.spacing[0], places, apart / factor / 2)
    ducts, vessels, mask, unsure, blocked, stones = answers
    near = 1.0 + 0 * mask
    if painted.known[segmenter.LIVER]:
        near = (12 * blur_mm(mask, np.array([apart / factor, part.spacing[1]]), 5)).clamp(0.05, 1)
    # A thin duct counts for more than its area, since losing it breaks the tree.
    thin = 1 + 3 * ducts * (1 - blur(ducts, 0, 1.5 / part.spacing[1]))
    weights = [
        near * (thin + 2 * blocked) * painted.known[segmenter.DUCTS],
        near * (1 - unsure) * painted.known[segmenter.VESSELS],
        near * (1 + 2 * blocked) * (liver.ducts is None),
        10 * blocked,
    ]
    kinds = stones / blocked.clamp(min=1e-3)
    return torch.cat(
        [inputs, torch.stack([ducts, vessels, blocked, kinds.clamp(0, 1), *weights])]
    ).half()


def crop_of(random: Random, volume: torch.Tensor) -> torch.Tensor:
    """Of one or two, that with more ducts."""
    crops = [
        volume[(slice(None), *map(slice, starts, starts + CROP))]
        for starts in random.integers(
            np.subtract(volume.shape[1:], CROP) + 1, size=(random.integers(1, 3), 3)
        )
    ]
    crop = max(crops, key=lambda it: it[ANSWERS][LumenFinder.OPEN].float().sum().item())
    crop = crop.flip([axis for axis in (1, 2, 3) if random.random() < 0.5])
    return crop.transpose(2, int(random.integers(2, 4)))
