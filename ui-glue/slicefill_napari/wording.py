"""The library's findings in napari's terms."""

from dataclasses import dataclass
from math import prod

import numpy as np

from slicefill import advice

from .stack import Stack


@dataclass(frozen=True)
class Wording(advice.Wording):
    stack: Stack

    remedies = {  # noqa: RUF012
        **advice.Wording.remedies,
        "join": "if it is one object, enter {label} under Join",
        "extend": "draw its tip, or tick Extend the ends",
        "scan": "choose one under Image",
        "over": "erase {other} there, if it does not belong",
        "align": "draw on the stack's own slices",
        "redo": "to have it filled, select the label and click Fill its erased slices",
    }

    def slices(self, axis: int, first: int, last: int) -> str:
        """As the layer's own indices, and where it has a unit, as the status bar's coordinates."""
        numbers, own = super().slices(axis, first, last), self.stack.axes[axis]
        if (unit := self.stack.layer.units[own]).dimensionless or str(unit) == "pixel":
            return numbers
        ends = [self.stack.to_world(np.eye(3)[axis] * end) for end in sorted({first, last})]
        places = " to ".join(f"{end[own - self.stack.layer.ndim]:.4g}" for end in ends)
        return f"{numbers} ({places} {unit:~P})"

    def volume(self, cc: float) -> str:
        if self.stack.is_in_millimetres:
            return super().volume(cc)
        return advice.counted(max(round(1000 * cc / prod(self.stack.spacing)), 1), "voxel")
