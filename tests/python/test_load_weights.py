"""From a model file back to the PyTorch network that it came from."""

import copy
from pathlib import Path

import pytest
import torch
from network_support import make_version_1
from safetensors.torch import load_file, save_file
from torch import nn

from slicefill_train.ducts.network import WShapedNet
from slicefill_train.export import export, load_weights
from slicefill_train.paper_network import PaperUNet

MODELS = Path(__file__).parents[2] / "resources" / "models"


def test_the_w_shaped_net_gets_all_its_weights_back(tmp_path):
    trained, fresh = WShapedNet("compact"), WShapedNet("compact")
    for parameter in trained.parameters():
        nn.init.normal_(parameter)
    export(trained.parts(), tmp_path / "model", "ducts", 1)
    load_weights(fresh.parts(), tmp_path / "model")
    for own, theirs in zip(fresh.parameters(), trained.parameters(), strict=True):
        assert torch.equal(own, theirs.half().float())


def test_the_shipped_deep_paper_model_comes_out_as_it_went_in(tmp_path):
    network = PaperUNet()
    load_weights(network, MODELS / "deep-paper.safetensors")
    export(network, tmp_path / "again", "deep-paper", 1)
    shipped = load_file(MODELS / "deep-paper.safetensors")
    again = load_file(tmp_path / "again")
    assert len(again) == len(shipped)
    for name, tensor in shipped.items():
        assert torch.equal(again["main." + name.removeprefix("main.")], tensor)


def normalised(seed, after_relu):
    torch.manual_seed(seed)
    network = nn.Sequential(
        *(nn.Conv2d(3, 6, 3, bias=False), nn.BatchNorm2d(6), nn.ReLU()),
        *(nn.ConvTranspose2d(6, 5, 2, 2), nn.BatchNorm2d(5), nn.ReLU()),
        *(nn.Conv2d(5, 4, 1), nn.BatchNorm2d(4, affine=False), nn.ReLU()),
        nn.BatchNorm2d(4) if after_relu else nn.Identity(),
    )
    for name, tensor in network.state_dict().items():
        if tensor.dim() == 1:
            tensor.uniform_(0.5 if name.endswith("var") else -1, 2)
    return network


@pytest.mark.parametrize(("version", "training"), [(2, False), (2, True), (1, False)])
def test_a_network_with_batch_norms_behaves_as_before(version, training, tmp_path):
    trained, fresh = (normalised(seed, after_relu=version > 1) for seed in (1, 2))
    export(trained, tmp_path / "model", "test", 1)
    if version == 1:
        make_version_1(tmp_path / "model")
    load_weights(fresh, tmp_path / "model")
    batch = torch.randn(4, 3, 9, 9)
    expected = trained.train(training)(batch)
    assert (fresh.train(training)(batch) - expected).abs().max() < 3e-3 * expected.abs().max()


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (nn.Identity(), "another network, with 2 layers with weights, not 1"),
        (nn.Conv2d(4, 5, 3), "another network, which differs at _1"),
        (nn.Conv2d(4, 4, 3, stride=2), "another network, which differs at _1"),
        (nn.Conv2d(4, 4, 3, bias=False), "another network, which differs at _1"),
    ],
    ids=["fewer layers", "wider", "strided", "no bias"],
)
def test_the_file_of_another_network_changes_nothing(last, cause, tmp_path):
    export(nn.Sequential(nn.Conv2d(2, 4, 3), nn.Conv2d(4, 4, 3)), tmp_path / "model", "test", 1)
    network = nn.Sequential(nn.Conv2d(2, 4, 3), last)
    before = copy.deepcopy(network.state_dict())
    with pytest.raises(ValueError, match=cause):
        load_weights(network, tmp_path / "model")
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)


def test_files_that_are_not_its_model(tmp_path):
    network = nn.Sequential(nn.Conv2d(2, 4, 3))
    export({"other": network}, tmp_path / "named", "test", 1)
    (tmp_path / "cut").write_bytes((tmp_path / "named").read_bytes()[:-1])
    save_file(network.state_dict(), tmp_path / "state")
    save_file({}, tmp_path / "newer", {"slicefill_format": "3"})
    causes = {
        "named": "no graph named 'main'",
        "cut": "not a whole slicefill model",
        "state": "not a whole slicefill model",
        "newer": "needs a newer slicefill",
        "absent": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=f"model .*{name}: .*{cause}"):
            load_weights(network, tmp_path / name)
