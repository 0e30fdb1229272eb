"""Reports, records and tags that earlier commits wrote (tests/stored) still open whole."""

import json
import re
import shutil

import nrrd
import numpy as np
import pydicom
import pytest
from dicom_support import circle, contour, drawing_of, make_series, rasterise, slice_of
from numpy.testing import assert_array_equal
from program_support import ROOT, columns, fail, load, save, succeed, thinned

import slicefill
from slicefill._library import library

STORED = ROOT / "tests" / "stored"
WITH_RECORDS = [
    *(
        f"{commit}/filled.{end}"
        for commit in ("f88da4e", "5c2d1f8")
        for end in ("nii.gz", "seg.nrrd")
    ),
    *(f"{commit}/effect.seg.nrrd" for commit in ("cb070c1", "82bf047", "5c2d1f8")),
]


def copied(name, folder):
    for path in STORED.glob(f"{name}*"):
        shutil.copy(path, folder)
    return folder / (STORED / name).name


def correct(labels):
    labels[2:10, 14:19, 3] = 1
    return labels


def correct_file(path):
    """Its header stays as it is."""
    labels, affine = load(path)
    if path.suffix == ".nrrd":
        nrrd.write(str(path), correct(labels), nrrd.read_header(str(path)))
    else:
        save(path, correct(labels), affine)


def refill(path, *more):
    """Returns each label's drawn slices by axis."""
    report = path.with_name("new-report.json")
    succeed("fill", path, "-o", path, "--refill", "-m", "sbi", "--report", report, *more)
    labels = json.loads(report.read_text())["labels"]
    return [{axis["axis"]: axis["drawn"] for axis in label["axes"]} for label in labels]


def assert_refilled(labels):
    assert_array_equal(labels[:, :, 3] == 1, correct(columns())[:, :, 3] == 1)
    assert_array_equal(labels[:, :, 5:] == 1, columns()[:, :, 5:] == 1)
    assert (labels[:, :, 2] == 1).sum() > (columns()[:, :, 2] == 1).sum()
    assert_array_equal(labels > 1, columns() > 1)


@pytest.mark.parametrize("name", WITH_RECORDS)
def test_the_program_refills_it_and_then_again(name, tmp_path):
    path = copied(name, tmp_path)
    correct_file(path)
    for _ in range(2):
        assert refill(path) == [{2: [1, 3, 5, 9]}, {2: [1, 5, 9]}]
        assert_refilled(load(path)[0])


@pytest.mark.parametrize("name", WITH_RECORDS)
def test_python_knows_its_generated_slices(name):
    record, (labels, affine) = slicefill.Record.load(STORED / name), load(STORED / name)
    first, second = record.compare(correct(labels).T, affine[:, [2, 1, 0, 3]]).values()
    assert (first.corrected, sorted(first.generated)) == ([3], [2, 4, 6, 7, 8])
    assert (second.corrected, sorted(second.generated)) == ([], [2, 3, 4, 6, 7, 8])


@pytest.mark.parametrize("commit", ["c192820", "f88da4e", "5c2d1f8"])
def test_a_report_serves_the_program_and_python(commit, tmp_path):
    report, path = STORED / commit / "report.json", save(tmp_path / "a.nii", correct(columns()))
    assert refill(path, "--refill-from", report) == [{2: [1, 3, 5, 9]}, {2: [1, 5, 9]}]
    assert_refilled(load(path)[0])
    assert_refilled(slicefill.fill(correct(columns()).T, method="sbi", refill=report.read_text()).T)


def test_corrections_and_erasures_of_an_earlier_refill_stay(tmp_path):
    path = copied("5c2d1f8/refilled.nii.gz", tmp_path)
    before = load(path)[0]
    assert refill(path) == [{2: [1, 3, 5, 9]}, {2: [1, 5, 7, 9]}]
    assert_array_equal(load(path)[0][:, :, 1::2], before[:, :, 1::2])
    assert not (before[:, :, 3] == 1).any()


def test_crossing_planes_stay_the_drawn_ones(tmp_path):
    path = copied("5c2d1f8/crossing.nii.gz", tmp_path)
    assert refill(path) == [{2: [5, 10, 15], 0: [5, 10, 15]}]


@pytest.mark.parametrize("name", ["filled.nii.gz", "refilled.nii.gz"])
def test_only_an_output_without_corrections_is_filled_over(name, tmp_path):
    path = copied(f"5c2d1f8/{name}", tmp_path)
    command = "fill", save(tmp_path / "a.nii", thinned(columns())), "-o", path, "-m", "smooth"
    if name == "filled.nii.gz":
        succeed(*command)
    else:
        assert "--refill" in fail(*command)


@pytest.mark.parametrize("commit", ["f88da4e", "5c2d1f8"])
def test_a_structure_set_is_refilled(commit, tmp_path):
    series, dataset = make_series(tmp_path / "ct"), pydicom.dcmread(STORED / commit / "filled.dcm")
    contours = drawing_of(dataset, "GTV").ContourSequence
    contours[[slice_of(each) for each in contours].index(3)] = contour(circle(20.3, 18.6, 9, 3))
    dataset.save_as(path := tmp_path / "a.dcm")
    assert refill(path, "-i", series.folder) == [{2: [1, 3, 5, 9]}]
    areas = rasterise(path, "GTV").sum(axis=(0, 1))
    assert areas[1] < areas[2] < areas[3] and np.ptp(areas[5:10]) == 0


def test_a_dicom_segmentation_is_refilled(tmp_path):
    series, path = make_series(tmp_path / "ct"), copied("5c2d1f8/filled.seg.dcm", tmp_path)
    assert refill(path, "-i", series.folder) == [{2: [1, 5, 9]}]


def test_the_library_exports_every_call_of_the_released_header():
    header = (STORED / "5c2d1f8" / "slicefill.h").read_text()
    names = re.findall(r"^SLICEFILL_API [^(]*?(slicefill_\w+)\(", header, re.MULTILINE)
    assert len(names) == 25
    assert [name for name in names if not hasattr(library(), name)] == []
