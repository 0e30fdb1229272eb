"""A folder of cases, as a hospital would save it, gives the same arrays or a clear refusal."""

import argparse
import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from dicom_support import circle, make_series, make_structure_set, rasterise
from program_support import PROGRAM

from slicefill_train.corpus import case_folders, read_case
from slicefill_train.runs import add_common_arguments

SCAN = np.random.default_rng(0).integers(-1000, 1000, (6, 12, 10), np.int16)
LABELS = np.zeros(SCAN.shape, np.uint8)
LABELS[1:5, 2:7, 3:6] = 2
LABELS[2, 2, 3] = 1


def volume(array, spacing=(0.5, 0.75, 3), origin=(10, -20, 30)):
    made = sitk.GetImageFromArray(array)
    made.SetSpacing(spacing)
    made.SetOrigin(origin)
    return made


def write_case(folder, suffix="nii.gz", **volumes):
    folder.mkdir(parents=True, exist_ok=True)
    for name, made in ({"image": volume(SCAN), "labels": volume(LABELS)} | volumes).items():
        if made is not None:
            sitk.WriteImage(made, folder / f"{name}.{suffix}")
    return folder


def assert_is_the_case(folder):
    case = read_case(folder)
    assert np.array_equal(case.image, SCAN)
    assert np.array_equal(case.layers, [LABELS]) and case.layers[0].dtype == np.uint8
    assert case.spacing == pytest.approx((3, 0.75, 0.5))


@pytest.mark.parametrize("suffix", ["nii.gz", "nii", "nrrd", "nhdr", "mha", "mhd", "hdr"])
def test_every_format_gives_the_same_case(tmp_path, suffix):
    assert_is_the_case(write_case(tmp_path, suffix))


@pytest.mark.parametrize(
    "labels",
    [
        volume(LABELS * np.float32(1.000001)),
        volume(LABELS.astype(np.int32)),
        volume(LABELS)[3:6, 2:7, 1:5],
        sitk.DICOMOrient(volume(LABELS), "RAS"),
        sitk.DICOMOrient(volume(LABELS), "SLA"),
    ],
    ids=["floats", "wide", "cropped", "flipped", "permuted"],
)
def test_labels_as_other_tools_save_them(tmp_path, labels):
    assert_is_the_case(write_case(tmp_path, labels=labels))


def test_each_layer_of_a_slicer_segmentation_is_a_label_map(tmp_path):
    write_case(tmp_path, labels=None)
    layers = [LABELS, LABELS[::-1]]
    sitk.WriteImage(volume(np.stack(layers, -1)), tmp_path / "labels.seg.nrrd")
    (tmp_path / "labels_ColorTable.ctbl").write_text("1 liver 0 0 0 255\n")
    assert np.array_equal(read_case(tmp_path).layers, layers)


def test_a_dicom_series_is_a_scan_unless_a_slice_is_missing(tmp_path):
    (write_case(tmp_path, image=None) / "image").mkdir()
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    for index in range(len(SCAN)):
        plane = volume(SCAN)[:, :, index]
        plane["0008|0060"], plane["0020|000e"], plane["0020|000d"] = "CT", "1.2.3", "1.2.4"
        plane["0020|0032"], plane["0020|0037"] = f"10\\-20\\{30 + 3 * index}", "1\\0\\0\\0\\1\\0"
        writer.SetFileName(tmp_path / "image" / f"{9 - index}.dcm")
        writer.Execute(plane)
    assert_is_the_case(tmp_path)
    (tmp_path / "image" / "7.dcm").unlink()
    with pytest.raises(SystemExit, match="some are missing"):
        read_case(tmp_path)


def test_voxels_that_are_not_numbers_become_the_darkest(tmp_path):
    scan = np.where(LABELS == 1, np.nan, SCAN)
    image = read_case(write_case(tmp_path, "nrrd", image=volume(scan))).image
    assert np.array_equal(image, np.where(LABELS == 1, np.nanmin(scan), SCAN))


@pytest.mark.parametrize(
    ("volumes", "message"),
    [
        ({"labels": volume(LABELS, spacing=(1, 1, 1))}, "spacing 1, 1, 1.*does not match"),
        ({"labels": volume(LABELS[:, ::2, ::2], spacing=(1, 1.5, 3))}, "does not match"),
        ({"labels": volume(LABELS, origin=(10.2, -20, 30))}, "does not match"),
        ({"labels": volume(LABELS, origin=(10, -20, 33))}, "does not match"),
        ({"labels2": volume(np.tile(LABELS, (2, 1, 1)))}, "labels2.*does not match"),
        ({"labels": volume(LABELS / 4)}, "whole numbers"),
        ({"labels": volume(SCAN)}, "whole numbers"),
        ({"labels": sitk.GetImageFromArray(LABELS[0])}, "2 dimensions"),
        ({"labels": None}, "no labels"),
        ({"image": volume(np.stack([LABELS] * 3, -1))}, "one value a voxel"),
        ({"image_t2": volume(SCAN)}, "one scan"),
    ],
)
def test_a_faulty_case_is_named(tmp_path, volumes, message):
    with pytest.raises(SystemExit, match=f"{tmp_path}.*{message}"):
        read_case(write_case(tmp_path, **volumes))


@pytest.mark.parametrize("suffix", ["nii.gz", "nii", "nrrd", "mha"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_a_file_cut_short_is_refused(tmp_path, suffix, kept):
    path = write_case(tmp_path, suffix) / f"image.{suffix}"
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(SystemExit, match=f"{path}: cannot be read"):
        read_case(tmp_path)


def test_the_three_layouts_and_what_each_leaves_out(tmp_path, capsys):
    clinic = tmp_path / "clinic"
    cases = [write_case(clinic / name) for name in ("a", "b")]
    (clinic / "runs").mkdir()
    assert case_folders(clinic) == cases and case_folders(clinic, "validation") == []
    assert "left out, having no labels or image file: runs" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="no folder in it"):
        case_folders(tmp_path)

    description = {"intensity": "HU", "splits": {"train": ["a"], "validation": ["b"]}}
    (clinic / "source.json").write_text(json.dumps(description), encoding="utf-8-sig")
    shutil.copytree(cases[0], tmp_path / "undescribed" / "c")
    assert case_folders(clinic) == case_folders(tmp_path) == cases[:1]
    assert "left out, having no source.json: undescribed" in capsys.readouterr().err
    assert read_case(cases[0]).intensity == "HU"


@pytest.mark.parametrize("text", ["{", "[]", '{"splits": {"train": "a"}}'])
def test_a_faulty_description_is_named(tmp_path, text):
    (tmp_path / "source.json").write_text(text)
    with pytest.raises(SystemExit, match=r"source\.json: it"):
        case_folders(tmp_path)


def write_data_set(root, channel=""):
    for folder, made, ending in (("labelsTr", LABELS, ""), ("imagesTr", SCAN, channel)):
        (root / folder).mkdir()
        (root / folder / "._a.nii.gz").write_text("as the Decathlon's archives have")
        for name in ("a", "a.1"):
            sitk.WriteImage(volume(made), root / folder / f"{name}{ending}.nii.gz")


def cases_of(*arguments):
    parser = argparse.ArgumentParser()
    add_common_arguments(parser)
    return case_folders(parser.parse_args([*map(str, arguments), "--output", "a"]).corpus)


@pytest.mark.parametrize("channel", ["", "_0000"])
def test_data_sets_and_pairs_of_folders_need_no_program(channel, tmp_path, monkeypatch):
    monkeypatch.setenv("SLICEFILL_PROGRAM", str(tmp_path / "absent"))
    write_data_set(tmp_path, channel)
    labels, scans = tmp_path / "labelsTr", ("--image", tmp_path / "imagesTr")
    for arguments in ([tmp_path], [labels, *scans], [*scans, labels]):
        cases = cases_of(*arguments)
        assert sorted(case.name for case in cases) == ["a", "a.1"]
        assert_is_the_case(cases[0])
    assert read_case(cases_of(labels)[0]).image is None
    (tmp_path / "imagesTr" / f"a{channel}.nii.gz").unlink()
    with pytest.raises(SystemExit, match=r"no scan for .*a\.nii"):
        cases_of(tmp_path)


def test_of_stacked_modalities_the_first_is_taken(tmp_path):
    write_data_set(tmp_path)
    sitk.WriteImage(sitk.JoinSeries(volume(SCAN), volume(-SCAN)), tmp_path / "imagesTr/a.nii.gz")
    for case in cases_of(tmp_path):
        assert_is_the_case(case)


@pytest.fixture
def program(monkeypatch):
    monkeypatch.setenv("SLICEFILL_PROGRAM", str(PROGRAM))


@pytest.mark.usefixtures("program")
def test_a_list_is_read_as_batch_reads_it(tmp_path):
    write_data_set(tmp_path)
    listed = tmp_path / "cases.csv"
    listed.write_text("sep=;\nlabels;scan\nlabelsTr\\a.nii.gz;imagesTr\\a.nii.gz\n")
    (case,) = cases_of(listed)
    assert_is_the_case(case)
    listed.write_text("labels,CT\nlabelsTr/a.nii.gz,imagesTr/a.nii.gz\n")
    with pytest.raises(SystemExit, match="no column image"):
        cases_of(listed)


@pytest.mark.usefixtures("program")
def test_exported_structure_sets_give_their_overlapping_structures(tmp_path):
    (tmp_path / "patient").mkdir()
    series = make_series(tmp_path / "patient" / "ct")
    structures = {
        name: [circle(20.3, 18.2, radius, z) for z in (2, 3, 4)]
        for name, radius in (("outer", 9), ("inner", 4))
    }
    drawn = make_structure_set(tmp_path / "patient" / "rs", series, structures)
    (case,) = map(read_case, cases_of(tmp_path))
    assert np.array_equal(case.image, series.voxels.T)
    assert np.array_equal(np.array(case.layers) > 0, [rasterise(drawn, it).T for it in structures])


def test_the_splits_of_a_data_set_are_kept(tmp_path):
    write_data_set(tmp_path)
    for folder in ("labelsTr", "imagesTr"):
        shutil.copy(tmp_path / folder / "a.nii.gz", tmp_path / folder / "held.nii.gz")
    described = tmp_path / "source.json"
    described.write_text(json.dumps({"splits": {"train": ["a"], "validation": ["held"]}}))
    assert [case.name for case in case_folders(tmp_path)] == ["a"]
    assert [case.name for case in case_folders(tmp_path, "validation")] == ["held"]
    described.write_text(json.dumps({"splits": {"train": ["typo"]}}))
    with pytest.raises(SystemExit, match="no case typo"):
        case_folders(tmp_path)


@pytest.mark.usefixtures("program")
def test_exported_slices_may_be_named_image(tmp_path):
    series = make_series(tmp_path / "patient")
    for number, path in enumerate(series.paths):
        path.rename(path.with_name(f"image-{number}.dcm"))
    make_structure_set(tmp_path / "patient" / "rs.dcm", series, {"GTV": [circle(20, 20, 6, 2)]})
    (case,) = map(read_case, cases_of(tmp_path))
    assert len(case.image) == len(series.paths) and case.layers[0].any()
