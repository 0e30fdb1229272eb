"""`slicefill convert`, the formats that are only read, and the record of a fill."""

import json

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from program_support import (
    AFFINE,
    SHARED,
    columns,
    fail,
    fill_arguments,
    load,
    run,
    save,
    succeed,
    thinned,
)

ENDINGS = ["nii", "nii.gz", "hdr", "nrrd", "seg.nrrd", "nhdr", "mha", "mhd"]


def assert_converts(source, output, voxels, affine=AFFINE):
    succeed("convert", source, output)
    assert_array_equal(load(output)[0], voxels, strict=True)
    assert_allclose(load(output)[1], affine, atol=1e-4)


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_format_is_converted_to_every_other_and_not_filled(ending, tmp_path):
    voxels = thinned(columns(np.int16))
    source = save(tmp_path / f"in.{ending}", voxels)
    for other in ENDINGS:
        assert_converts(source, tmp_path / f"out.{other}", voxels)


def test_a_scan_keeps_its_fractions_and_is_no_segmentation(tmp_path):
    scan = np.random.default_rng(0).normal(size=(5, 6, 7)).astype(np.float32)
    scan[1, 2, 3] = np.nan
    source = save(tmp_path / "scan.nii", scan)
    assert_converts(source, tmp_path / "scan.mha", scan)
    assert "holds only labels" in fail("convert", source, tmp_path / "scan.seg.nrrd")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_labels_that_are_slightly_off_count_as_whole_in_every_command(dtype, tmp_path):
    whole = columns(dtype)
    error = np.random.default_rng(0).uniform(-5e-5, 5e-5, whole.shape).astype(dtype)
    pictures = []
    for name, voxels in {"whole": whole, "off": whole + error}.items():
        folder = tmp_path / name
        folder.mkdir()
        source, drawn = save(folder / "in.nii", voxels), save(folder / "drawn.nii", thinned(voxels))
        succeed("convert", source, folder / "out.seg.nrrd")
        assert_array_equal(load(folder / "out.seg.nrrd")[0], whole)
        succeed(*fill_arguments(drawn, folder / "out.nii"))
        assert_array_equal(load(folder / "out.nii")[0], whole)
        succeed("evaluate", source, "--method", "sbi", "--preview", folder / "preview.png")
        pictures.append((folder / "preview.png").read_bytes())
    assert pictures[0] == pictures[1]


def test_gipl_mgz_and_bzip2_are_read_unless_they_are_cut_short(tmp_path):
    voxels = columns(np.int16)
    nib.save(nib.MGHImage(voxels, AFFINE), tmp_path / "a.mgz")
    assert_converts(tmp_path / "a.mgz", tmp_path / "a.nii", voxels)
    upright = np.array([[-1.0, 0, 0, 5], [0, -2, 0, 6], [0, 0, 3, 7], [0, 0, 0, 1]])
    assert_converts(save(tmp_path / "a.gipl", voxels, upright), tmp_path / "a.nii", voxels, upright)
    nrrd.write(str(tmp_path / "a.nrrd"), voxels, {"encoding": "bzip2"})
    assert_converts(tmp_path / "a.nrrd", tmp_path / "a.nii", voxels, np.diag([-1, -1, 1, 1]))
    for name in ("a.mgz", "a.gipl", "a.nrrd"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
        assert f"{name}: is truncated" in fail("convert", tmp_path / name, tmp_path / "b.nii")
    assert "is not named as" in fail("convert", tmp_path / "a.nii", tmp_path / "b.mgz")


@pytest.mark.parametrize("ending", ["nrrd", "mha"])
def test_frames_on_another_grid_must_be_nifti(ending, tmp_path):
    source = tmp_path / f"in.{ending}"
    frames = np.stack([columns().T, columns().T * 2])
    sitk.WriteImage(sitk.GetImageFromArray(frames, isVector=False), source)
    wider = save(tmp_path / "scan.nii", np.zeros((30, 30, 11), np.int16), np.diag([-1, -1, 1, 1]))
    assert "must be NIfTI" in fail("convert", source, source, "--image", wider)
    succeed("convert", source, tmp_path / "out.nii", "--image", wider)
    assert_array_equal(nib.load(tmp_path / "out.nii").dataobj[:24, :20], frames.T)


@pytest.mark.parametrize(
    ("stored", "slope", "expected"),
    [
        (np.uint8([0, 36, 73, 255]), 7 / 255, [0, 1, 2, 7]),
        (np.uint8([0, 36, 50, 255]), 7 / 255, None),
        (np.uint8([0, 1, 2, 3]), 1e-7, None),
        (np.float32([0, 0.1, 0.2, 0.3]), 0.1, None),
    ],
)
def test_scaled_labels_become_whole_and_scaled_scans_do_not(stored, slope, expected, tmp_path):
    image = nib.Nifti1Image(np.tile(stored, (3, 3, 1)), AFFINE)
    image.header.set_slope_inter(slope, 0)
    nib.save(image, tmp_path / "in.nii")
    succeed("convert", tmp_path / "in.nii", tmp_path / "out.nrrd")
    assert_allclose(load(tmp_path / "out.nrrd")[0][0, 0], expected or stored * slope, rtol=1e-6)


@pytest.mark.parametrize("ground", [-1000, 0], ids=["CT", "labels"])
def test_leaning_slices_are_padded_with_their_ground(ground, tmp_path):
    voxels = np.full((8, 8, 8), ground, np.int16)
    voxels[3:5, 3:5] = -600
    header = {"space": "LPS", "space directions": [[1, 0, 0], [0, 1, 0], [0, 0.4, 1]]}
    nrrd.write(str(tmp_path / "in.nrrd"), voxels, header | {"space origin": [0, 0, 0]})
    assert "lean" in run("convert", tmp_path / "in.nrrd", tmp_path / "out.nii").stderr
    values, counts = np.unique(load(tmp_path / "out.nii")[0], return_counts=True)
    assert set(values) == {ground, -600}
    assert counts[values == -600] == 32


@pytest.mark.parametrize("ending", ["seg.nrrd", "nii"])
@pytest.mark.parametrize("more", [(), ("--exclude", "Tumour"), ("--join", "Tumour")])
def test_the_record_keeps_only_the_chosen_labels(more, ending, tmp_path):
    drawn, filled = tmp_path / "drawn.seg.nrrd", tmp_path / "filled.seg.nrrd"
    succeed("convert", save(tmp_path / "drawn.nii", thinned(columns())), drawn)
    drawn.write_bytes(drawn.read_bytes().replace(b"_Name:=Label 1", b"_Name:=Tumour"))
    succeed(*fill_arguments(drawn, filled, *more))
    output = tmp_path / f"kept.{ending}"
    succeed("convert", filled, output, "--label", "7")
    record = (tmp_path / f"{output.name}.slicefill.json").read_bytes()
    assert b"Tumour" not in output.read_bytes() + record
    (entry,) = json.loads(record)["labels"]
    assert entry["label"] == 7 and entry["voxels"]["generated"]
    succeed(*fill_arguments(output, output, "--refill"))
    assert_array_equal(load(output)[0] == 7, columns() == 7)


def test_chosen_labels_are_kept(tmp_path):
    succeed("convert", save(tmp_path / "a.nii", columns()), tmp_path / "b.seg.nrrd", "--label", "7")
    voxels, header = nrrd.read(str(tmp_path / "b.seg.nrrd"))
    assert_array_equal(voxels, columns() * (columns() == 7))
    assert (header["Segment0_LabelValue"], header["Segment0_Extent"]) == ("7", "14 20 8 16 1 9")


@pytest.mark.parametrize("ending", ["nii.gz", "mha", "nrrd"])
def test_every_output_records_its_slices_and_is_refilled_in_place(ending, tmp_path):
    drawn, output = save(tmp_path / "drawn.nii", thinned(columns())), tmp_path / f"out.{ending}"
    assert "has no record" in fail(*fill_arguments(drawn, output, "--refill"))
    succeed(*fill_arguments(drawn, output, "--label", "1"))
    succeed(*fill_arguments(output, output))
    record = json.loads((tmp_path / f"out.{ending}.slicefill.json").read_text())
    assert sorted(entry["label"] for entry in record["labels"]) == [1, 7]
    for entry in record["labels"]:
        assert entry["axes"][0]["drawn"] == [1, 5, 9]
        assert [made["slice"] for made in entry["axes"][0]["generated"]] == [2, 3, 4, 6, 7, 8]
    corrected = columns()
    corrected[2:10, 14:19, 3] = 1
    succeed(*fill_arguments(save(output, corrected), output, "--refill"))
    again = load(output)[0]
    assert_array_equal(again[:, :, 3], corrected[:, :, 3])
    assert again[:, :, 2].sum() > corrected[:, :, 2].sum()

    renamed = save(tmp_path / "renamed.nii", again)
    assert "z 1,3,5,9" in succeed(*fill_arguments(renamed, output, "--refill-from", output))
    finer = save(output, again.repeat(2, axis=0), AFFINE @ np.diag([0.5, 1, 1, 1]))
    assert "another grid" in fail(*fill_arguments(finer, output, "--refill"))


def test_a_nrrd_carries_its_record_with_it(tmp_path):
    succeed(*fill_arguments(save(tmp_path / "a.nii", thinned(columns())), tmp_path / "b.seg.nrrd"))
    moved = (tmp_path / "b.seg.nrrd").rename(tmp_path / "moved.seg.nrrd")
    assert "drawn on z 1,5,9" in succeed(*fill_arguments(moved, moved, "--refill"))


@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="../shared/formats is not there")
def test_real_files_that_are_only_read(tmp_path):
    formats, output = SHARED / "formats", tmp_path / "out.nii"
    for name in ("itksnap/MRIcrop-orig.gipl.gz", "itksnap/MRIcrop-seg.gipl.gz"):
        assert_converts(formats / name, output, *load(formats / name))
    ball = load(formats / "nrrd/BallBinary30x30x30.nrrd")
    assert_converts(formats / "nrrd/BallBinary30x30x30_bz2.nrrd", output, *ball)
    assert run("convert", formats / "nifti/test.mgz", output).stderr == ""
    original, copy = nib.load(formats / "nifti/test.mgz"), nib.load(output)
    assert_array_equal(copy.dataobj, original.dataobj)
    assert_allclose(copy.affine, original.affine)
    succeed("convert", formats / "dicom_seg/01.dcm", output)
    assert sitk.ReadImage(output).GetSize() == (512, 512, 3)
