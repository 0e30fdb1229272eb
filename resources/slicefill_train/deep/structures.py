"""The structures that training draws from: drawn by experts, cut from scans, or generated."""

from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage

from ..corpus import Case, CaseFolder, Corpus, case_folders, held_out, read_case
from . import shapes
from .fields import Random, blur, log_uniform, smooth_noise

CONTEXT = 24  # pixels of scan kept around a structure
SURROUNDINGS = 64  # and around all those of a case
RENEWAL = 0.1  # how often a made structure is a new one: making it costs a few uses


@dataclass(frozen=True)
class Structure:
    labels: np.ndarray  # a crop that may hold its neighbours too
    label: int
    image: np.ndarray | None
    spacing: tuple[float, ...]


def _cut(
    labels: np.ndarray, label: int, box: tuple[slice, ...], image: np.ndarray | None, case: Case
) -> Structure:
    box = tuple(slice(max(side.start - CONTEXT, 0), side.stop + CONTEXT) for side in box)
    return Structure(labels[box], label, None if image is None else image[box], case.spacing)


def _drawn(case: Case) -> list[Structure]:
    return [
        _cut(layer, label, box, case.image, case)
        for layer in case.layers
        for label, box in enumerate(ndimage.find_objects(layer), start=1)
        if box is not None and box[0].stop - box[0].start >= 3
    ]


def _thresholded(random: Random, case: Case) -> Structure | None:
    """Whatever stands out in part of a real scan: bone, fat, air, a vessel, a kidney."""
    assert case.image is not None
    size = np.minimum(case.image.shape, (64, 112, 112))
    start = random.integers(0, case.image.shape - size + 1)
    box = tuple(map(slice, start, start + size))
    image, organ = case.image[box], case.layers[0][box] > 0
    width = log_uniform(random, 0.7, 2.5)
    smooth = blur(torch.from_numpy(image).float(), width * case.spacing[1] / case.spacing[0], width)
    vessels = organ.mean() > 0.3 and random.random() < 0.7
    if vessels:
        allowed = ndimage.binary_erosion(organ, np.ones((1, 3, 3)), 3)
        share = random.uniform(0.88, 0.97)
    else:
        allowed = np.ones_like(organ)
        smooth *= random.choice([-1, 1])
        if random.random() < 0.3:  # a band of intensities
            smooth = -(smooth - smooth.flatten()[random.integers(smooth.numel())]).abs()
        share = random.uniform(0.65, 0.95)
    if not allowed.any():
        return None
    low, level, high = np.quantile(
        smooth.numpy()[allowed][::7], [share - 0.03, share, share + 0.02]
    )
    # A person does not follow one level exactly, nor the same one on each slice.
    wobble = 0.3 * (high - low) * smooth_noise(random, image.shape, 1, 12)
    regions, count = ndimage.label((smooth > level + wobble).numpy() & allowed)
    sizes = np.bincount(regions.ravel())
    large = 1 + np.flatnonzero(sizes[1:] > 150)
    if not count or not len(large):
        return None
    mask = np.isin(regions, large if vessels else random.choice(large)).astype(np.uint8)
    extent = ndimage.find_objects(mask)[0]
    return _cut(mask, 1, extent, image, case) if extent[0].stop - extent[0].start >= 5 else None


def _generated(random: Random) -> Structure | None:
    mask = (shapes.tree, shapes.lobes, shapes.lobes, shapes.lesions)[random.integers(4)](random)
    return Structure(mask.view(np.uint8), 1, None, (1, 1, 1)) if mask.any() else None


def _read_cropped(folder: CaseFolder) -> tuple[Case, list[Structure]]:
    case = read_case(folder)
    labelled = np.logical_or.reduce(case.layers)
    if not labelled.any():
        return replace(case, image=None, layers=[]), []
    margin, plane = CONTEXT if case.image is None else SURROUNDINGS, labelled.any(0)
    spans = map(np.flatnonzero, (labelled.any((1, 2)), plane.any(1), plane.any(0)))
    box = tuple(slice(max(span[0] - margin, 0), span[-1] + 1 + margin) for span in spans)
    image = None if case.image is None else case.image[box].copy()
    case = replace(case, image=image, layers=[layer[box].copy() for layer in case.layers])
    return case, _drawn(case)


class Structures:
    """Those of a corpus's train splits, by source, and the latest `extra` of each made kind."""

    def __init__(self, corpus: Corpus, extra: int, threads: int, hold_out: int = 0) -> None:
        """With `hold_out`, each source keeps back every so-manyth case."""
        self.drawn: dict[str, list[Structure]] = {}
        scans = defaultdict(list)
        folders = case_folders(corpus, "train")
        kept_back = held_out(folders, hold_out)
        folders = [folder for folder in folders if folder not in kept_back]
        with ThreadPoolExecutor(threads) as readers:
            for case, found in readers.map(_read_cropped, folders):
                if found:
                    self.drawn.setdefault(case.source, []).extend(found)
                if case.image is not None and min(case.image.shape[1:]) >= 64:
                    scans[case.source].append(case)
        if not self.drawn:
            raise SystemExit(f"{corpus}: no training case has a label on three or more slices")
        self.scans = [case for listed in scans.values() for case in listed]
        # By the root of their voxels, so that a few large scans give more than a few crops.
        odds = [np.sqrt(case.layers[0].size) / len(scans[case.source]) for case in self.scans]
        self.scan_odds = np.array(odds) / sum(odds)
        kinds = ["generated", "thresholded"] if self.scans else ["generated"]
        self.made = {kind: deque[Structure](maxlen=extra) for kind in kinds if extra}

    def choose(self, random: Random, source: str) -> Structure | None:
        """None when making one failed."""
        if source in self.drawn:
            return self.drawn[source][random.integers(len(self.drawn[source]))]
        kept = self.made[source]
        if random.random() > max(RENEWAL, 1 / (len(kept) + 1)):
            return kept[random.integers(len(kept))]
        if source == "generated":
            new = _generated(random)
        else:
            new = _thresholded(random, self.scans[random.choice(len(self.scans), p=self.scan_odds)])
        kept.extend([new] if new else [])
        return new
