"""A copy of the editor's state, which a worker thread can use while the user carries on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .grid import Grid
from .patch import Patch
from .record import Record


@dataclass(frozen=True, eq=False)
class Segment:
    id: str
    name: str
    mask: Patch
    record: Record | None
    changed: set[int] = field(default_factory=set)  # slices that were edited since the record


@dataclass(frozen=True)
class StoredSegment:
    name: str
    layer: Patch
    label: int
    tag: str


@dataclass(frozen=True)
class Masking:
    """The editor's masking section, as segment IDs. No setting lets a fill erase a segment."""

    inside: tuple[str, ...] | None  # fill only within these
    outside: tuple[str, ...]  # never fill within these
    may_overlap: tuple[str, ...]
    intensity_range: tuple[float, float] | None
    settings: str  # the same, but unaffected by segments that come and go


@dataclass(frozen=True, eq=False)
class Work:
    grid: Grid
    stored: dict[str, StoredSegment]
    chosen: tuple[str, ...]
    image: np.ndarray | None
    method: str
    axis: int | None
    device: str
    masking: Masking

    @property
    def conditions(self) -> str:
        return f"{self.method} {self.axis} {self.image is not None} {self.masking.settings}"

    @cached_property
    def segments(self) -> dict[str, Segment]:
        return {segment_id: self.segment(segment_id) for segment_id in self.stored}

    def segment(self, segment_id: str) -> Segment:
        stored = self.stored[segment_id]
        mask = stored.layer.mask_of(stored.label)
        record = Record.decode(stored.tag)
        if record and tuple(record.shape) == self.grid.shape:
            changed = record.changed_slices(mask)
            # If no slice is left as it was, the user has started again.
            if any(index not in changed for index, _ in record.checksums):
                return Segment(segment_id, stored.name, mask, record, changed)
        return Segment(segment_id, stored.name, mask, None)
