"""What `fill` gives to look at: `--html` and `--preview`."""

import base64
import io
import json
import re

import nrrd
import numpy as np
import pytest
from dicom_support import circle, make_series, make_structure_set
from numpy.testing import assert_allclose, assert_array_equal
from page_support import chromium, opened, outlined, read_page, screenshot
from PIL import Image
from program_support import columns, fail, fill_arguments, load, run, save, succeed, thinned
from scipy import ndimage

LPS = np.diag([-1.0, -1, 1, 1])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


def review(source, *more, output="out.nii"):
    succeed(*fill_arguments(source, output, "--html", "page.html", *more))
    return read_page("page.html")


def sections(page, kind="gap"):
    return [part for part in page.all("section") if part.attributes["id"].startswith(kind)]


def slice_of(tile) -> int:
    return int(tile.all("figcaption")[0].text.split()[1])


def assert_outlines_are_the_voxels(page, drawn, filled, axis=2):
    """For one label. Returns the slices that are shown."""
    shown = set()
    for tile in page.all("figure"):
        before, after = (np.take(labels, slice_of(tile), axis) > 0 for labels in (drawn, filled))
        assert_array_equal(outlined(tile, "drawn", before.shape), before)
        assert_array_equal(outlined(tile, "generated", before.shape), after & ~before)
        shown.add(slice_of(tile))
    return shown


def sponge(shape=(40, 34, 13)) -> np.ndarray:
    """With holes, islands and pixels that touch by a corner, and reaching every edge."""
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), (0.7, 0.7, 3))
    return (noise > -0.03).astype(np.uint8)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_every_generated_slice_is_shown_with_exactly_its_voxels(folder, axis):
    drawn = np.moveaxis(thinned(sponge((40, 34, 14))), 2, axis)
    page = review(save(folder / "in.nii", drawn, LPS), "--axis", "xyz"[axis], "--slices", "1-13:4")
    shown = assert_outlines_are_the_voxels(page, drawn, load("out.nii")[0], axis)
    assert shown >= set(range(1, 14))
    assert "9 generated slices" in page.text


def test_the_most_doubtful_gap_comes_first(folder):
    drawn = thinned(columns())
    drawn[14:19, :, 9] = 0  # the smaller label, and its later gap
    source = save(folder / "in.nii", drawn)
    page = review(source, "--method", "deep", "--report", "report.json")
    doubts = {
        (f"label {label['label']}", entry["slice"]): entry["doubt"]
        for label in json.loads((folder / "report.json").read_text())["labels"]
        for entry in label["axes"][0]["generated"]
    }
    shown, highest = {}, []
    for gap in sections(page):
        name = gap.all("h3")[0].children[0].strip()
        own = {
            (name, slice_of(tile)): float(tile.text.split()[-1])
            for tile in gap.all("figure")
            if "doubt" in tile.text
        }
        shown |= own
        highest.append(max(doubts[key] for key in own))
    assert shown == pytest.approx(doubts, abs=0.0051)
    assert highest == sorted(highest, reverse=True)
    assert next(iter(shown)) == ("label 7", 6)


def save_layers(path, masks: dict):
    """Each in a layer of its own, with the same value."""
    header = {"kinds": ["list", "domain", "domain", "domain"], "space": "left-posterior-superior"}
    header |= {"space directions": [[np.nan] * 3, *np.eye(3)], "space origin": [0, 0, 0]}
    for n, name in enumerate(masks):
        fields = {"ID": n, "Name": name, "Layer": n, "LabelValue": 1}
        header |= {f"Segment{n}_{key}": str(value) for key, value in fields.items()}
    nrrd.write(str(path), np.stack(list(masks.values())).astype(np.uint8), header)
    return path


def test_names_stay_text_and_every_layer_is_shown(folder, browser):
    names = ["<script>alert('&')</script>", "</style><b>%s\"'"]
    masks = dict(zip(names, [thinned(columns()) == label for label in (1, 7)], strict=True))
    page = review(save_layers(folder / "<u>'.seg.nrrd", masks), output="out.seg.nrrd")
    assert not {"script", "u", "link"} & {element.tag for element in page.all()}
    with opened(browser, "page.html"):
        assert browser.title == "Review of <u>'.seg.nrrd"
        headings = browser.find_elements("css selector", "[id^=gap] h3")
        shown = [heading.get_attribute("textContent").split(" z ")[0] for heading in headings]
        assert sorted(shown) == sorted(names * 2)


def hook() -> np.ndarray:
    """Indexed towards left, posterior and superior: a bar in front, bent back on the right."""
    labels = np.zeros((70, 40, 7), np.uint8)
    labels[8:48, 6:12, 1:6] = labels[8:18, 6:21, 1:6] = 1
    return labels


@pytest.mark.parametrize(
    ("order", "flips"), [((0, 1, 2), ()), ((1, 0, 2), (0,)), ((2, 0, 1), (0, 1)), ((1, 2, 0), (1,))]
)
def test_outlines_lie_on_the_scan_as_a_radiologist_sees_it(folder, browser, order, flips):
    affine = LPS @ np.diag([1, 2, 3, 1])
    for axis in flips:
        affine[:, axis] *= -1
    for name, voxels in ("in", thinned(hook())), ("ct", 1200 * hook().astype(np.int16) - 1000):
        stored = np.flip(voxels, flips).transpose(order)
        save(folder / f"{name}.nii", stored, affine[:, [*order, 3]])
    review("in.nii", "--image", "ct.nii", "--axis", "xyz"[order.index(2)])
    with opened(browser, "page.html"):
        tile = browser.find_elements("css selector", "[id^=gap] .tile")[2]
        assert tile.find_element("tag name", "b").get_attribute("textContent") == "R"
        pixels = screenshot(tile)
        line = pixels[..., 2] - pixels[..., 0] > 100
        browser.find_element("id", "outlines").click()
        pixels = screenshot(tile)
        assert np.ptp(pixels, axis=2).max() < 100
    bright = ndimage.binary_opening(pixels.min(2) > 110, np.ones((5, 5)))  # without the lettering
    inside = ndimage.binary_fill_holes(line)
    assert ndimage.binary_erosion(inside ^ bright, np.ones((4, 4))).sum() == 0 < bright.sum()
    box = inside[ndimage.find_objects(inside.astype(int))[0]]
    assert_allclose(box.shape[1] / box.shape[0], 40 / 30, rtol=0.03)
    assert box[5, -5] and box[-5, 5] and not box[-5, -5]


def backdrops(page) -> list[Image.Image]:
    encoded = re.findall(r"data:image/jpeg;base64,([^)]+)", page.all("style")[0].text)
    return [Image.open(io.BytesIO(base64.b64decode(text))) for text in encoded]


def test_a_ct_shows_lung_soft_tissue_and_bone_and_each_slice_is_held_once(folder):
    values = [-1000, -700, -100, 40, 80, 500, 1000]
    scan = np.broadcast_to(np.repeat(values, 16)[:, None, None], (112, 16, 11)).astype(np.int16)
    labels = np.zeros(scan.shape, np.uint8)
    labels[2:110, 1:7], labels[2:110, 9:15] = 1, 2
    save(folder / "ct.nii", scan, LPS)
    pictures = backdrops(review(save(folder / "in.nii", thinned(labels), LPS), "-i", "ct.nii"))
    assert len(pictures) == 9
    assert np.diff(np.asarray(pictures[0])[8, 8::16].astype(int)).min() >= 10


def test_past_its_limit_the_page_says_how_much_it_leaves_out(folder):
    labels = np.zeros((150, 150, 11), np.uint16)
    labels[:, :, 1:10:4] = np.kron(np.arange(1, 1445).reshape(38, 38), np.ones((4, 4)))[
        :150, :150, None
    ]
    page = review(save(folder / "in.nii", labels, LPS), "--axis", "z", "--preview", "a.png")
    generated = [
        tile for gap in sections(page) for tile in gap.all("figure") if slice_of(tile) % 4 != 1
    ]
    left_out = int(re.search(r"no room for the last (\d+)", page.text)[1])
    assert len(page.all("figure")) == 10000
    assert len(generated) + left_out == 1444 * 6
    assert Image.open("a.png").height < 4000


def test_a_structure_that_was_not_filled_is_named_with_the_reason(folder):
    labels = thinned(columns())
    labels[14:, :, 2:] = 0
    source = save(folder / "in.nii", labels)
    page = review(source, "--label", "1,7", "--axis", "z")
    assert any(item.text.startswith("label 7") for item in page.all("li"))


def test_after_a_refill_only_what_was_drawn_or_corrected_is_shown_as_drawn(folder):
    drawn = thinned(columns() == 1).astype(np.uint8)
    succeed(*fill_arguments(save(folder / "in.nii", drawn), "first.nii"))
    first = load(folder / "first.nii")[0]
    first[5:14, 5:12, 2] = 1
    drawn[..., 2] = first[..., 2]
    save(folder / "first.nii", first)
    page = review("first.nii", "--refill")
    filled = load(folder / "out.nii")[0]
    assert assert_outlines_are_the_voxels(page, drawn, filled) == set(range(2, 10))
    succeed(*fill_arguments("first.nii", "plain.nii", "--refill"))
    assert_array_equal(load(folder / "plain.nii")[0], filled)


def test_what_is_amiss_in_the_files_comes_before_all_else(folder):
    series = make_series(folder / "ct")
    make_structure_set(folder / "a.dcm", series, {"a": [circle(20, 18, 8, z) for z in (1, 4, 7)]})
    series.paths[4].unlink()
    said = run(*fill_arguments("a.dcm", "b.dcm", "--image", "ct", "--html", "page.html")).stderr
    warnings = [line.removeprefix("slicefill: ") for line in said.splitlines()]
    assert any("slices that the scan lacks" in line for line in warnings)
    page = read_page("page.html")
    assert [own.text for own in page.all("p")[: len(warnings)]] == warnings
    assert "No findings" not in page.text


def test_a_cohorts_page_lists_the_worst_first_and_leads_to_each_case(folder, browser):
    (folder / "labels").mkdir()
    name = "javascript:<b> #1?.nii"
    save(folder / "labels" / name, thinned(columns()))
    (folder / "labels/z.nii").write_bytes(b"damaged")
    assert run("batch", "labels", "-o", "out", "--method", "sbi", "--html").returncode == 1
    rows = read_page("out/summary.html").all("tbody")
    assert [row.all("td")[0].text for row in rows] == ["z.nii", name]
    assert "truncated" in rows[0].text and not rows[0].all("a")
    with opened(browser, "out/summary.html"):
        link = browser.find_element("tag name", "a")
    link.click()
    assert browser.title == name and browser.find_elements("tag name", "figure")


def test_a_page_on_nothing_says_so(folder):
    page = review(save(folder / "in.nii", np.zeros((8, 8, 8), np.uint8)), "--preview", "a.png")
    assert "Nothing was filled" in page.text and not page.all("figure")


def test_the_page_replaces_no_input_and_is_named_as_one(folder):
    source = save(folder / "in.nii", thinned(columns()))
    (folder / "link.html").symlink_to(source)
    assert "is an input" in fail(*fill_arguments(source, "out.nii", "--html", "link.html"))
    assert run(*fill_arguments(source, "out.nii", "--html", "page.png")).returncode == 2


def inks(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pixels in the colours of drawn and of generated voxels."""
    warmth = picture[..., 0].astype(int) - picture[..., 2]
    return warmth > 100, warmth < -100


def test_the_preview_has_a_view_of_every_layer(folder):
    masks = {}
    for n in range(3):  # no plane crosses two of them
        masks[f"Node {n}"] = mask = np.zeros((40, 40, 30), bool)
        mask[12 * n : 12 * n + 8, 12 * n : 12 * n + 8, 10 * n : 10 * n + 9 : 4] = True
    source = save_layers(folder / "in.seg.nrrd", masks)
    succeed(*fill_arguments(source, "out.seg.nrrd", "--preview", "a.png"))
    last_row = np.asarray(Image.open("a.png"))[-200:]
    for ink in inks(last_row):
        assert [tile.any() for tile in np.array_split(ink, 8, axis=1)] == [True] * 3 + [False] * 5


def test_a_finding_does_not_take_the_doubtful_gaps_place_in_the_preview(folder):
    def rows_of_generated_slices(labels) -> int:
        succeed(*fill_arguments(save(folder / "in.nii", labels), "out.nii", "--preview", "a.png"))
        generated = inks(np.asarray(Image.open("a.png")))[1][60:]  # below the key
        return ndimage.label(generated.any(1))[1]

    labels = thinned(columns() == 1).astype(np.uint8)
    tidy = rows_of_generated_slices(labels)
    labels[5, 8, 3] = 1
    assert rows_of_generated_slices(labels) == tidy + 1
