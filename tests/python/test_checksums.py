"""`slicefill_slice_checksums` against the checksums in a fill's report."""

import json

import numpy as np
import pytest
from shapes import blobs, keep_slices

import slicefill
from slicefill._calls import call, kept_context, view


def slice_checksums(mask, axis, corner=(0, 0, 0)):
    place, sums = np.array(corner[::-1], np.int64), np.empty(mask.shape[axis], np.uint64)
    voxels = view(mask.view(np.uint8))
    with kept_context(0) as context:
        call("slice_checksums", context, voxels, 1, place.ctypes, 2 - axis, sums.ctypes)
    return {index: value for index, value in enumerate(sums.tolist(), corner[axis]) if value}


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("order", "CF")
def test_a_box_anywhere_has_the_checksums_of_the_report(axis, order):
    drawn = np.pad(keep_slices(blobs(0)[0] > 0, [0, 4, 8]), 5)
    filled, report = slicefill.fill(
        np.moveaxis(drawn, 0, axis), method="sbi", axis=axis, return_report=True
    )
    (entry,) = json.loads(report.json)["labels"][0]["axes"]
    expected = {each["slice"]: int(each["checksum"], 16) for each in entry["generated"]}
    assert len(expected) == 6
    box = np.array(filled[2:, 3:, 4:], order=order)
    assert expected.items() <= slice_checksums(box, axis, (2, 3, 4)).items()
    assert expected.items() <= slice_checksums(np.pad(filled, 1), axis, (-1, -1, -1)).items()
    assert not expected.items() & slice_checksums(box, axis).items()


def test_an_empty_mask_has_none():
    assert slice_checksums(np.zeros((3, 4, 5), bool), 0) == {}
