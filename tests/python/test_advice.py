"""What a report tells its user, in Python's own terms."""

import numpy as np
from shapes import two_balls

import slicefill
from slicefill.advice import least_certain, remarks

Z, Y, X = np.indices((24, 48, 56))


def discs(slices, y=24, x=28, radius=8):
    return (np.isin(Z, slices) & (np.hypot(Y - y, X - x) <= radius)).astype(np.uint8)


def fill(labels, **options):
    return slicefill.fill(labels, method="smooth", return_report=True, **options)


def test_a_gap_that_is_left_is_told_once_on_its_own_axis_and_its_remedy_works():
    labels = np.moveaxis(3 * two_balls(), 0, 1)
    (remark,) = (each for each in remarks(fill(labels, axis=1)[1]) if "not filled" in each.text)
    assert remark.text.startswith("label 3, slices 7 to 16: ") and remark.text.endswith("join=3")
    assert (remark.label, remark.axis, remark.slice) == (3, 1, 11)
    assert fill(labels, axis=1, join=3)[0][:, 11].any()


def test_a_label_in_the_way_comes_first_and_its_remedy_works():
    labels = discs(range(24), radius=15) + discs([7, 11], radius=5)
    first = str(fill(labels)[1]).splitlines()[0]
    assert first.startswith("label 2, slices 8 to 10: label 1 is in the way")
    assert first.endswith("over=1") and (fill(labels, over=1)[0][9] == 2).any()


def test_erased_slices_are_told_as_runs():
    filled, report = fill(discs([3, 9, 15]))
    filled[[5, 6, 12]] = 0
    told = remarks(fill(filled, refill=report.record)[1])
    places = [each.text.partition(":")[0] for each in told if "redo_erased" in each.text]
    assert places == ["label 1, slices 5 to 6", "label 1, slice 12"]


def test_the_least_certain_slice():
    mask = discs([1, 2], radius=20) | discs([3, 4], 10, 12, 2)
    assert least_certain(mask, 0, [0, 6], {1: 0.05, 2: 0.09, 3: 0.01}) == [2, 24, 28]
    assert least_certain(mask, 0, [0, 6], {2: 0.09, 4: 0.2, 5: 0.9}) == [4, 10, 12]
    assert least_certain(mask[1:, 5:], 0, [0, 6], dict.fromkeys(range(6)), (1, 5, 0)) == [3, 10, 12]
    assert least_certain(mask, 0, [0, 6], {5: 0.9}) is None
