"""`slicefill ducts`: its files and its mask. The library's tests and benchmarks judge the tree."""

import json

import nibabel as nib
import nrrd
import numpy as np
import pytest
from denser_support import DUCT, VESSEL, abdomen, write_model
from dicom_support import circle, make_series, make_structure_set
from mesh_support import read_mesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from program_support import fail, load, run, save, succeed
from scipy import ndimage

SCAN, LIVER = abdomen()[0].T, abdomen()[1].T.astype(np.uint8)
AXIAL = np.array([[-1.0, 0, 0, 40], [0, -1, 0, 60], [0, 0, 4, -200], [0, 0, 0, 1]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "ct.nii", SCAN, AXIAL)
    save(tmp_path / "liver.nii", LIVER, AXIAL)
    write_model(tmp_path / "model")
    return tmp_path


def ducts(scan, *more) -> str:
    """With a model that segments by brightness."""
    return succeed("ducts", scan, "--model", "model", *more)


def liver_from(mask, *more, scan="ct.nii") -> np.ndarray:
    ducts(scan, "-o", "a.nii", "--factor", 1, "--mask", mask, "--liver", "l.nii", *more)
    return np.asarray(nib.load("l.nii").dataobj)


@pytest.mark.parametrize(("target", "value"), [("ducts", DUCT), ("vessels", VESSEL)])
def test_every_output_describes_the_same_tree(folder, target, value):
    outputs = [
        "-o",
        "tree.seg.nrrd",
        "--surface",
        "tree.stl",
        "--preview",
        "tree.png",
        "--report",
        "tree.json",
    ]
    summary = ducts("ct.nii", "--mask", "liver.nii", "--target", target.title(), *outputs)
    tree, affine = load(folder / "tree.seg.nrrd")
    assert_allclose(affine, AXIAL / [1, 1, 2, 1], atol=1e-5)
    assert_array_equal(tree[..., ::2] * LIVER, value == SCAN)

    report, header = (
        json.loads((folder / "tree.json").read_text()),
        nrrd.read_header("tree.seg.nrrd"),
    )
    volume, pieces = tree.sum() * 2, ndimage.label(tree, np.ones((3, 3, 3)))[1]
    assert (report["volume_ml"], report["pieces"]) == (pytest.approx(volume / 1000), pieces)
    assert f"\nFound {volume / 1000:.3g} mL of {target} in {pieces} piece" in summary
    assert summary.endswith(report["validation"] + "\n")
    assert "checked on real vessels and on simulated ducts, never on real ducts" in summary
    assert header["Segment0_Name"] == {"ducts": "Open duct", "vessels": "Vessels"}[target]
    assert "slices 0, 2, 4... are real" in header["slicefill_generated"]

    mesh = read_mesh(folder / "tree.stl")
    assert mesh.is_closed()
    assert_allclose(mesh.shell_volumes().sum(), volume, rtol=0.01)
    assert_allclose(mesh.in_voxels(affine).min(0), np.argwhere(tree).min(0) - 0.5, atol=1)
    assert np.ptp(np.asarray(Image.open("tree.png")), axis=2).max() > 80


def test_the_denser_scan_is_that_of_upsample(folder):
    ducts("ct.nii", "--mask", "liver.nii", "-o", "a.nii", "--upsampled", "b.nii")
    succeed("upsample", "ct.nii", "--model", "model", "-o", "c.nii")
    assert (folder / "b.nii").read_bytes() == (folder / "c.nii").read_bytes()
    assert_allclose(nib.load("a.nii").affine, nib.load("b.nii").affine)


def test_without_a_mask_the_liver_is_found(folder):
    summary = ducts("ct.nii", "-o", "a.nii", "--liver", "l.nii")
    found = load(folder / "l.nii")[0]
    assert (found != LIVER).sum() < 0.15 * LIVER.sum()
    assert f"found without a mask, and has {found.sum() * 4 / 1000:.0f} mL" in summary


def test_a_tilted_gantry_does_not_swell_the_volume(folder):
    tilted = AXIAL + np.array([[0] * 4, [0, 0, 2, 0], [0] * 4, [0] * 4])
    save(folder / "ct.nii", SCAN, tilted)
    mask = save(folder / "liver.nii", LIVER, tilted)
    ducts("ct.nii", "-o", "a.nrrd", "--mask", mask, "--report", "a.json")
    report = json.loads((folder / "a.json").read_text())
    assert report["liver_ml"] == pytest.approx(LIVER.sum() * 4 / 1000)


@pytest.mark.parametrize("ending", [".stl", ".ply", ".vtp"])
def test_with_no_liver_it_says_so_and_leaves_no_earlier_tree(folder, ending):
    save(folder / "ct.nii", np.full_like(SCAN, -1000), AXIAL)
    succeed("surface", "liver.nii", "-o", f"a{ending}")
    summary = ducts("ct.nii", "-o", "a.nii", "--surface", f"a{ending}", "--preview", "a.png")
    assert summary.startswith("Check the liver first: no liver") and "\nFound no ducts" in summary
    assert "give a mask" in summary
    assert not load(folder / "a.nii")[0].any()
    assert len(read_mesh(folder / f"a{ending}").triangles) == 0


def test_a_cropped_and_turned_mask_is_matched_in_space():
    mask = (
        nib.load("liver.nii").slicer[15:-40, 16:-15, 1:-1].as_reoriented([[2, -1], [0, 1], [1, -1]])
    )
    nib.save(mask, "mask.nii")
    assert_array_equal(liver_from("mask.nii"), LIVER)


def test_a_mask_on_an_oblique_grid_gives_its_nearest_voxels(folder):
    cos, sin = 1.3 * np.cos(0.3), 1.3 * np.sin(0.3)
    to_scan = np.array(
        [[cos, -sin, 0, 12.1], [sin, cos, 0, -16.2], [0, 0, 0.37, 0.1], [0, 0, 0, 1]]
    )
    mask = ndimage.affine_transform(LIVER, to_scan, output_shape=(90, 90, 56), order=0)
    back = np.linalg.inv(to_scan)
    expected = ndimage.affine_transform(mask, back, 0, LIVER.shape, order=0, mode="grid-constant")
    found = liver_from(save(folder / "mask.nii", mask, AXIAL @ to_scan))
    assert (found != expected).sum() < 5 < expected.sum() / 1000


def test_a_mask_of_another_place_is_refused_with_both_grids(folder):
    save(folder / "mask.nii", LIVER, AXIAL + np.outer([0, 0, 500, 0], [0, 0, 0, 1]))
    message = fail("ducts", "ct.nii", "-o", "a.nii", "--mask", "mask.nii")
    assert "(-40.0, -60.0, 300.0), but ct.nii has 150 x 110 x 21 voxels" in message


def test_tumours_count_as_liver_and_other_organs_need_a_choice(folder):
    labels = 4 * LIVER
    labels[50:60, 50:60, 8:11] = 2
    assert_array_equal(liver_from(save(folder / "mask.nii", labels, AXIAL)), LIVER)
    labels[144:, 104:] = 1
    save(folder / "mask.nii", labels, AXIAL)
    message = fail("ducts", "ct.nii", "-o", "a.nii", "--mask", "mask.nii")
    assert "label 1 with 3 mL, label 2 with 1 mL, label 4 with" in message
    assert "--mask-label" in message
    assert_array_equal(liver_from("mask.nii", "--mask-label", "2,4"), LIVER)


def test_a_structure_set_s_liver_is_taken_by_its_name(folder):
    drawn = {
        name: [circle(20, 18, radius, z) for z in range(2, 9)]
        for name, radius in {"BODY": 15, "LIVER_total": 8, "Delivery": 11}.items()
    }
    make_structure_set(folder / "rs.dcm", make_series(folder / "ct"), drawn)
    for more, radius in ((), 8), (("--mask-label", "BODY"), 15):
        liver = liver_from("rs.dcm", *more, scan="ct")
        assert_allclose(liver.sum(), 7 * np.pi * radius**2, rtol=0.05)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("-o", "ct.nii"), "is an input"),
        (("-o", "a.nii", "--liver", "liver.nii"), "is an input"),
        (("-o", "a.dcm"), "written as NIfTI, NRRD or MetaImage"),
        (("-o", "a.nii", "--liver", "l.dcm"), "l.dcm"),
        (("-o", "a.nii", "--surface", "absent/a.stl"), "cannot be written"),
        (("-o", "a.nii", "--mask-label", 2), "liver.nii: has no voxel"),
        (("-o", "a.nii", "--model", "liver.nii"), "liver.nii"),
    ],
)
def test_a_failure_is_named_and_nothing_is_written(folder, words, cause):
    assert cause in fail("ducts", "ct.nii", "--mask", "liver.nii", *words)
    assert {path.name for path in folder.iterdir()} == {"ct.nii", "liver.nii", "model"}


@pytest.mark.parametrize(
    "more", [("--target", "bile"), ("--surface", "a.obj"), ("--mask-label", 1)]
)
def test_wrong_usage(more):
    assert run("ducts", "ct.nii", "-o", "a.nii", *more).returncode == 2
