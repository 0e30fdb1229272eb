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
from ._images import match_grids, voxels_of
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
        match = match_grids(voxels_of(layer.labels).array.shape[::-1], affine, affines[0])
        if not match or [*match.axis, *match.step, *match.first] != [0, 1, 2, 1, 1, 1, 0, 0, 0]:
            raise ValueError("the layers are on different grids; resample them first")


class Layers:
    """`fill_layers` in steps, for a caller whose layers depend on how the earlier ones came out."""

    def __init__(self, image: Any = None, **options: Any) -> None:
        self._image, self._options = image, options
        self._added: list[tuple[Layer, Run | None, np.ndarray]] = []

    def _start(self, layer: Layer, options: Mapping[str, Any]) -> Run:
        image = self._image
        if isinstance(image, np.ndarray):
            ends = np.add(layer.corner, np.shape(layer.labels))
            image = image[tuple(map(slice, layer.corner, ends))]
        given = inspect.signature(fill).bind(layer.labels, image, **{**options, **layer.options})
        given.apply_defaults()
        return start(SimpleNamespace(**given.arguments))

    def add(self, layer: Layer, progress: Callable[[float], object] | None = None) -> np.ndarray:
        """Fills it. `finish` mends the voxels that this returns."""
        run = None if layer.is_fixed else self._start(layer, self._options | {"progress": progress})
        output = run.filled if run else readable(voxels_of(layer.labels).array, "labels")
        self._added.append((layer, run, output))
        return output

    def finish(self) -> list[tuple[Any, Report | None]]:
        described = (_library.Layer * len(self._added))()
        for (layer, run, output), entry in zip(self._added, described):
            entry.output, entry.corner = view(output), tuple(map(int, layer.corner))[::-1]
            entry.first_obstacle = layer.first_obstacle
            if run:
                entry.plan, entry.intensity_range = run.plan, run.options.intensity_range
                if (scan := view(run.scan)) is not None:
                    entry.image = c.pointer(scan)
        with kept_context(self._options.get("threads", 0)) as context:
            call("keep_relations", context, described, len(described))
        return [
            (run.result(), run.report()) if run else (layer.labels, None)
            for layer, run, _ in self._added
        ]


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
    steps = Layers(image, **options)
    for done, layer in enumerate(given):

        def overall(share: float, done: int = done) -> object:
            return progress and progress((done + share) / len(given))

        steps.add(layer, progress and overall)
    return steps.finish()
