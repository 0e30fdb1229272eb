"""Refills of labels with several parts, thick strokes and slips, which the planner tells apart."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from shapes import disc, occupied, volume

import slicefill

LEFT = volume({z: disc(column=15, radius=8 + z / 8) for z in range(0, 17, 4)}, 19)
RIGHT = volume({z: disc(column=47, radius=9 - z / 8) for z in range(2, 19, 4)})
STROKES = volume({z: disc(radius=10 + z // 9) for z in range(30) if z % 9 < 3})
SLIP = LEFT.copy()
SLIP[6, 5, 58] = 1
DRAWINGS = {"parts": LEFT | RIGHT, "strokes": STROKES, "slip": SLIP}


def fill(labels, **options):
    return slicefill.fill(labels, method="sbi", return_report=True, **options)


@pytest.mark.parametrize("name", DRAWINGS)
def test_every_gap_redone_without_an_edit_gives_the_first_fill(name):
    filled, report = fill(DRAWINGS[name])
    assert occupied(filled) == list(range(occupied(filled)[-1] + 1))
    assert fill(filled, refill=report.record)[1].labels[1].edits.is_idle
    for conditions in "ab":
        again, report = fill(filled, refill=report.record, conditions=conditions)
        assert_array_equal(again, filled)


@pytest.mark.parametrize("index", [5, 6, 8])
def test_correcting_one_part_leaves_the_other_generated(index):
    """There the other part is generated, drawn, and generated beside a drawn contour."""
    filled, report = fill(LEFT | RIGHT)
    wider, drawn = disc(column=15, radius=13), LEFT.copy()
    filled[index] |= wider
    drawn[index] = wider
    again, report = fill(filled, refill=report.record)
    assert_array_equal(again, fill(drawn)[0] | fill(RIGHT)[0])
    assert report.labels[1].edits.redone <= 7

    other = RIGHT.copy()
    other[10] = other[6] = disc(column=47, radius=12)
    again, _ = fill(again | other, refill=report.record)
    assert_array_equal(again, fill(drawn)[0] | fill(other)[0])


@pytest.mark.parametrize("index", [5, 6])
def test_a_part_erased_on_one_slice_stays_so_and_can_be_redone(index):
    filled, report = fill(LEFT | RIGHT)
    labels = filled.copy()
    labels[index, :, :32] = 0
    for conditions in "ab":
        labels, report = fill(labels, refill=report.record, conditions=conditions)
        assert not labels[index, :, :32].any() and report.labels[1].edits.erased == [index]
        assert_array_equal(labels[:, :, 32:], filled[:, :, 32:])
    assert_array_equal(fill(labels, refill=report.record, redo_erased=True)[0], filled)


def test_slices_away_from_a_correction_stay_as_they_were_seen():
    """`smooth` also looks at the contours beyond a gap, and the parts' gaps form a chain."""
    filled, report = slicefill.fill(LEFT | RIGHT, method="smooth", return_report=True)
    filled[7] |= disc(column=15, radius=14)
    again = slicefill.fill(filled, refill=report.record)
    assert {5, 6} <= set(occupied(again != filled)) <= set(range(5, 10))


def test_a_part_that_is_added_later_passes_a_corrected_slice():
    filled, report = fill(LEFT)
    filled[5] |= disc(column=15, radius=13)
    corrected, report = fill(filled, refill=report.record)
    again, _ = fill(corrected | RIGHT, refill=report.record)
    assert_array_equal(again, corrected | fill(RIGHT)[0])


def test_a_slip_on_a_generated_slice_is_kept_and_changes_nothing_else():
    filled, report = fill(LEFT)
    filled[6, 5, 58] = 1
    again, report = fill(filled, refill=report.record)
    assert_array_equal(again, filled)
    assert 6 in report.labels[1].edits.generated


def test_a_thick_correction_is_one_more_stroke():
    filled, report = fill(STROKES)
    drawn = STROKES.copy()
    drawn[5:7] = filled[5:7] = disc(radius=15)
    again, report = fill(filled, refill=report.record)
    assert report.labels[1].edits.corrected == [5, 6]
    assert_array_equal(again, fill(drawn, join=1)[0])


@pytest.mark.parametrize("moved", [disc(column=50, radius=6), disc(column=15, radius=1)])
def test_a_correction_unlike_its_neighbours_still_leaves_no_slice_empty(moved):
    filled, report = fill(LEFT)
    filled[6] = moved
    again, _ = slicefill.fill(filled, method="smooth", refill=report.record, return_report=True)
    assert_array_equal(again[6], moved)
    assert np.all(again[:17].any(axis=(1, 2)))


def beside_a_second_lesion(organ_slices, lesion_slices):
    """Label 1 has one part inside label 2, and one outside it."""
    drawn = 2 * volume({z: disc(column=15, radius=13) for z in organ_slices}, 13)
    for z in lesion_slices:
        drawn[z][disc(column=15, radius=5) | disc(column=47, radius=5)] = 1
    return drawn


def test_an_erased_contour_leaves_no_hole_in_the_organ_around_it():
    filled, report = fill(beside_a_second_lesion((0, 6, 12), (1, 5)))
    erased = (filled[3] == 1) & disc(column=15, radius=13)
    filled[3][erased] = 0
    assert set(fill(filled, refill=report.record)[0][3][erased]) == {2}


def test_a_contour_repainted_as_a_label_that_may_be_painted_over_stays_so():
    filled, report = fill(beside_a_second_lesion((0, 4, 8), (0, 4, 8)), over=[2])
    repainted = (filled[2] == 1) & disc(column=15, radius=13)
    filled[2][repainted] = 2
    assert set(fill(filled, refill=report.record)[0][2][repainted]) == {2}


def test_a_second_refill_changes_nothing_after_a_contour_was_drawn_elsewhere():
    filled, report = fill(volume({z: disc(column=15, radius=10) for z in (0, 8, 16)}))
    filled[4] = disc(column=50, radius=3)
    once, report = fill(filled, refill=report.record)
    assert_array_equal(fill(once, refill=report.record)[0], once)


def test_a_slice_erased_beyond_the_outermost_plane_stays_empty():
    z, y, x = np.ogrid[:40, :40, :40]
    ball = ((z - 20) / 15) ** 2 + ((y - 22) / 14) ** 2 + ((x - 20) / 14) ** 2 < 1
    drawn = np.zeros(ball.shape, np.uint8)
    drawn[8::8], drawn[:, ::8] = ball[8::8], ball[:, ::8]
    filled, report = slicefill.fill(drawn, return_report=True)
    assert filled[33].sum() > drawn[33].sum()
    filled[33] = 0
    assert not slicefill.fill(filled, refill=report.record)[33].any()


@pytest.mark.parametrize("order", ["C", "F"])
def test_erasing_an_extended_slice_ends_that_part_alone(order):
    radii = {4: 12, 8: 14, 12: 13}
    drawn = volume({z: disc(40, 15, size) | disc(20, 47, size) for z, size in radii.items()}, 30)
    filled, report = fill(np.asarray(drawn, order=order), extend=True)
    assert filled[15, :, :31].any()
    filled[14, :, :31] = 0
    again, _ = fill(filled, refill=report.record)
    assert not again[14:, :, :31].any()
    assert_array_equal(again[:, :, 31:], filled[:, :, 31:])
