"""`slicefill surface` and `slicefill.surface`, against shapes whose answers are known."""

import json
import os

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from dicom_support import circle, make_series, make_structure_set
from mesh_support import TO_LPS, read_mesh
from numpy.testing import assert_allclose
from PIL import Image
from program_support import AFFINE, PROGRAM, columns, fail, run, save, succeed
from scipy import ndimage
from vtk.util.numpy_support import vtk_to_numpy

import slicefill

GRIDS = {
    "plain": TO_LPS @ np.diag([0.7, 0.7, 2.0, 1]),
    "oblique and mirrored": AFFINE,
    "sheared": np.array([[0.8, 0, 0, -300], [0, 0.8, 0.7, 200], [0, 0, 2, -1400], [0, 0, 0, 1]]),
}
FORMATS = [".stl", ".ply", ".vtp"]


@pytest.fixture
def mesh_of(tmp_path):
    def make(labels, *more, affine=TO_LPS, ending=".vtp"):
        source = save(tmp_path / "labels.nii", np.asarray(labels, np.uint8), affine.astype(float))
        output, report = tmp_path / f"surface{ending}", tmp_path / "report.json"
        succeed("surface", source, "-o", output, "--report", report, *more)
        return read_mesh(output), json.loads(report.read_text())["structures"]

    return make


def ball(affine, radius=14.0):
    """Returns the voxels, and the centre in LPS."""
    to_lps, middle = TO_LPS @ affine, np.array([28.2, 27.7, 11.4])
    offsets = (np.moveaxis(np.indices((56, 56, 24)), 0, -1) - middle) @ to_lps[:3, :3].T
    return np.linalg.norm(offsets, axis=-1) <= radius, to_lps[:3] @ [*middle, 1]


def save_segments(path, layers, segments):
    """`layers` is indexed [layer, x, y, z]; a segment is (name, layer, value, colour)."""
    header = {
        "space": "left-posterior-superior",
        "space directions": np.vstack([np.full(3, np.nan), np.eye(3)]),
        "kinds": ["list", "domain", "domain", "domain"],
    }
    for n, segment in enumerate(segments):
        fields = zip(("ID", "Name", "Layer", "LabelValue", "Color"), (n, *segment), strict=True)
        header |= {f"Segment{n}_{key}": str(value) for key, value in fields}
    nrrd.write(str(path), np.asarray(layers, np.uint8), header)
    return path


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("grid", GRIDS)
def test_a_ball_is_a_closed_outward_sphere_in_its_place(mesh_of, grid, ending):
    voxels, centre = ball(GRIDS[grid])
    mesh, (listed,) = mesh_of(voxels, affine=GRIDS[grid], ending=ending)
    volume = voxels.sum() * abs(np.linalg.det(GRIDS[grid]))
    assert mesh.is_closed()
    assert_allclose(mesh.shell_volumes(), [volume], rtol=1e-3)
    assert_allclose(listed["volume_ml"], volume / 1000, rtol=1e-5)
    assert (listed["pieces"], listed["triangles"]) == (1, len(mesh.triangles))
    errors = np.linalg.norm(mesh.points - centre, axis=1) - 14
    assert np.sqrt((errors**2).mean()) < 0.2  # the voxels' own faces are 0.35 mm off


@pytest.mark.parametrize("ending", [".ply", ".vtp"])
def test_normals_follow_the_sphere_and_not_the_steps(mesh_of, ending):
    voxels, centre = ball(AFFINE)
    mesh, _ = mesh_of(voxels, affine=AFFINE, ending=ending)
    radial = (mesh.points - centre) / np.linalg.norm(mesh.points - centre, axis=1, keepdims=True)
    normals = vtk_to_numpy(mesh.data.GetPointData().GetNormals())
    assert np.degrees(np.arccos((normals * radial).sum(1).clip(max=1))).mean() < 5


@pytest.mark.parametrize("ending", FORMATS)
def test_slicer_reads_the_mark_and_places_the_surface(mesh_of, tmp_path, ending):
    voxels, centre = ball(AFFINE)
    mesh_of(voxels, affine=AFFINE, ending=ending)
    scene = slicer.vtkMRMLScene()
    storage = scene.AddNewNodeByClass("vtkMRMLModelStorageNode")
    model = scene.AddNewNodeByClass("vtkMRMLModelNode")
    storage.SetCoordinateSystem(storage.CoordinateSystemRAS)  # what the mark must overrule
    storage.SetFileName(str(tmp_path / f"surface{ending}"))
    assert storage.ReadData(model)
    assert_allclose(model.GetPolyData().GetCenter(), centre * [-1, -1, 1], atol=1)


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 1), (1, 1, 1), (1, -1, 1), (1, 0.3, 0.6)])
def test_a_branch_one_voxel_thick_keeps_its_length_and_girth(mesh_of, direction):
    step = np.array(direction, float)
    start = np.where(step < 0, 38, 9)
    labels = np.linalg.norm(np.moveaxis(np.indices((48,) * 3), 0, -1) - start, axis=-1) < 7
    labels[tuple(np.rint(start + np.arange(36)[:, None] * step).astype(int).T)] = True
    mesh, (listed,) = mesh_of(labels)
    assert mesh.is_closed()
    assert len(mesh.shell_volumes()) == listed["pieces"] == 1
    along = (mesh.points - start) @ step / (step @ step)
    assert along.max() > 34.5
    # In voxels for each step, which is 1 for the labels. It narrows where it leaves the ball.
    girths = [mesh.section(start + at * step, step) for at in np.arange(5.01, 33, 0.5)]
    assert min(girths) > 0.15
    assert_allclose(np.mean(girths[16:]), 1, atol=0.25)


@pytest.mark.parametrize("radius", [1.5, 3])
def test_a_tube_keeps_its_radius(mesh_of, radius):
    axis = np.array([3, 2, 1]) / np.sqrt(14)
    offsets = np.moveaxis(np.indices((50, 40, 30)), 0, -1) - [25, 20, 15]
    mesh, _ = mesh_of(np.linalg.norm(np.cross(offsets, axis), axis=-1) <= radius)
    middle = mesh.points[np.abs(mesh.points[:, 0] - 25) < 15] - [25, 20, 15]
    radii = np.linalg.norm(np.cross(middle, axis), axis=1)
    assert abs(radii.mean() - radius) < 0.12
    assert radii.std() < 0.15


@pytest.mark.parametrize("share", [0.03, 0.15, 0.5, 0.95])
def test_noise_gives_a_closed_surface_near_its_voxels(mesh_of, share):
    labels = np.random.default_rng(3).random((20, 18, 16)) < share
    mesh, (listed,) = mesh_of(labels)
    assert mesh.is_closed()
    assert listed["pieces"] == ndimage.label(labels, np.ones((3, 3, 3)))[1]
    assert_allclose(mesh.shell_volumes().sum(), labels.sum(), rtol=0.01)
    assert (mesh.points > -2.1).all() and (mesh.points < np.add(labels.shape, 1.1)).all()


def test_each_piece_and_cavity_keeps_its_own_volume(mesh_of):
    labels = np.zeros((30, 12, 12), np.uint8)
    labels[:12] = 1  # against five sides of the grid
    labels[4:8, 4:8, 4:8] = 0
    labels[20, 5, 5] = labels[24:29, 2:10, 11] = 1
    mesh, (listed,) = mesh_of(labels)
    assert mesh.is_closed()
    assert_allclose(sorted(mesh.shell_volumes()), [-64, 1, 40, 12**3], rtol=1e-3)
    assert listed["pieces"] == 3


def test_a_speck_in_a_thick_slice_does_not_become_a_spike(mesh_of):
    mesh, _ = mesh_of(np.ones((1, 1, 1)), affine=np.diag([0.7, 0.7, 5, 1]))
    assert np.ptp(mesh.points[:, 2]) < 6.6
    assert_allclose(mesh.shell_volumes(), [0.7 * 0.7 * 5], rtol=0.01)


def test_labels_can_be_chosen_and_threads_change_nothing(mesh_of):
    one, listed = mesh_of(columns(), "--threads", 1)
    assert [(entry["label"], entry["name"]) for entry in listed] == [(1, "Label 1"), (7, "Label 7")]
    assert np.array_equal(one.points, mesh_of(columns(), "--threads", 2)[0].points)
    assert_allclose(mesh_of(columns(), "--label", 7)[0].shell_volumes(), [7 * 9 * 9], rtol=1e-3)


@pytest.fixture
def segments(tmp_path):
    """Two that overlap, in two layers with one value, and an empty one."""
    layers = np.zeros((2, 30, 30, 30))
    layers[0, 2:28, 2:28, 2:28] = layers[1, 10:20, 10:20, 10:20] = 1
    named = [("Liver <&> ]]>", 0, 1, "1 0 0"), ("../T/1", 1, 1, "0 0.2 1"), ("None", 1, 2, "0 1 0")]
    return save_segments(tmp_path / "organs.seg.nrrd", layers, named)


def test_segments_keep_their_names_and_colours(segments, tmp_path):
    summary = succeed("surface", segments, "-o", tmp_path / "all.vtp")
    assert "label 1 (../T/1): 1 mL in 1 piece\n  label 2 (None): empty" in summary
    mesh = read_mesh(tmp_path / "all.vtp")
    names = mesh.data.GetFieldData().GetAbstractArray("Name")
    assert [names.GetValue(n) for n in range(names.GetNumberOfValues())] == [
        "Liver <&> ]]>",
        "../T/1",
    ]
    inner = mesh.triangles[vtk_to_numpy(mesh.data.GetCellData().GetArray("Structure")) == 1]
    assert np.abs(mesh.points[inner] - 14.5).max() < 6
    assert (mesh.point_array("RGB")[inner] == [0, 51, 255]).all()
    succeed("surface", segments, "-o", tmp_path / "all.ply")
    assert np.array_equal(
        read_mesh(tmp_path / "all.ply").point_array("RGB"), mesh.point_array("RGB")
    )


def test_each_label_can_have_its_own_file(segments, tmp_path):
    (tmp_path / "parts").mkdir()
    succeed("surface", segments, "-o", tmp_path / "parts" / "{name}.stl")
    volumes = {path.name: read_mesh(path).shell_volumes() for path in tmp_path.glob("parts/*")}
    assert volumes == pytest.approx({"Liver _&_ ]]_.stl": 26**3, "___T_1.stl": 1000}, rel=1e-3)


def test_equal_names_get_different_files(tmp_path):
    named = [("rib", 0, 1, "1 1 1"), ("Rib", 0, 7, "1 1 1")]
    source = save_segments(tmp_path / "ribs.seg.nrrd", columns()[None], named)
    succeed("surface", source, "-o", tmp_path / "{name}.ply")
    assert {path.name for path in tmp_path.glob("*.ply")} == {"rib.ply", "Rib_2.ply"}


def test_a_structure_set_is_meshed_where_it_was_drawn(tmp_path):
    series = make_series(tmp_path / "ct")
    drawn = {"GTV": [circle(20, 18, 8, z) for z in range(3, 8)]}
    source = make_structure_set(tmp_path / "rs.dcm", series, drawn)
    succeed("convert", source, tmp_path / "gtv.nii", "--image", tmp_path / "ct")
    succeed("surface", source, "-o", tmp_path / "{name}.ply", "--image", tmp_path / "ct")
    affine = nib.load(tmp_path / "gtv.nii").affine
    points = read_mesh(tmp_path / "GTV.ply").in_voxels(affine)
    assert_allclose((points.min(0) + points.max(0)) / 2, [20, 18, 5], atol=0.3)


def test_the_picture_shows_each_side_where_it_says(tmp_path):
    labels = np.zeros((40, 40, 40), np.uint8)
    labels[30:, 30:, 30:], labels[:10, :10, :10] = 1, 2  # red lies left, behind and above
    source = save(tmp_path / "labels.nii", labels[::-1], np.diag([1.0, -1, 1, 1]))
    bare = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    run("surface", source, "-o", tmp_path / "a.stl", "--preview", tmp_path / "a.png", env=bare)
    picture = np.asarray(Image.open(tmp_path / "a.png")).astype(int)
    front, right, below = picture[46:814, 16:784], picture[46:426, 792:], picture[434:814, 792:]
    for tile, red_lies in (front, (-1, 1)), (right, (-1, -1)), (below, (1, 1)):
        red, green = (np.argwhere(tile[..., n] - tile[..., 1 - n] > 40).mean(0) for n in (0, 1))
        assert tuple(np.sign(red - green)) == red_lies


def test_the_picture_shows_what_lies_inside(segments, tmp_path):
    succeed("surface", segments, "-o", tmp_path / "a.stl", "--preview", tmp_path / "a.png")
    picture = np.asarray(Image.open(tmp_path / "a.png"))
    assert (picture[430, 400].argmax(), picture[430, 150].argmax()) == (2, 0)


@pytest.mark.parametrize(
    ("voxels", "more", "cause"),
    [
        (np.zeros((4, 4, 4), np.uint8), (), "has no voxel of any label"),
        (columns(), ("--label", 3), "has no voxel of the chosen labels"),
        (columns(), ("--label", "liver"), 'has no label named "liver"'),
        (columns(np.float32) / 2, (), "is not a label map"),
        (np.arange(8000, dtype=np.int16).reshape(20, 20, 20), (), "is not a label map"),
        (np.random.default_rng(1).integers(0, 200, (110,) * 3, np.uint8), (), "looks like a scan"),
        (columns(), ("--report", "labels.nii"), "is an input"),
        (columns(), ("--preview", "absent/a.png"), "cannot be written"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, voxels, more, cause):
    source = save(tmp_path / "labels.nii", voxels)
    assert cause in fail("surface", source, "-o", "a.stl", *more, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("words", [("a.nii",), ("-o", "a.stl"), ("a.nii", "-o", "a.obj")])
def test_wrong_usage(words):
    assert run("surface", *words).returncode == 2


def test_vtk_is_loaded_only_for_its_own_formats(tmp_path):
    source, traced = save(tmp_path / "a.nii", columns()), os.environ | {"LD_DEBUG": "files"}
    assert "libvtk" in run("surface", source, "-o", tmp_path / "a.stl", env=traced).stderr
    assert "libvtk" not in run("surface", source, "-o", tmp_path / "a.ply", env=traced).stderr
    assert "libvtk" not in run("convert", source, tmp_path / "b.nii", env=traced).stderr


@pytest.mark.parametrize("read", [str, nib.load, sitk.ReadImage])
def test_python_places_images_as_the_program_places_files(mesh_of, tmp_path, monkeypatch, read):
    monkeypatch.setenv("SLICEFILL_PROGRAM", str(PROGRAM))
    mesh, listed = mesh_of(columns(), "--label", 7, affine=AFFINE)
    (made,) = slicefill.surface(read(tmp_path / "labels.nii"), tmp_path / "{name}.ply", label=7)
    assert (made.label, made.pieces, made.file) == (7, 1, tmp_path / "7.ply")
    assert made.volume_ml == pytest.approx(listed[0]["volume_ml"])
    assert_allclose(read_mesh(made.file).points, mesh.points, atol=1e-3)


@pytest.mark.parametrize("dtype", [bool, np.int8, ">u2", np.int64, np.float32])
def test_python_turns_an_array_s_indices_into_x_y_and_z(tmp_path, monkeypatch, dtype):
    monkeypatch.setenv("SLICEFILL_PROGRAM", str(PROGRAM))
    slicefill.surface((columns() == 1).astype(dtype), tmp_path / "a.stl", spacing=(1, 2, 3))
    mesh = read_mesh(tmp_path / "a.stl")
    assert_allclose(mesh.data.GetCenter(), [5.5, 16, 15], atol=0.3)
    assert_allclose(mesh.shell_volumes(), [8 * 11 * 9 * 6], rtol=1e-3)


def test_python_says_what_is_wrong(tmp_path, monkeypatch):
    monkeypatch.setenv("SLICEFILL_PROGRAM", str(PROGRAM))
    with pytest.raises(ValueError, match=": labels: has no voxel"):
        slicefill.surface(np.zeros((3, 3, 3)), tmp_path / "a.stl")
    monkeypatch.delenv("SLICEFILL_PROGRAM")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("slicefill._program._FOLDER", tmp_path)
    with pytest.raises(FileNotFoundError, match="slicefill program"):
        slicefill.surface(columns(), tmp_path / "a.stl")
