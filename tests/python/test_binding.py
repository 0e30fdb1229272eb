"""The Python package: its kinds of input, its errors, and its life among threads and forks."""

import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from shapes import blobs, disc, keep_slices, two_discs, volume

import slicefill

TRUTH, IMAGE = blobs(3)
LABELS = keep_slices(TRUTH, [0, 4, 8, 12])
SPACING = (3.0, 0.5, 1.0)


def as_nibabel(array):
    affine = np.diag([*SPACING[::-1], 1])
    affine[:3, 3] = 5, -7, 11
    return nibabel.Nifti1Image(array.T, affine)


def as_simpleitk(array):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(SPACING[::-1])
    image.SetOrigin((-5, 7, 11))
    image.SetDirection((-1, 0, 0, 0, -1, 0, 0, 0, 1))
    return image


def test_images_give_the_same_voxels_as_arrays():
    expected = slicefill.fill(LABELS, IMAGE, spacing=SPACING, axis=0)
    labels = as_simpleitk(LABELS)
    labels.SetMetaData("Segment0_Name", "liver")
    filled, report = slicefill.fill(labels, as_nibabel(IMAGE), axis=2, return_report=True)
    assert (sitk.GetArrayFromImage(filled) == expected).all()
    assert filled.GetMetaData("Segment0_Name") == "liver"
    assert report.labels[1].axis == 2

    filled = slicefill.fill(as_nibabel(LABELS), as_simpleitk(IMAGE))
    assert (expected == np.asarray(filled.dataobj).T).all()
    assert (filled.affine == as_nibabel(LABELS).affine).all()
    assert filled.get_data_dtype() == np.uint8


@pytest.mark.parametrize("orientation", ["LPS", "SAR", "PIL"])
def test_a_larger_image_in_another_orientation_is_matched(orientation):
    scan = sitk.DICOMOrient(
        sitk.ConstantPad(as_simpleitk(IMAGE), (3, 1, 2), (4, 0, 5)), orientation
    )
    filled = slicefill.fill(as_simpleitk(LABELS), scan)
    assert (sitk.GetArrayFromImage(filled) == slicefill.fill(LABELS, IMAGE, spacing=SPACING)).all()


def test_an_image_that_misses_labels_is_refused_with_both_grids_named():
    shifted = as_simpleitk(IMAGE)
    shifted.SetOrigin((-5.4, 7, 111))
    for scan in (shifted, as_simpleitk(IMAGE[:5])):
        with pytest.raises(ValueError, match=r"image \(36 x 40 x .*labels \(36 x 40 x 13"):
            slicefill.fill(as_simpleitk(LABELS), scan)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": LABELS[0]}, "three dimensions"),
        ({"labels": LABELS[:0]}, "0 voxels along an axis"),
        ({"labels": np.broadcast_to(0, (2, 2, 40000))}, "1 to 32767"),
        ({"labels": LABELS / 2}, "whole numbers"),
        ({"labels": LABELS * np.nan}, "whole numbers"),
        ({"image": IMAGE[1:]}, r"\(12, 40, 36\), the labels \(13, 40, 36\)"),
        ({"method": "cubic"}, "choose from deep"),
        ({"spacing": (1, 1)}, "three values"),
        ({"spacing": (1, 0, 1)}, "positive"),
        ({"axis": 3}, "axis must be"),
        ({"slices": [0, 13], "axis": 0}, "slice 13 is outside"),
        ({"label": []}, "label is empty"),
        ({"intensity_range": (0, 1)}, "needs an image"),
        ({"image": IMAGE, "intensity_range": (1, 0)}, "is empty"),
        ({"model": "missing.safetensors"}, "missing.safetensors"),
        ({"method": "sbi", "uncertainty": True}, "gives no uncertainty"),
        ({"refill": "{"}, "not JSON"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        slicefill.fill(**{"labels": LABELS} | arguments)


def test_gaps_can_be_left_out():
    labels = volume(dict.fromkeys([0, 4, 8], disc()))
    filled, report = slicefill.fill(labels, only=lambda _, low, __: low == 4, return_report=True)
    assert filled.any(axis=(1, 2)).tolist() == [True] + [False] * 3 + [True] * 5
    assert [gap.verdict for gap in report.labels[1].gaps] == ["declined", "fill"]


def test_progress_rises_to_one_on_the_calling_thread():
    seen = []
    slicefill.fill(LABELS, progress=lambda done: seen.append((done, threading.get_ident())))
    shares, threads = zip(*seen, strict=True)
    assert (shares[0], shares[-1]) == (0, 1)
    assert list(shares) == sorted(shares)
    assert set(threads) == {threading.get_ident()}


def test_progress_can_cancel_or_raise():
    with pytest.raises(slicefill.Cancelled):
        slicefill.fill(LABELS, progress=lambda done: done > 0)
    with pytest.raises(ZeroDivisionError):
        slicefill.fill(LABELS, progress=lambda done: 1 / done)


def test_ctrl_c_stops_a_fill_and_is_raised_as_usual():
    with pytest.raises(KeyboardInterrupt):
        slicefill.fill(LABELS, progress=lambda _: signal.raise_signal(signal.SIGINT))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_gap_filled_alone_is_as_in_a_whole_fill():
    labels = (LABELS == 1).astype(np.uint8)
    alone = slicefill.fill(labels, IMAGE, only=lambda _, low, __: low == 4)
    assert alone[5:8].any()
    assert (alone[5:8] == slicefill.fill(labels, IMAGE)[5:8]).all()


def test_a_nibabel_image_in_metres_matches_one_in_millimetres():
    in_metres = nibabel.Nifti1Image(IMAGE.T, np.diag([1e-3] * 3 + [1]) @ as_nibabel(IMAGE).affine)
    in_metres.header.set_xyzt_units("meter")
    filled = slicefill.fill(as_nibabel(LABELS), in_metres).get_fdata()
    assert (slicefill.fill(LABELS, IMAGE, spacing=SPACING) == filled.T).all()


def fill_on_two_threads(_=None):
    return slicefill.fill(LABELS, IMAGE, threads=2)


def test_a_child_forked_after_a_fill_can_fill():
    expected = fill_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert (pool.apply_async(fill_on_two_threads).get(timeout=60) == expected).all()


def test_threads_can_fill_at_once():
    expected = fill_on_two_threads()
    with ThreadPoolExecutor(3) as pool:
        assert all((result == expected).all() for result in pool.map(fill_on_two_threads, range(6)))


def test_doubt_points_at_the_gap_that_changes_most():
    contours = {0: disc(), 4: disc(), 8: disc(), 12: disc(26, 40, 16), 16: disc(26, 40, 16)}
    _, report = slicefill.fill(volume(contours, 20), uncertainty=True)
    doubt = report.labels[1].doubt[0]
    assert sorted(doubt) == [z for z in range(16) if z % 4]
    assert max(doubt, key=doubt.get) in (9, 10, 11)
    assert (report.next_slice.label, report.next_slice.axis, report.next_slice.slice) == (1, 0, 10)
    per_slice = report.uncertainty.sum(axis=(1, 2))
    assert per_slice.argmax() in (9, 10, 11)
    assert not per_slice[[0, 4, 8, 12, 16, 17]].any()
    assert 90 < report.uncertainty.max() <= 100


def test_classical_methods_claim_no_doubt():
    _, report = slicefill.fill(two_discs(), method="smooth", return_report=True)
    assert report.next_slice is None
    assert report.labels[1].doubt == {0: {}}
