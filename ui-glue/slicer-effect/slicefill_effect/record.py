"""What a segment remembers of its fills. It lives in a tag, which Slicer saves and undoes."""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import dataclass

from slicefill.checksums import slice_checksums

from .grid import Grid
from .patch import Patch

TAG = "SliceFill.Record"
_VERSION = "3"
_EDITED = 1  # a checksum that no slice is expected to have
_UNKNOWN = 2  # stands for any but that of an empty slice, which is 0

Span = tuple[int, int]  # a gap's two drawn slices


def array_axis(entry: dict) -> int:
    """The library's reports count axes from x."""
    return 2 - entry["axis"]


def _checksums_of(mask: Patch, axis: dict) -> dict[int, int]:
    return slice_checksums(mask.values, array_axis(axis), mask.corner)


def _recorded_checksums(axis: dict) -> dict[int, int]:
    entries = axis["generated"] + axis.get("other_slices", [])
    return {entry["slice"]: int(entry["checksum"], 16) for entry in entries}


def _stamped(axis: dict, checksums: dict[int, int]) -> dict:
    """The axis with these checksums, where a refill reads them."""
    texts = {index: f"{value:x}" for index, value in sorted(checksums.items())}
    generated = [
        entry | {"checksum": texts.pop(entry["slice"], "0")} for entry in axis["generated"]
    ]
    others = [{"slice": index, "checksum": text} for index, text in texts.items()]
    return axis | {"generated": generated, "other_slices": others}


def _from_version_2(fields: dict) -> dict:
    """It lacks the library's checksums of drawn slices, so every gap is due for a refresh."""
    axes = [
        _stamped(axis, {index: _UNKNOWN for index, _ in occupied} | _recorded_checksums(axis))
        for axis, occupied in zip(fields["axes"], fields.pop("checksums"))
    ]
    return fields | {"axes": axes, "conditions": ""}


@dataclass(frozen=True)
class Record:
    shape: list[int]  # of the grid
    frame: list[list[float]]  # of the grid
    box: list[list[int]]  # the corner and size of the segment
    conditions: str  # the settings and scan that shaped the fill
    # The segment's part of the library's report (docs/report.md), with each gap's contacts and
    # with a checksum for every slice.
    axes: list[dict]

    @classmethod
    def of(
        cls,
        mask: Patch,
        grid: Grid,
        conditions: str,
        axes: list[dict],
        edited: list[set[int]] | None = None,
    ) -> Record:
        """Takes `mask` to be as a fill left it, but for each axis's `edited` slices."""
        stamped = [
            _stamped(axis, _checksums_of(mask, axis) | dict.fromkeys(edits, _EDITED))
            for axis, edits in zip(axes, edited or [set()] * len(axes))
        ]
        box = [list(mask.corner), list(mask.values.shape)]
        return cls(list(grid.shape), grid.frame, box, conditions, stamped)

    @classmethod
    def decode(cls, text: str) -> Record | None:
        version, _, packed = text.partition(" ")
        try:
            fields = json.loads(zlib.decompress(base64.b64decode(packed)))
            if version == "2":
                return cls(**_from_version_2(fields))
            return cls(**fields) if version == _VERSION else None
        except (KeyError, ValueError, TypeError, zlib.error):
            return None

    def encode(self) -> str:
        """One short line, without the "|" that separates tags in a .seg.nrrd."""
        packed = base64.b64encode(zlib.compress(json.dumps(vars(self)).encode()))
        return f"{_VERSION} {packed.decode()}"

    def changed_slices(self, mask: Patch, number: int = 0) -> set[int]:
        """Across the axis of that number in `axes`."""
        now, before = _checksums_of(mask, self.axes[number]), _recorded_checksums(self.axes[number])
        return {
            index
            for index in now | before
            if before.get(index, 0) not in ((now[index], _UNKNOWN) if index in now else (0,))
        }

    def checked_slices(self) -> set[int]:
        """Those across the first axis that had voxels, and whose checksum is known."""
        recorded = _recorded_checksums(self.axes[0])
        return {index for index, value in recorded.items() if value not in (0, _UNKNOWN)}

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
