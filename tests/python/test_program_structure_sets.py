"""Structure sets as planning systems write them, and as they want them back."""

import numpy as np
import pydicom
import pytest
from dicom_support import (
    COLUMNS,
    ROWS,
    SLICES,
    TO_RAS,
    circle,
    drawing_of,
    item,
    make_series,
    make_structure_set,
    name_images,
    points_of,
    rasterise,
    slice_of,
    violations,
)
from numpy.testing import assert_allclose, assert_array_equal
from program_support import fail, fill_arguments, load, run, save, succeed

DRAWN = (1, 5, 9)


@pytest.fixture
def series(tmp_path):
    return make_series(tmp_path / "scan")


def draw(series, **structures):
    return make_structure_set(series.folder.parent / "drawn.dcm", series, structures)


def filling(drawn, series, *more):
    return fill_arguments(drawn, drawn.with_name("filled.dcm"), "--image", series.folder, *more)


def fill(drawn, series, *more):
    succeed(*filling(drawn, series, *more))
    return drawn.with_name("filled.dcm")


def mask_of(path, series, name="a"):
    output = path.with_name("mask.nii")
    succeed("convert", path, output, "--image", series.folder, "--label", name)
    return load(output)[0] > 0


def contours_of(path, name="a"):
    return drawing_of(pydicom.dcmread(path), name).ContourSequence


def ring(z):
    return circle(20.4, 18.2, 12.2, z), circle(20.4, 18.2, 4.3, z)


def set_type(path, geometric_type):
    dataset = pydicom.dcmread(path)
    for stored in drawing_of(dataset, "a").ContourSequence:
        stored.ContourGeometricType = geometric_type
    dataset.save_as(path)


@pytest.mark.parametrize(
    ("circles", "expected"),
    [
        ([(16, 18, 9), (26, 19, 9)], lambda a, b: a | b),
        ([(20, 18, 14), (31, 18, 5)], lambda a, b: a | b),  # a bump that barely sticks out
        ([(20, 18, 12), (20.4, 18.3, 11.9)], lambda a, b: a | b),  # drawn again
        ([(20, 18, 3), (20, 18, 14), (20, 18, 8)], lambda c, a, b: a & ~b | c),
        ([(18, 18, 12), (24, 18, 12), (21, 18, 4)], lambda a, b, c: (a | b) & ~c),
        ([(20, 18, 15), (17, 18, 5), (23, 18, 5)], lambda a, b, c: a & ~(b | c)),
        ([(20, 18, 16), (20, 20.2, 14)], lambda a, b: a & ~b),  # a wall that thins to nothing
    ],
)
def test_contours_that_cross_are_united_and_one_inside_is_a_hole(circles, expected, series):
    outlines = [circle(x + 0.13, y + 0.21, radius, 3) for x, y, radius in circles]
    each = [rasterise(draw(series, a=[outline]), "a") for outline in outlines]
    assert_array_equal(mask_of(draw(series, a=outlines), series), expected(*each))


def test_crossing_contours_are_filled_as_one_unless_they_say_xor(series):
    drawn = draw(series, a=[circle(x, 18.2, 9, z) for z in DRAWN for x in (16.3, 26.1)])
    assert rasterise(fill(drawn, series), "a")[21, 18, [2, 3, 4, 6, 7, 8]].all()
    set_type(drawn, "CLOSEDPLANAR_XOR")
    assert_array_equal(mask_of(drawn, series), rasterise(drawn, "a"))


@pytest.mark.parametrize("form", ["nested", "keyhole", "xor"])
def test_new_holes_are_keyholes_unless_the_structure_uses_xor(form, series):
    outlines = [outline for z in DRAWN for outline in ring(z)]
    if form == "keyhole":
        outlines = [np.vstack([a, a[:1], b[:1], b[::-1]]) for a, b in map(ring, DRAWN)]
    drawn = draw(series, a=outlines)
    if form == "xor":
        set_type(drawn, "CLOSEDPLANAR_XOR")
    filled = fill(drawn, series)
    new = [stored.ContourGeometricType for stored in contours_of(filled) if slice_of(stored) == 3]
    assert new == (["CLOSEDPLANAR_XOR"] * 2 if form == "xor" else ["CLOSED_PLANAR"])
    assert_array_equal(rasterise(filled, "a")[:, :, 3], rasterise(drawn, "a")[:, :, 1])
    assert not rasterise(filled, "a")[20, 18].any()


def test_any_mask_is_outlined_exactly_for_a_reader_that_knows_no_holes(series, tmp_path):
    density = np.linspace(0.3, 0.95, SLICES)
    mask = np.random.default_rng(0).random((COLUMNS, ROWS, SLICES)) < density
    mask[:, :, 1::2] = False
    labels, written = save(tmp_path / "a.nii", np.uint8(mask), TO_RAS), tmp_path / "a.dcm"
    succeed("convert", labels, written, "--image", series.folder)
    assert_array_equal(rasterise(written, "Label 1", np.logical_or), mask)
    assert_array_equal(mask_of(written, series, "Label 1"), mask)


def square(low, high, z):
    return np.array([(low, low, z), (high, low, z), (high, high, z), (low, high, z)], float)


def test_outlines_through_pixel_centres_hold_those_pixels_and_are_imitated(series):
    drawn = draw(series, a=[square(*edges, z) for z in DRAWN for edges in ((10, 25), (14, 20))])
    expected = np.zeros((COLUMNS, ROWS), bool)
    expected[10:26, 10:26] = True
    expected[15:20, 15:20] = False
    filled = fill(drawn, series)
    for z in range(1, 10):
        assert_array_equal(mask_of(filled, series)[:, :, z], expected)
    (new,) = (points_of(stored) for stored in contours_of(filled) if slice_of(stored) == 3)
    assert_allclose(new, new.round(), atol=1e-3)
    assert_allclose([new.min(0), new.max(0)], [[10, 10, 3], [25, 25, 3]], atol=1e-3)


@pytest.mark.parametrize("miss", [(0.013, -0.01), (-0.03, -0.02)])
def test_outlines_that_just_miss_the_centres_give_no_shifted_contours(miss, series):
    drawn = draw(series, a=[np.add(square(10, 25, z), [*miss, 0]) for z in DRAWN])
    filled = fill(drawn, series)
    assert_array_equal(rasterise(filled, "a")[:, :, 3], rasterise(drawn, "a")[:, :, 1])
    new = points_of(contours_of(filled)[2])
    assert_allclose([new.min(0), new.max(0)], [[10, 10, 3], [25, 25, 3]], atol=0.2)


@pytest.mark.parametrize(
    ("offsets", "is_named"), [((0.3, -0.5, 0.5), True), ((-0.4, -0.4, -0.4), False)]
)
def test_contours_off_the_centre_belong_to_their_slice(offsets, is_named, series):
    lifted = [circle(20.3, 18.2, 8, z + offset) for z, offset in zip(DRAWN, offsets, strict=True)]
    drawn = draw(series, a=lifted)
    if is_named:
        name_images(drawn, "a", [series.images[z] for z in DRAWN])
    filled = fill(drawn, series)
    heights = [points_of(stored)[0, 2] for stored in contours_of(filled)]
    assert_allclose(np.delete(heights, [0, 4, 8]), [2, 3, 4, 6, 7, 8], atol=1e-4)
    assert mask_of(filled, series)[20, 18].tolist() == [False] + [True] * 9 + [False]


def test_contours_of_a_finer_scan_are_not_piled_on_one_slice(series):
    drawn = draw(series, a=[circle(20.3, 18.2, 8 - z, z) for z in (1, 1.33, 1.67, 2)])
    assert "between the scan's slices" in fail(*filling(drawn, series))


@pytest.mark.parametrize("frame", ["2.25.2", "2.25.77"])
def test_a_structure_on_another_scan_is_left_alone(frame, series, tmp_path):
    other = make_series(tmp_path / "other", "MR")
    tube = [circle(20.3, 18.2, 8, z) for z in DRAWN]
    drawn = draw(series, there=[np.add(outline, [0, 0, 0.5]) for outline in tube], a=tube)
    name_images(drawn, "there", [other.images[z] for z in DRAWN])
    spaces = pydicom.dcmread(make_structure_set(tmp_path / "b.dcm", other, {}))
    dataset = pydicom.dcmread(drawn)
    dataset.ReferencedFrameOfReferenceSequence.insert(
        0, spaces.ReferencedFrameOfReferenceSequence[0]
    )
    dataset.ReferencedFrameOfReferenceSequence[0].FrameOfReferenceUID = frame
    dataset.StructureSetROISequence[0].ReferencedFrameOfReferenceUID = frame
    dataset.save_as(drawn)
    done = run(*filling(drawn, series))
    assert done.returncode == 0 and '"there" is drawn on another scan' in done.stderr
    assert "nothing is drawn" not in done.stdout
    assert contours_of(tmp_path / "filled.dcm", "there") == contours_of(drawn, "there")
    assert len(contours_of(tmp_path / "filled.dcm")) == 9


def relabel(series, **attributes):
    for image, path in zip(series.images, series.paths, strict=True):
        image.update(item(**attributes))
        image.save_as(path, enforce_file_format=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"PatientID": "2"},
        {"PatientID": "2", "SeriesInstanceUID": "2.25.8"},
        {"PatientName": "Other^Secret", "SeriesInstanceUID": "2.25.8"},
        {"PatientID": "", "PatientName": "Secret", "SeriesInstanceUID": "2.25.8"},
    ],
)
def test_another_patients_scan_is_refused(changes, series, tmp_path):
    drawn = draw(series, a=[circle(20.3, 18.2, 8, z) for z in DRAWN])
    segmentation = tmp_path / "drawn.seg.dcm"
    succeed("convert", drawn, segmentation, "--image", series.folder)
    relabel(series, **changes)
    for labels, scan in ((drawn, series.folder), (segmentation, series.paths[2])):
        message = fail(*fill_arguments(labels, tmp_path / "filled.dcm", "--image", scan))
        assert "another patient" in message and "Secret" not in message


def test_another_series_in_the_same_frame_is_used_with_a_warning(series):
    drawn = draw(series, a=[circle(20.3, 18.2, 8, z) for z in DRAWN])
    relabel(series, PatientName="Renamed")
    fill(drawn, series).unlink()
    named = series.images[0].SeriesInstanceUID
    relabel(series, PatientName="MÜLLER^ZOË^^", SeriesInstanceUID="2.25.888")
    done = run(*filling(drawn, series))
    assert done.returncode == 0 and named in done.stderr and '2.25.888 ("planning")' in done.stderr
    done = run("batch", drawn.parent, "--output", drawn.parent / "all", "--method", "smooth")
    assert done.returncode == 0 and named in done.stderr
    assert '"drawn.dcm",check' in (drawn.parent / "all" / "summary.csv").read_text()


def test_an_unknown_name_is_answered_with_those_that_there_are(series):
    drawn = draw(series, Heart=[circle(9, 9, 4, 1)], Lung_L=[circle(20, 20, 4, 1)])
    assert 'it has "Lung_L", "Heart"' in fail(*filling(drawn, series, "--label", "lung"))


def test_more_structures_than_a_byte_counts(series, tmp_path):
    places = {f"s{n}": (2 + n % 20 * 2, 2 + n // 20 * 2) for n in range(300)}
    dots = {name: [circle(x, y, 0.7, z) for z in (1, 3)] for name, (x, y) in places.items()}
    filled = fill(draw(series, **dots), series)
    assert np.argwhere(rasterise(filled, "s299")).tolist() == [[40, 30, z] for z in (1, 2, 3)]
    succeed("convert", filled, tmp_path / "a.seg.dcm", "--image", series.folder)
    succeed("convert", tmp_path / "a.seg.dcm", tmp_path / "a.nii")
    labels = load(tmp_path / "a.nii")[0]
    assert [labels[x, y, 2] for x, y in places.values()] == list(range(1, 301))


@pytest.mark.parametrize(
    ("label", "first", "second"),
    [
        ("plan", "plan filled", "plan filled2"),
        ("HeadAndNeck_2021", "HeadAndNe filled", "HeadAndN filled2"),
    ],
)
def test_a_filled_set_is_told_from_its_input_in_a_list(label, first, second, series, tmp_path):
    drawn = draw(series, a=[circle(20.3, 18.2, 8, z) for z in DRAWN])
    dataset = pydicom.dcmread(drawn)
    dataset.StructureSetLabel = label
    dataset.save_as(drawn)
    filled = pydicom.dcmread(fill(drawn, series))
    assert filled.StructureSetLabel == first
    assert filled.SeriesDescription == "contours (filled by slicefill)"
    assert "Review" in filled.StructureSetDescription
    assert violations(tmp_path / "filled.dcm") == set()
    edited = drawing_of(filled, "a").ContourSequence
    edited[2].ContourData = contours_of(draw(series, a=[circle(20.3, 18.2, 4, 3)]))[0].ContourData
    edited[2].NumberOfContourPoints = 60
    filled.save_as(tmp_path / "filled.dcm")
    again = pydicom.dcmread(fill(tmp_path / "filled.dcm", series, "--refill"))
    assert again.StructureSetLabel == second
    assert again.SeriesDescription == filled.SeriesDescription


def test_new_structures_have_a_type_an_algorithm_and_the_patients_issuer(series, tmp_path):
    relabel(series, IssuerOfPatientID="Hôpital Général")
    names = ["GTVp", "ptv_70", "CTV 1", "Body", "Liver"]
    drawn = draw(series, **{name: [circle(20.3, 18.2, 8, z)] for z, name in enumerate(names)})
    path = drawn
    for name in ("a.seg.dcm", "b.rtstruct.dcm"):
        succeed("convert", path, tmp_path / name, "--image", series.folder)
        path = tmp_path / name
        assert pydicom.dcmread(path).IssuerOfPatientID == "Hôpital Général"
    written = pydicom.dcmread(path)
    types = [own.RTROIInterpretedType for own in written.RTROIObservationsSequence]
    assert types == ["GTV", "PTV", "CTV", "EXTERNAL", "ORGAN"]
    assert {own.ROIGenerationAlgorithm for own in written.StructureSetROISequence} == {"MANUAL"}
    succeed("convert", drawn, tmp_path / "c.dcm", "--image", series.folder, "--label", "GTVp")
    (kept,) = pydicom.dcmread(tmp_path / "c.dcm").RTROIObservationsSequence
    assert kept.RTROIInterpretedType == "ORGAN"


def test_a_contour_beside_the_image_is_kept_and_marks_no_pixel(series):
    beside = [circle(80, 19, 8, z) for z in DRAWN]
    tiny = [circle(20.5, 19.5, 0.1, z) for z in DRAWN]
    within = [circle(20, 19, 8, z) for z in (3, 7)]
    drawn = draw(series, a=beside, b=tiny + beside, c=[*within, *beside])
    filled, again = drawn.with_name("filled.dcm"), drawn.with_name("again.dcm")
    refilling = fill_arguments(filled, again, "--image", series.folder, "--refill")
    for arguments, output in (filling(drawn, series), filled), (refilling, again):
        done = run(*arguments)
        assert done.returncode == 0 and "3 contours beyond the scan" in done.stderr, done.stderr
        for name, slices in ("a", set()), ("b", set(range(1, 10))), ("c", set(range(3, 8))):
            contours = contours_of(output, name)
            assert all(own in contours for own in contours_of(drawn, name))
            inside = [own for own in contours if points_of(own)[:, 0].max() < 60]
            assert {slice_of(own) for own in inside} == slices
            assert all(points_of(own)[:, 0].max() < 30 for own in inside)


@pytest.mark.parametrize(
    ("charset", "stored", "name"),
    [
        (
            ["ISO 2022 IR 13", "ISO 2022 IR 87"],
            b"\xd4\xcf\xc0\xde^\xc0\xdb\xb3=\x1b$B;3ED\x1b(J^\x1b$BB@O:\x1b(J",
            "ﾔﾏﾀﾞ^ﾀﾛｳ=山田^太郎",
        ),
        (["ISO 2022 IR 13", "ISO 2022 IR 87"], b"\xc3\xbd", "ﾃｽ"),
        (["ISO 2022 IR 13", "ISO 2022 IR 87"], b"\x1b$B;3\xc0ED\x1b(J", "山ﾀ田"),
        (["", "ISO 2022 IR 87", "ISO 2022 IR 13"], b"A\x1b)I\xc0\xdb\xb3", "Aﾀﾛｳ"),
        ("ISO_IR 13", b"\xc0\xdb\xb3", "ﾀﾛｳ"),
    ],
)
def test_half_width_katakana_reach_a_new_file(charset, stored, name, series):
    drawn = draw(series, a=[circle(20, 19, 8, 1)])
    room = b"#" * len(stored)  # pydicom would encode the name in its own way
    for path, image in zip(series.paths, series.images, strict=True):
        image.SpecificCharacterSet, image.PatientName = charset, room
        image.save_as(path)
        path.write_bytes(path.read_bytes().replace(room, stored, 1))
    output = drawn.with_name("new.seg.dcm")
    succeed("convert", drawn, output, "--image", series.folder)
    assert str(pydicom.dcmread(output).PatientName) == name


def test_labels_without_a_frame_of_reference_are_refused_on_another_series(series, tmp_path):
    drawn = draw(series, a=[circle(20, 19, 8, z) for z in DRAWN])
    segmentation = drawn.with_name("drawn.seg.dcm")
    succeed("convert", drawn, segmentation, "--image", series.folder)
    dataset = pydicom.dcmread(segmentation)
    del dataset.FrameOfReferenceUID
    dataset.save_as(segmentation)
    other = make_series(tmp_path / "other", "other")
    assert "name no frame of reference" in fail(*filling(segmentation, other))
    fill(segmentation, series).unlink()
    del dataset.ReferencedSeriesSequence
    dataset.save_as(segmentation)
    fill(segmentation, other)
