"""The training command, from a corpus folder to a model that the library runs."""

import json
import subprocess
import sys

import pytest
import SimpleITK as sitk
import torch
from safetensors.torch import load_file
from shapes import blobs, dice, keep_slices

import slicefill
from slicefill.sampling import features_version, samples
from slicefill_train.deep.network import FEATURES, Network
from slicefill_train.export import export


def test_the_library_runs_deep_as_pytorch_does(tmp_path):
    torch.manual_seed(0)
    network = Network((16, 16, 32, 32), (1, 1, 1))
    network.direct.weight.data *= 0.5
    for weights in network.parameters():
        weights.data += 0.06 * torch.randn_like(weights)
    export(network, tmp_path / "random.safetensors", "deep", features_version("deep"))
    truth, image = blobs(0, (5, 40, 40), 1)
    truth[:, 15:25, :] = truth[:, :, 15:25] = 1  # one cluster
    labels = keep_slices(truth, [0, 4])
    filled = slicefill.fill(labels, image, model=tmp_path / "random.safetensors")
    assert dice(filled[1:4], slicefill.fill(labels, method="smooth")[1:4]) < 0.99
    found = samples(labels, image, spacing=(1, 1, 1), method="deep")
    assert [sample.values.shape[-1] for sample in found] == [FEATURES] * 3
    for sample in found:
        logits = network(torch.from_numpy(sample.values).permute(0, 3, 1, 2))[0, 0].detach().numpy()
        top, left = (-int(corner) for corner in sample.origin)
        logits = logits[top : top + 40, left : left + 40]
        # The library's threshold is one level between -2 and 0.
        inside = filled[sample.slice] > 0
        assert logits[~inside].max() < min(logits[inside].min(), 0) + 0.1
        assert logits[inside].min() > -2.1


@pytest.fixture
def corpus(tmp_path):
    for name, array in zip(("labels", "image"), blobs(0, (20, 64, 64)), strict=True):
        (tmp_path / "clinic" / "a").mkdir(parents=True, exist_ok=True)
        sitk.WriteImage(sitk.GetImageFromArray(array), tmp_path / "clinic" / "a" / f"{name}.nii.gz")
    splits = {"train": ["a"], "validation": ["must-not-be-read"]}
    (tmp_path / "clinic" / "source.json").write_text(json.dumps({"splits": splits}))
    return tmp_path


def test_training_resumes_and_gives_a_model_that_fills(corpus):
    model = corpus / "run" / "own.safetensors"

    def train(steps):
        small = "--pixels 8192 --extra 2 --processes 1 --widths 16 16 16 16 --steps"
        command = ["-m", "slicefill_train.deep", corpus, "--output", model, *small.split(), steps]
        subprocess.run([sys.executable, *command], check=True)
        return load_file(model), torch.load(model.with_suffix(".checkpoint"))

    first, _ = train("3")
    second, checkpoint = train("5")
    assert checkpoint["optimiser"][1]["state"][0]["step"] == 5
    assert any(not torch.equal(first[name], second[name]) for name in first)
    truth, image = blobs(1)
    assert dice(slicefill.fill(keep_slices(truth, [0, 4, 8, 12]), image, model=model), truth) > 0.8
