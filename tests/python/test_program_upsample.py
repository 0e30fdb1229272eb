"""`slicefill upsample`: the files round the network. The library's tests judge its slices."""

import json
from functools import partial

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from denser_support import write_model
from dicom_support import make_series
from numpy.testing import assert_allclose, assert_array_equal
from program_support import AFFINE, fail, load, run, save, succeed

import slicefill

MARK = "slicefill: along {}, slices 0, {}, {}... are real, the others generated"
ENDINGS = [".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd"]


@pytest.fixture(scope="module")
def upsample(tmp_path_factory):
    """With a model that generates the mean of two slices."""
    model = write_model(tmp_path_factory.mktemp("model") / "ducts")
    return partial(succeed, "upsample", "--model", model)


def scan(dtype=np.int16, shape=(20, 18, 4)) -> np.ndarray:
    return np.random.default_rng(2).uniform(0, 120, shape).astype(dtype)


def denser(affine, factor=2, axis=2) -> np.ndarray:
    return affine / np.where(np.arange(4) == axis, factor, 1)


def mark_of(path) -> str:
    image = sitk.ReadImage(path)
    return image.GetMetaData(
        "descrip" if image.HasMetaDataKey("descrip") else "slicefill_generated"
    )


@pytest.mark.parametrize("source", [".nii", ".nrrd", ".mha"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_real_slices_stay_in_place_and_the_file_names_them(upsample, tmp_path, source, ending):
    output = tmp_path / f"denser{ending}"
    upsample(save(tmp_path / f"scan{source}", scan()), "-o", output)
    voxels, affine = load(output)
    assert (voxels.shape, voxels.dtype) == ((20, 18, 7), np.int16)
    assert_array_equal(voxels[..., ::2], scan())
    assert_allclose(voxels[..., 1::2], (scan()[..., 1:] + scan()[..., :-1]) / 2, atol=0.51)
    assert_allclose(affine, denser(AFFINE), atol=1e-5)
    assert mark_of(output) == MARK.format("z", 2, 4)


def test_the_summary_and_the_report_give_the_new_grid(upsample, tmp_path):
    source, output, report = save(tmp_path / "a.nii", scan()), tmp_path / "b.nii", tmp_path / "r"
    summary = upsample(source, "-o", output, "--factor", 4, "--report", report)
    assert_array_equal(load(output)[0][..., ::4], scan())
    assert "along z, 4 slices 2.5 mm apart became 13, 0.625 mm apart" in summary
    expected = {"axis": 2, "factor": 4, "real_slice_step": 4, "size": [20, 18, 13]}
    assert expected.items() <= json.loads(report.read_text()).items()


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_the_coarsest_axis_is_found_and_the_mark_outlives_more_work(upsample, tmp_path, ending):
    sagittal = AFFINE[:, [2, 0, 1, 3]]
    path = save(tmp_path / f"scan{ending}", scan(shape=(3, 20, 18)), sagittal)
    upsample(path, "-o", path)
    assert "held generated slices already" in upsample(path, "-o", path)
    assert_allclose(load(path)[1], denser(sagittal, 4, axis=0), atol=1e-5)
    for other in ".nii", ".nrrd", ".mha":
        succeed("convert", path, tmp_path / f"copy{other}")
        assert mark_of(tmp_path / f"copy{other}") == MARK.format("x", 4, 8)
    assert "cannot get more along z" in fail("upsample", path, "-o", path, "--axis", "z")


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_python_and_the_program_carry_on_each_others_mark(upsample, tmp_path, ending):
    in_python = partial(slicefill.upsample, model=upsample.args[-1])
    first = save(tmp_path / "a.nii", scan(shape=(3, 20, 18)), AFFINE[:, [2, 0, 1, 3]])
    path, copy = tmp_path / f"b{ending}", tmp_path / f"c{ending}"
    nib.save(in_python(nib.load(first)), first)
    sitk.WriteImage(sitk.ReadImage(first), copy)  # which has the mark under ITK's keys alone
    upsample(copy, "-o", copy)
    sitk.WriteImage(in_python(sitk.ReadImage(copy)), path)  # though x is now the finest axis
    upsample(path, "-o", path)
    for made, step in (first, 2), (copy, 4), (path, 16):
        image = sitk.ReadImage(made)
        texts = {image.GetMetaData(key) for key in image.GetMetaDataKeys()}
        assert {text for text in texts if "are real" in text} == {MARK.format("x", step, 2 * step)}
    assert (
        in_python(nib.load(first), factor=4).header["descrip"] == MARK.format("x", 8, 16).encode()
    )
    with pytest.raises(ValueError, match="cannot get more along z"):
        in_python(nib.load(first), axis=2)


def test_a_mark_that_a_turn_has_outdated_does_not_choose_the_axis(upsample, tmp_path):
    path = save(tmp_path / "a.nii", scan(shape=(20, 18, 4)), np.diag([0.7, 0.7, 5, 1]))
    upsample(path, "-o", path)
    turned = nib.load(path, mmap=False).as_reoriented([[1, 1], [2, 1], [0, 1]])
    nib.save(turned, path)
    assert "no longer tells which" in upsample(path, "-o", path)
    with pytest.warns(UserWarning, match="no longer tells which"):
        in_python = slicefill.upsample(turned, model=upsample.args[-1])
    assert in_python.shape == nib.load(path).shape == (13, 20, 18)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_qform_and_a_sheared_sform_each_keep_their_place(upsample, tmp_path, kind):
    sheared = AFFINE + np.array([[0, 0, 0.4, 5], [0, 0, 0.9, 0], [0] * 4, [0] * 4])
    image = kind(scan(), None, kind.header_class(endianness=">"), dtype=">i2")
    image.set_qform(AFFINE, "scanner")
    image.set_sform(sheared, "mni")
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"kept"))
    nib.save(image, tmp_path / "a.nii")
    for ending in ".nii", ".nrrd":
        upsample(tmp_path / "a.nii", "-o", tmp_path / f"b{ending}", "--factor", 4)
    made = nib.load(tmp_path / "b.nii")
    assert_array_equal(made.dataobj[..., ::4], scan())
    assert_allclose(made.get_qform(), denser(AFFINE, 4), atol=1e-5)
    assert_allclose(made.get_sform(), denser(sheared, 4), atol=1e-5)
    assert (made.header["qform_code"], made.header["sform_code"]) == (1, 4)
    assert made.header.extensions[0].content == b"kept"
    steps = nrrd.read_header(str(tmp_path / "b.nrrd"))["space directions"] * [-1, -1, 1]
    assert_allclose(steps.T, denser(sheared, 4)[:3, :3], atol=1e-5)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.float32])
def test_scaled_voxels_are_stored_as_they_were(upsample, tmp_path, dtype):
    stored = scan(dtype) * (2**24 + 1 if dtype is np.int32 else 1)
    image = nib.Nifti1Image(stored, AFFINE)
    image.header.set_slope_inter(7.3, -1024.5)
    nib.save(image, tmp_path / "a.nii")
    upsample(tmp_path / "a.nii", "-o", tmp_path / "b.nii.gz")
    made = nib.load(tmp_path / "b.nii.gz").dataobj
    assert (made.dtype, made.slope, made.inter) == (dtype, np.float32(7.3), -1024.5)
    assert_array_equal(made.get_unscaled()[..., ::2], stored)


def test_a_dicom_series(upsample, tmp_path):
    series = make_series(tmp_path / "ct")
    upsample(series.folder, "-o", tmp_path / "a.nii", "--axis", "z")
    made = nib.load(tmp_path / "a.nii")
    assert_array_equal(made.dataobj[..., ::2], series.voxels)
    for z, image in enumerate(series.images):
        position = (made.affine @ [0, 0, 2 * z, 1])[:3] * [-1, -1, 1]
        assert_allclose(position, np.array(image.ImagePositionPatient, float), atol=1e-3)


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_each_frame_of_a_series(upsample, tmp_path, ending):
    frames = scan(shape=(2, 4, 18, 20))
    image = sitk.GetImageFromArray(frames, isVector=False)
    image.SetSpacing((1, 1, 3, 7))
    sitk.WriteImage(image, tmp_path / f"a{ending}")
    upsample(tmp_path / f"a{ending}", "-o", tmp_path / f"b{ending}")
    made = sitk.ReadImage(tmp_path / f"b{ending}")
    assert made.GetSpacing() == (1, 1, 1.5, 7)
    assert_array_equal(sitk.GetArrayFromImage(made)[:, ::2], frames)


def test_headers_with_little_geometry_keep_their_own_fields(upsample, tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), scan(), {"spacings": [1, 1, 3], "Modality": "CT"})
    upsample(tmp_path / "a.nrrd", "-o", tmp_path / "b.nrrd")
    header = nrrd.read_header(str(tmp_path / "b.nrrd"))
    assert (list(header["spacings"]), header["Modality"]) == ([1, 1, 1.5], "CT")
    lines = "NDims = 3\nDimSize = 20 18 4\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    (tmp_path / "a.mha").write_bytes(b"BinaryData = True\n" + lines.encode() + scan().T.tobytes())
    upsample(tmp_path / "a.mha", "-o", tmp_path / "b.mha")
    assert sitk.ReadImage(tmp_path / "b.mha").GetSpacing() == (1, 1, 0.5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("-o", "b.dcm"), "written as NIfTI, NRRD or MetaImage"),
        (("-o", "b.png"), "is not named as"),
        (("-o", "absent/b.nii"), "cannot be written"),
        (("-o", "a.nii", "--report", "a.nii"), "is an input"),
        (("-o", "b.nii", "--model", "absent"), "absent"),
        (("-o", "b.nii", "--axis", "x"), "only one slice along x"),
    ],
)
def test_a_failure_is_named_and_nothing_is_written(tmp_path, words, cause):
    source = save(tmp_path / "a.nii", scan(shape=(1, 18, 4)))
    before = source.read_bytes()
    assert cause in fail("upsample", "a.nii", *words, cwd=tmp_path)
    assert (list(tmp_path.iterdir()), source.read_bytes()) == ([source], before)


def test_a_segmentation_is_not_taken_for_a_scan(tmp_path):
    nrrd.write(str(tmp_path / "a.seg.nrrd"), scan(np.uint8) // 99, {"Segment0_ID": "liver"})
    assert "holds labels" in fail("upsample", tmp_path / "a.seg.nrrd", "-o", tmp_path / "b.nrrd")


@pytest.mark.parametrize("more", [(), ("-o", "b.nii", "--factor", 3), ("-o", "b.nii", "c.nii")])
def test_wrong_usage(more):
    assert run("upsample", "a.nii", *more).returncode == 2
