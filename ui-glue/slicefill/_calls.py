"""Python values to and from the C library's, whose x, y, z are an array's axes in reverse."""

from __future__ import annotations

import ctypes as c
import operator
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _library
from ._library import library


class Cancelled(Exception):
    """The progress callback asked to stop."""


class NoDeviceError(RuntimeError):
    """A GPU was asked for, but none can be used. The message says why."""


# By slicefill_status: bad options, labels, image or model; no memory; cancelled; no device.
_EXCEPTIONS: dict[int, type[Exception]] = {
    **dict.fromkeys((1, 2, 3, 4), ValueError),
    5: MemoryError,
    6: Cancelled,
    8: NoDeviceError,
}


def call(name: str, *arguments: Any) -> None:
    error = _library.Error()
    if status := getattr(library(), f"slicefill_{name}")(*arguments, error):
        message = error.message.decode(errors="replace")
        raise _EXCEPTIONS.get(status, RuntimeError)(message)


class _Context:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.handle = library().slicefill_context_create(threads)
        # Not at exit: a daemon thread may still be inside the library then.
        weakref.finalize(self, library().slicefill_context_free, self.handle).atexit = False


_idle = threading.local()


@contextmanager
def kept_context(threads: int) -> Iterator[int]:
    """Each thread keeps its last context, with the models that it loaded and the GPU it started."""
    context, _idle.context = getattr(_idle, "context", None), None
    if context is None or context.threads != threads:
        context = _Context(threads)
    try:
        yield context.handle
    finally:
        _idle.context = context


@contextmanager
def planned(
    labels: np.ndarray, options: _library.Options, threads: int
) -> Iterator[tuple[int, c.c_void_p]]:
    """A context and a plan."""
    plan = c.c_void_p()
    with kept_context(threads) as context:
        try:
            call("plan_create", context, view(labels), options, c.byref(plan))
            yield context, plan
        finally:
            library().slicefill_plan_free(plan)


def readable(array: np.ndarray, name: str) -> np.ndarray:
    """The array itself, unless C cannot read its type, byte order or alignment."""
    if array.ndim != 3:
        raise ValueError(f"{name} must have three dimensions, not the shape {array.shape}")
    if array.dtype in _library.VOXEL_TYPES and array.flags.aligned:
        return array
    if array.dtype.kind not in "buif":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    native = array.dtype.newbyteorder("=")
    return np.require(array, native if native in _library.VOXEL_TYPES else np.float64, "A")


def view(array: np.ndarray | None) -> _library.Volume | None:
    if array is None:
        return None
    voxel_type = _library.VOXEL_TYPES.index(array.dtype)
    return _library.Volume(array.ctypes.data, voxel_type, array.shape[::-1], array.strides[::-1])


def _integers(values: int | Iterable[int]) -> tuple[Any, int]:
    listed = list(values) if isinstance(values, Iterable) else [values]
    array = np.array([operator.index(value) for value in listed], np.int64)
    return (c.c_int64 * len(array))(*array), len(array)


def zeros_ordered_like(array: np.ndarray, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    # np.zeros leaves untouched pages unmapped, which np.zeros_like does not.
    if array.flags.c_contiguous:
        return np.zeros(shape, dtype)
    order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    zeros = np.zeros([shape[axis] for axis in order], dtype)
    return zeros.transpose([order.index(axis) for axis in range(array.ndim)])


def set_geometry(
    options: _library.Options | _library.DenserOptions,
    spacing: Sequence[float] | None,
    axis: int | None,
) -> None:
    if spacing is not None and len(spacing) != 3:
        raise ValueError(f"spacing must have three values, not {len(spacing)}")
    options.spacing = (1, 1, 1) if spacing is None else tuple(map(float, spacing))[::-1]
    if axis is not None and axis not in range(-3, 3):
        raise ValueError(f"axis must be 0, 1 or 2, not {axis!r}")
    options.axis = _library.FIND_AXIS if axis is None else 2 - axis % 3


def make_options(
    method: str | None,
    spacing: Sequence[float] | None,
    axis: int | None,
    *,
    label: int | Iterable[int] | None = None,
    slices: Iterable[int] | None = None,
    over: int | Iterable[int] | None = None,
    join: int | Iterable[int] | None = None,
    exclude: int | Iterable[int] | None = None,
) -> _library.Options:
    options = _library.Options(struct_size=c.sizeof(_library.Options))
    options.method = None if method is None else method.encode()
    set_geometry(options, spacing, axis)
    if label is not None:
        options.labels, options.label_count = _integers(label)
    if slices is not None:
        options.slices, options.slice_count = _integers(slices)
    if over is not None:
        options.over, options.over_count = _integers(over)
    if join is not None:
        options.join, options.join_count = _integers(join)
    if exclude is not None:
        options.exclude, options.exclude_count = _integers(exclude)
    # To C, an empty list means no list at all, and so fills everything.
    if label is not None and not options.label_count:
        raise ValueError("label is empty; leave it out to fill every label")
    if slices is not None and not options.slice_count:
        raise ValueError("slices is empty; leave it out to find the drawn slices")
    return options
