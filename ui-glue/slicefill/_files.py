"""Files in every format of the program's. Voxels pass through NRRD, in a private folder."""

from __future__ import annotations

import gzip
import json
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _program
from ._calls import readable
from ._images import Image, voxels_of
from ._program import StrPath
from .report import Report

_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_NRRD_TYPES = {
    "signed char": "i1", "unsigned char": "u1", "short": "i2", "unsigned short": "u2",
    "int": "i4", "unsigned int": "u4", "long long int": "i8", "unsigned long long int": "u8",
    "float": "f4", "double": "f8",
}  # fmt: skip
_KEPT_KEY = re.compile(r"Segment\d+_(ID|Name|Color|LabelValue|Layer)|slicefill_generated")
_ONLY_IN_MEMORY = ("spacing", "only", "affine", "conditions")


def is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def as_file(source: Any, path: Path, spacing: Sequence[float] | None = None) -> StrPath:
    """A path as it is; anything else is written to `path`. An array's indices become x, y, z."""
    if is_path(source):
        return source
    held = voxels_of(source)
    is_layered = isinstance(source, Image) and held.array.ndim == 4
    voxels = np.moveaxis(held.array, 0, -1) if is_layered else readable(held.array, path.stem)
    if held.affine is not None:
        to_lps = (_RAS_TO_LPS @ held.affine)[:3]
    else:
        steps = np.asarray((1, 1, 1) if spacing is None else spacing, float)
        if steps.shape != (3,) or not (np.isfinite(steps) & (steps > 0)).all():
            raise ValueError(f"spacing must be three positive numbers, not {spacing}")
        to_lps = np.column_stack([np.diag(steps)[:, ::-1], np.zeros(3)])
    vectors = ["({!r},{!r},{!r})".format(*column) for column in to_lps.T.tolist()]
    kind = next(name for name, code in _NRRD_TYPES.items() if code == voxels.dtype.str[1:])
    keys = source.keys if isinstance(source, Image) else {}
    header = (
        f"NRRD0004\ntype: {kind}\ndimension: {voxels.ndim}\nspace: left-posterior-superior\n"
        f"sizes: {' '.join(map(str, voxels.shape[::-1]))}\n"
        f"space directions: {'none ' * is_layered}{' '.join(vectors[:3])}\n"
        f"kinds: {'list ' * is_layered}domain domain domain\n"
        f"space origin: {vectors[3]}\nencoding: raw\nendian: little\n"
    ) + "".join(f"{key}:={value}\n" for key, value in keys.items())
    with path.open("wb") as file:
        file.write(f"{header}\n".encode(errors="surrogateescape"))
        for plane in voxels:
            file.write(plane.astype(voxels.dtype.newbyteorder("<"), copy=False).tobytes())
    return path


def _parse(path: Path) -> Image:
    """Only NRRD as the program writes it when it keeps no header."""
    head, _, packed = path.read_bytes().partition(b"\n\n")
    lines = head.decode(errors="surrogateescape").split("\n")
    keys = dict(line.split(":=", 1) for line in lines if ":=" in line)
    fields = dict(line.split(": ", 1) for line in lines if ": " in line and ":=" not in line)
    shape = [int(size) for size in fields["sizes"].split()[::-1]]
    array = np.frombuffer(bytearray(gzip.decompress(packed)), _NRRD_TYPES[fields["type"]])
    array = array.reshape(shape)
    vectors = re.findall(r"\(([^)]*)\)", fields["space directions"] + fields["space origin"])
    to_lps = np.eye(4)
    to_lps[:3] = np.array([vector.split(",") for vector in vectors], float).T
    kept = {key: value for key, value in keys.items() if _KEPT_KEY.fullmatch(key)}
    return Image(
        np.moveaxis(array, -1, 0) if array.ndim == 4 else array, _RAS_TO_LPS @ to_lps, kept
    )


def read(path: StrPath, *, image: StrPath | None = None) -> Image:
    """Read a scan or labels: NIfTI, NRRD, MetaImage, a DICOM folder, a structure set or a SEG.

    image: the scan to put labels on; DICOM labels need it.
    """
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "read.nrrd")
        _program.run("convert", {"image": image, "new-header": True}, path, plain, folder=folder)
        return _parse(plain)


def write(source: Any, path: StrPath, *, image: StrPath | None = None) -> None:
    """Write an `Image`, or a SimpleITK or nibabel image, in the format that its name picks.

    image: the DICOM series that a structure set or a SEG belongs to.
    """
    if is_path(source) or voxels_of(source).affine is None:
        raise TypeError("a file needs an image with a geometry, such as Image(array, affine)")
    with tempfile.TemporaryDirectory() as folder:
        plain = as_file(source, Path(folder, "labels.nrrd"))
        _program.run("convert", {"image": image, "new-header": True}, plain, path, folder=folder)


def listed(chosen: Any, name: str) -> list[object] | None:
    """One label or slice, or several, as values of an option."""
    if chosen is None:
        return None
    is_several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
    values = list(chosen) if is_several else [chosen]
    if not values and name in ("label", "slices"):
        raise ValueError(f"{name} is empty; None takes all")
    return values


def _fill_options(given: SimpleNamespace) -> dict[str, object]:
    for name in _ONLY_IN_MEMORY:
        if (value := getattr(given, name)) is not None and not (
            isinstance(value, str) and not value
        ):
            raise TypeError(f"{name} is not for labels in a file; slicefill.read gives an image")
    if given.axis is not None and given.axis not in range(-3, 3):
        raise ValueError(f"axis must be 0, 1 or 2, not {given.axis!r}")
    if not (given.refill is None or isinstance(given.refill, bool) or is_path(given.refill)):
        raise TypeError("for labels in a file, refill is True, or the path of the earlier output")
    limits = given.intensity_range
    lists = ("label", "exclude", "join", "over", "slices")
    return {
        **{name: listed(getattr(given, name), name) for name in lists},
        **{name: getattr(given, name) for name in ("method", "model", "device", "threads")},
        "extend": bool(given.extend),
        "force": bool(given.force),
        "axis": None if given.axis is None else "xyz"[given.axis],
        "intensity-range": None if limits is None else ",".join(map(str, limits)),
        "refill-from" if is_path(given.refill) else "refill": given.refill,
        "redo-erased": bool(given.refill and given.redo_erased),
        "new-options": bool(given.refill and not given.same_options),
    }


def fill_file(given: SimpleNamespace) -> tuple[Image | Path, list[Report]]:
    """`fill` by the program. Returns its result, and a report for each layer or frame."""
    options = _fill_options(given)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output = folder / "filled.nrrd" if given.output is None else Path(given.output)
        unsure = folder / "uncertainty.nii" if given.uncertainty else None
        if given.image is not None:
            if not is_path(given.image) and voxels_of(given.image).affine is None:
                raise TypeError("labels in a file need a scan with a geometry, or its path")
            options["image"] = as_file(given.image, folder / "image.nrrd")
        options |= {"output": output, "report": folder / "report.json", "uncertainty": unsure}
        _program.run("fill", options, given.labels, folder=folder, progress=given.progress)
        whole = json.loads((folder / "report.json").read_bytes())
        per_voxel = unsure and read(unsure)
        parts = [part for part in whole.get("frames", [whole]) if part]
        reports = [Report(json.dumps(part), False, per_voxel) for part in parts]
        return read(output) if given.output is None else output, reports
