"""Both presets of the W-shaped Net in the C runner, against PyTorch, with random weights."""

import numpy as np
import pytest
import torch
from network_support import assert_close, graphs, outputs, run, skip_if_absent, split
from torch import nn

from slicefill_train.ducts.network import PRESETS, WShapedNet
from slicefill_train.export import export

# The largest error allowed, as a share of the output's range, after some hundred layers.
DEEP_TOLERANCES = {"plain": 1e-4, "blas": 1e-4, "onednn": 1e-4, "onednn-bf16": 2e-2}
SLICES = {"compact": (3, 256, 288), "paper": (2, 32, 64)}  # the first are run in bands


@pytest.fixture(scope="module", params=PRESETS)
def exported(request, tmp_path_factory):
    """The model file, and each graph's input and PyTorch's answer."""
    torch.manual_seed(0)
    network = WShapedNet(request.param).eval().requires_grad_(False)
    for head in network.interpolator.modules():
        if isinstance(head, nn.Conv2d) and head.weight.std() < 0.1 / head.weight[0].numel() ** 0.5:
            head.weight *= 30  # or every pixel would have nearly the same kernel
    for parameter in network.parameters():
        if parameter.dim() == 1:
            parameter += 0.05 * torch.randn_like(parameter)
        parameter.copy_(parameter.half())
    path = tmp_path_factory.mktemp(request.param) / "model"
    export(network.parts(), path, "test", 1)
    count, *size = SLICES[request.param]
    cases = {}
    for name, part in network.parts().items():
        slices = torch.randn(count, graphs(path)[name]["channels"], *size)
        cases[name] = slices, part(slices).transpose(0, 1)
    yield path, cases
    path.unlink()


@pytest.mark.parametrize("backend", DEEP_TOLERANCES)
@pytest.mark.parametrize("graph", ["interpolate", "segment_real", "segment_generated"])
def test_slice_by_slice_it_matches_pytorch_on_the_whole_batch(exported, graph, backend):
    path, cases = exported
    slices, expected = cases[graph]
    result = run(skip_if_absent(backend), path, slices.split(1), graph)
    assert result.returncode == 0, result.stderr
    found = np.concatenate(list(outputs(result.stdout)), 1)
    assert_close(found, expected, DEEP_TOLERANCES[backend])


@pytest.mark.parametrize("exported", ["compact"], indirect=True)
def test_a_sequence_can_start_anywhere_from_the_one_slice_before(exported):
    path, cases = exported
    slices = cases["segment_real"][0].split(1)
    *_, whole = outputs(run("plain", path, slices, "segment_real").stdout)
    (resumed,) = outputs(run("plain", path, slices[-2:], "segment_real", "remember").stdout)
    (alone,) = outputs(run("plain", path, slices[-1:], "segment_real").stdout)
    assert np.array_equal(resumed, whole)
    assert np.abs(alone - whole).max() > 10 * DEEP_TOLERANCES["plain"] * np.ptp(whole)


def test_shared_weights_are_stored_once(tmp_path):
    network = WShapedNet("compact")
    export(network.parts(), tmp_path / "model", "test", 1)
    halves = len(split(tmp_path / "model")[1]) // 2
    assert halves == pytest.approx(sum(part.numel() for part in network.parameters()), rel=1e-3)
    assert all(part.training for part in network.modules())
