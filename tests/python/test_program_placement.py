"""Labels lie on their scan as they did in the program that they were drawn in."""

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from program_support import AFFINE, columns, fail, fill_arguments, load, run, save, succeed, thinned

BOX = np.s_[1:22, 2:18, 1:10]
RANGE = "--intensity-range", "50,200"


def moved(affine, voxels):
    return affine @ nib.affines.from_matvec(np.eye(3), voxels)


def scan_voxels():
    """Bright only under the labels, so that the range finds any shift."""
    return np.int16(100) * (columns() > 0)


def scan_with_two_forms(path, shift, sform_code=2):
    scan = nib.Nifti1Image(scan_voxels(), None)
    scan.set_qform(AFFINE, 1)
    scan.set_sform(moved(AFFINE, shift), sform_code)
    scan.to_filename(path)
    return path


def drawn_in_itk(scan, path, box=np.s_[:, :, :]):
    labels = sitk.GetImageFromArray(thinned(columns()).T)
    labels.CopyInformation(sitk.ReadImage(scan))
    sitk.WriteImage(labels[box], path)
    return path


def fill(labels, scan):
    output = labels.with_name(f"filled-{labels.name}")
    done = run(*fill_arguments(labels, output, "--image", scan, *RANGE))
    assert done.returncode == 0, done.stderr
    return load(output)[0], done.stderr


@pytest.mark.parametrize("ending", [".nii", ".nrrd"])
@pytest.mark.parametrize("shift", [(3, 0, 0), (0.4, 2.5, 0), (90, 0, 0)])
@pytest.mark.parametrize("box", [np.s_[:, :, :], BOX])
def test_labels_from_itk_follow_the_qform(box, shift, ending, tmp_path):
    scan = scan_with_two_forms(tmp_path / "scan.nii", shift)
    filled, warning = fill(drawn_in_itk(scan, tmp_path / f"a{ending}", box), scan)
    assert_array_equal(filled, columns()[box])
    assert warning == ""


def test_labels_from_nibabel_follow_the_sform(tmp_path):
    scan = scan_with_two_forms(tmp_path / "scan.nii", (3, 0, 0))
    labels = save(tmp_path / "a.nii", thinned(columns()), nib.load(scan).affine)
    assert_array_equal(fill(labels, scan)[0], columns())


def test_cropped_labels_that_fit_both_forms_are_warned_of(tmp_path):
    scan = scan_with_two_forms(tmp_path / "scan.nii", (1, 0, 0))
    filled, warning = fill(drawn_in_itk(scan, tmp_path / "a.nrrd", BOX), scan)
    assert_array_equal(filled, columns()[BOX])
    assert "the qform, as in ITK and Slicer, is used" in warning
    affine = moved(nib.load(scan).affine, (1, 2, 1))
    filled, warning = fill(save(tmp_path / "b.nii", thinned(columns())[BOX], affine), scan)
    assert_array_equal(filled, columns()[BOX])
    assert "the sform is used" in warning


def test_what_is_made_on_a_scan_with_two_forms_lies_on_it_in_every_program(tmp_path):
    scan = scan_with_two_forms(tmp_path / "scan.nii", (0.3, 4, 0))
    labels = save(tmp_path / "a.nii", columns()[BOX], moved(nib.load(scan).affine, (1, 2, 1)))
    succeed("convert", labels, tmp_path / "b.nii", "--image", scan)
    assert_allclose(load(tmp_path / "b.nii")[1], load(scan)[1], atol=1e-4)
    assert_allclose(nib.load(tmp_path / "b.nii").affine, nib.load(scan).affine, atol=1e-4)
    assert_array_equal(load(tmp_path / "b.nii")[0], columns())


@pytest.mark.parametrize("box", [np.s_[:, :, :], BOX])
def test_itk_passes_over_a_nrrds_units(box, tmp_path):
    voxels, header = nrrd.read(str(save(tmp_path / "scan.nrrd", scan_voxels())))
    nrrd.write(str(tmp_path / "scan.nrrd"), voxels, header | {"space units": ["um"] * 3})
    labels = drawn_in_itk(tmp_path / "scan.nrrd", tmp_path / "a.nii", box)
    assert_array_equal(fill(labels, tmp_path / "scan.nrrd")[0], columns()[box])
    true = save(tmp_path / "b.nrrd", thinned(columns()), np.diag([1e-3] * 3 + [1]) @ AFFINE)
    assert_array_equal(fill(true, tmp_path / "scan.nrrd")[0], columns())


def reference_geometry(path):
    """As Slicer reads it: a matrix to RAS by rows, then the first and last index on each axis."""
    parameters = nrrd.read_header(str(path))["Segmentation_ConversionParameters"].split("&")
    (stated,) = (own.split("|")[1] for own in parameters if own.startswith("Reference image geo"))
    numbers = np.array(stated.rstrip(";").split(";"), float)
    return numbers[:16].reshape(4, 4), numbers[16:].tolist()


@pytest.mark.parametrize("ending", [".nii", ".nrrd"])
@pytest.mark.parametrize("has_scan", [True, False])
def test_a_new_segmentation_lets_slicer_paint_on_the_whole_scan(has_scan, ending, tmp_path):
    scan, output = save(tmp_path / "scan.nii", scan_voxels()), tmp_path / "filled.seg.nrrd"
    labels = drawn_in_itk(scan, tmp_path / f"a{ending}", BOX)
    for _ in range(2):
        succeed(*fill_arguments(labels, output, *("--image", scan) * has_scan))
    matrix, extent = reference_geometry(output)
    assert_allclose(matrix, AFFINE if has_scan else moved(AFFINE, (1, 2, 1)), atol=1e-4)
    assert extent == ([0, 23, 0, 19, 0, 10] if has_scan else [0, 20, 0, 15, 0, 8])


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
def test_a_conversion_takes_its_scans_grid(ending, tmp_path):
    scan = save(tmp_path / "scan.nii", scan_voxels())
    turn = np.array([[0, -1, 0, 21], [1, 0, 0, 2], [0, 0, 1, 1], [0, 0, 0, 1]])
    labels = save(tmp_path / f"a{ending}", columns()[BOX][::-1].swapaxes(0, 1), AFFINE @ turn)
    succeed("convert", labels, tmp_path / f"b{ending}", "--image", scan)
    voxels, affine = load(tmp_path / f"b{ending}")
    assert_array_equal(voxels, columns())
    assert_allclose(affine, AFFINE, atol=1e-4)


def test_a_segmentation_keeps_its_tags_on_its_scans_grid(tmp_path):
    scan, cropped = save(tmp_path / "scan.nii", scan_voxels()), tmp_path / "a.seg.nrrd"
    succeed("convert", drawn_in_itk(scan, tmp_path / "a.nii", BOX), cropped)
    voxels, header = nrrd.read(str(cropped))
    nrrd.write(str(cropped), voxels, header | {"Segment1_Tags": "Terminology:Liver|"})
    succeed("convert", cropped, tmp_path / "b.seg.nrrd", "--image", scan)
    voxels, header = nrrd.read(str(tmp_path / "b.seg.nrrd"))
    assert_array_equal(voxels, thinned(columns()))
    assert header["Segment1_Tags"] == "Terminology:Liver|"
    assert header["Segment1_Extent"] == "14 20 8 16 1 9"
    assert reference_geometry(tmp_path / "b.seg.nrrd")[1] == [0, 23, 0, 19, 0, 10]


def test_labels_of_another_resolution_are_resampled_and_none_are_cut_off(tmp_path):
    scan = save(tmp_path / "scan.nii", scan_voxels())
    finer = moved(AFFINE @ np.diag([1 / 3, 1, 1, 1]), (-1, 0, 0))
    labels = save(tmp_path / "a.nii", columns().repeat(3, 0), finer)
    assert "nearest label" in run("convert", labels, tmp_path / "b.nii", "--image", scan).stderr
    assert_array_equal(load(tmp_path / "b.nii")[0], columns())
    save(labels, columns(), moved(AFFINE, (5, 0, 0)))
    assert "does not cover" in fail("convert", labels, tmp_path / "c.nii", "--image", scan)
