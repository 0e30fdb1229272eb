"""What the tests of the program share: a way to run it, and small volumes to give it."""

import csv
import os
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLICEFILL_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "bin" / "slicefill"
SHARED = Path(os.environ.get("SLICEFILL_SHARED", ROOT.parent / "shared"))

# For a build with the sanitizers.
KNOWN_LEAKS = Path(__file__).with_name("program_leaks.supp")
os.environ.setdefault("LSAN_OPTIONS", f"suppressions='{KNOWN_LEAKS}':print_suppressions=0")

# Oblique, anisotropic and off centre, so that no mix-up of axes or signs goes unseen.
AFFINE = np.array([[0.64, -0.72, 0, 11], [0.48, 0.96, 0, -7], [0, 0, -2.5, 30], [0, 0, 0, 1]])


def run(*arguments, **options) -> subprocess.CompletedProcess:
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def succeed(*arguments) -> str:
    done = run(*arguments)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def fail(*arguments, **options) -> str:
    """Returns the one line that a failure prints."""
    done = run(*arguments, **options)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def rows_of(path, **wanted) -> list[dict]:
    with path.open(newline="", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def fill_arguments(labels, output, *more) -> tuple:
    return ("fill", labels, "--output", output, "--method", "smooth", *more)


def columns(dtype=np.uint8) -> np.ndarray:
    """Labels 1 and 7 as two straight columns on slices 1 to 9, indexed [x, y, z].

    Every method must fill a straight column exactly, so this is the answer to `thinned(columns())`.
    """
    labels = np.zeros((24, 20, 11), dtype)
    labels[2:10, 3:14, 1:10] = 1
    labels[14:21, 8:17, 1:10] = 7
    return labels


def thinned(labels: np.ndarray) -> np.ndarray:
    """Slices 1, 5, 9 and so on."""
    drawn = np.zeros_like(labels)
    drawn[:, :, 1::4] = labels[:, :, 1::4]
    return drawn


def save(path: Path, voxels: np.ndarray, affine: np.ndarray = AFFINE) -> Path:
    """Writes voxels indexed [x, y, z], whose affine leads to RAS, in the format of the name."""
    if ".nii" in path.name or ".hdr" in path.name:
        nib.save(nib.Nifti1Image(voxels, affine, dtype=voxels.dtype), path)
        return path
    image = sitk.GetImageFromArray(voxels.T)
    lps = np.diag([-1, -1, 1]) @ affine[:3]
    spacing = np.linalg.norm(lps[:, :3], axis=0)
    image.SetSpacing(spacing)
    image.SetOrigin(lps[:, 3])
    image.SetDirection((lps[:, :3] / spacing).ravel())
    sitk.WriteImage(image, path, useCompression="raw" not in path.name)
    return path


def load(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The voxels and the affine, as ITK reads them."""
    image = sitk.ReadImage(path)
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return sitk.GetArrayFromImage(image).T, np.diag([-1, -1, 1, 1]) @ affine
