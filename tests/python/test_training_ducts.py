"""Training the W-shaped Net: its examples, its loss and its command."""

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from scipy import ndimage

import slicefill
from slicefill_train.__main__ import main
from slicefill_train.corpus import Case
from slicefill_train.ducts import (
    examples,
    interpolator,
    loss,
    painting,
    segmenter,
    trees,
)
from slicefill_train.ducts.liver_command import allowed_by
from slicefill_train.ducts.liver_network import LiverFinder
from slicefill_train.ducts.network import WShapedNet
from slicefill_train.ducts.scans import Names, gather
from slicefill_train.export import load_weights
from slicefill_train.layers import LocalSeparable

NAMES = Names(liver=["1"], tumours=[], ducts=["2"], vessels=[])


@pytest.fixture(autouse=True)
def small_crops(monkeypatch):
    monkeypatch.setattr(examples, "SIDE", 32)


def abdomen(ducts=False):
    """A round liver in fat and air, with a bright vessel and perhaps a labelled duct."""
    z, y, x = np.mgrid[-20:20, -32:32, -32:32]
    labels = (z**2 * 2 + y**2 + x**2 < 26**2).astype(np.uint8)
    vessel, duct = (((y - at) ** 2 + x**2 < 9) & (labels > 0) for at in (8, -8))
    image = np.where(y**2 + x**2 < 31**2, -100, -1000) + 200 * labels + 60 * vessel
    image = image + np.random.default_rng(0).normal(0, 8, z.shape) - 90 * duct * ducts
    labels[duct & ducts] = 2
    return Case("clinic", image.astype(np.int16), [labels], (1.0, 1.0, 1.0)), vessel, duct


def test_the_local_convolution_is_a_sum_over_each_pixels_window():
    torch.manual_seed(0)
    images, kernels, level = (torch.randn(1, n, 6, 7).double() for n in (2, 12, 1))
    found = LocalSeparable(3)(images, kernels, level)[0, 0]
    learning = LocalSeparable(3)(images, kernels.clone().requires_grad_(), level)[0, 0]
    assert torch.allclose(found, learning)
    padded = np.pad(images[0], [(0, 0), (1, 1), (1, 1)], "edge")
    for y, x in np.ndindex(6, 7):
        taps, windows = (
            kernels[0, :, y, x].numpy().reshape(2, 2, 3),
            padded[:, y : y + 3, x : x + 3],
        )
        centred = windows - level[0, 0, y, x].item()
        assert found[y, x] == pytest.approx(np.einsum("ci,cij,cj", taps[:, 0], centred, taps[:, 1]))


def test_a_ball_has_its_volume_on_an_uneven_grid():
    spacing = np.array([1.25, 0.7, 0.7])
    shares = trees.occupancy(np.array([[12.3, 11.1, 9.9, 6]]), torch.zeros(20, 32, 32), spacing)
    assert shares.sum() * spacing.prod() == pytest.approx(4 / 3 * np.pi * 6**3, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_is_one_piece_that_reaches_its_tissue(seed):
    random = np.random.default_rng(seed)
    tissue = random.uniform(15, 85, (2000, 3))
    points = trees.grow(random, tissue, np.array([50, 50, 15]), (5, 1.2), 0.15)
    tree = trees.occupancy(points, torch.zeros(100, 100, 100), np.ones(3)).numpy() > 0.5
    assert ndimage.label(tree, np.ones((3, 3, 3)))[1] == 1
    assert np.median(ndimage.distance_transform_edt(~tree)[tuple(tissue.astype(int).T)]) < 12


def test_a_livers_own_vessel_is_not_taught_as_background():
    case, vessel, _ = abdomen()
    (liver,) = gather([case], NAMES, "cpu").livers
    assert liver.vessels[vessel].mean() > 0.9
    assert not liver.vessels[~ndimage.binary_dilation(vessel, iterations=3)].any()


def test_painted_ducts_are_dark_and_labelled_ones_are_left_alone():
    random = np.random.default_rng(0)
    (plain,) = gather([abdomen()[0]], NAMES, "cpu").livers
    volumes = torch.stack([painting.paint(random, plain, []).volume for _ in range(4)], 1)
    image, ducts = volumes[painting.IMAGE], volumes[painting.ANSWERS][segmenter.DUCTS] > 0.9
    assert image[ducts].median() < -20

    case, _, duct = abdomen(ducts=True)
    scene = painting.paint(random, gather([case], NAMES, "cpu").livers[0], [])
    assert np.array_equal(scene.volume[painting.IMAGE] + scene.median, case.image.clip(-1024))
    assert np.array_equal(scene.volume[painting.ANSWERS][segmenter.DUCTS], duct)


def test_a_part_of_a_liver_keeps_its_points_on_their_voxels():
    (liver,) = gather([abdomen()[0]], NAMES, "cpu").livers
    part = liver.part(np.array([30, 20, 60]), np.array([16, 24, 24]))
    held = part.holds(part.points)
    assert part.image.shape == (16, 24, 24) and 0 < held.mean() < 0.5
    values = (it.image[tuple(it.points[held].astype(int).T)] for it in (liver, part))
    assert torch.equal(*values)


def test_training_sees_a_pair_as_the_library_sees_successive_slices():
    torch.manual_seed(0)
    network = WShapedNet("compact").eval()
    stock = gather([abdomen()[0]], NAMES, "cpu")
    batch = examples.Examples(stock, np.random.default_rng(0), scenes=1).take(1, 1)
    with torch.no_grad():
        found = loss.segment(network, batch, batch.hidden)[:, -1]
        planes = torch.cat([batch.inputs[-1, :4], batch.hidden[-1], batch.outermost[-1]])
        planes = (planes * interpolator.UNIT + interpolator.CENTRE - batch.median[-1]) / 100
        planes = torch.cat([planes, 0 * planes[:1], 0 * planes[:1] + 1, batch.inputs[-1, 4:]])
        pair = planes[torch.tensor([[2, 0, 1, 5, 3, 7, 7, 10], [0, 1, 3, 2, 6, 7, 7, 10]])]
        real = network.parts()["segment_real"](pair)
        made = network.parts()["segment_generated"](planes[None, [0, 4, 1, 2, 3, 8, 9, 10]])
    assert torch.allclose(found, torch.cat([real, made]), atol=1e-4)


def test_ssim_is_that_of_each_window():
    first, second = np.random.default_rng(0).random((2, 7, 7))
    (a, b), covariance = (first.mean(), second.mean()), np.cov(first.flat, second.flat, ddof=0)
    expected = (2 * a * b + 1e-4) * (2 * covariance[0, 1] + 9e-4)
    expected /= (a * a + b * b + 1e-4) * (covariance.trace() + 9e-4)
    found = loss.ssim(*(torch.from_numpy(x)[None, None] for x in (first, second)))
    assert found == pytest.approx(expected)


@pytest.fixture
def train(tmp_path):
    case = abdomen(ducts=True)[0]
    (tmp_path / "cases" / "a").mkdir(parents=True)
    for name, array in (("image", case.image), ("labels", case.layers[0])):
        sitk.WriteImage(sitk.GetImageFromArray(array), tmp_path / "cases" / "a" / f"{name}.nii.gz")

    def run(name, *options, command="ducts"):
        model = tmp_path / f"{name}.safetensors"
        main([command, str(tmp_path / "cases"), "--output", str(model), *map(str, options)])
        return model

    return run


def weights_of(model):
    network = WShapedNet("compact")
    load_weights(network.parts(), model)
    return [torch.nn.utils.parameters_to_vector(part.parameters()) for part in network.children()]


def test_two_stages_each_change_their_own_part(train):
    first = train("first", "--steps", 2, "--only", "interpolator")
    before = weights_of(first)
    train("first", "--steps", 3, "--only", "interpolator")
    assert list(map(torch.equal, before, weights_of(first))) == [False, True]
    second = train("second", "--steps", 2, "--only", "segmenter", "--from", first, "--ducts", 2)
    assert list(map(torch.equal, weights_of(first), weights_of(second))) == [True, False]


def test_an_ablated_model_runs_in_the_library(train):
    model = train("own", "--steps", 2, "--liver", 1, "--no-lstm", "--no-ssim")
    image = abdomen()[0].image[:39]
    denser = slicefill.upsample(image[::2], spacing=(2, 1, 1), model=model)
    assert np.abs(denser - image).mean() < 15
    mask = image[::2] > 0
    assert (
        slicefill.ducts(image[::2], spacing=(2, 1, 1), mask=mask, model=model).shape == image.shape
    )


def test_a_border_allows_the_columns_before_it_between_its_slices():
    allowed = allowed_by({"1": [[0, 2], [4, 6]], "3": [[0, 4]]}, (5, 5, 8))
    assert allowed.sum(2).tolist() == [[0] * 5, [2, 3, 4, 5, 6], [3, 4, 4, 5, 5], [4] * 5, [0] * 5]


def test_a_liver_finder_is_trained_into_a_copy_of_its_base(train, tmp_path):
    base = train("base", "--steps", 1, "--liver", 1)
    options = "--liver", 1, "--base", base, "--unlabelled", tmp_path / "cases/a/image.nii.gz"
    found = []
    for steps in (1, 3):
        model = train("own", "--steps", steps, *options, command="liver")
        load_weights({LiverFinder.GRAPH: (network := LiverFinder())}, model)
        found.append(torch.nn.utils.parameters_to_vector(network.parameters()))
    assert not torch.equal(*found) and all(map(torch.equal, weights_of(base), weights_of(model)))
    image = abdomen()[0].image[::2]
    _, summary = slicefill.ducts(image, spacing=(2, 1, 1), model=model, return_summary=True)
    assert not summary.report["liver"]["given"]
    tuned = train("tuned", "--steps", 1, "--liver", 1, "--from", model)
    load_weights({LiverFinder.GRAPH: network}, tuned)
    assert torch.equal(found[1], torch.nn.utils.parameters_to_vector(network.parameters()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--liver 7", "no scan has a label that --liver"),
        ("--liver 1 --ducts 9", "no scan has a label that --ducts names"),
        ("--liver 1 --only segmenter", "needs --from"),
    ],
)
def test_a_run_that_would_learn_something_else_is_refused(train, options, message):
    with pytest.raises(SystemExit, match=message):
        train("own", "--steps", 1, *options.split())


def test_a_run_does_not_resume_with_other_labels(train):
    train("own", "--steps", 1, "--ducts", 2)
    with pytest.raises(SystemExit, match="cannot resume"):
        train("own", "--steps", 2, "--ducts", 1)
