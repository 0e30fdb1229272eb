"""The program loses no correction, and refills what Python filled, and the reverse."""

import json
import shutil

import nibabel as nib
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dicom_support import (
    circle,
    contour,
    drawing_of,
    make_series,
    make_structure_set,
    points_of,
    rasterise,
    slice_of,
)
from itk_snap_support import layer_path, make_study
from numpy.testing import assert_array_equal
from program_support import AFFINE, columns, fail, fill_arguments, load, run, save, succeed, thinned

import slicefill

RECORD = ".slicefill.json"


def corrected(labels):
    labels = labels.copy()
    labels[2:10, 14:19, 3] = 1
    return labels


def correct(path):
    save(path, corrected(load(path)[0]))


def assert_refilled(labels):
    assert_array_equal(labels[:, :, 3], corrected(columns())[:, :, 3])
    assert (labels[:, :, 2] == 1).sum() > (columns()[:, :, 2] == 1).sum()
    assert_array_equal(labels[:, :, 5:], columns()[:, :, 5:])


@pytest.fixture(params=["fill", "batch"])
def repeatable(request, tmp_path):
    """A command that has run once, and its output."""
    (tmp_path / "in").mkdir()
    (tmp_path / "out").mkdir()
    drawn, output = save(tmp_path / "in/a.nii.gz", thinned(columns())), tmp_path / "out/a.nii.gz"
    command = fill_arguments(drawn, output)
    if request.param == "batch":
        command = ("batch", drawn.parent, "-o", output.parent, "-m", "smooth")
    succeed(*command)
    return command, output


def lose_records(output):
    for path in output.parent.glob("*.json"):
        path.unlink()


def refill_in_place(output):
    succeed(*fill_arguments(output, output, "--refill"))


def refill_twice(output):
    refill_in_place(output)
    refill_in_place(output)


def fill_in_place(output):
    succeed(*fill_arguments(output, output))


def copy_folder(output):
    aside = output.parent.rename(output.parent.with_name("aside"))
    shutil.copytree(aside, output.parent, copy_function=shutil.copyfile)


def refill_elsewhere_and_move_back(output):
    other = output.parents[1] / "other.nii.gz"
    succeed(*fill_arguments(output, other, "--refill"))
    for ending in ("", RECORD):
        shutil.move(f"{other}{ending}", f"{output}{ending}")


@pytest.mark.parametrize(
    "since",
    [
        None,
        lose_records,
        refill_in_place,
        refill_twice,
        fill_in_place,
        copy_folder,
        refill_elsewhere_and_move_back,
    ],
)
@pytest.mark.parametrize("more", [(), ("-m", "sbi")], ids=["same", "other method"])
def test_a_corrected_output_is_replaced_only_by_force(repeatable, since, more):
    command, output = repeatable
    correct(output)
    if since:
        since(output)
    before = output.read_bytes()
    done = run(*command, *more)
    assert output.read_bytes() == before
    assert "--refill" in done.stdout + done.stderr
    assert command[0] == "batch" or done.returncode == 1
    succeed(*command, *more, "--force")
    assert_array_equal(load(output)[0], columns())


@pytest.mark.parametrize("edit", ["erased slice", "new label", "renumbered", "label erased"])
def test_every_kind_of_edit_guards_an_output(edit, tmp_path):
    drawn, output = save(tmp_path / "a.nii", thinned(columns())), tmp_path / "b.nii"
    succeed(*fill_arguments(drawn, output))
    labels = columns()
    if edit == "erased slice":
        labels[:, :, 3] = 0
    elif edit == "new label":
        labels[0, 0, 0] = 3
    else:
        labels[labels == 7] = 8 if edit == "renumbered" else 0
    save(output, labels)
    assert "--force" in fail(*fill_arguments(drawn, output))
    assert_array_equal(load(output)[0], labels)


@pytest.mark.parametrize("ending", ["nii", "mha", "seg.nrrd"])
@pytest.mark.parametrize("numbers", [(3, 2), (2, 4)], ids=["swapped", "renumbered"])
def test_other_numbers_for_labels_without_gaps_guard_an_output(numbers, ending, tmp_path):
    labels = thinned(columns())
    labels[0, 0, 2:5], labels[23, 0:2, 2:5] = 2, 3
    output = tmp_path / f"b.{ending}"
    command = fill_arguments(save(tmp_path / "a.nii", labels), output)
    for _ in range(2):
        succeed(*command)
    edited = load(output)[0]
    edited[0, 0, 2:5], edited[23, 0:2, 2:5] = numbers
    if ending == "seg.nrrd":
        nrrd.write(str(output), edited, nrrd.read_header(str(output)))
    else:
        save(output, edited)
    for more in [(), ("-m", "sbi")]:
        assert "--force" in fail(*command, *more)
    assert_array_equal(load(output)[0], edited)


@pytest.mark.parametrize("ending", ["mhd", "nhdr", "hdr"])
def test_the_voxels_of_a_renamed_header_are_replaced_only_by_force(ending, tmp_path):
    output = tmp_path / f"b.{ending}"
    command = fill_arguments(save(tmp_path / "a.nii", thinned(columns())), output)
    succeed(*command)
    output.unlink()
    succeed(*command)  # the same voxels again
    succeed("convert", save(tmp_path / "edit.nii", corrected(columns())), output)
    output.rename(tmp_path / f"corrected.{ending}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "another header" in fail(*command)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    succeed(*command, "--force")
    save(tmp_path / "a.nii", thinned(columns()) // 7)
    succeed(*command)  # its own voxel file


def test_an_output_that_was_saved_in_an_unreadable_way_is_kept(tmp_path):
    drawn, output = save(tmp_path / "a.nii", thinned(columns())), tmp_path / "b.nii"
    succeed(*fill_arguments(drawn, output))
    save(output, corrected(columns(np.complex64)))
    assert "cannot be read now" in fail(*fill_arguments(drawn, output))


@pytest.mark.parametrize("since", [None, lose_records, copy_folder, refill_in_place])
def test_an_untouched_output_is_filled_again(repeatable, since):
    command, output = repeatable
    if since:
        since(output)
    succeed(*command)
    succeed(*command, "-m", "sbi", "--label", "7")
    assert_array_equal(load(output)[0], np.where(columns() == 7, 7, thinned(columns())))


def test_an_output_follows_a_drawing_that_has_changed(repeatable, tmp_path):
    command, output = repeatable
    save(tmp_path / "in/a.nii.gz", thinned(columns()) // 7)
    succeed(*command)
    assert_array_equal(load(output)[0], columns() // 7)


def test_a_refill_can_be_repeated_but_replaces_no_later_correction(tmp_path):
    first, second = tmp_path / "first.nii", tmp_path / "second.nii"
    succeed(*fill_arguments(save(tmp_path / "a.nii", thinned(columns())), first))
    correct(first)
    command = fill_arguments(first, second, "--refill")
    assert "taken as corrected: z 3" in succeed(*command)
    succeed(*command, "-m", "sbi")
    later = load(second)[0]
    later[2:4, 3:5, 7] = 0
    save(second, later)
    assert "--refill" in fail(*command)


def test_a_refill_from_an_output_that_was_corrected_too_does_not_replace_it(tmp_path):
    output = tmp_path / "b.nii"
    succeed(*fill_arguments(save(tmp_path / "a.nii", thinned(columns())), output))
    stale_copy = shutil.copy(output, tmp_path / "copy.nii")
    correct(output)
    refill_in_place(output)
    before = output.read_bytes()
    save(tmp_path / "a.nii", thinned(columns()) // 7)
    assert "--force" in fail(*fill_arguments(tmp_path / "a.nii", output))
    assert "--force" in fail(*fill_arguments(stale_copy, output))
    assert output.read_bytes() == before


def test_a_drawing_is_not_taken_for_an_earlier_output(tmp_path):
    other = save(tmp_path / "other.nii", thinned(corrected(columns())) + (columns() == 7))
    drawn = save(tmp_path / "a.nii", thinned(columns()))
    assert "no record" in fail(*fill_arguments(drawn, other))


def test_a_refill_remembers_its_options(tmp_path):
    ramp = np.indices(columns().shape)[1].astype(np.int16)
    scan, output = ("-i", save(tmp_path / "scan.nii", ramp)), tmp_path / "b.nii"
    drawn = save(tmp_path / "a.nii", thinned(columns()))
    succeed(*fill_arguments(drawn, output, *scan, "--label", "1", "--intensity-range", "0,9"))
    expected = np.where((columns() == 1) & (ramp <= 9), 1, thinned(columns()))
    said = succeed("fill", output, "-o", output, "--refill", *scan, "-m", "sbi")
    assert "Kept from the earlier fill: --label, --intensity-range;" in said
    assert_array_equal(load(output)[0], expected)
    assert "needs --image" in fail("fill", output, "-o", output, "--refill")
    succeed(*fill_arguments(output, output, "--new-options"))
    assert_array_equal(load(output)[0], columns())


def test_a_label_that_a_refill_excludes_stays_excluded(tmp_path):
    drawn, output = save(tmp_path / "a.nii", thinned(columns())), tmp_path / "b.nii"
    succeed(*fill_arguments(drawn, output))
    succeed(*fill_arguments(output, output, "--refill", "--exclude", "1"))
    correct(output)
    refill_in_place(output)
    assert_array_equal(load(output)[0], corrected(columns()))
    succeed(*fill_arguments(output, output, "--refill", "--label", "1"))
    assert_refilled(load(output)[0])


def test_an_option_that_was_replaced_does_not_come_back(tmp_path):
    labels = thinned(columns())
    labels[4:6, 5:7, 3], labels[4:6, 5:7, 7] = 2, 3
    drawn, output = save(tmp_path / "a.nii", labels), tmp_path / "b.nii"
    succeed(*fill_arguments(drawn, output, "--over", "2"))
    succeed(*fill_arguments(output, output, "--refill", "--over", "3"))
    over = json.loads(output.with_name(f"b.nii{RECORD}").read_text())["options"]["over"]
    assert [item["label"] for item in over] == [3]


@pytest.mark.parametrize("edit", ["renamed", "point moved"])
@pytest.mark.parametrize("is_refilled", [False, True])
def test_edits_that_change_no_voxel_guard_a_structure_set(edit, is_refilled, tmp_path):
    series, output = make_series(tmp_path / "ct"), tmp_path / "filled.dcm"
    drawn, scan = tmp_path / "drawn.dcm", ("-i", series.folder)
    for x, name in ((5, "Mark"), (9, "Isocentre")):  # the output follows such edits of its drawing
        contours = [circle(20, 18, 9, z) for z in (0, 5)]
        make_structure_set(drawn, series, {"GTV": contours, name: [np.array([[x, 9, 2]])]})
        succeed(*fill_arguments(drawn, output, *scan))
    dataset = pydicom.dcmread(output)
    if edit == "renamed":
        dataset.StructureSetROISequence[1].ROIName = "Boost"
    else:
        drawing_of(dataset, "Isocentre").ContourSequence = [contour(np.array([[12, 9, 2]]))]
    dataset.save_as(output)
    if is_refilled:
        succeed(*fill_arguments(output, output, *scan, "--refill"))
    before = output.read_bytes()
    assert "--force" in fail(*fill_arguments(drawn, output, *scan))
    assert output.read_bytes() == before


def test_a_name_given_to_a_segment_guards_an_output(tmp_path):
    drawn, output = save(tmp_path / "a.nii", thinned(columns())), tmp_path / "b.seg.nrrd"
    for _ in range(2):
        succeed(*fill_arguments(drawn, output))
    output.write_bytes(output.read_bytes().replace(b"_Name:=Label 7", b"_Name:=Liver"))
    assert "--force" in fail(*fill_arguments(drawn, output))


def test_an_erased_slice_is_named_and_can_be_redone(tmp_path):
    output, erased = tmp_path / "b.nii", columns()
    succeed(*fill_arguments(save(tmp_path / "a.nii", thinned(columns())), output))
    erased[:12, :, 3] = 0
    said = succeed(*fill_arguments(save(output, erased), output, "--refill"))
    assert "left empty inside the structure: z 3; --redo-erased" in said
    assert not load(output)[0][:12, :, 3].any()
    succeed(*fill_arguments(output, output, "--redo-erased"))
    assert_array_equal(load(output)[0], columns())


def test_a_cropped_and_reoriented_output_is_refilled(tmp_path):
    output = tmp_path / "b.nii"
    succeed(*fill_arguments(save(tmp_path / "a.nii", thinned(columns())), output))
    correct(output)
    turn = [[2, 1], [0, -1], [1, -1]]
    nib.save(nib.load(output).slicer[1:, 2:].as_reoriented(turn), tmp_path / "c.nii")
    succeed(*fill_arguments(tmp_path / "c.nii", tmp_path / "d.nii", "--refill-from", output))
    back = nib.load(tmp_path / "d.nii").as_reoriented([[1, -1], [2, -1], [0, 1]])
    assert_refilled(np.pad(np.asarray(back.dataobj), ((1, 0), (2, 0), (0, 0))))


def test_a_newer_record_is_named_as_the_cause(tmp_path):
    output, beside = tmp_path / "b.nii", tmp_path / f"b.nii{RECORD}"
    succeed(*fill_arguments(save(tmp_path / "a.nii", thinned(columns())), output))
    beside.write_text(json.dumps(json.loads(beside.read_text()) | {"version": 99}))
    assert "newer slicefill" in fail(*fill_arguments(output, output, "--refill"))


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "seg.nrrd"])
def test_python_refills_the_program_s_file_and_the_program_its_result(ending, tmp_path):
    first, second = tmp_path / f"b.{ending}", tmp_path / f"c.{ending}"
    succeed(*fill_arguments(save(tmp_path / "a.nii", thinned(columns())), first))
    image = sitk.ReadImage(first)
    image[2:10, 14:19, 3] = 1
    again, report = slicefill.fill(image, refill=slicefill.Record.load(first), return_report=True)
    assert report.method == "smooth" and report.labels[7].edits.is_idle
    sitk.WriteImage(again, second)
    if ending == "nii.gz":
        report.record.save(second)
    assert_refilled(load(second)[0])
    assert "z 1,3,5,9" in succeed(*fill_arguments(second, second, "--refill", "-m", "sbi"))


def test_the_program_refills_an_array_that_python_filled(tmp_path):
    filled, report = slicefill.fill(thinned(columns()).T, method="smooth", return_report=True)
    path = save(tmp_path / "b.nii", corrected(filled.T))
    report.record.save(path)
    refill_in_place(path)
    assert_refilled(load(path)[0])


def test_a_workspace_s_layer_is_refilled_by_python_and_then_as_a_workspace(tmp_path):
    workspace = tmp_path / "filled.itksnap"
    succeed(*fill_arguments(make_study(tmp_path / "study"), workspace))
    path = layer_path(workspace, 2)
    image = nib.Nifti1Image(corrected(columns(np.uint16)), AFFINE)
    again, report = slicefill.fill(image, refill=slicefill.Record.load(path), return_report=True)
    nib.save(again, path)
    report.record.save(path)
    assert "z 2,4,6,10" in succeed(*fill_arguments(workspace, workspace, "--refill"))
    assert_refilled(load(layer_path(workspace, 2))[0])


# ---- Through a planning system ----


def rounded(dataset):
    for stored in drawing_of(dataset, "GTV").ContourSequence:
        stored.ContourData = [f"{float(value):.1f}" for value in stored.ContourData]


def resampled(dataset):
    """Points lie evenly along each outline, half a pixel apart, and are rounded."""
    drawing = drawing_of(dataset, "GTV")
    for n, stored in enumerate(drawing.ContourSequence):
        points = points_of(stored)
        closed = np.r_[points, points[:1]]
        lengths = np.r_[0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum()]
        steps = np.arange(0.3, lengths[-1], 0.5)
        even = np.column_stack([np.interp(steps, lengths, along) for along in closed.T])
        drawing.ContourSequence[n] = contour(even + np.array([0.1, 0.1, 0]))
    rounded(dataset)


@pytest.fixture
def exported(tmp_path):
    """Refills the filled structure set after a change, and returns the report's edits."""
    series, first = make_series(tmp_path / "ct"), tmp_path / "filled.dcm"
    contours = [circle(20.3 + z / 3, 18.6, 9.2 + z / 2, z) for z in (0, 5, 10)]
    drawn = make_structure_set(tmp_path / "drawn.dcm", series, {"GTV": contours})
    succeed(*fill_arguments(drawn, first, "-i", series.folder))

    def refill(*changes):
        dataset = pydicom.dcmread(first)
        dataset.remove_private_tags()
        for change in changes:
            change(dataset)
        dataset.save_as(back := tmp_path / "back.dcm")
        more = "-i", series.folder, "--refill-from", first, "--report", tmp_path / "report.json"
        succeed(*fill_arguments(back, tmp_path / "again.dcm", *more))
        edits = json.loads((tmp_path / "report.json").read_text())["labels"][0]["edits"]
        return edits, rasterise(back, "GTV"), rasterise(tmp_path / "again.dcm", "GTV")

    return refill


@pytest.mark.parametrize("noise", [rounded, resampled])
def test_rounded_contours_are_not_taken_for_corrections(noise, exported):
    edits, back, again = exported(noise)
    assert edits["corrected"] == [] and len(edits["generated"]) == 8
    assert_array_equal(again, back)


@pytest.mark.parametrize("noise", [rounded, resampled])
@pytest.mark.parametrize("push", [2, -2])
def test_a_small_edit_among_rounded_contours_is_noticed(noise, push, exported):
    def nudge(dataset):
        """Three pixels of the outline move by two."""
        drawing = drawing_of(dataset, "GTV")
        n = [slice_of(stored) for stored in drawing.ContourSequence].index(3)
        points = points_of(drawing.ContourSequence[n])
        points[(abs(points[:, 1] - 19) < 1.6) & (points[:, 0] > 20), 0] += push
        drawing.ContourSequence[n] = contour(points)

    edits, back, again = exported(noise, nudge)
    assert edits["corrected"] == [3]
    assert_array_equal(again[:, :, [0, 3, *range(5, 11)]], back[:, :, [0, 3, *range(5, 11)]])
