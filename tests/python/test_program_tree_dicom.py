"""`slicefill ducts` from a DICOM series, and back to DICOM. highdicom reads what it writes."""

import json
import re

import highdicom
import numpy as np
import pydicom
import pytest
from denser_support import SPACING, write_model
from dicom_support import save_series, violations
from numpy.testing import assert_allclose, assert_array_equal
from page_support import read_page
from program_support import fail, load, run, save, succeed
from tree_support import STONE_AT, blocked_abdomen

SCAN, LIVER = blocked_abdomen()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_series(tmp_path / "ct", SCAN, SPACING)
    save(tmp_path / "liver.nii", LIVER.T.astype(np.uint8), np.diag([-1, -1, SPACING[0], 1]))
    write_model(tmp_path / "model")
    return tmp_path


DUCTS = ("ducts", "ct", "--model", "model", "--mask", "liver.nii", "--target", "both")


def on_images(path, slices) -> np.ndarray:
    """Segment numbers, [slice, row, column], found by the images that the frames refer to."""
    return highdicom.seg.segread(path).get_pixels_by_source_instance(
        [f"2.25.{100 + z}" for z in slices],
        combine_segments=True,
        assert_missing_frames_are_empty=True,
    )


def test_the_tree_is_a_segmentation_of_the_real_slices(folder):
    succeed(*DUCTS, "-o", "tree.nrrd")
    succeed(*DUCTS, "-o", "tree.seg.dcm", "--liver", "liver.seg.dcm", "--report", "report.json")
    tree = load(folder / "tree.nrrd")[0].T
    assert set(np.unique(tree[::2])) >= {1, 2, 3, 5}
    assert_array_equal(on_images("tree.seg.dcm", range(len(SCAN))), tree[::2])
    assert_array_equal(on_images("liver.seg.dcm", range(len(SCAN))), LIVER)
    segments = pydicom.dcmread("tree.seg.dcm").SegmentSequence
    labels = json.loads((folder / "report.json").read_text())["labels"]
    assert [own.SegmentLabel for own in segments] == [label["name"] for label in labels]
    assert len({tuple(own.RecommendedDisplayCIELabValue) for own in segments}) == len(labels)
    assert violations(folder / "tree.seg.dcm") == set()


@pytest.mark.parametrize("factor", [1, 2])
def test_no_segment_passes_for_a_persons_work(factor):
    succeed(*DUCTS, "-o", "tree.seg.dcm", "--factor", factor)
    segments = pydicom.dcmread("tree.seg.dcm").SegmentSequence
    made_by = {(own.SegmentAlgorithmType, own.SegmentAlgorithmName) for own in segments}
    assert made_by == {("AUTOMATIC", "slicefill")}


def test_the_denser_scan_is_a_derived_series_beside_it(folder):
    succeed(*DUCTS, "-o", "tree.seg.dcm", "--upsampled", "denser")
    images = [pydicom.dcmread(path) for path in sorted((folder / "denser").iterdir())]
    voxels = np.array([pydicom.pixels.apply_rescale(own.pixel_array, own) for own in images])
    assert_array_equal(voxels[::2], SCAN)
    assert_allclose(voxels[1::2], (SCAN[1:] + SCAN[:-1]) / 2, atol=1)
    assert ["GENERATED" in own.ImageComments for own in images[:3]] == [False, True, False]
    (series,) = pydicom.dcmread("tree.seg.dcm").ReferencedSeriesSequence
    assert series.SeriesInstanceUID == pydicom.dcmread("ct/0.dcm").SeriesInstanceUID


def test_a_missing_slice_is_not_shown_as_real_nor_counted(folder):
    missing = 5
    (folder / f"ct/{missing}.dcm").unlink()
    done = run(*DUCTS, "-o", "tree.seg.dcm", "--html", "page.html", "--report", "report.json")
    assert done.returncode == 0 and "uneven slices" in done.stderr
    findings = json.loads((folder / "report.json").read_text())["findings"]
    (counted,) = (own["slice"] for own in findings if own["code"] == "stone")
    stone = counted + 1  # in the whole scan
    place = f"z {counted} ({stone * SPACING[0]:.1f} mm)"
    assert f"Stone, {place}" in done.stdout
    assert SCAN[stone][STONE_AT[1:]] == SCAN[STONE_AT]
    assert (on_images("tree.seg.dcm", [stone]) == 2).any()
    captions = {
        int(match[1]): holder.all("figcaption")[0].text
        for holder in read_page(folder / "page.html").all("div")
        if (match := re.fullmatch(r"slice-(\d+)", holder.attributes.get("id", "")))
    }
    assert captions[2 * stone] == place
    generated = [z for z, text in captions.items() if z % 2 == 0 and "GENERATED" in text]
    assert generated == [2 * missing]


def test_mr_is_refused_by_name_whatever_its_values(folder):
    for path in (folder / "ct").iterdir():
        image = pydicom.dcmread(path)
        image.Modality, image.SOPClassUID = "MR", pydicom.uid.MRImageStorage
        image.save_as(path, enforce_file_format=True)
    assert "ct: is MR, and the shipped model" in fail("ducts", "ct", "-o", "tree.nii")


@pytest.mark.parametrize(
    ("words", "cause"),
    [(("ct",), "holds other files"), (("denser", "--factor", 1), "since --factor is 1")],
)
def test_a_series_that_cannot_be_written_stops_the_run(folder, words, cause):
    assert cause in fail(*DUCTS, "-o", "tree.seg.dcm", "--upsampled", *words)
    assert {path.name for path in folder.iterdir()} == {"ct", "liver.nii", "model"}
