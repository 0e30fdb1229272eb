"""Structures that may overlap, and so need several label volumes."""

from __future__ import annotations

import ctypes as c
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _library
from ._calls import call, kept_context, readable, view
from ._fill import Run, fill, start
from ._images import voxels_of
from .report import Report


@dataclass(frozen=True)
class Layer:
    """One label volume for `fill_layers`.

    corner: for an array that is a box of the grid, the index of its first voxel.
    is_fixed: it is not filled, but the others keep their relations to it.
    options: arguments of `fill` for this layer alone.
    first_obstacle: labels from this one up only stand in the way, and have no relations.
    """

    labels: Any
    corner: Sequence[int] = (0, 0, 0)
    is_fixed: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    first_obstacle: int = 0


def _check_one_grid(layers: Sequence[Layer]) -> None:
    affines = [voxels_of(layer.labels).affine for layer in layers]
    for layer, affine in zip(layers, affines):
        if len(layer.corner) != 3 or min(layer.corner) < 0:
            raise ValueError(f"a corner must be three indices from 0 up, not {layer.corner}")
        if affine is None and affines[0] is None:
            continue
        if affine is None or affines[0] is None or any(layer.corner):
            raise TypeError("give the layers all as arrays, or all as images and with no corner")
        if not np.allclose(affine, affines[0], atol=1e-3):
            raise ValueError("the layers are on different grids; resample them first")


def _start(layer: Layer, image: Any, options: Mapping[str, Any]) -> Run:
    if isinstance(image, np.ndarray):
        ends = np.add(layer.corner, np.shape(layer.labels))
        image = image[tuple(map(slice, layer.corner, ends))]
    given = inspect.signature(fill).bind(layer.labels, image, **{**options, **layer.options})
    given.apply_defaults()
    return start(SimpleNamespace(**given.arguments))


def fill_layers(
    layers: Sequence[Any],
    image: Any = None,
    *,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> list[tuple[Any, Report | None]]:
    """Fill each layer as `fill` does, keeping the relations that the drawing shows between them.

    A structure drawn inside one of another layer stays inside it, and two that are drawn abutting
    do not overlap. Each layer is labels or a `Layer`. `image` lies under the whole grid.
    Returns (filled, `Report`) for each layer, and (its labels, None) for a fixed one.
    """
    given = [layer if isinstance(layer, Layer) else Layer(layer) for layer in layers]
    _check_one_grid(given)
    runs: list[Run | None] = []
    outputs = []  # kept, since C holds only their addresses
    described = (_library.Layer * len(given))()
    for done, (layer, entry) in enumerate(zip(given, described)):

        def overall(share: float, done: int = done) -> object:
            return progress and progress((done + share) / len(given))

        own = {**options, "progress": progress and overall}
        run = None if layer.is_fixed else _start(layer, image, own)
        runs.append(run)
        outputs.append(run.filled if run else readable(voxels_of(layer.labels).array, "labels"))
        entry.output, entry.corner = view(outputs[-1]), tuple(map(int, layer.corner))[::-1]
        entry.first_obstacle = layer.first_obstacle
        if run:
            entry.plan, entry.intensity_range = run.plan, run.options.intensity_range
            if (scan := view(run.scan)) is not None:
                entry.image = c.pointer(scan)
    with kept_context(options.get("threads", 0)) as context:
        call("keep_relations", context, described, len(given))
    return [
        (run.result(), run.report()) if run else (layer.labels, None)
        for layer, run in zip(given, runs)
    ]
