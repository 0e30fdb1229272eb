"""What the panel says: the library's findings in the Segment Editor's terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicefill import advice
from slicefill.advice import counted

from .numbering import Numbering
from .work import Segment

PROTECTED = "filled voxels outside the editable area were left as they are (see Masking)"
OTHER_AXIS = "it is filled across another axis; set Axis to Automatic, or clear its filled slices"


@dataclass(frozen=True)
class Note:
    text: str
    weight: float = 0
    segment: str | None = None
    voxel: Sequence[float] | None = None  # where to look, as an array index

    @classmethod
    def on(cls, segment: Segment, text: str, weight: float = 0) -> Note:
        return cls(f"{segment.name}: {text}", weight, segment.id)


@dataclass(frozen=True)
class Wording(advice.Wording):
    numbering: Numbering
    present: Sequence[Segment]  # as labels 1, 2, ...; the next is the area that is not editable

    remedies = {  # noqa: RUF012
        **advice.Wording.remedies,
        "join": "if it is one structure, tick Join all its gaps",
        "extend": "draw its tip, or tick Extend its ends",
        "scan": "select a source volume",
        "over": "under Masking, allow overlap",
        "align": "click the warning button beside the Segmentation selector to align the views, "
        "and draw again",
        "redo": "to have it filled, click Fill its erased slices",
    }

    def name(self, label: int) -> str:
        is_segment = label <= len(self.present)
        return self.present[label - 1].name if is_segment else "the editable area's edge"

    def slices(self, axis: int, first: int, last: int) -> str:
        return self.numbering.name(axis, first, last)

    def remedy(self, code: str, label: int | None, other: int | None) -> str:
        if other and other > len(self.present):
            return "under Masking, choose another editable area"
        return super().remedy(code, label, other)

    def note(self, remark: advice.Remark) -> Note:
        if not remark.label:
            return Note(remark.text, remark.weight)
        segment, voxel = self.present[remark.label - 1], remark.at
        if voxel is None and remark.axis is not None:
            centre = np.add(segment.mask.corner, np.divide(segment.mask.values.shape, 2))
            centre[remark.axis] = remark.slice
            voxel = centre.tolist()
        return Note(remark.text, remark.weight, segment.id, voxel)


def headline(verb: str, slices: int, names: list[str], otherwise: str) -> str:
    if not names:
        return otherwise
    subject = names[0] if len(names) == 1 else counted(len(names), "segment")
    if not slices:
        return f"{'Would update' if verb == 'Would fill' else 'Updated'} {subject}."
    return f"{verb} {counted(slices, 'slice')} of {subject}."
