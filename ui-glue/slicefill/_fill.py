from __future__ import annotations

import ctypes as c
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from . import _library
from ._calls import call, make_options, planned, readable, view, zeros_ordered_like
from ._images import on_grid_of, voxels_of
from ._progress import relayed
from .report import Report


class NothingFilledWarning(UserWarning):
    """No voxel was filled. The message says why."""


def _decline_gaps(plan: c.c_void_p, only: Callable[[int, int, int], bool]) -> None:
    count = c.c_size_t()
    gaps = _library.library().slicefill_plan_gaps(plan, count)
    for gap in gaps[: count.value]:
        if gap.verdict == _library.GAP_FILL and not only(gap.label, gap.low, gap.high):
            gap.verdict = _library.GAP_DECLINED


def _is_brief(labels: np.ndarray, options: _library.Options) -> bool:
    """Over within a tenth of a second, so that Ctrl-C can wait and need not be relayed."""
    return labels.size < 2**21 and not _library.library().slicefill_method_features(options.method)


def fill(
    labels: Any,
    image: Any = None,
    *,
    spacing: Sequence[float] | None = None,
    method: str = "deep",
    axis: int | None = None,
    label: int | Iterable[int] | None = None,
    slices: Iterable[int] | None = None,
    only: Callable[[int, int, int], bool] | None = None,
    over: int | Iterable[int] | None = None,
    intensity_range: tuple[float, float] | None = None,
    refill: Report | str | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    threads: int = 0,
    progress: Callable[[float], object] | None = None,
    return_report: bool = False,
    uncertainty: bool = False,
) -> Any:
    """Fill the slices between the drawn ones, and return a new array or image like `labels`.

    labels: a 3D NumPy array, SimpleITK image or nibabel image; 0 is the background.
    image: the scan under the labels. `deep` is more accurate with it.
    spacing, axis: in the labels' own index order. An image brings its own spacing, and the axis is
        found for each label.
    label: fill only these labels.
    slices: the drawn slices; successive ones are always joined.
    only: called with each gap's label and two drawn slices; False leaves the gap out.
    over: labels that may be painted over.
    intensity_range: fill only where the image is within (lowest, highest).
    refill: the report, or its JSON, of the fill that these labels were corrected from.
    model: a model file to use in place of the method's own.
    device: "cpu" or "cuda"; "auto" takes a working GPU for a job that repays starting it.
    threads: 0 uses every core.
    progress: called with the share done; returning True cancels, which raises `Cancelled`.
    return_report: return (filled, `Report`).
    uncertainty: likewise, and `Report.uncertainty` holds 0 (sure) to 100 for each voxel.
    """
    source = voxels_of(labels)
    drawn = readable(source.array, "labels")
    scan = None if image is None else readable(on_grid_of(source, voxels_of(image)), "image")
    is_array = source.affine is None
    spacing, axis = source.in_array_order(spacing, axis)
    options = make_options(method, spacing, axis, label=label, slices=slices, over=over)
    if intensity_range is not None:
        lowest, highest = intensity_range
        options.intensity_range = (c.c_double * 2)(lowest, highest)
    if refill is not None:
        options.refill = (refill.json if isinstance(refill, Report) else refill).encode()
    if model is not None:
        options.model = os.fsencode(model)
    options.device = device.encode()
    filled = zeros_ordered_like(drawn, drawn.shape, drawn.dtype)
    options.output_is_zero = True
    return_report |= uncertainty
    unsure = np.empty_like(filled, np.uint8) if uncertainty else None
    if (unsure_view := view(unsure)) is not None:
        options.uncertainty = c.pointer(unsure_view)

    with planned(drawn, options, threads) as (context, plan):
        if only is not None:
            _decline_gaps(plan, only)
        unwatched = progress is None and _is_brief(drawn, options)
        with nullcontext() if unwatched else relayed(options, progress):
            call("plan_run", context, plan, view(scan), view(filled), options)
        report = None
        if return_report or not _library.library().slicefill_plan_gained(plan):
            text = c.c_char_p()
            call("plan_report", context, plan, view(filled), text)
            per_voxel = None if unsure is None else source.place(unsure)
            report = Report((text.value or b"").decode(), is_array, per_voxel)
    result = source.wrap(filled.astype(source.array.dtype, copy=False))
    if return_report:
        return result, report
    if report is not None:
        warnings.warn(str(report), NothingFilledWarning, stacklevel=2)
    return result
