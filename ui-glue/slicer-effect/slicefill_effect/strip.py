"""One segment's slices, as the panel's strip shows them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .numbering import Numbering
from .record import array_axis
from .work import Segment

DRAWN, FILLED, DOUBTFUL, EMPTY = "drawn", "filled", "doubtful", "empty"
_MUCH_DOUBT = 0.1  # an expected Dice below 0.9


@dataclass(frozen=True)
class Strip:
    caption: str
    first: int
    states: list[str]  # from the first drawn slice to the last
    next_slice: int | None
    next_voxel: list[float] | None  # a point on that slice, as an array index

    @classmethod
    def of(cls, segment: Segment, plan: dict, numbering: Numbering) -> Strip:
        """`plan` is the library's reading of the segment as it is now, for one axis."""
        axis, drawn, mask = array_axis(plan), plan["drawn"], segment.mask
        doubts = {
            entry["slice"]: entry.get("doubt")
            for recorded in segment.axes
            for entry in recorded["generated"]
            if array_axis(recorded) == axis
        }
        states = dict.fromkeys(range(drawn[0], drawn[-1] + 1), EMPTY) | dict.fromkeys(drawn, DRAWN)
        worth = {}
        for index in sorted(states.keys() & doubts.keys() - set(drawn)):
            doubt = doubts[index]
            if area := np.count_nonzero(mask.between(axis, index - 1, index + 1).values):
                states[index] = DOUBTFUL if (doubt or 0) > _MUCH_DOUBT else FILLED
                # Voxels in doubt; or, for a method with no doubt, slices to the nearest drawn one.
                worth[index] = min(abs(index - d) for d in drawn) if doubt is None else doubt * area
        caption = f"{segment.name}, {numbering.name(axis, drawn[0], drawn[-1])}"
        if not worth:
            return cls(caption, drawn[0], list(states.values()), None, None)
        best = max(worth, key=lambda index: (states[index] == DOUBTFUL, worth[index]))
        plane = mask.between(axis, best - 1, best + 1)
        centre = np.argwhere(plane.values).mean(axis=0) + plane.corner
        return cls(caption, drawn[0], list(states.values()), best, centre.tolist())
