"""A corpus: cases, or sources that each have a source.json (docs/training.md)."""

import hashlib
import io
import json
import sys
from contextlib import redirect_stderr
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from .case_files import intensities, label_maps, read_volume, volumes_named
from .cohorts import ListedCase, WithScans, holds_dicom, listed_cases, paired_cases

Corpus = Path | WithScans
CaseFolder = Path | ListedCase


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


def _names_in(description: dict, split: str) -> list[str]:
    return [str(name) for name in description["splits"].get(split, [])]


def _holds_a_case(folder: Path) -> bool:
    """Exported slices may be named image-001.dcm and so on, and are no case's one scan."""
    scans = volumes_named(folder, "image")
    are_slices = len(scans) > 1 and all(path.suffix.lower() == ".dcm" for path in scans)
    return bool(volumes_named(folder, "labels") or (scans and not are_slices))


def _is_one_case(folder: Path) -> bool:
    return any(path.name.lower().startswith("labels.") for path in volumes_named(folder, "labels"))


def _cohort(labels: Path, scans: Path | None) -> list[ListedCase]:
    if labels.is_file():
        return listed_cases(labels, scans)
    if cases := paired_cases(labels, scans):
        return cases
    if holds_dicom(labels):
        return listed_cases(labels, scans)
    raise SystemExit(
        f"{labels}: no folder in it has a labels.nii.gz, or the like, or a source.json, "
        "and it holds no label maps or structure sets"
    )


def case_folders(corpus: Corpus, split: str = "train") -> list[CaseFolder]:
    """Without any source.json, every case is for training."""
    labels, scans = (corpus, None) if isinstance(corpus, Path) else (corpus.labels, corpus.scans)
    if not labels.exists():
        raise SystemExit(f"{labels}: there is no such folder")
    has_own = not scans and labels.is_dir() and not (labels / "labelsTr").is_dir()
    if has_own and (folders := _own_folders(labels, split)) is not None:
        return [*folders]
    if not (labels / "source.json").exists():
        return [*_cohort(labels, scans)] if split == "train" else []
    cases = {case.name: case for case in _cohort(labels, scans)}
    names = _names_in(_describe(labels), split)
    if absent := [name for name in names if name not in cases]:
        raise SystemExit(f"{labels / 'source.json'}: there is no case {', '.join(absent)}")
    return [cases[name] for name in names]


def fingerprint(corpus: Corpus) -> str:
    """Of the training cases' names. A hash, since they may be patients'."""
    with redirect_stderr(io.StringIO()):  # what is left out is said when the cases are read
        names = sorted((case.parent.resolve().name, case.name) for case in case_folders(corpus))
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]


def _own_folders(corpus: Path, split: str) -> list[Path] | None:
    """None unless each case has a folder."""
    if (corpus / "source.json").exists():
        return [corpus / name for name in _names_in(_describe(corpus), split)]
    folders = [path for path in sorted(corpus.iterdir()) if path.is_dir() and path.name[0] != "."]
    if sources := describe_sources(corpus):
        used, lack = [corpus / name for name in sources], "source.json"
        cases = [
            corpus / source / name
            for source, description in sources.items()
            for name in _names_in(description, split)
        ]
    else:
        used, lack = [folder for folder in folders if _holds_a_case(folder)], "labels or image file"
        cases = used if split == "train" else []
    if not used:
        return ([corpus] if split == "train" else []) if _is_one_case(corpus) else None
    if unused := [folder.name for folder in sorted(set(folders) - set(used))]:
        print(f"left out, having no {lack}: {', '.join(unused)}", file=sys.stderr)
    return cases


def held_out(folders: list[CaseFolder], every: int) -> list[CaseFolder]:
    """Every so-manyth case of each source; none for 0."""
    sources = (list(cases) for _, cases in groupby(folders, lambda folder: folder.parent))
    return [case for cases in sources for case in cases[every - 1 :: every]] if every else []


def _read_folder(
    folder: Path, need_labels: bool
) -> tuple[dict[Path, sitk.Image], dict[Path, sitk.Image]]:
    if not folder.is_dir():
        raise SystemExit(f"{folder}: there is no such case")
    scans, drawings = volumes_named(folder, "image"), volumes_named(folder, "labels")
    if len(scans) > 1:
        raise SystemExit(f"{folder}: a case has one scan, not {', '.join(it.name for it in scans)}")
    if not drawings and (need_labels or not scans):
        raise SystemExit(f"{folder}: there is no labels.nii.gz, nor labels in another format")
    return {it: read_volume(it) for it in scans}, {it: read_volume(it) for it in drawings}


def read_case(folder: CaseFolder, need_labels: bool = True) -> Case:
    scans, drawings = (
        _read_folder(folder, need_labels) if isinstance(folder, Path) else folder.read()
    )
    first, grid = next(iter((scans or drawings).items()))
    described = (folder.parent / "source.json").exists()
    return Case(
        folder.parent.name,
        intensities(grid, first) if scans else None,
        [layer for path, volume in drawings.items() for layer in label_maps(volume, path, grid)],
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
