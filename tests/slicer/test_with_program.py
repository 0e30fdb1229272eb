"""The effect and the program refill each other's files."""

import numpy as np
import pytest

pytest.importorskip("slicer_core")

from buttons import press, tick, told
from editing import Editor, changed_slices, discs, occupied
from program_support import fill_arguments, succeed
from shapes import two_balls
from slicefill_effect.tags import JOIN, Tags

LIVER, TUMOUR = discs([3, 7, 11, 15, 19]), discs([7, 11], radius=3)
CORRECTION = discs([17], radius=14)
APART = two_balls() > 0


def opened(path=None):
    editor = Editor()
    editor.setParameter("Method", "smooth")
    if path:
        editor.load(path)
    else:
        editor.add("Liver", LIVER)
        editor.add("Tumour", TUMOUR, overlap=True)
    return editor


def assert_only_the_drawing_counts_as_drawn(editor):
    press(editor, "clear")
    assert np.array_equal(editor.mask("Liver"), LIVER | CORRECTION)
    assert np.array_equal(editor.mask("Tumour"), TUMOUR)


@pytest.mark.parametrize("crop", [False, True])
def test_the_program_refills_what_the_effect_filled(tmp_path, crop):
    editor, saved, output = opened(), tmp_path / "saved.seg.nrrd", tmp_path / "out.seg.nrrd"
    press(editor)
    editor.paint("Liver", CORRECTION)
    corrected = editor.mask("Liver")
    editor.save(saved, crop)
    succeed(*fill_arguments(saved, output, "--refill"))
    later = opened(output)
    assert changed_slices(corrected, later.mask("Liver")) == [16, 18]
    assert_only_the_drawing_counts_as_drawn(later)


def test_the_effect_refills_what_the_program_filled(tmp_path):
    drawn, output = tmp_path / "drawn.seg.nrrd", tmp_path / "out.seg.nrrd"
    opened().save(drawn)
    succeed(*fill_arguments(drawn, output))
    editor = opened(output)
    editor.logic.SetSourceVolumeNode(None)  # as the program had none; a new scan redoes every gap
    editor.paint("Liver", CORRECTION)
    corrected = editor.mask("Liver")
    assert press(editor) == "Filled 2 slices of Liver."
    assert changed_slices(corrected, editor.mask("Liver")) == [16, 18]
    assert_only_the_drawing_counts_as_drawn(editor)


def test_a_join_goes_with_the_file_in_both_directions(tmp_path):
    editor, drawn, joined = Editor(), tmp_path / "drawn.seg.nrrd", tmp_path / "joined.seg.nrrd"
    editor.add("Cord", APART)
    editor.save(drawn)
    succeed(*fill_arguments(drawn, joined, "--join", "Cord"))
    editor = opened(joined)
    editor.settings.SetSelectedSegmentID("Cord")
    assert Tags.of(editor.segmentation.GetSegment("Cord")).is_joined
    press(editor)
    editor.save(joined)
    succeed(*fill_arguments(joined, tmp_path / "again.seg.nrrd", "--refill"))
    assert occupied(opened(tmp_path / "again.seg.nrrd").mask("Cord")) == list(range(24))
    tick(editor, JOIN, False)
    press(editor, "clear")
    assert "tick Join" in told(editor)
    assert np.array_equal(editor.mask("Cord"), APART)
