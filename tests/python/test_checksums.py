"""`slice_checksums` against the checksums in a fill's report."""

import json

import numpy as np
import pytest
from shapes import blobs, keep_slices

import slicefill
from slicefill.checksums import slice_checksums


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
    assert slice_checksums(np.zeros((0, 0, 0), bool), 0) == {}
