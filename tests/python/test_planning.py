"""Which axis, which slices, and which gaps."""

import json

import numpy as np
import pytest
from shapes import ANY_IMAGE, blobs, dice, disc, ellipsoid, keep_slices, occupied, two_discs, volume

import slicefill


def fill(labels, **options):
    return slicefill.fill(labels, return_report=True, **options)


def verdicts(report, label=1):
    return {(gap.low, gap.high): gap.verdict for gap in report.labels[label].gaps}


@pytest.mark.parametrize("radii", [(3, 8, 3), (7, 8, 7), (8, 8, 8)])
@pytest.mark.parametrize("column", [32, 50])
def test_two_tumours_are_not_bridged(radii, column):
    contours = {10 + 4 * i: disc(radius=r) for i, r in enumerate(radii)}
    contours |= {60 + 4 * i: disc(32, column, r) for i, r in enumerate(radii)}
    filled, report = fill(volume(contours))
    assert occupied(filled) == [*range(10, 19), *range(60, 69)]
    assert report.labels[1].notes[0].startswith("slices 19-59 not filled")


@pytest.mark.parametrize("between", [1, 3, 12])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_two_finished_ribs_are_not_bridged(between, axis):
    ribs = [ellipsoid((40, 24, 64), (z, 12, 32), (3.5, 5, 200)) for z in (5, 12 + between)]
    labels = np.moveaxis(ribs[0] | ribs[1], 0, axis)
    assert (fill(labels)[0] == labels).all()


def test_two_finished_blocks_far_apart_are_not_bridged():
    labels = volume({z: disc(radius=8 + z % 2 / 4) for z in [*range(5), *range(24, 29)]})
    assert verdicts(fill(labels)[1]) == {(4, 24): "too-long"}


def test_a_speck_is_not_joined_to_a_finished_organ():
    labels = ellipsoid((50, 64, 64), (12, 32, 32), (10, 14, 14))
    labels[40, 5, 5] = True
    assert (fill(labels)[0] == labels).all()


def test_one_organ_drawn_in_two_blocks_is_filled():
    filled, _ = fill(volume(dict.fromkeys([0, 1, 2, 6, 7, 8], disc())))
    assert occupied(filled) == list(range(9))


@pytest.mark.parametrize("forgotten", [3, 6, 12, 21])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_forgotten_slice_in_a_finished_organ_is_filled(forgotten, axis):
    truth = ellipsoid((25, 64, 64), (12, 32, 32), (10.5, 14, 9))
    labels = truth.copy()
    labels[forgotten] = False
    filled = np.moveaxis(fill(np.moveaxis(labels, 0, axis))[0], axis, 0)
    assert dice(filled[forgotten], truth[forgotten]) > 0.8


def test_a_spinal_cord_is_filled_across_a_long_gap():
    radii = {0: 5, 2: 5.2, 4: 4.8, 30: 5}
    filled, _ = fill(volume({z: disc(32, 32 + z / 5, r) for z, r in radii.items()}))
    assert min(filled.sum(axis=(1, 2))) > 50


def test_uneven_spacing_along_one_organ_is_filled():
    truth = ellipsoid((41, 64, 64), (20, 32, 32), (20.5, 25, 18))
    filled, _ = fill(keep_slices(truth, [0, 1, 3, 5, 14, 26, 35, 37, 39, 40]))
    assert dice(filled, truth) > 0.95


def test_a_half_finished_organ_is_completed():
    truth = ellipsoid((61, 64, 64), (30, 32, 32), (30.5, 25, 18))
    filled, _ = fill(keep_slices(truth, [*range(40), *range(40, 61, 4)]))
    assert occupied(filled) == list(range(61))


def test_listed_slices_are_always_joined():
    labels = volume({z: disc(radius=r) for z, r in {10: 8, 14: 3, 60: 3, 64: 8}.items()})
    filled, _ = fill(labels, slices=[10, 14, 60, 64], method="smooth")
    assert occupied(filled) == list(range(10, 65))


def test_each_label_has_its_own_axis():
    labels = np.zeros((40, 40, 40), np.uint8)
    labels[2:11:4, 2:10, 2:10] = 1
    labels[15:25, 15:24:4, 15:25] = 2
    labels[30:38, 30:38, 29:38:4] = 3
    filled, report = fill(labels, method="smooth")
    assert {label: entry.drawn for label, entry in report.labels.items()} == {
        1: {0: [2, 6, 10]},
        2: {1: [15, 19, 23]},
        3: {2: [29, 33, 37]},
    }
    assert np.bincount(filled.ravel())[1:].tolist() == [9 * 64, 9 * 100, 9 * 64]
    assert report.filled_voxels == np.count_nonzero(filled != labels)


def test_finished_shapes_gain_nothing():
    shell = ellipsoid((40,) * 3, (20,) * 3, (16,) * 3) & ~ellipsoid(
        (40,) * 3, (20,) * 3, (14.5,) * 3
    )
    for labels in (shell, *(blobs(seed, (40, 40, 40), 1)[0] for seed in range(5))):
        assert (fill(labels, method="smooth")[0] == labels).all()


def test_the_report_says_why_nothing_was_filled():
    assert "nothing is drawn" in fill(np.zeros((3, 3, 3), np.uint8))[1].notes[0]
    assert fill(two_discs(), label=7)[1].notes == ["label 7 is not drawn anywhere"]
    assert "needs two slices" in fill(two_discs(), slices=[0, 3])[1].labels[1].notes[0]


def bent_body():
    shape = (41, 56, 56)
    return ellipsoid(shape, (20, 28, 28), (20.5, 12, 12)) | ellipsoid(
        shape, (26, 28, 30), (4, 9, 22)
    )


@pytest.mark.parametrize("method", ANY_IMAGE)
@pytest.mark.parametrize("coronal", [[28], [20, 24, 28, 32, 36]])
def test_planes_across_two_axes_beat_one(method, coronal):
    truth = bent_body()
    axial = keep_slices(truth, range(0, 41, 10))
    labels = axial | keep_slices(truth, coronal, axis=1)
    filled, report = fill(labels, method=method)
    assert sorted(report.labels[1].drawn) == [0, 1]
    assert report.labels[1].drawn[1] == coronal
    assert (filled[::10] == labels[::10]).all()
    assert (filled[:, coronal] == labels[:, coronal]).all()
    hidden = np.ones(truth.shape, bool)
    hidden[::10] = hidden[:, coronal] = False
    wrong = [(result != truth)[hidden].sum() for result in (filled, fill(axial, method=method)[0])]
    assert wrong[0] < (0.95 if len(coronal) == 1 else 0.7) * wrong[1]


def test_an_untouched_fill_refills_to_itself():
    truth, _ = blobs(1)
    crossing = keep_slices(bent_body(), range(0, 41, 10)) | keep_slices(bent_body(), [22, 32], 1)
    for labels in (keep_slices(truth, [0, 4, 8, 12]), crossing):
        filled, report = fill(labels, method="sbi")
        again, _ = fill(np.asfortranarray(filled), method="smooth", refill=report.json)
        assert (again == fill(labels, method="smooth")[0]).all()


@pytest.mark.parametrize("ends", [(0, 8), (3, 5)])
def test_an_erased_slice_stays_empty_through_refills(ends):
    filled, report = fill(volume(dict.fromkeys(ends, disc())))
    filled[4] = 0
    for _ in range(2):
        filled, report = fill(filled, refill=report)
        assert not filled[4].any()
        assert report.labels[1].drawn == {0: [ends[0], 4, ends[1]]}


def test_a_refill_keeps_slices_that_were_drawn_but_not_listed():
    labels = volume({0: disc(), 2: disc(50, 50, 3), 4: disc()})
    filled, report = fill(labels, slices=[0, 4])
    assert fill(filled, refill=report)[0][labels > 0].all()


def test_a_version_1_report_still_refills():
    labels = np.zeros((3, 2, 2), np.uint8)
    labels[:, 0, 1] = 5
    stored = """{"version": 1, "size": [2, 2, 3], "labels": [{"label": 5, "axes": [{"axis": 2,
        "drawn": [0, 2], "generated": [{"slice": 1, "checksum": "d6239bc8dea5990e"}]}]}]}"""
    assert fill(labels, refill=stored, method="sbi")[1].labels[5].drawn == {0: [0, 2]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer"),
        ({"size": [1, 2, 3]}, "another size"),
        (
            {"labels": [{"label": 1, "axes": [{"axis": 2, "generated": [{"slice": 99}]}]}]},
            "not that",
        ),
        ({"labels": 3}, "not that"),
    ],
)
def test_a_wrong_report_is_refused(change, message):
    filled, report = fill(two_discs(), method="sbi")
    with pytest.raises(ValueError, match=message):
        fill(filled, refill=json.dumps(json.loads(report.json) | change))


def ball(radius):
    return ellipsoid((33, 48, 48), (16, 24, 24), (16.4, radius, radius))


@pytest.mark.parametrize(("axis", "edited"), [(0, 12), (1, 20), (1, 12), (0, 3)])
def test_an_edit_among_crossing_planes_becomes_one_more_plane(axis, edited):
    labels = keep_slices(ball(15), [8, 16, 24]) | keep_slices(ball(15), [16, 24, 32], 1)
    filled, report = fill(labels, method="smooth")
    plane = (slice(None),) * axis + (edited,)
    filled[plane] = ball(13)[plane]
    again, second = fill(filled, refill=report, method="smooth")
    assert second.labels[1].drawn[axis] == sorted([*report.labels[1].drawn[axis], edited])
    assert second.labels[1].drawn[1 - axis] == report.labels[1].drawn[1 - axis]
    assert (again[plane] == filled[plane]).all()
    assert dice(again, filled) > 0.9


def test_a_label_that_one_refill_passes_over_is_redone_by_the_next():
    labels = volume(dict.fromkeys([0, 4], disc(32, 20) + 2 * disc(32, 44)))
    filled, report = fill(labels)
    filled, report = fill(filled, refill=report, label=1)
    assert fill(filled, refill=report)[1].labels[2].drawn == {0: [0, 4]}


def square_outline():
    outline = np.zeros((64, 64), bool)
    outline[20:40, 20:40] = True
    outline[21:39, 21:39] = False
    return outline


def test_flat_walls_are_not_taken_for_drawn_planes():
    tube = volume(dict.fromkeys(range(7), square_outline()))
    assert (fill(tube)[0] == tube).all()
    assert (fill(keep_slices(tube, [0, 1, 5, 6]))[0] == tube).all()


@pytest.mark.parametrize("spacing", [(2.5, 3.9, 3.9), (5, 1, 1)])
def test_a_forgotten_slice_is_found_at_any_slice_thickness(spacing):
    labels = ellipsoid((25, 64, 64), (12, 32, 32), (10.5, 14, 9))
    labels[12] = False
    assert verdicts(fill(labels, spacing=spacing)[1]) == {(11, 13): "fill"}


@pytest.mark.parametrize(
    "contours",
    [
        dict.fromkeys([10, 14, 18], disc(32, 20)) | dict.fromkeys([54, 58, 62], disc(32, 44)),
        {10: disc(radius=5), 14: disc(), 18: disc(radius=7), 60: disc(32, 57, 4)},
        dict.fromkeys(range(5, 19), disc(32, 10)) | {60: disc(32, 58, 2)},
        dict.fromkeys([16, 17, 18], disc(8, 8, 3)) | dict.fromkeys([50, 51, 52], disc(58, 58, 3)),
        {5: disc(4, 4, 2), 18: disc(4, 4, 2), 50: disc(60, 60, 2), 100: disc(4, 60, 2)},
    ],
)
def test_things_to_one_side_of_each_other_are_not_joined(contours):
    assert not fill(volume(contours))[0][19:50].any()


def test_two_finished_boxes_side_by_side_are_not_merged():
    labels = np.zeros((14, 30, 40), bool)
    labels[1:13, 5:20, 4:16] = labels[1:13, 5:20, 19:31] = True
    assert (fill(labels)[0] == labels).all()


@pytest.mark.parametrize(
    "contours",
    [
        dict.fromkeys([0, 2, 4, 30, 32], disc(radius=5)),
        {z: disc(32, 10 + 5 * z, 4) for z in (0, 2, 6)},
        {z: disc(32, 10 if z < 2 else 30, 4) for z in (0, 1, 5, 6)},
        dict.fromkeys([0, 1, 2, 3, 9, 10, 11, 12], disc()),
        {0: disc(radius=20) & ~disc(radius=17), 4: disc()},
    ],
)
@pytest.mark.parametrize("method", ["smooth", "deep"])
def test_one_structure_has_no_empty_slice(contours, method):
    assert occupied(fill(volume(contours), method=method)[0]) == list(range(max(contours) + 1))


def test_structures_drawn_on_alternate_slices_leave_no_phantom_between_them():
    contours = {z: disc(32, 12 if z % 4 == 0 else 52, 6) for z in range(0, 11, 2)}
    assert not fill(volume(contours), method="smooth")[0][:, :, 24:40].any()


def test_a_long_tube_from_two_contours_does_not_swell():
    filled, _ = fill(volume({0: disc(), 30: disc(radius=9)}), spacing=(3, 1, 1))
    assert filled.sum(axis=(1, 2)).max() <= disc(radius=9).sum()


def test_labels_stored_with_a_scale_factor_are_rounded():
    assert (fill(two_discs() * 1.00000006)[0] == fill(two_discs())[0]).all()


def test_planes_across_two_axes_are_found_in_a_thin_cord():
    cord = volume({z: disc(32, 32 + z // 9, 1.5) for z in range(33)})
    labels = keep_slices(cord, range(0, 33, 8)) | keep_slices(cord, [32], 1)
    assert fill(labels)[1].labels[1].drawn == {0: [0, 8, 16, 24, 32], 1: [32]}


def test_planes_across_three_axes_are_all_found():
    labels = keep_slices(ball(15), [4, 16, 28]) | keep_slices(ball(15), [18, 30], 1)
    labels |= keep_slices(ball(15), [24], 2)
    assert fill(labels)[1].labels[1].drawn == {0: [4, 16, 28], 1: [18, 30], 2: [24]}


def test_a_narrow_plane_through_a_tip_is_not_taken_for_slips():
    labels = volume({0: disc(radius=12), 7: disc(radius=2)})
    labels[1:4, 32, 31:34] = 1
    filled, report = fill(labels, method="smooth")
    assert report.labels[1].drawn == {0: [0, 7], 1: [32]}
    assert filled[1].sum() > 3


def test_planes_across_a_flat_slanting_nerve_are_found():
    """No plane holds more than two of its slices."""
    z, y, x = np.indices((8, 56, 16))
    nerve = (abs(y - 8 * z) <= 7) & (abs(x - 8) <= 1) & (z <= 6)
    labels = keep_slices(nerve, [0, 6]) | keep_slices(nerve, [12, 20, 36], 1)
    filled, report = fill(labels, method="smooth")
    assert report.labels[1].drawn == {0: [0, 6], 1: [12, 20, 36]}
    assert dice(filled, nerve) > 0.7


@pytest.mark.parametrize("method", ["smooth", "sbi"])
def test_planes_that_run_along_an_arch_do_not_double_its_error(method):
    z, y, x = np.mgrid[:33, :64, :64]
    arch = (abs(np.hypot(y - 8, x - 32) - 24 - z / 16) < 2) & (y > 8)
    axial = keep_slices(arch.astype(np.uint8), range(0, 33, 16))
    labels = axial | keep_slices(arch.astype(np.uint8), [14, 22, 30], 1)
    hidden = np.ones(arch.shape, bool)
    hidden[:, [14, 22, 30]] = False
    one, two = ((fill(it, method=method)[0] != arch)[hidden].sum() for it in (axial, labels))
    assert two < 1.5 * one


def test_slips_on_both_sides_of_a_contour_are_no_plane():
    labels = volume({z: disc(radius=12) for z in (0, 4, 8)})
    labels[3, 30, 28:30] = labels[5, 34, 35:37] = 1
    filled, report = fill(labels, method="smooth")
    assert list(report.labels[1].drawn) == [0]
    assert (filled[:9] >= labels[0]).all()


@pytest.mark.parametrize("radii", [(20, 26, 20), (26, 20, 26), (14, 20, 26, 20, 14)])
def test_a_wall_that_moves_by_more_than_its_width_gains_no_second_wall(radii):
    drawn = volume({4 * i: disc(radius=r) & ~disc(radius=r - 3) for i, r in enumerate(radii)})
    filled, report = fill(drawn, spacing=(2.5, 0.8, 0.8), method="smooth")
    assert np.array_equal(filled[::4], drawn[::4])
    assert verdicts(report) == {(low, low + 4): "fill" for low in range(0, len(drawn) - 1, 4)}
