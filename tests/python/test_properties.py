"""What must hold for any input, on seeded random volumes."""

import itertools

import numpy as np
import pytest
from scipy import ndimage
from shapes import ANY_IMAGE, CLASSICAL, blobs, dice, disc, keep_slices, volume

import slicefill

SPACING = (2.0, 0.8, 1.1)


def case(seed):
    truth, image = blobs(seed)
    return keep_slices(truth, [0, 3, 4, 9, 12] if seed % 2 else [1, 5, 9]), image


@pytest.mark.parametrize("method", ANY_IMAGE)
@pytest.mark.parametrize("seed", range(4))
def test_only_hidden_slices_gain_and_nothing_is_lost(method, seed):
    labels, image = case(seed)
    given = labels.copy()
    filled = slicefill.fill(given, image, spacing=SPACING, method=method)
    assert (given == labels).all()
    assert (filled[labels > 0] == labels[labels > 0]).all()
    for label in (1, 2, 3):
        drawn = np.flatnonzero((labels == label).any(axis=(1, 2)))
        gained = np.flatnonzero(((filled == label) & (labels == 0)).any(axis=(1, 2)))
        assert len(gained)
        assert set(gained) <= set(range(drawn[0], drawn[-1])) - set(drawn)


@pytest.mark.parametrize("method", CLASSICAL)
@pytest.mark.parametrize("seed", range(6))
def test_flips_and_transposes_carry_through(method, seed):
    labels, image = case(seed)
    if seed >= 4:  # drawn across two axes
        truth, image = blobs(seed, (25, 30, 28), 1)
        labels = keep_slices(truth, range(0, 25, 6)) | keep_slices(truth, [5, 14, 22], axis=1)
    spacing = SPACING if seed % 3 else (1, 1, 1)
    expected = slicefill.fill(labels, image, spacing=spacing, method=method)
    for order in itertools.permutations(range(3)):
        for flips in ((), (0,), (1,), (2,), (0, 1, 2)):
            given, scan, wanted = (
                np.flip(a, flips).transpose(order) for a in (labels, image, expected)
            )
            result = slicefill.fill(
                given.copy(), scan, spacing=np.take(spacing, order), method=method
            )
            assert (result == wanted).all(), (order, flips)


@pytest.mark.parametrize("method", ANY_IMAGE)
def test_the_thread_count_changes_nothing(method):
    truth, image = blobs(7, (25, 120, 130), 5)
    labels = keep_slices(truth, range(0, 25, 4))
    one, *others = (
        slicefill.fill(labels, image, method=method, threads=threads, return_report=True)
        for threads in (1, 2, 7)
    )
    assert all((filled == one[0]).all() and report.json == one[1].json for filled, report in others)


@pytest.mark.parametrize("method", ["smooth", "deep"])
def test_memory_layout_changes_nothing(method):
    labels, image = case(0)
    expected = slicefill.fill(labels, image, method=method)
    layouts = [
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=2)[:, :, ::2],
        lambda a: a[::-1, :, ::-1].copy()[::-1, :, ::-1],
        lambda a: a.transpose(1, 2, 0).copy().transpose(2, 0, 1),
    ]
    for layout in layouts:
        assert (slicefill.fill(layout(labels), layout(image), method=method) == expected).all()


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8"])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_slices_may_lie_across_any_axis_in_memory(order, dtype):
    labels = case(1)[0].astype(dtype)
    labels[::4, -3:, -3:] = labels[::4, :2, :2] = 9  # runs that touch the volume's sides
    expected, report = slicefill.fill(labels, method="smooth", return_report=True)
    turned = labels.transpose(order).copy().transpose(np.argsort(order))
    filled, other = slicefill.fill(turned, method="smooth", return_report=True)
    assert (filled == expected).all()
    assert other.json == report.json


@pytest.mark.parametrize(
    ("dtype", "gain"),
    [
        ("i1", -40),
        ("u2", 20000),
        ("i2", -1),
        ("u4", 10**9),
        ("i4", 7),
        ("i8", -(2**60)),
        ("u8", 2**60),
        ("f4", 300),
        ("f8", -1),
        (">u2", 257),
        ("f2", 3),
    ],
)
def test_label_values_and_types_come_back(dtype, gain):
    labels, _ = case(1)
    values = np.array([0, gain, 2 * gain, 3 * gain], dtype)
    # In the order of their bits, which is how ties between labels are settled.
    values = values[np.argsort(values.view(dtype.replace("i", "u").replace("f", "u")))]
    filled = slicefill.fill(values[labels], method="smooth")
    assert filled.dtype == dtype
    assert (filled == values[slicefill.fill(labels, method="smooth")]).all()


def test_thousands_of_labels():
    tiles = np.arange(1, 4901, dtype=np.uint16).reshape(70, 70).repeat(3, 0).repeat(3, 1)
    filled = slicefill.fill(volume({0: tiles, 3: tiles}, dtype=np.uint16), method="sbi")
    assert (filled[:4] == tiles).all()


@pytest.mark.parametrize("seed", range(3))
def test_sbi_equals_its_definition(seed):
    ends = blobs(seed, labels=1)[0][[0, 7]] > 0
    edt = ndimage.distance_transform_edt
    padded = np.pad(ends, ((0, 0), (1, 1), (1, 1)))
    low, high = ((edt(~m, SPACING[1:]) - edt(m, SPACING[1:]))[1:-1, 1:-1] for m in padded)
    filled = slicefill.fill(volume({0: ends[0], 7: ends[1]}), spacing=SPACING, method="sbi")
    for z in range(1, 7):
        blend = low + (high - low) * z / 7
        assert (filled[z] == (blend < 0))[np.abs(blend) > 1e-3].all()


def test_deep_follows_a_bend_that_only_the_image_shows():
    truth = volume({z: disc(32, 28 + 6 * np.sin(z * np.pi / 6), 7) for z in range(13)})
    noise = np.random.default_rng(0).normal(0, 10, truth.shape)
    image = ndimage.gaussian_filter(100.0 * truth, (0, 0.7, 0.7)) + noise
    labels = keep_slices(truth, [0, 6, 12])
    assert dice(slicefill.fill(labels, method="smooth"), truth) < 0.75
    for scan in (image, 1e-6 * image - 3, -image):
        assert dice(slicefill.fill(labels, scan), truth) > 0.9


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e38])
def test_deep_survives_voxels_that_are_not_numbers(bad):
    labels = volume({0: disc(), 4: disc(radius=12)})
    image = np.float32(100) * volume({z: disc(radius=8 + z) for z in range(9)})
    image[np.random.default_rng(0).random(image.shape) < 0.01] = bad
    for scan in (image, np.full_like(image, bad)):
        assert dice(slicefill.fill(labels, scan)[2], disc(radius=10)) > 0.85


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (np.s_[:, 59, 95:115], 1),
        (np.s_[:, 59:61, 70:105], 0),
        (np.s_[:, 10:12, 91:93], 1),
        (np.s_[:, 11:15, 91:95], 1),
        (np.s_[:, 61:64, 71:74], 0),
    ],
    ids=["spur", "slit", "dot", "wider dot", "hole"],
)
def test_deep_keeps_fine_detail_beside_a_thick_contour(place, value):
    truth = np.stack([np.hypot(*(np.indices((120, 120)) - 60)) < 40 + z / 2 for z in range(9)])
    truth[place] = value
    image = 100.0 * truth + np.random.default_rng(0).normal(0, 5, truth.shape)
    filled = slicefill.fill(keep_slices(truth, [0, 4, 8]), image)
    assert np.mean(filled[place] == value) > 0.95


def test_deep_fills_a_window_wider_than_one_tile():
    rows, columns = np.indices((60, 900))
    band = [np.abs(rows - 30 - 10 * np.sin(columns / 50)) < half for half in (3, 4, 5)]
    filled = slicefill.fill(volume({0: band[0], 2: band[2]}, depth=3))
    assert filled[1].any(axis=0).all()
    assert dice(filled[1], band[1]) > 0.9
