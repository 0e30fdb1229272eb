"""The corpus as training needs it: scans in nominal HU, livers to paint into, and tree shapes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from slicefill.sampling import nominal_hounsfield

from ..corpus import Case
from ..deep.fields import blur
from .tensors import blur_mm

WINDOW = (-160, 240)  # HU
THIN = 1.25  # mm; thicker slices are interpolated to about this before trees are painted


@dataclass(frozen=True)
class Names:
    """Which labels are what. Each is a number, or SOURCE:NUMBER to name it in one source alone."""

    liver: Sequence[str]
    tumours: Sequence[str]
    ducts: Sequence[str]
    vessels: Sequence[str]


@dataclass(frozen=True)
class Scan:
    source: str
    image: torch.Tensor
    spacing: np.ndarray


@dataclass(frozen=True)
class Liver:
    """On thin slices. Masks are floats, and None where the case has no such label."""

    image: torch.Tensor
    spacing: np.ndarray
    interpolated: bool
    median: float  # HU
    points: np.ndarray  # mm; a sample of the liver's voxels, or without one, of the trees'
    rim: np.ndarray  # mm; a sample of its surface, nearest its middle first
    mask: torch.Tensor | None
    ducts: torch.Tensor | None
    vessels: torch.Tensor | None
    unsure: torch.Tensor  # where `vessels`, being found by a threshold, may be wrong

    def part(self, middle: np.ndarray, size: np.ndarray) -> "Liver":
        """The voxels of a box, given in mm. `points` and `rim` still cover the whole liver."""
        shape = np.array(self.image.shape)
        counts = np.minimum(size / self.spacing, shape).astype(int)
        low = (middle / self.spacing - counts / 2).clip(0, shape - counts).astype(int)
        box, corner = tuple(map(slice, low, low + counts)), low * self.spacing
        volumes: dict[str, Any] = {
            name: value[box].contiguous()
            for name, value in vars(self).items()
            if isinstance(value, torch.Tensor)
        }
        return replace(self, points=self.points - corner, rim=self.rim - corner, **volumes)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """For each point, whether the voxels cover it."""
        return ((points[:, :3] >= 0) & (points[:, :3] < self.spacing * self.image.shape)).all(1)


@dataclass
class Stock:
    scans: list[Scan] = field(default_factory=list)
    livers: list[Liver] = field(default_factory=list)
    abdomens: list[Scan] = field(default_factory=list)  # the scans of those livers
    shapes: list[torch.Tensor] = field(default_factory=list)  # trees that came with no scan


def labelled(case: Case, names: Sequence[str], device: str) -> torch.Tensor | None:
    parts = [name.rpartition(":") for name in names]
    numbers = [int(number) for source, _, number in parts if source in ("", case.source)]
    if not numbers:
        return None
    mask = np.any([np.isin(layer, numbers) for layer in case.layers], 0)
    return torch.from_numpy(mask).to(device).float() if mask.any() else None


def hounsfield_of(voxels: np.ndarray, device: str) -> torch.Tensor:
    gain, offset = nominal_hounsfield(voxels)
    image = torch.from_numpy(voxels.astype(np.float32)).to(device) * gain + offset
    return image.nan_to_num().clamp(-1024, 3071)


def _reopen_window(image: torch.Tensor) -> torch.Tensor:
    """Gives air and bone back some of their range, in a scan that was saved in a window."""
    for end, extent in ((image <= WINDOW[0] + 1, -800), (image >= WINDOW[1] - 1, 400)):
        with image.device:
            image = image + extent * end * (2 * blur(end.float(), 0, 1.3) - 0.9).clamp(0, 1) ** 1.5
    return image


def _bright_vessels(
    image: torch.Tensor, spacing: np.ndarray, liver: torch.Tensor, tumours: torch.Tensor | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The liver's own vessels, which have no labels: those that are clear, and those in doubt."""
    core = (blur_mm(liver, spacing, 1.5) > 0.8) * (1 if tumours is None else 1 - tumours)
    image = image.clamp(*WINDOW)
    smooth = blur_mm(image, spacing, 1.1)
    tissue = core
    for _ in range(2):  # the second time, without the vessels
        level = blur_mm(smooth * tissue, spacing, 12) / (blur_mm(tissue * 1.0, spacing, 12) + 1e-4)
        excess = smooth - level
        noise = 1.5 * excess[tissue > 0].abs().median()
        tissue = core * (excess.abs() < 2.5 * noise)
    # Many people draw the liver around its largest vessels.
    enclosed = blur_mm(liver, spacing, 5)
    if tumours is not None:
        excess = excess * (1 - tumours)
    bright = (excess > (2.4 * noise).clamp(min=16)) * liver.maximum(enclosed > 0.62)
    clear = (blur_mm(bright, spacing, 1.0) > 0.4).float()
    clear = clear * (blur_mm(clear, spacing, 2.5) > 0.1)
    faint = blur_mm((excess > 1.5 * noise) * liver.maximum(enclosed > 0.45), spacing, 1.0) > 0.35
    return clear, faint * (1 - clear)


def _sample(mask: torch.Tensor, spacing: np.ndarray, count: int = 20000) -> np.ndarray:
    voxels = mask.nonzero()
    return voxels[:: len(voxels) // count + 1].numpy(force=True) * spacing


def _liver(scan: Scan, masks: list[torch.Tensor | None]) -> Liver:
    image, spacing = scan.image, scan.spacing.copy()
    factor = round(spacing[0] / THIN) if spacing[0] > 2 * THIN else 1
    spacing[0] /= factor

    def thin(volume: torch.Tensor) -> torch.Tensor:
        size = (factor * (len(volume) - 1) + 1, *volume.shape[1:])
        return functional.interpolate(volume[None, None], size, None, "trilinear", True)[0, 0]

    image = thin(image)
    mask, tumours, ducts, vessels = (None if m is None else thin(m).round() for m in masks)
    region = next(m for m in (mask, ducts, vessels) if m is not None)
    unsure = torch.zeros_like(image)
    if mask is not None and vessels is None:
        vessels, unsure = _bright_vessels(image, spacing, mask, tumours)
    soft = blur_mm(region, spacing, 2)
    tissue = region > 0 if mask is not None else (soft > 0.005) & (soft < 0.1)
    points, rim = _sample(region, spacing), _sample((soft - 0.4).abs() < 0.35, spacing)
    rim = rim[np.argsort(np.linalg.norm(rim - points.mean(0), axis=1))]
    median = float(image[tissue].median())
    return Liver(image, spacing, factor > 1, median, points, rim, mask, ducts, vessels, unsure)


def gather(cases: Iterable[Case], names: Names, device: str) -> Stock:
    stock = Stock()
    for case in cases:
        roles = (names.liver, names.tumours, names.ducts, names.vessels)
        masks = [labelled(case, role, device) for role in roles]
        if case.image is None:
            stock.shapes += [mask for mask in masks[2:] if mask is not None]
            continue
        image = hounsfield_of(case.image, device)
        has_tree = any(masks[role] is not None for role in (0, 2, 3))
        if has_tree and image.min() > WINDOW[0] - 1 and image.max() < WINDOW[1] + 1:
            image = _reopen_window(image)
        scan = Scan(case.source, image, np.array(case.spacing))
        if has_tree:
            stock.livers.append(_liver(scan, masks))
        (stock.abdomens if has_tree else stock.scans).append(scan)
    return stock
