"""`make check-packages` runs these tests on what `make packages` made."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from program_support import ROOT
from tools_support import call

SCANS = Path("/usr/share/mricron/templates")
HIPPOCAMPI_AND_CAUDATES = [37, 38, 71, 72]
FILL_CASE = Path(__file__).with_name("fill_case.py")


@pytest.fixture(scope="session")
def made():
    """Finds one package by a pattern."""
    if "SLICEFILL_PACKAGES" not in os.environ:
        pytest.skip("`make check-packages` runs this")

    def find(pattern: str) -> Path:
        (path,) = Path(os.environ["SLICEFILL_PACKAGES"]).resolve().glob(pattern)
        return path

    return find


@pytest.fixture(scope="session")
def unpack(made, tmp_path_factory):
    def unpacked(pattern: str) -> Path:
        folder, path = tmp_path_factory.mktemp("a package"), made(pattern)
        shutil.unpack_archive(path, folder, "zip" if path.suffix == ".whl" else None)
        return folder

    return unpacked


@pytest.fixture(scope="session")
def case(made) -> Path:
    """Four structures of a brain MR on every fourth slice, and the checkout's fill of them."""
    box = np.s_[45:135, 80:160, 52:89]
    labels, scan = (np.asarray(nib.load(SCANS / f"{n}.nii.gz").dataobj) for n in ("aal", "ch2"))
    drawn = np.where(np.isin(labels, HIPPOCAMPI_AND_CAUDATES), labels, 0)[box].T.astype(np.uint8)
    drawn[np.arange(len(drawn)) % 4 != 0] = 0
    path = ROOT / "build/packages/case.npz"  # the GitHub workflow takes it to other systems
    np.savez(path, labels=drawn.copy(), scan=scan[box].T.copy())
    subprocess.run([sys.executable, FILL_CASE, path], check=True)
    assert np.count_nonzero(np.load(path)["expected"]) > 2.5 * np.count_nonzero(drawn)
    return path


@pytest.fixture(scope="session")
def fill_case(case, tmp_path_factory):
    """Runs fill_case.py with a Python, away from the checkout, and returns what it found."""
    folder = tmp_path_factory.mktemp("elsewhere")

    def run(*python, package=(), **variables) -> dict:
        result = json.loads(call(*python, FILL_CASE, case, *package, cwd=folder, **variables))
        assert str(ROOT / "ui-glue") not in result["package"] and ".venv" not in result["package"]
        return result

    return run
