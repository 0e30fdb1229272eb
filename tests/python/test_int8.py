"""What the back end of 8-bit integers promises, beyond agreeing with PyTorch."""

import numpy as np
import pytest
import torch
from network_support import assert_close, outputs, randomise, run, skip_if_absent
from test_network import ResidualUNet, VolumeUNet
from torch import nn

from slicefill_train.export import export

INSTRUCTION_SETS = ["ALL", "AVX2_VNNI", "AVX2"]


@pytest.fixture
def answer(tmp_path, monkeypatch):
    def run_with(instructions, network, values):
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", instructions)
        export(network, tmp_path / "model", "test", 1)
        (found,) = outputs(run(skip_if_absent("int8"), tmp_path / "model", [values]).stdout)
        return found

    return run_with


@pytest.mark.parametrize(
    ("network", "shape"), [(ResidualUNet, (16, 38, 46)), (VolumeUNet, (2, 6, 10, 14))]
)
def test_every_instruction_set_gives_the_same_bits(answer, network, shape):
    network, values = randomise(network()), torch.randn(1, *shape)
    first, *others = (answer(each, network, values) for each in INSTRUCTION_SETS)
    assert first.std() > 0 and all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("instructions", INSTRUCTION_SETS)
@pytest.mark.parametrize("channels", [1, 6, 24, 96])
def test_the_largest_products_do_not_overflow(answer, instructions, channels):
    """Equal weights of either sign, on an input that is at its highest everywhere."""
    layer = nn.Conv2d(channels, 2, 3, padding=1, bias=False)
    layer.weight.data[0], layer.weight.data[1] = 1, -1
    values = torch.ones(1, channels, 7, 9)
    found = answer(instructions, nn.Sequential(layer), values)
    assert_close(found, layer(values).transpose(0, 1), 0.02)


@pytest.mark.parametrize("size", [0, 1e-12, 1e-3, 1e4, 1e12])
def test_inputs_of_any_size_need_no_calibration(answer, size):
    layer = randomise(nn.Conv2d(8, 20, 3, padding=1, bias=False))
    values = size * torch.randn(1, 8, 11, 13)
    expected = layer(values).transpose(0, 1).detach().numpy()
    found = answer("ALL", nn.Sequential(layer), values)
    assert np.abs(found - expected).max() <= 0.03 * np.ptp(expected)


@pytest.mark.parametrize("instructions", INSTRUCTION_SETS)
@pytest.mark.parametrize(
    ("taken", "kernel", "stride", "padding"),
    [(5, 3, 1, 1), (32, (1, 3, 3), 1, (0, 1, 1)), (19, (1, 5, 2), (2, 1, 3), (0, 1, 3))],
)
def test_each_tap_reads_its_own_value(answer, instructions, taken, kernel, stride, padding):
    """With one weight to a channel and whole numbers from 0 to 254, nothing is rounded."""
    torch.manual_seed(0)
    layer = nn.Conv3d(taken, 150, kernel, stride, padding, bias=False).requires_grad_(False)
    rows = layer.weight.zero_().flatten(1)
    rows[torch.arange(len(rows)), torch.randint(rows.shape[1], [len(rows)])] = 1
    values = torch.randint(255, (1, taken, 3, 11, 17)).float()
    assert_close(answer(instructions, nn.Sequential(layer), values), layer(values)[0], 1e-5)
