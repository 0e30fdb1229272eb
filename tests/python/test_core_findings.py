"""What core points out in a drawing and in its fill."""

import json

import numpy as np
import pytest
from shapes import COLUMNS, disc, ellipsoid, keep_slices, volume

import slicefill

ORGAN = ellipsoid((41, 64, 64), (20, 32, 32), (16.5, 22, 18))
SCAN = (100.0 * ORGAN + np.random.default_rng(0).normal(0, 8, ORGAN.shape)).astype(np.int16)
TIDY = keep_slices(ORGAN, range(4, 37, 4)).astype(np.uint8)


def report_of(labels, image=None, **options):
    return slicefill.fill(labels, image, return_report=True, **options)[1]


def found(report):
    return [
        (each.code, each.first, each.last) for each in report.findings if each.code != "no-scan"
    ]


@pytest.mark.parametrize("method", ["deep", "smooth"])
def test_a_tidy_drawing_has_none_but_for_a_missing_scan(method):
    assert not report_of(TIDY, SCAN, method=method).findings
    assert [each.code for each in report_of(TIDY, method=method).findings] == ["no-scan"]


def test_two_finished_organs_have_none():
    labels = np.concatenate([ORGAN, ORGAN])
    assert not report_of(labels.astype(np.uint8), np.concatenate([SCAN, SCAN])).findings


@pytest.mark.parametrize("painted", [disc(radius=4), COLUMNS < 24, COLUMNS < 32])
def test_a_partly_painted_slice_is_found(painted):
    labels = TIDY.copy()
    labels[18] = ORGAN[18] & painted
    assert ("partly-painted", 18, 18) in found(report_of(labels, SCAN))


def test_a_part_left_unjoined_is_found():
    labels = volume({z: disc(radius=r) for z, r in {0: 3, 4: 8, 8: 3, 50: 3, 54: 8, 58: 3}.items()})
    assert found(report_of(labels, method="smooth")) == [("not-joined", 9, 49)]


def test_a_contour_beside_a_filled_part_is_found():
    labels = np.pad(TIDY, ((0, 0), (0, 0), (0, 64)))
    labels[18, :, 64:] = disc()
    assert found(report_of(labels, method="smooth")) == [("not-joined", 18, 18)]


def codes(labels, **options):
    return {each.code for each in report_of(labels, **options).findings}


def test_a_piece_that_breaks_in_two_is_found():
    labels = volume({0: disc(32, 20, 5), 8: disc(32, 36, 5)})
    assert "pieces-changed" in codes(labels, method="sbi", slices=[0, 8])
    assert "pieces-changed" not in codes(labels, method="smooth", slices=[0, 8])


def test_a_wall_that_opens_is_found():
    rings = {z: disc(32, column, 16) & ~disc(32, column, 14) for z, column in [(0, 28), (4, 34)]}
    assert ("wall-opened", 1, 3) in found(report_of(volume(rings), method="sbi"))
    assert "wall-opened" not in codes(volume(rings), method="smooth")


def test_contours_that_hardly_overlap_are_doubtful_with_any_method():
    vessel = volume({z: disc(32, 10 + 2 * z, 3) for z in range(0, 17, 4)})
    assert "doubtful" in codes(vessel, method="smooth")
    assert "doubtful" not in codes(
        vessel.max(0) * vessel.any((1, 2), keepdims=True), method="smooth"
    )


def test_an_end_is_blunt_where_the_scan_shows_more():
    labels = keep_slices(TIDY, range(25))
    assert found(report_of(labels, SCAN)) == [("blunt-end", 24, 24)]
    assert not found(report_of(labels, keep_slices(SCAN, range(25))))
    assert not found(report_of(labels[:25], SCAN[:25]))


def test_the_gravest_comes_first_and_volumes_are_in_cc():
    labels = np.pad(TIDY, ((0, 0), (0, 0), (0, 64)))
    labels[18, :, 64:] = disc()
    labels[6, 2, 2] = 1
    report = json.loads(report_of(labels, spacing=(2, 0.5, 0.5), method="smooth").json)
    assert [each["code"] for each in report["findings"]] == ["not-joined", "slip", "no-scan"]
    assert report["findings"][0]["cc"] == pytest.approx(disc().sum() * 0.5 / 1000, rel=1e-3)
    assert report["labels"][0]["drawn_cc"] == pytest.approx(labels.sum() * 0.5 / 1000, rel=1e-3)


def test_a_cord_is_cut_off_on_purpose():
    cord = volume(dict.fromkeys(range(41), disc()))
    assert not found(report_of(keep_slices(cord, range(8, 33, 4)), 100 * cord))
