"""The module for duct trees, on Slicer's own scene. ducts_checks.py has its panel."""

import threading

import numpy as np
import pytest

pytest.importorskip("slicer_core")

import slicer
import vtk
from ducts_scene import LIVER, SCAN, TO_RAS, editor, model, ras_of, view_centre  # noqa: F401
from editing import oriented, settle
from numpy.testing import assert_allclose, assert_array_equal
from slicefill_ducts.finder import Finder
from slicefill_ducts.pull import pull, scans_in, segments_in
from tree_support import REACH, STONE_AT

import slicefill

# ruff: noqa: F811


def start(editor, target="ducts") -> Finder:
    finder = Finder(editor.scene)
    finder.start(scans_in(editor.scene)[0], segments_in(editor.scene)[0], target)
    return finder


def find(editor, target="ducts") -> Finder:
    finder = start(editor, target)
    settle(finder)
    finder.close()
    return finder


def tree_node(editor):
    return editor.scene.GetFirstNodeByName("<b>CT</b> tree")


def stone_in(finder) -> int:
    return next(n for n, own in enumerate(finder.findings) if own.text.startswith("Stone, slice"))


def test_the_tree_arrives_as_the_librarys_labels_with_their_surfaces(editor):
    finder = find(editor, "both")
    options = {"spacing": (4, 1, 1), "target": "both", "return_summary": True}
    labels, summary = slicefill.ducts(SCAN, LIVER, **options)
    node = tree_node(editor)
    editor.shape, editor.matrix = labels.shape, TO_RAS / [1, 1, 2, 1]
    present = [label for label in summary.labels if label["mm3"]]
    assert {"Open duct", "Stone", "Interruption", "Veins"} <= {label["name"] for label in present}
    for label in present:
        assert_array_equal(editor.mask(label["name"], node), labels == label["value"])
        segment = node.GetSegmentation().GetSegment(label["name"])
        assert_allclose(segment.GetColor(), label["colour"])
        assert segment.GetRepresentation("Closed surface").GetNumberOfPolys() > 0
    assert_array_equal(editor.mask("Liver", node)[::2], LIVER)
    assert node.GetDisplayNode().GetSegmentOpacity3D("Liver") < 0.5
    assert_allclose(editor.camera.GetFocalPoint(), ras_of(np.argwhere(LIVER).mean(0)), atol=3)
    assert len(finder.findings) == len(summary.findings)
    assert finder.message.endswith(summary.validation)


def test_a_finding_is_shown_where_the_transformed_scan_has_it(editor):
    shift = np.eye(4)
    shift[:3, 3] = 200, -30, 11
    for node in editor.volume, editor.node:
        node.SetAndObserveTransformNodeID(editor.add_transform(shift))
    finder = find(editor)
    index, expected = stone_in(finder), ras_of(STONE_AT) + shift[:3, 3]
    finder.go_to(index)
    assert_allclose(view_centre(editor), expected, atol=REACH)
    assert (view_centre(editor)[2] - expected[2]) % 4 == 0  # a real slice
    assert_allclose(editor.camera.GetFocalPoint(), view_centre(editor))
    assert editor.layers.GetBackgroundVolumeID() == editor.volume.GetID()
    points, place = editor.scene.GetFirstNodeByName("<b>CT</b> findings"), [0.0] * 3
    points.GetNthControlPointPositionWorld(
        points.GetControlPointIndexByLabel(str(index + 1)), place
    )
    assert_allclose(place, view_centre(editor))
    stone = vtk.vtkPolyData()
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    assert logic.GetSegmentClosedSurfaceRepresentation(tree_node(editor), "Stone", stone, True)
    assert_allclose(stone.GetCenter(), expected, atol=REACH)


def test_a_liver_on_another_grid_and_under_a_transform_is_matched_in_space(editor):
    box, shift = np.s_[1:-1, 10:-10, 12:-12], np.eye(4)
    shift[:3, 3] = -40, 5, 16
    to_box = np.eye(4)
    to_box[:3, 3] = 12, 10, 1
    segment = slicer.vtkSegment()
    cropped = oriented(LIVER[box].astype(np.uint8), np.linalg.inv(shift) @ TO_RAS @ to_box)
    segment.AddRepresentation("Binary labelmap", cropped)
    node = editor.add_node(slicer.vtkMRMLSegmentationNode())
    node.GetSegmentation().AddSegment(segment, "cropped")
    node.SetAndObserveTransformNodeID(editor.add_transform(shift))
    scene = editor.scene
    assert_array_equal(pull(scene, scans_in(scene)[0], segments_in(scene)[1]).liver, LIVER)


def test_an_empty_liver_is_named_and_nothing_is_added(editor):
    editor.erase("Liver", LIVER)
    assert "is empty, or lies outside <b>CT</b>" in find(editor).message
    assert not tree_node(editor)


def test_the_librarys_refusal_is_shown(editor):
    editor.volume.SetSpacing(0.05, 1, 4)
    finder = Finder(editor.scene)
    finder.start(scans_in(editor.scene)[0], None, "ducts")
    settle(finder)
    assert "must be from 0.1 to 50 mm, not 0.05" in finder.message
    assert not tree_node(editor)


def test_label_maps_are_not_offered_as_scans(editor):
    labels = editor.add_node(slicer.vtkMRMLLabelMapVolumeNode())
    labels.SetAndObserveImageData(editor.volume.GetImageData())
    assert [choice.name for choice in scans_in(editor.scene)] == ["<b>CT</b>"]


@pytest.mark.parametrize("ending", ["cancel", "remove the scan"])
def test_the_library_runs_on_another_thread_and_can_be_stopped(editor, monkeypatch, ending):
    real, resume, threads = slicefill.ducts, threading.Event(), []

    def held(*arguments, **options):
        threads.append(threading.current_thread())
        assert resume.wait(60)
        return real(*arguments, **options)

    monkeypatch.setattr(slicefill, "ducts", held)
    finder = start(editor)
    future = finder.job.future
    finder.cancel() if ending == "cancel" else editor.scene.RemoveNode(editor.volume)
    finder.poll()
    resume.set()
    assert isinstance(future.exception(60), slicefill.Cancelled)
    settle(finder)
    assert threads != [threading.main_thread()]
    assert finder.message.startswith("Cancelled") and not tree_node(editor)


def test_nothing_covers_a_finding(editor):
    find(editor)
    find(editor)
    for name in "tree", "findings":
        old, new = (editor.scene.GetFirstNodeByName(f"<b>CT</b> {name}{end}") for end in ("", "_1"))
        assert new.GetDisplayVisibility() and not old.GetDisplayVisibility()
    assert new.GetDisplayNode().GetGlyphTypeAsString() == "Vertex2D"
    assert editor.node.GetDisplayVisibility()


@pytest.mark.parametrize(("is_automatic", "lowest"), [(True, -40), (False, -500)])
def test_an_automatic_window_gives_way_to_one_that_shows_ducts(editor, is_automatic, lowest):
    editor.volume.CreateDefaultDisplayNodes()
    display = editor.volume.GetDisplayNode()
    display.SetAutoWindowLevel(is_automatic)
    display.SetWindowLevelMinMax(-500, 500)
    find(editor)
    assert display.GetWindowLevelMin() == lowest


def test_findings_go_with_their_scan_and_a_second_run_keeps_the_first(editor):
    find(editor)
    finder = find(editor)
    assert editor.scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 3
    editor.scene.Clear()
    finder.poll()
    assert (finder.findings, finder.message) == ([], "")
