"""Shows what a fill would add, in a segmentation that is neither listed nor saved."""

from typing import Any

import slicer

from .filling import Outcome
from .pull import LABELMAP
from .work import Work

_OPACITY = 0.6


class Preview:
    def __init__(self) -> None:
        self.node: Any = None

    def show(self, original: Any, work: Work, outcome: Outcome) -> None:
        self.remove()
        self.node = node = slicer.vtkMRMLSegmentationNode()
        node.SetName("SliceFill preview")
        node.HideFromEditorsOn()
        node.SaveWithSceneOff()
        original.GetScene().AddNode(node)
        node.SetAndObserveTransformNodeID(original.GetTransformNodeID())
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SaveWithSceneOff()
        node.GetDisplayNode().SetOpacity(_OPACITY)
        for new in outcome.segments.values():
            gained = new.mask.without(work.segments[new.id].mask)
            segment = slicer.vtkSegment()
            segment.SetName(new.name)
            segment.SetColor(original.GetSegmentation().GetSegment(new.id).GetColor())
            segment.AddRepresentation(LABELMAP, work.grid.image_of(gained))
            node.GetSegmentation().AddSegment(segment, new.id)

    def remove(self) -> None:
        if self.node and (scene := self.node.GetScene()):
            for part in filter(None, (self.node.GetDisplayNode(), self.node)):
                scene.RemoveNode(part)
        self.node = None
