"""What a segment remembers of its fills. It lives in a tag, which Slicer saves and undoes."""

import base64
import json
import zlib
from dataclasses import dataclass

from .grid import Grid
from .patch import Patch

TAG = "SliceFill.Record"
_VERSION = "2"

Span = tuple[int, int]  # a gap's two drawn slices


def array_axis(entry: dict) -> int:
    """The library's reports count axes from x."""
    return 2 - entry["axis"]


@dataclass(frozen=True)
class Record:
    shape: list[int]  # of the grid
    frame: list[list[float]]  # of the grid
    box: list[list[int]]  # the corner and size of the segment
    conditions: str  # the settings and scan that shaped the fill
    axes: list[dict]  # the segment's part of the library's report (docs/report.md), and contacts
    checksums: list[list[list[int]]]  # [slice, checksum] across each axis, as the fill left them

    @classmethod
    def of(cls, mask: Patch, grid: Grid, conditions: str, axes: list[dict]) -> "Record":
        box = [list(mask.corner), list(mask.values.shape)]
        checksums = [[[*pair] for pair in mask.checksums(array_axis(a)).items()] for a in axes]
        return cls(list(grid.shape), grid.frame, box, conditions, axes, checksums)

    @classmethod
    def decode(cls, text: str) -> "Record | None":
        version, _, packed = text.partition(" ")
        try:
            fields = json.loads(zlib.decompress(base64.b64decode(packed)))
            return cls(**fields) if version == _VERSION else None
        except (ValueError, TypeError, zlib.error):
            return None

    def encode(self) -> str:
        """One short line, without the "|" that separates tags in a .seg.nrrd."""
        packed = base64.b64encode(zlib.compress(json.dumps(vars(self)).encode()))
        return f"{_VERSION} {packed.decode()}"

    def changed_slices(self, mask: Patch, number: int = 0) -> set[int]:
        """Across the axis of that number in `axes`."""
        now = mask.checksums(array_axis(self.axes[number])).items()
        before = {(index, value) for index, value in self.checksums[number]}
        return {index for index, _ in now ^ before}

    def spans(self) -> set[Span]:
        return {(gap["low"], gap["high"]) for axis in self.axes for gap in axis["gaps"]}

    def sound_gaps(self, changed: set[int], conditions: str) -> set[Span]:
        """The filled gaps that need no refresh. Where planes cross, an edit touches them all."""
        if conditions != self.conditions or (changed and len(self.axes) > 1):
            return set()
        return {
            (gap["low"], gap["high"])
            for axis in self.axes
            for gap in axis["gaps"]
            if gap["filled_voxels"] and changed.isdisjoint(range(gap["low"], gap["high"] + 1))
        }

    def carry_over(self, span: Span, axis: dict) -> None:
        """Puts what is known of a gap into the report of a fill that left the gap out."""
        low, high = span
        (old,) = self.axes
        gap = next(gap for gap in old["gaps"] if gap["low"] == low)
        axis["gaps"] = [gap if new["low"] == low else new for new in axis["gaps"]]
        axis["generated"] += [entry for entry in old["generated"] if low < entry["slice"] < high]
        axis["generated"].sort(key=lambda entry: entry["slice"])
