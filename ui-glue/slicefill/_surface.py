"""Surfaces, which the `slicefill` program makes."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _program
from ._files import as_file, is_path, listed
from ._images import voxels_of
from ._program import StrPath


@dataclass(frozen=True)
class Surface:
    label: int
    name: str
    volume_ml: float
    pieces: int
    file: Path | None  # None for a segment that has no voxels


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
    if spacing is not None and (is_path(labels) or voxels_of(labels).affine is not None):
        raise TypeError("spacing is for arrays; a file or an image brings its own")
    options: dict[str, Any] = {"label": listed(label, "label"), "threads": threads, "quiet": True}
    with tempfile.TemporaryDirectory() as folder:
        source, report = (
            as_file(labels, Path(folder, "labels.nrrd"), spacing),
            Path(folder, "report"),
        )
        options |= {"output": output, "preview": preview, "image": image, "report": report}
        _program.run("surface", options, source, folder=folder)
        structures = json.loads(report.read_bytes())["structures"]
    return [
        Surface(s["label"], s["name"], s["volume_ml"], s["pieces"], s["file"] and Path(s["file"]))
        for s in structures
    ]
