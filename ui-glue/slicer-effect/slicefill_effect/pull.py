"""From the Segment Editor to arrays. `editor` is the effect's `scriptedEffect`."""

from __future__ import annotations

from typing import Any

import slicer

from .grid import Grid, voxels_of
from .masking import Masking
from .settings import THIS_SEGMENT, WORLD_AXES, read_settings
from .tags import Tags, flags_of
from .work import Segment, Work

LABELMAP = "Binary labelmap"


class NotReady(Exception):
    """The message says what the user has to do first."""


def segmentation_node(editor: Any) -> Any:
    editor_node = editor.parameterSetNode()
    return editor_node and editor_node.GetSegmentationNode()


def _segments(node: Any) -> dict[str, Any]:
    segmentation = node.GetSegmentation()
    return {name: segmentation.GetSegment(name) for name in segmentation.GetSegmentIDs()}


def _visible(node: Any) -> tuple[str, ...]:
    display = node.GetDisplayNode()
    return tuple(name for name in _segments(node) if display and display.GetSegmentVisibility(name))


def is_shown(editor: Any) -> bool:
    """Whether the slice views show what would be filled."""
    node = segmentation_node(editor)
    if not (display := node and node.GetDisplayNode()):
        return False
    hidden = set(_chosen(editor.parameterSetNode())) - set(_visible(node))
    return bool(display.GetVisibility() and display.GetVisibility2D() and not hidden)


def selected_segment(editor: Any) -> Any:
    node = segmentation_node(editor)
    return node and _segments(node).get(editor.parameterSetNode().GetSelectedSegmentID())


def _masking(editor_node: Any) -> Masking:
    node = editor_node.GetSegmentationNode()
    every, visible = tuple(_segments(node)), _visible(node)
    area, overwrite = editor_node.GetMaskMode(), editor_node.GetOverwriteMode()
    single = editor_node.GetMaskSegmentID() if area == node.EditAllowedInsideSingleSegment else None
    inside = {
        node.EditAllowedInsideAllSegments: every,
        node.EditAllowedInsideVisibleSegments: visible,
        node.EditAllowedInsideSingleSegment: (single,) if single in every else (),
    }.get(area)
    outside = {
        node.EditAllowedOutsideAllSegments: every,
        node.EditAllowedOutsideVisibleSegments: visible,
    }.get(area, ())
    spared = {
        editor_node.OverwriteNone: every,
        editor_node.OverwriteVisibleSegments: tuple(name for name in every if name not in visible),
    }.get(overwrite, ())
    intensities = None
    if editor_node.GetSourceVolumeIntensityMask():
        intensities = editor_node.GetSourceVolumeIntensityMaskRange()
    is_default = (area, overwrite) == (node.EditAllowedEverywhere, editor_node.OverwriteAllSegments)
    settings = "" if is_default else f"{area} {single} {overwrite}"
    return Masking(inside, outside, spared + (inside or ()), intensities, settings)


def _chosen(editor_node: Any) -> tuple[str, ...]:
    """The selected segment comes first."""
    selected, node = editor_node.GetSelectedSegmentID(), editor_node.GetSegmentationNode()
    if read_settings(editor_node)["Segments"] == THIS_SEGMENT:
        return (selected,) if selected in _segments(node) else ()
    return tuple(sorted(_visible(node), key=lambda name: name != selected))


def labelmaps(editor: Any) -> dict[int, Any]:
    """By identity. A stroke changes one of these objects, but Undo and Redo replace them all."""
    segments = _segments(segmentation_node(editor)).values()
    return {id(layer): layer for s in segments if (layer := s.GetRepresentation(LABELMAP))}


def contour_revision(editor: Any) -> tuple:
    """Differs after any edit, undo, or change of segmentation."""
    if not (node := segmentation_node(editor)):
        return ()
    layers = {name: s.GetRepresentation(LABELMAP) for name, s in _segments(node).items()}
    grid = node.GetSegmentation().GetConversionParameter("Reference image geometry")
    return (grid, *((name, layer and layer.GetMTime()) for name, layer in layers.items()))


def revision(editor: Any) -> tuple:
    """Differs whenever a pull would."""
    if not (node := segmentation_node(editor)):
        return ()
    editor_node = editor.parameterSetNode()
    volume = editor_node.GetSourceVolumeNode()
    scan = volume and volume.GetImageData()
    return (
        contour_revision(editor),
        read_settings(editor_node),
        _masking(editor_node),
        _visible(node),
        [flags_of(segment) for segment in _segments(node).values()],
        editor_node.GetSelectedSegmentID(),
        volume,
        scan and (scan.GetMTime(), volume.GetTransformNodeID()),
        node.GetTransformNodeID(),
    )


def pull(editor: Any, chosen: tuple[str, ...] | None = None) -> Work:
    """`chosen` overrides the setting for which segments to fill."""
    if not (node := segmentation_node(editor)):
        raise NotReady("Select a segmentation.")
    if node.GetSegmentation().GetSourceRepresentationName() != LABELMAP:
        raise NotReady("Click any effect first, to convert the segmentation to a labelmap.")
    editor_node, segments = editor.parameterSetNode(), _segments(node)
    chosen = tuple(name for name in chosen or _chosen(editor_node) if name in segments)
    if not chosen:
        raise NotReady("No segment is chosen: add one, select it or make it visible.")
    if not (reference := editor.referenceGeometryImage()) or reference.IsEmpty():
        raise NotReady("Select a source volume.")

    grid = Grid(reference, node.GetParentTransformNode())
    layers, stored = {}, {}
    for name, segment in segments.items():
        labelmap = segment.GetRepresentation(LABELMAP) or slicer.vtkOrientedImageData()
        if (layer := node.GetSegmentation().GetLayerIndex(name)) not in layers:
            layers[layer] = grid.read(labelmap)
        label = segment.GetLabelValue()
        stored[name] = Segment(name, segment.GetName(), layers[layer], label, Tags.of(segment))
    source = editor.sourceVolumeImageData() if editor_node.GetSourceVolumeNode() else None
    settings = read_settings(editor_node)
    world_axis = WORLD_AXES.get(settings["Axis"])
    return Work(
        grid,
        grid.numbering(editor_node.GetSourceVolumeNode()),
        stored,
        chosen,
        voxels_of(source) if source else None,
        settings["Method"],
        None if world_axis is None else grid.axis_along(world_axis),
        settings["Device"],
        _masking(editor_node),
    )
