"""A corpus: a folder of cases, or of sources that each have a source.json (docs/training.md)."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .case_files import intensities, label_maps, read_volume, volumes_named


@dataclass(frozen=True)
class Case:
    """Arrays are indexed [slice, row, column], and the spacing in mm follows that order."""

    source: str
    image: np.ndarray | None
    layers: list[np.ndarray]  # label maps; structures that overlap are in different ones
    spacing: tuple[float, ...]
    intensity: str | None = None  # as its source.json gives it, such as "HU"


def _describe(source: Path) -> dict:
    path = source / "source.json"
    try:
        description = json.loads(path.read_bytes())
    except ValueError as cause:
        raise SystemExit(f"{path}: it is not JSON: {cause}") from None
    splits = description.get("splits") if isinstance(description, dict) else None
    if not isinstance(splits, dict) or not all(isinstance(each, list) for each in splits.values()):
        raise SystemExit(f'{path}: it needs lists of cases, as in "splits": {{"train": ["a"]}}')
    return description


def describe_sources(corpus: Path) -> dict[str, dict]:
    return {
        path.parent.name: _describe(path.parent) for path in sorted(corpus.glob("*/source.json"))
    }


def _holds_a_case(folder: Path) -> bool:
    return bool(volumes_named(folder, "labels") or volumes_named(folder, "image"))


def case_folders(corpus: Path, split: str = "train") -> list[Path]:
    """Without any source.json, every case is for training."""
    if not corpus.is_dir():
        raise SystemExit(f"{corpus}: there is no such folder")
    if (corpus / "source.json").exists():
        return [corpus / str(name) for name in _describe(corpus)["splits"].get(split, [])]
    folders = [path for path in sorted(corpus.iterdir()) if path.is_dir() and path.name[0] != "."]
    if sources := describe_sources(corpus):
        used, lack = [corpus / name for name in sources], "source.json"
        cases = [
            corpus / source / str(name)
            for source, description in sources.items()
            for name in description["splits"].get(split, [])
        ]
    else:
        used, lack = [folder for folder in folders if _holds_a_case(folder)], "labels or image file"
        cases = used if split == "train" else []
    if not used:
        raise SystemExit(
            f"{corpus}: no folder in it has a labels.nii.gz, or the like, or a source.json"
        )
    if unused := [folder.name for folder in sorted(set(folders) - set(used))]:
        print(f"left out, having no {lack}: {', '.join(unused)}", file=sys.stderr)
    return cases


def read_case(folder: Path, need_labels: bool = True) -> Case:
    if not folder.is_dir():
        raise SystemExit(f"{folder}: there is no such case")
    scans, drawings = volumes_named(folder, "image"), volumes_named(folder, "labels")
    if len(scans) > 1:
        raise SystemExit(f"{folder}: a case has one scan, not {', '.join(it.name for it in scans)}")
    if not drawings and (need_labels or not scans):
        raise SystemExit(f"{folder}: there is no labels.nii.gz, nor labels in another format")
    volumes = {path: read_volume(path) for path in scans + drawings}
    grid = next(iter(volumes.values()))
    described = (folder.parent / "source.json").exists()
    return Case(
        folder.parent.name,
        intensities(grid, scans[0]) if scans else None,
        [layer for path in drawings for layer in label_maps(volumes[path], path, grid)],
        grid.GetSpacing()[::-1],
        _describe(folder.parent).get("intensity") if described else None,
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
