"""`extend`: parts are carried beyond their outermost drawn slices, and no further than they go."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from program_support import SHARED, load, save, succeed
from scipy import ndimage
from shapes import count_regions, dice, disc, ellipsoid, keep_slices, occupied, volume

import slicefill

BODY = ellipsoid((48, 64, 64), (23.5, 32, 31), (14, 17, 21))  # on slices 10 to 37
THREE = [17, 23, 30]
SPACING = (1.5, 1, 1)


def scan_of(truth, seed=0, contrast=100):
    noise = np.random.default_rng(seed).normal(0, 10, truth.shape)
    return (ndimage.gaussian_filter(contrast * (truth > 0).astype(float), 0.5) + noise).astype("f4")


def drawn(truth, slices):
    return keep_slices(truth.astype(np.uint8), slices)


def extended(labels, scan=None, **options):
    return slicefill.fill(labels, scan, **{"spacing": SPACING, "extend": True} | options)


def test_nothing_is_added_beyond_the_drawing_unless_it_is_asked_for():
    labels = drawn(BODY, THREE)
    plain, more = (extended(labels, scan_of(BODY), extend=extend) for extend in (False, True))
    assert occupied(plain) == list(range(17, 31))
    assert_array_equal(more[17:31], plain[17:31])


@pytest.mark.parametrize("slices", [THREE, [23], [22, 23, 24], range(13, 38, 6)])
@pytest.mark.parametrize("contrast", [100, -100])
def test_a_body_is_followed_to_its_ends(slices, contrast):
    filled = extended(drawn(BODY, slices), scan_of(BODY, contrast=contrast))
    assert dice(filled, BODY) > 0.93 and count_regions(filled) == 1
    assert abs(occupied(filled)[0] - 10) <= 2 and abs(occupied(filled)[-1] - 37) <= 2


@pytest.mark.parametrize("last", [27, 31, 35])
def test_the_same_drawing_stops_where_the_scan_does(last):
    truth = volume(dict.fromkeys(range(8, last + 1), disc(radius=10)), 48)
    filled = extended(drawn(truth, [12, 18, 24]), scan_of(truth))
    assert abs(occupied(filled)[-1] - last) <= 1


def test_a_slanting_part_is_followed_out_of_its_first_window():
    truth = volume({z: disc(32, 10 + z, 5) for z in range(2, 44)}, 48)
    filled = extended(drawn(truth, [4, 16, 28]), scan_of(truth), join=1)
    assert dice(filled[37:39], truth[37:39]) > 0.7


def test_a_large_organ_keeps_detail_that_is_finer_than_the_network_sees():
    rows, columns = np.indices((200, 200)) - 100
    ripples = [
        np.hypot(rows, columns) < 60 + 3 * np.sin(20 * np.arctan2(rows, columns) + z)
        for z in range(16)
    ]
    truth = volume(dict(enumerate(ripples)), 20)
    filled = extended(drawn(truth, [0, 4, 8]), scan_of(truth), spacing=(8, 1, 1), method="smooth")
    plain_disc = np.hypot(rows, columns) < 60
    assert np.sum(filled[10] != truth[10]) < 0.75 * np.sum(plain_disc != truth[10])


def test_thick_strokes_are_extended_as_thin_ones_are():
    labels, scan, truth = (
        array.repeat(3, 0) for array in (drawn(BODY, THREE), scan_of(BODY), BODY)
    )
    assert dice(extended(labels, scan, spacing=(0.5, 1, 1)), truth) > 0.93


def test_a_cord_stops_within_twice_its_width_or_its_pace():
    truth = volume(dict.fromkeys(range(200), disc(radius=4.5)))
    for slices, reach in (([90, 100, 110], 20), ([100], 12)):
        filled, report = extended(drawn(truth, slices), scan_of(truth), return_report=True)
        assert {abs(tip.reach - tip.drawn) for tip in report.labels[1].tips} == {reach}
        assert slices[0] - reach <= occupied(filled)[0] < slices[0]
        assert slices[-1] < occupied(filled)[-1] <= slices[-1] + reach


@pytest.mark.parametrize("method", ["deep", "smooth", "mbi"])
def test_with_no_scan_a_tapering_end_is_rounded(method):
    labels = drawn(BODY, range(14, 35, 5))
    filled = extended(labels, method=method)
    beyond = np.r_[:14, 35:48]
    assert dice(filled[beyond], BODY[beyond]) > 0.6
    areas = filled.sum((1, 2)).astype(int)
    assert (np.diff(areas[:15]) >= 0).all() and (np.diff(areas[34:]) <= 0).all()


def test_with_no_scan_a_copied_contour_stays_blunt():
    labels = volume(dict.fromkeys((10, 15, 20), disc()), 32)
    assert occupied(extended(labels)) == list(range(10, 21))


@pytest.mark.parametrize("scan", [scan_of(BODY), None], ids=["scan", "none"])
@pytest.mark.parametrize("count", [5, 8, 28])
@pytest.mark.filterwarnings("ignore::slicefill.NothingFilledWarning")
def test_under_one_percent_is_added_where_the_tips_were_drawn(scan, count):
    filled = extended(drawn(BODY, np.linspace(10, 37, count).round().astype(int)), scan)
    assert filled[:10].sum() + filled[38:].sum() < 0.01 * BODY.sum()


def real_structures():
    for case in sorted(SHARED.glob("corpus/[ms][sa][dr]*_[hm][ir]*/*/image.nii.gz"))[::25]:
        labels = sitk.ReadImage(case.with_name("labels.nii.gz"))
        scan = sitk.GetArrayFromImage(sitk.ReadImage(case))
        yield sitk.GetArrayFromImage(labels) > 0, scan, labels.GetSpacing()[::-1]


@pytest.mark.parametrize("source", ["made", "real"])
def test_the_end_is_not_taken_from_the_edge_of_the_volume(source):
    cases = [(BODY, scan_of(BODY), SPACING)] if source == "made" else list(real_structures())
    if not cases:
        pytest.skip("there is no corpus in ../shared")
    for truth, scan, spacing in cases:
        first, *_, last = occupied(truth)
        labels = drawn(truth, np.linspace(first, last, 5)[1:-1].round().astype(int))
        options = {"spacing": spacing, "method": "smooth", "axis": 0}
        whole = extended(labels, scan, **options)
        pad = ((30, 30), (0, 0), (0, 0))
        padded = extended(np.pad(labels, pad), np.pad(scan, pad, "edge"), **options)
        assert dice(padded[30:-30], whole) > 0.99 and padded[:10].sum() + padded[-10:].sum() == 0
        # Cut through both tips, which must then run to the edge as they did before.
        kept = slice(first + 2, last - 1)
        assert dice(extended(labels[kept], scan[kept], **options), whole[kept]) > 0.98


@pytest.mark.parametrize("axis", [1, 2])
def test_any_axis_and_any_number_of_threads_give_the_same(axis):
    labels, scan = drawn(BODY, THREE), scan_of(BODY)
    turned = [np.moveaxis(array, 0, axis).copy() for array in (labels, scan)]
    filled = extended(*turned, spacing=np.roll(SPACING, axis), threads=1)
    assert_array_equal(np.moveaxis(filled, axis, 0), extended(labels, scan, threads=3))


def test_each_part_has_its_own_tips_and_other_labels_are_kept():
    low, high = (
        ellipsoid((60, 64, 64), centre, (9, 10, 10)) for centre in ((14, 18, 18), (42, 44, 44))
    )
    labels = drawn(low, [10, 14, 18]) | drawn(high, [38, 42, 46])
    labels[20, 10:18] = 2
    filled, report = extended(labels, scan_of(low | high), label=1, return_report=True)
    assert_array_equal(filled == 2, labels == 2)
    assert dice(filled == 1, low | high) > 0.9 and count_regions(filled == 1) == 2
    assert sorted(tip.drawn for tip in report.labels[1].tips) == [10, 18, 38, 46]


def test_a_slip_is_not_extended():
    labels = drawn(BODY, THREE)
    labels[42, 5:7, 5:7] = 1
    assert extended(labels, scan_of(BODY))[:, :10, :10].sum() == 4


def test_a_scan_that_is_not_finite_does_no_harm():
    scan = scan_of(BODY)
    scan[33, 20:30], scan[14, :, 30] = np.nan, np.inf
    assert dice(extended(drawn(BODY, THREE), scan), BODY) > 0.9


def test_extended_slices_are_reported_as_generated_and_have_doubt():
    filled, report = extended(drawn(BODY, THREE), scan_of(BODY), uncertainty=True)
    own, (first, *_, last) = report.labels[1], occupied(filled)
    assert [(gap.low, gap.high) for gap in own.gaps] == [(17, 23), (23, 30)]
    assert [(tip.drawn, tip.to) for tip in own.tips] == [(17, first), (30, last)]
    assert [tip.filled_voxels for tip in own.tips] == [filled[:17].sum(), filled[31:].sum()]
    doubt = own.doubt[0]
    assert list(doubt) == [z for z in occupied(filled) if z not in THREE]
    assert doubt[last] > doubt[31] > 0 and report.uncertainty[last].max() > 50


def test_a_blunt_end_offers_it():
    labels, scan = drawn(BODY, [10, 15, 20, 25]), scan_of(BODY)
    plain, more = (extended(labels, scan, extend=e, return_report=True)[1] for e in (False, True))
    assert [(it.code, it.remedy, it.first) for it in plain.findings] == [
        ("blunt-end", "extend", 25)
    ]
    assert "extend=True" in str(plain) and "blunt-end" not in [it.code for it in more.findings]


def test_finding_nothing_beyond_a_single_contour_is_said():
    labels = volume({8: disc()}, 16)
    with pytest.warns(slicefill.NothingFilledWarning, match="not found to go on"):
        extended(labels, scan_of(labels), spacing=(5, 1, 1))


@pytest.fixture(scope="module", params=[slice(None), slice(12, 36)], ids=["whole", "cropped"])
def first_fill(request):
    """Cropped, its tips reach the volume's edges. Slice 32 of the body comes last."""
    scan = scan_of(BODY)[request.param]
    filled, report = extended(drawn(BODY, THREE)[request.param], scan, return_report=True)
    return filled, scan, report.record, 32 - (request.param.start or 0)


def refilled(labels, scan, record, **options):
    return slicefill.fill(
        labels, scan, spacing=SPACING, refill=record, return_report=True, **options
    )


def test_a_refill_remembers_it_and_changes_nothing_unprompted(first_fill):
    filled, scan, record, _ = first_fill
    for image in (scan, None):
        again, report = refilled(filled, image, record)
        assert_array_equal(again, filled)
        assert report.labels[1].edits.is_idle and report.labels[1].tips[1].filled_voxels > 0
    assert len(occupied(refilled(filled, scan, record, same_options=False)[0])) == 14


def test_a_correction_is_kept_and_the_tip_is_redone_from_it(first_fill):
    filled, scan, record, slice_ = first_fill
    edited = filled.copy()
    edited[slice_, :, :27] = 0
    again, report = refilled(edited, scan, record)
    assert_array_equal(again[slice_], edited[slice_])
    assert report.labels[1].tips[-1].drawn == slice_
    assert 0 < again[slice_ + 1].sum() < filled[slice_ + 1].sum()


def test_an_erased_slice_ends_the_tip_for_good(first_fill):
    filled, scan, record, slice_ = first_fill
    edited = filled.copy()
    edited[slice_] = 0
    for _ in range(2):
        edited, report = refilled(edited, scan, record)
        record = report.record
        assert occupied(edited)[-1] == slice_ - 1
    assert occupied(refilled(edited, scan, record, redo_erased=True)[0]) == occupied(filled)


def test_the_program_extends_and_offers_to(tmp_path):
    place = np.diag([*SPACING[::-1], 1])
    labels, scan = drawn(BODY, [10, 15, 20, 25]), scan_of(BODY)
    given = (
        save(tmp_path / "drawn.nii", labels.T, place),
        "--image",
        save(tmp_path / "scan.nii", scan.T, place),
    )
    assert "add --extend" in succeed("fill", *given, "--output", tmp_path / "plain.nii")
    report, page = tmp_path / "report.json", tmp_path / "review.html"
    succeed(
        "fill",
        *given,
        "--extend",
        "-o",
        tmp_path / "out.nii",
        "--report",
        report,
        "--html",
        page,
        "--preview",
        tmp_path / "a.png",
    )
    assert_array_equal(load(tmp_path / "out.nii")[0].T, extended(labels, scan))
    assert json.loads(report.read_text())["labels"][0]["axes"][0]["tips"][-1]["to"] > 34


def test_a_real_liver_gets_its_tips_wherever_the_drawn_slices_fall():
    if not (path := SHARED / "scans/crlm_1006.nii.gz").exists():
        pytest.skip("there are no scans in ../shared")
    image = sitk.ReadImage(path)
    scan, spacing = sitk.GetArrayFromImage(image), image.GetSpacing()[::-1]
    liver = slicefill.ducts(scan, spacing=spacing, return_summary=True)[1].liver > 0
    first, *_, last = occupied(liver)
    for start in range(4):
        labels = drawn(liver, range(start, len(liver), 4))
        reached = occupied(extended(labels, scan, spacing=spacing, method="smooth"))
        assert abs(reached[0] - first) <= 2 and abs(reached[-1] - last) <= 2


def test_a_large_end_that_is_not_extended_is_a_finding():
    labels = volume(dict.fromkeys([12, 18, 24], disc(radius=10)), 48)
    filled, report = extended(labels, return_report=True)
    assert occupied(filled) == list(range(12, 25))
    assert sorted(it.first for it in report.findings if it.code == "blunt-end") == [12, 24]
