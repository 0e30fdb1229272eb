"""Asks the library to fill or clear a stack. It runs on a worker thread, and changes no layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

import slicefill
from slicefill.advice import Remark, least_certain

from .stack import NotReady, Stack

_BYTES_BESIDE_LABELS = 8  # for each voxel: the image, and masks of what changed


@dataclass(frozen=True)
class Outcome:
    report: slicefill.Report
    indices: tuple[np.ndarray, ...]  # in the layer, of the voxels that change
    values: np.ndarray  # that they get
    labels: list[int]  # that gain or lose any
    slices: int  # that hold any
    loaded: np.ndarray | None  # all of a layer that cannot be written to where it is
    next_slice: Remark | None


def _is_writable(data: Any) -> bool:
    """Dask's arrays take no list of voxels, which napari's Undo needs."""
    if isinstance(data, np.ndarray):
        return data.flags.writeable
    return hasattr(data, "__setitem__") and not (
        hasattr(data, "dask") or getattr(data, "read_only", False)
    )


def _check_memory(stack: Stack, data: Any, is_loaded_whole: bool) -> None:
    size = np.dtype(data.dtype).itemsize
    needed = np.prod(stack.shape, dtype=float) * (2 * size + _BYTES_BESIDE_LABELS)
    needed += np.prod(data.shape, dtype=float) * size * is_loaded_whole
    if needed > (free := psutil.virtual_memory().available):
        raise NotReady(
            f"Filling this stack takes {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. "
            "Crop it, or open a coarser level."
        )


def _next_slice(report: slicefill.Report, filled: np.ndarray, favourite: int) -> Remark | None:
    best = report.next_slice.label if report.next_slice else None
    gainers = [value for value, label in report.labels.items() if label.filled_voxels]
    if not gainers:
        return None
    value = min(gainers, key=lambda each: (each != favourite, each != best))
    label = report.labels[value]
    hidden = (
        index
        for gap in label.gaps
        if gap.axis == label.axis and gap.filled_voxels
        for index in range(gap.low + 1, gap.high)
    )
    doubts = dict.fromkeys(hidden) | label.doubt[label.axis]
    at = least_certain(filled == value, label.axis, label.drawn[label.axis], doubts)
    return Remark("", 0, value, label.axis, round(at[label.axis]), at) if at else None


def fill_stack(
    stack: Stack,
    data: Any,
    read_image: Callable[[], np.ndarray] | None,
    favourite: int,
    **options: Any,
) -> Outcome:
    """The next slice to draw is one of the `favourite` label, if that has any."""
    writable = _is_writable(data)
    _check_memory(stack, data, not writable)
    loaded = None if writable else np.array(data)
    drawn = np.array((data if loaded is None else loaded)[stack.key])
    image = read_image() if read_image else None
    filled, report = slicefill.fill(drawn, image, return_report=True, **options)
    changed = np.unravel_index(np.flatnonzero(filled != drawn), drawn.shape)
    before, after = drawn[changed], filled[changed]
    axes = {label.axis for label in report.labels.values() if label.drawn}
    return Outcome(
        report,
        stack.in_layer(changed),
        after,
        sorted({*np.unique(before).tolist(), *np.unique(after).tolist()} - {0}),
        min((len(np.bincount(changed[axis]).nonzero()[0]) for axis in axes), default=0),
        loaded,
        _next_slice(report, filled, favourite),
    )
