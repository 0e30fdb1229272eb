"""One segment's slices, as the panel's strip shows them."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

import numpy as np

from slicefill.advice import MUCH_DOUBT, in_cc, least_certain

from .filling import drawn_only
from .work import Segment, Work

DRAWN, FILLED, DOUBTFUL, EMPTY = "drawn", "filled", "doubtful", "empty"


@dataclass(frozen=True)
class Strip:
    caption: str
    first: int
    states: list[str]  # from the first slice that is drawn or filled to the last
    next_slice: int | None
    next_voxel: list[float] | None  # a point on that slice, as an array index
    has_erased: bool


def survey(work: Work, segment: Segment) -> Strip | None:
    if not segment.mask.values.size:
        return None
    _, report = drawn_only(work, segment, method="sbi", axis=work.axis)
    if not ((own := report.labels.get(1)) and own.drawn and (drawn := own.drawn[own.axis])):
        return None
    axis, mask, edits = own.axis, segment.mask, own.edits
    doubts = edits.generated if edits and edits.axis == axis else {}
    first, last = min([*drawn, *doubts]), max([*drawn, *doubts])
    states = dict.fromkeys(range(first, last + 1), EMPTY)
    states |= {n: DOUBTFUL if (doubt or 0) > MUCH_DOUBT else FILLED for n, doubt in doubts.items()}
    states |= dict.fromkeys(drawn, DRAWN)
    volume = in_cc(np.count_nonzero(mask.values) * prod(work.grid.spacing) / 1000)
    voxel = least_certain(mask.values, axis, drawn, doubts, mask.corner)
    return Strip(
        f"{segment.name}, {volume}, {work.numbering.name(axis, first, last)}",
        first,
        list(states.values()),
        round(voxel[axis]) if voxel else None,
        voxel,
        bool(edits and edits.erased),
    )
