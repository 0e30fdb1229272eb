"""The manual's examples, and small files under the names that they use."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
from dicom_support import COLUMNS, ROWS, SLICES, TO_RAS, circle, make_series, make_structure_set
from itk_snap_support import make_study
from program_support import ROOT, save, succeed, thinned

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("resources/models/*.md")])

_X, _Y, _Z = np.ogrid[:COLUMNS, :ROWS, :SLICES]
LIVER = (np.hypot(np.hypot(_X - 22, _Y - 19), 2 * (_Z - 5)) < 15).astype(np.uint8)
_DUCT = np.hypot(_X - 17 - _Z, _Y - 19) < 2.5
CT = np.where(LIVER, np.where(_DUCT, 10, 110), -100).astype(np.int16)

_FILES = [
    (CT, "scan.nii.gz ct.nii.gz scan.nrrd scans/a.nii.gz imagesTr/a.nii.gz"),
    (CT, "Dataset003_Liver/imagesTr/a_0000.nii.gz CORPUS/clinic/a/image.nii.gz"),
    (LIVER, "liver.nii.gz finished.nii.gz filled.seg.nrrd labelsTr/a.nii.gz"),
    (LIVER, "CORPUS/clinic/a/labels.nii.gz"),
    (thinned(LIVER), "drawn.nii.gz drawn.nrrd labels.nii.gz labels/a.nii.gz"),
    (thinned(LIVER), "Dataset003_Liver/labelsTr/a.nii.gz"),
]


def examples(page: Path) -> list[tuple[str, str]]:
    """The language and text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def first_example(page: str, language: str) -> str:
    return next(text for kind, text in examples(ROOT / page) if kind == language)


def write_files(folder: Path) -> None:
    for voxels, names in _FILES:
        for path in (folder / name for name in names.split()):
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, voxels, TO_RAS)
    # With its record, since the examples fill over it.
    succeed("fill", folder / "drawn.nii.gz", "-o", folder / "filled.nii.gz", "-m", "smooth")
    (folder / "CORPUS/clinic/source.json").write_text(
        json.dumps({"intensity": "HU", "splits": {"train": ["a"]}})
    )
    make_study(folder / "study")
    shutil.copy(folder / "study/study.itksnap", folder)

    series = make_series(folder / "ct")
    centres = {"GTV": 12, "Spinal cord": 30}
    drawn = {name: [circle(x, 19, 6, z) for z in (1, 5, 9)] for name, x in centres.items()}
    make_structure_set(folder / "rtstruct.dcm", series, drawn)
    succeed("convert", folder / "drawn.nrrd", folder / "liver.seg.dcm", "--image", series.folder)
    shutil.copy(folder / "rtstruct.dcm", folder / "RTSTRUCT.dcm")
    shutil.copytree(series.folder, folder / "CT_FOLDER")
    for patient in (folder / "patient", folder / "exports/a"):
        shutil.copytree(series.folder, patient / "CT")
        shutil.copy(folder / "rtstruct.dcm", patient)
    (folder / "cases.csv").write_text("labels,image,output\ndrawn.nrrd,ct,a.nii.gz\n")

    shutil.copy(ROOT / "module/node/node.ini", folder)
    (folder / "fill.c").write_text(first_example("docs/c.md", "c"))
    (folder / "CMakeLists.txt").write_text(first_example("docs/install.md", "cmake"))
