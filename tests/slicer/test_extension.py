"""The project as a Slicer extension, against a stand-in with only the variables that we read."""

import hashlib
import json
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from tools_support import call

ROOT = Path(__file__).parents[2]
MODULES = "lib/Slicer/qt-scripted-modules"


@pytest.fixture
def configure(tmp_path):
    (tmp_path / "nothing.cmake").touch()
    (tmp_path / "SlicerConfig.cmake").write_text(
        f"set(Slicer_USE_FILE {tmp_path}/nothing.cmake)\n"
        f"set(Slicer_EXTENSION_GENERATE_CONFIG {tmp_path}/nothing.cmake)\n"
        "set(Slicer_EXTENSION_CPACK CPack)\n"
        f"set(Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR {MODULES})\n"
    )
    return ["cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}"]


@pytest.fixture
def release(tmp_path):
    """The options for a machine that has no library installed, and a release to download."""
    folder = tmp_path / "release"
    (folder / "SliceFill" / "slicefill").mkdir(parents=True)
    (folder / "SliceFill" / "slicefill" / "libslicefill.so").write_text("released")
    stem = folder / f"SliceFill-linux-{platform.machine()}"
    archive = Path(shutil.make_archive(str(stem), "gztar", folder, "SliceFill"))
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    (folder / "sums").write_text(f"00  SliceFill-macos-arm64.tar.gz\n{checksum}  {archive.name}\n")
    bare = [f"-DCMAKE_FIND_ROOT_PATH={folder}", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
    own = [f"-DSLICEFILL_ARCHIVES={folder}/sums", f"-DSLICEFILL_RELEASE_URL={folder.as_uri()}"]
    return archive, bare + own


def packed(build):
    call("cpack", "-G", "TGZ", "-D", "CPACK_PACKAGE_FILE_NAME=extension", cwd=build)
    names = call("tar", "-tf", build / "extension.tar.gz").splitlines()
    return {name.removeprefix(f"extension/{MODULES}/") for name in names if name[-1] != "/"}


@pytest.mark.skipif(not shutil.which("patchelf"), reason="needs patchelf")
def test_it_is_built_from_source_until_there_is_a_release(configure, tmp_path):
    address = "https://example.org/slicefill.git"
    quick = ["-DCMAKE_BUILD_TYPE=None", "-DSLICEFILL_ONEDNN=OFF"]
    call(*configure, *quick, f"-DSLICEFILL_REPOSITORY={address}", "-DSLICEFILL_ARCHIVES=none")
    files = packed(tmp_path / "build")
    assert {"SegmentEditorSliceFill.py", "slicefill/libslicefill.so"} <= files
    assert not any(name.startswith("extension/") for name in files)
    entry = json.loads((tmp_path / "build" / "slicefill.json").read_text())
    assert (entry["scm_url"], entry["category"]) == (address, "Segmentation")


def test_a_machine_without_libraries_packages_the_release(configure, release, tmp_path):
    call(*configure, *release[1])
    assert packed(tmp_path / "build") == {"slicefill/libslicefill.so"}


def test_an_archive_that_is_not_the_listed_one_is_refused(configure, release):
    archive, options = release
    archive.write_bytes(archive.read_bytes() + bytes(1))
    result = subprocess.run([*configure, *options], capture_output=True, text=True)
    assert result.returncode and "HASH mismatch" in result.stderr


@pytest.mark.parametrize("name", ["ICONURL", "SCREENSHOTURLS"])
def test_the_pictures_have_literal_addresses_that_lead_to_our_files(name):
    top = (ROOT / "CMakeLists.txt").read_text()
    (address,) = re.findall(rf'set\(EXTENSION_{name} "(https://[^"$]+)"\)', top)
    assert (ROOT / address.partition("/main/")[2]).is_file()
