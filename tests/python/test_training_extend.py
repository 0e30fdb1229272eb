"""`slicefill-train extend`, and that the library walks as the trainer does."""

import numpy as np
import SimpleITK as sitk
import torch
from safetensors.torch import load_file
from shapes import dice, ellipsoid, keep_slices

import slicefill
from slicefill.sampling import samples
from slicefill_train.__main__ import main
from slicefill_train.corpus import held_out
from slicefill_train.deep.examples import target_of
from slicefill_train.export import load_weights
from slicefill_train.extend.network import END, PLANES, STATE, Network
from slicefill_train.runs import shipped_model

BODY = ellipsoid((30, 40, 40), (14.5, 20, 20), (10, 7, 9)).astype(np.uint8)
SCAN = 100 * BODY + np.random.default_rng(0).normal(0, 25, BODY.shape)
SPACING = (2, 1, 1)


def test_the_library_walks_as_pytorch_does():
    network, labels = Network(), keep_slices(BODY, [10, 14, 19])
    load_weights(network, shipped_model("extend"))
    filled = slicefill.fill(labels, SCAN, spacing=SPACING, extend=True)
    found = samples(labels, SCAN, spacing=SPACING, method="deep", extend=True)
    steps = [sample for sample in found if sample.low == 19]
    assert [step.slice for step in steps] == list(range(20, 30))
    assert dice(steps[0].values[0, ..., END] < 0, target_of(BODY, steps[0])) > 0.9
    state = torch.zeros(1, STATE, *steps[0].values.shape[1:3])
    for step in steps[:3]:
        given = torch.from_numpy(step.values).permute(0, 3, 1, 2)
        state = network.step(given[:, :PLANES], given[:, PLANES:, :1, :1], state).detach()
        logits, inside = state[0, 0].numpy(), target_of(filled, step) > 0
        assert inside.any() and logits[inside].min() > logits[~inside].max() - 0.1


def test_training_resumes_and_changes_the_weights(tmp_path):
    (tmp_path / "corpus" / "a").mkdir(parents=True)
    for name, array in (("labels", BODY), ("image", SCAN)):
        sitk.WriteImage(sitk.GetImageFromArray(array), tmp_path / "corpus" / "a" / f"{name}.nii")
    model, weights = tmp_path / "extend.safetensors", []
    for steps in (2, 4):
        options = f"--from shipped --steps {steps} --pixels 2000 --extra 0 --rate 0.03".split()
        main(["extend", str(tmp_path / "corpus"), "--output", str(model), *options])
        assert torch.load(model.with_suffix(".checkpoint"))["step"] == steps
        weights.append(load_file(model))
    assert all(not torch.equal(weights[0][k], weights[1][k]) for k in weights[0] if "weights" in k)


def test_cases_are_held_out_within_each_source(tmp_path):
    folders = [
        tmp_path / source / case
        for source, cases in (("a", "123"), ("b", "1234"))
        for case in cases
    ]
    assert held_out(folders, 2) == [tmp_path / "a/2", tmp_path / "b/2", tmp_path / "b/4"]
    assert held_out(folders, 0) == []
