"""Structures in different layers keep the relations that their drawing shows."""

import numpy as np
import pytest
from scipy import ndimage
from shapes import keep_slices

import slicefill
from slicefill import Layer

Z, Y, X = np.mgrid[:17, :64, :64]
LEFT = 32 + 6 * np.sin(Z / 2) > X  # of a border that no method can guess
FOURTH, OTHERS, NONE_SHARED = range(0, 17, 4), [0, 2, 6, 10, 14, 16], [2, 6, 10, 14]


def tube(radius, x=32, y=32):
    return np.hypot(X - x, Y - y) < radius


def together(*layers, **options):
    return [filled for filled, _ in slicefill.fill_layers(layers, method="smooth", **options)]


def alone(*layers):
    return [slicefill.fill(layer, method="smooth", return_report=True)[0] for layer in layers]


def nested(inner_slices=OTHERS):
    return keep_slices(tube(12) & LEFT, inner_slices), keep_slices(tube(24) & LEFT, FOURTH)


def assert_drawing_is_kept(drawn, filled):
    for before, after in zip(drawn, filled, strict=True):
        slices = before.any(axis=(1, 2))
        assert np.array_equal(before[slices], after[slices])


@pytest.mark.parametrize("slices", [OTHERS, NONE_SHARED])
def test_inside_stays_inside(slices):
    drawn = nested(slices)
    inner, outer = alone(*drawn)
    assert (inner & ~outer).sum() > 50
    filled = inner, mended = together(*drawn)
    assert not (inner & ~mended).any()
    assert_drawing_is_kept(drawn, filled)
    truth = tube(24) & LEFT
    assert (mended != truth).sum() < (outer != truth).sum()


@pytest.mark.parametrize("slices", [OTHERS, NONE_SHARED])
@pytest.mark.parametrize("seam", [0, 1])
def test_neighbours_stay_apart(slices, seam):
    left, right = tube(24) & LEFT, tube(24) & ~np.roll(LEFT, seam, 2)
    drawn = keep_slices(left, FOURTH), keep_slices(right, slices)
    before, after = alone(*drawn), together(*drawn)
    assert (before[0] & before[1]).any() and not (after[0] & after[1]).any()
    assert np.array_equal(before[0] | before[1], after[0] | after[1])
    assert_drawing_is_kept(drawn, after)


@pytest.mark.parametrize("overlap", [3, 10])
def test_structures_drawn_overlapping_stay_free(overlap):
    left, right = tube(24) & LEFT, tube(24) & ~np.roll(LEFT, -overlap, 2)
    drawn = keep_slices(left, FOURTH), keep_slices(right, OTHERS)
    assert np.array_equal(together(*drawn), alone(*drawn))


def test_one_slice_that_sticks_out_frees_the_inner_one():
    inner, outer = nested()
    inner[16] = tube(12)[16] & (X[16] < 43)
    assert np.array_equal(together(inner, outer), alone(inner, outer))


def test_a_few_sloppy_pixels_are_kept_and_do_not_spread():
    inner, outer = nested()
    inner[0, 30:35, 32] = True
    filled = together(inner, outer)
    assert np.array_equal(filled[0] & ~filled[1], (inner & ~outer) & (Z == 0))
    assert_drawing_is_kept((inner, outer), filled)


def test_a_tumour_between_an_organs_drawn_slices_cuts_no_hole_in_it():
    drawn = keep_slices(tube(5), [5, 7]), keep_slices(tube(24), FOURTH)
    assert np.array_equal(together(*drawn), alone(*drawn))


@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_finished_outer_one_bounds_the_inner(is_fixed):
    inner, outer = nested()[0], tube(24) & LEFT
    filled = together(inner, Layer(outer, is_fixed=is_fixed))
    assert np.array_equal(filled, [alone(inner)[0] & outer, outer])
    assert (alone(inner)[0] & ~outer).any()


def test_an_unfilled_outer_one_bounds_the_inner_only_where_it_is_drawn():
    inner, outer = nested()
    outer[5, 20, 20] = True  # a slip
    expected = alone(inner)[0]
    expected[FOURTH] &= outer[FOURTH]
    assert np.array_equal(together(inner, Layer(outer, is_fixed=True))[0], expected)


def test_an_outer_one_grows_only_within_the_intensity_range():
    scan = (X < 35).astype(np.int16)
    drawn = nested()
    filled = together(*drawn, image=scan, intensity_range=(1, 1))
    assert (together(*drawn)[1] & ~drawn[1])[scan == 0].any()
    assert not (filled[1] & ~drawn[1])[scan == 0].any()


def test_an_outer_one_takes_only_generated_voxels_from_its_own_layer():
    inner, outer = nested()
    rival = keep_slices(tube(24) & ~LEFT, FOURTH)
    rival[2] = tube(24)[2] & (X[2] > 35)
    layer = outer + 2 * rival.astype(np.uint8)
    filled_inner, filled = together(inner, layer)
    assert np.array_equal(filled[layer > 0], layer[layer > 0])
    assert np.array_equal(filled_inner & (filled != 1), inner & rival)


def test_an_obstacle_has_no_relations():
    inner, outer = nested()[0], (tube(24) & LEFT) * np.uint8(5)
    assert np.array_equal(together(inner, Layer(outer, first_obstacle=5))[0], alone(inner)[0])
    assert not np.array_equal(together(inner, Layer(outer, first_obstacle=6))[0], alone(inner)[0])


def random_family(seed):
    """Three structures within each other, and one that abuts the outermost."""
    random = np.random.default_rng(seed)
    noise = [ndimage.gaussian_filter(random.normal(size=Z.shape), (2, 8, 8)) for _ in range(3)]
    reach = [np.hypot(X - 32, Y - 32) + 2 * each / each.std() for each in noise]
    large = reach[0] < 19
    middle = large & (reach[1] < 18)
    family = middle & (reach[2] < 17), middle, large, tube(30) & ~large
    return [keep_slices(each, [0, *range(random.integers(2, 5), 15, 4), 16]) for each in family]


@pytest.mark.parametrize("seed", range(6))
def test_chains_of_relations_hold_in_any_order(seed):
    drawn = random_family(seed)
    filled = small, middle, large, ring = together(*drawn)
    assert not (small & ~middle | middle & ~large | large & ring).any()
    assert not np.array_equal(filled, alone(*drawn))
    assert_drawing_is_kept(drawn, filled)
    assert np.array_equal(together(*drawn[::-1], threads=1)[::-1], filled)


@pytest.mark.parametrize("axes", [(1, 0, 2), (2, 1, 0), (1, 2, 0)])
@pytest.mark.parametrize("order", "CF")
def test_any_axis_and_memory_order(axes, order):
    drawn = [np.array(each.transpose(axes), order=order) for each in nested()]
    inner, outer = filled = together(*drawn)
    assert not (inner & ~outer).any() and not np.array_equal(filled, alone(*drawn))


def test_boxes_of_one_grid_give_what_whole_layers_do():
    inner, outer = nested(NONE_SHARED)
    whole = together(inner, outer)
    boxed = together(Layer(inner[2:15, 10:55, 12:], (2, 10, 12)), Layer(outer[:, 3:], (0, 3, 0)))
    assert np.array_equal(boxed[0], whole[0][2:15, 10:55, 12:])
    assert np.array_equal(boxed[1], whole[1][:, 3:])


def test_reports_describe_the_mended_layers_so_a_refill_changes_nothing():
    drawn = nested()
    first = slicefill.fill_layers(drawn, method="smooth")
    for before, (after, report) in zip(drawn, first, strict=True):
        assert report.filled_voxels == after.sum() - before.sum()
    again = slicefill.fill_layers(
        [Layer(after, options={"refill": report}) for after, report in first], method="smooth"
    )
    for (one, report), (other, later) in zip(first, again, strict=True):
        assert np.array_equal(one, other) and report.labels[1].drawn == later.labels[1].drawn


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_an_erased_part_does_not_grow_back_around_an_inner_contour(axis):
    inner = keep_slices(tube(6), [*FOURTH, 6])
    outer = keep_slices(tube(14) | tube(4, x=56), FOURTH)
    turned = [np.moveaxis(layer, 0, axis) for layer in (inner, outer)]
    first = slicefill.fill_layers(turned, method="smooth")
    corrected = np.moveaxis(first[1][0], axis, 0)
    corrected[6, :, :50] = 0
    _, again = together(*(Layer(each, options={"refill": made.record}) for each, made in first))
    assert np.array_equal(np.moveaxis(again, axis, 0)[6], corrected[6])


def test_progress_spans_all_layers_and_can_cancel():
    seen = []
    together(*nested(), progress=seen.append)
    assert seen == sorted(seen) and (seen[0], seen[-1]) == (0, 1) and 0.5 in seen
    with pytest.raises(slicefill.Cancelled):
        together(*nested(), progress=lambda done: done > 0.6)
