"""The layouts of `slicefill batch`, in which a case has no folder of its own (docs/batch.md)."""

import csv
import io
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from slicefill._program import locate

from .case_files import read_volume

ENDING = re.compile(r"\.(nii|hdr|gipl)(\.gz)?$|\.(seg\.nrrd|nrrd|nhdr|mha|mhd|mgh|mgz)$", re.I)


@dataclass(frozen=True)
class WithScans:
    """Labels whose scans lie in another folder."""

    labels: Path
    scans: Path

    def __str__(self) -> str:
        return str(self.labels)


@dataclass(frozen=True)
class ListedCase:
    """As of a case's folder, `parent` is its source."""

    name: str
    parent: Path
    labels: Path
    image: Path | None

    def read(self) -> tuple[dict[Path, sitk.Image], dict[Path, sitk.Image]]:
        """The scan, if there is one, and the labels."""
        scans = {self.image: _read(self.image, is_scan=True)} if self.image else {}
        return scans, {self.labels: _read(self.labels, is_scan=False, drawn_on=self.image)}


def _run_program(path: Path, *arguments: str | Path) -> str:
    try:
        program, environment = locate(str(arguments[0]))
    except FileNotFoundError as cause:
        raise SystemExit(f"{path}: cannot be read, as {cause}") from None
    done = subprocess.run(
        [program, *arguments], env=environment, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise SystemExit(done.stderr.strip())
    print(done.stderr, end="", file=sys.stderr)
    return done.stdout


def _read(path: Path, is_scan: bool, drawn_on: Path | None = None) -> sitk.Image:
    if ENDING.search(path.name):
        return read_volume(path, takes_first=is_scan)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "scan.nrrd" if is_scan else "labels.seg.nrrd")
        _run_program(path, "convert", path, output, *(("--image", drawn_on) if drawn_on else ()))
        return read_volume(output)


def _volumes_in(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise SystemExit(f"{folder}: there is no such folder")
    return {
        ENDING.sub("", path.name): path
        for path in sorted(folder.iterdir())
        if ENDING.search(path.name) and path.name[0] != "." and path.is_file()
    }


def paired_cases(labels: Path, scans: Path | None) -> list[ListedCase]:
    """Of a folder of label maps, or a data set of nnU-Net or the Decathlon, with no program."""
    source = labels
    if (source / "labelsTr").is_dir():
        labels = source / "labelsTr"
        scans = scans or (source / "imagesTr" if (source / "imagesTr").is_dir() else None)
    images, cases = _volumes_in(scans) if scans else {}, []
    for stem, path in _volumes_in(labels).items():
        image = images.get(stem) or images.get(f"{stem}_0000")
        if scans and not image:
            raise SystemExit(f"{scans}: it has no scan for {path}")
        cases.append(ListedCase(stem, source, path, image))
    return cases


def listed_cases(labels: Path, scans: Path | None) -> list[ListedCase]:
    """Of a CSV list, or of folders that were exported as DICOM."""
    more = ("--image", scans.absolute()) if scans else ()
    text = _run_program(labels, "batch", labels.absolute(), "--list", *more)
    return [
        ListedCase(
            row["output"], labels, Path(row["labels"]), Path(row["image"]) if row["image"] else None
        )
        for row in csv.DictReader(io.StringIO(text))
    ]


def holds_dicom(folder: Path) -> bool:
    def is_dicom(path: Path) -> bool:
        with path.open("rb") as file:
            return path.suffix.lower() == ".dcm" or file.read(132)[128:] == b"DICM"

    return any(path.is_file() and is_dicom(path) for path in folder.rglob("*"))
