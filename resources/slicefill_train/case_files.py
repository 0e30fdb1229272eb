"""Reads the files of one case, in any format that SimpleITK has, onto one grid."""

import gzip
import itertools
import os
import zlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk

# Files that come with a volume, and are read through its header if at all.
COMPANIONS = (".raw", ".zraw", ".raw.gz", ".img", ".img.gz", ".json", ".txt", ".csv", ".ctbl")
GRID_TOLERANCE = 0.05  # voxels
POSITION_TAG = "0020|0032"
LABEL_TOLERANCE = 1e-4  # from a whole number, as in the library


def volumes_named(folder: Path, start: str) -> list[Path]:
    return [
        path
        for path in sorted(folder.iterdir())
        if path.name.lower().startswith(start) and not path.name.lower().endswith(COMPANIONS)
    ]


def _read_series(folder: Path) -> sitk.Image:
    series = sitk.ImageSeriesReader.GetGDCMSeriesIDs(str(folder))
    if len(series) != 1:
        raise SystemExit(f"{folder}: it must hold one DICOM series, and holds {len(series)}")
    reader, files = (
        sitk.ImageSeriesReader(),
        sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)),
    )
    if len(files) == 1:  # a multi-frame image
        return sitk.ReadImage(files[0])
    reader.SetFileNames(files)
    reader.MetaDataDictionaryArrayUpdateOn()
    volume = reader.Execute()
    positions = [reader.GetMetaData(index, POSITION_TAG).split("\\") for index in range(len(files))]
    steps = np.linalg.norm(np.diff(np.array(positions, float), axis=0), axis=1)
    if np.ptp(steps) > GRID_TOLERANCE * steps.mean():
        raise SystemExit(f"{folder}: its slices are unevenly spaced, or some are missing")
    return volume


def _check_length(path: Path, volume: sitk.Image) -> None:
    """ITK reads a NIfTI file that was cut short without a word."""
    if path.name.lower().endswith((".nii", ".nii.gz")):
        bits = volume.GetNumberOfPixels() * int(volume["bitpix"])
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if file.seek(0, os.SEEK_END) < float(volume["vox_offset"]) + bits // 8:
                raise EOFError("it was cut short")


def read_volume(path: Path, takes_first: bool = False) -> sitk.Image:
    """`takes_first` is for a scan that stacks several modalities, as the Decathlon's do."""
    try:
        volume = _read_series(path) if path.is_dir() else sitk.ReadImage(path)
        _check_length(path, volume)
    except (RuntimeError, ValueError, EOFError, OSError, zlib.error) as cause:
        reason = str(cause).strip().splitlines()[-1]
        raise SystemExit(f"{path}: cannot be read as a volume ({reason})") from None
    if takes_first and volume.GetDimension() == 4:
        return volume[:, :, :, 0]
    if volume.GetDimension() != 3:
        raise SystemExit(f"{path}: it has {volume.GetDimension()} dimensions, not 3")
    return volume


def intensities(volume: sitk.Image, path: Path) -> np.ndarray:
    voxels = sitk.GetArrayFromImage(volume)
    if voxels.ndim != 3 or voxels.dtype.kind == "c":
        raise SystemExit(f"{path}: a scan must have one value a voxel")
    if voxels.dtype.kind == "f" and not (known := np.isfinite(voxels)).all():
        voxels[~known] = voxels[known].min(initial=0)  # as tools mark what was not scanned
    return voxels


def _shares_voxels(volume: sitk.Image, grid: sitk.Image) -> bool:
    """Whether it is a box of the grid's voxels, whichever way its axes run."""
    corners = np.array(
        [
            grid.TransformPhysicalPointToContinuousIndex(volume.TransformIndexToPhysicalPoint(at))
            for at in itertools.product(*((0, size - 1) for size in volume.GetSize()))
        ]
    )
    nearest = corners.round()
    return bool(
        np.abs(corners - nearest).max() < GRID_TOLERANCE
        and sorted(np.ptp(nearest, axis=0) + 1) == sorted(volume.GetSize())
        and ((nearest >= 0) & (nearest < grid.GetSize())).all()
    )


def _describe(volume: sitk.Image) -> str:
    size, spacing, origin = (
        ", ".join(f"{number:g}" for number in numbers)
        for numbers in (volume.GetSize(), volume.GetSpacing(), volume.GetOrigin())
    )
    return f"size {size}; spacing {spacing}; origin {origin}"


def label_maps(volume: sitk.Image, path: Path, grid: sitk.Image) -> list[np.ndarray]:
    """One for each layer of the file, on the case's `grid`."""
    if not volume.IsSameImageGeometryAs(grid):
        if not _shares_voxels(volume, grid):
            raise SystemExit(
                f"{path}: its grid ({_describe(volume)}) does not match the case's "
                f"({_describe(grid)}), or is tilted against it; resample it onto that grid"
            )
        volume = sitk.Resample(volume, grid, interpolator=sitk.sitkNearestNeighbor)
    voxels = sitk.GetArrayFromImage(volume)
    whole = voxels.round() if voxels.dtype.kind == "f" else voxels
    if not 0 <= whole.min() <= whole.max() < 2**16 or (
        whole is not voxels and np.abs(whole - voxels).max() > LABEL_TOLERANCE
    ):
        raise SystemExit(f"{path}: labels must be whole numbers from 0 to 65535")
    whole = whole.astype(np.min_scalar_type(int(whole.max())), copy=False)
    return [whole] if whole.ndim == 3 else list(np.moveaxis(whole, -1, 0).copy())
