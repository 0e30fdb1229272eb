"""A copy of the editor's state, which a worker thread can use while the user carries on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from slicefill import Record

from .grid import Grid
from .masking import Masking
from .numbering import Numbering
from .patch import Patch
from .tags import Tags


@dataclass(frozen=True, eq=False)
class Segment:
    id: str
    name: str
    layer: Patch  # which it may share with others
    label: int
    tags: Tags

    @cached_property
    def mask(self) -> Patch:
        return self.layer.mask_of(self.label)

    @property
    def record(self) -> Record | None:
        return self.tags.record


@dataclass(frozen=True, eq=False)
class Work:
    grid: Grid
    numbering: Numbering
    segments: dict[str, Segment]
    chosen: tuple[str, ...]
    image: np.ndarray | None
    method: str
    axis: int | None
    device: str
    masking: Masking

    @cached_property
    def masks(self) -> dict[str, Patch]:
        return {segment.id: segment.mask for segment in self.segments.values()}

    @cached_property
    def overlapped(self) -> dict[str, set[str]]:
        """The others that each segment shares a voxel with."""
        found: dict[str, set[str]] = {name: set() for name in self.segments}
        for one, other in combinations(self.segments.values(), 2):
            if one.layer is not other.layer and one.mask.overlaps(other.mask):
                found[one.id].add(other.id)
                found[other.id].add(one.id)
        return found

    def alone(self, mask: Patch, label: int = 1) -> np.ndarray:
        """The whole grid, with nothing else on it."""
        labels = np.zeros(self.grid.shape, np.min_scalar_type(label))
        mask.paint(labels, label)
        return labels
