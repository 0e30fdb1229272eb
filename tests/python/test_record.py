"""The library's record: what a refill keeps, redoes and remembers.

The oracle is a first fill of the drawing with its corrections, by `sbi`, which looks only at the
two contours of a gap.
"""

import json
import re
import string

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from shapes import COLUMNS, ROWS, blobs, disc, keep_slices, occupied, volume

import slicefill
from slicefill import Record

DRAWN = volume({z: disc(column=28 + z / 2, radius=8 + z / 4) for z in range(0, 17, 4)})
WIDER = disc(column=31, radius=15)
AFFINE = np.array([[0, 0, 0.8, 5], [0, 0.9, 0, -7], [2.5, 0, 0, 30], [0, 0, 0, 1]])


def fill(labels, **options):
    options = {"method": "sbi", "return_report": True} | options
    return slicefill.fill(labels, **options)


def with_slice(labels, index, contour):
    changed = labels.copy()
    changed[index] = contour
    return changed


def test_a_correction_is_drawn_and_only_its_gap_is_redone():
    filled, first = fill(DRAWN)
    again, second = fill(with_slice(filled, 6, WIDER), refill=first.record)
    assert_array_equal(again, fill(with_slice(DRAWN, 6, WIDER))[0])
    edits = second.labels[1].edits
    assert (edits.changed, edits.corrected, edits.redone) == ([6], [6], 2)
    assert sorted(edits.generated) == [1, 2, 3, 5, 7, 9, 10, 11, 13, 14, 15]


def test_a_refill_without_edits_is_idle_and_leaves_the_record_as_it_was():
    filled, first = fill(DRAWN)
    again, second = fill(filled, refill=first.record)
    assert_array_equal(again, filled)
    assert second.labels[1].edits.is_idle and second.record == first.record


@pytest.mark.parametrize("seed", range(6))
def test_no_edit_is_undone_by_any_later_refill(seed):
    random = np.random.default_rng(seed)
    labels, report = fill(keep_slices(blobs(seed)[0], range(0, 13, 4)), axis=0)
    is_edited = np.zeros(labels.shape, bool)
    for _ in range(5):
        z, row, column = (random.integers(size - 1) for size in labels.shape)
        edited = labels.copy()
        edited[z, row : row + 9, column : column + 9] = random.integers(4)
        is_edited |= edited != labels
        labels, report = fill(edited, refill=report.record, method=random.choice(["sbi", "smooth"]))
        painted = is_edited & (edited > 0)
        assert_array_equal(labels[painted], edited[painted])


def test_one_voxel_is_a_correction():
    filled, first = fill(DRAWN)
    filled[6, 32, 31] = 0
    again, second = fill(filled, refill=first.record)
    assert second.labels[1].edits.corrected == [6]
    assert_array_equal(again[6], filled[6])


def test_a_changed_or_removed_drawn_slice_reshapes_its_gaps():
    filled, first = fill(DRAWN)
    for index, contour in ((8, WIDER), (8, 0), (16, 0)):
        again, _ = fill(with_slice(filled, index, contour), refill=first.record)
        assert_array_equal(again, fill(with_slice(DRAWN, index, contour))[0])


def test_an_erased_slice_stays_empty_is_named_and_can_be_redone():
    filled, report = fill(DRAWN)
    labels = with_slice(filled, 6, 0)
    for _ in range(2):
        labels, report = fill(labels, refill=report.record)
        assert not labels[6].any() and report.labels[1].edits.erased == [6]
        assert "redo_erased" in str(report)
    assert_array_equal(fill(labels, refill=report.record, redo_erased=True)[0], filled)


def test_labels_are_refilled_from_a_record_each():
    drawn = volume({z: disc(column=15) + 2 * disc(column=45) for z in (0, 4, 8)})
    filled, first = fill(drawn)
    tags = {label: first.record.tag(label) for label in (1, 2)}
    swapped = np.choose(filled, [0, 2, 1]).astype(np.uint8)
    _, second = fill(swapped, refill={2: Record(tags[1]), 1: Record(tags[2])})
    assert all(each.edits.is_idle for each in second.labels.values())


def test_a_label_that_a_refill_passes_over_is_not_forgotten():
    drawn = volume({z: disc(column=15) + 2 * disc(column=45) for z in (0, 4, 8)})
    filled, first = fill(drawn)
    _, second = fill(filled, refill=first.record, label=1)
    _, third = fill(filled, refill=second.record)
    assert third.labels[2].drawn == {0: [0, 4, 8]}


def test_a_gap_grows_into_the_room_that_another_label_has_left():
    blocked = DRAWN.copy()
    blocked[5:8, 28:36, 20:30] = 9
    filled, first = fill(blocked, label=1)
    again, _ = fill(np.where(filled == 9, 0, filled), refill=first.record)
    assert_array_equal(again, fill(DRAWN)[0])


TWO = volume({z: disc(column=15) + 2 * disc(column=45, radius=8 + z / 2) for z in (0, 4, 8)})
SCAN = np.broadcast_to(ROWS, TWO.shape).astype(np.int16)


@pytest.mark.parametrize(
    "options",
    [
        {"label": 1},
        {"exclude": 1},
        {"intensity_range": (0, 30)},
        {"method": "mbi"},
        {"slices": [0, 8], "axis": 0},
        {"label": 1, "over": 2},
    ],
    ids=str,
)
def test_options_are_remembered_until_new_ones_are_asked_for(options):
    options = {"method": "sbi"} | options
    filled, report = fill(TWO, image=SCAN, **options)
    for round_ in range(2):
        again, report = slicefill.fill(
            filled, SCAN, refill=report.record, conditions=f"{round_}", return_report=True
        )
        assert_array_equal(again, filled)
        assert report.method == options["method"]
    anew, _ = fill(filled, image=SCAN, refill=report.record, same_options=False)
    assert_array_equal(anew, fill(TWO)[0])


def test_an_exclusion_outlasts_a_refill_of_another_label_but_not_of_its_own():
    filled, report = fill(TWO, exclude=2)
    for label in (1, None):
        again, report = fill(filled, refill=report.record, label=label)
        assert_array_equal(again, filled)
    again, report = fill(filled, refill=report.record, label=2)
    assert_array_equal(again, fill(TWO)[0])
    assert "exclude" not in json.loads(report.record.json)["options"]


def test_a_contour_drawn_beyond_the_listed_slices_is_used_at_once():
    filled, first = fill(with_slice(DRAWN, 16, 0), slices=[0, 4, 8, 12], axis=0)
    again, _ = fill(with_slice(filled, 16, DRAWN[16]), refill=first.record)
    assert_array_equal(again, fill(DRAWN)[0])


def test_a_joined_label_stays_joined():
    apart = volume({0: disc(column=10, radius=4), 6: disc(column=54, radius=4)})
    filled, first = fill(apart, join=1, method="smooth")
    assert occupied(filled) == list(range(7))
    again, _ = fill(filled, refill=first.record, conditions="all anew", method="smooth")
    assert_array_equal(again, filled)


def shifted(affine, corner):
    moved = affine.copy()
    moved[:, 3] = affine @ [*corner, 1]
    return moved


def flipped(affine, axis, size):
    turned = shifted(affine, np.eye(3)[axis] * (size - 1))
    turned[:, axis] *= -1
    return turned


GRIDS = {
    "cropped": (lambda a: a[:, 5:60, 9:], shifted(AFFINE, (0, 5, 9))),
    "grown": (lambda a: np.pad(a, ((3, 1), (2, 0), (0, 7))), shifted(AFFINE, (-3, -2, 0))),
    "slices flipped": (lambda a: a[::-1], flipped(AFFINE, 0, 17)),
    "columns flipped": (lambda a: a[:, :, ::-1], flipped(AFFINE, 2, 64)),
    "transposed": (lambda a: a.transpose(2, 0, 1), AFFINE[:, [2, 0, 1, 3]]),
    "moved with its voxels": (lambda a: a, shifted(AFFINE, (0.3, 7.7, -2))),
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_changed_grid_is_followed(name):
    change, affine = GRIDS[name]
    filled, first = fill(DRAWN, affine=AFFINE)
    again, _ = fill(change(with_slice(filled, 6, WIDER)), refill=first.record, affine=affine)
    assert_array_equal(again, change(fill(with_slice(DRAWN, 6, WIDER))[0]))


def test_a_crop_through_a_gap_loses_no_slice():
    filled, first = fill(DRAWN, affine=AFFINE)
    again, _ = fill(filled[2:], refill=first.record, affine=shifted(AFFINE, (2, 0, 0)))
    assert occupied(again) == list(range(15))
    assert_array_equal(again[[0, *range(2, 15)]], filled[[2, *range(4, 17)]])


def test_resampled_labels_all_count_as_drawn():
    filled, first = fill(DRAWN, affine=AFFINE)
    finer = filled.repeat(2, axis=2)
    again, second = fill(finer, refill=first.record, affine=AFFINE @ np.diag([1, 1, 0.5, 1]))
    assert second.labels[1].edits.is_lost
    assert_array_equal(again, finer)


def test_an_edit_across_another_axis_is_kept():
    filled, first = fill(DRAWN)
    filled[:, 20:45, 31] = 1
    again, _ = fill(filled, refill=first.record)
    assert_array_equal(again, filled)


def test_crossing_planes_take_a_correction_as_one_more_plane():
    z, y, x = np.indices((24, 48, 56))
    ball = np.hypot(np.hypot(y - 24, x - 28), 2 * (z - 12)) < 19
    drawn = ball & (np.isin(z, [6, 12, 18]) | np.isin(x, [20, 28, 36]))
    filled, first = fill(drawn)
    filled[9] |= np.hypot(y[0] - 24, x[0] - 28) < 21
    again, second = fill(filled, refill=first.record)
    assert second.labels[1].edits.corrected == [9]
    assert_array_equal(again[9], filled[9])
    assert again[drawn].all() and again[10].sum() > filled[10].sum()


LEFT, RIGHT = disc(column=15), disc(column=47)


def test_a_corrected_part_leaves_its_neighbour_as_it_was():
    filled, first = fill(volume({z: LEFT | RIGHT for z in (0, 4, 8)}))
    filled[2] |= disc(column=15, radius=12)
    again, _ = fill(filled, refill=first.record)
    assert_array_equal(again[2], filled[2])
    assert_array_equal(again[:, :, 32:], filled[:, :, 32:])
    assert again[1].sum() > filled[1].sum()


def test_an_erased_part_does_not_come_back():
    filled, report = fill(volume({z: LEFT | RIGHT for z in (0, 4, 8)}))
    labels = with_slice(filled, 2, RIGHT)
    for conditions in "ab":
        labels, report = fill(labels, refill=report.record, conditions=conditions)
        assert_array_equal(labels[2], RIGHT)
        assert report.labels[1].edits.erased == [2]
        assert (labels[:, COLUMNS > 32] == RIGHT[COLUMNS > 32]).all()
    assert_array_equal(fill(labels, refill=report.record, redo_erased=True)[0], filled)


def test_compare_fills_nothing_and_amend_takes_a_program_s_changes_for_generated():
    filled, first = fill(DRAWN)
    changed = with_slice(filled, 6, WIDER)
    assert first.record.compare(changed)[1].corrected == [6]
    assert first.record.amended(changed).compare(changed)[1].corrected == []


def edited_json(record, change):
    root = json.loads(record.json)
    change(root)
    return json.dumps(root)


def test_unknown_fields_are_passed_over_and_a_newer_version_is_named():
    filled, first = fill(DRAWN)

    def add_fields(root):
        entry = root["labels"][0]
        for parent in (root, root["options"], entry, entry["axes"][0], entry["voxels"]):
            parent["later"] = [{"slice": -1}]

    assert fill(filled, refill=edited_json(first.record, add_fields))[1].labels[1].edits.is_idle
    for earlier in (first, first.record):
        with pytest.raises(ValueError, match="newer slicefill"):
            fill(filled, refill=edited_json(earlier, lambda root: root.update(version=99)))
    with pytest.raises(ValueError, match="newer slicefill"):
        Record("99 " + first.record.tag(1)[2:])


def test_a_damaged_record_takes_no_drawn_voxel_or_is_refused():
    filled, first = fill(DRAWN)
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        text = list(first.record.json)
        text[random.integers(len(text))] = random.choice(list("09AZaz,-"))
        try:
            again, _ = fill(filled, refill="".join(text))
        except ValueError:
            refused += 1
            continue
        assert again[DRAWN > 0].all(), "".join(text)
    assert 0 < refused < 300


def voxels_by_the_manual(text, shape):
    """A reader written from docs/record.md, for a set across the first axis."""
    digits = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
    items = []
    for word in re.findall(f",|[{digits[32:]}]*[{digits[:32]}]", text):
        bits = sum(digits.find(digit) % 32 << 5 * n for n, digit in enumerate(word))
        items.append(word if word == "," else -(bits + 1) // 2 if bits % 2 else bits // 2)
    mask, row, last = np.zeros(shape, bool), 0, [(0, 0)]
    while items:
        step, count = 1, len(last)
        if items[0] == ",":
            _, step, count, *items = items
        row += step
        guides = [last[min(n, len(last) - 1)] for n in range(count)]
        last = [(start + items.pop(0), end + items.pop(0)) for start, end in guides]
        for start, end in last:
            mask[row // 65536, row % 65536, start:end] = True
    return mask


def test_the_voxels_are_stored_as_the_manual_says():
    drawn = keep_slices(blobs(0)[0] > 0, [0, 4, 8])
    filled, report = fill(drawn, axis=0)
    voxels = json.loads(report.record.json)["labels"][0]["voxels"]
    assert_array_equal(voxels_by_the_manual(voxels["drawn"], drawn.shape), drawn)
    assert_array_equal(voxels_by_the_manual(voxels["generated"], drawn.shape), filled & ~drawn)
