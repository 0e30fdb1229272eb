"""What a tree's report says of obstructions and branches, on tubes whose answers are known."""

import sys

import numpy as np
import pytest
from denser_support import DUCT, FAT, LIVER, abdomen, by_brightness, mix, write_model
from program_support import ROOT
from scipy import ndimage
from torch import nn

import slicefill

sys.path.append(str(ROOT / "tests/benchmarks"))
from obstructed_ducts import Duct, paint

OPEN, STONE, INTERRUPTION, BRIDGE, VEINS = range(1, 6)
SHAPE, SPACING = (40, 64, 80), (1.5, 1, 1)


def tube(start, end, diameter):
    """With round ends. Places are in mm."""
    places = np.moveaxis(np.indices(SHAPE), 0, -1) * SPACING - start
    way = np.subtract(end, start)
    along = (places @ way / (way @ way)).clip(0, 1)
    return np.linalg.norm(places - along[..., None] * way, axis=-1) <= diameter / 2


def scan_of(lumen, value=DUCT):
    return np.where(lumen, value, LIVER) + np.random.default_rng(0).normal(0, 4, SHAPE)


def run(model, scan, mask=None, **options):
    options = {"spacing": SPACING, "factor": 1, "axis": 0} | options
    mask = np.ones_like(scan) if mask is None else mask
    return slicefill.ducts(scan, mask, model=model, return_summary=True, **options)


def found(summary, *codes):
    return [it for it in summary.findings if it["code"] in codes]


def pieces(mask):
    return ndimage.label(mask, np.ones((3, 3, 3)))[1]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "ducts")


@pytest.fixture(scope="module")
def careless(tmp_path_factory):
    """It closes gaps of up to 8 pixels along a row, as a network does that expects whole ducts."""
    spread = nn.Conv2d(3, 3, (1, 9), padding=(0, 4)).requires_grad_(False)
    spread.weight.copy_(spread.weight.new_ones(3).diag()[..., None, None])
    spread.bias.fill_(-4)
    segmenter = nn.Sequential(by_brightness(), nn.ReLU(), spread)
    return write_model(tmp_path_factory.mktemp("model") / "ducts", segment_real=segmenter)


@pytest.mark.parametrize(
    ("value", "label", "code"), [(LIVER, 3, "interruption"), (300, 2, "stone")]
)
def test_the_real_slices_overrule_a_network_that_draws_an_obstruction_open(
    careless, value, label, code
):
    lumen = tube((30, 32, 12), (30, 32, 68), 8)
    tree, summary = run(careless, scan := scan_of(lumen))
    assert tree.max() == OPEN and not found(summary, "stone", "interruption", "bridge")

    scan[..., 38:43][lumen[..., 38:43]] = value
    tree, summary = run(careless, scan)
    (finding,) = found(summary, "stone", "interruption", "bridge")
    assert not (tree[..., 39:42] == OPEN).any() and tree[20, 32, 40] == label == finding["label"]
    assert (pieces(tree == OPEN), pieces(tree), summary.pieces) == (2, 1, 1)
    assert finding["code"] == code and np.allclose(finding["at"], (20, 32, 40), atol=1)
    assert finding["slice"] == finding["at"][0] and 3.5 < finding["length_mm"] < 9.5
    assert finding["diameter_mm"] == pytest.approx(8, abs=1)
    assert f"{finding['length_mm']:.1f} mm" in finding["size"] and finding["what"] in str(summary)
    volumes = {it["value"]: it["mm3"] for it in summary.labels}
    assert volumes == {it: (tree == it).sum() * 1.5 for it in range(1, 5)}


@pytest.mark.parametrize("way", [(1, 0, 0), (0, 1, 0), (0.6, 0.48, 0.64)])
def test_a_gap_that_leaves_no_trace_is_an_interruption_in_one_piece(plain, way):
    middle, way = np.array([30, 32, 40]), np.array(way)
    lumen = tube(middle - 24 * way, middle - 7 * way, 6) | tube(
        middle + 7 * way, middle + 24 * way, 6
    )
    tree, summary = run(plain, scan_of(lumen))
    (finding,) = found(summary, "stone", "interruption", "bridge")
    assert finding["code"] == "interruption" and finding["length_mm"] == pytest.approx(8, abs=2.5)
    assert np.linalg.norm(np.multiply(finding["at"], SPACING) - middle) < 2.5
    assert summary.pieces == pieces(tree) == 1


def test_a_fork_has_three_branches_of_the_right_sizes_from_its_widest_end(plain):
    root, fork, tips = (30, 32, 72), (30, 32, 42), {5: (45, 14, 12), 3.5: (18, 50, 14)}
    lumen = tube(root, fork, 8) | tube(fork, tips[5], 5) | tube(fork, tips[3.5], 3.5)
    tree, summary = run(plain, scan_of(lumen))
    assert np.array_equal(tree, lumen) and not found(summary, "cut")
    trunk, *twigs = summary.branches
    assert [it["parent"] for it in summary.branches] == [None, trunk["id"], trunk["id"]]
    twigs.sort(key=lambda it: -it["diameter_mm"]["mean"])
    assert np.linalg.norm(np.multiply(trunk["points"][0], SPACING) - root) < 2.5
    assert trunk["diameter_mm"]["mean"] == pytest.approx(8, abs=0.6)
    for twig, (diameter, tip) in zip(twigs, tips.items(), strict=True):
        assert twig["points"][0] == trunk["points"][-1]
        assert np.linalg.norm(np.multiply(twig["points"][-1], SPACING) - tip) < 2.5
        assert np.median(twig["diameters_mm"]) == pytest.approx(diameter, abs=0.5)
        whole = 30 + np.linalg.norm(np.subtract(tip, fork))
        assert trunk["length_mm"] + twig["length_mm"] == pytest.approx(whole, rel=0.07)


def test_a_branch_that_the_livers_outline_cuts_is_marked_and_is_no_obstruction(plain):
    mask = np.indices(SHAPE)[2] < 50
    _, summary = run(plain, scan_of(tube((30, 32, 12), (30, 32, 72), 6)), mask)
    (cut,), (branch,) = found(summary, "cut"), summary.branches
    assert cut["at"][2] == pytest.approx(49, abs=3) and branch["cut"]
    assert not found(summary, "stone", "interruption")


def test_a_cyst_is_no_duct(plain):
    duct = tube((15, 20, 12), (15, 20, 68), 5)
    tree, _ = run(plain, scan_of(duct | tube((40, 44, 40), (40, 44, 42), 14)))
    assert np.array_equal(tree, duct)


def test_one_run_gives_ducts_and_veins(plain):
    scan, liver = abdomen()
    scan[scan == FAT] = LIVER  # which this model would take for ducts
    ducts, veins, both = (
        run(plain, scan, liver, spacing=(4, 1, 1), factor=2, target=target)
        for target in ("ducts", "vessels", "both")
    )
    assert np.array_equal(both[0], ducts[0] + VEINS * veins[0]) and both[0][20, 62, 60] == VEINS
    assert [(it["id"], it["tree"]) for it in both[1].branches] == [(0, "ducts"), (1, "vessels")]
    assert len({tuple(it["colour"]) for it in both[1].labels}) == 5


def test_a_liver_on_which_the_mirror_images_differ_is_doubted_first(tmp_path):
    lopsided = nn.Conv3d(1, 1, (1, 1, 13), padding=(0, 0, 6)).requires_grad_(False)
    lopsided.weight.zero_()[..., 0] = 8
    lopsided.bias.fill_(9)
    scan = np.full((30, 50, 60), -100)
    scan[2:-2, 5:-5, 10:-10] = LIVER
    for finder, is_doubted in (
        (nn.Sequential(lopsided), True),
        (mix([[8]], [9], nn.Conv3d), False),
    ):
        model = write_model(tmp_path / f"{is_doubted}", find_liver=finder)
        _, summary = slicefill.ducts(scan, spacing=(4, 4, 4), model=model, return_summary=True)
        assert summary.report["liver"] == {"given": False, "doubtful": is_doubted}
        assert ("outline is doubtful" in str(summary).splitlines()[0]) == is_doubted


def test_the_shipped_model_finds_a_duct_as_wide_as_a_lesion():
    made = paint(np.full((28, 110, 110), 110), (2.5, 0.8, 0.8), 5, Duct((0.2, 1, 0.3), 18))
    _, summary = run(None, made.scan, spacing=made.spacing, factor=2)
    assert summary.tree_mm3 == pytest.approx(made.open_mm3, rel=0.3)


@pytest.mark.parametrize("heading", [(0, 1, 0.3), (1, 0, 0.05), (1, 1, 1)])
@pytest.mark.parametrize(("blocked", "stone"), [(0, None), (6, None), (6, 300)])
def test_the_shipped_model_on_thick_slices(heading, blocked, stone):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 40, (28, 84, 84)), (0, 1, 1))
    made = paint(110 + noise, (2.5, 0.8, 0.8), 5, Duct(heading, 8, blocked, stone))
    tree, summary = run(None, made.scan, spacing=made.spacing, factor=2)
    codes = [it["code"] for it in found(summary, "stone", "interruption")]
    assert codes == (["stone" if stone else "interruption"] if blocked else [])
    assert made.is_drawn_open(tree, 2) == (not blocked) and summary.pieces == 1
    assert summary.tree_mm3 == pytest.approx(made.open_mm3, rel=0.3)
