"""Counts what a refill takes for corrections after a planning system has rounded the contours.

    python tests/benchmarks/planning_system.py CASE...

Each case is a folder with labels.nii.gz. Its labels are thinned to every fourth slice, filled as a
structure set, disturbed, given one small edit each, and refilled.
"""

import json
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
from dicom_support import save_series
from program_support import run

PUSH_PIXELS, PUSHED_RADIUS = 2, 2


def douglas_peucker(line, tolerance):
    """Without its last point."""
    offsets = line - line[0]
    chord = offsets[-1]
    shares = np.clip(offsets @ chord / max(chord @ chord, 1e-12), 0, 1)
    distances = np.linalg.norm(offsets - np.outer(shares, chord), axis=1)
    worst = distances.argmax()
    if distances[worst] <= tolerance:
        return line[:1]
    halves = line[: worst + 1], line[worst:]
    return np.concatenate([douglas_peucker(half, tolerance) for half in halves])


def simplified(points, pixel):
    kept = douglas_peucker(np.r_[points, points[:1]], 0.2 * pixel)
    return kept if len(kept) > 2 else points


def resampled(points, pixel):
    closed = np.r_[points, points[:1]]
    lengths = np.r_[0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum()]
    steps = np.linspace(0, lengths[-1], max(round(lengths[-1] / pixel), 8), endpoint=False)
    return np.column_stack([np.interp(steps, lengths, along) for along in closed.T])


SYSTEMS = {
    "rounded to 0.1 mm": lambda points, pixel: points,
    "simplified by 0.2 pixels, and rounded": simplified,
    "re-sampled to a point per pixel, and rounded": resampled,
}


def pushed(points, pixel):
    """The outline moves outwards around its outermost point."""
    points = resampled(points, pixel / 4)
    tip = points[points[:, 0].argmax()]
    points[np.linalg.norm(points - tip, axis=1) < PUSHED_RADIUS * pixel, 0] += PUSH_PIXELS * pixel
    return points


def succeed(*arguments):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr


def generated_slices(report):
    frames = json.loads(report.read_text())
    return [
        frame["labels"][0] if frame["labels"] else {} for frame in frames.get("frames", [frames])
    ]


def measure_case(case, folder, counts):
    image = sitk.ReadImage(case / "labels.nii.gz")
    labels, spacing = sitk.GetArrayFromImage(image), image.GetSpacing()
    labels[np.arange(len(labels)) % 4 > 0] = 0
    drawn = sitk.GetImageFromArray(labels)
    drawn.SetSpacing(spacing)
    sitk.WriteImage(drawn, folder / "drawn.nii")
    scan = "-i", save_series(folder / "ct", np.zeros(labels.shape, np.int16), spacing[::-1])
    filled, back, report = folder / "filled.dcm", folder / "back.dcm", folder / "report.json"
    succeed("convert", folder / "drawn.nii", folder / "drawn.dcm", *scan)
    succeed("fill", folder / "drawn.dcm", "-o", filled, *scan, "-m", "smooth", "--report", report)
    made = [
        [each["slice"] for axis in label.get("axes", []) for each in axis["generated"]]
        for label in generated_slices(report)
    ]
    for name, system in SYSTEMS.items():
        dataset, edited = pydicom.dcmread(filled), {}
        dataset.remove_private_tags()
        for n, drawing in enumerate(dataset.ROIContourSequence):
            for contour in drawing.get("ContourSequence", []):
                points = np.array(contour.ContourData, float).reshape(-1, 3)
                index = round(points[0, 2] / spacing[2])
                if made[n] and index == made[n][len(made[n]) // 2] and n not in edited:
                    points, edited[n] = pushed(points, spacing[0]), index
                points = system(points, spacing[0])
                contour.ContourData = [f"{value:.1f}" for value in points.ravel()]
                contour.NumberOfContourPoints = len(points)
        dataset.save_as(back)
        more = "--refill-from", filled, "--report", report, "--force"
        succeed("fill", back, "-o", folder / "again.dcm", *scan, *more)
        for n, label in enumerate(generated_slices(report)):
            if n not in edited:
                continue
            edits = label["edits"]
            taken = set(made[n] if "lost" in edits else edits["corrected"])
            counts[name].update(
                untouched=len(set(made[n])) - 1,
                mistaken=len(taken - {edited[n]}),
                edits=1,
                noticed=edited[n] in taken,
            )


def main():
    counts = defaultdict(Counter)
    for case in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            measure_case(Path(case), Path(folder), counts)
    print("| Contours were | Untouched slices taken as corrected | Edits noticed |\n|---|---|---|")
    for name, own in counts.items():
        mistaken, noticed = "{mistaken} of {untouched}", "{noticed} of {edits}"
        print(f"| {name} | {mistaken.format(**own)} | {noticed.format(**own)} |")


if __name__ == "__main__":
    main()
