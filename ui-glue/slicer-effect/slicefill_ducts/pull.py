"""From Slicer's scene to copies that a worker thread can use."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import slicer
import vtk
from slicefill_effect.grid import voxels_of


@dataclass(frozen=True)
class Choice:
    """A scan, or a segment of a segmentation."""

    name: str = field(compare=False)
    node_id: str
    segment_id: str = ""


@dataclass(frozen=True, eq=False)
class Inputs:
    node: Any
    scan: np.ndarray  # [k, j, i]
    liver: np.ndarray | None
    spacing: tuple[float, ...]  # mm, in that order
    to_local: np.ndarray  # from (i, j, k) to RAS mm, before the scan's own transform


def _visible_nodes(scene: Any, class_name: str) -> list[Any]:
    """Without subclasses: a label map and a colour volume are scalar volumes to Slicer."""
    nodes = scene.GetNodes()
    return [n for n in nodes if n.GetClassName() == class_name and not n.GetHideFromEditors()]


def scans_in(scene: Any) -> list[Choice]:
    nodes = _visible_nodes(scene, "vtkMRMLScalarVolumeNode")
    return [Choice(node.GetName(), node.GetID()) for node in nodes if node.GetImageData()]


def segments_in(scene: Any) -> list[Choice]:
    choices = []
    for node in _visible_nodes(scene, "vtkMRMLSegmentationNode"):
        segmentation = node.GetSegmentation()
        for index in range(segmentation.GetNumberOfSegments()):
            name = f"{segmentation.GetNthSegment(index).GetName()} ({node.GetName()})"
            choices.append(Choice(name, node.GetID(), segmentation.GetNthSegmentID(index)))
    return choices


def _segment_on(volume: Any, to_local: Any, liver: Choice) -> np.ndarray:
    node = volume.GetScene().GetNodeByID(liver.node_id)
    own, grid, resampled = (slicer.vtkOrientedImageData() for _ in range(3))
    if not node or not node.GetSegmentation().GetSegment(liver.segment_id):
        raise ValueError(f"{liver.name} is no longer in the scene")
    node.CreateBinaryLabelmapRepresentation()  # an RT Structure Set is loaded as contours
    node.GetBinaryLabelmapRepresentation(liver.segment_id, own)
    grid.SetImageToWorldMatrix(to_local)
    grid.SetExtent(volume.GetImageData().GetExtent())
    between = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
        node.GetParentTransformNode(), volume.GetParentTransformNode(), between
    )
    if not own.IsEmpty():
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
            own, grid, resampled, False, False, between
        )
    mask = voxels_of(resampled) != 0
    if not mask.any():
        raise ValueError(f"{liver.name} is empty, or lies outside {volume.GetName()}")
    return mask


def pull(scene: Any, scan: Choice, liver: Choice | None) -> Inputs:
    node = scene.GetNodeByID(scan.node_id)
    if not node:
        raise ValueError(f"{scan.name} is no longer in the scene")
    to_local = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(to_local)
    return Inputs(
        node,
        voxels_of(node.GetImageData()).copy(),
        _segment_on(node, to_local, liver) if liver else None,
        node.GetSpacing()[::-1],
        slicer.util.arrayFromVTKMatrix(to_local),
    )
