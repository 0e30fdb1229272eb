"""Paths in `slicefill.fill`, `read` and `write`, and a scan that lies on another grid."""

import inspect
import os
import re
import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from dicom_support import circle, make_series, make_structure_set, rasterise
from numpy.testing import assert_allclose, assert_array_equal
from program_support import AFFINE, PROGRAM, ROOT, columns, load, run, save, succeed, thinned
from scipy import ndimage

import slicefill
from slicefill._images import scan_under, voxels_of

# Coarser than the labels, turned a little, and larger.
SCAN_AFFINE = AFFINE @ [[1.3, 0.1, 0, -6], [-0.1, 1.4, 0, -4], [0, 0, 0.8, -1], [0, 0, 0, 1]]


@pytest.fixture(autouse=True)
def program(monkeypatch):
    monkeypatch.setenv("SLICEFILL_PROGRAM", str(PROGRAM))


@pytest.fixture
def drawn(tmp_path):
    return save(tmp_path / "Müller 測試.nii.gz", thinned(columns()))


def noise(shape=(26, 24, 17)) -> np.ndarray:
    return np.random.default_rng(0).integers(-100, 100, shape, dtype=np.int16)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "raw.nrrd", "a.nhdr", "a.mha"])
@pytest.mark.parametrize("dtype", ["i1", "i2", "u4", "f4"])
def test_files_are_read_and_written_as_itk_has_them(tmp_path, name, dtype):
    voxels = noise((5, 4, 3)).astype(dtype)
    image = slicefill.read(save(tmp_path / name, voxels))
    assert_array_equal(image.array, voxels.T, strict=True)
    assert_allclose(image.affine, AFFINE, atol=1e-5)
    slicefill.write(image, tmp_path / f"again.{name}")
    again, affine = load(tmp_path / f"again.{name}")
    assert_array_equal(again, voxels, strict=True)
    assert_allclose(affine, AFFINE, atol=1e-5)


def test_a_path_is_filled_into_an_image_or_a_file(drawn, tmp_path):
    shares = []
    filled, report = slicefill.fill(drawn, method="sbi", return_report=True, progress=shares.append)
    assert_array_equal(filled, columns().T)
    assert report.labels[7].drawn == {2: [1, 5, 9]} and shares
    written = slicefill.fill(str(drawn), output=tmp_path / "b.mha", label=[7], axis=2, method="sbi")
    assert_array_equal(load(written)[0], np.where(columns() == 7, 7, thinned(columns())))


def test_a_corrected_output_is_replaced_only_by_force(drawn, tmp_path):
    output = slicefill.fill(drawn, output=tmp_path / "b.nii", method="sbi")
    corrected = slicefill.read(output)
    corrected.array[3, 0, 0] = 7
    slicefill.write(corrected, output)
    with pytest.raises(ValueError, match="force"):
        slicefill.fill(drawn, output=output, method="sbi")
    assert slicefill.read(output).array[3, 0, 0] == 7
    slicefill.fill(drawn, output=output, method="sbi", force=True)
    assert_array_equal(load(output)[0], columns())


def test_every_argument_reaches_the_program_or_is_refused():
    source = inspect.getsource(slicefill._files)
    names = set(inspect.signature(slicefill.fill).parameters) - {"return_report"}
    assert {name for name in names if not re.search(rf'given\.{name}\b|"{name}"', source)} == set()


def test_dicom_keeps_its_names_through_python(tmp_path):
    series = make_series(tmp_path / "ct")
    contours = {"GTV": [circle(20, 20, 8, z) for z in (1, 5)]}
    drawn = make_structure_set(tmp_path / "rs.dcm", series, contours)
    direct = slicefill.fill(drawn, series.folder, output=tmp_path / "a.dcm", label="GTV")
    filled = slicefill.fill(slicefill.read(drawn, image=series.folder), series.folder)
    slicefill.write(filled, tmp_path / "b.dcm", image=series.folder)
    assert rasterise(direct, "GTV")[20, 20, 1:6].all()
    assert_array_equal(rasterise(tmp_path / "b.dcm", "GTV"), rasterise(direct, "GTV"))


def test_overlapping_structures_are_layers(tmp_path):
    series = make_series(tmp_path / "ct")
    contours = {name: [circle(20, 20, radius, 1)] for name, radius in [("PTV", 9.5), ("GTV", 4.5)]}
    drawn = make_structure_set(tmp_path / "rs.dcm", series, contours)
    image = slicefill.read(drawn, image=series.folder)
    assert len(image.array) == 2 and image.array[:, 1, 20, 20].all()
    slicefill.write(image, tmp_path / "again.dcm", image=series.folder)
    for name in contours:
        assert_array_equal(rasterise(tmp_path / "again.dcm", name), rasterise(drawn, name))


def test_a_scan_is_resampled_trilinearly():
    labels, scan = nib.Nifti1Image(columns(), AFFINE), nib.Nifti1Image(noise(), SCAN_AFFINE)
    to_scan = np.linalg.solve(SCAN_AFFINE, AFFINE)
    expected = ndimage.affine_transform(
        noise().astype(float), to_scan, output_shape=columns().shape, order=1, mode="nearest"
    )
    assert_allclose(scan_under(voxels_of(labels), voxels_of(scan)).T, expected, atol=1e-3)


def test_a_scan_on_another_grid_gives_what_the_program_gives(drawn, tmp_path):
    scan = save(tmp_path / "scan.nrrd", noise(), SCAN_AFFINE)
    succeed("fill", drawn, "-i", scan, "-o", tmp_path / "a.nii", "--intensity-range=0,99", "-msbi")
    expected = load(tmp_path / "a.nii")[0].T
    assert thinned(columns()).sum() < expected.sum() < columns().sum()
    options = {"intensity_range": (0, 99), "method": "sbi"}
    for image in (scan, sitk.ReadImage(scan)):
        assert_array_equal(slicefill.fill(drawn, image, **options), expected)
        assert_array_equal(slicefill.fill(nib.load(drawn), image, **options).dataobj.T, expected)


def test_what_is_wrong_is_named(drawn, tmp_path):
    with pytest.raises(ValueError, match=r"absent\.nii"):
        slicefill.fill(tmp_path / "absent.nii")
    with pytest.raises(ValueError, match="does not cover the labels"):
        slicefill.fill(nib.load(drawn), nib.Nifti1Image(noise((9, 9, 9)), SCAN_AFFINE))
    with pytest.raises(TypeError, match="spacing is not for labels in a file"):
        slicefill.fill(drawn, spacing=(1, 1, 1))
    with pytest.raises(TypeError, match="output is for labels in a file"):
        slicefill.fill(columns(), output=tmp_path / "a.nii")
    with pytest.raises(slicefill.Cancelled):
        slicefill.fill(drawn, progress=lambda share: True)
    with pytest.warns(slicefill.NothingFilledWarning):
        slicefill.fill(save(tmp_path / "whole.nii", columns()))


def test_the_command_passes_on_arguments_and_the_exit_status():
    command = [sys.executable, "-c", "from slicefill._program import main; main()", "fill", "-x"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ)
    assert (done.returncode, done.stderr) == (2, run("fill", "-x").stderr)


def test_the_cuda_extra_is_what_the_slicer_effect_installs():
    extra = re.search(r"\ncuda = \[(.*?)\n\]", (ROOT / "pyproject.toml").read_text(), re.DOTALL)
    assert tuple(re.findall(r'"([^";]+);', extra[1])) == slicefill.CUDA_REQUIREMENTS
