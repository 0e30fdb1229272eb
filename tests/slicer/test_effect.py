"""The effect without Qt, on Slicer's own segmentation, editor logic and undo."""

import threading

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("slicer_core")

import slicer
import vtk
from buttons import press, tick, told
from editing import (
    LABELMAP,
    SHAPE,
    SPACING,
    Editor,
    changed_slices,
    discs,
    occupied,
    oriented,
    settle,
)
from slicefill_effect import filling
from slicefill_effect.controller import Controller
from slicefill_effect.tags import LEAVE

import slicefill

DRAWN = [3, 7, 11, 15, 19]
ALL = list(range(3, 20))
Node = slicer.vtkMRMLSegmentationNode


def watch(editor):
    controller = Controller(editor)
    controller.strip_wanted = True
    settle(controller)
    return controller


def rigid(degrees, shift):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift
    return matrix


def scan_of(mask):
    return (100 * mask + np.random.default_rng(0).normal(0, 10, SHAPE)).astype(np.int16)


def library_fill(drawn, scan, **options):
    return slicefill.fill(drawn, scan, spacing=np.diag(SPACING)[2::-1], **options)


SCAN = scan_of(discs(ALL))


@pytest.fixture
def editor():
    editor = Editor(SCAN)
    editor.add("Liver", discs(DRAWN))
    return editor


@pytest.fixture
def smooth(editor):
    editor.setParameter("Method", "smooth")
    return editor


def test_one_click_gives_the_voxels_of_the_library(editor):
    assert press(editor) == "Filled 12 slices of Liver."
    assert occupied(editor.mask("Liver")) == ALL
    assert np.array_equal(editor.mask("Liver"), library_fill(discs(DRAWN), SCAN))


def test_a_second_click_changes_nothing_and_costs_no_undo(editor):
    press(editor)
    states = editor.history.GetNumberOfStates()
    assert "nothing has changed" in press(editor)
    assert editor.history.GetNumberOfStates() == states


def test_one_undo_restores_every_segment_and_its_memory(editor):
    editor.add("Spleen", discs([2, 6], 8, 8, 4))
    assert press(editor) == "Filled 15 slices of 2 segments."
    filled = editor.mask("Liver")
    editor.logic.Undo()
    assert np.array_equal(editor.mask("Liver"), discs(DRAWN))
    assert np.array_equal(editor.mask("Spleen"), discs([2, 6], 8, 8, 4))
    assert press(editor, "clear") == "There are no filled slices to clear."
    editor.logic.Redo()
    assert np.array_equal(editor.mask("Liver"), filled)
    assert press(editor, "clear") == "Cleared 15 slices of 2 segments."


@pytest.mark.parametrize(
    ("edited", "refreshed"), [(9, [8, 10]), (11, [8, 9, 10, 12, 13, 14]), (22, [20, 21])]
)
def test_only_the_gaps_beside_an_edit_are_refreshed(smooth, edited, refreshed):
    press(smooth)
    smooth.paint("Liver", discs([edited], radius=14))
    corrected = smooth.mask("Liver")
    assert press(smooth) == f"Filled {len(refreshed)} slices of Liver."
    assert changed_slices(corrected, smooth.mask("Liver")) == refreshed
    press(smooth, "clear")
    assert np.array_equal(smooth.mask("Liver"), discs(DRAWN) | discs([edited], radius=14))


def test_a_refreshed_gap_is_what_a_whole_fill_would_give(editor):
    press(editor)
    correction = discs([9], radius=14)
    editor.paint("Liver", correction)
    press(editor)
    whole = library_fill(discs(DRAWN) | correction, SCAN)
    assert np.array_equal(editor.mask("Liver")[7:12], whole[7:12])


def test_an_erased_slice_stays_erased(smooth):
    press(smooth)
    smooth.erase("Liver", discs([9], radius=99))
    press(smooth)
    smooth.paint("Liver", discs([17], radius=14))
    press(smooth)
    assert occupied(smooth.mask("Liver")) == [index for index in ALL if index != 9]


def test_a_segment_that_was_wiped_starts_afresh(smooth):
    press(smooth)
    smooth.erase("Liver", np.ones(SHAPE, bool))
    smooth.paint("Liver", discs([4, 8], radius=4))
    press(smooth)
    assert occupied(smooth.mask("Liver")) == [4, 5, 6, 7, 8]


def test_another_method_redoes_every_gap(editor):
    press(editor)
    editor.setParameter("Method", "sbi")
    assert press(editor) == "Filled 12 slices of Liver."
    assert np.array_equal(editor.mask("Liver"), library_fill(discs(DRAWN), SCAN, method="sbi"))


@pytest.mark.parametrize("crop", [False, True])
def test_drawn_slices_are_remembered_in_the_saved_file(editor, tmp_path, crop):
    editor.add("Tumour", discs([7, 11], radius=3), overlap=True)
    press(editor)
    editor.save(tmp_path / "study.seg.nrrd", crop)
    later = Editor(SCAN)
    later.load(tmp_path / "study.seg.nrrd")
    later.paint("Liver", discs([17], radius=14))
    assert press(later) == "Filled 2 slices of Liver."
    press(later, "clear")
    assert occupied(later.mask("Liver")) == [3, 7, 11, 15, 17, 19]
    assert occupied(later.mask("Tumour")) == [7, 11]


def test_a_damaged_memory_makes_every_slice_count_as_drawn(smooth):
    press(smooth)
    smooth.segmentation.GetSegment("Liver").SetTag("SliceFill.Record", "1 bm90IHpsaWI=")
    assert "record is damaged, so all of it counts as drawn" in told(smooth)
    assert press(smooth, "clear") == "Nothing was cleared."
    assert occupied(smooth.mask("Liver")) == ALL


def test_this_segment_and_all_visible(smooth):
    smooth.add("Hidden", discs([2, 6], 8, 8, 4))
    smooth.add("Selected", discs([2, 6], 8, 48, 4))
    smooth.hide("Hidden")
    smooth.setParameter("Segments", "This segment")
    assert press(smooth) == "Filled 3 slices of Selected."
    smooth.setParameter("Segments", "All visible")
    assert press(smooth) == "Filled 12 slices of Liver."
    assert occupied(smooth.mask("Hidden")) == [2, 6]


@pytest.mark.parametrize(
    ("mode", "overlaps"),
    [("OverwriteAllSegments", False), ("OverwriteVisibleSegments", True), ("OverwriteNone", True)],
)
def test_a_hidden_segment_is_never_damaged(smooth, mode, overlaps):
    hidden = discs([4, 5, 6], radius=3)
    smooth.add("Hidden", hidden)
    smooth.hide("Hidden")
    smooth.settings.SetOverwriteMode(getattr(smooth.settings, mode))
    press(smooth)
    assert occupied(smooth.mask("Liver")) == ALL
    assert (smooth.mask("Liver") & hidden).any() == overlaps
    assert np.array_equal(smooth.mask("Hidden"), hidden)
    press(smooth, "clear")
    assert np.array_equal(smooth.mask("Hidden"), hidden)


def test_segments_that_were_drawn_overlapping_are_both_filled_whole(smooth):
    tumour = discs([7, 11], radius=3)
    smooth.add("Tumour", tumour, overlap=True)
    press(smooth)
    assert np.array_equal(smooth.mask("Liver"), library_fill(discs(DRAWN), SCAN, method="smooth"))
    assert np.array_equal(smooth.mask("Tumour"), library_fill(tumour, SCAN, method="smooth"))


def test_neighbours_never_come_to_overlap(smooth):
    smooth.add("Kidney", discs([5, 9, 13], column=38))
    press(smooth)
    assert not (smooth.mask("Liver") & smooth.mask("Kidney")).any()
    smooth.paint("Kidney", discs([11], column=46))
    smooth.paint("Liver", discs([17], radius=12))
    press(smooth)
    assert not (smooth.mask("Liver") & smooth.mask("Kidney")).any()
    assert occupied(smooth.mask("Kidney")) == list(range(5, 14))


def test_a_segment_in_the_way_is_named_and_its_advice_works():
    editor = Editor()
    editor.add("Liver", discs(ALL, radius=15))
    editor.add("Resection", discs([7, 11], radius=5))
    editor.setParameter("Segments", "This segment")
    assert told(editor).startswith(
        "Nothing was filled.\n"
        "Resection, slices 8 to 10 (S 20.0 to 25.0 mm): Liver is in the way; "
        "under Masking, allow overlap"
    )
    editor.settings.SetOverwriteMode(editor.settings.OverwriteNone)
    assert press(editor) == "Filled 3 slices of Resection."


@pytest.mark.parametrize(
    "area",
    [
        Node.EditAllowedInsideAllSegments,
        Node.EditAllowedInsideVisibleSegments,
        Node.EditAllowedInsideSingleSegment,
        Node.EditAllowedOutsideAllSegments,
        Node.EditAllowedOutsideVisibleSegments,
    ],
)
def test_masking_allows_what_it_allows_a_brush(smooth, area):
    smooth.add("Hidden", discs(ALL, column=20), overlap=True)
    smooth.add("Visible", discs(ALL, row=32), overlap=True)
    smooth.hide("Hidden")
    settings = smooth.settings
    settings.SetSelectedSegmentID("Liver")
    smooth.setParameter("Segments", "This segment")
    settings.SetOverwriteMode(settings.OverwriteNone)
    settings.SetMaskSegmentID("Hidden")
    settings.SetMaskMode(area)
    settings.SetSourceVolumeIntensityMask(True)
    settings.SetSourceVolumeIntensityMaskRange(90, 200)
    unmasked = library_fill(discs(DRAWN), SCAN, method="smooth")
    smooth.paint("Liver", unmasked)
    brushed = smooth.mask("Liver")
    assert discs(DRAWN).sum() < brushed.sum() < unmasked.sum()
    smooth.logic.Undo()
    press(smooth)
    assert np.array_equal(smooth.mask("Liver"), brushed)
    assert np.array_equal(smooth.mask("Hidden"), discs(ALL, column=20))
    press(smooth, "clear")
    assert np.array_equal(smooth.mask("Liver"), discs(DRAWN))


def test_an_editable_area_that_leaves_no_room_says_so(smooth):
    smooth.add("Elsewhere", discs([0], 8, 8, 2))
    smooth.settings.SetMaskSegmentID("Elsewhere")
    smooth.settings.SetMaskMode(Node.EditAllowedInsideSingleSegment)
    assert "15.0 mm): the editable area's edge is in the way; under Masking, choose" in told(smooth)


def test_an_oblique_volume_under_a_transform(editor):
    press(editor)
    oblique = Editor(SCAN, rigid([25, -10, 40], [5, -60, 12]) @ SPACING)
    transform = oblique.add_transform(rigid([0, 15, 70], [100, 0, -3]))
    oblique.node.SetAndObserveTransformNodeID(transform)
    oblique.volume.SetAndObserveTransformNodeID(transform)
    oblique.add("Liver", discs(DRAWN))
    press(oblique)
    assert np.count_nonzero(oblique.mask("Liver") != editor.mask("Liver")) < 5


def test_the_scan_is_read_where_its_transform_puts_it(editor):
    editor.volume.SetAndObserveTransformNodeID(editor.add_transform(rigid([0] * 3, [8, 0, 0])))
    editor.settings.SetSourceVolumeIntensityMask(True)
    editor.settings.SetSourceVolumeIntensityMaskRange(50, 200)
    press(editor)
    gained = editor.mask("Liver") & ~discs(DRAWN)
    assert gained.any()
    assert not (gained & ~discs(ALL, column=38)).any()


def test_a_grid_that_is_cropped_and_starts_away_from_zero(smooth):
    crop = oriented(np.zeros((21, 36, 40), np.uint8), SPACING, (2, 5, 9))
    geometry = slicer.vtkSegmentationConverter.SerializeImageGeometry(crop)
    smooth.segmentation.SetConversionParameter("Reference image geometry", geometry)
    press(smooth)
    assert np.array_equal(smooth.mask("Liver"), library_fill(discs(DRAWN), SCAN, method="smooth"))


def test_a_segment_on_another_grid_blocks_in_place_and_is_not_resampled(smooth):
    coarse = oriented(np.ones((3, 2, 2), np.uint8), SPACING @ np.diag([2, 2, 1, 1]), (4, 11, 13))
    segment = slicer.vtkSegment()
    segment.AddRepresentation(LABELMAP, coarse)
    smooth.segmentation.AddSegment(segment, "Coarse")
    smooth.hide("Coarse")
    press(smooth)
    assert occupied(smooth.mask("Liver")) == ALL
    assert not smooth.mask("Liver")[4:7, 23, 27].any()
    assert segment.GetRepresentation(LABELMAP).GetSpacing() == pytest.approx((1.6, 1.8, 2.5))


@pytest.mark.parametrize("shared", [False, True])
def test_label_values_above_255(shared):
    editor = Editor()
    layer = oriented((300 * discs(DRAWN) + 7 * shared * discs([5], radius=2)).astype("i2"), SPACING)
    for name, value in [("Liver", 300), ("Other", 7)][: 1 + shared]:
        segment = slicer.vtkSegment()
        segment.SetLabelValue(value)
        segment.AddRepresentation(LABELMAP, layer)
        editor.segmentation.AddSegment(segment, name)
    editor.settings.SetOverwriteMode(editor.settings.OverwriteNone)
    press(editor)
    assert occupied(editor.mask("Liver")) == ALL


def test_the_axis_is_named_after_the_view_that_shows_it():
    editor = Editor(matrix=rigid([90, 0, 0], [0, 0, 0]) @ SPACING)
    editor.add("Liver", discs(DRAWN))
    editor.setParameter("Axis", "Axial")
    assert press(editor).startswith("Nothing was filled.")
    editor.setParameter("Axis", "Coronal")
    assert press(editor) == "Filled 12 slices of Liver."


def test_contours_on_crossing_planes_can_be_corrected_and_cleared():
    k, j, i = np.indices(SHAPE)
    ball = np.hypot(np.hypot(j - 24, i - 28), 2 * (k - 12)) < 19
    drawn = ball & (np.isin(k, [6, 12, 18]) | np.isin(i, [20, 28, 36]))
    editor = Editor(scan_of(ball))
    editor.add("Ball", drawn)
    press(editor)
    assert editor.mask("Ball").sum() > 0.7 * ball.sum()
    editor.paint("Ball", discs([9], radius=20))
    assert press(editor).startswith("Filled")
    press(editor, "clear")
    assert np.array_equal(editor.mask("Ball"), drawn | discs([9], radius=20))


def test_tilted_contours_are_told_how_to_align_the_view():
    k, j, i = np.indices((48, 48, 56))
    height = np.rint(k - 0.36 * (i - 28))
    drawn = np.isin(height, [14, 22, 30]) & (np.hypot(j - 24, i - 28) < 14)
    editor = Editor(np.zeros(drawn.shape, np.int16), np.eye(4))
    editor.add("Liver", drawn)
    headline, note = told(editor).splitlines()
    assert headline == "Nothing was filled."
    assert "tilted" in note and "warning button beside the Segmentation selector" in note
    assert np.array_equal(editor.mask("Liver"), drawn)


def test_doing_nothing_is_never_silent():
    editor = Editor()
    assert press(editor).startswith("No segment is chosen")
    editor.add("Empty", discs([]))
    editor.add("Single", discs([4]))
    assert told(editor).splitlines() == [
        "Nothing was filled.",
        "Empty: nothing is drawn",
        "Single: it needs two slices, and only one is drawn",
    ]
    editor.setParameter("Method", "no such method")
    assert press(editor).startswith("That failed:")
    editor.logic.SetSegmentationNode(None)
    assert press(editor) == "Select a segmentation."


def test_it_fills_without_a_source_volume(editor):
    editor.logic.SetSourceVolumeNode(None)
    assert press(editor) == "Filled 12 slices of Liver."


def test_a_surface_shown_in_3d_follows(smooth):
    smooth.node.CreateClosedSurfaceRepresentation()
    before = smooth.node.GetClosedSurfaceInternalRepresentation("Liver").GetNumberOfPoints()
    press(smooth)
    after = smooth.node.GetClosedSurfaceInternalRepresentation("Liver").GetNumberOfPoints()
    assert 0 < after != before


def test_the_strip_follows_fills_edits_and_undo(smooth):
    def letters():
        settle(controller)
        return "".join(state[0] for state in controller.strip.states)

    controller = watch(smooth)
    assert (controller.strip.first, letters()) == (3, "deeedeeedeeedeeed")
    controller.interpolate()
    settle(controller)
    assert letters() == "dfffdfffdfffdfffd"
    assert controller.message == "Filled 12 slices of Liver."
    smooth.paint("Liver", discs([9], radius=14))
    assert letters() == "dfffdfdfdfffdfffd"
    smooth.logic.Undo()
    assert letters() == "dfffdfffdfffdfffd"


def test_next_slice_jumps_to_the_least_certain_one():
    place = rigid([0, 0, 0], [10, 20, 30])
    editor = Editor()
    for node in (editor.node, editor.volume):
        node.SetAndObserveTransformNodeID(editor.add_transform(place))
    view = editor.add_node(slicer.vtkMRMLSliceNode())
    editor.add("Liver", discs([1, 3, 5, 7, 9]) | discs([19], 20, 34, 14))
    press(editor)
    controller = watch(editor)
    strip = controller.strip
    assert 11 <= strip.next_slice <= 17
    assert "doubtful" in strip.states[9:] and "doubtful" not in strip.states[:9]
    controller.jump_to_next_slice()
    assert view.GetSliceOffset() == pytest.approx(30 + 2.5 * strip.next_slice)


def test_the_preview_follows_drawing_and_changes_nothing(smooth):
    def previewed():
        node = controller.preview.node
        return occupied(smooth.mask("Liver", node)) if node else None

    hidden = [index for index in ALL if index not in DRAWN]
    controller = Controller(smooth)
    controller.set_previewing(True)
    settle(controller, previewed)
    assert previewed() == hidden
    assert controller.message == "Would fill 12 slices of Liver."
    assert not controller.preview.node.GetSaveWithScene()
    smooth.paint("Liver", discs([22]))
    settle(controller, lambda: previewed() != hidden)
    assert previewed() == [*hidden, 20, 21]
    assert occupied(smooth.mask("Liver")) == [*DRAWN, 22]
    controller.set_previewing(False)
    assert smooth.scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 1
    assert smooth.scene.GetNumberOfNodesByClass("vtkMRMLSegmentationDisplayNode") == 1


def previewing(editor):
    controller = Controller(editor)
    controller.set_previewing(True)
    settle(controller, lambda: controller.preview.node)
    return controller


def test_the_preview_cannot_pass_for_contours(smooth):
    node = previewing(smooth).preview.node
    segment, shown = node.GetSegmentation().GetSegment("Liver"), smooth.mask("Liver", node)
    assert not node.GetDisplayNode().GetVisibility2DOutline()
    assert segment.GetColor() != smooth.segmentation.GetSegment("Liver").GetColor()
    assert "not filled" in segment.GetName()
    press(smooth)
    gained = smooth.mask("Liver") & ~discs(DRAWN)
    assert not (shown & ~gained).any()
    for plane in (np.s_[9], np.s_[:, 24], np.s_[..., 28]):
        assert 0.4 < shown[plane].sum() / gained[plane].sum() < 0.6


def test_a_large_segment_has_stripes_that_show_when_the_whole_slice_does():
    editor = Editor(np.zeros((5, 200, 300), np.int16))
    editor.setParameter("Method", "sbi")
    drawn = np.zeros(editor.shape, bool)
    drawn[::4, 10:190, 10:290] = True
    editor.add("Liver", drawn)
    row = editor.mask("Liver", previewing(editor).preview.node)[2, 100, 20:280]
    assert set(np.diff(np.flatnonzero(np.diff(row)))) == {8}


def test_the_panel_does_not_call_a_preview_filled(smooth):
    controller = previewing(smooth)
    assert controller.strip.caption.startswith("Preview, not filled: Liver")
    press(smooth)
    settle(controller, lambda: controller.strip.caption.startswith("Liver"))
    tick(smooth, LEAVE)
    settle(controller, lambda: controller.notes)
    assert controller.message == "Nothing would be filled."


@pytest.mark.parametrize("switch", ["SetVisibility", "SetVisibility2D", "SetAllSegmentsVisibility"])
def test_the_preview_is_hidden_with_its_segmentation(smooth, switch):
    smooth.setParameter("Segments", "This segment")
    controller = previewing(smooth)
    getattr(smooth.node.GetDisplayNode(), switch)(False)
    controller.poll()
    assert smooth.scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 1
    getattr(smooth.node.GetDisplayNode(), switch)(True)
    settle(controller, lambda: controller.preview.node)


def test_the_preview_enters_and_leaves_the_scene_whole(smooth):
    """Or the application's subject hierarchy logs errors."""
    seen = []

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def note(_scene, _event, node):
        if node.IsA("vtkMRMLSegmentationNode"):
            display = smooth.scene.GetNodeByID(node.GetDisplayNodeID())
            seen.append((node.GetSegmentation().GetNumberOfSegments(), display is not None))

    events = (smooth.scene.NodeAddedEvent, smooth.scene.NodeAboutToBeRemovedEvent)
    observers = [smooth.scene.AddObserver(event, note) for event in events]
    previewing(smooth).close()
    for observer in observers:
        smooth.scene.RemoveObserver(observer)
    assert seen == [(1, True)] * 2


@pytest.mark.parametrize(
    ("to_volume", "caption"),
    [
        (np.eye(4), "slices 3 to 19 (S 7.5 to 47.5 mm)"),
        (rigid([0, 0, 0], [0, 0, -5]), "slices 8 to 24 (S 7.5 to 47.5 mm)"),
        (rigid([0, 180, 0], [55, 0, 23]), "slices 20 to 4 (S 7.5 to 47.5 mm)"),
        (np.diag([1, 1, 0.5, 1]), "slices 6 to 38 (S 7.5 to 47.5 mm)"),
    ],
)
def test_slices_are_numbered_as_the_source_volumes(smooth, to_volume, caption):
    smooth.logic.SetSourceVolumeNode(smooth.add_volume(SCAN, SPACING @ to_volume))
    assert watch(smooth).strip.caption == f"Liver, {discs(DRAWN).sum() * 0.0018:.2f} cc, {caption}"


@pytest.fixture
def paused(smooth, monkeypatch):
    """A controller whose fill waits inside the library, and the events that release and end it."""
    inside, release, stopped = (threading.Event() for _ in range(3))
    interpolate = filling.interpolate

    def slowly(work, progress):
        def wait(done):
            inside.set()
            assert release.wait(30)
            return progress(done)

        try:
            return interpolate(work, wait)
        except slicefill.Cancelled:
            stopped.set()
            raise

    monkeypatch.setattr(filling, "interpolate", slowly)
    controller = Controller(smooth)
    controller.interpolate()
    assert inside.wait(30)
    controller.poll()
    assert controller.job
    return controller, release, stopped


def test_cancel_stops_the_library_and_changes_nothing(smooth, paused):
    controller, release, stopped = paused
    controller.cancel()
    release.set()
    assert stopped.wait(30)
    settle(controller)
    assert controller.message.startswith("Cancelled")
    assert np.array_equal(smooth.mask("Liver"), discs(DRAWN))


def test_a_stroke_made_during_a_fill_is_kept(smooth, paused):
    controller, release, _ = paused
    smooth.paint("Liver", discs([9], radius=14))
    release.set()
    settle(controller)
    assert controller.message == "Filled 11 slices of Liver."
    assert np.array_equal(smooth.mask("Liver")[9], discs([9], radius=14)[9])


def test_undo_during_a_fill_cancels_it_and_keeps_redo(smooth, paused):
    controller, release, _ = paused
    smooth.paint("Liver", discs([22]))
    smooth.logic.Undo()
    release.set()
    settle(controller)
    assert controller.message.startswith("Cancelled")
    assert occupied(smooth.mask("Liver")) == DRAWN
    smooth.logic.Redo()
    assert occupied(smooth.mask("Liver")) == [*DRAWN, 22]


def test_closing_the_scene_during_a_fill(smooth, paused):
    controller, release, _ = paused
    smooth.scene.Clear(0)
    release.set()
    settle(controller)
    assert "nothing was changed" in controller.message
