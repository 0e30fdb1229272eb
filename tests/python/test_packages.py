"""`pip install` and the Debian package, each used away from the checkout."""

import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from dicom_support import circle, make_series, make_structure_set, rasterise
from itk_snap_support import layer_path, make_study
from numpy.testing import assert_array_equal
from program_support import BUILD, ROOT, columns, load, save, thinned
from tools_support import call

MODELS = {path.name for path in (ROOT / "resources/models").iterdir()}

MAIN_JOB = """
import numpy as np, slicefill
labels = np.zeros((5, 32, 32), np.uint8)
labels[::4, 8:24, 8:24] = 1
filled, report = slicefill.fill(labels, device="cpu", return_report=True)
assert filled[:, 10:22, 10:22].all() and report.backend in ("int8", "onednn")
scan = np.where(labels[[0, 0, 0]], 100, -100).astype(np.int16)
assert slicefill.upsample(scan, spacing=(5, 1, 1), device="cpu").shape == (5, 32, 32)
print(open("/proc/self/maps").read())
"""


def pip_install(folder: Path, requirement, **variables) -> Path:
    """Into a new environment. Returns the package's folder there."""
    call(sys.executable, "-m", "venv", folder / "venv")
    call(folder / "venv/bin/pip", "install", "--no-compile", requirement, **variables)
    (package,) = folder.glob("venv/lib/*/site-packages/slicefill")
    assert {path.name for path in (package / "slicefill-models").iterdir()} == MODELS
    return package


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_pip_installs_the_last_commit_from_a_git_address(tmp_path):
    package = pip_install(tmp_path, f"git+{ROOT.as_uri()}", CMAKE_ARGS="-DSLICEFILL_CUDA=OFF")
    mapped = call(tmp_path / "venv/bin/python", "-c", MAIN_JOB, cwd=tmp_path)
    assert str(package / "libslicefill.so") in mapped
    drawn = save(tmp_path / "drawn.nrrd", thinned(columns()))
    call(tmp_path / "venv/bin/slicefill", "fill", drawn, "-o", drawn, "-m", "smooth")
    assert_array_equal(load(drawn)[0], columns())
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("library", ["JANSSON", "ONEDNN"])
def test_a_missing_library_stops_the_build_and_says_what_to_install(library, tmp_path):
    options = ["-DSLICEFILL_PROGRAM=OFF", "-DSLICEFILL_CUDA=OFF", f"-D{library}_LIBRARY=OFF"]
    done = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, *options], capture_output=True)
    assert done.returncode and b"apt install libjansson-dev libdnnl-dev" in done.stderr


@pytest.fixture(scope="module")
def deb(tmp_path_factory) -> Path:
    if not shutil.which("dpkg-shlibdeps") or not shutil.which("help2man"):
        pytest.skip("needs dpkg-dev and help2man")
    folder = tmp_path_factory.mktemp("deb")
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("*.deb")
    return package


@pytest.fixture(scope="module")
def usr(deb) -> Path:
    call("dpkg-deb", "--extract", deb, deb.parent / "root")
    return deb.parent / "root/usr"


def test_the_deb_depends_on_every_library_that_it_loads(deb, usr):
    depends = {entry.split()[0] for entry in call("dpkg-deb", "-f", deb, "Depends").split(",")}
    binaries = [usr / "bin/slicefill", *usr.glob("lib/*.so")]
    headers = call("objdump", "--private-headers", *binaries)
    assert all(path.startswith("$ORIGIN") for path in re.findall(r"PATH +(\S+)", headers))
    needed = set(re.findall(r"NEEDED +(\S+)", headers)) - {path.name for path in usr.glob("lib/*")}
    files = {Path(line).name for line in call("dpkg", "--listfiles", *depends).splitlines()}
    assert "libdnnl.so.2" in needed or "libdnnl.so.3" in needed
    assert needed - files == set()
    assert not any(name.endswith("-dev") for name in depends)


def test_the_deb_has_every_program_plugin_and_model(usr):
    def names(folder, pattern="*"):
        return {path.name for path in folder.glob(pattern)}

    assert names(usr / "bin") == names(BUILD / "bin")
    assert names(usr / "lib", "slicefill-*.so") == names(BUILD / "lib", "slicefill-*.so")
    assert names(usr / "lib/slicefill-models") == MODELS
    assert len(names(usr / "lib/slicefill-slicer")) == 4
    for module in (usr / "lib/slicefill-slicer").iterdir():
        assert "<executable>" in call(module, "--xml", PATH="/usr/bin:/bin")


def test_the_debs_program_and_plugins_work(usr, tmp_path):
    program, filled = usr / "bin/slicefill", tmp_path / "filled.nii.gz"
    call(program, "fill", save(tmp_path / "drawn.nii.gz", thinned(columns())), "-o", filled)
    assert load(filled)[0][4:8, 5:12, 1:10].all()

    call(program, "surface", filled, "--label", "1", "-o", tmp_path / "column.stl")
    assert (tmp_path / "column.stl").stat().st_size > 1000

    scan = save(tmp_path / "scan.nii.gz", 100 * columns("i2"))
    call(program, "upsample", scan, "-o", tmp_path / "denser.nii.gz")
    assert load(tmp_path / "denser.nii.gz")[0].shape == (24, 20, 21)

    study = make_study(tmp_path / "study")
    call(program, "fill", study, "-o", study, "-m", "smooth")
    assert_array_equal(load(layer_path(study, 2))[0], columns())

    series, contours = make_series(tmp_path / "ct"), [circle(20, 20, 8, z) for z in (1, 5)]
    drawn = make_structure_set(tmp_path / "rs.dcm", series, {"a": contours})
    call(program, "fill", drawn, "-i", series.folder, "-o", drawn, "-m", "smooth")
    assert rasterise(drawn, "a")[20, 20, 1:6].all()


def test_the_deb_has_the_nodes_service_and_leaves_it_off(deb, usr):
    unit = (usr / "lib/systemd/system/slicefill-node.service").read_text()
    program, command, settings = re.search(r"^ExecStart=/(\S+) (\S+) /(.*)", unit, re.M).groups()
    listing = call(usr.parent / program, command, usr.parent / settings, "--check")
    assert "address = 127.0.0.1\n" in listing and "spool = /var/lib/slicefill/" in listing
    assert "\nStateDirectory=slicefill\n" in unit and "\nUser=slicefill\n" in unit
    assert (usr / "lib/sysusers.d/slicefill.conf").read_text().startswith("u slicefill ")
    assert call("dpkg-deb", "--info", deb, "conffiles").split() == [f"/{settings}"]
    on_installing = re.findall(r"systemctl (\S+)", call("dpkg-deb", "--info", deb, "postinst"))
    assert on_installing == ["daemon-reload", "try-restart"]
    assert not list(usr.parent.rglob("*.wants"))


def test_each_command_has_a_man_page_with_its_options(usr):
    program = usr / "bin/slicefill"
    listing = call(program, "--help").split("Commands:\n")[1].split("\n\n")[0]
    commands = re.findall(r"^  ([a-z]+) ", listing, re.MULTILINE)
    assert "fill" in commands
    for words in [[], *([command] for command in commands)]:
        path = usr / "share/man/man1" / ("-".join(["slicefill", *words]) + ".1.gz")
        page = gzip.decompress(path.read_bytes()).decode().replace("\\-", "-")
        for option in re.findall(r"--[a-z-]+", call(program, *words, "--usage")):
            assert re.search(rf"^\.[TH]P\n.*\\fB{option}\\fR", page, re.MULTILINE), (path, option)
