"""The inputs that a method gives its network, for training on exactly what it will see."""

from __future__ import annotations

import ctypes as c
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _library
from ._calls import call, kept_context, make_options, planned, readable, view


@dataclass(frozen=True)
class Sample:
    label: int
    low: int
    high: int
    slice: int  # -1 if it stands for several hidden slices
    # The low corner of its first pixel and the size of a pixel, in voxels, as (row, column).
    origin: tuple[float, float]
    step: tuple[float, float]
    values: np.ndarray  # [depth, height, width, channels]


@dataclass(frozen=True)
class Links:
    """Pairs of regions that may be successive contours of one part, and the evidence on them."""

    voxels: np.ndarray  # [link, low or high, 3]: the index of one voxel of each region
    areas: np.ndarray  # [link, low or high]
    pair: np.ndarray  # [link, value]
    scan: np.ndarray  # [link, value]; zeros without a scan
    ends: np.ndarray  # [link, low or high, value]


def features_version(method: str) -> int:
    return int(_library.library().slicefill_method_features(method.encode()))


def nominal_hounsfield(scan: np.ndarray) -> tuple[float, float]:
    """The gain and offset with which `upsample` and `ducts` bring a scan to Hounsfield units."""
    gain, offset = c.c_double(), c.c_double()
    voxels = readable(np.asarray(scan), "scan")
    call("nominal_hounsfield", view(voxels), gain, offset)
    return gain.value, offset.value


def samples(
    labels: np.ndarray,
    image: np.ndarray | None,
    *,
    spacing: Sequence[float],
    method: str,
    slices: Iterable[int] | None = None,
    extend: bool = False,
) -> list[Sample]:
    """Every network input for filling these arrays across their first axis, or for extending."""
    found = []

    def keep(_user: None, pointer: Any) -> None:
        given = pointer.contents
        values = np.ctypeslib.as_array(given.values, (int(np.prod(given.shape)),))
        gap, (u, v), (step_u, step_v) = given.gap, given.origin, given.step
        values = values.reshape(given.shape).copy()
        found.append(
            Sample(gap.label, gap.low, gap.high, given.slice, (v, u), (step_v, step_u), values)
        )

    options = make_options(method, spacing, 0, slices=slices)
    options.extend = extend
    scan = None if image is None else readable(image, "image")
    with planned(readable(labels, "labels"), options, threads=1) as (context, plan):
        call("plan_sample", context, plan, view(scan), options, _library.SampleSink(keep), None)
    return found


def links(labels: np.ndarray, image: np.ndarray | None, *, spacing: Sequence[float]) -> list[Links]:
    """What the planner's rule is given for each label, across the arrays' first axis."""
    found = []

    def keep(_user: None, pointer: Any) -> None:
        given = pointer.contents
        if not (count := given.count):
            return
        pair, scan, end = given.widths
        values = np.ctypeslib.as_array(given.evidence, (count, pair + scan + 2 * end)).copy()
        found.append(
            Links(
                np.ctypeslib.as_array(given.voxels, (count, 2, 3))[..., ::-1].copy(),
                np.ctypeslib.as_array(given.areas, (count, 2)).copy(),
                values[:, :pair],
                values[:, pair : pair + scan],
                values[:, pair + scan :].reshape(count, 2, end),
            )
        )

    options = make_options("smooth", spacing, 0)
    scan = None if image is None else readable(image, "image")
    if (scan_view := view(scan)) is not None:
        options.scan = c.pointer(scan_view)
    with kept_context(1) as context:
        drawn = readable(labels, "labels")
        call("sample_links", context, view(drawn), options, _library.LinkSink(keep), None)
    return found
