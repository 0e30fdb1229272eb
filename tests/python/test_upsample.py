"""Denser scans, against PyTorch and by their properties."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import torch
from denser_support import SPACING, abdomen, mix, texture, write_model
from torch import nn

import slicefill
from slicefill.sampling import nominal_hounsfield
from slicefill_train.ducts.interpolator import CENTRE, UNIT
from slicefill_train.ducts.network import WShapedNet

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", ">i2"]


@pytest.fixture(scope="module")
def interpolator():
    torch.manual_seed(0)
    network = WShapedNet("compact").interpolator.eval().requires_grad_(False)
    for head in (*network.heads, network.outer_head):
        head.weight *= 3  # so that the kernels depend on the input
    return network


@pytest.fixture(scope="module")
def untrained(interpolator, tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "ducts", interpolate=interpolator)


@pytest.fixture(scope="module")
def mean(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "ducts")


def by_pytorch(network, scan, factor, pixels_apart):
    height, width = scan.shape[1:]
    padded = np.pad((scan - CENTRE) / UNIT, ((1, 1), (0, -height % 32), (0, -width % 32)), "edge")
    denser = [scan[0]]
    for k in range(len(scan) - 1):
        for t in np.arange(1, factor) / factor:
            order = [1, 2, 0, 3] if t <= 0.5 else [2, 1, 3, 0]
            constants = [2 - 4 * min(t, 1 - t), np.clip(np.log(pixels_apart / 6), -2, 2)]
            planes = [*padded[k : k + 4][order], *(np.full_like(padded[0], c) for c in constants)]
            found = network(torch.tensor(np.stack(planes), dtype=torch.float32)[None])
            denser.append(found[0, 0, :height, :width].numpy() * UNIT + CENTRE)
        denser.append(scan[k + 1])
    return np.clip(denser, scan.min(), scan.max())


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(("shape", "factor"), [((4, 45, 70), 4), ((2, 32, 32), 2)])
def test_generated_slices_are_pytorchs(interpolator, untrained, shape, factor):
    scan = texture(shape)
    found = slicefill.upsample(scan, factor=factor, spacing=(5, 0.5, 0.5), model=untrained)
    expected = by_pytorch(interpolator, scan, factor, 10)
    wrong_distance = by_pytorch(interpolator, scan, factor, 1)
    assert rms(found - expected) < rms(wrong_distance - expected) / 5


@pytest.mark.parametrize("channel", range(6))
@pytest.mark.parametrize("spacing", [(3, 0.5, 2), (1000, 1, 1)])
def test_each_input_channel_is_as_defined(tmp_path, channel, spacing):
    network = mix([[(1 if channel < 4 else 0.125) * (i == channel) for i in range(6)]])
    model, scan = write_model(tmp_path / "m", interpolate=network), texture((4, 9, 11))
    found = slicefill.upsample(scan, factor=4, spacing=spacing, model=model)
    assert np.abs(found - by_pytorch(network, scan, 4, spacing[0])).max() < 2


@pytest.mark.parametrize("shape", [(2, 20, 1500), (2, 641, 670)])
def test_tiles_leave_no_seams(tmp_path, shape):
    far_sighted = nn.Sequential(
        mix([[1, 0, 0, 0, 0, 0]]),
        nn.AvgPool2d(16),
        nn.Conv2d(1, 1, 7, padding=3, bias=False),
        nn.Upsample(scale_factor=16),
    ).requires_grad_(False)
    far_sighted[2].weight.fill_(1 / 16)
    scan = texture(shape)
    found = slicefill.upsample(scan, model=write_model(tmp_path / "m", interpolate=far_sighted))
    assert np.abs(found - by_pytorch(far_sighted, scan, 2, 1)).max() < 1


@pytest.mark.parametrize("dtype", TYPES)
def test_real_slices_and_the_range_are_kept_in_every_type(tmp_path, dtype):
    overshooting = write_model(tmp_path / "m", interpolate=mix([[3, -2, 0, 0, 0, 0]]))
    limits = np.finfo(dtype) if "f" in dtype else np.iinfo(dtype)
    low, high = (0.1, 0.7) if "f" in dtype else (limits.max // 4, limits.max)
    bright = np.random.default_rng(0).random((3, 8, 9)) < 0.5
    scan = np.array([low, high], dtype)[bright.astype(int)]
    denser = slicefill.upsample(scan, factor=4, model=overshooting)
    assert denser.dtype == scan.dtype and denser.shape == (9, 8, 9)
    assert denser[::4].tobytes() == scan.tobytes()
    assert denser.min() == scan.min() and denser.max() == scan.max()
    assert np.array_equal(denser[1] > (low + high) / 2, bright[0])


def test_whole_numbers_are_rounded_to_the_nearest(untrained):
    scan = texture((3, 32, 32)).round()
    exact = slicefill.upsample(scan, model=untrained)
    assert np.abs(slicefill.upsample(scan.astype("i2"), model=untrained) - exact).max() <= 0.5


@pytest.mark.parametrize("axis", range(3))
def test_the_axis_strides_and_threads_change_nothing(untrained, axis):
    scan = texture((4, 20, 31))
    expected = slicefill.upsample(scan, spacing=SPACING, model=untrained, threads=1)
    turned = np.moveaxis(scan, 0, axis)
    strided = np.repeat(turned[::-1, :, ::-1], 2, axis=1)[::-1, ::2, ::-1]
    spacing = tuple(np.roll(SPACING, axis))
    for given, threads in ((strided, 3), (np.asfortranarray(turned), 2)):
        found, summary = slicefill.upsample(
            given, spacing=spacing, model=untrained, threads=threads, return_summary=True
        )
        assert np.array_equal(np.moveaxis(found, axis, 0), expected)
        assert (summary.axis, summary.spacing[axis]) == (axis, 2) and summary.backend


def test_without_a_clearly_coarse_axis_it_is_the_first(mean):
    scan = texture((3, 4, 5))
    assert slicefill.upsample(scan, spacing=(1, 1.1, 1), model=mean).shape == (5, 4, 5)
    assert slicefill.upsample(scan, spacing=(9, 1, 1), axis=-1, model=mean).shape == (3, 4, 9)


def test_mr_gives_the_same_in_any_unit(untrained):
    scan = np.abs(texture((3, 32, 40)).astype(float)) ** 1.5
    expected = slicefill.upsample(scan, model=untrained)
    for gain, offset in ((1e-4, -0.3), (50, 7000)):
        found = slicefill.upsample(scan * gain + offset, model=untrained)
        assert rms((found - offset) / gain - expected) < 1e-3 * scan.std()


@pytest.mark.parametrize("padding", [-2000, -3024, np.nan, -np.inf])
def test_padding_is_kept_and_spoils_nothing(untrained, padding):
    scan = np.pad(texture((3, 20, 20)), ((0, 0), (6, 6), (6, 6)), constant_values=-1000)
    padded = scan.copy()
    padded[:, :4] = padding
    expected = slicefill.upsample(scan, model=untrained)
    expected[:, :4] = padding
    np.testing.assert_array_equal(slicefill.upsample(padded, model=untrained), expected)


@pytest.mark.parametrize("peak", [-1e30, -3e3, 1e5, 1e30])
def test_spots_far_outside_cts_range_are_not_taken_for_padding(mean, peak):
    scan = texture((4, 64, 64))
    spot = np.random.default_rng(0).uniform(0.4, 1, (2, 3, 3))
    scan[1:3, 30:33, 30:33] = peak * spot
    found = slicefill.upsample(scan, model=mean)[1::2, 30:33, 30:33]
    np.testing.assert_allclose(found, ((scan[1:] + scan[:-1]) / 2)[:, 30:33, 30:33], rtol=0.01)


def test_air_around_the_body_is_interpolated_linearly(tmp_path):
    model = write_model(tmp_path / "m", interpolate=mix([[0] * 6]))  # CENTRE everywhere
    scan = np.random.default_rng(0).uniform(-1020, -980, (2, 100, 100))
    scan[1, 40:50, 60:70] = 100
    found = slicefill.upsample(scan, factor=4, model=model)[3]
    expected = scan[0] / 4 + scan[1] * 3 / 4
    expected[32:58, 52:78] = CENTRE
    np.testing.assert_allclose(found, expected)


def test_flat_and_single_slices(mean):
    assert (slicefill.upsample(np.full((2, 3, 3), 7), model=mean) == np.full((3, 3, 3), 7)).all()
    scan = texture((1, 8, 8))
    found, summary = slicefill.upsample(scan, model=mean, return_summary=True)
    assert np.array_equal(found, scan) and "single slice" in summary.notes[0]
    assert summary.backend is None
    assert np.array_equal(
        slicefill.upsample(texture((3, 5, 5)), factor=1, model=mean), texture((3, 5, 5))
    )


def test_images_keep_their_place(mean, tmp_path):
    image = sitk.GetImageFromArray(texture((6, 4, 7)).astype("i2"))
    image.SetSpacing((0.8, 6, 0.9))
    image.SetOrigin((5, -7, 11))
    image.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.2, 0.4, -0.1).GetMatrix())
    denser, summary = slicefill.upsample(image, factor=4, model=mean, return_summary=True)
    assert denser.GetSize() == (7, 13, 6) and summary.spacing == (0.8, 1.5, 0.9)
    place = denser.TransformIndexToPhysicalPoint((2, 12, 3))
    assert place == pytest.approx(image.TransformIndexToPhysicalPoint((2, 3, 3)))

    sitk.WriteImage(image, tmp_path / "scan.nii")
    loaded = nibabel.load(tmp_path / "scan.nii")
    nibabel.save(slicefill.upsample(loaded, factor=4, model=mean), tmp_path / "denser.nii")
    again, header = (
        sitk.ReadImage(tmp_path / "denser.nii"),
        nibabel.load(tmp_path / "denser.nii").header,
    )
    assert np.array_equal(sitk.GetArrayFromImage(again), sitk.GetArrayFromImage(denser))
    assert again.TransformIndexToPhysicalPoint((2, 12, 3)) == pytest.approx(place, abs=1e-4)
    np.testing.assert_allclose(header.get_qform(), header.get_sform(), atol=1e-4)
    for key in ("qform_code", "sform_code", "xyzt_units", "datatype"):
        assert header[key] == loaded.header[key]
    assert "generated" in again.GetMetaData("descrip") == denser.GetMetaData("ITK_FileNotes")


def test_progress_rises_and_can_cancel(untrained):
    scan, told = texture((30, 64, 64)), []
    slicefill.upsample(scan, model=untrained, progress=told.append, threads=2)
    assert told[0] == 0 and told[-1] == 1 and told == sorted(told)
    with pytest.raises(slicefill.Cancelled):
        slicefill.upsample(scan, model=untrained, progress=lambda done: done > 0.02, threads=2)


def huge(*shape):
    return np.broadcast_to(np.int16(0), shape)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"factor": 3}, "factor"),
        ({"factor": 2**32 + 2}, "factor"),
        ({"spacing": (1, np.nan, 1)}, "spacing"),
        ({"axis": 3}, "axis"),
        ({"device": "tpu"}, "no device"),
        ({"model": "absent"}, "absent"),
        ({"scan": np.zeros((4, 4))}, "three dimensions"),
        ({"scan": np.zeros((0, 4, 4))}, "0 voxels"),
        ({"scan": np.full((2, 4, 4), np.nan)}, "nothing but"),
        ({"scan": huge(2, 4097, 4096)}, "4096 x 4097"),
        ({"scan": huge(20000, 512, 512)}, "39999 slices"),
    ],
)
def test_bad_input_is_refused(mean, arguments, message):
    with pytest.raises(ValueError, match=message):
        slicefill.upsample(**{"scan": texture((2, 4, 4)), "model": mean} | arguments)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (mix([[1] * 6] * 2), "for each pixel"),
        (nn.Sequential(mix([[1] * 6]), nn.AvgPool2d(2)), "for each pixel"),
        (mix([[1] * 5]), "channels"),
        (nn.Sequential(mix([[6e4] * 6]), *(mix([[6e4]]) for _ in range(9))), "not finite"),
    ],
)
def test_unfit_models_are_refused(tmp_path, network, message):
    with pytest.raises(ValueError, match=message):
        slicefill.upsample(
            texture((2, 4, 4)), model=write_model(tmp_path / "m", interpolate=network)
        )


def stored_in_many_ways():
    clean, liver = abdomen()
    clean[:, 90:100, 100:120] = 700  # bone
    ct = (clean + np.random.default_rng(0).normal(0, 12, clean.shape)).clip(-1024).astype("i2")
    outside = np.indices(ct.shape)[2] > 125
    window = ((ct.clip(-160, 240) + 160) * (255 / 400)).round()
    same, shifted, bytes_ = (1, 0), (1, -1024), (400 / 255, -160)
    return {
        "plain": (ct, same),
        "padded": (np.where(outside, -3024, ct), same),
        "nan": (np.where(outside, np.nan, ct), same),
        "inside the liver": (ct[7:14, 40:70, 40:70], same),
        "masked": (ct * liver, same),
        "window": (ct.clip(-160, 240), same),
        "narrow window": (ct.clip(0, 200), same),
        "shifted": ((ct + 1024).astype("u2"), shifted),
        "shifted and padded": (np.where(outside, -2000, ct + 1024), shifted),
        "shifted and wrapped": (np.where(outside, -2000, ct + 1024).astype("u2"), shifted),
        "shifted liver": (ct[7:14, 40:70, 40:70] + 1024, shifted),
        "bytes": (window.astype("u1"), bytes_),
        "bytes as floats": (window, bytes_),
    }


@pytest.mark.parametrize("name", stored_in_many_ways())
def test_ct_is_recognised_however_it_is_stored(name):
    scan, expected = stored_in_many_ways()[name]
    assert nominal_hounsfield(scan) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [0.01, 90, 400, 1e4])
def test_other_scans_are_stretched_over_the_window(scale):
    scan = np.random.default_rng(0).gamma(1.5, scale, (31, 31, 31))
    expected = np.percentile(scan, [0.5, 99.5])
    scan[0, 0, :3] = 1e3 * scale, np.nan, np.inf
    gain, offset = nominal_hounsfield(scan)
    assert expected * gain + offset == pytest.approx([-160, 240], abs=2)
