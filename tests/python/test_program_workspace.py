"""`slicefill fill study.itksnap`."""

import os
import shutil

import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_support import circle, make_series, make_structure_set
from itk_snap_support import (
    NAMES,
    edit_layer,
    layer,
    layer_path,
    make_study,
    read_registry,
    without_paths,
    write_registry,
)
from numpy.testing import assert_array_equal
from program_support import SHARED, columns, fail, fill_arguments, load, run, save, succeed, thinned

REAL = SHARED / "formats" / "itksnap"
needs_real = pytest.mark.skipif(not REAL.exists(), reason="../shared/formats is not there")


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study <&> é")


def contents(folder) -> dict:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_the_path_of_the_filled_layer_changes(study, tmp_path):
    before, output = contents(tmp_path), tmp_path / 'filled "&amp;".itksnap'
    summary = succeed(*fill_arguments(study, output))
    assert f"label 1 ({NAMES[1]})" in summary
    assert "segmentation layer 1 of 2" in summary
    labels, affine = load(layer_path(output, 2))
    assert_array_equal(labels, columns(np.uint16), strict=True)
    assert_array_equal(affine, load(layer_path(study, 2))[1])
    expected = read_registry(study) | {"SaveLocation": str(tmp_path)}
    layer(expected, 2)["AbsolutePath"] = str(tmp_path / 'filled "&amp;"-labels.nii.gz')
    assert read_registry(output) == expected
    assert "A comment, which must be kept." in output.read_text()
    assert before.items() < contents(tmp_path).items()


def test_a_corrected_workspace_is_refilled(study, tmp_path):
    filled, again = tmp_path / "filled.itksnap", tmp_path / "again.itksnap"
    succeed(*fill_arguments(study, filled))
    corrected = columns(np.uint16)
    corrected[2:10, 14:19, 3] = 1
    save(layer_path(filled, 2), corrected)
    assert "--refill redoes" in succeed(*fill_arguments(filled, again))
    assert "drawn on z 2,4,6,10" in succeed(*fill_arguments(filled, again, "--refill"))
    assert load(layer_path(again, 2))[0][:, :, 2].sum() > corrected[:, :, 2].sum()


def test_a_layer_lies_on_the_main_image_whatever_its_header_says(study, tmp_path):
    save(layer_path(study, 2), thinned(columns()), np.diag([9, 9, 9, 1]))
    output = tmp_path / "filled.itksnap"
    succeed(*fill_arguments(study, output, "--intensity-range", "0,49"))
    labels, affine = load(layer_path(output, 2))
    is_dark = load(layer_path(study, 0))[0] < 50
    assert_array_equal(labels, np.where(is_dark, columns(), thinned(columns())))
    assert_array_equal(affine, load(layer_path(study, 2))[1])


def test_labels_are_chosen_by_their_names_and_the_scan_is_used(study, tmp_path):
    output = tmp_path / "filled.itksnap"
    succeed(*fill_arguments(study, output, "--label", "spleen", "--intensity-range", "0,49"))
    is_filled = (columns() == 7) & (load(layer_path(study, 0))[0] < 50)
    assert_array_equal(load(layer_path(output, 2))[0], np.where(is_filled, 7, thinned(columns())))


@pytest.mark.parametrize(
    "choice", ["2", "second", "Contours-to-fill", "Contours to fill", "Contours"]
)
def test_another_layer_is_chosen_by_number_nickname_or_tag(study, tmp_path, choice):
    options = () if choice.startswith("Contours") else ("--layer", choice)
    if not options:
        edit_layer(study, 3, Tags=f"mine,{choice}")
    output = tmp_path / "filled.itksnap"
    succeed(*fill_arguments(study, output, *options))
    assert layer_path(output, 2) == layer_path(study, 2)
    assert_array_equal(load(layer_path(output, 3))[0], columns() * (columns() == 7))


def test_filling_in_place_replaces_no_label_file(study):
    succeed(*fill_arguments(study, study))
    before = contents(study.parent)
    succeed(*fill_arguments(study, study))
    assert layer_path(study, 2).name == "study-labels-2.nii.gz"
    del before[study]
    assert before.items() < contents(study.parent).items()


def test_a_copied_workspace_uses_the_files_beside_it(study, tmp_path):
    copy = shutil.copytree(study.parent, tmp_path / "copy") / study.name
    save(copy.with_name("drawn.nii.gz"), thinned(columns()) * 2)
    copy.with_name("overlay.nii.gz").unlink()
    output = tmp_path / "filled.itksnap"
    succeed(*fill_arguments(copy, output))
    assert_array_equal(load(layer_path(output, 2))[0], columns() * 2)
    assert [layer_path(output, n).parent for n in (0, 1)] == [copy.parent, study.parent]


def test_a_workspace_from_windows_finds_labels_in_another_folder_and_format(study, tmp_path):
    save(tmp_path / "drawn.mha", thinned(columns()))
    registry = read_registry(study) | {"SaveLocation": "C:/Users/a/study"}
    layer(registry, 0)["AbsolutePath"] = "C:\\Users\\a\\study\\scan.nii.gz"
    layer(registry, 2)["AbsolutePath"] = "C:/Users/a/drawn.mha"
    text = write_registry(study, registry).read_bytes()
    study.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    succeed(*fill_arguments(study, tmp_path / "filled.itksnap"))
    assert_array_equal(load(tmp_path / "filled-labels.mha")[0], columns())


def test_a_scan_that_cannot_be_read_is_done_without_and_said(study, tmp_path):
    edit_layer(study, 0, AbsolutePath=shutil.copy(study, tmp_path / "IM0001.dcm"))
    output = tmp_path / "filled.itksnap"
    assert "IM0001.dcm" in fail(*fill_arguments(study, output, "--intensity-range", "0,9"))
    done = run(*fill_arguments(study, output, "--quiet"))
    assert (done.returncode, done.stdout) == (0, "")
    assert "without the scan" in done.stderr
    assert_array_equal(load(layer_path(output, 2))[0], columns())
    succeed(*fill_arguments(study, output, "--image", study.with_name("scan.nii.gz")))


def test_fractions_are_dropped_as_itk_snap_drops_them(study, tmp_path):
    drawn = thinned(columns(np.float32))
    drawn[3, 4, 1], drawn[0, 0, 0] = 1.9, 0.9
    save(layer_path(study, 2), drawn)
    done = run(*fill_arguments(study, tmp_path / "filled.itksnap"))
    assert (done.returncode, "fractions of 2 label values" in done.stderr) == (0, True)
    assert_array_equal(load(tmp_path / "filled-labels.nii.gz")[0], columns())


def test_values_that_are_all_but_whole_are_read_as_in_the_file_on_its_own(study, tmp_path):
    save(layer_path(study, 2), thinned(columns(np.float32)) * np.float32(0.9999999))
    done = run(*fill_arguments(study, tmp_path / "filled.itksnap"))
    assert (done.returncode, "fraction" in done.stderr) == (0, False)
    assert_array_equal(load(tmp_path / "filled-labels.nii.gz")[0].round(), columns())


ENTITY = b'<!DOCTYPE registry [<!ENTITY a SYSTEM "scan.nii.gz">]><registry>&a;</registry>'


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda text: b"", "empty"),
        (lambda text: text[:500], "truncated"),
        (lambda text: text.replace("é".encode(), b"\xe9"), "UTF-8"),
        (lambda text: b"<html/>", "not an ITK-SNAP workspace"),
        (lambda text: ENTITY, "entities"),
        (lambda text: text.replace(b"SegmentationRole", b"OverlayRole"), "no segmentation layer"),
        (lambda text: text.replace(b"drawn.nii", b"gone.nii"), "gone.nii.gz: No such file"),
    ],
)
def test_a_bad_workspace_gets_one_line_and_nothing_is_written(study, tmp_path, damage, complaint):
    study.write_bytes(damage(study.read_bytes()))
    before = contents(tmp_path)
    assert complaint in fail(*fill_arguments(study, tmp_path / "filled.itksnap"))
    assert contents(tmp_path) == before


def test_wrong_options_lose_nothing(study, tmp_path):
    before, output = contents(tmp_path), tmp_path / "filled.itksnap"
    for kept in (study, layer_path(study, 1)):
        assert "is an input" in fail(*fill_arguments(study, output, "--report", kept))
    assert "two outputs" in fail(*fill_arguments(study, study, "--report", study))
    assert "up to 2" in fail(*fill_arguments(study, output, "--layer", "3"))
    assert "UTF-8" in fail(*fill_arguments(study, tmp_path / os.fsdecode(b"\xff.itksnap")))
    assert run(*fill_arguments(study, tmp_path / "filled.nii")).returncode == 2
    assert run(*fill_arguments(layer_path(study, 2), "a.nii", "--layer", "1")).returncode == 2
    assert contents(tmp_path) == before


def test_other_fills_load_neither_xml_nor_http(study, tmp_path):
    environment = os.environ | {"LD_DEBUG": "files"}
    plain = run(*fill_arguments(layer_path(study, 2), tmp_path / "a.nii"), env=environment).stderr
    whole = run(*fill_arguments(study, tmp_path / "a.itksnap"), env=environment).stderr
    for library in ("libxml2", "libmicrohttpd"):
        assert (library in plain, library in whole) == (False, True)


@needs_real
@pytest.mark.parametrize("name", ["img4d_11f", "segmentation_mesh", "ultrasound_ws4d"])
def test_real_workspaces_are_thinned_and_filled(name, tmp_path):
    study = tmp_path / f"{name}.itksnap"
    for path in (REAL / study.name, *REAL.glob("*4d*.nii.gz")):
        shutil.copyfile(path, tmp_path / path.name)
    image = nib.load(layer_path(study, 1))
    stored = np.asarray(image.dataobj)
    drawn = stored * (np.arange(stored.shape[2]) % 2 == 0)[:, None]
    nib.save(nib.Nifti1Image(drawn, image.affine, image.header), layer_path(study, 1))
    output = tmp_path / "filled.itksnap"
    assert run(*fill_arguments(study, output)).returncode == 0
    filled = np.asarray(nib.load(layer_path(output, 1)).dataobj)
    drawn = np.trunc(drawn)
    assert_array_equal(filled[drawn > 0], drawn[drawn > 0])
    assert np.count_nonzero(filled) > np.count_nonzero(drawn)
    assert without_paths(read_registry(output)) == without_paths(read_registry(study))
    assert all(layer_path(output, n).exists() for n in range(len(read_registry(study)["Layers"])))


@needs_real
@pytest.mark.parametrize("name", ["diffspace", "MRIcrop-with-mesh"])
def test_real_workspaces_without_labels_are_refused(name, tmp_path):
    arguments = fill_arguments(REAL / f"{name}.itksnap", tmp_path / "filled.itksnap")
    assert "no segmentation layer" in fail(*arguments)


@pytest.mark.parametrize("name", ["SEG0001", "2.25.17"])
def test_a_dicom_layer_needs_no_ending(study, tmp_path, name):
    series = make_series(tmp_path / "scan")
    drawn = {"a": [circle(20, 19, 8, z) for z in (1, 5, 9)]}
    labels, output = tmp_path / "drawn.seg.dcm", tmp_path / "filled.itksnap"
    structure_set = make_structure_set(tmp_path / "set.dcm", series, drawn)
    succeed("convert", structure_set, labels, "--image", series.folder)
    registry = read_registry(study)
    layer(registry, 0)["AbsolutePath"] = str(series.paths[0])
    layer(registry, 2)["AbsolutePath"] = str(labels.rename(tmp_path / name))
    write_registry(study, registry)
    succeed(*fill_arguments(study, output))
    assert layer_path(output, 2) == tmp_path / "filled-labels.dcm"
    assert pydicom.dcmread(layer_path(output, 2)).pixel_array.any(axis=(1, 2)).sum() == 9
