import shutil
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from dicom_support import circle, make_series, make_structure_set, rasterise
from itk_snap_support import layer_path, make_study
from numpy.testing import assert_array_equal
from PIL import Image
from program_support import ROOT, columns, load, save, succeed, thinned
from tools_support import assert_self_contained, call

import slicefill

WHEEL = "*-manylinux_2_28_x86_64.whl"
needs_cuda = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


@pytest.fixture(scope="module")
def venv(made, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    call(sys.executable, "-m", "venv", folder)
    call(folder / "bin/pip", "install", "--no-compile", made(WHEEL))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def package(venv) -> Path:
    return next(venv.glob("lib/*/site-packages/slicefill"))


def test_the_wheel_carries_all_that_it_needs(made, venv, package, fill_case):
    assert made(WHEEL).stat().st_size < 60e6
    assert_self_contained(package)
    result = fill_case(venv / "bin/python")
    assert result["backend"] in ("int8", "onednn") and "program_dice" in result


def test_the_wheels_command_fills_dicom_and_workspaces(venv, package, tmp_path):
    command, series = venv / "bin/slicefill", make_series(tmp_path / "ct")
    drawn = make_structure_set(
        tmp_path / "rs.dcm", series, {"a": [circle(20, 20, 8, z) for z in (1, 5)]}
    )
    dataset = pydicom.dcmread(drawn)
    dataset.SpecificCharacterSet = "ISO_IR 144"
    dataset.StructureSetROISequence[0].ROIName = "Печень"
    dataset.save_as(drawn)
    call(command, "fill", drawn, "-i", series.folder, "-o", drawn, "--label", "Печень")
    assert rasterise(drawn, "Печень")[20, 20, 1:6].all()

    study = make_study(tmp_path / "study")
    call(command, "fill", study, "-o", study, "-m", "smooth")
    assert_array_equal(load(layer_path(study, 2))[0], columns())


def test_the_wheel_reads_its_own_data_and_not_the_build_machines(venv, package, tmp_path):
    drawn, series = save(tmp_path / "a.nii", thinned(columns())), make_series(tmp_path / "ct")
    traced = ["strace", "-f", "-A", "-o", tmp_path / "log", "-e", "trace=openat"]
    command = [*traced, venv / "bin/slicefill"]
    call(*command, "convert", series.folder, tmp_path / "scan.nii")
    call(*command, "fill", drawn, "-o", tmp_path / "b.nii", "--preview", tmp_path / "ours.png")
    opened = [line for line in (tmp_path / "log").read_text().splitlines() if "= -1" not in line]
    # Fontconfig lists its sample settings, wherever they are, and applies none.
    assert not [line for line in opened if "/slicefill/conda-" in line and ".avail" not in line]
    for name in ("data/dicom.dic", "DejaVuSans.ttf"):
        assert any(str(package) in line and name in line for line in opened), name
    succeed("fill", drawn, "-o", tmp_path / "c.nii", "--preview", tmp_path / "debian.png")
    ours, debian = (np.array(Image.open(tmp_path / f"{n}.png"), int) for n in ("ours", "debian"))
    assert np.abs(ours - debian).mean() < 3


@needs_cuda
def test_the_cuda_extra_brings_what_the_gpu_library_loads(made, venv, package):
    call(venv / "bin/pip", "install", f"{made(WHEEL)}[cuda]")
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"
    library = package / "libslicefill-cuda.so"
    mapped = call(venv / "bin/python", "-c", script, library, LD_LIBRARY_PATH="").split()
    nvidia = {path for path in mapped if "/libcudnn" in path or "/libcublas" in path}
    assert len(nvidia) >= 5 and all(path.startswith(str(package.parent)) for path in nvidia)
    assert "without CUDA" not in call(venv / "bin/slicefill", "devices")


def test_the_debian_package_fills(made, case, tmp_path):
    call("dpkg-deb", "--extract", made("slicefill_*.deb"), tmp_path)
    arrays = np.load(case)
    drawn, scan = (save(tmp_path / f"{n}.nii", arrays[n].T, np.eye(4)) for n in ("labels", "scan"))
    program = tmp_path / "usr/bin/slicefill"
    call(program, "fill", drawn, "-i", scan, "-o", drawn)
    differing = np.count_nonzero(arrays["expected"] != load(drawn)[0].T)
    assert differing <= 0.001 * np.count_nonzero(arrays["expected"])


@needs_cuda
def test_the_debian_companion_puts_the_gpu_library_where_it_is_looked_for(made, tmp_path):
    program, companion = tmp_path / "usr/bin/slicefill", made("slicefill-cuda_*.deb")
    call("dpkg-deb", "--extract", made("slicefill_*.deb"), tmp_path)
    assert "without CUDA" in call(program, "devices")
    call("dpkg-deb", "--extract", companion, tmp_path)
    assert "without CUDA" not in call(program, "devices")
    assert f"slicefill (= {slicefill.__version__})" in call("dpkg-deb", "-f", companion, "Depends")


def test_the_slicer_archive_fills_beside_vtk_and_itk(unpack, fill_case):
    folder = unpack("SliceFill-linux-x86_64.tar.gz") / "SliceFill"
    assert_self_contained(folder)
    beside_the_effect = {path.name for path in (folder / "SegmentEditorSliceFillLib").iterdir()}
    assert beside_the_effect == {"SliceFill.py", "slicefill.png"}
    assert (folder / "slicefill/libslicefill-cuda.so").exists() == bool(shutil.which("nvcc"))
    fill_case(sys.executable, package=[folder])
    script = ROOT / "tests/slicer/archive_check.py"
    mapped = call(sys.executable, "-I", "-B", script, folder, cwd=folder.parent)
    assert "libvtkCommonCore" in mapped and "libvtkITK" in mapped
    for name in ("libslicefill.so", "libslicefill-dnnl", "libslicefill-jansson"):
        assert str(folder / "slicefill" / name) in mapped
