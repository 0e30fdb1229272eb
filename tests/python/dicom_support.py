"""Small DICOM series and structure sets, and readers that share nothing with the program."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, RTStructureSetStorage, generate_uid

COLUMNS, ROWS, SLICES = 45, 38, 11
# From voxels to LPS: tilted by 5 degrees, with pixels that are not square.
COS, SIN = np.cos(np.radians(5)), np.sin(np.radians(5))
TO_LPS = np.array([[0.8, 0, 0, -20], [0, COS, -3 * SIN, 11], [0, SIN, 3 * COS, -70], [0, 0, 0, 1]])
TO_RAS = np.diag([-1, -1, 1, 1]) @ TO_LPS


def item(**attributes) -> Dataset:
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def decimals(values) -> list[str]:
    return [f"{value:.6f}" for value in np.ravel(values)]


def write(dataset: Dataset, path: Path) -> Path:
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)
    return path


def patient(sop_class: str, modality: str, series: str) -> Dataset:
    return item(
        SpecificCharacterSet="ISO_IR 100",
        SOPClassUID=sop_class,
        Modality=modality,
        PatientName="Müller^Zoë",
        PatientID="1",
        PatientBirthDate="",
        PatientSex="",
        StudyInstanceUID="2.25.1",
        StudyDate="20200101",
        StudyTime="120000",
        StudyID="1",
        AccessionNumber="",
        ReferringPhysicianName="",
        FrameOfReferenceUID="2.25.2",
        PositionReferenceIndicator="",
        SeriesInstanceUID=generate_uid(entropy_srcs=[series]),
        SeriesDescription=series,
        SeriesNumber=1,
        Manufacturer="",
    )


@dataclass
class Series:
    folder: Path
    paths: list[Path]
    images: list[Dataset]
    voxels: np.ndarray  # Hounsfield units, [x, y, z]


def make_series(folder: Path, name: str = "planning") -> Series:
    """Neither the files' names nor their numbers follow the slices."""
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(len(name))
    series = Series(folder, [], [], random.integers(-1000, 1000, (COLUMNS, ROWS, SLICES)))
    for z, number in enumerate(random.permutation(SLICES)):
        image = patient(CTImageStorage, "CT", name)
        image.update(
            item(
                SOPInstanceUID=generate_uid(entropy_srcs=[name, str(z)]),
                InstanceNumber=int(number),
                ImagePositionPatient=decimals((TO_LPS @ [0, 0, z, 1])[:3]),
                ImageOrientationPatient=decimals([1, 0, 0, 0, COS, SIN]),
                PixelSpacing=[1, 0.8],
                SliceThickness=5,
                Rows=ROWS,
                Columns=COLUMNS,
                SamplesPerPixel=1,
                PhotometricInterpretation="MONOCHROME2",
                BitsAllocated=16,
                BitsStored=12,
                HighBit=11,
                PixelRepresentation=0,
                RescaleSlope=1,
                RescaleIntercept=-1024,
                PixelData=(series.voxels[:, :, z].T + 1024).astype("<u2").tobytes(),
            )
        )
        series.images.append(image)
        series.paths.append(write(image, folder / f"{name}{number}"))
    return series


def save_series(folder: Path, scan: np.ndarray, spacing: tuple[float, ...]) -> Path:
    """Any scan, indexed [z, y, x], along the axes of LPS from their origin."""
    small = make_series(folder)
    for path in small.paths:
        path.unlink()
    image = small.images[0]
    image.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    image.PixelSpacing = list(spacing[1:])
    image.Rows, image.Columns = scan.shape[1:]
    image.BitsStored, image.HighBit = 16, 15
    for z, values in enumerate(scan):
        image.SOPInstanceUID = f"2.25.{100 + z}"
        image.ImagePositionPatient = [0, 0, z * spacing[0]]
        image.PixelData = np.maximum(values + 1024, 0).astype("<u2").tobytes()
        write(image, folder / f"{z}.dcm")
    return folder


def circle(x: float, y: float, radius: float, z: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles), [z] * 60])


def contour(points: np.ndarray) -> Dataset:
    return item(
        ContourGeometricType="POINT" if len(points) == 1 else "CLOSED_PLANAR",
        NumberOfContourPoints=len(points),
        ContourData=decimals(points @ TO_LPS[:3, :3].T + TO_LPS[:3, 3]),
    )


def make_structure_set(path: Path, series: Series, structures: dict[str, list]) -> Path:
    """Each structure is a list of contours, in voxels."""
    dataset = patient(RTStructureSetStorage, "RTSTRUCT", "contours")
    images = [
        item(ReferencedSOPClassUID=CTImageStorage, ReferencedSOPInstanceUID=image.SOPInstanceUID)
        for image in series.images
    ]
    uid = series.images[0].SeriesInstanceUID
    study = item(
        ReferencedSOPClassUID="1.2.840.10008.3.1.2.3.1",
        ReferencedSOPInstanceUID="2.25.1",
        RTReferencedSeriesSequence=[item(SeriesInstanceUID=uid, ContourImageSequence=images)],
    )
    numbered = [(10 * n + 5, *entry) for n, entry in enumerate(structures.items())]
    dataset.update(
        item(
            SOPInstanceUID="2.25.3",
            OperatorsName="",
            StructureSetLabel="plan",
            StructureSetDate="",
            StructureSetTime="",
            ApprovalStatus="APPROVED",
            ReviewerName="Someone",
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID="2.25.2", RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[
                item(
                    ROINumber=number,
                    ROIName=name,
                    ReferencedFrameOfReferenceUID="2.25.2",
                    ROIGenerationAlgorithm="MANUAL",
                )
                for number, name, _ in numbered
            ],
            ROIContourSequence=[
                item(
                    ReferencedROINumber=number,
                    ROIDisplayColor=[255, number % 256, 0],
                    ContourSequence=[contour(points) for points in contours],
                )
                for number, _, contours in reversed(numbered)
            ],
            RTROIObservationsSequence=[
                item(
                    ObservationNumber=number,
                    ReferencedROINumber=number,
                    RTROIInterpretedType="ORGAN",
                    ROIInterpreter="",
                )
                for number, _, _ in numbered
            ],
        )
    )
    return write(dataset, path)


def drawing_of(dataset: Dataset, name: str) -> Dataset:
    (number,) = (roi.ROINumber for roi in dataset.StructureSetROISequence if roi.ROIName == name)
    (drawing,) = (roi for roi in dataset.ROIContourSequence if roi.ReferencedROINumber == number)
    return drawing


def name_images(path: Path, name: str, images: list[Dataset]) -> None:
    """Makes each contour of a structure refer to one of the images."""
    dataset = pydicom.dcmread(path)
    for stored, image in zip(drawing_of(dataset, name).ContourSequence, images, strict=True):
        stored.ContourImageSequence = [
            item(
                ReferencedSOPClassUID=image.SOPClassUID,
                ReferencedSOPInstanceUID=image.SOPInstanceUID,
            )
        ]
    dataset.save_as(path)


def points_of(stored: Dataset) -> np.ndarray:
    millimetres = np.array(stored.ContourData, float).reshape(-1, 3)
    return (millimetres - TO_LPS[:3, 3]) @ np.linalg.inv(TO_LPS[:3, :3]).T


def slice_of(stored: Dataset) -> int:
    return round(points_of(stored)[0, 2])


def rasterise(path: Path, name: str, combine=np.logical_xor) -> np.ndarray:
    """By default even-odd, by the angle that each contour winds round a pixel's centre."""
    mask = np.zeros((COLUMNS, ROWS, SLICES), bool)
    centres = np.add.outer(np.arange(COLUMNS), 1j * np.arange(ROWS))[..., None]
    for stored in drawing_of(pydicom.dcmread(path), name).ContourSequence:
        rays = points_of(stored) @ [1, 1j, 0] - centres
        inside = abs(np.angle(np.roll(rays, 1, -1) / rays).sum(-1)) > np.pi
        mask[:, :, slice_of(stored)] = combine(mask[:, :, slice_of(stored)], inside)
    return mask


def tool(name: str, *arguments) -> str:
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    command = [name, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    return done.stdout + done.stderr


def violations(path: Path) -> set[str]:
    lines = tool("dciodvfy", path).splitlines()
    assert {"RTStructureSet", "Segmentation", "CTImage", "MRImage"} & set(lines), lines
    return {line for line in lines if line.startswith("Error")}
