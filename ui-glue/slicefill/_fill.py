from __future__ import annotations

import ctypes as c
import operator
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _library
from ._calls import call, kept_context, make_options, readable, view, zeros_ordered_like
from ._files import fill_file, is_path, read
from ._images import Voxels, scan_under, voxels_of
from ._progress import relayed
from .record import Record, carries_record, opened, replace_record
from .report import Report


class NothingFilledWarning(UserWarning):
    """No voxel was filled. The message says why."""


def _decline_gaps(plan: c.c_void_p, only: Callable[[int, int, int], bool]) -> None:
    count = c.c_size_t()
    gaps = _library.library().slicefill_plan_gaps(plan, count)
    for gap in gaps[: count.value]:
        if gap.verdict == _library.GAP_FILL and not only(gap.label, gap.low, gap.high):
            gap.verdict = _library.GAP_DECLINED


def _texts(refill: Record | Report | str | Mapping[int, Record] | None) -> dict[int | None, str]:
    if isinstance(refill, Mapping):
        return {operator.index(label): record.json for label, record in refill.items()}
    return {} if refill is None else {None: refill if isinstance(refill, str) else refill.json}


@contextmanager
def _recalled(given: SimpleNamespace, source: Voxels, options: _library.Options) -> Iterator[None]:
    """Gives the options the earlier fill's record, and what they leave unset from it."""
    with opened(_texts(given.refill), source, given.affine) as record:
        options.record = record
        if not given.same_options:
            _library.library().slicefill_record_forget_options(record)
        call("record_recall", record, options, c.c_int())
        if options.intensity_range:  # `fill_layers` reads it when the record is gone
            options.intensity_range = (c.c_double * 2)(*options.intensity_range[:2])
        yield


def _is_brief(labels: np.ndarray, options: _library.Options) -> bool:
    """Over within a tenth of a second, so that Ctrl-C can wait and need not be relayed."""
    has_network = options.extend or _library.library().slicefill_method_features(options.method)
    return labels.size < 2**21 and not has_network


@dataclass
class Run:
    """A plan that has been run, and whose output may still be mended before it is reported."""

    source: Voxels
    filled: np.ndarray
    scan: np.ndarray | None
    unsure: np.ndarray | None
    options: _library.Options
    threads: int
    wants_report: bool

    def __post_init__(self) -> None:
        self.plan = c.c_void_p()
        self._free = _library.library().slicefill_plan_free

    def __del__(self) -> None:
        self._free(self.plan)

    @property
    def gained(self) -> bool:
        return bool(_library.library().slicefill_plan_gained(self.plan))

    def report(self) -> Report:
        text = c.c_char_p()
        with kept_context(self.threads) as context:
            call("plan_report", context, self.plan, view(self.filled), text)
        per_voxel = None if self.unsure is None else self.source.place(self.unsure)
        return Report((text.value or b"").decode(), self.source.affine is None, per_voxel)

    def result(self) -> Any:
        result = self.source.wrap(self.filled.astype(self.source.array.dtype, copy=False))
        if carries_record(result):
            replace_record(result, self.report().record)
        return result


def fill(
    labels: Any,
    image: Any = None,
    *,
    output: str | os.PathLike[str] | None = None,
    force: bool = False,
    spacing: Sequence[float] | None = None,
    method: str | None = None,
    axis: int | None = None,
    label: int | Iterable[int] | None = None,
    exclude: int | Iterable[int] | None = None,
    join: int | Iterable[int] | None = None,
    extend: bool = False,
    slices: Iterable[int] | None = None,
    only: Callable[[int, int, int], bool] | None = None,
    over: int | Iterable[int] | None = None,
    intensity_range: tuple[float, float] | None = None,
    refill: Record | Report | str | Mapping[int, Record] | os.PathLike[str] | bool | None = None,
    redo_erased: bool = False,
    same_options: bool = True,
    affine: Any = None,
    conditions: str = "",
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    threads: int = 0,
    progress: Callable[[float], object] | None = None,
    return_report: bool = False,
    uncertainty: bool = False,
) -> Any:
    """Fill the slices between the drawn ones, and return a new array or image like `labels`.

    labels: a 3D NumPy array, SimpleITK image or nibabel image; 0 is the background. Or the path of
        any file that the program fills, which it then does; the result is an `Image`.
    image: the scan under the labels, or its path. It is resampled if it lies on another grid.
        `deep` is more accurate with it.
    output: for labels in a file, the file to write. The result is then its path.
    force: replace that file even if it holds corrections.
    spacing, axis: in the labels' own index order. An image brings its own spacing, and the axis is
        found for each label.
    method: one of `METHODS`; "deep" by default.
    label, exclude: fill only these labels, or all but these.
    join: labels whose gaps are all filled, even one that seems to part two things.
    extend: carry each part beyond its outermost drawn slices, until it ends.
    slices: the drawn slices; successive ones are always joined.
    only: called with each gap's label and two drawn slices; False leaves the gap out.
    over: labels that may be painted over.
    intensity_range: fill only where the image is within (lowest, highest).
    refill: the fill that these labels were corrected from. With its `Record`, or one for each
        label, only the gaps that changed are redone; with its `Report` or the JSON of it, all.
        For labels in a file: True, or the path of the earlier output.
    redo_erased: fill again what was erased since.
    same_options: what is not given is as it was in the earlier fill.
    affine: from an array's indices to RAS millimetres, so that a refill can follow a changed grid.
    conditions: any text on what else shapes the fill; when it differs, every gap is redone.
    model: a model file to use in place of the method's own.
    device: "cpu" or "cuda"; "auto" takes a working GPU for a job that repays starting it.
    threads: 0 uses every core.
    progress: called with the share done; returning True cancels, which raises `Cancelled`.
    return_report: return (filled, `Report`).
    uncertainty: likewise, and `Report.uncertainty` holds 0 (sure) to 100 for each voxel.
    """
    given = SimpleNamespace(**locals())
    if is_path(labels):
        result, reports = fill_file(given)
        if return_report or uncertainty:
            return result, reports[0] if len(reports) == 1 else reports
        if not any(report.filled_voxels for report in reports):
            warnings.warn("\n".join(map(str, reports)), NothingFilledWarning, stacklevel=2)
        return result
    if output is not None:
        raise TypeError("output is for labels in a file; slicefill.write saves an image")
    run = start(given)
    if run.wants_report:
        return run.result(), run.report()
    if not run.gained:
        warnings.warn(str(run.report()), NothingFilledWarning, stacklevel=2)
    return run.result()


def start(given: SimpleNamespace) -> Run:
    """`fill` with all of its arguments, short of its result."""
    source = voxels_of(given.labels)
    drawn = readable(source.array, "labels")
    image = read(given.image) if is_path(given.image) else given.image
    scan = None if image is None else readable(scan_under(source, voxels_of(image)), "image")
    spacing, axis = source.in_array_order(given.spacing, given.axis)
    options = make_options(
        given.method,
        spacing,
        axis,
        label=given.label,
        slices=given.slices,
        over=given.over,
        join=given.join,
        exclude=given.exclude,
    )
    if (scan_view := view(scan)) is not None:
        options.scan = c.pointer(scan_view)
    options.extend = bool(given.extend)
    options.redo_erased, options.conditions = given.redo_erased, given.conditions.encode()
    if given.intensity_range is not None:
        lowest, highest = given.intensity_range
        options.intensity_range = (c.c_double * 2)(lowest, highest)
    if given.model is not None:
        options.model = os.fsencode(given.model)
    options.device = given.device.encode()
    filled = zeros_ordered_like(drawn, drawn.shape, drawn.dtype)
    options.output_is_zero = True
    unsure = np.empty_like(filled, np.uint8) if given.uncertainty else None
    if (unsure_view := view(unsure)) is not None:
        options.uncertainty = c.pointer(unsure_view)

    run = Run(
        source,
        filled,
        scan,
        unsure,
        options,
        given.threads,
        given.return_report or given.uncertainty,
    )
    # A first fill of a plain array has nothing to tell the record.
    is_plain = given.refill is None and given.affine is None and source.affine is None
    earlier = nullcontext() if is_plain else _recalled(given, source, options)
    with earlier, kept_context(given.threads) as context:
        call("plan_create", context, view(drawn), options, c.byref(run.plan))
        if given.only is not None:
            _decline_gaps(run.plan, given.only)
        unwatched = given.progress is None and _is_brief(drawn, options)
        with nullcontext() if unwatched else relayed(options, given.progress):
            call("plan_run", context, run.plan, scan_view, view(filled), options)
    return run
