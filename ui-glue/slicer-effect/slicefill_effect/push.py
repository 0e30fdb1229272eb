"""From arrays back to the Segment Editor."""

from typing import Any

import slicer

from .filling import Outcome
from .pull import LABELMAP, segmentation_node
from .tags import RECORD
from .work import Work


def push(editor: Any, work: Work, outcome: Outcome) -> None:
    """Makes one undo step, or none if nothing changed."""
    if not outcome.changes:
        return
    node = segmentation_node(editor)
    segmentation = node.GetSegmentation()
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    editor.saveStateForUndo()
    for name, new in outcome.changes.items():
        segment = segmentation.GetSegment(name)
        if not new.mask.equals(work.segments[name].mask):
            if not work.grid.holds(segment.GetRepresentation(LABELMAP)):
                segmentation.SeparateSegmentLabelmap(name)  # or its whole layer is resampled
            image = work.grid.image_of(new.mask, segment.GetLabelValue())
            # Not modifySegmentByLabelmap: masking is done, and which masks it bypasses depends on
            # Slicer's version. This call overwrites no segment; it moves an overlap to a new layer.
            if not logic.SetBinaryLabelmapToSegment(image, node, name, logic.MODE_REPLACE):
                raise RuntimeError(f"Slicer could not change {segment.GetName()}; use Undo")
        segment.SetTag(RECORD, new.tag)
