"""Contours as people draw them: several parts in one label, thick strokes, slips and leaps."""

import numpy as np
import pytest
from shapes import CLASSICAL, count_regions, dice, disc, ellipsoid, keep_slices, occupied, volume

import slicefill

SHAPE = (33, 64, 64)


def fill(labels, image=None, **options):
    return slicefill.fill(labels.astype(np.uint8), image, return_report=True, **options)


def scan_of(mask, seed=0):
    return (100.0 * mask + np.random.default_rng(seed).normal(0, 8, mask.shape)).astype(np.int16)


def every(step, mask, start=0):
    """With both tips."""
    slices = occupied(mask)
    return keep_slices(mask, {*slices[start::step], slices[0], slices[-1]})


def paired_organs():
    return ellipsoid(SHAPE, (15, 32, 16), (14.5, 20, 11)), ellipsoid(
        SHAPE, (17, 30, 47), (13.5, 17, 12)
    )


@pytest.mark.parametrize("steps", [(4, 4), (3, 5), (2, 6), (4, 1)])
@pytest.mark.parametrize("method", ["deep", "smooth", "sbi"])
def test_paired_organs_in_one_label_are_filled_as_if_each_had_its_own(steps, method):
    left, right = paired_organs()
    drawn = [every(steps[0], left), every(steps[1], right, 2 % steps[1])]
    image = scan_of(left | right)
    together = fill(drawn[0] | drawn[1], image, method=method)[0]
    apart = fill(drawn[0] + 2 * drawn[1], image, method=method)[0]
    assert dice(together, apart) > 0.995
    assert count_regions(together) == 2


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_part_gains_nothing_on_its_own_slices_or_beyond_them(axis):
    left, right = paired_organs()
    drawn = keep_slices(left, range(4, 28, 4)) | keep_slices(right, range(10, 24, 4))
    filled = np.moveaxis(fill(np.moveaxis(drawn, 0, axis), method="smooth")[0], axis, 0)
    assert (filled[4:28:4, :, :32] == drawn[4:28:4, :, :32]).all()
    assert (filled[10:24:4, :, 32:] == drawn[10:24:4, :, 32:]).all()
    assert occupied(filled[:, :, :32]) == list(range(4, 25))
    assert occupied(filled[:, :, 32:]) == list(range(10, 23))


@pytest.mark.parametrize("seed", range(3))
def test_each_of_many_nodes_is_filled_from_its_own_slices(seed):
    random = np.random.default_rng(seed)
    nodes = [
        ellipsoid((40, 120, 120), (random.integers(10, 30), row, column), random.uniform(5, 9, 3))
        for row in range(15, 120, 30)
        for column in range(15, 120, 30)
    ]
    filled = fill(np.any([every(3, node) for node in nodes], 0), method="smooth")[0]
    assert count_regions(filled) == len(nodes)
    assert dice(filled, np.any(nodes, 0)) > 0.96


def test_particles_that_lie_above_each_other_stay_apart():
    random, shape = np.random.default_rng(0), (96, 128, 128)
    truth, drawn = np.zeros(shape, bool), np.zeros(shape, bool)
    for corner in random.integers(np.subtract(shape, 15), size=(200, 3)):
        box = tuple(slice(start, start + 15) for start in corner)
        if not truth[box].any():
            truth[box] = ellipsoid((15, 15, 15), (7, 7, 7), random.uniform(3, 6.5, 3))
            drawn[box] = every(3, truth[box])
    assert dice(fill(drawn, method="smooth")[0], truth) > 0.96


def test_a_tree_keeps_its_branches():
    truth = volume(
        {z: disc(32, 32 - z, 6) | disc(32, 32 + z, 5) | disc(32 + z, 32, 4) for z in range(25)}
    )
    filled = fill(every(4, truth), method="smooth")[0]
    assert count_regions(filled) == 1
    assert dice(filled, truth) > 0.93


@pytest.mark.parametrize("times", [2, 3, 5, 2.5])
@pytest.mark.parametrize("axis", [0, 2])
def test_a_thick_stroke_is_one_contour(times, axis):
    coarse = paired_organs()[0]
    finer = (np.arange(int(len(coarse) * times)) / times).astype(int)
    truth, drawn = coarse[finer], every(4, coarse)[finer]
    filled = np.moveaxis(fill(np.moveaxis(drawn, 0, axis), method="smooth")[0], axis, 0)
    assert occupied(filled) == occupied(truth)
    assert dice(filled & ~drawn, truth & ~drawn) > 0.95


@pytest.mark.parametrize("place", [(6, 32, 16), (7, 32, 29), (14, 3, 60), (32, 3, 60)])
@pytest.mark.parametrize("method", [*CLASSICAL, "deep"])
def test_a_slip_is_kept_and_reported_and_changes_nothing_else(place, method):
    organ = paired_organs()[0]
    drawn, image = every(4, organ), scan_of(organ)
    expected = fill(drawn, image, method=method)[0]
    drawn[place] = expected[place] = 1
    filled, report = fill(drawn, image, method=method)
    assert (filled == expected).all()
    assert place[0] not in report.labels[1].drawn[0]
    assert [(each.code, each.at) for each in report.findings] == [("slip", place)]


@pytest.mark.parametrize("slices", [(2, 18), (6, 19), (7, 26)])
def test_two_slips_above_each_other_are_not_joined(slices):
    drawn = every(4, paired_organs()[0])
    drawn[slices, 30:32, 50:52] = True
    assert occupied(fill(drawn, method="smooth")[0][:, :, 40:]) == list(slices)


@pytest.mark.parametrize("slices", [(3, 28, 29), (3, 4, 29), (3, 16, 29)])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_three_slices_give_the_axis(slices, axis):
    drawn = volume({z: disc(radius=5 + z / 10) for z in slices}, 33)
    filled, report = fill(np.moveaxis(drawn, 0, axis), method="smooth")
    assert report.labels[1].axis == axis
    assert occupied(np.moveaxis(filled, axis, 0)) == list(range(3, 30))


@pytest.mark.parametrize("has_scan", [False, True])
def test_a_winding_cord_is_joined_across_a_leap_of_25_slices(has_scan):
    truth = volume({z: disc(32 + 4 * np.sin(z / 15), 32, 4 + np.sin(z / 9) / 2) for z in range(50)})
    drawn = keep_slices(truth, [0, 4, 7, 11, 36, 40, 45, 49])
    filled = fill(drawn, scan_of(truth) if has_scan else None, spacing=(2.5, 1, 1))[0]
    assert occupied(filled) == list(range(50))


@pytest.mark.parametrize("thickness", [1, 2, 4])
def test_the_scan_tells_discs_between_vertebrae_from_forgotten_slices(thickness):
    column = volume({z: disc(32, 30 + z / 10, 15) for z in range(48)}) > 0
    bones = column & (np.arange(48) % 13 < 13 - thickness)[:, None, None]
    filled, report = fill(bones, scan_of(bones))
    assert (filled == bones).all()
    assert {gap.verdict for gap in report.labels[1].gaps} == {"interrupted"}
    assert occupied(fill(bones, scan_of(column))[0]) == list(range(48))


@pytest.mark.parametrize("stroke", [1, 3])
@pytest.mark.parametrize("seed", range(10))
def test_a_regular_drawing_is_joined_however_its_contours_swell_and_shrink(seed, stroke):
    random = np.random.default_rng(seed)
    step = int(random.choice([2, 4, 6]))
    drawn = volume({z: disc(radius=random.uniform(3, 25)) for z in range(0, 25, step)})
    assert occupied(fill(drawn.repeat(stroke, 0), method="smooth")[0]) == list(range(25 * stroke))


def test_a_tip_of_one_pixel_beside_its_contour_is_no_slip():
    drawn = volume({0: disc(32, 38, 0), 4: disc(radius=4), 8: disc(radius=6), 12: disc(radius=4)})
    assert occupied(fill(drawn, method="smooth")[0]) == list(range(13))


@pytest.mark.parametrize("rows", [[32], [12, 50]])
def test_scattered_regions_on_shared_slices_end_between_them_and_are_not_bridged(rows):
    below = dict.fromkeys([0, 4, 8], np.any([disc(row, 10, 5) for row in rows], 0))
    filled = fill(volume(below | dict.fromkeys([12, 16], disc(32, 52, 5))), method="smooth")[0]
    assert filled[9, :, :20].any() and filled[11, :, 40:].any()
    assert count_regions(filled) == len(rows) + 1


@pytest.mark.parametrize("extra", [5, 6, 7])
@pytest.mark.parametrize("radius", [9, 14, 17, 25])
def test_an_extra_contour_is_followed_and_gains_nothing(extra, radius):
    drawn = volume(dict.fromkeys(range(0, 17, 4), disc(radius=20)) | {extra: disc(radius=radius)})
    filled = fill(drawn, spacing=(2.5, 1, 1), method="smooth")[0]
    assert occupied(filled) == list(range(17))
    assert (filled[occupied(drawn)] == drawn[occupied(drawn)]).all()


@pytest.mark.parametrize("apart", [17, 19, 21])
def test_organs_that_touch_are_each_filled_from_their_own_slices(apart):
    left, right = disc(32, 22, 10), disc(32, 22 + apart, 10)
    drawn = volume(dict.fromkeys(range(0, 19, 6), left) | dict.fromkeys(range(3, 22, 6), right))
    assert (fill(drawn, spacing=(2.5, 1, 1), method="smooth")[0][3:19] == left | right).all()


@pytest.mark.parametrize("slip", [(3, 32, 12), (30, 60, 16), (20, 2, 60)])
def test_a_slip_does_not_hide_the_forgotten_slices_of_a_finished_organ(slip):
    organ = ellipsoid(SHAPE, (16, 32, 32), (14.5, 12, 7))
    drawn = keep_slices(organ, set(range(33)) - {12, 13})
    drawn[slip] = True
    assert dice(fill(drawn, method="smooth")[0][12:14], organ[12:14]) > 0.9


def far_apart():
    return volume({z: disc(radius=4) for z in (0, 162, 163, 164)})


def test_a_lone_slice_far_away_is_joined_only_when_asked():
    labels, spacing = far_apart(), (1.25, 0.5, 0.5)
    filled, report = fill(labels, spacing=spacing)
    assert (filled == labels).all()
    assert [(each.code, each.remedy) for each in report.findings] == [("not-joined", "join")]
    assert occupied(fill(labels, spacing=spacing, join=1)[0]) == list(range(165))


def test_an_excluded_label_is_left_as_it_is():
    left, right = paired_organs()
    drawn = every(4, left) + 2 * every(4, right)
    filled = fill(drawn, exclude=2, method="smooth")[0]
    assert ((filled == 2) == (drawn == 2)).all()
    assert dice(filled == 1, left) > 0.97
