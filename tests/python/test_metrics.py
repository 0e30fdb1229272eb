"""slicefill_compare and slicefill_paired_t_test against SciPy."""

import ctypes as c

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference_metrics import blobs, gap_metrics
from scipy import stats

from slicefill._library import VOXEL_TYPES, Gap, Volume, library

DOUBLES = np.ctypeslib.ndpointer(np.float64, flags="C")


def view(array: np.ndarray) -> Volume:
    return Volume(array.ctypes.data, VOXEL_TYPES.index(array.dtype), array.shape, array.strides)


def compare(truth, filled, spacing, tolerance, gaps, threads=0) -> np.ndarray:
    volume, pointer = c.POINTER(Volume), c.c_void_p
    kinds = [pointer, volume, volume, DOUBLES, c.c_double, pointer, c.c_size_t, DOUBLES, pointer]
    call = c.CFUNCTYPE(c.c_int, *kinds)(("slicefill_compare", library()))
    metrics, listed = np.empty((len(gaps), 10)), (Gap * len(gaps))(*gaps)
    context = library().slicefill_context_create(threads)
    volumes = view(truth), view(filled)
    status = call(context, *volumes, np.array(spacing), tolerance, listed, len(gaps), metrics, None)
    library().slicefill_context_free(context)
    assert status == 0
    return metrics


def t_test(a, b) -> float:
    kind = c.CFUNCTYPE(c.c_double, DOUBLES, DOUBLES, c.c_size_t)
    return kind(("slicefill_paired_t_test", library()))(a, b, len(a))


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("seed", range(4))
def test_metrics_agree_with_scipy(axis, seed):
    truth = blobs(seed)
    filled = np.roll(truth, (1, 2), axis=(axis, axis - 1)).astype([np.uint8, np.float32][seed % 2])
    if seed >= 2:
        filled = np.asfortranarray(filled)
        np.moveaxis(filled, axis, 0)[4] = 0  # a slice that was left empty
    spacing = (2.5, 0.7, 1.0)
    ends = [(0, 2), (2, 6), (3, truth.shape[axis] - 1)]
    gaps = [(label, axis, low, high) for label in (2, 1) for low, high in ends]
    across = (spacing[axis], *np.delete(spacing, axis))
    got = compare(truth, filled, spacing, 1.4, gaps)
    for row, (label, _, low, high) in zip(got, gaps, strict=True):
        masks = [np.moveaxis(v, axis, 0)[low : high + 1] == label for v in (truth, filled)]
        assert_allclose(row, gap_metrics(*masks, across, 1.4), rtol=1e-5)
    assert_allclose(compare(truth, filled, spacing, 1.4, gaps, threads=1), got, rtol=0)


def test_contours_that_lie_far_apart():
    truth, filled = np.zeros((2, 3, 300, 400), np.int16)
    truth[:, 5:20, 3:30] = filled[::2, 5:20, 3:30] = filled[1, 280:, 350:390] = -4
    got = compare(truth, filled, (3.0, 0.5, 0.8), 2, [(-4, 0, 0, 2)])
    assert_allclose(got[0], gap_metrics(truth < 0, filled < 0, (3, 0.5, 0.8), 2), rtol=1e-5)


@pytest.mark.parametrize("count", [2, 3, 4, 11, 200, 30001])
@pytest.mark.parametrize("shift", [0, 0.01, -0.2, 1, 30])
def test_t_test_agrees_with_scipy(count, shift):
    a, b = np.random.default_rng(count).normal(size=(2, count))
    assert_allclose(t_test(a + shift, b), stats.ttest_rel(a + shift, b).pvalue, 1e-8, 1e-290)
