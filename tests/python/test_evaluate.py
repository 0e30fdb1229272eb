"""slicefill evaluate: its figures against SciPy's, and its table, CSV and page."""

import base64
import io
import re
from html.parser import HTMLParser
from itertools import pairwise

import nrrd
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from program_support import columns, fail, load, rows_of, run, save, succeed
from reference_metrics import blobs, gap_metrics
from scipy import stats
from shapes import dice, ellipsoid, keep_slices

DISTANCES = [f"dta{kind}_{part}_mm" for kind in ("2d", "3d") for part in ("mean", "p95", "max")]
METRICS = ["dice", *DISTANCES, "surface_dice", "added_path_mm", "overlap"]
SPACING = (0.8, 1.2, 2.5)


def column(rows, key) -> np.ndarray:
    return np.array([float(row[key]) for row in rows])


def thin(truth: np.ndarray, every: int) -> tuple[np.ndarray, list]:
    """Indexed [slice, row, column]."""
    drawn, gaps = np.zeros_like(truth), []
    for label in np.unique(truth[truth > 0]):
        present = np.flatnonzero((truth == label).any(axis=(1, 2)))
        for stretch in np.split(present, np.flatnonzero(np.diff(present) > 1) + 1):
            if len(stretch) >= 3:
                steps = int(np.ceil((len(stretch) - 1) / every))
                kept = np.linspace(stretch[0], stretch[-1], steps + 1).round().astype(int)
                drawn[kept] = np.where(truth[kept] == label, label, drawn[kept])
                gaps += [(label, low, high) for low, high in pairwise(kept) if high - low > 1]
    return drawn, gaps


@pytest.mark.parametrize(("axis", "every"), [(2, 4), (1, 2), (0, 5)])
def test_gap_scores_are_those_of_an_independent_evaluation(axis, every, tmp_path):
    truth = blobs(5, (24, 30, 36))
    truth[[9, 12]] = 0  # two stretches, and one between that is too short
    drawn, gaps = thin(truth, every)
    source = save(tmp_path / "truth.nii", np.moveaxis(truth, 0, axis))
    sparse = save(tmp_path / "drawn.nii", np.moveaxis(drawn, 0, axis))
    along, scores = ("--axis", "xyz"[axis], "--method", "smooth"), tmp_path / "gaps.csv"
    succeed("fill", sparse, "--output", tmp_path / "filled.nii", *along)
    succeed("evaluate", source, "--every", every, "--tolerance", 1.5, "--gap-csv", scores, *along)

    filled = np.moveaxis(load(tmp_path / "filled.nii")[0], axis, 0)
    rows = rows_of(scores, method="smooth")
    assert [(int(row["label"]), int(row["low"]), int(row["high"])) for row in rows] == gaps
    spacing = (SPACING[axis], *np.delete(SPACING, axis))
    for row, (label, low, high) in zip(rows, gaps, strict=True):
        masks = [volume[low : high + 1] == label for volume in (truth, filled)]
        assert_allclose([float(row[k]) for k in METRICS], gap_metrics(*masks, spacing, 1.5), 1e-5)


def test_table_and_csv_summarise_the_gaps(tmp_path):
    source = save(tmp_path / "truth.nrrd", blobs(1, (30, 30, 45)))
    summary, gaps = tmp_path / "summary.csv", tmp_path / "gaps.csv"
    table = succeed("evaluate", source, "-m", "smooth", "--csv", summary, "--gap-csv", gaps)
    every_gap = rows_of(gaps, method="sbi")
    overlap = column(every_gap, "overlap")
    assert list(column(every_gap, "difficult")) == list(overlap <= np.quantile(overlap, 0.2))

    groups = [("all", {}), ("difficult", {"difficult": "1"}), ("label", {"label": "2"})]
    for group, chosen in groups:
        own, base = (rows_of(gaps, method=name, **chosen) for name in ("smooth", "sbi"))
        (row,) = rows_of(summary, group=group, label=chosen.get("label", ""), method="smooth")
        assert int(row["gaps"]) == len(own) and float(row["seconds"]) > 0
        for key in METRICS[:-1]:
            values = column(own, key)
            p_value = stats.ttest_rel(values, column(base, key)).pvalue
            expected = [values.mean(), values.std(ddof=1), np.nan_to_num(p_value, nan=1)]
            got = [float(row[key + part]) for part in ("", "_sd", "_p")]
            assert_allclose(got, expected, rtol=1e-3)

    lines = [line.split() for line in table.splitlines()]
    means = [f"{column(rows_of(gaps, method=m), 'dice').mean():.3f}" for m in ("smooth", "sbi")]
    assert lines[2][-2:] == ["smooth", "sbi"] and lines[3] == ["Dice", *means]
    assert succeed("evaluate", source, "-m", "smooth", "--per-label").count("Surface Dice") == 4


def test_methods_may_be_listed_or_repeated_and_labels_chosen(tmp_path):
    source, scores = save(tmp_path / "in.nii", columns()), tmp_path / "scores.csv"
    succeed("evaluate", source, "-m", "sbi,smooth", "-m", "mbi,sbi", "-l", "7", "--csv", scores)
    rows = rows_of(scores, group="label")
    assert [(r["label"], r["method"], r["dice"]) for r in rows] == [
        ("7", method, "1") for method in ("sbi", "smooth", "mbi")
    ]


def test_a_folder_of_labels_with_a_folder_of_scans(tmp_path):
    labels, images, gaps = tmp_path / "labelsTr", tmp_path / "imagesTr", tmp_path / "gaps.csv"
    labels.mkdir()
    images.mkdir()
    for name, image in (("a.nii.gz", "a_0000.nii.gz"), ("ab.mha", "ab.nrrd"), ("c.nii", "c.nii")):
        save(labels / name, columns())
        save(images / image, columns(np.int16))
    (labels / "c.nii").write_bytes(b"broken")
    (labels / "._a.nii.gz").write_bytes(b"left by macOS")
    table = succeed("evaluate", labels, "--image", images, "-m", "mbilii", "--gap-csv", gaps)
    assert {row["case"] for row in rows_of(gaps, method="mbilii")} == {"a.nii.gz", "ab.mha"}
    assert table.count("Skipped") == 1 and "c.nii: is truncated" in table
    (images / "ab.nrrd").unlink()
    assert "no scan for" in fail("evaluate", labels, "--image", images)


def test_a_folder_for_each_case(tmp_path):
    cases, gaps = tmp_path / "cases", tmp_path / "gaps.csv"
    for case in ("a", "b"):
        (cases / case).mkdir(parents=True)
        save(cases / case / "labels.nii.gz", columns())
    save(cases / "a" / "labels2.nrrd", columns())
    save(cases / "a" / "image.nii.gz", columns(np.int16))
    succeed("evaluate", cases, "-m", "sbi", "--gap-csv", gaps)
    names = {"a/labels.nii.gz", "a/labels2.nrrd", "b/labels.nii.gz"}
    assert {row["case"] for row in rows_of(gaps)} == names
    save(cases / "a" / "image.nii.gz", columns(np.int16)[:4])
    assert "image.nii.gz: does not cover" in fail("evaluate", cases / "a", "-m", "sbi")


def test_a_method_that_refuses_a_case_is_skipped(tmp_path):
    source = save(tmp_path / "in.nii", columns())
    scores, html = tmp_path / "scores.csv", tmp_path / "page.html"
    table = succeed("evaluate", source, "-m", "deep-paper,smooth", "--csv", scores, "--html", html)
    assert "Skipped deep-paper on in.nii" in table and "Hounsfield" in table
    assert "Skipped deep-paper" in html.read_text()
    rows = rows_of(scores, group="all")
    assert [(row["gaps"], row["dice"]) for row in rows] == [("0", ""), ("4", "1"), ("4", "1")]


def test_what_cannot_be_evaluated_is_refused(tmp_path):
    assert "no label maps" in fail("evaluate", tmp_path)
    flat = save(tmp_path / "flat.nii", columns()[:, :, :3])
    assert "three slices" in fail("evaluate", flat, "-m", "sbi")
    fractions = save(tmp_path / "fractions.nii", np.where(columns() == 7, 0.5, columns()))
    assert "whole numbers" in fail("evaluate", fractions, "-m", "sbi")
    source = save(tmp_path / "in.nii", columns())
    assert "is an input" in fail("evaluate", source, "--csv", source)
    assert "absent" in fail("evaluate", source, "--model", tmp_path / "absent")


class Page(HTMLParser):
    def __init__(self, markup: str):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_stands_alone_and_names_stay_text(tmp_path):
    names = ["<script>alert('&')</script>", '=SUM(1,2)&"x"']
    header = {f"Segment{n}_Name": name for n, name in enumerate(names)}
    header |= {"Segment0_LabelValue": "1", "Segment1_LabelValue": "2"}
    source = tmp_path / "@<b>'.seg.nrrd"
    nrrd.write(str(source), blobs(2), header)
    html, scores, preview = tmp_path / "page.html", tmp_path / "gaps.csv", tmp_path / "view.png"
    outputs = ("--html", html, "--gap-csv", scores, "--preview", preview)
    assert succeed("evaluate", source, "-m", "smooth", "--quiet", *outputs) == ""

    page = Page(html.read_text(encoding="utf-8"))
    tags = [tag for tag, _ in page.tags]
    assert set(names) <= set(page.texts) and not {"script", "b", "link"} & set(tags)
    assert tags.count("svg") == 3 and tags.count("circle") == len(rows_of(scores, method="sbi"))
    pictures = [attributes for _, attributes in page.tags if "src" in attributes]
    assert len(pictures) == len(names)
    for picture in pictures:
        assert picture["alt"].startswith(source.name)
        encoded = picture["src"].removeprefix("data:image/png;base64,")
        assert Image.open(io.BytesIO(base64.b64decode(encoded))).width == Image.open(preview).width
    assert {row["label"] for row in rows_of(scores)} == {names[0], "'" + names[1]}
    assert {row["case"] for row in rows_of(scores)} == {"'" + source.name}


@pytest.mark.parametrize("more", [(), ("--no-tips",), ("--no-tips", "--extend")])
def test_curves_are_those_of_filling_the_kept_slices(more, tmp_path):
    truth = ellipsoid((30, 32, 32), (14, 16, 16), (10.5, 9, 12)).astype(np.uint8)  # slices 4 to 24
    source, curves = save(tmp_path / "truth.nii", truth.T), tmp_path / "curves.csv"
    page = tmp_path / "page.html"
    options = "--every", "4,10", "--every", 30, "--curve-csv", curves, "--html", page
    table = succeed("evaluate", source, "-m", "smooth", *options, *more)
    kept = {4: range(4, 25, 4), 10: [4, 14, 24], 30: [4, 24]}
    if more:
        kept = {4: range(6, 23, 4), 10: [9, 19], 30: [14]}
    rows = rows_of(curves, method="smooth")
    for row, (every, slices) in zip(rows, kept.items(), strict=True):
        sparse = save(tmp_path / "drawn.nii", keep_slices(truth, slices).T)
        run(
            "fill",
            sparse,
            "-o",
            tmp_path / f"{every}.nii",
            "-m",
            "smooth",
            "--axis",
            "z",
            *more[1:],
        )
        filled = load(tmp_path / f"{every}.nii")[0].T
        got = [float(row[key]) for key in ("every", "slices", "drawn", "dice", "volume_ratio")]
        assert_allclose(
            got, [every, 21, len(slices), dice(filled, truth), filled.sum() / truth.sum()], 1e-5
        )
        assert re.search(rf"every {every}: {len(slices)} drawn +{dice(filled, truth):.3f}", table)
    (line,) = re.findall(r"<polyline class='m0' points='([^']*)'", page.read_text())
    across, down = np.array([point.split(",") for point in line.split()], float).T
    assert np.corrcoef(across, column(rows, "drawn")[::-1])[0, 1] > 0.999
    assert np.corrcoef(down, column(rows, "dice")[::-1])[0, 1] < -0.999


def test_single_contours_give_curves_but_no_gaps(tmp_path):
    source = save(tmp_path / "in.nii", columns())
    options = "evaluate", source, "--every", 20, "--no-tips", "-m", "smooth"
    table = succeed(*options, "--html", tmp_path / "page.html", "--csv", tmp_path / "a.csv")
    assert "0 gaps" in table and table.count("every 20: 1 drawn") == 2 and "0.200" in table
    assert "needs a gap" in fail(*options, "--preview", tmp_path / "a.png")


def test_the_first_of_stacked_modalities_is_the_scan(tmp_path):
    truth = blobs(1, (30, 30, 20))
    scan = 200 * (truth > 0).astype(np.int16)
    labels, scores = save(tmp_path / "labels.nii", truth), []
    for voxels in (scan, np.stack([scan, scan[::-1]], axis=-1), scan[::-1]):
        image = save(tmp_path / "image.nii", voxels)
        succeed("evaluate", labels, "--image", image, "--gap-csv", tmp_path / "gaps.csv")
        scores.append([row["dice"] for row in rows_of(tmp_path / "gaps.csv", method="deep")])
    assert scores[0] == scores[1] != scores[2]
