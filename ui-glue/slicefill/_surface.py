"""Surfaces need VTK, which the wheel does not carry, so the `slicefill` program makes them."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

import numpy as np

from ._calls import readable
from ._images import voxels_of

StrPath = Union[str, os.PathLike[str]]


@dataclass(frozen=True)
class Surface:
    label: int
    name: str
    volume_ml: float
    pieces: int
    file: Path | None  # None for a segment that has no voxels


def _program() -> str:
    found = shutil.which(os.environ.get("SLICEFILL_PROGRAM") or "slicefill")
    if found is None:
        raise FileNotFoundError(
            "surfaces are made by the slicefill program, which is not part of the Python package: "
            "install it, and put it on PATH or name it in SLICEFILL_PROGRAM"
        )
    return found


def _write_nrrd(labels: Any, spacing: Sequence[float] | None, path: Path) -> None:
    source = voxels_of(labels)
    voxels = readable(source.array, "labels")
    if source.affine is not None:
        to_lps = np.diag([-1, -1, 1]) @ source.affine[:3]
    else:
        steps = np.asarray((1, 1, 1) if spacing is None else spacing, float)
        if steps.shape != (3,) or not (np.isfinite(steps) & (steps > 0)).all():
            raise ValueError(f"spacing must be three positive numbers, not {spacing}")
        to_lps = np.column_stack([np.diag(steps)[:, ::-1], np.zeros(3)])
    vectors = ["({!r},{!r},{!r})".format(*column) for column in to_lps.T.tolist()]
    kind = {"float32": "float", "float64": "double"}.get(voxels.dtype.name, voxels.dtype.name)
    header = (
        f"NRRD0004\ntype: {kind}\ndimension: 3\nspace: left-posterior-superior\n"
        f"sizes: {' '.join(map(str, voxels.shape[::-1]))}\n"
        f"space directions: {' '.join(vectors[:3])}\nspace origin: {vectors[3]}\n"
        "encoding: raw\nendian: little\n\n"
    )
    with path.open("wb") as file:
        file.write(header.encode())
        for plane in voxels:
            file.write(plane.astype(voxels.dtype.newbyteorder("<"), copy=False).tobytes())


def surface(
    labels: Any,
    output: StrPath,
    *,
    spacing: Sequence[float] | None = None,
    label: int | str | Iterable[int | str] | None = None,
    preview: StrPath | None = None,
    image: StrPath | None = None,
    threads: int = 0,
) -> list[Surface]:
    """Write a smooth, closed surface of each label to an .stl, .ply or .vtp file.

    labels: a file that the program reads, a SimpleITK or nibabel image, or a 3D NumPy array.
    output: with "{name}" in it, each label gets its own file.
    spacing: of an array, in its own index order. Its three indices become x, y and z.
    label: only these labels, by number or by a segment's name.
    preview: a PNG file to draw the surfaces in.
    image: the folder of the series that DICOM labels were drawn on.
    threads: 0 uses every core.
    """
    program = _program()
    is_file = isinstance(labels, (str, os.PathLike))
    if spacing is not None and (is_file or voxels_of(labels).affine is not None):
        raise TypeError("spacing is for arrays; a file or an image brings its own")
    chosen = [label] if isinstance(label, (str, int, np.integer)) else label
    words = [f"--label={word}" for word in chosen] if chosen is not None else []
    if chosen is not None and not words:
        raise ValueError("label is empty; None takes every label")
    with tempfile.TemporaryDirectory() as folder:
        source, report = labels if is_file else Path(folder, "labels.nrrd"), Path(folder, "report")
        if not is_file:
            _write_nrrd(labels, spacing, source)
        paths = {"output": output, "preview": preview, "image": image, "report": report}
        words += [f"--{key}={os.fspath(path)}" for key, path in paths.items() if path is not None]
        done = subprocess.run(
            [program, "surface", "--quiet", f"--threads={threads}", *words, "--", source],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        messages = done.stderr.replace(folder + os.sep + "labels.nrrd", "labels").splitlines()
        if done.returncode:
            cause = messages[0] if messages else f"slicefill ended with status {done.returncode}"
            raise (ValueError if done.returncode in (1, 2) else RuntimeError)(cause)
        structures = json.loads(report.read_bytes())["structures"]
    for message in messages:
        warnings.warn(message, stacklevel=2)
    return [
        Surface(s["label"], s["name"], s["volume_ml"], s["pieces"], s["file"] and Path(s["file"]))
        for s in structures
    ]
