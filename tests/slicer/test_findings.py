"""What the effect points out, the remedies that it names, and the relations that it keeps."""

import numpy as np
import pytest

pytest.importorskip("slicer_core")

import slicer
from buttons import press, tick, told
from editing import SHAPE, Editor, discs, occupied, settle
from shapes import two_balls
from slicefill_effect.controller import Controller
from slicefill_effect.tags import EXTEND, JOIN, LEAVE

import slicefill

K, J, I = np.indices(SHAPE)  # noqa: E741
DRAWN = [3, 7, 11, 15, 19]
APART = two_balls() > 0
LEFT = 28 + 6 * np.sin(K / 2) > I  # of a border that no method can guess


@pytest.fixture
def editor():
    editor = Editor()
    editor.setParameter("Method", "smooth")
    return editor


def interpolated(editor):
    controller = Controller(editor)
    controller.interpolate()
    settle(controller)
    return controller


def test_a_gap_that_is_left_leads_to_its_segment_and_its_remedy_works(editor):
    view = editor.add_node(slicer.vtkMRMLSliceNode())
    editor.add("Cord", APART)
    editor.add("Liver", discs(DRAWN, radius=4))
    controller = interpolated(editor)
    (note,) = (note for note in controller.notes if "not filled" in note.text)
    assert note.text.startswith("Cord, slices 7 to 16 (S 17.5 to 40.0 mm): not filled")
    assert note.text.endswith("tick Join all its gaps")
    controller.go_to(note)
    assert 17.5 <= view.GetSliceOffset() <= 40
    tick(editor, JOIN)
    press(editor)
    assert occupied(editor.mask("Cord")) == list(range(24))


def test_a_segment_that_is_left_alone_is_neither_filled_nor_cleared(editor):
    editor.add("Liver", discs(DRAWN))
    editor.add("Nodes", discs([2, 6], 8, 8, 4))
    tick(editor, LEAVE)
    assert "Nodes: Leave it alone is ticked" in told(editor)
    assert occupied(editor.mask("Nodes")) == [2, 6]
    tick(editor, LEAVE, False)
    assert press(editor) == "Filled 3 slices of Nodes."
    tick(editor, LEAVE)
    assert press(editor, "clear") == "Cleared 12 slices of Liver."


def test_only_the_ticked_segment_is_extended_and_unticking_takes_that_back():
    slices = [7, 11, 15]
    editor = Editor(100 * (discs(range(3, 20)) | discs(range(3, 20), 8, 8, 4)).astype(np.int16))
    editor.add("Target", discs(slices, 8, 8, 4))
    editor.add("Liver", discs(slices))
    assert "draw its tip, or tick Extend its ends" in told(editor)
    tick(editor, EXTEND)
    assert press(editor).endswith("of Liver.")
    assert {6, 16} <= {*occupied(editor.mask("Liver"))}
    assert occupied(editor.mask("Target")) == list(range(7, 16))
    assert "nothing has changed" in press(editor)
    tick(editor, EXTEND, False)
    assert "the earlier fill is removed" in told(editor)
    assert occupied(editor.mask("Liver")) == list(range(7, 16))


def test_notes_outlast_an_edit_but_not_their_segmentation(editor):
    editor.add("Cord", APART)
    controller = interpolated(editor)
    controller.strip_wanted = True
    editor.paint("Cord", discs([20], 40, 48, 4))
    settle(controller)
    assert controller.notes and not controller.message
    editor.select_segmentation(editor.add_node(slicer.vtkMRMLSegmentationNode()))
    settle(controller)
    assert not controller.notes


@pytest.mark.parametrize("outer_is_filled", [True, False])
def test_a_segment_drawn_inside_another_stays_inside(editor, outer_is_filled):
    radius = np.hypot(J - 24, I - 28)
    inner = np.isin(K, [0, 2, 6, 10, 14, 16]) & (radius < 10) & LEFT
    outer = np.isin(K, range(0, 17, 4 if outer_is_filled else 1)) & (radius < 20) & LEFT
    alone = [
        slicefill.fill(m, method="smooth", join=1, return_report=True)[0] for m in (inner, outer)
    ]
    assert (alone[0] & ~alone[1]).sum() > 20
    editor.add("PTV", outer)
    editor.add("PTV70", inner, overlap=True)
    tick(editor, JOIN)
    if not outer_is_filled:
        editor.hide("PTV")
    press(editor)
    assert occupied(editor.mask("PTV70")) == list(range(17))
    assert not (editor.mask("PTV70") & ~editor.mask("PTV")).any()
    before = [editor.mask(name) for name in ("PTV", "PTV70")]
    assert "nothing has changed" in press(editor)
    assert all(map(np.array_equal, before, map(editor.mask, ("PTV", "PTV70"))))
    press(editor, "clear")
    assert np.array_equal(editor.mask("PTV"), outer)
    assert np.array_equal(editor.mask("PTV70"), inner)


def test_abutting_segments_do_not_overlap_even_where_overlap_is_allowed(editor):
    inside = np.hypot(J - 24, I - 28) < 20
    editor.add("Left", np.isin(K, range(0, 17, 4)) & inside & LEFT)
    editor.add("Right", np.isin(K, [0, 2, 6, 10, 14, 16]) & inside & ~LEFT)
    editor.settings.SetOverwriteMode(editor.settings.OverwriteNone)
    assert press(editor).endswith("of 2 segments.")
    assert not (editor.mask("Left") & editor.mask("Right")).any()
