"""A copy of the editor's state, which a worker thread can use while the user carries on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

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

    def alone(self, mask: Patch, label: int = 1) -> np.ndarray:
        """The whole grid, with nothing else on it."""
        labels = np.zeros(self.grid.shape, np.min_scalar_type(label))
        mask.paint(labels, label)
        return labels
