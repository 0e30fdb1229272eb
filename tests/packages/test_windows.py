"""The Windows packages, under Wine."""

import re
import subprocess
import sys

import numpy as np
import pytest
from dicom_support import circle, make_series, make_structure_set, rasterise
from itk_snap_support import Client, layer_path, make_study
from numpy.testing import assert_array_equal
from program_support import ROOT, columns, load, save, succeed, thinned
from tools_support import call

sys.path.insert(0, str(ROOT / "tools/packages"))
from workshop import conda, pypi

NUMPY = "numpy==1.26.4"


@pytest.fixture(scope="module", autouse=True)
def wine(made, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("wine")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WINEPREFIX", str(prefix))
        patch.setenv("WINEDEBUG", "-all")
        patch.setenv("WINEDLLOVERRIDES", "mscoree,mshtml=")
        patch.setenv("LC_ALL", "C.UTF-8")
        # Wine's services would hold the pipes of the first command open until they end.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
        subprocess.run(["wineserver", "--persistent"], **quiet)
        try:
            subprocess.run(["wineboot", "--init"], **quiet)
            subprocess.run(["wine", "winecfg", "-v", "win10"], **quiet)
            yield
        finally:
            subprocess.run(["wineserver", "--kill"])
            subprocess.run(["rm", "-rf", prefix])


@pytest.fixture(scope="module")
def program(unpack) -> list:
    folder = unpack("slicefill-program-windows-x86_64.zip")
    return ["wine", (folder / "slicefill").rename(folder / "Müller 測試") / "slicefill.exe"]


@pytest.fixture(scope="module")
def python(tmp_path_factory) -> list:
    """A new environment of a real Windows Python, with NumPy."""
    base, folder = conda("win-64", "python=3.11") / "prefix", tmp_path_factory.mktemp("python")
    call("cp", "-aT", base, folder)
    call(
        "cp", "-aT", pypi("win_amd64", "--python-version=3.11", NUMPY), folder / "Lib/site-packages"
    )
    for library in folder.glob("Library/bin/*.dll"):  # which activating it would put on the PATH
        if not (folder / library.name).exists():
            library.rename(folder / library.name)
    for library in [*folder.glob("api-ms-*.dll"), folder / "ucrtbase.dll"]:  # Wine has its own
        library.unlink(missing_ok=True)
    return ["wine", folder / "python.exe"]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder that only Unicode names."""
    (tmp_path / "患者 é").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path / "患者 é"


def test_the_c_tests_pass(program):
    libraries = program[1].parent
    call("ctest", "--test-dir", ROOT / "build/packages/windows-x86_64", WINEPATH=libraries)


def test_the_wheel_installs_and_fills(made, python, fill_case):
    pip = {"PYTHONPATH": pypi(None, "pip", "wheel", "packaging")}
    assert made("*-win_amd64.whl").stat().st_size < 60e6
    call(*python, "-m", "pip", "install", "--no-index", made("*-win_amd64.whl"), **pip)
    result = fill_case(*python)
    assert result["backend"] in ("int8", "onednn") and "program_dice" in result
    assert "usable" in call("wine", python[1].parent / "Scripts/slicefill.exe", "devices")


def test_the_slicer_archive_fills(unpack, python, fill_case):
    folder = unpack("SliceFill-windows-x86_64.zip") / "SliceFill"
    assert "SliceFill" in fill_case(*python, package=[folder])["package"]


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.nhdr", "a.mha"])
def test_a_file_is_filled_in_place(program, here, name):
    save(here.parent / "drawn.nii", thinned(columns()))
    path = f"{here.name}\\{name}"
    call(*program, "convert", "drawn.nii", path)
    call(*program, "fill", path, "-o", path, "-m", "smooth")
    succeed("convert", here / name, here.parent / "filled.nii")
    assert_array_equal(load(here.parent / "filled.nii")[0], columns())


def test_an_input_is_not_replaced_under_another_spelling(program, here):
    save(here / "drawn.nii", thinned(columns()))
    before = save(here / "scan.nii", columns("i2")).read_bytes()
    words = ["fill", "drawn.nii", "--image", "scan.nii", "--output", ".\\SCAN.nii"]
    done = subprocess.run([*program, *words], cwd=here, capture_output=True, text=True)
    assert done.returncode == 1 and "is an input" in done.stderr
    assert (here / "scan.nii").read_bytes() == before


def test_batch_and_evaluate(program, here):
    for name in ("a", "b"):
        (here / name).mkdir()
        save(here / name / "labels.nii.gz", thinned(columns()))
    (here / "list.csv").write_text("labels\na\\labels.nii.gz\nb\\labels.nii.gz\n")
    for source, output in [(here.name, "of_folder"), (f"{here.name}\\list.csv", "of_list")]:
        call(*program, "batch", source, "-o", output, "-m", "smooth")
        assert_array_equal(load(here.parent / output / "b/labels.nii.gz")[0], columns())
    save(here.parent / "whole.nii", columns())
    pages = ["--csv", "scores.csv", "--html", "a.html", "--preview", "a.png"]
    call(*program, "evaluate", "whole.nii", "-m", "sbi", *pages)
    succeed("evaluate", "whole.nii", "-m", "sbi", "--csv", "linux.csv")
    ours, linux = (
        np.genfromtxt(f"{n}.csv", delimiter=",", names=True) for n in ("scores", "linux")
    )
    assert len(ours) and (ours["dice"] == 1).all()
    assert_array_equal(ours["dice"], linux["dice"])


@pytest.mark.parametrize("codec", ["--raw", "--j2k", "--jpegls", "--jpeg"])
def test_dicom_is_read_and_filled(program, here, codec):
    series = make_series(here / "ct")
    succeed("convert", series.folder, here.parent / "linux.nii")
    for path in series.folder.iterdir():
        call("gdcmconv", codec, path, path)
    call(*program, "convert", f"{here.name}\\ct", "scan.nii")
    assert_array_equal(load("scan.nii")[0], load("linux.nii")[0])
    make_structure_set(here / "rs.dcm", series, {"a": [circle(20, 20, 8, z) for z in (1, 5)]})
    call(*program, "fill", here.name, "-o", "filled.dcm", "-m", "smooth")
    assert rasterise(here.parent / "filled.dcm", "a")[20, 20, 1:6].all()


def test_ducts_agree_with_linux(program, here):
    from denser_support import abdomen, write_model  # which loads PyTorch

    save(here.parent / "ct.nii", abdomen()[0].T, np.diag([1, 1, 4, 1]))
    call(*program, "upsample", "ct.nii", "-o", "denser.nii")
    succeed("upsample", "ct.nii", "-o", "linux.nii")
    assert np.abs(load("denser.nii")[0] - load("linux.nii")[0]).max() <= 8  # HU
    words = ["ducts", "ct.nii", "--model", write_model(here.parent / "by-brightness").name]
    call(*program, *words, "-o", "tree.nii", "--html", "tree.html")
    succeed(*words, "-o", "linux_tree.nii")
    assert load("tree.nii")[0].any() and (here.parent / "tree.html").exists()
    assert_array_equal(load("tree.nii")[0], load("linux_tree.nii")[0])


def test_the_service_fills_a_workspace(program, here):
    command = [*program, "serve", "--port", "0", "--threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            greeting = "".join(server.stdout.readline() for _ in range(4))
            url, token = re.search(r"(http://\S+)\s+Token: +(\w+)", greeting).groups()
            client = Client(url)
            client.log_in(token)
            ticket = client.submit(make_study(here.parent / "study"))
            status, log = client.follow(ticket)
            assert status == "success", log
            result = client.download(ticket, here.parent)
            assert_array_equal(load(layer_path(result, 2))[0], columns())
        finally:
            server.kill()
