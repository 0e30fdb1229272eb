"""A corpus: one folder a source, with source.json and one folder a case (docs/training.md)."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk


@dataclass(frozen=True)
class Case:
    """Arrays are indexed [slice, row, column], and the spacing in mm follows that order."""

    source: str
    image: np.ndarray | None
    layers: list[np.ndarray]  # label maps; structures that overlap are in different ones
    spacing: tuple[float, ...]


def describe_sources(corpus: Path) -> dict[str, dict]:
    found = sorted(corpus.glob("*/source.json"))
    if not found:
        raise SystemExit(f"{corpus}: no folder in it has a source.json")
    return {path.parent.name: json.loads(path.read_bytes()) for path in found}


def case_folders(corpus: Path, split: str = "train") -> list[Path]:
    return [
        corpus / source / name
        for source, description in describe_sources(corpus).items()
        for name in description["splits"].get(split, [])
    ]


def read_case(folder: Path) -> Case:
    layers = [sitk.ReadImage(path) for path in sorted(folder.glob("labels*.nii.gz"))]
    if not layers:
        raise SystemExit(f"{folder}: there is no labels.nii.gz")
    scan = folder / "image.nii.gz"
    return Case(
        folder.parent.name,
        sitk.GetArrayFromImage(sitk.ReadImage(scan)) if scan.exists() else None,
        [sitk.GetArrayFromImage(layer) for layer in layers],
        layers[0].GetSpacing()[::-1],
    )


def stretches(present: np.ndarray) -> list[np.ndarray]:
    """The unbroken runs among rising slice numbers that are long enough to hide one."""
    pieces = np.split(present, np.flatnonzero(np.diff(present) > 1) + 1)
    return [piece for piece in pieces if len(piece) > 2]


def even_slices(present: np.ndarray, every: int) -> list[np.ndarray]:
    """For each piece of three or more slices: its two ends, and others up to `every` apart."""
    return [
        np.linspace(piece[0], piece[-1], -(-(len(piece) - 1) // every) + 1).round().astype(int)
        for piece in stretches(present)
    ]
