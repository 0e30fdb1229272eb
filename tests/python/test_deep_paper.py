"""The contour paper's method: its patches, its checks on the image, its model and its training."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import torch

import slicefill
from slicefill.sampling import samples
from slicefill_train import paper
from slicefill_train.corpus import Case, case_folders, describe_sources, read_case
from slicefill_train.export import export
from slicefill_train.paper_network import Standardised
from slicefill_train.paper_patches import cut_patches

METHOD = "deep-paper"
CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
RANDOM = np.random.default_rng(0)


def boxes_on(slices, *boxes):
    labels = np.zeros((max(slices) + 1, 100, 200), np.uint8)
    for rows, columns in boxes or [np.s_[40:60, 50:94]]:
        labels[slices, rows, columns] = 1
    return labels


def patches(labels, image=None):
    """By default each slice's value in a patch is its own number."""
    if image is None:
        image = (np.indices(labels.shape)[0] - 1000).astype(np.int16)
    drawn = np.flatnonzero(labels.any(axis=(1, 2))).tolist()
    return samples(labels, image, spacing=(1, 1, 1), method=METHOD, slices=drawn)


@pytest.mark.parametrize(
    ("drawn", "planes"),
    [
        ([0, 4], ["01122334"]),
        ([0, 3], ["01112223"]),
        ([0, 2, 4], ["01111112", "23333334"]),
        ([0, 2], ["00111122"]),
        ([0, 5], ["01133445", "01122445"]),
        ([0, 6], ["01133556", "01122446"]),
        ([0, 8], ["01144778", "01122558", "01133668"]),
    ],
)
def test_slices_are_duplicated_as_in_the_paper(drawn, planes):
    found = [patch.values[:, 64, 64] for patch in patches(boxes_on(drawn))]
    assert sorted("".join(f"{x:.0f}" for x in centre[:, 0]) for centre in found) == sorted(planes)
    for centre in found:
        assert centre[:, 1] == pytest.approx(1000 * np.isin(centre[:, 0].round(), drawn))


def test_the_crop_is_a_square_with_a_margin_of_ten_pixels():
    (patch,) = patches(boxes_on([0, 4]))
    assert patch.values.shape == (8, 128, 128, 2)
    assert (patch.origin, patch.step) == ((18, 40), (0.5, 0.5))
    expected = np.zeros((128, 128), bool)
    expected[44:84, 20:108] = True
    assert np.array_equal(patch.values[0, ..., 1] > 500, expected)


def test_a_thin_line_survives_in_a_crop_that_shrinks():
    labels = np.zeros((5, 600, 600), np.uint8)
    labels[::4, 300, 10:590] = 1
    (patch,) = patches(labels)
    length_and_area = patch.values[0, ..., 1].sum() / 1000 * np.prod(patch.step)
    assert length_and_area == pytest.approx(580, rel=0.05)


def test_left_and_right_parts_get_a_crop_each():
    labels = boxes_on([0, 4], np.s_[40:60, 20:40], np.s_[30:74, 150:170])
    assert [patch.origin for patch in patches(labels)] == [(30, 10), (20, 128)]


def test_a_contour_that_has_only_moved_keeps_one_crop():
    labels = boxes_on([0, 4])
    labels[4] = np.roll(labels[4], 60, axis=1)
    assert len(patches(labels)) == 1


@pytest.mark.parametrize(
    ("hounsfield", "value"), [(0, 1000), (-1024, 0), (300, 1300), (9000, 4191), (np.nan, 0)]
)
def test_water_is_1000_on_a_scale_from_0_to_4191(hounsfield, value):
    labels = boxes_on([0, 4])
    image = np.full(labels.shape, hounsfield, np.float32)
    image[..., 150:] = -1000
    (patch,) = patches(labels, image)
    assert np.allclose(patch.values[..., 0], value)


def is_accepted(image):
    labels = np.zeros(image.shape, np.uint8)
    labels[[0, 2], 4:9, 4:9] = 1
    try:
        return len(patches(labels, image)) == 1
    except ValueError as refusal:
        assert "Hounsfield units" in str(refusal)
        return False


def noise(mean, deviation):
    return RANDOM.normal(mean, deviation, (8, 40, 40))


def test_no_image_is_refused():
    with pytest.raises(ValueError, match="needs a CT image in Hounsfield units, but no image"):
        slicefill.fill(boxes_on([0, 4]), method=METHOD)


IMAGES = {
    "a crop of lung": (noise(-850, 60), True),
    "a crop of liver": (noise(110, 20).astype(np.int16), True),
    "a crop of brain": (noise(32, 7), True),
    "a crop of water": (noise(0, 3).astype(np.int16), True),
    "8-bit CT": (noise(110, 20).astype(np.uint8), False),
    "CT as stored, with water at 1024": (noise(1060, 40).astype(np.int16), False),
    "MR": (np.abs(noise(300, 200)).astype(np.int16), False),
    "MR on a blank background": (np.where(noise(0, 1) > 1, 400, 0).astype(np.int16), False),
    "a standardised image": (noise(0, 1), False),
    "not numbers": (noise(np.nan, 1), False),
}


@pytest.mark.parametrize("name", IMAGES)
def test_only_hounsfield_units_are_accepted(name):
    image, expected = IMAGES[name]
    assert is_accepted(image) == expected


@pytest.mark.skipif(not CORPUS.exists(), reason="there is no corpus beside the repository")
def test_real_scans_are_told_apart():
    sources = describe_sources(CORPUS)
    for source, folder in {f.parent.name: f for f in case_folders(CORPUS, "validation")}.items():
        if (folder / "image.nii.gz").exists():
            image = read_case(folder).image
            assert is_accepted(image) == (sources[source]["intensity"] == "HU"), source


def bulging_tube(slices, centre=48):
    """A bright tube that is wide where a shape-based fill would leave it narrow."""
    z, y, x = np.indices((slices, 96, 96))
    truth = np.hypot(y - 48, x - centre) < 14 + 5 * np.sin(np.pi * z / (slices - 1))
    return truth, RANDOM.normal(np.where(truth, 40, -800), 15).astype(np.int16)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


@pytest.mark.parametrize("hidden", [1, 2, 3, 5])
def test_the_shipped_model_follows_the_image_on_every_hidden_slice(hidden):
    truth, image = bulging_tube(hidden + 2, centre=40)
    drawn = truth.astype(np.uint8)
    drawn[1:-1] = 0
    ours, plain = (
        slicefill.fill(drawn, image, method=name, slices=[0, hidden + 1], axis=0) > 0
        for name in (METHOD, "sbi")
    )
    for z in range(1, hidden + 1):
        assert dice(ours[z], truth[z]) > dice(plain[z], truth[z]) + 0.05


def test_scores_return_to_the_voxels_that_they_came_from(tmp_path):
    """With a network that only thresholds the image, the fill must be that threshold."""
    threshold = torch.nn.Sequential(torch.nn.Conv3d(2, 1, 1))
    threshold[0].weight.data = torch.tensor([1.0, 0.0]).view(1, 2, 1, 1, 1)
    threshold[0].bias.data.fill_(-500)
    export(threshold, tmp_path / "model", METHOD, 1)
    truth = boxes_on(list(range(9)), np.s_[0:20, 0:30], np.s_[5:30, 36:60])
    for z in range(1, 8):
        truth[z, 20 : 20 + z, :30] = 1
    drawn = truth.copy()
    drawn[1:-1] = 0
    image = (truth.astype(np.int16) - 1) * 1000
    filled = slicefill.fill(
        drawn, image, method=METHOD, slices=[0, 8], axis=0, model=tmp_path / "model"
    )
    assert np.array_equal(filled, truth)


def test_a_model_with_another_output_is_refused(tmp_path):
    export(torch.nn.Sequential(torch.nn.Conv3d(2, 1, 3)), tmp_path / "model", METHOD, 1)
    labels = boxes_on([0, 4])
    with pytest.raises(Exception, match="one value for each voxel"):
        slicefill.fill(labels, labels - 1000.0, method=METHOD, axis=0, model=tmp_path / "model")


def test_training_targets_line_up_with_the_image():
    truth, image = bulging_tube(7)
    for patch in cut_patches(Case("tube", image, [], (1, 1, 1)), truth, np.array([0, 6])):
        assert dice(patch[..., 0] > 620, patch[..., 2] > 500) > 0.99
        assert np.array_equal(patch[[0, 7], ..., 1], patch[[0, 7], ..., 2])
        assert not patch[1:7, ..., 1].any()


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_folding_the_input_scale_changes_no_result(depth):
    model, inputs = Standardised(depth, 4), 2000 * torch.rand(1, 2, 8, 16, 16)
    assert torch.allclose(model.folded()(inputs), model(inputs), atol=1e-4)


def test_training_resumes_and_writes_a_model_that_the_library_runs(tmp_path, capsys):
    truth, image = bulging_tube(9)
    (tmp_path / "tubes" / "a").mkdir(parents=True)
    for name, array in {"image": image, "labels": truth.astype(np.uint8)}.items():
        sitk.WriteImage(sitk.GetImageFromArray(array), tmp_path / f"tubes/a/{name}.nii.gz")
    description = {"intensity": "HU", "splits": {"train": ["a"], "validation": ["never read"]}}
    (tmp_path / "tubes" / "source.json").write_text(json.dumps(description))
    model = tmp_path / "tiny.safetensors"
    common = f"{tmp_path} --output {model} --depth 1 --steps 1 --patches 4 --threads 1".split()

    paper.main([*common, "--width", "4", "--epochs", "1"])
    paper.main([*common, "--width", "4", "--epochs", "2"])
    epochs = [line[:7] for line in capsys.readouterr().out.splitlines() if "loss" in line]
    assert epochs == ["epoch 1", "epoch 2"]
    with pytest.raises(SystemExit, match="remove it first"):
        paper.main([*common, "--width", "2"])
    drawn = truth.astype(np.uint8)
    drawn[1:4] = 0
    _, report = slicefill.fill(drawn, image, method=METHOD, model=model, return_report=True)
    assert METHOD in str(report)
