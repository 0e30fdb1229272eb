"""Fills on the stand-in GPU (tests/gpu/stand_in.c), with a network small enough for large scans."""

import ctypes as c
import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from denser_support import SPACING, abdomen, by_brightness, write_model
from shapes import blobs, dice, ellipsoid, keep_slices, two_discs

import slicefill
from slicefill_train.deep.network import Network
from slicefill_train.export import export
from slicefill_train.layers import Previous
from slicefill_train.paper_network import PaperUNet

BUILT = Path(os.environ.get("SLICEFILL_BUILD", "build")).resolve() / "lib"
STAND_IN = BUILT / "libgpu_stand_in.so"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="CUDA is used only on Linux")


class Card(c.Structure):
    """The start of stand_in_state."""

    _fields_ = (
        ("faults", c.c_bool * 6),
        ("memory_limit", c.c_size_t),
        ("last_good_batch", c.c_int),
        ("batches", c.c_int),
    )


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setenv("SLICEFILL_GPU_LIBRARY", str(STAND_IN))
    state = Card.in_dll(c.CDLL(str(STAND_IN)), "stand_in")
    yield state
    state.last_good_batch = 0


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its corrections are large enough that a misplaced tile or view changes the answer."""
    torch.manual_seed(0)
    network = Network([4, 4], [0])
    torch.nn.init.normal_(network.head.weight, std=0.5)
    path = tmp_path_factory.mktemp("models") / "small.safetensors"
    export(network, path, method="deep", features=1)
    return path


def in_new_context(work):
    """Each thread has its own, so no other test meets the stand-in."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def fill(labels, image=None, **options):
    return in_new_context(lambda: slicefill.fill(labels, image, return_report=True, **options))


def assert_like_the_cpus(labels, image=None, **options):
    found, report = fill(labels, image, device="cuda", **options)
    expected, cpu_report = fill(labels, image, device="cpu", **options)
    assert report.backend == "stand-in" != cpu_report.backend
    for value in np.unique(labels[labels > 0]):
        assert dice((found == value) & (labels == 0), (expected == value) & (labels == 0)) > 0.99
    return found


def wide_organ(slices, every):
    truth = ellipsoid((slices, 420, 420), (0, 210, 210), (4 * slices, 200, 195))
    return keep_slices(truth.astype(np.uint8), range(0, slices, every))


def test_devices_are_listed(card):
    cpu, gpu = in_new_context(slicefill.devices)
    assert (cpu.name, cpu.usable) == ("cpu", True)
    assert gpu == slicefill.Device("cuda", True, "a stand-in for a card")


def test_a_missing_gpu_is_an_error_only_when_asked_for(monkeypatch):
    monkeypatch.setenv("SLICEFILL_GPU_LIBRARY", "/no/such/library.so")
    with pytest.raises(slicefill.NoDeviceError, match="no usable GPU"):
        fill(two_discs(), device="cuda")
    with pytest.raises(ValueError, match="choose from auto, cpu, cuda"):
        fill(two_discs(), device="tpu")
    assert fill(two_discs())[0][2].any()


def test_touching_labels_with_an_image(card, model):
    truth, image = blobs(1)
    assert_like_the_cpus(keep_slices(truth, range(0, 13, 4)), image, model=model)


def test_a_label_drawn_across_two_axes(card, model):
    truth = ellipsoid((41, 41, 41), (20, 20, 20), (19, 16, 14)).astype(np.uint8)
    labels = keep_slices(truth, range(4, 41, 8)) | keep_slices(truth, range(8, 36, 8), axis=1)
    assert_like_the_cpus(labels, model=model)


def test_tiles_and_several_batches_in_one_long_gap(card, model):
    before = card.batches
    assert_like_the_cpus(wide_organ(9, 8), model=model)
    assert card.batches - before > 2  # the check takes one


def test_the_number_of_threads_changes_nothing(card, model):
    labels = wide_organ(5, 2)
    one, three = (fill(labels, model=model, device="cuda", threads=n)[0] for n in (1, 3))
    assert np.array_equal(one, three)


def test_the_cpu_finishes_what_a_dying_card_began(card, model):
    labels = wide_organ(7, 3)  # each gap is a batch

    def work():
        slicefill.devices()
        card.last_good_batch = card.batches + 1
        return slicefill.fill(labels, model=model, return_report=True)

    found, report = in_new_context(work)
    assert report.notes == [
        "the CPU did part of the work, because the GPU could not: the card fell off the bus"
    ]
    expected = fill(labels, model=model, device="cpu")[0]
    assert min(map(dice, found, expected)) > 0.999


def test_a_model_that_does_not_fit_is_blamed_and_not_the_card(card, tmp_path):
    export(torch.nn.Sequential(torch.nn.Conv2d(3, 1, 1)), tmp_path / "m", method="deep", features=1)
    with pytest.raises(ValueError, match="takes 3 channels"):
        fill(wide_organ(3, 2), model=tmp_path / "m", device="cuda")


@pytest.mark.parametrize("dies", [False, True])
def test_a_tree_is_the_cpus_across_batches_of_slices(card, tmp_path, dies):
    """The model segments the slice before each real one, so a lost lead-in leaves a break."""
    late = torch.nn.Sequential(Previous(), by_brightness())
    options = {"spacing": SPACING, "model": write_model(tmp_path / "m", segment_real=late)}
    scan, liver = (np.concatenate([part[10:11]] * 70) for part in abdomen())

    def work():
        slicefill.devices()
        card.last_good_batch = card.batches + 1 if dies else 0
        return slicefill.ducts(scan, liver, return_summary=True, **options)

    found, summary = in_new_context(work)
    assert summary.backend == "stand-in"
    assert any("fell off the bus" in note for note in summary.notes) == dies
    assert found[1:, 48, 48].all()
    assert np.array_equal(found, slicefill.ducts(scan, liver, device="cpu", **options))


@pytest.mark.parametrize("flat", [True, False])
def test_the_eager_rival_computes_the_same_network(flat, tmp_path):
    torch.manual_seed(0)
    network = Network([8, 8, 8], [1, 1]) if flat else PaperUNet(2, 4)
    for weights in network.parameters():
        weights.data = (0.2 * torch.randn_like(weights)).half().float()
    export(network, tmp_path / "m", method="any", features=1)
    eager = runpy.run_path(str(Path(__file__).parents[1] / "gpu" / "eager.py"))["Eager"]
    batch = torch.randn((2, 24, 8, 12) if flat else (2, 2, 4, 8, 12))
    found = eager(tmp_path / "m", flat, "cpu", torch.float)(batch)
    torch.testing.assert_close(found, network(batch), rtol=1e-3, atol=1e-3)
