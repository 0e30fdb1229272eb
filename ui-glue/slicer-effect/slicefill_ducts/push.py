"""From a tree to new nodes in Slicer's scene. An earlier run's nodes may hold edits, and stay."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from slicefill_effect.grid import Grid

from .tree import Finding, Tree

_LABELMAP = "Binary labelmap"
_SMOOTHING = "0.2"  # Slicer's usual 0.5 wears away branches that are one voxel thick
_LIVER_OPACITY = 0.15
_WINDOW = -40, 200  # HU
_OURS = "SliceFill.Ducts"  # an attribute of the nodes that a run adds


def _add_beside(volume: Any, node: Any, what: str) -> Any:
    scene = volume.GetScene()
    node.SetName(scene.GenerateUniqueName(f"{volume.GetName()} {what}"))
    node.SetAttribute(_OURS, what)
    scene.AddNode(node)
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    node.CreateDefaultDisplayNodes()
    return node


def _add_segmentation(volume: Any, tree: Tree) -> Any:
    reference = slicer.vtkOrientedImageData()
    reference.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(tree.to_local))
    reference.SetDimensions(tree.shape[::-1])
    grid, converter = Grid(reference, None), slicer.vtkSegmentationConverter
    node = _add_beside(volume, slicer.vtkMRMLSegmentationNode(), "tree")
    node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), volume.GetID())
    segmentation = node.GetSegmentation()
    segmentation.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(),
        converter.SerializeImageGeometry(reference),
    )
    segmentation.SetConversionParameter("Smoothing factor", _SMOOTHING)
    for part in [*tree.parts, tree.liver]:
        segment = slicer.vtkSegment()
        segment.SetName(part.name)
        segment.SetColor(*part.colour)
        segment.AddRepresentation(_LABELMAP, grid.image_of(part.mask))
        segmentation.AddSegment(segment, part.name)
    node.CreateClosedSurfaceRepresentation()
    display = node.GetDisplayNode()
    display.SetSegmentOpacity3D(tree.liver.name, _LIVER_OPACITY)
    display.SetVisibility2DFill(False)  # a stone is judged by the scan inside its outline
    return node


def _add_points(volume: Any, findings: list[Finding]) -> None:
    node = _add_beside(volume, slicer.vtkMRMLMarkupsFiducialNode(), "findings")
    for number, finding in enumerate(findings, 1):
        if finding.at:
            index = node.AddControlPoint(vtk.vtkVector3d(*finding.at), str(number))
            node.SetNthControlPointDescription(index, finding.text)
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetGlyphType(display.Vertex2D)  # Slicer fills a circle, which then covers the finding
    display.SetSelectedColor(1, 1, 1)  # no label has white
    display.SetOccludedVisibility(True)  # in 3D, the points lie inside the ducts
    display.SetOccludedOpacity(1)


def _hide_earlier_runs(scene: Any) -> None:
    """Or their outlines and numbers would pass for this run's."""
    for node in scene.GetNodes():
        if node.GetAttribute(_OURS):
            node.SetDisplayVisibility(False)


def _show_soft_tissue(volume: Any) -> None:
    """Slicer's automatic window spans air to bone, and hides ducts. A chosen one is kept."""
    if (display := volume.GetDisplayNode()) and display.GetAutoWindowLevel():
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(*_WINDOW)


def _centre_cameras(scene: Any, world: Sequence[float]) -> None:
    for camera in scene.GetNodes():
        if camera.IsA("vtkMRMLCameraNode"):
            shift = np.subtract(world, camera.GetFocalPoint())
            camera.SetPosition(*(camera.GetPosition() + shift))
            camera.SetFocalPoint(*world)


def push(volume: Any, tree: Tree) -> None:
    _hide_earlier_runs(volume.GetScene())
    _show_soft_tissue(volume)
    bounds = [0.0] * 6
    _add_segmentation(volume, tree).GetRASBounds(bounds)
    if bounds[0] < bounds[1]:  # or else there is no liver
        _centre_cameras(volume.GetScene(), np.reshape(bounds, (3, 2)).mean(1).tolist())
    if any(finding.at for finding in tree.findings):
        _add_points(volume, tree.findings)


def go_to(volume: Any, at: tuple[float, ...]) -> None:
    """Shows the scan in every slice view, and centres all views on a point of it."""
    scene, world, views = volume.GetScene(), [0.0] * 3, slicer.vtkMRMLSliceNode
    for node in scene.GetNodes():
        if node.IsA("vtkMRMLSliceCompositeNode"):
            node.SetBackgroundVolumeID(volume.GetID())
    volume.TransformPointToWorld(at, world)
    views.JumpAllSlices(scene, *world, views.CenteredJumpSlice)
    _centre_cameras(scene, world)
