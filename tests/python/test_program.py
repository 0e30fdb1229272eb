"""slicefill fill: its options, what it prints, and how it matches the image."""

import json
import os
import pty
import subprocess

import nibabel as nib
import nrrd
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from program_support import (
    AFFINE,
    PROGRAM,
    columns,
    fail,
    fill_arguments,
    load,
    run,
    save,
    succeed,
    thinned,
)


@pytest.fixture
def drawn(tmp_path):
    return save(tmp_path / "drawn.nii.gz", thinned(columns()))


def filled(labels, *options) -> np.ndarray:
    output = labels.with_name("filled.nii")
    succeed(*fill_arguments(labels, output, *options))
    return load(output)[0]


def test_help_has_examples_and_version_is_one_line():
    for command in ([], ["fill"], ["evaluate"]):
        assert "Examples:" in succeed(*command, "--help")
    assert "smooth" in succeed("fill", "--help").split("Examples:")[0]
    assert succeed("--version").startswith("slicefill 0.")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "Usage"),
        ("fil", "unknown command"),
        ("fill -o b.nii", "labels are missing"),
        ("fill a.nii", "--output"),
        ("fill a.nii c.nii -o b.nii", "too many"),
        ("fill a.nii -o b.nii --nonsense", "--nonsense"),
        ("fill a.nii -o b.nii --method magic", "smooth"),
        ("fill a.nii -o b.nii --axis w", "x|y|z"),
        ("fill a.nii -o b.nii --device tpu", "cpu|cuda"),
        ("fill a.nii -o b.nii --threads -1", "--threads"),
        ("fill a.nii -o b.nii --slices 4-2", "--slices"),
        ("fill a.nii -o b.nii --slices 0-8:0", "--slices"),
        ("fill a.nii -o b.nii --slices 1,,2", "--slices"),
        ("fill a.nii -o b.nii --slices 0-9223372036854775807", "--slices"),
        ("fill a.nii -o b.nii --preview b.jpg", ".png"),
        ("fill a.nii -o b.nii -i c.nii --intensity-range 9,1", "LOW,HIGH"),
        ("fill a.nii -o b.nii --intensity-range 1,9", "--image"),
        ("evaluate a.nii --every 1", "--every"),
        ("evaluate a.nii --method sbi,", "unknown method"),
        ("evaluate a.nii --tolerance nan", "--tolerance"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, complaint):
    done = run(*arguments.split())
    assert done.returncode == 2
    assert complaint in done.stderr


def test_summary_and_report_say_what_was_filled(drawn, tmp_path):
    output, report = tmp_path / "out.nii", tmp_path / "report.json"
    summary = succeed(*fill_arguments(drawn, output, "--report", report))
    added = np.count_nonzero(columns()) - np.count_nonzero(thinned(columns()))
    assert f"Filled {added} voxels with smooth" in summary
    assert f"label 1: drawn on z 1,5,9; filled 6 slices, {8 * 11 * 6} voxels" in summary
    assert json.loads(report.read_text())["filled_voxels"] == added
    assert succeed(*fill_arguments(drawn, output, "--quiet")) == ""
    piped = succeed(*fill_arguments(drawn, output, "--quiet", "--report", "/dev/stdout"))
    assert piped == report.read_text()


@pytest.mark.parametrize("labels", [columns(), columns() * 0], ids=["finished", "empty"])
def test_doing_nothing_is_explained(labels, tmp_path):
    source, report = save(tmp_path / "in.nii", labels), tmp_path / "report.json"
    extras = ("--report", report, "--preview", tmp_path / "preview.png")
    summary = succeed(*fill_arguments(source, tmp_path / "out.nii", *extras))
    described = json.loads(report.read_text())
    notes = [note for part in (described, *described["labels"]) for note in part["notes"]]
    assert "Filled nothing" in summary
    assert notes and all(note in summary for note in notes)


def test_a_long_summary_keeps_the_labels_that_have_notes(tmp_path):
    labels = np.zeros((200, 8, 11), np.uint8)
    for label in range(1, 41):
        labels[5 * label - 5 : 5 * label - 1, 2:6, 1::4] = label
    labels[:, :, 2:][labels[:, :, 2:] == 40] = 0
    source = save(tmp_path / "in.nii", labels)
    summary = succeed(*fill_arguments(source, tmp_path / "out.nii", "--axis", "z"))
    assert "label 40: drawn on z 1; nothing filled" in summary
    assert "and 20 more" in summary


def test_the_default_method_fills(drawn, tmp_path):
    assert "with deep" in succeed("fill", drawn, "--output", tmp_path / "out.nii")
    assert (load(tmp_path / "out.nii")[0] == columns()).mean() > 0.98


def test_label_and_slices_limit_the_fill(drawn):
    only_seven = np.where(columns() == 7, 7, thinned(columns()))
    assert_array_equal(filled(drawn, "--label", "5-8"), only_seven)
    assert_array_equal(filled(drawn, "--label", "1", "--label", "7", "--threads", "1"), columns())
    upper = np.where(np.arange(11) >= 5, columns(), thinned(columns()))
    assert_array_equal(filled(drawn, "--slices", "5,9"), upper)
    assert_array_equal(filled(drawn, "--slices", "1-9:4", "--axis", "z"), columns())


@pytest.mark.parametrize("axis", range(3))
def test_axis_is_the_files_own(axis, tmp_path):
    source = save(tmp_path / "in.nii", np.moveaxis(thinned(columns()), 2, axis))
    assert_array_equal(filled(source, "--axis", "xyz"[axis]), np.moveaxis(columns(), 2, axis))


def test_other_labels_are_painted_over_only_when_named(tmp_path):
    labels = thinned(columns())
    labels[4:6, 5:8, 3] = 9
    source = save(tmp_path / "in.nii", labels)
    assert_array_equal(filled(source), np.where(labels == 9, 9, columns()))
    assert_array_equal(filled(source, "--over", "9"), columns())


def test_refill_starts_from_an_edited_slice(drawn, tmp_path):
    report = tmp_path / "report.json"
    corrected = filled(drawn, "--report", report)
    corrected[2:10, 14:19, 3] = 1
    again = filled(save(tmp_path / "corrected.nii", corrected), "--refill-from", report)
    assert_array_equal(again[:, :, 3], corrected[:, :, 3])
    assert (again[:, :, 2] == 1).sum() > (columns()[:, :, 2] == 1).sum()
    assert_array_equal(again[:, :, 5:], columns()[:, :, 5:])
    message = fail(*fill_arguments(drawn, tmp_path / "x.nii", "--refill-from", drawn))
    assert "drawn.nii.gz: has no record of a fill" in message


def test_devices_are_listed_and_a_missing_gpu_is_refused_with_its_cause(drawn, tmp_path):
    cpu, cuda = (line.split(maxsplit=2) for line in succeed("devices").splitlines())
    assert (cpu[:2], cuda[0]) == (["cpu", "usable"], "cuda")
    if cuda[1] == "usable":
        assert_array_equal(filled(drawn, "--device", "cuda"), columns())
    else:
        output = tmp_path / "out.nii"
        for command in (fill_arguments(drawn, output), ("evaluate", drawn)):
            assert fail(*command, "--device", "cuda") == f"slicefill: no usable GPU: {cuda[2]}\n"
        assert not output.exists()
    assert_array_equal(filled(drawn, "--device", "auto", "--axis", "auto"), columns())
    assert_array_equal(filled(drawn, "--device", "cpu"), columns())


def test_a_terminal_gets_a_progress_bar(drawn, tmp_path):
    ours, theirs = pty.openpty()
    command = [PROGRAM, *fill_arguments(drawn, tmp_path / "out.nii")]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    os.set_blocking(ours, False)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"Filling [" in shown and shown.endswith(b"\033[K")


def ramp(shape, affine) -> np.ndarray:
    """An image that is linear in physical space, and so survives linear resampling."""
    places = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
    return (places @ [3.1, 1.7, 0.9]).astype(np.float32)


def grid(rows) -> np.ndarray:
    return AFFINE @ np.array([*rows, [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("name", "shape", "affine"),
    [
        ("same.mha", (24, 20, 11), AFFINE),
        ("turned.nii", (11, 24, 20), grid([[0, -1, 0, 23], [0, 0, 1, 0], [-1, 0, 0, 10]])),
        ("wider.nrrd", (30, 30, 20), grid([[1, 0, 0, -3], [0, 1, 0, -2], [0, 0, 1, -4]])),
        ("narrower.nrrd", (20, 15, 9), grid([[1, 0, 0, 2], [0, 1, 0, 3], [0, 0, 1, 1]])),
        ("oblique.nii", (24, 24, 24), np.array([[2, 0, 0, -9], [0, 2, 0, -11], [0, 0, 2, -2]])),
    ],
)
def test_the_image_is_matched_in_physical_space(drawn, name, shape, affine):
    affine = np.vstack([affine[:3], [0, 0, 0, 1]])
    image = save(drawn.with_name(name), ramp(shape, affine), affine)
    intensities = ramp(columns().shape, AFFINE)
    # The limit lies in the widest space between values, where rounding cannot matter.
    values = np.unique(intensities[columns() == 1])[200:-200]
    widest = np.argmax(np.diff(values))
    limit = values[widest : widest + 2].mean()
    expected = np.where(intensities < limit, columns(), thinned(columns()))
    assert 0 < (expected != columns()).sum() < (thinned(columns()) != columns()).sum()
    got = filled(drawn, "--image", image, "--intensity-range", f"-1000,{limit}")
    assert_array_equal(got, expected)


def test_a_scaled_image_is_read_in_its_true_units(drawn, tmp_path):
    stored = np.zeros(columns().shape, np.int16)
    stored[:12] = 500
    image = nib.Nifti1Image(stored, AFFINE)
    image.header.set_slope_inter(2, -1024)
    nib.save(image, tmp_path / "ct.nii.gz")
    got = filled(drawn, "--image", tmp_path / "ct.nii.gz", "--intensity-range", "-100,0")
    assert_array_equal(got, np.where(columns() == 1, 1, thinned(columns())))


def test_an_image_that_misses_the_labels_is_refused_with_both_grids(drawn, tmp_path):
    image = save(tmp_path / "short.nii", np.zeros((24, 20, 7), np.int16))
    message = fail(*fill_arguments(drawn, tmp_path / "out.nii", "--image", image))
    for part in ("short.nii", "24 x 20 x 7", "drawn.nii.gz", "24 x 20 x 11"):
        assert part in message


def test_preview_shows_drawn_and_filled_contours_in_proportion(tmp_path):
    labels = np.zeros((40, 20, 11), np.uint8)
    labels[10:30, 5:15, 1:6:4] = 1  # 20 x 10 voxels, but a square of 20 mm
    source = save(tmp_path / "in.nii", labels, np.diag([1, 2, 3, 1]))
    filled(source, "--preview", tmp_path / "preview.png")
    pixels = np.asarray(Image.open(tmp_path / "preview.png")).astype(int)
    first_row = pixels[70:320]
    tiles = np.array_split(first_row, 5, axis=1)
    for tile, is_drawn in zip(tiles, [True, False, False, False, True], strict=True):
        warmth = tile[..., 0] - tile[..., 2]
        outline = np.argwhere(warmth > 150 if is_drawn else warmth < -150)
        height, width = np.ptp(outline, axis=0)
        assert width > 100 and abs(height - width) <= 2


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
def test_uncertainty_lies_on_the_labels_grid_and_in_their_gaps(tmp_path, ending):
    drawn = thinned(columns(np.int16))
    drawn[2:7, :, 9] = 0
    labels, unsure = save(tmp_path / "drawn.nrrd", drawn), tmp_path / f"unsure{ending}"
    summary = succeed("fill", labels, "-o", tmp_path / "out.nrrd", "--uncertainty", unsure)
    values, affine = load(unsure)
    np.testing.assert_allclose(affine, AFFINE, atol=1e-5)
    assert values.dtype == np.uint8
    assert not values[:, :, [0, 1, 5, 9, 10]].any()
    assert values[:, :, 7].max() > 50
    assert "Most worth drawing next: label 1 on z 7" in summary
    assert "is an input" in fail("fill", labels, "-o", unsure, "--uncertainty", labels)
    assert "unsure" in fail("fill", labels, "-o", unsure, "--uncertainty", unsure)


def test_an_unknown_name_is_answered_with_the_names(tmp_path):
    header = {
        f"Segment{n}_{key}": value
        for n, (name, label) in enumerate([("Bone", "1"), ("Liver", "7")])
        for key, value in [("ID", name), ("Name", name), ("LabelValue", label)]
    }
    nrrd.write(str(source := tmp_path / "a.seg.nrrd"), thinned(columns()), header)
    for option in ("--label", "--join", "--exclude", "--over"):
        message = fail(*fill_arguments(source, tmp_path / "b.nrrd", option, "liver"))
        assert message.endswith('no label named "liver"; it has "Liver", "Bone"\n')
    succeed(*fill_arguments(source, tmp_path / "b.nrrd", "--exclude", "Liver"))
    expected = np.where(columns() == 7, thinned(columns()), columns())
    assert np.array_equal(nrrd.read(str(tmp_path / "b.nrrd"))[0], expected)
