"""ARM's packages under qemu-user. Those for macOS can only be looked at here."""

import re
import sys

import pytest
from program_support import ROOT
from tools_support import call

sys.path.insert(0, str(ROOT / "tools/packages"))
from systems import arm_compiler
from workshop import conda, pypi


def test_the_c_tests_pass_on_arm(made):
    """Those that take seconds there, and not minutes."""
    quick = "test_(denser|metrics|released_header|specks)"
    call(
        "ctest", "--test-dir", ROOT / "build/packages/linux-arm64", "-R", quick, "--no-tests=error"
    )


def test_the_arm_wheel_fills_with_neon_and_blas(made, fill_case, tmp_path):
    wheel, platform = made("*-manylinux_2_28_aarch64.whl"), "manylinux_2_28_aarch64"
    options = ["--no-deps", "--platform", platform, "--target", tmp_path]
    call(sys.executable, "-m", "pip", "install", *options, wheel)
    python = conda("linux-aarch64", "python=3.12") / "prefix/bin/python"
    numpy = pypi("manylinux2014_aarch64", "--python-version=3.12", "numpy==1.26.4")
    qemu = ["qemu-aarch64", "-L", arm_compiler() / "aarch64-conda-linux-gnu/sysroot", python]
    assert fill_case(*qemu, package=[tmp_path], PYTHONPATH=numpy)["backend"] == "blas"

    objdump = arm_compiler() / "bin/aarch64-conda-linux-gnu-objdump"
    (winograd,) = ROOT.glob("build/packages/linux-arm64/core/**/winograd.c.o")
    assert re.search(r"fadd\s+v\d+\.4s", call(objdump, "-d", winograd))


@pytest.mark.parametrize("processor", ["arm64", "x86_64"])
def test_the_macos_library_needs_only_the_system(unpack, processor):
    wheel = unpack(f"*-macosx_11_0_{processor}.whl")
    archive = unpack(f"SliceFill-macos-{processor}.tar.gz") / "SliceFill"
    declared = re.findall(
        r"SLICEFILL_API[^(;]*\b(slicefill_\w+)\(", (ROOT / "core/include/slicefill.h").read_text()
    )
    for library in (folder / "slicefill/libslicefill.dylib" for folder in (wheel, archive)):
        headers = call("llvm-objdump", "--macho", "--private-headers", library)
        assert f" {processor.upper()} " in headers
        assert processor != "arm64" or "LC_CODE_SIGNATURE" in headers  # or it would not load
        needed = re.findall(r"LC_LOAD_DYLIB\n.*\n +name \S*/(\S+)", headers)
        assert sorted(needed) == ["Accelerate", "libSystem.B.dylib"]
        exported = call("llvm-objdump", "--macho", "--exports-trie", library)
        assert set(re.findall(r" _(slicefill_\w+)", exported)) == set(declared)
        assert (library.parent / "slicefill-models/deep.safetensors").exists()
