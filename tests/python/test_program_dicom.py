"""DICOM series, structure sets and segmentations, in and out."""

import json
import re
import shutil
import subprocess
import sys

import highdicom
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dicom_support import (
    SLICES,
    TO_RAS,
    circle,
    contour,
    decimals,
    drawing_of,
    make_series,
    make_structure_set,
    points_of,
    rasterise,
    save_series,
    slice_of,
    tool,
    violations,
)
from numpy.testing import assert_allclose, assert_array_equal
from program_support import PROGRAM, SHARED, fail, fill_arguments, load, run, save, succeed

DRAWN = (1, 5, 9)
STRUCTURES = {
    "Körper": [circle(22.2, 18.3, 14.1, z) for z in DRAWN],
    "ring": [circle(20.4, 18.2, radius, z) for z in DRAWN[::-1] for radius in (10.2, 4.3)],
    "isocentre": [np.array([[20, 20, 4.4]])],
}
needs_shared = pytest.mark.skipif(not (SHARED / "dicom").is_dir(), reason="../shared is not there")


@pytest.fixture
def series(tmp_path):
    return make_series(tmp_path / "scan")


@pytest.fixture
def drawn(series):
    return make_structure_set(series.folder / "drawn.dcm", series, STRUCTURES)


def fill(labels, series, *more, name="filled.dcm"):
    output = series.folder.parent / name
    succeed(*fill_arguments(labels, output, "--image", series.folder, *more))
    return output


def convert(source, series, name, *more):
    output = series.folder.parent / name
    succeed("convert", source, output, "--image", series.folder, *more)
    return output


def column(drawn, name):
    """The answer for a structure that is the same on every drawn slice."""
    mask = rasterise(drawn, name)
    mask[:, :, 1:10] = mask[:, :, 1:2]
    return mask


def assert_is_read(series, source=None):
    output = series.folder.parent / "scan.nii"
    succeed("convert", source or series.folder, output)
    voxels, affine = load(output)
    assert_array_equal(voxels, series.voxels)
    assert_allclose(affine, TO_RAS, atol=1e-4)


def test_a_series_is_placed_and_rescaled_whatever_else_is_in_the_folder(series, drawn):
    (series.folder / "notes.txt").write_text("not DICOM")
    shutil.copy(series.paths[3], series.folder / "copy.dcm")
    assert_is_read(series)
    series.images[6].RescaleSlope = 0.5
    series.images[6].save_as(series.paths[6], enforce_file_format=True)
    series.voxels = series.voxels.astype(float)
    series.voxels[:, :, 6] = (series.voxels[:, :, 6] + 1024) / 2 - 1024
    assert_is_read(series)


def test_values_past_16_signed_bits_are_kept(tmp_path):
    scan = np.random.default_rng(0).integers(-1000, 1000, (4, 6, 8))
    scan[2, 3, 5] = 40000
    succeed("convert", save_series(tmp_path / "ct", scan, (2, 1, 1)), tmp_path / "scan.nii")
    assert_array_equal(load(tmp_path / "scan.nii")[0].T, scan)


def test_structures_take_memory_only_where_they_are_drawn(tmp_path):
    labels = np.zeros((256, 256, 40), np.uint8)
    for label in range(1, 121):
        labels[10:20, 2 * label, [1, 5]] = label
    scan = save_series(tmp_path / "ct", np.zeros(labels.T.shape, np.int16), (2, 1, 1))
    drawn = save(tmp_path / "drawn.nii", labels, np.diag([-1, -1, 2, 1]))
    succeed("convert", drawn, tmp_path / "drawn.dcm", "--image", scan)
    fill = fill_arguments(tmp_path / "drawn.dcm", tmp_path / "filled.dcm", "--image", scan)
    # A small parent, since a child starts with its parent's peak.
    parent = (
        "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "print(os.wait4(child, 0)[2].ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", parent, PROGRAM, *fill], text=True)
    assert (tmp_path / "filled.dcm").exists()
    assert 1024 * int(printed.split()[-1]) < 120 * labels.size / 2


@pytest.mark.parametrize("codec", ["--rle", "--jpeg", "--jpegls", "--j2k", "--implicit"])
def test_compressed_series(codec, series):
    for path in series.paths[:3]:
        tool("gdcmconv", codec, *["--raw"] * (codec == "--implicit"), path, path)
    assert pydicom.dcmread(series.paths[0]).file_meta.TransferSyntaxUID != "1.2.840.10008.1.2.1"
    assert_is_read(series)


def test_one_of_several_series_is_picked_or_they_are_listed(series, drawn, tmp_path):
    other = make_series(series.folder, "contrast phase")
    message = fail("convert", series.folder, tmp_path / "x.nii")
    assert "2 series" in message and "planning" in message and "contrast phase" in message
    assert_is_read(other, other.paths[4])
    added = drawing_of(pydicom.dcmread(fill(drawn, series)), "ring").ContourSequence[2]
    image = series.images[slice_of(added)]
    assert added.ContourImageSequence[0].ReferencedSOPInstanceUID == image.SOPInstanceUID


def test_a_truncated_or_foreign_scan_is_refused(series, drawn, tmp_path):
    arguments = fill_arguments(drawn, tmp_path / "out.dcm", "--image", series.folder)
    assert "give --image" in fail(*arguments[:-2])
    whole = series.paths[-1].read_bytes()
    series.paths[-1].write_bytes(whole[:-100])
    assert f"{series.paths[-1]}: is truncated" in fail(*arguments)
    series.paths[-1].write_bytes(whole)
    for image, path in zip(series.images, series.paths, strict=True):
        image.SeriesInstanceUID, image.FrameOfReferenceUID = "2.25.8", "2.25.9"
        image.save_as(path, enforce_file_format=True)
    assert "is not the scan that the labels refer to" in fail(*arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["scan"]


def move(series, z, position):
    series.images[z].ImagePositionPatient = decimals(position)
    series.images[z].save_as(series.paths[z], enforce_file_format=True)


def test_thin_slices_may_have_rounded_positions(series, tmp_path):
    for z, image in enumerate(series.images):
        image.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        move(series, z, [0, 0, round(7.04 + 0.625 * z + 0.04 * (z == 4), 1)])
    voxels, affine = load(convert(series.folder, series, "scan.nii"))
    assert_array_equal(voxels, series.voxels)
    assert affine[2, 2] == pytest.approx(0.625, abs=0.01)
    labels = save(tmp_path / "labels.nii", (voxels > 0).astype(np.uint8), affine)
    back = convert(convert(labels, series, "labels.seg.dcm"), series, "back.nii")
    assert_array_equal(load(back)[0], voxels > 0)
    series.paths[5].unlink()
    assert "unevenly" in run("convert", series.folder, tmp_path / "x.nii").stderr
    assert_array_equal(np.delete(load(tmp_path / "x.nii")[0], 5, 2), np.delete(voxels, 5, 2))


def test_images_that_gain_contours_join_the_files_list(series, drawn):
    def listed(dataset):
        (study,) = dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence
        return study.RTReferencedSeriesSequence[0].ContourImageSequence

    dataset = pydicom.dcmread(drawn)
    for z in sorted(set(range(SLICES)) - set(DRAWN), reverse=True):
        del listed(dataset)[z]
    dataset.save_as(drawn)
    uids = [own.ReferencedSOPInstanceUID for own in listed(pydicom.dcmread(fill(drawn, series)))]
    assert sorted(uids) == sorted(image.SOPInstanceUID for image in series.images[1:10])


def test_a_screenshot_in_the_series_is_no_slice(series):
    picture = pydicom.dcmread(series.paths[0])
    picture.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    del picture.ImagePositionPatient
    picture.save_as(series.folder / "dose report")
    assert_is_read(series)


@pytest.mark.parametrize(
    ("charset", "encoding", "name"),
    [
        ("", "latin-1", "Körper"),
        ("", "utf-8", "Körper"),
        ("ISO_IR 192", "latin-1", "Körper"),
        (["", "ISO 2022 IR 87"], "iso2022_jp", "肝臓"),
    ],
)
def test_names_in_japanese_or_an_undeclared_character_set(charset, encoding, name, series, drawn):
    dataset = pydicom.dcmread(drawn)
    dataset.PatientName, dataset.SpecificCharacterSet = "A", charset
    dataset.StructureSetROISequence[0].ROIName = name.encode(encoding)
    dataset.save_as(drawn)
    assert name.encode(encoding) in fill(drawn, series, "--label", name).read_bytes()


def test_open_contours_and_renamed_structures_are_warned_of(series, drawn):
    filled = fill(drawn, series)
    dataset = pydicom.dcmread(filled)
    drawing_of(dataset, "ring").ContourSequence[0].ContourGeometricType = "OPEN_PLANAR"
    dataset.StructureSetROISequence[0].ROIName = "BODY"
    dataset.save_as(filled)
    done = run(*fill_arguments(filled, filled, "--image", series.folder, "--refill"))
    assert done.returncode == 0 and len(done.stderr.splitlines()) == 2
    assert '"ring" has 1 open contour;' in done.stderr
    assert '"Körper" of the earlier fill is not found' in done.stderr


def test_a_truncated_structure_set_is_refused_and_a_slice_is_not_replaced(series, drawn, tmp_path):
    scan = ("--image", series.folder)
    assert "is an input" in fail(*fill_arguments(drawn, series.paths[0], *scan))
    cut = tmp_path / "cut.dcm"
    for share in (0, 0.02, 0.5, 0.999):
        cut.write_bytes(drawn.read_bytes()[: int(share * drawn.stat().st_size)])
        assert "cut.dcm: " in fail(*fill_arguments(cut, tmp_path / "out.dcm", *scan))


def test_overlapping_structures_and_holes_are_filled_and_all_else_is_kept(series, drawn):
    filled = fill(drawn, series)
    before, after = pydicom.dcmread(drawn), pydicom.dcmread(filled)
    for name in ("Körper", "ring"):
        assert_array_equal(rasterise(filled, name), column(drawn, name))
        contours = drawing_of(after, name).ContourSequence
        kept = [stored for stored in contours if slice_of(stored) in DRAWN]
        assert kept == list(drawing_of(before, name).ContourSequence)
        slices = [slice_of(stored) for stored in contours]
        assert slices == sorted(slices, reverse=name == "ring")
    assert drawing_of(after, "isocentre") == drawing_of(before, "isocentre")
    assert after.RTROIObservationsSequence == before.RTROIObservationsSequence
    assert after.StructureSetROISequence[2] == before.StructureSetROISequence[2]
    assert after.StructureSetROISequence[0].ROIGenerationDescription.endswith("slices 2-4,6-8")
    assert after.SOPInstanceUID == after.file_meta.MediaStorageSOPInstanceUID != "2.25.3"
    assert after.SeriesInstanceUID != before.SeriesInstanceUID
    assert after.ApprovalStatus == "UNAPPROVED" and "ReviewerName" not in after
    assert violations(filled) == set()


def test_new_contours_are_smooth_and_lie_on_their_images(series, drawn):
    filled = pydicom.dcmread(fill(drawn, series, "--label", "Körper"))
    assert drawing_of(filled, "ring") == drawing_of(pydicom.dcmread(drawn), "ring")
    points = points_of(drawing_of(filled, "Körper").ContourSequence[2])
    assert_allclose(points[:, 2], 3, atol=1e-4)
    outline = points @ [1, 1j, 0]
    assert np.std(abs(outline - (22.2 + 18.3j))) < 0.13  # pixels
    assert abs(np.mean(abs(outline - (22.2 + 18.3j))) - 14.1) < 0.1
    assert abs(outline - np.roll(outline, 1)).sum() < 1.01 * 2 * np.pi * 14.1


def test_the_summary_names_structures_and_a_number_picks_one(series, drawn, tmp_path):
    arguments = fill_arguments(drawn, tmp_path / "out.dcm", "--image", series.folder)
    assert "isocentre: nothing is drawn" in succeed(*arguments)
    (line,) = succeed(*arguments, "--label", "2").splitlines()[1:]
    assert line.startswith("  label 2 (ring): drawn on z 1,5,9; filled 6 slices")
    assert 'no label named "15"' in fail(*arguments, "--label", "15")
    assert "the axis must be z" in fail(*arguments, "--axis", "x")


def test_specks_and_repeats_lose_no_slice(series, tmp_path):
    disc = [circle(20.3, 20.2, 6, z) for z in (1, 1, 5)]
    specks = [circle(5.5, 5.5, 0.1, 5), np.array([[30.2, 30.2, 5], [31.2, 30.4, 5]])]
    structures = {"disc": disc + specks, "tiny": [circle(5.4, 5.4, 0.1, z) for z in (2, 4)]}
    filled = fill(make_structure_set(tmp_path / "odd", series, structures), series)
    assert len(drawing_of(pydicom.dcmread(filled), "disc").ContourSequence) == 5 + 3
    assert rasterise(filled, "disc")[20, 20, 2:6].all()
    assert np.argwhere(rasterise(filled, "tiny")).tolist() == [[5, 5, 3]]


def test_contours_off_the_slices_are_refused_or_kept_by_name(series, tmp_path):
    structures = {
        "between": [circle(20, 20, 6, z) for z in (1, 4.5)],
        "long": [circle(20, 20, 6, z) for z in (6, 10, 14)],
    }
    drawn, output = make_structure_set(tmp_path / "a.dcm", series, structures), tmp_path / "b.dcm"
    arguments = fill_arguments(drawn, output, "--image", series.folder)
    assert '"between" has contours that lie between' in fail(*arguments)
    assert '"between"' in fail("convert", drawn, tmp_path / "x.nrrd", "--image", series.folder)
    assert '"long" has 1 contour beyond the scan' in run(*arguments, "--label", "long").stderr
    filled = pydicom.dcmread(output)
    assert drawing_of(filled, "between") == drawing_of(pydicom.dcmread(drawn), "between")
    assert list(map(slice_of, drawing_of(filled, "long").ContourSequence)) == [6, 7, 8, 9, 10, 14]


def test_listed_slices_cannot_cost_a_drawn_contour(series, tmp_path):
    structures = {"a": [circle(20.1, 20.2, radius, z) for radius, z in ((9, 1), (3, 3), (9, 5))]}
    drawn = make_structure_set(tmp_path / "a.dcm", series, structures)
    before = drawing_of(pydicom.dcmread(drawn), "a").ContourSequence[1]
    filled = fill(drawn, series, "--slices", "1,5")
    assert before in drawing_of(pydicom.dcmread(filled), "a").ContourSequence
    assert_array_equal(rasterise(filled, "a")[:, :, 3], rasterise(drawn, "a")[:, :, 1])


@pytest.mark.parametrize("lost", ["the file beside it", "private attributes"])
def test_a_corrected_structure_set_is_refilled(lost, series, drawn):
    filled = fill(drawn, series)
    dataset = pydicom.dcmread(filled)
    correction = contour(circle(22.2, 18.3, 8, 3))
    drawing_of(dataset, "Körper").ContourSequence[2] = correction
    dataset.StructureSetROISequence.reverse()
    if lost == "private attributes":
        dataset.remove_private_tags()
    else:
        filled.with_name("filled.dcm.slicefill.json").unlink()
    dataset.save_as(filled)
    again = fill(filled, series, "--refill", name="again.dcm")
    assert drawing_of(pydicom.dcmread(again), "Körper").ContourSequence[2] == correction
    areas = rasterise(again, "Körper").sum((0, 1))
    assert areas[3] < areas[2] < areas[1] and areas[3] < areas[4] < areas[5]
    within_the_body = column(drawn, "ring") & rasterise(again, "Körper")
    assert_array_equal(rasterise(again, "ring"), within_the_body)
    record = json.loads(again.with_name("again.dcm.slicefill.json").read_text())
    slices = {entry["name"]: entry["axes"][0]["drawn"] for entry in record["labels"]}
    assert slices == {"Körper": [1, 3, 5, 9], "ring": [1, 5, 9]}


def test_structures_become_segments_or_one_label_map(series, drawn, tmp_path):
    layers, header = nrrd.read(str(fill(drawn, series, name="filled.seg.nrrd")))
    assert_array_equal(layers, [column(drawn, "Körper"), 2 * column(drawn, "ring")])
    assert [header[f"Segment1_{key}"] for key in ("Name", "Layer", "Color")] == [
        "ring",
        "1",
        "1 0.0588235 0",
    ]
    message = fail("convert", drawn, tmp_path / "x.nii", "--image", series.folder)
    assert "(Körper) and label 2 (ring), which overlap" in message
    voxels, affine = load(convert(drawn, series, "ring.mha", "--label", "ring"))
    assert_array_equal(voxels, 2 * rasterise(drawn, "ring"))
    assert_allclose(affine, TO_RAS, atol=1e-4)


@pytest.fixture
def noise(series):
    """Every kind of corner, hole and edge, and its file, which is flipped against the scan."""
    labels = np.random.default_rng(0).integers(0, 3, series.voxels.shape, np.uint8)
    labels[:, :, 2:-1] = 0
    flip = np.diag([1.0, 1, -1, 1])
    flip[2, 3] = SLICES - 1
    return labels, save(series.folder.parent / "noise.nii", labels[:, :, ::-1], TO_RAS @ flip)


@pytest.mark.parametrize("name", ["labels.dcm", "labels.seg.dcm"])
def test_any_labels_go_to_dicom_and_back(name, series, noise):
    written = convert(noise[1], series, name)
    assert_array_equal(load(convert(written, series, "back.nii"))[0], noise[0])
    assert pydicom.dcmread(written).PatientName == "Müller^Zoë"
    assert violations(written) == set()


def test_labels_off_the_scans_voxels_are_not_written_as_dicom(series, noise, tmp_path):
    moved = save(tmp_path / "moved.nii", noise[0], TO_RAS @ np.diag([0.5, 1, 1, 1]))
    assert "scan's voxels" in fail("convert", moved, tmp_path / "x.dcm", "--image", series.folder)
    assert "need a DICOM series" in fail("convert", moved, tmp_path / "x.dcm")


def test_plastimatch_reads_the_same_voxels(series, drawn, tmp_path):
    filled, masks = fill(drawn, series), tmp_path / "masks"
    scan = convert(series.folder, series, "scan.mha")
    more = "--fixed", scan, "--output-prefix", masks
    tool("plastimatch", "convert", "--input", filled, *more)
    voxels, expected = load(masks / "ring.mha")[0] > 0, column(drawn, "ring")
    is_new = ~rasterise(drawn, "ring").any((0, 1))  # it would fill the holes that were drawn
    assert (voxels != expected)[:, :, is_new].sum() <= 0.01 * expected[:, :, is_new].sum()


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("has_scan", [True, False])
def test_a_segmentation_of_highdicom_is_filled_and_read_by_it(kind, has_scan, series, tmp_path):
    whole = np.zeros(series.voxels.shape, np.uint8).T
    whole[1:10, 3:14, 2:10], whole[1:10, 8:17, 14:21] = 1, 2
    tissue = pydicom.sr.codedict.codes.SCT.Tissue
    for image in series.images:
        image.SpacingBetweenSlices = 3
    highdicom.seg.Segmentation(
        series.images,
        whole * np.isin(np.arange(SLICES), DRAWN)[:, None, None],
        kind,
        [highdicom.seg.SegmentDescription(n, f"s{n}", tissue, tissue, "MANUAL") for n in (1, 2)],
        *("2.25.4", 2, "2.25.5", 1, "maker", "model", "1", "1"),
    ).save_as(tmp_path / "drawn.dcm")
    scan = ("--image", series.folder) * has_scan
    succeed(*fill_arguments(tmp_path / "drawn.dcm", tmp_path / "filled.dcm", *scan))
    filled = highdicom.seg.segread(tmp_path / "filled.dcm")
    volume = filled.get_volume(combine_segments=True)
    first = np.linalg.solve(np.diag([-1, -1, 1, 1]) @ TO_RAS, volume.affine[:, 3])
    assert_allclose(first[:3], [0, 0, 10 if has_scan else 9], atol=1e-3)
    assert_array_equal(volume.array[::-1], whole if has_scan else whole[1:10])
    assert filled.SegmentationType == kind and filled.SOPInstanceUID != "2.25.5"
    segment = filled.get_segment_description(2)
    assert (segment.segment_label, segment.algorithm_type.value) == ("s2", "SEMIAUTOMATIC")


def test_names_colours_and_overlaps_survive_every_format_that_holds_them(series, drawn):
    path = drawn
    for name in ("a.seg.dcm", "b.seg.nrrd", "c.seg.dcm", "d.rtstruct.dcm"):
        path = convert(path, series, name)
    for name in ("Körper", "ring"):
        assert_array_equal(rasterise(path, name), rasterise(drawn, name))
    assert drawing_of(pydicom.dcmread(path), "ring").ROIDisplayColor == [255, 15, 0]


@needs_shared
def test_real_structure_sets_have_their_published_sizes(tmp_path):
    table = (SHARED / "dicom" / "SOURCES.md").read_text()
    rows = re.findall(r"\| `(\S+dcm)` \| (\S+) \|.* ([1-9]\d*) \|$", table, re.M)
    assert len(rows) >= 5
    for file, name, voxels in rows:
        source, output = SHARED / "dicom" / file, tmp_path / "mask.nii"
        done = run("convert", source, output, "--image", source.parent, "--label", name)
        if "reference_rt" in file and done.returncode:
            assert "is not the scan that the labels refer to" in done.stderr
            continue
        assert done.returncode == 0, done.stderr
        assert np.count_nonzero(load(output)[0]) == pytest.approx(int(voxels), rel=0.005), file


@needs_shared
@pytest.mark.parametrize("case", ["mim_mr_sarcoma", "mirp_ct_sarcoma", "pinnacle_ct_lung"])
def test_real_structure_sets_are_thinned_and_filled(case, tmp_path):
    folder = SHARED / "dicom" / case
    (source,) = folder.glob("[rR][tS]*.dcm")
    dataset = pydicom.dcmread(source)
    name = dataset.StructureSetROISequence[0].ROIName
    contours = drawing_of(dataset, name).ContourSequence
    heights = sorted({round(stored.ContourData[2]) for stored in contours})
    kept = {*heights[::2], heights[-1]}
    contours[:] = [stored for stored in contours if round(stored.ContourData[2]) in kept]
    thin, filled = tmp_path / "thin.dcm", tmp_path / "filled.dcm"
    dataset.save_as(thin)
    assert run(*fill_arguments(thin, filled, "--image", folder)).returncode == 0
    masks = []
    for path in (source, filled):
        run("convert", path, tmp_path / "mask.nii", "--image", folder, "--label", name)
        masks.append(load(tmp_path / "mask.nii")[0] > 0)
    assert 2 * (masks[0] & masks[1]).sum() / (masks[0].sum() + masks[1].sum()) > 0.93
    assert violations(filled) <= violations(thin)


@needs_shared
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("dicom_seg/liver.dcm", [107098]),
        ("dicom_seg/partial_overlaps.dcm", [9602, 11888, 10743, 6693, 4713]),
        ("dicom_seg/sparse-labelmap-ppv5.dcm", [630]),
        ("dicom_seg_23x38/mask.dcm", [322]),
    ],
)
def test_real_segmentations_keep_their_voxels(name, sizes, tmp_path):
    succeed("convert", SHARED / "formats" / name, tmp_path / "copy.dcm")
    succeed("convert", tmp_path / "copy.dcm", tmp_path / "copy.seg.nrrd")
    voxels = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "copy.seg.nrrd"))
    assert np.bincount(voxels.ravel())[1:].tolist() == sizes
