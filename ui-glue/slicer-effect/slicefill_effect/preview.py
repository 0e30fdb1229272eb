"""Shows what a fill would add, in a segmentation that is neither listed nor saved.

It is pale, striped and without an outline, so that nobody takes it for contours that are there.
"""

from math import isqrt
from typing import Any

import numpy as np
import slicer

from .filling import Outcome
from .patch import Patch
from .pull import LABELMAP
from .work import Work

_OPACITY = 0.7
_PALENESS = 0.5  # the share of white
_NARROWEST, _WIDEST = 2, 8  # voxels in a stripe


def _stripe_width(whole: Patch) -> int:
    """A tenth of the segment's. Views of a large one are zoomed out, where fine stripes blur."""
    area = max(map(np.count_nonzero, whole.values), default=0)
    return min(max(isqrt(area) // 10, _NARROWEST), _WIDEST)


def _striped(mask: Patch, width: int) -> Patch:
    """Diagonally, so that every view shows the stripes."""
    k, j, i = ((side % (2 * width)).astype(np.uint8) for side in np.ogrid[mask.box])
    return Patch(mask.values & ((k + j + i) % (2 * width) < width), mask.corner)


def stripes(work: Work, outcome: Outcome) -> dict[str, Patch]:
    """What to show of each segment. This is the slow part, and may run on any thread."""
    return {
        name: _striped(new.mask.without(work.segments[name].mask), _stripe_width(new.mask))
        for name, new in outcome.changes.items()
    }


class Preview:
    def __init__(self) -> None:
        self.node: Any = None

    def show(self, original: Any, work: Work, shown: dict[str, Patch]) -> None:
        self.remove()
        self.node = node = slicer.vtkMRMLSegmentationNode()
        node.SetName("SliceFill preview")
        node.HideFromEditorsOn()
        node.SaveWithSceneOff()
        # The subject hierarchy logs an error for each segment that a hidden node gains or loses,
        # and for each change to its display, while that node is in the scene.
        for name, mask in shown.items():
            colour = np.array(original.GetSegmentation().GetSegment(name).GetColor())
            segment = slicer.vtkSegment()
            segment.SetName(f"{work.segments[name].name} (preview, not filled)")
            segment.SetColor(*(colour + _PALENESS * (1 - colour)))
            segment.AddRepresentation(LABELMAP, work.grid.image_of(mask))
            node.GetSegmentation().AddSegment(segment, name)
        display = slicer.vtkMRMLSegmentationDisplayNode()
        display.SaveWithSceneOff()
        display.SetOpacity2DFill(_OPACITY)
        display.SetVisibility2DOutline(False)
        model = original.GetDisplayNode()
        for number in range(model.GetNumberOfViewNodeIDs()):
            display.AddViewNodeID(model.GetNthViewNodeID(number))
        scene = original.GetScene()
        scene.AddNode(display)
        node.SetAndObserveDisplayNodeID(display.GetID())
        node.SetAndObserveTransformNodeID(original.GetTransformNodeID())
        scene.AddNode(node)

    def remove(self) -> None:
        if self.node and (scene := self.node.GetScene()):
            display = self.node.GetDisplayNode()
            scene.RemoveNode(self.node)
            if display and display.GetScene():
                scene.RemoveNode(display)
        self.node = None
