"""Series with uneven or leaning slices, multi-frame images, and the series that is written."""

import json

import highdicom
import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from denser_support import write_model
from dicom_support import (
    COS,
    SIN,
    SLICES,
    TO_LPS,
    TO_RAS,
    circle,
    decimals,
    drawing_of,
    item,
    make_series,
    make_structure_set,
    points_of,
    tool,
    violations,
    write,
)
from numpy.testing import assert_allclose, assert_array_equal
from program_support import fail, fill_arguments, load, rows_of, run, save

# In steps of 3 mm.
EVEN = list(range(SLICES))
MIXED = [0, 1, 2, 3, 5, 7, 9, 10, 11, 12, 13]
RAGGED = [0, 0.7, 1.7, 2.7, 3.7, 4.7, 6.3, 7.9, 9.5, 10.2, 11.9]
LEAN = 1.3  # rows for each step


def done(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stderr


def locate(x, y, place, lean=0.0):
    return (TO_LPS @ [x, y + lean * place, place, 1])[:3]


def series_at(folder, places, lean=0.0):
    series = make_series(folder)
    for image, path, place in zip(series.images, series.paths, places, strict=True):
        image.ImagePositionPatient = decimals(locate(0, 0, place, lean))
        image.save_as(path, enforce_file_format=True)
    return series


def value_at(image, millimetres):
    return image[image.TransformPhysicalPointToIndex(millimetres)]


def read_as_itk_does(series):
    return sitk.ReadImage([str(path) for path in series.paths])


@pytest.mark.parametrize("lean", [0, LEAN])
@pytest.mark.parametrize("places", [MIXED, RAGGED])
def test_new_contours_lie_on_uneven_slices(places, lean, tmp_path):
    series = series_at(tmp_path / "scan", places, lean)
    tube = [circle(20.3, 18.2 + lean * places[z], 8, places[z]) for z in (1, 5, 9)]
    drawn = make_structure_set(tmp_path / "a.dcm", series, {"a": tube})
    warning = done(*fill_arguments(drawn, tmp_path / "b.dcm", "--image", series.folder))
    assert "unevenly spaced" in warning
    contours = drawing_of(pydicom.dcmread(tmp_path / "b.dcm"), "a").ContourSequence
    middles = [points_of(stored).mean(0) for stored in contours]
    assert_allclose(middles, [(20.3, 18.2 + lean * at, at) for at in places[1:10]], atol=0.2)
    assert_allclose(np.array(middles)[:, 2], places[1:10], atol=1e-4)
    reference = contours[3].ContourImageSequence[0]
    assert reference.ReferencedSOPInstanceUID == series.images[4].SOPInstanceUID
    assert violations(tmp_path / "b.dcm") == set()


@pytest.mark.parametrize("method", ["sbi", "smooth", "mbi", "deep"])
def test_shapes_follow_the_true_positions(method, tmp_path):
    """A leaning cone. By their indices, the new slices would be up to 3 pixels off its axis."""
    places = [0, 1, 1.5, 2, 2.5, 6, 6.5, 7, 7.5, 11, 12]
    series = series_at(tmp_path / "scan", places)
    for image, path in zip(series.images, series.paths, strict=True):
        image.PixelData = bytes(len(image.PixelData))
        image.save_as(path, enforce_file_format=True)

    def draw(name, slices):
        cone = [circle(14.3 + places[z], 18.2, 8 + places[z] / 3, places[z]) for z in slices]
        return make_structure_set(tmp_path / name, series, {"a": cone})

    more = "--image", series.folder, "--method", method, "--report", tmp_path / "report.json"
    done(*fill_arguments(draw("a.dcm", (1, 5, 9)), tmp_path / "b.dcm", *more))
    contours = drawing_of(pydicom.dcmread(tmp_path / "b.dcm"), "a").ContourSequence
    ends = [(points_of(own)[:, 0].min(), points_of(own)[:, 0].max()) for own in contours]
    at = np.array(places[1:10])
    assert_allclose(ends, np.c_[6.3 + at * 2 / 3, 22.3 + at * 4 / 3], atol=1.1)
    (label,) = json.loads((tmp_path / "report.json").read_text())["labels"]
    slabs = np.pi * (8 + at / 3) ** 2 * 0.8 * 3 * np.gradient(places)[1:10] / 1000
    assert label["drawn_cc"] == pytest.approx(slabs[::4].sum(), rel=0.02)
    assert label["filled_cc"] == pytest.approx(np.delete(slabs, [0, 4, 8]).sum(), rel=0.06)


@pytest.mark.parametrize(
    ("places", "lean", "name"), [(MIXED, 0, "b.seg.nrrd"), (EVEN, 0.4, "b.nii.gz")]
)
def test_an_output_on_another_grid_can_be_repeated_and_refilled(places, lean, name, tmp_path):
    series, output = series_at(tmp_path / "scan", places, lean), tmp_path / name
    cone = [circle(20.3, 17.2 + lean * places[z], 6 + z / 2, places[z]) for z in (1, 5, 9)]
    drawn = make_structure_set(tmp_path / "a.dcm", series, {"a": cone})
    for _ in range(2):
        done(*fill_arguments(drawn, output, "--image", series.folder))
    filled = sitk.ReadImage(output)
    assert all(value_at(filled, locate(20, 17, place, lean)) for place in places[1:10])
    again = run(*fill_arguments(output, tmp_path / f"again-{name}", "--refill"))
    assert again.returncode == 0 and "corrected" not in again.stdout
    assert_array_equal(load(tmp_path / f"again-{name}")[0], load(output)[0])
    done(*fill_arguments(drawn, tmp_path / "c.dcm", "--image", series.folder))
    done("convert", tmp_path / "c.dcm", tmp_path / f"c-{name}", "--image", series.folder)
    assert "no record" in fail(*fill_arguments(tmp_path / f"c-{name}", output, "--refill"))


def test_a_finding_gives_its_slices_true_position(tmp_path):
    series = series_at(tmp_path / "scan", RAGGED)
    outlines = [circle(20.3, 18.2, 8, RAGGED[z]) for z in (1, 5, 9)]
    speck = circle(20, 18, 0.6, RAGGED[7])
    drawn = make_structure_set(tmp_path / "a.dcm", series, {"a": [*outlines, speck]})
    summary = run(*fill_arguments(drawn, tmp_path / "b.dcm", "--image", series.folder)).stdout
    assert f"z 7 ({locate(0, 0, RAGGED[7]) @ [0, -SIN, COS]:.1f} mm)" in summary


def test_a_contour_on_a_missing_slice_is_kept_and_named(tmp_path):
    series = make_series(tmp_path / "scan")
    tube = [circle(20.3, 18.2, 8, z) for z in (1, 4, 7)]
    drawn = make_structure_set(tmp_path / "a.dcm", series, {"a": tube})
    series.paths[4].unlink()
    warning = done(*fill_arguments(drawn, tmp_path / "b.dcm", "--image", series.folder))
    assert (
        "3 and 4 are 6 mm apart" in warning and "1 contour on slices that the scan lacks" in warning
    )
    contours = drawing_of(pydicom.dcmread(tmp_path / "b.dcm"), "a").ContourSequence
    assert sorted(round(points_of(stored)[0, 2]) for stored in contours) == list(range(1, 8))


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize(("places", "lean"), [(MIXED, 0), (EVEN, LEAN), (MIXED, -0.4)])
def test_itk_finds_every_voxel_of_a_series_in_its_place(places, lean, ending, tmp_path):
    series, output = series_at(tmp_path / "scan", places, lean), tmp_path / f"scan{ending}"
    done("convert", series.folder, output)
    image = sitk.ReadImage(output)
    for z, place in enumerate(places):
        for x, y in ((0, 0), (44, 37), (7, 30)):
            assert value_at(image, locate(x, y, place, lean)) == series.voxels[x, y, z]
    if places == MIXED and not lean:
        between = series.voxels[7, 30, 3:5].mean()
        assert value_at(image, locate(7, 30, 4)) == pytest.approx(between, abs=0.5)
    if ending == ".nii.gz":
        assert_allclose(nib.load(output).affine, load(output)[1], atol=1e-3)


@pytest.mark.parametrize("name", ["labels.dcm", "labels.seg.dcm"])
@pytest.mark.parametrize(("places", "lean"), [(RAGGED, 0), (EVEN, 0.5), (MIXED, LEAN)])
def test_labels_drawn_in_itk_go_to_dicom_and_through_nifti(places, lean, name, tmp_path):
    series = series_at(tmp_path / "scan", places, lean)
    scan = "--image", series.folder
    mask = np.random.default_rng(0).random(series.voxels.shape) < 0.2
    labels = sitk.GetImageFromArray(np.uint8(mask.T))
    labels.CopyInformation(read_as_itk_does(series))
    sitk.WriteImage(labels, tmp_path / "drawn.nrrd")
    done("convert", tmp_path / "drawn.nrrd", tmp_path / name, *scan)
    done("convert", tmp_path / name, tmp_path / "placed.nii", *scan)
    done("convert", tmp_path / "placed.nii", tmp_path / "again.seg.dcm", *scan)
    frames = highdicom.seg.segread(tmp_path / "again.seg.dcm").get_pixels_by_source_instance(
        [image.SOPInstanceUID for image in series.images]
    )
    assert_array_equal(frames[..., 0].T, mask)
    placed = sitk.ReadImage(tmp_path / "placed.nii")
    for z in (0, 2, 10):
        found = [value_at(placed, locate(x, 9, places[z], lean)) for x in range(45)]
        assert_array_equal(found, mask[:, 9, z])


def test_an_uneven_scan_is_sampled_where_other_labels_lie(tmp_path):
    series = series_at(tmp_path / "scan", MIXED)
    for image, path, place in zip(series.images, series.paths, MIXED, strict=True):
        image.PixelData = np.full((38, 45), 1024 + 100 * place, "<u2").tobytes()
        image.save_as(path, enforce_file_format=True)
    drawn = np.zeros((45, 38, 14), np.uint8)
    drawn[10:20, 10:20, [1, 9]] = 1
    labels = save(tmp_path / "drawn.nii", drawn, TO_RAS)
    more = "--image", series.folder, "--intensity-range", "350,650", "--slices", "1,9"
    done(*fill_arguments(labels, tmp_path / "filled.nii", *more))
    assert np.flatnonzero(load(tmp_path / "filled.nii")[0][15, 15]).tolist() == [1, 4, 5, 6, 9]


def segmentation_on(series, tmp_path, slices):
    labels = np.zeros(series.voxels.shape, np.uint8)
    labels[3:9, 4:9, slices] = 1
    labels[20:29, 4:9, slices[1:]] = 2
    image = sitk.GetImageFromArray(labels.T)
    image.CopyInformation(read_as_itk_does(series))
    sitk.WriteImage(image, tmp_path / "labels.nrrd")
    done("convert", tmp_path / "labels.nrrd", tmp_path / "a.seg.dcm", "--image", series.folder)
    return labels, tmp_path / "a.seg.dcm"


def test_a_segmentation_of_a_leaning_lossy_series(tmp_path):
    series = series_at(tmp_path / "scan", EVEN, LEAN)
    series.images[7].update(
        item(
            LossyImageCompression="01",
            LossyImageCompressionRatio=8,
            LossyImageCompressionMethod="ISO_10918_1",
        )
    )
    series.images[7].save_as(series.paths[7], enforce_file_format=True)
    labels, path = segmentation_on(series, tmp_path, [2, 5, 8])
    written = pydicom.dcmread(path)
    assert (written.LossyImageCompression, written.LossyImageCompressionRatio) == ("01", 8)
    measures = written.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    assert measures.SpacingBetweenSlices == pytest.approx(3, abs=1e-4)
    frames = written.PerFrameFunctionalGroupsSequence
    indices = [frame.FrameContentSequence[0].DimensionIndexValues for frame in frames]
    assert indices == [[1, n] for n in range(1, 6)] + [[2, 3], [2, 4]]
    assert violations(path) == set()
    for spacing in (3, np.hypot(3, LEAN)):
        measures.SpacingBetweenSlices = measures.SliceThickness = f"{spacing:.6f}"
        written.save_as(path)
        done("convert", path, tmp_path / "back.nrrd")
        voxels, affine = load(tmp_path / "back.nrrd")
        assert_array_equal(voxels, labels)
        assert_allclose((affine @ [3, 4, 8, 1])[:3] * [-1, -1, 1], locate(3, 4, 8, LEAN), atol=1e-3)


@pytest.mark.parametrize("has_scan", [True, False])
def test_a_segmentation_on_uneven_slices_is_filled(has_scan, tmp_path):
    series = series_at(tmp_path / "scan", RAGGED)
    _, path = segmentation_on(series, tmp_path, [1, 4, 7])
    done(*fill_arguments(path, tmp_path / "b.dcm", *("--image", series.folder) * has_scan))
    filled = pydicom.dcmread(tmp_path / "b.dcm")
    assert filled.ContentLabel == "SEGMENTAT_FILLED"
    second = [
        frame.PlanePositionSequence[0].ImagePositionPatient
        for frame in filled.PerFrameFunctionalGroupsSequence
        if frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber == 2
    ]
    assert_allclose(second, [locate(0, 0, place) for place in RAGGED[4:8]], atol=1e-4)
    assert violations(tmp_path / "b.dcm") == set()


def multi_frame(series, path, order, modality="CT"):
    """Each frame has an intercept of its own."""
    whole = pydicom.dcmread(series.paths[0])
    for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"):
        del whole[keyword]
    del whole.RescaleSlope, whole.RescaleIntercept
    classes = {"CT": pydicom.uid.EnhancedCTImageStorage, "MR": pydicom.uid.EnhancedMRImageStorage}
    whole.SOPClassUID, whole.Modality = classes[modality], modality
    whole.SOPInstanceUID, whole.NumberOfFrames = f"2.25.9{order[0]}", len(order)
    whole.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=[item(PixelSpacing=[1, 0.8], SliceThickness=3)],
            PlaneOrientationSequence=[
                item(ImageOrientationPatient=decimals([1, 0, 0, 0, COS, SIN]))
            ],
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[
                item(ImagePositionPatient=series.images[z].ImagePositionPatient)
            ],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-1024 - z)],
        )
        for z in order
    ]
    planes = [series.voxels[:, :, z].T + 1024 + z for z in order]
    whole.PixelData = np.array(planes, "<u2").tobytes()
    path.parent.mkdir(exist_ok=True)
    return write(whole, path)


@pytest.mark.parametrize("codec", [None, "--jpegls", "--j2k"])
def test_multi_frame_images_are_read_in_any_order_and_in_parts(codec, tmp_path):
    series = make_series(tmp_path / "scan")
    for order in ([10, 8, 6, 4, 2, 0], [3, 1, 5, 9, 7]):
        part = multi_frame(series, tmp_path / "enhanced" / f"{order[0]}.dcm", order, "MR")
        if codec:
            tool("gdcmconv", codec, part, part)
    done("convert", part, tmp_path / "scan.nii")
    voxels, affine = load(tmp_path / "scan.nii")
    assert_array_equal(voxels, series.voxels)
    assert_allclose(affine, TO_RAS, atol=1e-4)
    multi_frame(series, part, [3, 3, 5])
    assert "two images of one slice, frame" in fail("convert", part, tmp_path / "scan.nii")


def test_labels_on_a_multi_frame_image_refer_to_its_frames(tmp_path):
    series = make_series(tmp_path / "scan")
    tube = [circle(20.3, 18.2, 8, z) for z in (1, 5)]
    drawn = make_structure_set(tmp_path / "a.dcm", series, {"a": tube})
    scan = "--image", multi_frame(series, tmp_path / "enhanced" / "ct", EVEN[::-1])
    done(*fill_arguments(drawn, tmp_path / "b.dcm", *scan))
    (image,) = drawing_of(pydicom.dcmread(tmp_path / "b.dcm"), "a").ContourSequence[1][0x30060016]
    assert (image.ReferencedSOPInstanceUID, image.ReferencedFrameNumber) == ("2.25.910", 9)
    done("convert", tmp_path / "b.dcm", tmp_path / "c.seg.dcm", *scan)
    frames = highdicom.seg.segread(tmp_path / "c.seg.dcm").get_pixels_by_source_frame(
        "2.25.910", list(range(1, 12)), assert_missing_frames_are_empty=True
    )
    assert np.flatnonzero(frames[::-1, 18, 20, 0]).tolist() == [1, 2, 3, 4, 5]
    assert violations(tmp_path / "b.dcm") == violations(tmp_path / "c.seg.dcm") == set()


def test_a_colour_scan_is_called_that(tmp_path):
    series = make_series(tmp_path / "scan")
    series.images[0].update(item(SamplesPerPixel=3, PhotometricInterpretation="RGB"))
    series.images[0].save_as(series.paths[0], enforce_file_format=True)
    picture = sitk.GetImageFromArray(np.zeros((4, 5, 6, 3), np.uint8), isVector=True)
    scans = [tmp_path / f"colour{ending}" for ending in (".nii", ".nrrd", ".mha")]
    for scan in scans:
        sitk.WriteImage(picture, scan)
    for scan in (series.folder, *scans):
        assert "a colour image" in fail("convert", scan, tmp_path / "x.nii")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return "--model", write_model(tmp_path_factory.mktemp("model") / "model.safetensors")


def images_in(folder):
    return [pydicom.dcmread(path) for path in sorted(folder.iterdir())]


@pytest.mark.parametrize("kind", ["CT", "multi-frame MR", "scaled", "missing slice"])
def test_a_denser_scan_is_a_derived_series_that_marks_what_was_generated(kind, model, tmp_path):
    series, output = series_at(tmp_path / "scan", EVEN, LEAN), tmp_path / "denser"
    source, real = series.folder, list(range(0, 21, 2))
    if kind == "multi-frame MR":
        source = multi_frame(series, tmp_path / "enhanced" / "mr", EVEN, "MR")
    elif kind == "scaled":
        series.images[6].RescaleSlope = 0.5
        series.images[6].save_as(series.paths[6], enforce_file_format=True)
        series.voxels = series.voxels.astype(float)
        series.voxels[:, :, 6] = (series.voxels[:, :, 6] + 1024) / 2 - 1024
    elif kind == "missing slice":
        series.paths[4].unlink()
        real.remove(8)
    done("upsample", source, "-o", output, *model)
    done("upsample", source, "-o", tmp_path / "denser.nrrd", *model)
    images = images_in(output)
    assert [z for z, image in enumerate(images) if "GENERATED" not in image.ImageComments] == real
    assert {image.ImageType[0] for image in images} == {"DERIVED"}
    assert len({image.SOPInstanceUID for image in images}) == 21
    (uid,) = {image.SeriesInstanceUID for image in images}
    assert uid != series.images[0].SeriesInstanceUID and images[3].PatientName == "Müller^Zoë"
    assert (images[3].StudyInstanceUID, images[3].FrameOfReferenceUID) == ("2.25.1", "2.25.2")
    assert [len(image.SourceImageSequence) for image in images[:3]] == [1, 2, 1]
    positions = [image.ImagePositionPatient for image in images]
    assert_allclose(positions, [locate(0, 0, z / 2, LEAN) for z in range(21)], atol=1e-4)
    voxels = np.array([pydicom.pixels.apply_rescale(own.pixel_array, own) for own in images]).T
    assert_array_equal(voxels[:, :, real], series.voxels[:, :, np.array(real) // 2])
    assert_allclose(voxels, load(tmp_path / "denser.nrrd")[0], atol=0.05)
    for path in sorted(output.iterdir())[:2]:
        assert violations(path) == set()
    done("convert", output, tmp_path / "back.nrrd")
    assert b"slices 0, 2, 4... are real" in (tmp_path / "back.nrrd").read_bytes()


def test_a_series_replaces_only_its_own_kind(model, tmp_path):
    series, output = make_series(tmp_path / "scan"), tmp_path / "denser"
    assert "holds other files" in fail("upsample", series.folder, "-o", series.folder, *model)
    assert "name a folder" in fail("upsample", series.folder, "-o", tmp_path / "a.dcm", *model)
    for factor in (2, 4):
        done("upsample", series.folder, "-o", output, "--factor", factor, *model)
    assert len({image.SeriesInstanceUID for image in images_in(output)}) == 1
    assert "longer series" in fail("upsample", series.folder, "-o", output, *model)


def test_uneven_gaps_score_as_even_ones_of_their_own_step(tmp_path):
    def distances(name, places):
        series = series_at(tmp_path / name, places)
        waves = [circle(20, 18, (4, 9, 14, 9)[z % 4], places[z]) for z in range(9)]
        truth = make_structure_set(tmp_path / f"{name}.dcm", series, {"a": waves})
        scores = tmp_path / f"{name}.csv"
        done("evaluate", truth, "--image", series.folder, "-m", "sbi", "--gap-csv", scores)
        return [float(row["dta3d_mean_mm"]) for row in rows_of(scores, method="sbi")]

    thick, thin = distances("thick", np.arange(11)), distances("thin", np.arange(11) / 2)
    mixed = distances("mixed", [0, 1, 2, 3, 4, 4.5, 5, 5.5, 6, 6.5, 7])
    assert thin[1] < thick[1]
    assert_allclose(mixed, [thick[0], thin[1]], rtol=1e-3)
