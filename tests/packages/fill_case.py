"""Fills a real scan with an installed slicefill, on any system, and compares with the checkout's.

    python fill_case.py CASE.npz [FOLDER]

FOLDER holds the package, if it is a Slicer archive. A case without an answer gets this one.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

# Over the generated slices. Back ends round in different ways.
LEAST_DICE, LEAST_ACROSS_BACKENDS = 0.999, 0.998

sys.path[:0] = sys.argv[2:]

import slicefill  # noqa: E402

case = dict(np.load(sys.argv[1]))
labels, scan = case["labels"], case["scan"]
hidden = ~labels.any(axis=(1, 2))


def dice(filled: np.ndarray) -> float:
    ours, expected = filled[hidden], case["expected"][hidden]
    shared = np.count_nonzero((ours == expected) & (ours > 0))
    return 2 * shared / (np.count_nonzero(ours) + np.count_nonzero(expected))


started = time.process_time()
filled, report = slicefill.fill(labels, scan, device="cpu", return_report=True)
result = {"backend": report.backend, "cpu_seconds": time.process_time() - started}
if "expected" not in case:
    case |= {"expected": filled, "backend": report.backend}
    np.savez_compressed(sys.argv[1], **case)
result["dice"] = dice(filled)

package = Path(slicefill.__file__).parent
if (package / "slicefill").exists() or (package / "slicefill.exe").exists():
    with tempfile.TemporaryDirectory(prefix="Müller 測試") as folder:
        paths = Path(folder, "drawn.nii.gz"), Path(folder, "scan.mha")
        for array, path in zip((labels, scan), paths, strict=True):
            slicefill.write(slicefill.Image(array, np.eye(4)), path)
        result["program_dice"] = dice(slicefill.fill(*paths, device="cpu").array)

print(json.dumps(result | {"package": str(package)}))
assert report.backend != "plain"
least = LEAST_DICE if report.backend == case["backend"] else LEAST_ACROSS_BACKENDS
assert min(result["dice"], result.get("program_dice", 1)) >= least
