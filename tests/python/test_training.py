"""The training command, from a corpus folder to a model that the library runs."""

import argparse
import copy
import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from safetensors.torch import load_file
from scipy import ndimage
from shapes import blobs, dice, keep_slices

import slicefill
from slicefill.sampling import features_version, samples
from slicefill_train import runs
from slicefill_train.__main__ import main
from slicefill_train.deep.network import FEATURES, Network
from slicefill_train.deep.pool import Batch, Ring
from slicefill_train.deep.training import Learner, Marking
from slicefill_train.export import export, load_weights
from slicefill_train.optimiser import Optimiser
from slicefill_train.paper_network import PaperUNet, Standardised

SMALL = "--pixels 2048 --extra 2 --processes 1"
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no card")),
]


def random_network(widths=(16, 16, 32, 32), blocks=(1, 1, 1)):
    torch.manual_seed(0)
    network = Network(widths, blocks)
    network.direct.weight.data *= 0.5
    for weights in network.parameters():
        weights.data += 0.06 * torch.randn_like(weights)
    return network


def without_specks(logits):
    inside = logits > 0
    for side in (True, False):
        regions, count = ndimage.label(inside == side, np.ones((3, 3)))
        strongest = ndimage.maximum(abs(logits), regions, range(count + 1))
        inside ^= (regions > 0) & ((np.bincount(regions.ravel()) <= 16) & (strongest <= 1.5))[
            regions
        ]
    return inside


def test_the_library_runs_deep_as_pytorch_does(tmp_path):
    network = random_network()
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
        # The library's threshold is one level between -2 and 0.
        inside = filled[sample.slice] > 0
        wrong = [
            np.mean(without_specks(logits - level)[top : top + 40, left : left + 40] != inside)
            for level in np.linspace(-2, 0, 101)
        ]
        assert min(wrong) < 0.005 and 0.1 < inside.mean() < 0.9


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
        small = f"{SMALL} --widths 16 16 16 16 --steps"
        command = ["-m", "slicefill_train.deep", corpus, "--output", model, *small.split(), steps]
        subprocess.run([sys.executable, *command], check=True)
        return load_file(model), torch.load(model.with_suffix(".checkpoint"))

    first, _ = train("3")
    second, checkpoint = train("5")
    assert checkpoint["optimiser"][1]["state"][0]["step"] == 5
    assert any(not torch.equal(first[name], second[name]) for name in first)
    truth, image = blobs(1)
    assert dice(slicefill.fill(keep_slices(truth, [0, 4, 8, 12]), image, model=model), truth) > 0.8


def train(*words):
    main([word for text in words for word in str(text).split()])


@pytest.mark.parametrize("device", DEVICES)
def test_fine_tuning_a_plain_folder_stays_near_the_shipped_model(corpus, device):
    (corpus / "clinic" / "source.json").unlink()
    model = corpus / "own.safetensors"
    brief = f"--from shipped --steps 5 --device {device}"
    train("deep", corpus / "clinic", "--output", model, SMALL, brief)
    truth, image = blobs(1)
    drawn = keep_slices(truth, [0, 4, 8, 12])
    shipped, smooth = slicefill.fill(drawn, image), slicefill.fill(drawn, method="smooth")
    own = slicefill.fill(drawn, image, model=model)
    assert (own != shipped).sum() < 0.2 * (smooth != shipped).sum()
    with pytest.raises(SystemExit, match=r"of a run with .*shipped.*remove it first"):
        train("deep", corpus / "clinic", "--output", model, SMALL)


def test_fine_tuning_deep_paper_stays_near_the_shipped_model(tmp_path):
    truth, _ = blobs(0, (9, 64, 64), 1)
    scan = np.where(truth, 60, -80).astype(np.int16)
    scan[:, :6] = -1000
    (tmp_path / "a").mkdir()
    sitk.WriteImage(sitk.GetImageFromArray(truth), tmp_path / "a" / "labels.nrrd")
    sitk.WriteImage(sitk.GetImageFromArray(scan), tmp_path / "a" / "image.mha")
    model = tmp_path / "own.safetensors"
    brief = "--from shipped --epochs 1 --steps 1 --patches 4 --threads 1"
    train("deep-paper", tmp_path, "--output", model, brief)
    shipped, own = PaperUNet(), PaperUNet()
    runs.start_from(argparse.Namespace(start="shipped", output=model), "deep-paper", shipped)
    load_weights(own, model)
    patch = torch.from_numpy(np.stack([scan + 1000.0, truth * 1000.0])[None, :, :8]).float()
    assert not torch.equal(own(patch), shipped(patch))
    assert dice((own(patch) > 0).numpy(), (shipped(patch) > 0).numpy()) > 0.9
    unfolded = Standardised(3, 8)
    unfolded.unfold(shipped)
    assert torch.allclose(unfolded(patch), shipped(patch), atol=1e-2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--from missing.safetensors", "no such model file"),
        ("--from {corpus}/clinic/source.json", "not a whole slicefill model"),
        ("--from shipped --widths 8 8 8 8", "cannot start from"),
        ("--from {corpus}/clinic/source.json --output {corpus}/clinic/source.json", "overwrite"),
        ("--teacher 16 16 16 16", "at least as wide"),
        ("--output {corpus}", "name the model file"),
        ("--output {corpus}/clinic/source.json/own.safetensors", "source.json"),
    ],
)
def test_a_wrong_option_is_named_before_any_training(corpus, words, message):
    with pytest.raises(SystemExit, match=message):
        train("deep", corpus, "--output", corpus / "own.safetensors", words.format(corpus=corpus))


def test_a_teacher_is_saved_as_a_model_too(corpus):
    sizes = "--widths 16 16 16 16 --teacher 16 32 32 32 --steps 2"
    train("deep", corpus, "--output", corpus / "own.safetensors", SMALL, sizes)
    truth, image = blobs(1)
    drawn = keep_slices(truth, [0, 4, 8, 12])
    assert dice(slicefill.fill(drawn, image, model=corpus / "own-teacher.safetensors"), truth) > 0.8


def test_a_grown_network_gives_the_same_answers():
    small, large = random_network(), Network((24, 16, 40, 48), (2, 1, 3))
    large.grow_from(small)
    features = torch.randn(2, FEATURES, 16, 24)
    assert torch.allclose(large(features), small(features), atol=1e-3)


def test_a_student_follows_its_teacher_where_the_truth_is_a_toss_up(tmp_path):
    torch.manual_seed(0)
    features = torch.zeros(2, FEATURES, 16, 16).bfloat16()
    marking = Marking(Batch(features, torch.full((2, 16, 16), 0.5)))
    for advice in (-3.0, 3.0):
        teacher = argparse.Namespace(logits=[torch.full((2, 16, 16), advice)])
        student = Learner(Network((8,) * 4, (1,) * 3), tmp_path, "cpu", 0.1, teacher)
        for _ in range(5):
            student.step([marking], dice=0)
        assert (student.logits[0] * advice > 1).all()


def test_a_ring_gives_its_latest_crops_in_all_eight_turns():
    torch.manual_seed(0)
    crops = torch.randn(5, 4, 4, FEATURES + 1).bfloat16()
    ring = Ring(4, 3, "cpu")
    for added, kept in ((crops[:2], crops[:2]), (crops[2:], crops[2:])):
        ring.add(added)
        features, targets = ring.draw(600)
        drawn = torch.cat([features.permute(0, 2, 3, 1), targets[..., None]], -1)
        expected = {
            np.rot90(side, turns).tobytes()
            for crop, turns in itertools.product(kept.float().numpy(), range(4))
            for side in (crop, crop[::-1])
        }
        assert {crop.tobytes() for crop in drawn.numpy()} == expected


def test_the_optimiser_is_pytorchs_muon_and_leaves_frozen_weights_alone():
    torch.manual_seed(0)
    sizes = ((24, 16), (16, 24), (24, 16), (16, 16))
    ours = torch.nn.Sequential(*(torch.nn.Linear(*size, bias=False) for size in sizes))
    ours[3].requires_grad_(False)
    theirs, start = copy.deepcopy(ours), copy.deepcopy(ours)
    optimiser = Optimiser(ours, 0.02, decay=0.5, clip=1e9)
    optimiser.set_rate(0.5)
    muon = torch.optim.Muon(theirs[:3].parameters(), 0.01, 0.5, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        for own, other in zip(ours[:3], theirs[:3], strict=True):
            other.weight.grad = torch.randn_like(other.weight)
            own.weight.grad = other.weight.grad.clone()
        optimiser.step()
        muon.step()
    for own, other, first in zip(ours, theirs, start, strict=True):
        assert (own.weight - other.weight).norm() <= 0.05 * (other.weight - first.weight).norm()


def test_a_timed_run_descends_to_zero_on_time_across_an_interruption(corpus, monkeypatch):
    clock = argparse.Namespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(runs, "time", clock)
    options = argparse.Namespace(minutes=10, corpus=corpus, output=corpus / "own.safetensors")
    rates = {}
    for last_step in (300, None):
        run, began = runs.Run(options, None, {}, {}, lambda: None), clock.now
        resumed = run.step
        clock.now += 20  # starting up
        for step in run:
            rates[step] = run.rate
            clock.now += 1
            if step == last_step:
                break
    assert 300 - runs.SAVE_EVERY <= resumed < 300
    assert resumed + clock.now - began == pytest.approx(600)
    assert rates[1] < 0.05 and rates[100] == 1 and 0 < rates[len(rates)] < 0.01


@pytest.mark.parametrize("content", [b"", b"not a checkpoint", b"PK\x03\x04 cut short"])
def test_a_damaged_checkpoint_is_named_and_kept(corpus, content):
    (corpus / "own.checkpoint").write_bytes(content)
    with pytest.raises(SystemExit, match=r"cannot resume from .*own\.checkpoint"):
        train("deep", corpus, "--output", corpus / "own.safetensors")
    assert (corpus / "own.checkpoint").read_bytes() == content


def test_a_checkpoint_of_other_cases_is_not_resumed(corpus):
    options = argparse.Namespace(minutes=None, corpus=corpus, output=corpus / "own.safetensors")
    assert list(runs.Run(options, 1, {}, {}, lambda: None)) == [1]
    (corpus / "clinic" / "source.json").write_text(json.dumps({"splits": {"train": ["a", "b"]}}))
    with pytest.raises(SystemExit, match="other cases"):
        runs.Run(options, 1, {}, {}, lambda: None)
