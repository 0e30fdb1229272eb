"""`fill` and `batch` find structure sets and their series in folders of DICOM files."""

import csv
import shutil
from pathlib import Path

import pydicom
import pytest
from dicom_support import circle, make_series, make_structure_set, slice_of
from program_support import fail, run, succeed

DRAWN = {"GTV": [circle(20, 19, 8, z) for z in (1, 5, 9)]}


def export(folder: Path, name: str = "planning", images: str = "CT"):
    (folder / images).mkdir(parents=True, exist_ok=True)
    series = make_series(folder / images, name)
    return series, make_structure_set(folder / f"RS.{name}", series, DRAWN)


def edit(path: Path, change) -> None:
    dataset = pydicom.dcmread(path)
    change(dataset)
    dataset.save_as(path)


def assert_filled_on(path: Path, series) -> None:
    contours = pydicom.dcmread(path).ROIContourSequence[0].ContourSequence
    assert sorted(map(slice_of, contours)) == list(range(1, 10))
    for contour in (own for own in contours if slice_of(own) % 4 != 1):
        image = series.images[slice_of(contour)]
        assert contour.ContourImageSequence[0].ReferencedSOPInstanceUID == image.SOPInstanceUID


def fill(folder: Path, output: Path, *more) -> tuple:
    return ("fill", folder, "-o", output, "-m", "smooth", *more)


@pytest.mark.parametrize("images", [".", "CT", "a/b/c/d/e/f"])
def test_fill_finds_the_set_and_its_series_among_others(tmp_path, images):
    series, _ = export(tmp_path / "patient", images=images)
    make_series(tmp_path / "patient" / images, "contrast")
    (tmp_path / "patient/notes.txt").write_text("not DICOM")
    (tmp_path / "patient/loop").symlink_to(".")
    succeed(*fill(tmp_path / "patient", tmp_path / "out.dcm"))
    assert_filled_on(tmp_path / "out.dcm", series)


def test_a_set_that_names_only_its_frame_needs_one_series_there(tmp_path):
    series, drawn = export(tmp_path / "patient")
    edit(drawn, lambda own: delattr(own, "ReferencedFrameOfReferenceSequence"))
    succeed(*fill(tmp_path / "patient", tmp_path / "out.dcm"))
    assert_filled_on(tmp_path / "out.dcm", series)
    other = make_series(tmp_path / "patient/other", "contrast")
    assert "several series" in fail(*fill(tmp_path / "patient", tmp_path / "two.dcm"))
    succeed(*fill(tmp_path / "patient", tmp_path / "two.dcm", "--image", other.paths[0]))
    assert_filled_on(tmp_path / "two.dcm", other)


def test_fill_says_what_a_folder_lacks_or_has_too_much_of(tmp_path):
    series, drawn = export(tmp_path / "patient")
    arguments = fill(tmp_path / "patient", tmp_path / "out.dcm")
    assert "no label maps or structure sets" in fail(*fill(series.folder, tmp_path / "out.dcm"))
    second = shutil.copy(drawn, tmp_path / "patient/second.dcm")
    assert all(text in fail(*arguments) for text in ("slicefill batch", drawn.name, second.name))
    second.unlink()
    series.folder.rename(tmp_path / "elsewhere")
    assert "series that it was drawn on is not there" in fail(*arguments)
    succeed(*arguments, "--image", tmp_path / "elsewhere")


def test_an_output_in_the_folder_is_taken_only_by_a_refill(tmp_path):
    _, drawn = export(tmp_path / "patient")
    filled = tmp_path / "patient/filled.dcm"
    succeed(*fill(drawn.parent, filled))
    for name, source, more in (("a.dcm", drawn, []), ("b.dcm", filled, ["--refill"])):
        succeed(*fill(drawn.parent, tmp_path / name, *more))
        (predecessor,) = pydicom.dcmread(tmp_path / name).PredecessorStructureSetSequence
        assert predecessor.ReferencedSOPInstanceUID == pydicom.dcmread(source).SOPInstanceUID


def test_batch_fills_every_set_and_lists_those_that_it_cannot(tmp_path):
    exports, filled = tmp_path / "exports", tmp_path / "filled"
    series = {name: export(exports / "flat", name, ".")[0] for name in ("one", "two")}
    nested, _ = export(exports / "2020/anna", "three")
    lone, drawn = export(exports / "lone", "four")
    shutil.rmtree(lone.folder)
    edit(drawn, lambda own: setattr(own, "PatientID", "another"))
    (exports / "lone/cut.dcm").write_bytes(drawn.read_bytes()[:-301])
    assert run("batch", exports, "-o", filled, "-m", "smooth").returncode == 1
    for name, own in series.items():
        assert_filled_on(filled / f"flat/RS.{name}.dcm", own)
    assert_filled_on(filled / "2020/anna/RS.three.dcm", nested)
    with (filled / "summary.csv").open() as summary:
        rows = list(csv.DictReader(summary))
    assert len(rows) == 5
    failed = {row["case"] for row in rows if row["status"] == "failed"}
    assert failed == {"lone/RS.four.dcm", "lone/cut.dcm"}
