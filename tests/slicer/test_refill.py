"""What a second fill, or Clear, does after the grid, the neighbours or the settings change."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("slicer_core")

import slicer
import vtk
from buttons import press, told
from editing import SHAPE, SPACING, Editor, changed_slices, discs, occupied, oriented
from slicefill_effect.wording import OTHER_AXIS, PROTECTED

from slicefill.advice import LOST

DRAWN = [3, 7, 11, 15, 19]
K, J, I = np.indices(SHAPE)  # noqa: E741
CONE = discs(DRAWN)
TUBE = np.isin(K, [3, 5, 11, 15, 19]) & (np.hypot(J - 24, I - 28) <= 5)  # all its slices are alike
BALL = np.hypot(np.hypot(J - 24, I - 28), 2 * (K - 12)) < 19
CROSS = BALL & (np.isin(K, [6, 12, 18]) | np.isin(I, [20, 28, 36]))
SHAPES = pytest.mark.parametrize("drawn", [CONE, TUBE, CROSS], ids=["cone", "tube", "cross"])
OLD_FILES = pytest.mark.parametrize("name", ["record-2.seg.nrrd", "record-3.seg.nrrd"])
CORRECTION = discs([9], radius=20)
Node = slicer.vtkMRMLSegmentationNode


def drawing(drawn, scan=None):
    editor = Editor(scan)
    editor.setParameter("Method", "smooth")
    editor.setParameter("Segments", "This segment")
    editor.add("Liver", drawn)
    return editor


def filled(drawn, scan=None):
    editor = drawing(drawn, scan)
    assert press(editor).startswith("Filled")
    return editor


def add_other(editor, name, mask, overlap=False):
    editor.add(name, mask, overlap)
    editor.settings.SetSelectedSegmentID("Liver")


def edit_only_inside(editor, name):
    editor.settings.SetMaskSegmentID(name)
    editor.settings.SetMaskMode(Node.EditAllowedInsideSingleSegment)


def shifted(*voxels):
    matrix = np.eye(4)
    matrix[:3, 3] = voxels
    return SPACING @ matrix


def harden(editor, millimetres):
    transform = np.eye(4)
    transform[:3, 3] = millimetres
    editor.node.SetAndObserveTransformNodeID(editor.add_transform(transform))
    editor.node.HardenTransform()
    editor.matrix = transform @ SPACING


def specify_geometry(editor, matrix, shape=SHAPE):
    logic = slicer.vtkSlicerSegmentationGeometryLogic()
    logic.SetInputSegmentationNode(editor.node)
    logic.SetSourceGeometryNode(editor.add_volume(np.zeros(shape, np.int16), matrix))
    logic.CalculateOutputGeometry()
    logic.SetReferenceImageGeometryInSegmentationNode()
    assert logic.ResampleLabelmapsInSegmentationNode()


@SHAPES
@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize(
    ("shift", "shape"), [((0, 0, -1), SHAPE), ((2, -1, 1), SHAPE), ((-3, -2, -4), (30, 52, 60))]
)
def test_drawn_slices_are_remembered_on_a_shifted_or_larger_grid(drawn, corrected, shift, shape):
    editor = filled(drawn)
    specify_geometry(editor, shifted(*shift), shape)
    if corrected:
        editor.paint("Liver", CORRECTION)
        assert press(editor).startswith("Filled")
    assert press(editor, "clear").startswith("Cleared")
    assert np.array_equal(editor.mask("Liver"), drawn | (CORRECTION & corrected))


@SHAPES
def test_drawn_slices_are_remembered_on_a_flipped_grid(drawn):
    editor = filled(drawn)
    specify_geometry(editor, shifted(0, 0, 22) @ np.diag([1, 1, -1, 1]))
    press(editor, "clear")
    assert np.array_equal(editor.mask("Liver"), drawn)


def test_a_distant_segment_that_extends_the_grid():
    editor = filled(CONE)
    editor.erase("Liver", K == 17)
    segment = slicer.vtkSegment()
    far = oriented(np.ones((2, 2, 2), np.uint8), SPACING, (-5, -4, 2))
    segment.AddRepresentation("Binary labelmap", far)
    editor.segmentation.AddSegment(segment, "Far")
    assert editor.referenceGeometryImage().GetExtent()[4] == -5
    press(editor)
    assert not editor.mask("Liver")[17].any()
    press(editor, "clear")
    assert np.array_equal(editor.mask("Liver"), CONE)


@pytest.mark.parametrize("drawn", [CONE, TUBE], ids=["cone", "tube"])
@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("move", [(0, 0, 5), (3.3, -1, 0.4)])
def test_drawn_slices_move_with_a_hardened_transform(drawn, corrected, move):
    editor = filled(drawn)
    harden(editor, move)
    if corrected:
        editor.paint("Liver", CORRECTION)
    press(editor, "clear")
    assert np.array_equal(editor.mask("Liver"), drawn | (CORRECTION & corrected))


@pytest.mark.parametrize("hardened", [False, True])
@pytest.mark.parametrize("step", [-1, 1])
@pytest.mark.parametrize("end", [3, 19])
def test_a_shift_that_could_be_read_two_ways_loses_no_drawn_voxel(hardened, step, end):
    editor = filled(TUBE)
    if hardened:
        harden(editor, (0, 0, 2.5 * step))
    else:
        specify_geometry(editor, shifted(0, 0, step))
    editor.erase("Liver", end == K)
    press(editor, "clear")
    assert editor.mask("Liver")[TUBE & (end != K)].all()


@pytest.mark.parametrize("button", ["clear", "interpolate"])
def test_resampling_forgets_says_so_and_loses_nothing(button):
    editor = filled(TUBE)
    specify_geometry(editor, SPACING @ np.diag([1, 1, 0.9, 1]))
    before = editor.mask("Liver")
    assert LOST in told(editor, button)
    assert np.array_equal(editor.mask("Liver"), before)


@SHAPES
def test_a_segment_copied_to_a_shifted_grid_keeps_its_drawn_slices(drawn):
    source, target = filled(drawn), Editor(matrix=shifted(1, 0, -1))
    before = source.mask("Liver")
    assert target.segmentation.CopySegmentFromSegmentation(source.segmentation, "Liver")
    assert target.segmentation.GetSegment("Liver").GetTag("SliceFill.Record", vtk.reference(""))
    target.matrix = SPACING
    press(target, "clear")
    assert np.array_equal(target.mask("Liver"), drawn)
    assert np.array_equal(source.mask("Liver"), before)


@pytest.mark.parametrize("erased", [False, True])
def test_a_gap_is_redone_when_its_blocker_is_gone(erased):
    editor, blocker = drawing(CONE), discs([8, 9, 10], radius=3)
    add_other(editor, "Blocker", blocker)
    press(editor)
    assert "nothing has changed" in press(editor)
    if erased:
        editor.erase("Blocker", blocker)
    else:
        editor.segmentation.RemoveSegment("Blocker")
    assert press(editor) == "Filled 3 slices of Liver."
    assert np.array_equal(editor.mask("Liver"), filled(CONE).mask("Liver"))


def test_a_gap_is_redone_when_a_rival_is_deleted():
    editor = drawing(CONE)
    add_other(editor, "Rival", discs([5, 9], column=36, radius=4))
    editor.setParameter("Segments", "All visible")
    press(editor)
    assert "nothing has changed" in press(editor)
    editor.segmentation.RemoveSegment("Rival")
    press(editor)
    assert np.array_equal(editor.mask("Liver"), filled(CONE).mask("Liver"))


def test_an_edit_to_a_neighbour_that_frees_nothing_redoes_nothing():
    editor = drawing(CONE)
    add_other(editor, "Neighbour", discs([8, 9, 10], column=38, radius=3))
    press(editor)
    editor.paint("Neighbour", discs([9], column=46, radius=3))
    assert "nothing has changed" in press(editor)


def test_gaps_are_redone_when_the_editable_area_grows():
    editor = drawing(CONE)
    add_other(editor, "Body", discs(range(24), radius=4), overlap=True)
    edit_only_inside(editor, "Body")
    press(editor)
    editor.paint("Body", discs(range(24), radius=15), overlap=True)
    assert press(editor) == "Filled 12 slices of Liver."
    assert np.array_equal(editor.mask("Liver"), filled(CONE).mask("Liver"))


def test_another_source_volume_redoes_every_gap():
    editor = filled(CONE)
    editor.logic.SetSourceVolumeNode(editor.add_volume(300 * BALL.astype(np.int16), SPACING))
    assert press(editor) == "Filled 12 slices of Liver."


@pytest.mark.parametrize("drawn", [CONE, CROSS], ids=["cone", "cross"])
@pytest.mark.parametrize("button", ["clear", "interpolate"])
@pytest.mark.parametrize("masking", ["inside", "outside", "intensity"])
def test_masked_voxels_keep_their_value_and_still_count_as_filled(drawn, button, masking):
    editable = J > 24
    editor = filled(drawn, 100 * editable.astype(np.int16))
    settings = editor.settings
    editor.erase("Liver", (K == 9) & (I > 30))
    before = editor.mask("Liver")
    if masking == "intensity":
        settings.SetSourceVolumeIntensityMaskRange(50, 100)
        settings.SetSourceVolumeIntensityMask(True)
    elif masking == "inside":
        add_other(editor, "Area", editable, overlap=True)
        edit_only_inside(editor, "Area")
    else:
        add_other(editor, "Area", ~editable, overlap=True)
        settings.SetMaskMode(Node.EditAllowedOutsideAllSegments)
    assert PROTECTED in told(editor, button)
    after, own = editor.mask("Liver"), before & (drawn | (K == 9))
    assert np.array_equal(after & ~editable, before & ~editable)
    assert np.array_equal(after & editable, own & editable) == (button == "clear")
    settings.SetSourceVolumeIntensityMask(False)
    settings.SetMaskMode(Node.EditAllowedEverywhere)
    press(editor, "clear")
    assert np.array_equal(editor.mask("Liver"), own)


@pytest.mark.parametrize("button", ["clear", "interpolate"])
def test_an_intensity_range_that_excludes_the_segment_changes_nothing(button):
    editor = filled(CONE)
    before = editor.mask("Liver")
    editor.settings.SetSourceVolumeIntensityMaskRange(100, 200)
    editor.settings.SetSourceVolumeIntensityMask(True)
    assert PROTECTED in told(editor, button)
    assert np.array_equal(editor.mask("Liver"), before)


@pytest.mark.parametrize("slices", [[3, 5], [3, 5, 7, 9]])
def test_an_erasure_outlasts_every_click(slices):
    editor = filled(discs(slices))
    editor.erase("Liver", K == 4)
    expected = occupied(editor.mask("Liver"))
    for button in ["interpolate", "interpolate", "clear", "clear", "interpolate", "interpolate"]:
        press(editor, button)
        assert occupied(editor.mask("Liver")) == (slices if button == "clear" else expected)


def test_clear_remembers_an_erasure_that_no_fill_has_seen():
    editor = filled(CONE)
    editor.erase("Liver", K == 9)
    press(editor, "clear")
    assert press(editor, "clear") == "There are no filled slices to clear."
    press(editor)
    assert editor.mask("Liver")[5].any() and not editor.mask("Liver")[9].any()


def test_a_wrong_axis_leaves_the_fill_and_says_so():
    editor = filled(CONE)
    before = editor.mask("Liver")
    editor.setParameter("Axis", "Sagittal")
    assert told(editor) == f"Nothing was filled.\nLiver: {OTHER_AXIS}"
    assert changed_slices(before, editor.mask("Liver")) == []
    assert press(editor, "clear") == "Cleared 12 slices of Liver."


def test_filled_slices_that_lose_their_contour_are_not_removed_silently():
    editor = filled(CONE)
    editor.erase("Liver", K == 19)
    assert "Liver, slices 16 to 18 (S 40.0 to 45.0 mm): the earlier fill is removed" in told(editor)
    assert occupied(editor.mask("Liver")) == list(range(3, 16))


@OLD_FILES
@pytest.mark.parametrize("move", [(0, 0, 0), (3.3, -1, 5)])
def test_a_segmentation_saved_with_an_older_tag_keeps_its_drawn_slices(name, move):
    """The file is `filled(CONE)`, as the effect saved it then."""
    editor = drawing(CONE)
    editor.load(Path(__file__).with_name(name))
    editor.settings.SetSelectedSegmentID("Liver")
    assert occupied(editor.mask("Liver")) == list(range(3, 20))
    harden(editor, move)
    press(editor, "clear")
    assert np.array_equal(editor.mask("Liver"), CONE)


@OLD_FILES
def test_edits_to_a_segmentation_with_an_older_tag_are_followed(name):
    editor, wider = drawing(CONE), discs([15], radius=12)
    editor.load(Path(__file__).with_name(name))
    editor.settings.SetSelectedSegmentID("Liver")
    editor.paint("Liver", CORRECTION | wider)
    press(editor)
    assert np.array_equal(editor.mask("Liver"), filled(CONE | CORRECTION | wider).mask("Liver"))
    assert "nothing has changed" in press(editor)


def test_a_tag_of_a_newer_release_is_named_and_kept():
    editor, text = filled(CONE), vtk.reference("")
    editor.segmentation.GetSegment("Liver").SetTag("SliceFill.Record", "99 abcd")
    assert "written by a newer slicefill" in told(editor)
    editor.segmentation.GetSegment("Liver").GetTag("SliceFill.Record", text)
    assert text == "99 abcd"


def test_an_erased_slice_is_reported_and_filled_again_only_for_the_selected_segment():
    editor, other = drawing(CONE), discs([7, 11], 8, 8, 4)
    add_other(editor, "Other", other)
    editor.setParameter("Segments", "All visible")
    press(editor)
    whole = editor.mask("Liver")
    for name in ("Liver", "Other"):
        editor.erase(name, K == 9)
    assert (
        "Liver, slice 9 (S 22.5 mm): you erased it, so it stays empty; "
        "to have it filled, click Fill its erased slices"
    ) in told(editor)
    press(editor, "fill_erased")
    assert np.array_equal(editor.mask("Liver"), whole)
    assert not editor.mask("Other")[9].any()
