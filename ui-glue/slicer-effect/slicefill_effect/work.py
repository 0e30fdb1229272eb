"""A copy of the editor's state, which a worker thread can use while the user carries on."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .following import follow
from .grid import Grid
from .numbering import Numbering
from .patch import Patch
from .record import Record

_SAMPLED_VOXELS = 2**20  # of a scan, to tell it from another


@dataclass(frozen=True, eq=False)
class Segment:
    id: str
    name: str
    mask: Patch
    record: Record | None
    changed: set[int] = field(default_factory=set)  # slices that were edited since the record
    forgotten: bool = False  # it has a record that cannot be used

    @property
    def axes(self) -> list[dict]:
        return self.record.axes if self.record else []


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

    def shareable(self, overlapped: set[str]) -> set[str]:
        """The segments that a fill may enter, given those that its segment overlaps already."""
        return {*overlapped, *self.may_overlap} - {*self.outside}


@dataclass(frozen=True, eq=False)
class Work:
    grid: Grid
    numbering: Numbering
    stored: dict[str, StoredSegment]
    chosen: tuple[str, ...]
    image: np.ndarray | None
    method: str
    axis: int | None
    device: str
    masking: Masking

    @cached_property
    def conditions(self) -> str:
        scan = None
        if self.image is not None:
            rows = self.image.reshape(-1, self.image.shape[2])
            scan = zlib.crc32(rows[:: self.image.size // _SAMPLED_VOXELS | 1].tobytes())
        return f"{self.method} {self.axis} {scan} {self.masking.settings}"

    @cached_property
    def segments(self) -> dict[str, Segment]:
        return {segment_id: self.segment(segment_id) for segment_id in self.stored}

    def segment(self, segment_id: str) -> Segment:
        stored = self.stored[segment_id]
        mask = stored.layer.mask_of(stored.label)
        recorded = Record.decode(stored.tag)
        if not recorded or not mask.values.size:
            return Segment(segment_id, stored.name, mask, None, forgotten=bool(stored.tag))
        record, changed = follow(recorded, mask, self.grid)
        return Segment(segment_id, stored.name, mask, record, changed, forgotten=not record)
