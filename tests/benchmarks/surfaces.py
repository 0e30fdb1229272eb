"""`slicefill surface` beside 3D Slicer's own closed surfaces, with both at their defaults.

python tests/benchmarks/surfaces.py LABELS.nii.gz ...
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import nibabel as nib
import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

PROGRAM = Path(__file__).parents[2] / "build/bin/slicefill"
REPEATS = 5


def enclosed(mesh: vtk.vtkPolyData) -> float:
    if not mesh.GetNumberOfPolys():
        return 0
    points = vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)
    corners = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return abs(np.linalg.det(points[corners] - points.mean(0)).sum()) / 6


def processor_seconds() -> float:
    return sum(os.times()[:4])


def by_slicefill(path: Path, labels: list[int]) -> tuple[float, list[float]]:
    """The time is the whole process's, with reading and writing."""
    with tempfile.TemporaryDirectory() as folder:
        start = processor_seconds()
        command = [PROGRAM, "surface", path, "-o", f"{folder}/{{name}}.ply", "-q", "--threads=1"]
        subprocess.run(command, check=True)
        seconds, volumes = processor_seconds() - start, []
        for label in labels:
            reader = vtk.vtkPLYReader()
            reader.SetFileName(f"{folder}/{label}.ply")
            reader.Update()
            volumes.append(enclosed(reader.GetOutput()))
    return seconds, volumes


def by_slicer(voxels: np.ndarray, spacing: tuple, labels: list[int]) -> tuple[float, list[float]]:
    """The time is the conversion's alone, from a label map cropped to all its labels."""
    voxels = voxels[tuple(slice(at.min(), at.max() + 1) for at in voxels.nonzero())]
    image = slicer.vtkOrientedImageData()
    image.SetDimensions(voxels.shape)
    image.SetSpacing(spacing)
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel("F"), deep=True))
    rule = slicer.vtkBinaryLabelmapToClosedSurfaceConversionRule()
    start, segments = processor_seconds(), [slicer.vtkSegment() for _ in labels]
    for segment, label in zip(segments, labels, strict=True):
        segment.SetLabelValue(label)
        segment.AddRepresentation("Binary labelmap", image)
        rule.Convert(segment)
    seconds = processor_seconds() - start
    return seconds, [enclosed(each.GetRepresentation("Closed surface")) for each in segments]


def main() -> None:
    vtk.vtkSMPTools.SetBackend("Sequential")
    for path in map(Path, sys.argv[1:]):
        image = nib.load(path)
        voxels, spacing = np.asarray(image.dataobj), image.header.get_zooms()
        values, counts = np.unique(voxels[voxels != 0], return_counts=True)
        labels, true = values.tolist(), counts * np.prod(spacing, dtype=float)
        runs = [
            (by_slicefill(path, labels), by_slicer(voxels, spacing, labels)) for _ in range(REPEATS)
        ]
        print(f"{path}: {len(labels)} labels")
        for name, results in zip(("slicefill", "Slicer"), zip(*runs, strict=True), strict=True):
            error = max(100 * (np.array(results[0][1]) / true - 1), key=abs)
            seconds = median(result[0] for result in results)
            print(f"  {name:10} {seconds:5.2f} s, worst volume {error:+.3f}%")


if __name__ == "__main__":
    main()
