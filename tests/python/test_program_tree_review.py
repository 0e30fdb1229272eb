"""What `ducts` gives to look at: its summary, page, centreline and surfaces."""

import json
import re
from pathlib import Path

import nrrd
import numpy as np
import pytest
from denser_support import write_model
from mesh_support import read_mesh
from numpy.testing import assert_allclose, assert_array_equal
from page_support import chromium, opened, outlined, read_page, screenshot
from program_support import load, save, succeed
from scipy import ndimage
from selenium.webdriver import ActionChains, Keys
from tree_support import REACH, STONE_AT, STRICTURE_AT, blocked_abdomen

SCAN, LIVER = (voxels.T.astype(np.int16) for voxels in blocked_abdomen())
# The first axis runs to the patient's right, so that pictures have to be turned.
AFFINE = np.array([[1.0, 0, 0, -70], [0, -1, 0, 60], [0, 0, 4, -200], [0, 0, 0, 1]])
NAME = "<b>'ct.nii"


def lps_of(index) -> np.ndarray:
    return (AFFINE @ [*index[::-1], 1])[:3] * [-1, -1, 1]


def ducts(folder: Path, *more, scan=NAME) -> str:
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return succeed("ducts", scan, "--model", "model", *more)


@pytest.fixture(scope="module")
def folder(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("tree")
    save(folder / NAME, SCAN, AFFINE)
    save(folder / "liver.nii", LIVER, AFFINE)
    write_model(folder / "model")
    outputs = ["-o", "tree.seg.nrrd", "--html", "page.html", "--report", "report.json"]
    outputs += ["--centreline", "lines.vtp", "--surface", "tree.stl"]
    summary = ducts(folder, "--mask", "liver.nii", "--target", "both", *outputs)
    (folder / "summary.txt").write_text(summary)
    return folder


@pytest.fixture(scope="module")
def report(folder) -> dict:
    return json.loads((folder / "report.json").read_text())


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


def number_of(report, code) -> int:
    return [finding["code"] for finding in report["findings"]].index(code)


def place_of(report, code) -> str:
    z = report["findings"][number_of(report, code)]["slice"]
    return f"z {z} ({lps_of((z, 0, 0))[2]:.1f} mm)"


def test_each_blockage_is_named_with_its_slice_place_and_size(folder, report):
    summary = (folder / "summary.txt").read_text()
    for code, at in ("stone", STONE_AT), ("interruption", STRICTURE_AT):
        finding = report["findings"][number_of(report, code)]
        assert_allclose(finding["at_lps"], lps_of(at), atol=REACH)
        assert abs(finding["slice"] - at[0]) <= 1
        place = place_of(report, code)
        size = finding["size"]
        line = f"Check: {code.capitalize()}, {place}: {finding['what']} ({size}"
        assert summary.index(line) < summary.index("with 1 stone and 1 interruption, and wrote")


def test_labels_have_the_reports_names_colours_and_volumes(folder, report):
    tree, header = (
        load(folder / "tree.seg.nrrd")[0],
        nrrd.read_header(str(folder / "tree.seg.nrrd")),
    )
    assert set(np.unique(tree)) >= {1, 2, 3, 5}
    for n, label in enumerate(report["labels"]):
        assert header[f"Segment{n}_Name"] == label["name"]
        assert int(header[f"Segment{n}_LabelValue"]) == label["value"]
        colour = np.array(header[f"Segment{n}_Color"].split(), float)
        assert_allclose(colour, label["colour"], atol=0.005)
        assert label["volume_ml"] == pytest.approx((tree == label["value"]).sum() * 2 / 1000)


def test_a_surface_without_colours_shows_only_what_is_open(folder, report):
    volume = read_mesh(folder / "tree.stl").shell_volumes().sum()
    assert volume / 1000 == pytest.approx(report["volume_ml"], rel=0.01)
    assert "tree.stl holds only label 1" in (folder / "summary.txt").read_text()


def test_slicer_opens_the_centreline_inside_the_ducts(folder, report):
    slicer = pytest.importorskip("slicer_core")
    from vtk.util.numpy_support import vtk_to_numpy

    model, storage = slicer.vtkMRMLModelNode(), slicer.vtkMRMLModelStorageNode()
    storage.SetFileName(str(folder / "lines.vtp"))
    assert storage.ReadData(model)
    lines, branches = model.GetPolyData(), report["branches"]
    ras = vtk_to_numpy(lines.GetPoints().GetData())
    tree, affine = load(folder / "tree.seg.nrrd")
    at = np.linalg.solve(affine, np.c_[ras, np.ones(len(ras))].T)[:3].round().astype(int)
    assert (tree[tuple(at)] > 0).all()
    radii = vtk_to_numpy(lines.GetPointData().GetArray("Radius"))
    assert 3.5 < np.median(radii[tree[tuple(at)] == 1]) < 6.5  # of a duct 9 by 12 mm
    cells = {
        name: vtk_to_numpy(lines.GetCellData().GetArray(name)).tolist()
        for name in ("Branch", "Parent", "Length", "IsVessel", "IsCut")
    }
    assert cells == {
        "Branch": [branch["id"] for branch in branches],
        "Parent": [-1 if branch["parent"] is None else branch["parent"] for branch in branches],
        "Length": pytest.approx([branch["length_mm"] for branch in branches]),
        "IsVessel": [branch["tree"] == "vessels" for branch in branches],
        "IsCut": [branch["cut"] for branch in branches],
    }
    sizes = np.diff(vtk_to_numpy(lines.GetLines().GetOffsetsArray()))
    assert sizes.tolist() == [len(branch["points"]) for branch in branches]


def test_the_page_outlines_every_voxel_and_marks_each_generated_slice(folder):
    tree, page = load(folder / "tree.seg.nrrd")[0], read_page(folder / "page.html")
    shown = np.zeros_like(tree)
    for holder in page.all("div"):
        if match := re.fullmatch(r"slice-(\d+)", holder.attributes.get("id", "")):
            z = int(match[1])
            for label in range(1, 6):
                shown[outlined(holder, f"label{label}", tree.shape[:2]), z] = label
            assert ("GENERATED" in holder.text) == (z % 2 == 1)
            if z % 2 == 0:
                assert_array_equal(outlined(holder, "liver", tree.shape[:2]), LIVER[..., z // 2])
    assert_array_equal(shown, tree)
    assert page.all("h1")[0].text == f"The tree in {NAME}"


def test_the_page_does_not_change_the_tree(folder):
    ducts(folder, "--mask", "liver.nii", "--target", "both", "-o", "plain.nii")
    assert_array_equal(load(folder / "plain.nii")[0], load(folder / "tree.seg.nrrd")[0])


def find(browser, selector):
    return browser.find_element("css selector", selector)


def hide(browser, *keys):
    for key in keys:
        find(browser, f".{key} input").click()


def caption(browser) -> str:
    (text,) = filter(None, (own.text for own in browser.find_elements("tag name", "figcaption")))
    return text


def in_colour(pixels, report, name) -> np.ndarray:
    """At any brightness."""
    (colour,) = (np.array(own["colour"]) for own in report["labels"] if own["name"] == name)
    brightest = pixels.max(2, keepdims=True)
    is_near = np.abs(pixels / np.maximum(brightest, 1) - colour / colour.max()).max(2) < 0.1
    return ndimage.binary_opening(is_near & (brightest[..., 0] > 60), np.ones((2, 2)))


def test_a_click_on_a_finding_goes_to_its_real_slice_and_its_place(folder, report, browser):
    with opened(browser, folder / "page.html"):
        links = browser.find_elements("css selector", ".findings a")
        for code in "interruption", "stone":
            links[number_of(report, code)].click()
            assert caption(browser) == place_of(report, code)
        (ring,) = (e for e in browser.find_elements("tag name", "ellipse") if e.is_displayed())
        pixels = screenshot(ring)
        assert pixels[len(pixels) // 2, len(pixels) // 2].min() > 200  # the stone is white
        hide(browser, "liver", "label5")
        pixels = screenshot(find(browser, "#space"))
    stone = np.argwhere(in_colour(pixels, report, "Stone"))
    assert_allclose(stone.mean(0) / len(pixels), 0.5, atol=0.05)


def test_a_click_on_the_slice_enlarges_that_place(folder, report, browser):
    def stone() -> np.ndarray:
        """Its pixels, from the slice's middle. It is the largest bright thing."""
        bright = ndimage.label(screenshot(stack).min(2) > 190)[0]
        largest = np.bincount(bright[bright > 0]).argmax()
        return np.argwhere(bright == largest) - len(bright) / 2

    with opened(browser, folder / "page.html"):
        browser.find_elements("css selector", ".findings a")[number_of(report, "stone")].click()
        stack = find(browser, "#slices")
        find(browser, "#outlines").click()
        small = stone()
        down, across = small.mean(0)
        ActionChains(browser).move_to_element_with_offset(stack, across, down).click().perform()
        large = stone()
    assert len(large) / len(small) == pytest.approx(9, rel=0.2)
    assert_allclose(large.mean(0), 0, atol=10)


def test_the_tree_is_seen_from_the_front_and_turns(folder, report, browser):
    def from_stone_to_stricture():
        """Down and across."""
        pixels = screenshot(space)
        ends = [np.argwhere(in_colour(pixels, report, name)) for name in ("Stone", "Interruption")]
        return ends[1].mean(0) - ends[0].mean(0)

    with opened(browser, folder / "page.html"):
        space = find(browser, "#space")
        through_liver = screenshot(space)
        hide(browser, "liver")
        changed = np.abs(screenshot(space) - through_liver).max(2) > 5
        assert 0.15 < changed.mean() < 0.6
        hide(browser, "label5")
        left, _, superior = lps_of(STRICTURE_AT) - lps_of(STONE_AT)
        front = from_stone_to_stricture()
        assert_allclose(front / np.hypot(*front), [-superior, left] / np.hypot(superior, left), 0.1)
        ActionChains(browser).drag_and_drop_by_offset(space, space.size["height"] // 2, 0).perform()
        assert_allclose(from_stone_to_stricture(), front * [1, -1], rtol=0.1)  # half a turn


def test_the_slider_passes_over_generated_slices_unless_they_are_asked_for(folder, browser):
    with opened(browser, folder / "page.html"):
        start = int(caption(browser).split()[1])
        find(browser, "#slider").send_keys(Keys.RIGHT)
        assert caption(browser).startswith(f"z {start + 1} ")
        find(browser, "#estimates").click()
        find(browser, "#slider").send_keys(Keys.RIGHT)
        assert caption(browser).startswith(f"GENERATED, not measured: beside z {start + 1} ")
        find(browser, "#estimates").click()
        assert caption(browser).startswith(f"z {start + 1} ")


def test_without_webgl_the_slices_and_findings_still_work(folder, report):
    with chromium("--disable-3d-apis") as plain, opened(plain, folder / "page.html"):
        assert "cannot draw in 3D" in find(plain, "#space").text
        plain.find_elements("css selector", ".findings a")[number_of(report, "stone")].click()
        assert caption(plain) == place_of(report, "stone")


def test_a_scan_with_no_liver_gives_a_page_that_says_so(folder, browser):
    save(folder / "air.nii", np.full_like(SCAN, -1000), AFFINE)
    more = ("--html", "air.html", "--centreline", "air.vtp")
    ducts(folder, "-o", "none.nii", *more, scan="air.nii")
    with opened(browser, folder / "air.html"):
        assert find(browser, ".warning").text.startswith("Check the liver first")
        assert caption(browser).startswith("z 11 ")


def test_a_doubtful_liver_is_said_before_anything_else(folder):
    summary = ducts(folder, "-o", "found.nii", "--report", "found.json")  # far too small a liver
    doubt = json.loads((folder / "found.json").read_text())["findings"][0]
    assert doubt["code"] == "liver-doubtful"
    assert summary.startswith(f"Check the liver first: {doubt['what']}")
    assert summary.count(doubt["what"]) == 1


def test_the_page_opens_on_a_doubt_that_lies_outside_the_liver(folder, browser):
    scan = np.full((64, 64, 23), -100, np.int16)
    scan[8:56, 8:56, 2:14] = 100
    scan[..., 19] = 1  # the model can hardly tell this from liver
    save(folder / "apart.nii", scan, AFFINE)
    ducts(folder, "-o", "apart-tree.nii", "--html", "apart.html", scan="apart.nii")
    with opened(browser, folder / "apart.html"):
        assert caption(browser).startswith("z 19 ")


def test_the_page_has_the_real_slice_of_a_finding_between_generated_ones(folder, browser):
    fine = folder / "fine.nii"
    succeed("upsample", folder / NAME, "--model", folder / "model", "--factor", 4, "-o", fine)
    voxels, affine = load(fine)
    mask = np.zeros(voxels.shape, np.uint8)
    mask[40:80, 40:80, 42] = 1
    save(folder / "thin.nii", mask, affine)
    ducts(folder, "--mask", "thin.nii", "-o", "thin-tree.nii", "--html", "thin.html", scan=fine)
    with opened(browser, folder / "thin.html"):
        assert caption(browser).startswith("z 40 ")
