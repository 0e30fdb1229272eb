import platform
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from tools_support import assert_self_contained, call

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The script removes its compiler and build tree, so only the archive is left."""
    if not shutil.which("micromamba") or (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("needs micromamba on x86-64 Linux")
    folder = tmp_path_factory.mktemp("an archive")
    call(ROOT / "tools" / "slicer-archive", folder)
    call("tar", "-xf", "SliceFill-linux-x86_64.tar.gz", cwd=folder)
    yield folder / "SliceFill"
    shutil.rmtree(folder)


def test_the_archive_needs_only_the_c_library_that_slicer_needs(unpacked):
    assert_self_contained(unpacked)


def test_the_archive_is_a_folder_with_one_slicer_module(unpacked):
    assert [path.name for path in unpacked.glob("*.py")] == ["SegmentEditorSliceFill.py"]
    beside_the_effect = {path.name for path in (unpacked / "SegmentEditorSliceFillLib").iterdir()}
    assert beside_the_effect == {"SliceFill.py", "slicefill.png"}


@pytest.mark.skipif(not find_spec("slicer_core"), reason="needs slicer-core")
def test_the_archive_fills_beside_vtk_and_itk(unpacked):
    script = Path(__file__).with_name("archive_check.py")
    mapped = call(sys.executable, "-I", "-B", script, unpacked, cwd=unpacked.parent)
    assert "libvtkCommonCore" in mapped and "libvtkITK" in mapped
    for name in ("libslicefill.so", "libslicefill-dnnl", "libslicefill-jansson"):
        assert str(unpacked / "slicefill" / name) in mapped
