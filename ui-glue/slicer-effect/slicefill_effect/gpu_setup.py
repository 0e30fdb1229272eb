"""Fetches NVIDIA's libraries, which our CUDA back end needs and the archive does not carry."""

import shutil
from pathlib import Path

import slicer

import slicefill

PACKAGE = Path(slicefill.__file__).parent


def is_offered() -> bool:
    """We have a back end for this system, and NVIDIA's driver is installed."""
    return (PACKAGE / "libslicefill-cuda.so").exists() and bool(shutil.which("nvidia-smi"))


def install() -> None:
    """Beside our package, where the back end looks. Slicer's own packages stay as they are."""
    target = ["--upgrade", "--target", str(PACKAGE.parent)]
    slicer.util.pip_install([*target, *slicefill.CUDA_REQUIREMENTS])
