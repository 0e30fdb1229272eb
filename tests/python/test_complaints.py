"""What users of other contour interpolators complain of, tried with the default method."""

import itertools

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from shapes import (
    COLUMNS,
    ROWS,
    count_holes,
    count_regions,
    dice,
    disc,
    ellipsoid,
    keep_slices,
    occupied,
    two_discs,
    volume,
)

import slicefill


def test_neighbouring_slices_and_then_a_gap_are_filled():
    filled = slicefill.fill(volume(dict.fromkeys([0, 1, 5, 6], disc())))
    assert all(dice(filled[z], disc()) > 0.9 for z in (2, 3, 4))


def test_a_label_inside_a_finished_one_names_it_and_may_paint_over_it():
    labels = np.ones((9, 64, 64), np.uint8) + two_discs()
    filled, report = slicefill.fill(labels, return_report=True)
    assert (filled == labels).all()
    assert "label 1 is in the way" in report.labels[2].notes[0]
    with pytest.warns(slicefill.NothingFilledWarning, match="label 1 is in the way"):
        slicefill.fill(labels)
    assert dice(slicefill.fill(labels, over=1)[2] == 2, disc()) > 0.9


@pytest.mark.parametrize("slices", [[0, 4], None])
def test_single_pixels_give_a_line(slices):
    filled = slicefill.fill(volume(dict.fromkeys([0, 4], disc(radius=0))), slices=slices)
    assert np.argwhere(filled).tolist() == [[z, 32, 32] for z in range(5)]


@pytest.mark.parametrize("apart", [4, 12])
@pytest.mark.parametrize("degrees", [5, 20])
def test_tilted_planes_are_refused_by_name(apart, degrees):
    z, y, x = np.indices((32, 64, 64))
    tilt = np.radians(degrees)
    height = (z - 8) * np.cos(tilt) - (x - 32) * np.sin(tilt)
    along = (z - 8) * np.sin(tilt) + (x - 32) * np.cos(tilt)
    planes = (np.abs(height) < 0.5) | (np.abs(height - apart) < 0.5)
    labels = (planes & (np.hypot(along, y - 32) <= 8)).astype(np.uint8)
    filled, report = slicefill.fill(labels, return_report=True)
    assert (filled == labels).all()
    assert "tilted" in report.labels[1].notes[0]


@pytest.mark.parametrize("slope", [0.3, 0.36, 0.7])
def test_a_tilt_is_its_labels_only_finding(slope):
    z, y, x = np.indices((48, 48, 56))
    planes = np.isin(np.rint(z - slope * (x - 28)), range(14, 31, 4))
    labels = (planes & (np.hypot(y - 24, x - 28) < 14)).astype(np.uint8)
    _, report = slicefill.fill(labels, method="smooth", return_report=True)
    assert [finding.code for finding in report.findings] == ["tilted"]


@pytest.mark.parametrize(("radius", "end"), [(4, 30), (4, 50), (6, 38), (2, 22)])
def test_shapes_that_do_not_overlap_travel_and_keep_their_area(radius, end):
    filled = slicefill.fill(volume({0: disc(32, 10, radius), 4: disc(32, end, radius)}))
    for z in (1, 2, 3):
        expected = disc(32, 10 + z * (end - 10) / 4, radius)
        assert dice(filled[z], expected) > 0.85
        assert filled[z].sum() == pytest.approx(expected.sum(), rel=0.15)


def test_a_sphere_drawn_on_every_twentieth_slice_has_no_terraces():
    truth = ellipsoid((121, 128, 128), (60, 64, 64), (60, 60, 60))
    filled = slicefill.fill(keep_slices(truth, range(0, 121, 20)))
    radii = np.sqrt(filled.sum(axis=(1, 2)) / np.pi)
    assert dice(filled, truth) > 0.98
    assert np.abs(radii - np.sqrt(truth.sum(axis=(1, 2)) / np.pi))[20:101].max() < 1
    assert np.abs(np.diff(radii[21:100], 2)).max() < 1  # a terrace is a whole voxel
    assert (np.diff(radii[:45]) > 0).all()


def test_an_intensity_range_keeps_only_the_tube_inside_loose_outlines():
    tube = volume({z: disc(32, 32 + 6 * np.sin(z * np.pi / 8), 3) for z in range(9)})
    labels = volume(dict.fromkeys([0, 8], disc(radius=14)))
    filled = slicefill.fill(labels, tube * 200, intensity_range=(100, 300))
    assert (filled[1:8] == tube[1:8]).all()


@pytest.mark.parametrize(("first", "last"), [((8, 14), (8, 14)), ((6, 9), (14, 17))])
def test_rings_stay_rings(first, last):
    rings = [disc(radius=outer) & ~disc(radius=inner) for inner, outer in (first, last)]
    filled = slicefill.fill(volume({0: rings[0], 4: rings[1]}))
    assert [(count_regions(filled[z]), count_holes(filled[z])) for z in (1, 2, 3)] == [(1, 1)] * 3


def test_filling_one_label_leaves_its_neighbour_alone():
    labels = volume(dict.fromkeys([0, 4], disc(32, 24) + 2 * disc(32, 41)))
    filled = slicefill.fill(labels, label=2)
    assert ((filled == 1) == (labels == 1)).all()
    assert occupied(filled == 2) == [0, 1, 2, 3, 4]


def test_a_label_in_the_gap_is_kept_unless_named():
    labels = two_discs()
    labels[2, 30:34, 30:34] = 2
    assert (slicefill.fill(labels)[2, 30:34, 30:34] == 2).all()
    assert (slicefill.fill(labels, over=[2])[2, 30:34, 30:34] == 1).all()


def test_jagged_drawn_slices_and_the_geometry_are_untouched():
    ragged = np.random.default_rng(0).random((2, 64, 64)) < 0.5
    labels = volume({0: disc() | (ragged[0] & disc(radius=11)), 4: ragged[1] & disc(radius=11)})
    image = sitk.GetImageFromArray(labels)
    image.SetSpacing((0.7, 0.8, 2.5))
    image.SetOrigin((-3, 5.5, 120))
    image.SetDirection(sitk.VersorTransform((0.6, 0, 0.8), 0.3).GetMatrix())
    filled = slicefill.fill(image)
    assert (sitk.GetArrayFromImage(filled)[[0, 4]] == labels[[0, 4]]).all()
    for geometry in ("GetSpacing", "GetOrigin", "GetDirection", "GetPixelID"):
        assert getattr(filled, geometry)() == getattr(image, geometry)()


def test_the_result_is_not_inverted():
    filled = slicefill.fill(two_discs())
    assert not filled[:, ~disc(radius=10)].any()
    assert filled[:5, disc(radius=6)].all()


@pytest.mark.parametrize("opening", [COLUMNS > 44, abs(COLUMNS - 32) < 2, abs(ROWS - 32) < 1])
def test_a_broken_ring_on_every_slice_has_no_gaps(opening):
    labels = volume(dict.fromkeys(range(9), disc(radius=16) & ~disc(radius=13) & ~opening))
    with pytest.warns(slicefill.NothingFilledWarning, match="no gaps"):
        assert (slicefill.fill(labels) == labels).all()


def test_saved_contours_fill_the_same(tmp_path):
    labels = volume({0: disc(), 4: disc(30, 35, 11)})
    sitk.WriteImage(sitk.GetImageFromArray(labels), tmp_path / "saved.nrrd")
    reloaded = slicefill.fill(sitk.ReadImage(tmp_path / "saved.nrrd"))
    assert (sitk.GetArrayFromImage(reloaded) == slicefill.fill(labels)).all()


def test_a_corrected_fill_equals_a_fresh_one():
    filled, report = slicefill.fill(two_discs(), return_report=True)
    filled[2] = disc(30, 30, 12)
    fresh = slicefill.fill(volume({0: disc(), 2: disc(30, 30, 12), 4: disc()}))
    assert (slicefill.fill(filled, refill=report) == fresh).all()


@pytest.mark.parametrize("contour", [disc(), disc(32, 20) | disc(32, 44), abs(COLUMNS - 32) > 1])
def test_one_slice_says_that_it_needs_two(contour):
    with pytest.warns(slicefill.NothingFilledWarning, match="needs two slices"):
        assert occupied(slicefill.fill(volume({4: contour}))) == [4]


def outline(mask):
    return mask & ~ndimage.binary_erosion(mask)


@pytest.mark.parametrize(
    "last", [disc(radius=12), disc(radius=20), disc(27, 39, 12), disc(30, 33, 7)]
)
def test_one_pixel_outlines_stay_closed_outlines(last):
    filled = slicefill.fill(volume({0: outline(disc(radius=12)), 4: outline(last)}))
    for z in (1, 2, 3):
        assert count_regions(filled[z]) == 1
        assert count_holes(filled[z]) >= 1
        assert filled[z].sum() < 2.5 * max(filled[0].sum(), filled[4].sum())


@pytest.mark.parametrize("drift", [0, 1, 2, 5, 12])
def test_a_drifting_line_is_followed(drift):
    def line(row):
        return (abs(ROWS - row) < 0.6) & (abs(COLUMNS - 32) < 20)

    filled = slicefill.fill(volume({0: line(20), 4: line(20 + drift)}))
    for z in (1, 2, 3):
        rows, columns = np.nonzero(filled[z])
        assert len(set(columns)) > 30
        assert np.abs(rows - (20 + z * drift / 4)).max() <= 1


def test_a_branch_stays_in_one_piece():
    filled = slicefill.fill(volume({0: disc(radius=10), 6: disc(32, 22, 5) | disc(32, 42, 5)}))
    assert count_regions(filled) == 1


@pytest.mark.parametrize("drift", [0, 4])
def test_hundreds_of_small_regions_are_all_carried(drift):
    dots = np.zeros((300, 300), np.uint8)
    for offset in np.ndindex(3, 3):
        dots[6 + offset[0] : 290 : 14, 6 + offset[1] : 290 : 14] = 1
    filled = slicefill.fill(volume({0: dots, 4: np.roll(dots, drift, 1)}, depth=5))
    assert [count_regions(layer) for layer in filled] == [441] * 5


def test_labels_that_touch_leave_no_seam():
    halves = [disc(radius=16) * np.where(split > COLUMNS, 1, 2) for split in (28, 36)]
    filled = slicefill.fill(volume({0: halves[0], 4: halves[1]}))
    assert (filled[:5, disc(radius=13)] == 0).mean() < 0.01
    assert dice(filled[2] == 1, disc(radius=16) & (COLUMNS < 32)) > 0.9


@pytest.mark.parametrize("method", ["deep", "smooth"])
def test_an_organ_does_not_swallow_a_tumour_drawn_on_other_slices(method):
    organ, tumour = disc(radius=20), disc(radius=5)
    labels = volume(dict.fromkeys([0, 8, 16], organ) | dict.fromkeys([4, 12], 2 * tumour))
    filled = slicefill.fill(labels, method=method)
    assert all(dice(filled[z] == 2, tumour) > 0.95 for z in (5, 6, 7, 9, 10, 11))
    assert (filled[8] == organ).all()
    assert (slicefill.fill(labels, method=method, over=1)[4:13] == 2)[:, tumour].all()
    assert not (slicefill.fill(labels, method=method, over=2) == 2).any()


def test_an_organ_does_not_swallow_a_tumour_drawn_across_two_axes():
    organ, tumour = (ellipsoid((130, 64, 64), (98, 32, 32), (r, r, r)) for r in (28, 14))
    drawn = keep_slices(tumour, [22, 28, 36, 42], axis=1) | keep_slices(tumour, [98])
    labels = (keep_slices(organ, [16, 48], axis=1) + 2 * drawn).astype(np.uint8)
    results = [
        slicefill.fill(labels.transpose(order), method="smooth").transpose(np.argsort(order)) == 2
        for order in itertools.permutations(range(3))
    ]
    assert results[0].sum() > 3 * drawn.sum()
    assert all(dice(result, results[0]) > 0.99 for result in results)
