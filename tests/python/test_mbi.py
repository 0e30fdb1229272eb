"""The morphological methods, on shapes whose right answer is known and on seeded random ones."""

import itertools
import time

import numpy as np
import pytest
from scipy import ndimage

import slicefill

SIZE = 64
ROWS, COLUMNS = np.indices((SIZE, SIZE))
both_methods = pytest.mark.parametrize("method", ["mbi", "mbilii"])


def disc(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) <= radius


def stack(low, high, steps):
    labels = np.zeros((steps + 1, *low.shape), np.uint8)
    labels[0], labels[-1] = low, high
    return labels


def join(labels, image=None, *, method="mbi", axis=0, spacing=None):
    """Fill between the first and last slices, however unlike they are."""
    ends = [0, labels.shape[axis] - 1]
    return slicefill.fill(labels, image, method=method, axis=axis, spacing=spacing, slices=ends)


def between(low, high, steps=4, **options):
    return join(stack(low, high, steps), **options) > 0


def areas(filled):
    return filled.sum(axis=(1, 2))


def count_regions(mask):
    return ndimage.label(mask, np.ones((3,) * mask.ndim))[1]


def count_holes(mask):
    return ndimage.label(~np.pad(mask, 1))[1] - 1


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def test_equal_contours_are_copied():
    speckle = np.random.default_rng(0).random((SIZE, SIZE)) < 0.4
    assert (between(speckle, speckle) == speckle).all()


@pytest.mark.parametrize("steps", [2, 3, 4, 5, 7])
def test_area_changes_evenly_over_odd_and_even_gaps(steps):
    filled = between(disc(32, 32, 8), disc(32, 32, 24), steps)
    even = np.linspace(filled[0].sum(), filled[-1].sum(), steps + 1)
    np.testing.assert_allclose(areas(filled), even, rtol=0.03)


def test_a_moving_shape_is_carried_whole():
    filled = between(disc(24, 26, 10), disc(32, 38, 10))
    for step in range(5):
        assert (filled[step] == disc(24 + 2 * step, 26 + 3 * step, 10)).all()


def test_near_regions_without_overlap_are_paired():
    filled = between(disc(32, 20, 3), disc(32, 32, 3), spacing=(3, 1, 1))
    for step in range(5):
        assert (filled[step] == disc(32, 20 + 3 * step, 3)).all()


def test_half_a_pixel_of_travel_keeps_a_thin_line():
    corner = ((ROWS == 20) & (abs(COLUMNS - 30) <= 10)) | ((COLUMNS == 20) & (abs(ROWS - 30) <= 10))
    moved = np.roll(corner, 1, axis=0)
    middle = between(corner, moved, 2)[1]
    assert count_regions(middle) == 1
    assert (middle == corner | moved).all()


def test_one_region_branches_into_three():
    trunk = (abs(ROWS - 32) < 8) & (abs(COLUMNS - 32) < 26)
    branches = disc(32, 12, 5) | disc(32, 32, 5) | disc(32, 52, 5)
    filled = between(trunk, branches, 8)
    assert count_regions(filled[1]) == 1
    assert count_regions(filled[-2]) == 3
    assert (filled[1:] <= filled[:-1]).all()
    assert (filled >= branches).all()


def test_many_regions_turn_into_many():
    bars = (abs(abs(ROWS - 32) - 12) < 5) & (abs(COLUMNS - 32) < 22)
    filled = between(bars, bars.T)
    assert (filled >= bars & bars.T).all()
    assert (filled <= bars | bars.T).all()
    assert (filled[2] == filled[2].T).all()
    assert dice(filled[1], bars) > dice(filled[2], bars) > dice(filled[3], bars)


def test_a_region_appears_from_its_centre():
    lasting, appearing = disc(14, 14, 8), disc(46, 46, 12)
    filled = between(lasting, lasting | appearing)
    assert ((filled & ~appearing) == lasting).all()
    assert filled[1:, 46, 46].all()
    shares = areas(filled & appearing) / appearing.sum()
    np.testing.assert_allclose(shares, np.linspace(0, 1, 5), atol=0.03)


@both_methods
def test_a_region_shrinks_towards_a_cleared_slice(method):
    labels = stack(disc(32, 32, 12), disc(32, 32, 12), 8)
    filled, report = slicefill.fill(labels, method=method, axis=0, return_report=True)
    image = 100 * filled
    filled[4] = 0
    again = slicefill.fill(filled, image, method=method, refill=report) > 0
    assert (again == again[::-1]).all()
    assert (again[1:5] <= again[:4]).all()
    assert 0 < again[3].sum() < again[0].sum() / 3


def test_rings_stay_rings():
    filled = between(disc(30, 30, 16) & ~disc(30, 30, 9), disc(33, 32, 20) & ~disc(33, 32, 13))
    assert [(count_regions(ring), count_holes(ring)) for ring in filled] == [(1, 1)] * 5


def outline(mask):
    return mask & ~ndimage.binary_erosion(mask)


def test_outlines_one_pixel_wide_stay_closed_without_overlapping():
    small, large = disc(30, 31, 9), disc(33, 32, 22)
    rings, solids = between(outline(small), outline(large)), between(small, large)
    for ring, solid in zip(rings, solids, strict=True):
        assert (ndimage.binary_fill_holes(ring) == solid).all()
        assert ring.sum() < 1.5 * outline(solid).sum()


def test_an_island_in_a_hole_is_kept():
    def target(radius):
        return disc(32, 32, radius) & ~disc(32, 32, radius - 4) | disc(32, 32, radius / 4)

    filled = between(target(16), target(26))
    assert [(count_regions(mask), count_holes(mask)) for mask in filled] == [(2, 1)] * 5


def test_a_hole_closes_gradually():
    solid = disc(32, 32, 20)
    filled = between(solid & ~disc(32, 32, 10), solid)
    assert [count_holes(mask) for mask in filled] == [1, 1, 1, 1, 0]
    assert (np.diff(areas(filled)) > 0).all()


def test_growth_follows_a_bend_without_jumping_it():
    hook = disc(32, 32, 24) & ~disc(32, 32, 19) & ~((ROWS < 32) & (abs(COLUMNS - 32) < 2))
    filled = between(hook & (ROWS < 24) & (COLUMNS < 32), hook, 8)
    assert [count_regions(mask) for mask in filled] == [1] * 9
    assert (np.diff(areas(filled)) > 0).all()


def test_growth_is_round_in_millimetres():
    square = (abs(ROWS - 32) < 30) & (abs(COLUMNS - 32) < 30)
    grown = between(disc(32, 32, 0), square, 8, spacing=(1, 2, 1))[1]
    assert grown.any(axis=0).sum() / grown.any(axis=1).sum() == pytest.approx(2, abs=0.15)


def dots(count, half_width):
    """A grid of count x count squares, 12 pixels apart."""
    return np.tile(np.pad(np.ones((2 * half_width,) * 2, bool), 6 - half_width), (count, count))


def test_hundreds_of_regions_in_eight_bits():
    filled = between(dots(20, 1), dots(20, 5))
    assert [count_regions(mask) for mask in filled] == [400] * 5
    assert (filled == np.tile(between(dots(1, 1), dots(1, 5)), (1, 20, 20))).all()


def many_dots(size):
    return dots(size // 12, 2), dots(size // 12, 4)


def nested_frames(size):
    depth = np.abs(np.indices((size, size)) - size // 2).max(axis=0)
    return depth % 6 < 2, depth % 6 < 4


def spiral(size):
    rows, columns = np.indices((size, size)) - size // 2
    radius = np.hypot(rows, columns)
    arm = (radius + np.arctan2(rows, columns) * 4 / np.pi) % 8 < 3
    return arm & (radius < 16), arm & (radius < size // 2)


@pytest.mark.parametrize("shapes", [many_dots, nested_frames, spiral])
def test_time_grows_with_area_and_no_faster(shapes):
    def seconds(size):
        labels, times = stack(*shapes(size), 4), []
        for _ in range(3):
            start = time.process_time()
            join(labels)
            times.append(time.process_time() - start)
        return min(times)

    # 64 times the area. A pass over each region's box, or for each dilation, would take 512 times.
    assert seconds(960) < 250 * max(seconds(120), 1e-4)


def random_case(seed):
    """Blobs, speckle or blocks (which are full of ties), with an image and a spacing."""
    random = np.random.default_rng(seed)
    shape = (random.integers(3, 9), 28, 36)
    if seed % 3 == 0:
        coarse = random.random((shape[0], 7, 9)) < 0.25
        truth = coarse.repeat(4, axis=1).repeat(4, axis=2)
        truth[-1] = np.roll(truth[-1], random.integers(-3, 4, 2), axis=(0, 1))
    else:
        blur = random.uniform(0.6, 4)
        noise = ndimage.gaussian_filter(random.normal(size=shape), (2, blur, blur))
        truth = noise > np.quantile(noise, random.choice([0.25, 0.7]), axis=(1, 2), keepdims=True)
    image = (100 * truth + random.normal(0, 30, shape)).astype(np.float32)
    spacing = (2.5, 0.7, random.choice([0.7, 0.7, 1.05, 1.9]))
    return stack(truth[0], truth[-1], shape[0] - 1), image, np.array(spacing)


@both_methods
@pytest.mark.parametrize("seed", range(24))
def test_flips_and_transpositions_commute_with_the_fill(method, seed):
    labels, image, spacing = random_case(seed)
    expected = join(labels, image, method=method, spacing=tuple(spacing))
    assert expected[1:-1].any()
    for order in itertools.permutations(range(3)):
        for flips in itertools.product([1, -1], repeat=3):
            view = tuple(slice(None, None, flip) for flip in flips)
            turned = [volume[view].transpose(order).copy() for volume in (labels, image, expected)]
            options = {"axis": order.index(0), "spacing": tuple(spacing[list(order)])}
            assert (join(*turned[:2], method=method, **options) == turned[2]).all(), (order, flips)


def late_growth():
    """A disc that keeps its size until the last slice, which shape alone cannot know."""
    truth = np.stack([disc(32, 32, radius) for radius in (10, 10, 10, 10, 15)])
    image = 100 * truth + np.random.default_rng(1).normal(0, 10, truth.shape)
    return truth, stack(truth[0], truth[-1], 4), image.astype(np.float32)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (-1, 0), (1e-6, 0), (1, 30000)])
def test_intensity_corrects_the_shape_in_any_units(scale, offset):
    truth, labels, image = late_growth()
    refined = join(labels, image * scale + offset, method="mbilii") > 0
    assert 1 - dice(refined, truth) < (1 - dice(join(labels) > 0, truth)) / 2


@pytest.mark.parametrize("value", [None, 7, np.nan, np.inf])
def test_an_image_that_says_nothing_leaves_the_shape(value):
    _, labels, image = late_growth()
    blank = None if value is None else np.full_like(image, value)
    assert (join(labels, blank, method="mbilii") == join(labels)).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 3e38])
def test_wild_voxels_do_not_spread(value):
    _, labels, image = late_growth()
    clean = join(labels, image, method="mbilii") > 0
    image[np.random.default_rng(2).random(image.shape) < 0.02] = value
    assert dice(join(labels, image, method="mbilii") > 0, clean) > 0.99


def test_intensity_adds_no_islands():
    _, labels, image = late_growth()
    image[1:-1] += 100 * (disc(32, 46, 2.5))
    assert [count_regions(mask) for mask in join(labels, image, method="mbilii")] == [1] * 5
