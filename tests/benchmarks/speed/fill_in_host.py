"""As fill_in_c.c, with a first argument `python` or `slicer`. The method `itk` is ITK's filter."""

import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np


def itk_fill(labels, axis=2):
    """As 3D Slicer calls it, but told the axis."""
    import itk

    view = itk.image_view_from_array(labels)
    filled = itk.morphological_contour_interpolator(view, axis=axis, use_distance_transform=False)
    return itk.array_view_from_image(filled)


def load_itk():
    """It loads its libraries on first use, which takes seconds."""
    itk_fill(np.zeros((3, 3, 3), np.uint8))


def in_python(method, labels, image, spacing):
    if method == "itk":
        load_itk()
        return partial(itk_fill, labels)
    import slicefill

    return partial(slicefill.fill, labels, image, spacing=spacing, method=method, device="cpu")


def in_slicer(method, labels, image, spacing):
    sys.path.append(str(Path(__file__).parents[1]))
    import slicer_effect

    editor = slicer_effect.Editor(image, np.diag([*spacing[::-1], 1]))
    editor.setParameter("Device", "cpu")
    for label in range(1, labels.max() + 1):
        editor.add(f"label {label}", labels == label, overlap=True)
    if method == "itk":
        return partial(slicer_effect.fill_between_slices, editor)
    editor.setParameter("Method", method)
    return partial(slicer_effect.click_interpolate, editor)


def main():
    host, method, runs, labels_path, image_path, *numbers = sys.argv[1:]
    shape, spacing = [int(n) for n in numbers[2::-1]], [float(n) for n in numbers[:2:-1]]
    labels = np.fromfile(labels_path, np.uint8).reshape(shape)
    image = np.fromfile(image_path, np.int16).reshape(shape)
    for _ in range(int(runs)):
        fill = {"python": in_python, "slicer": in_slicer}[host](method, labels, image, spacing)
        start = time.perf_counter()
        fill()
        print(time.perf_counter() - start, flush=True)
    if method == "itk":  # after that filter, Slicer's libraries often crash as they are unloaded
        os._exit(0)


if __name__ == "__main__":
    main()
