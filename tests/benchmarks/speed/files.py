"""Phantoms as the files that each host takes."""

import nibabel as nib
import numpy as np


def write_raw(phantom, folder):
    """Returns the last arguments of fill_in_c."""
    phantom.labels.tofile(folder / "labels.raw")
    phantom.image.tofile(folder / "image.raw")
    sizes = [*phantom.labels.shape[::-1], *phantom.spacing[::-1]]
    return [folder / "labels.raw", folder / "image.raw", *sizes]


def write_nifti(array, spacing, path):
    path.parent.mkdir(exist_ok=True)
    nib.save(nib.Nifti1Image(array.T, np.diag([-spacing[2], -spacing[1], spacing[0], 1])), path)
    return path
