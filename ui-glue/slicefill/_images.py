"""NumPy arrays, and our own, SimpleITK's and nibabel's images, behind one face."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ._calls import call, readable, view
from ._library import GridMap, library

# Where the slicefill program puts a description in NRRD and MetaImage, and where ITK does in NIfTI.
DESCRIPTION_KEYS = ("slicefill_generated", "ITK_FileNotes")


class Placing(Protocol):
    def __call__(
        self, array: np.ndarray, scale: Sequence[float] = (1, 1, 1), description: str = ""
    ) -> Any:
        """The first voxel stays where it is, and the spacing along x, y, z is scaled."""


@dataclass(frozen=True)
class Voxels:
    array: np.ndarray  # an image's is indexed [z, y, x], whichever library holds it
    wrap: Callable[[np.ndarray], Any]  # makes a result of the same kind, with its header
    place: Placing  # likewise, with only its geometry
    # Images only: (x, y, z, 1) to RAS millimetres. They count their own axes from x.
    affine: np.ndarray | None = None
    spacing: tuple[float, ...] | None = None
    remarks: str = ""  # the header's texts that may hold a description

    def in_array_order(
        self, spacing: Sequence[float] | None, axis: int | None
    ) -> tuple[Sequence[float] | None, int | None]:
        """The caller's arguments for `array`, with an image's own spacing as the default."""
        if self.spacing is None:
            return spacing, axis
        spacing = tuple(self.spacing if spacing is None else spacing)[::-1]
        return spacing, -1 - axis if axis is not None and axis in range(-3, 3) else axis

    def describe(self) -> str:
        assert self.affine is not None
        size = " x ".join(map(str, self.array.shape[::-1]))
        return f"{size} voxels placed by {self.affine[:3].round(3).tolist()}"


@dataclass(eq=False)
class Image:
    """Voxels with their geometry, as `read` gives them. NumPy takes it as its array."""

    array: np.ndarray  # [z, y, x], or [layer, z, y, x]
    affine: np.ndarray  # from (x, y, z, 1) to RAS millimetres
    keys: dict[str, str] = field(default_factory=dict)  # segments' names and colours, as in NRRD

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)


def _from_own(image: Image) -> Voxels:
    affine = np.asarray(image.affine, float)

    def place(array: np.ndarray, scale: Sequence[float] = (1, 1, 1), description: str = "") -> Any:
        keys = {DESCRIPTION_KEYS[0]: description} if description else {}
        return Image(array, affine @ np.diag([*scale, 1]), keys)

    def wrap(array: np.ndarray) -> Any:
        return Image(array, affine.copy(), dict(image.keys))

    spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0))
    remarks = image.keys.get(DESCRIPTION_KEYS[0], "")
    return Voxels(np.asarray(image.array), wrap, place, affine, spacing, remarks)


def _from_simpleitk(image: Any) -> Voxels:
    sitk = sys.modules["SimpleITK"]
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
        raise ValueError("a SimpleITK image must have three dimensions and one value a voxel")

    def place(array: np.ndarray, scale: Sequence[float] = (1, 1, 1), description: str = "") -> Any:
        result = sitk.GetImageFromArray(array)
        result.SetOrigin(image.GetOrigin())
        result.SetDirection(image.GetDirection())
        result.SetSpacing(np.multiply(image.GetSpacing(), scale).tolist())
        for key in DESCRIPTION_KEYS if description else ():
            result.SetMetaData(key, description)
        return result

    def wrap(array: np.ndarray) -> Any:
        result = place(array)
        for key in image.GetMetaDataKeys():
            result.SetMetaData(key, image.GetMetaData(key))
        return result

    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    affine[:2] *= -1
    remarks = " ".join(map(image.GetMetaData, filter(image.HasMetaDataKey, DESCRIPTION_KEYS)))
    voxels = sitk.GetArrayViewFromImage(image)
    return Voxels(voxels, wrap, place, affine, image.GetSpacing(), remarks)


def _from_nibabel(image: Any) -> Voxels:
    voxels = np.asanyarray(image.dataobj)
    if voxels.ndim > 3 and voxels.size == np.prod(voxels.shape[:3]):
        voxels = voxels.reshape(voxels.shape[:3])
    own_affine = image.header.get_best_affine() if image.affine is None else image.affine
    is_nifti = hasattr(image.header, "get_xyzt_units")

    def wrap(filled: np.ndarray) -> Any:
        return type(image)(filled.T.reshape(image.shape), image.affine, image.header)

    def place(array: np.ndarray, scale: Sequence[float] = (1, 1, 1), description: str = "") -> Any:
        header, scaling = type(image.header)(), np.diag([*scale, 1])
        header.set_data_dtype(array.dtype)
        values = array.T.reshape(array.shape[::-1] + image.shape[3:])
        result = type(image)(values, own_affine @ scaling, header)
        if is_nifti:
            result.header["xyzt_units"] = image.header["xyzt_units"]
            result.header["descrip"] = description
            qform, qform_code = image.header.get_qform(coded=True)
            if qform_code:
                result.header.set_qform(qform @ scaling, qform_code)
            result.header["sform_code"] = image.header["sform_code"] or result.header["sform_code"]
        return result

    affine, remarks = own_affine, ""
    if is_nifti:
        millimetres = {"meter": 1000, "micron": 0.001}.get(image.header.get_xyzt_units()[0], 1)
        affine = np.diag([millimetres] * 3 + [1]) @ affine
        remarks = image.header["descrip"].item().decode(errors="replace")
    spacing = tuple(np.linalg.norm(affine[:3, :3], axis=0))
    return Voxels(voxels.T, wrap, place, affine, spacing, remarks)


def _as_it_is(array: np.ndarray, scale: Sequence[float] = (1, 1, 1), description: str = "") -> Any:
    return array


def voxels_of(source: Any) -> Voxels:
    if isinstance(source, Image):
        return _from_own(source)
    # A library that was never imported cannot have made the argument.
    if (sitk := sys.modules.get("SimpleITK")) and isinstance(source, sitk.Image):
        return _from_simpleitk(source)
    nibabel = sys.modules.get("nibabel.spatialimages")
    if nibabel and isinstance(source, nibabel.SpatialImage):
        return _from_nibabel(source)
    return Voxels(np.asarray(source), np.asarray, _as_it_is)


def match_grids(size: Sequence[int], own: np.ndarray, other: np.ndarray) -> GridMap | None:
    """Where the voxels of a grid of `size`, in x, y, z order, lie in another; None if between."""
    arrays = [np.array(size, np.int64), *(np.array(a[:3], float, order="C") for a in (own, other))]
    match = GridMap()
    return match if library().slicefill_grid_match(*(a.ctypes for a in arrays), match) else None


def on_grid_of(
    labels: Voxels, image: Voxels, names: tuple[str, str] = ("labels", "image")
) -> np.ndarray:
    """A view of the image's voxels that lie under the labels', matched in physical space."""
    if (labels.affine is None) != (image.affine is None):
        raise TypeError(
            f"give {names[0]} and {names[1]} both as arrays, or both as images with a geometry"
        )
    if labels.affine is None or image.affine is None or image.array.ndim != 3:
        if image.array.shape != labels.array.shape:
            raise ValueError(
                f"the {names[1]} has the shape {image.array.shape}, "
                f"the {names[0]} {labels.array.shape}"
            )
        return image.array
    match = match_grids(labels.array.shape[::-1], labels.affine, image.affine)
    if match:
        turned = image.array.T.transpose(match.axis[:])
        ranges = (
            slice(first, None, step) if 0 <= first < size else slice(0)
            for first, step, size in zip(match.first, match.step, turned.shape)
        )
        under = turned[tuple(ranges)].T[tuple(map(slice, labels.array.shape))]
        if under.shape == labels.array.shape:
            return under
    raise ValueError(
        f"the {names[1]} ({image.describe()}) is not on the grid of the {names[0]} "
        f"({labels.describe()}); resample it first"
    )


def scan_under(labels: Voxels, image: Voxels) -> np.ndarray:
    """As `on_grid_of`, but a scan on another grid is resampled, if it reaches every label."""
    try:
        return on_grid_of(labels, image)
    except ValueError:
        if labels.affine is None or image.affine is None or image.array.ndim != 3:
            raise
    to_image = np.ascontiguousarray(np.linalg.solve(image.affine, labels.affine)[:3])
    # The ends of each row's labels are enough, since the image is convex.
    drawn = labels.array != 0
    z, y = np.nonzero(drawn.any(axis=2))
    rows = drawn[z, y]
    for x in (rows.argmax(axis=1), rows.shape[1] - 1 - rows[:, ::-1].argmax(axis=1)):
        at = (to_image @ [x, y, z, np.ones_like(x)]).T
        if not ((at > -0.999) & (at < np.array(image.array.shape[::-1]) - 0.001)).all():
            raise ValueError(
                f"the image ({image.describe()}) does not cover the labels ({labels.describe()})"
            )
    scan, resampled = readable(image.array, "image"), np.empty(drawn.shape, np.float32)
    call("resample", view(scan), to_image.ctypes, view(resampled))
    return resampled
