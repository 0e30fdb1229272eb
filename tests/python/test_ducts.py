"""Trees from thick slices, against PyTorch and SciPy, and on phantoms."""

import ctypes
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from denser_support import (
    DUCT,
    FAT,
    LIVER,
    SPACING,
    VESSEL,
    abdomen,
    ball,
    by_brightness,
    mix,
    texture,
    tuned,
    write_model,
)
from scipy import ndimage
from test_devices import STAND_IN, in_new_context
from torch import nn

import slicefill
from slicefill import _calls
from slicefill_train.ducts.network import WShapedNet
from slicefill_train.ducts.segmenter import CHANNELS, UNIT, VESSELS
from slicefill_train.layers import Previous

ALL_NEIGHBOURS = np.ones((3, 3, 3))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "ducts")


def run(model, scan, mask=None, **options):
    options = {"spacing": SPACING, "model": model, "return_summary": True} | options
    return slicefill.ducts(scan, mask, **options)


def dice(a, b):
    return 2 * np.sum((a > 0) & (b > 0)) / (np.sum(a > 0) + np.sum(b > 0))


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    """With a strong memory, and logits on both sides of zero."""
    torch.manual_seed(0)
    network = WShapedNet("compact").eval().requires_grad_(False)
    for memory in network.segmenter.memories:
        memory.from_state.weight *= 30
    last = network.segmenter.last
    logits = network.segmenter(torch.randn(1, CHANNELS, 64, 64))
    gain = 5000 / logits.std()  # so that next to nothing is faint enough for a bridge
    last.weight *= gain
    last.bias.copy_(gain * (last.bias - logits.mean((0, 2, 3))))
    return network, write_model(tmp_path_factory.mktemp("model") / "ducts", **network.parts())


@pytest.mark.parametrize("factor", [2, 4])
def test_the_tree_is_pytorchs_with_any_number_of_threads(untrained, factor):
    network, model = untrained
    scan, spacing = texture((5, 64, 96)).round(), (32, 3, 3)  # voxels too large to be specks
    options = {"target": "vessels", "factor": factor, "spacing": spacing}
    tree, _ = run(model, scan, np.ones_like(scan), threads=1, **options)
    assert np.array_equal(run(model, scan, np.ones_like(scan), threads=3, **options)[0], tree)

    denser = slicefill.upsample(scan, factor=factor, spacing=spacing, model=model)
    slices = torch.tensor((denser - np.median(scan)) / UNIT)
    at = np.arange(len(slices))
    below = ((at - 1) // factor * factor).clip(0)
    above = ((at // factor + 1) * factor).clip(0, at[-1])
    share = at % factor / factor
    onward = np.where(share > 0.5, -factor, factor)
    before, after = np.where(share > 0.5, [above, below], [below, above])
    seen = np.clip([before, at, after, before - onward, after + onward], 0, at[-1])
    position = np.where(share > 0, 4 * abs(share - 0.5), 0)
    constants = np.array([share > 0, position, 0 * at + np.log(32 / 3 / 6)], np.float32)
    planes = torch.tensor(constants)[..., None, None].expand(-1, *slices.shape)
    inputs = torch.cat([slices[torch.tensor(seen)], planes]).transpose(0, 1)
    forgetful = network.parts()["segment_generated"](inputs)[:, VESSELS].numpy()
    logits = forgetful.copy()
    logits[::factor] = network.parts()["segment_real"](inputs[::factor])[:, VESSELS]
    clear = np.abs(logits) > 0.03 * logits.std()
    assert np.array_equal(tree[clear] == 1, logits[clear] > 0)
    assert not np.array_equal(tree[clear] == 1, forgetful[clear] > 0) and 0.1 < tree.mean() < 0.9


def test_a_sequence_is_led_in_by_the_slice_before_the_mask(untrained):
    scan, options = (
        texture((6, 64, 64)),
        {"factor": 1, "spacing": (50, 50, 50), "target": "vessels"},
    )
    scan[:, ::2] = scan[:, :, ::2] = LIVER  # which fixes the median
    whole, _ = run(untrained[1], scan, np.ones_like(scan), **options)
    part, _ = run(untrained[1], scan, np.indices(scan.shape)[0] >= 3, **options)
    assert np.array_equal(part[3:], whole[3:]) and part.any() and not part[:3].any()


@pytest.mark.parametrize("factor", [1, 2, 4])
def test_the_vessel_of_a_phantom(plain, factor):
    scan, liver = abdomen()
    tree, summary = run(plain, scan, liver * 0.5, target="vessels", factor=factor)
    expected = np.zeros((20 * factor + 1, *scan.shape[1:]), np.uint8)
    expected[5 * factor + 1 : 15 * factor, 60:65, 58:63] = 1  # half of its contrast is enough
    assert tree.dtype == np.uint8 and np.array_equal(tree, expected)
    assert (summary.pieces, summary.tree_mm3) == (1, expected.sum() * 4 / factor)
    assert summary.liver_mm3 == liver.sum() * 4 and np.array_equal(summary.liver, liver)
    unusual = f"the liver has an unusual volume, {liver.sum() / 250:.0f} mL; check the mask"
    assert summary.notes == [unusual]
    assert "never on real ducts" in summary.validation


@pytest.mark.parametrize("pixel", [(0.2, 0.2), (1.6, 1.6), (0.4, 1)])
def test_odd_pixels_are_resampled_and_the_tree_stays_in_place(pixel):
    spacing, shape = (5, *pixel), (7, *(round(48 / mm) for mm in pixel))
    duct = np.broadcast_to(ball((1, *shape[1:]), (0, 30, 17), 4, spacing), shape)
    scan = np.where(duct, DUCT, LIVER)
    tree, summary = run(None, scan, scan, factor=1, spacing=spacing)
    assert dice(tree, duct) > 0.8 and not any("pixels" in note for note in summary.notes)
    moved = np.subtract(*map(ndimage.center_of_mass, (tree, duct))) * spacing
    assert np.abs(moved[1:]).max() < 0.3


def test_a_model_with_no_liver_finder_borrows_the_shipped_one(plain, tmp_path):
    """Models that were trained before there was one have only the other three graphs."""
    scan, liver = abdomen()
    old = write_model(tmp_path / "m", find_liver=None)
    assert run(old, scan, liver)[0][20, 47, 47] == 1
    found, shipped, own = (run(it, scan, factor=1)[1].liver for it in (old, None, plain))
    assert np.array_equal(found, shipped) and not np.array_equal(found, own)


@pytest.mark.parametrize("stored", ["as it is", "bytes", "0 to 1"])
def test_mr_is_refused_by_name_unless_the_model_is_ones_own(plain, stored):
    ct, liver = abdomen()
    noise = np.random.default_rng(0).normal(0, 12, (2, *ct.shape))
    signal = np.select([ct == DUCT, liver, ct == FAT], [1200, 260, 700], 0)
    scan = np.hypot(signal + noise[0], noise[1]).astype(np.float32)
    if stored != "as it is":
        scan = scan / scan.max() if stored == "0 to 1" else (255 * scan / scan.max()).astype("u1")
    for mask in (liver, None):
        with pytest.raises(ValueError, match="MR"):
            run(None, scan, mask)
    assert "seems to be MR" in str(run(plain, scan, liver)[1])


def test_contrast_is_judged_from_the_livers_median_in_any_unit(plain):
    scan, liver = abdomen()
    expected, _ = run(plain, scan, liver)
    assert expected[12:29, 46:50, 46:50].all() and not expected[16:25, 52:70, 40:70].any()
    windowed = ((scan.clip(-160, 240) + 160) * (255 / 400)).round().astype("u1")
    for stored in (np.where(scan > FAT, scan - 55, scan), scan + 1024, windowed):
        tree, summary = run(plain, stored, liver)
        assert np.array_equal(tree, expected)
    assert "0 to 255" in summary.notes[1]


@pytest.mark.parametrize("spacing", [(3.1, 0.9, 1.3), (0.7, 0.7, 2.3)])
def test_the_widened_mask_is_scipys_closing(tmp_path, spacing):
    everything = mix([[0] * CHANNELS] * 3, [9, 9, 9])
    model = write_model(tmp_path / "m", segment_real=everything)
    shape = tuple(round(50 / step) for step in spacing)
    mask = ball(shape, (10, 15, 8), 13, spacing) | ball(shape, (30, 28, 34), 15, spacing)

    def dilated(voxels, radius):
        return ndimage.distance_transform_edt(~voxels, spacing) <= radius

    widenings = {"vessels": (0, 0), "ducts": (tuned("DUCT_CLOSING"), tuned("DUCT_MARGIN"))}
    for target, (closing, margin) in widenings.items():
        closed = ~dilated(~dilated(np.pad(mask, 30), closing), closing)
        assert target == "vessels" or closed.sum() > 1.02 * mask.sum()
        tree, _ = run(
            model, np.full(shape, LIVER), mask, factor=1, spacing=spacing, axis=0, target=target
        )
        assert np.array_equal(tree, dilated(closed, margin)[30:-30, 30:-30, 30:-30])


@pytest.mark.parametrize("slices", [slice(None), slice(10, 11), slice(10, 12)])
def test_what_the_mask_leaves_out_for_ducts_is_searched(plain, slices):
    scan, liver = (volume[slices] for volume in abdomen())
    scan[:, 46:50, 46:72][scan[:, 46:50, 46:47].repeat(26, 2) == DUCT] = DUCT
    expected, _ = run(plain, scan, liver, spacing=(8, 1, 1))
    assert expected[:, 47, 47].any()
    assert np.array_equal(run(plain, scan, scan == LIVER, spacing=(8, 1, 1))[0], expected)


def test_a_faint_trace_joins_two_pieces_by_a_thread_and_a_clear_gap_does_not(plain):
    scan = np.full((9, 40, 60), LIVER, np.float32)
    faint = LIVER + 40 - 1  # two logits short
    for start in (4, 24, 44):
        scan[3:6, 18:22, start : start + 12] = VESSEL
    scan[2:7, 10:30, 16:24] = faint
    scan[4, 22:34, 50] = faint  # leads nowhere
    tree, summary = run(plain, scan, scan, factor=1, spacing=(2, 1, 1), target="vessels")
    assert summary.pieces == 2 and np.array_equal(tree == 1, scan == VESSEL)
    assert sorted(np.argwhere(tree == 4)[:, 2]) == list(range(16, 24))
    assert [it["code"] for it in summary.findings] == ["liver-doubtful", "bridge"]
    tree, summary = run(plain, scan, scan, factor=1, spacing=(2, 3, 3), target="vessels")
    assert summary.pieces == 3 and tree.max() == 1  # now too long


@pytest.mark.parametrize("seed", range(4))
def test_cheap_bridges_join_just_what_the_traces_do(plain, seed):
    odds = np.random.default_rng(seed).random((12, 30, 30))
    scan = np.select([odds < 0.02, odds < 0.1], [VESSEL, LIVER + 39.99], LIVER).astype(np.float32)
    tree, _ = run(plain, scan, scan, factor=1, spacing=(4, 4, 4), target="vessels")
    traces, pieces = (ndimage.label(x, ALL_NEIGHBOURS)[0] for x in (scan > LIVER, tree))
    assert (scan[tree > 0] > LIVER).all() and tree[scan == VESSEL].all()
    assert (tree > 0).sum() < (scan > LIVER).sum() and pieces.max() < (scan == VESSEL).sum() / 2
    # No bridge ends in the air, and only a long one is left unbuilt.
    assert set(pieces[scan == VESSEL]) == set(range(1, pieces.max() + 1))
    assert pieces.max() <= 1.1 * len(set(traces[scan == VESSEL]))


def test_specks_are_dropped_and_pieces_counted(plain):
    scan = np.where(np.random.default_rng(0).random((9, 40, 50)) < 0.06, VESSEL, LIVER)
    tree, summary = run(plain, scan, scan, factor=1, spacing=(5, 2, 2), target="vessels")
    pieces, _ = ndimage.label(scan == VESSEL, ALL_NEIGHBOURS)
    large = np.bincount(pieces.ravel())[1:] * 20 >= tuned("SPECK")
    assert np.array_equal(tree, np.append(False, large)[pieces])
    assert summary.pieces == large.sum() < len(large)


@pytest.mark.parametrize("density", [0, 0.03, 0.1, 0.3, 1])
def test_any_volumes_pieces_are_counted_as_scipy_does(density):
    voxels = (np.random.default_rng(1).random((12, 30, 33)) < density) * -0.25
    count = ctypes.c_int64()
    with _calls.kept_context(2) as context:
        arguments = ctypes.c_void_p(context), ctypes.byref(_calls.view(voxels.T))
        status = _calls.library().slicefill_count_pieces(*arguments, ctypes.byref(count), None)
    assert (status, count.value) == (0, ndimage.label(voxels, ALL_NEIGHBOURS)[1])


@pytest.mark.parametrize("zoom", [1, 3])
def test_the_liver_is_found_without_its_neighbours(plain, zoom):
    scan, liver = abdomen()
    scan[ball(scan.shape, (40, 55, 122), 20)] = LIVER  # a spleen,
    scan[10:11, 52:58, 85:105] = LIVER  # a bridge to it,
    scan[8:12, 54:57, 120:123] = DUCT  # and something dark in it
    scan, liver = (np.repeat(volume, zoom, 0) for volume in (scan, liver))
    tree, summary = run(plain, scan, spacing=(4 / zoom, 1, 1))
    assert dice(summary.liver, liver) > 0.93 and summary.liver[10 * zoom, 47, 47]
    assert tree[20 * zoom, 47, 47] and not tree[:, :, 104:].any()
    assert summary.liver_mm3 == pytest.approx(summary.liver.sum() * 4 / zoom)
    assert "unusual volume" in summary.notes[0]


def test_finding_no_liver_or_no_tree_is_said(plain):
    scan, liver = abdomen()
    with pytest.warns(slicefill.NoLiverWarning, match="no liver was found"):
        tree = slicefill.ducts(scan.clip(None, FAT), spacing=SPACING, model=plain)
    assert tree.shape == (41, 110, 150) and not tree.any()
    _, summary = run(plain, scan.clip(None, LIVER), liver, target="vessels")
    assert summary.pieces == 0 and "no vessels were found" in str(summary)
    with pytest.warns(UserWarning, match="no spacing"):
        slicefill.ducts(scan, liver, model=plain)


@pytest.mark.parametrize("axis", [1, 2])
def test_the_axis_changes_nothing(plain, axis):
    scan, liver = abdomen()
    for mask in (liver, None):
        expected, first = run(plain, scan, mask)
        turned = [None if a is None else np.moveaxis(a, 0, axis).copy() for a in (scan, mask)]
        tree, summary = run(plain, *turned, spacing=tuple(np.roll(SPACING, axis)))
        assert np.array_equal(np.moveaxis(tree, axis, 0), expected)
        assert np.array_equal(np.moveaxis(summary.liver, axis, 0), first.liver)


def test_a_liver_of_several_tiles(plain):
    scan = np.full((3, 40, 1400), LIVER, np.int16)
    scan[:, 18:22, np.arange(1400) % 13 > 9] = VESSEL
    tree, _ = run(plain, scan, spacing=(12, 2, 2), target="vessels")
    assert np.array_equal(tree, np.broadcast_to(scan[0] == VESSEL, tree.shape))


def test_images_with_a_cropped_mask_and_given_slices(plain):
    scan, liver = abdomen()
    image, mask = sitk.GetImageFromArray(scan), sitk.GetImageFromArray(liver.astype("u1"))
    image.SetSpacing(SPACING[::-1])
    image.SetOrigin((3, 4, 5))
    mask.CopyInformation(image)
    cropped = sitk.DICOMOrient(mask[15:100, 10:100, 1:], "SRA")
    denser = slicefill.upsample(image, model=plain)
    denser[70:76, 50:56, 21] = VESSEL
    tree, summary = slicefill.ducts(
        image, cropped, target="vessels", upsampled=denser, model=plain, return_summary=True
    )
    expected, _ = run(plain, scan, liver, target="vessels")
    expected[21, 50:56, 70:76] = 1
    assert np.array_equal(sitk.GetArrayFromImage(tree), expected)
    assert (tree.GetSpacing(), tree.GetOrigin()) == ((1, 1, 2), (3, 4, 5))
    assert summary.liver.GetSpacing() == image.GetSpacing()
    mask.SetOrigin((3.5, 4, 5))
    with pytest.raises(ValueError, match=r"the mask .* is not on the grid of the scan"):
        slicefill.ducts(image, mask, model=plain)


@pytest.mark.skipif(sys.platform != "linux", reason="CUDA is used only on Linux")
def test_the_stand_in_gpu_carries_a_sequence_from_batch_to_batch(tmp_path, monkeypatch):
    monkeypatch.setenv("SLICEFILL_GPU_LIBRARY", str(STAND_IN))
    model = write_model(tmp_path / "m", segment_real=nn.Sequential(by_brightness(), Previous()))
    scan = np.where(texture((140, 24, 40)) > 0, LIVER, DUCT)
    tree, summary = in_new_context(lambda: run(model, scan, scan, factor=4, device="cuda"))
    assert summary.backend == "stand-in" and tree[::4].any()
    assert np.array_equal(tree, run(model, scan, scan, factor=4, device="cpu")[0])


def test_progress_rises_and_can_cancel(untrained):
    scan, told = texture((24, 64, 64)), []
    run(untrained[1], scan, scan, progress=told.append, threads=2)
    assert told[0] == 0 and told[-1] == 1 and told == sorted(told)
    with pytest.raises(slicefill.Cancelled):
        run(untrained[1], scan, scan, progress=lambda done: done > 0.02, threads=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "nerves"}, "choose from ducts, vessels, both"),
        ({"spacing": (0.005, 0.0007, 0.0007)}, "from 0.1 to 50 mm"),
        ({"mask": np.zeros((2, 4, 4))}, "mask is empty"),
        ({"mask": np.full((2, 4, 4), np.nan)}, "mask is empty"),
        ({"mask": np.ones((3, 4, 4))}, "mask has the shape"),
        ({"upsampled": np.ones((2, 4, 4))}, "upsampled scan has the shape"),
    ],
)
def test_bad_input_is_refused(plain, arguments, message):
    with pytest.raises(ValueError, match=message):
        run(plain, texture((2, 4, 4)), **arguments)
