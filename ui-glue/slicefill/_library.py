"""The declarations of slicefill.h for ctypes, which releases the GIL during each call."""

import ctypes as c
import os
import sys
from functools import cache
from pathlib import Path

import numpy as np

# In the order of slicefill_type.
VOXEL_TYPES = [np.dtype(code) for code in "u1 i1 u2 i2 u4 i4 u8 i8 f4 f8".split()]  # noqa: SIM905
MARK_SIZE = 80
FIND_AXIS = -1
GAP_FILL, GAP_DECLINED = 0, 5


class Error(c.Structure):
    _fields_ = (("message", c.c_char * 512),)


class Volume(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("type", c.c_int),
        ("size", c.c_int64 * 3),
        ("stride", c.c_int64 * 3),
    )


Progress = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_double)


class Options(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("spacing", c.c_double * 3),
        ("axis", c.c_int),
        ("labels", c.POINTER(c.c_int64)),
        ("label_count", c.c_size_t),
        ("slices", c.POINTER(c.c_int64)),
        ("slice_count", c.c_size_t),
        ("refill", c.c_char_p),
        ("method", c.c_char_p),
        ("model", c.c_char_p),
        ("over", c.POINTER(c.c_int64)),
        ("over_count", c.c_size_t),
        ("intensity_range", c.POINTER(c.c_double)),
        ("uncertainty", c.POINTER(Volume)),
        ("output_is_zero", c.c_int),
        ("progress", Progress),
        ("progress_user", c.c_void_p),
        ("device", c.c_char_p),
        ("scan", c.POINTER(Volume)),
        ("join", c.POINTER(c.c_int64)),
        ("join_count", c.c_size_t),
        ("exclude", c.POINTER(c.c_int64)),
        ("exclude_count", c.c_size_t),
        ("record", c.c_void_p),
        ("layer", c.c_int),
        ("redo_erased", c.c_int),
        ("conditions", c.c_char_p),
        ("slice_positions", c.POINTER(c.c_double)),
        ("uneven_axis", c.c_int),
        ("extend", c.c_int),
    )


class Structure(c.Structure):
    _fields_ = (("layer", c.c_int), ("label", c.c_int64), ("name", c.c_char_p))


class Layout(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("size", c.c_int64 * 3),
        ("to_lps", c.POINTER(c.c_double)),
        ("layer_count", c.c_int),
        ("names", c.POINTER(Structure)),
        ("name_count", c.c_size_t),
        ("is_renumbered", c.c_int),
        ("holds_outlines", c.c_int),
    )


class GridMap(c.Structure):
    _fields_ = (("axis", c.c_int * 3), ("step", c.c_int * 3), ("first", c.c_int64 * 3))


class DenserOptions(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("spacing", c.c_double * 3),
        ("axis", c.c_int),
        ("factor", c.c_int),
        ("model", c.c_char_p),
        ("device", c.c_char_p),
        ("progress", Progress),
        ("progress_user", c.c_void_p),
        ("target", c.c_char_p),
        ("mask", c.POINTER(Volume)),
        ("upsampled", c.POINTER(Volume)),
        ("liver", c.POINTER(Volume)),
    )


class Grid(c.Structure):
    _fields_ = (("axis", c.c_int), ("size", c.c_int64 * 3), ("spacing", c.c_double * 3))


class Summary(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("backend", c.c_char_p),
        ("notes", c.c_char * 1024),
        ("tree_mm3", c.c_double),
        ("pieces", c.c_int64),
        ("liver_mm3", c.c_double),
        ("validation", c.c_char_p),
        ("report", c.c_char_p),
    )


class Device(c.Structure):
    _fields_ = (("name", c.c_char_p), ("usable", c.c_int), ("description", c.c_char * 512))


class Gap(c.Structure):
    _fields_ = (
        ("label", c.c_int64),
        ("axis", c.c_int),
        ("low", c.c_int),
        ("high", c.c_int),
        ("verdict", c.c_int),
    )


class Layer(c.Structure):
    _fields_ = (
        ("plan", c.c_void_p),
        ("output", Volume),
        ("corner", c.c_int64 * 3),
        ("image", c.POINTER(Volume)),
        ("intensity_range", c.POINTER(c.c_double)),
        ("first_obstacle", c.c_int64),
    )


class Sample(c.Structure):
    _fields_ = (
        ("gap", Gap),
        ("slice", c.c_int),
        ("origin", c.c_double * 2),
        ("step", c.c_double * 2),
        ("shape", c.c_int * 4),
        ("values", c.POINTER(c.c_float)),
    )


SampleSink = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Sample))


class Links(c.Structure):
    _fields_ = (
        ("count", c.c_int),
        ("widths", c.c_int * 3),
        ("evidence", c.POINTER(c.c_float)),
        ("voxels", c.POINTER(c.c_int)),
        ("areas", c.POINTER(c.c_int64)),
    )


LinkSink = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Links))


@cache
def library() -> c.CDLL:
    """The library in this package, or the one that SLICEFILL_LIBRARY names."""
    suffix = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
    path = os.environ.get("SLICEFILL_LIBRARY") or Path(__file__).with_name(f"libslicefill.{suffix}")
    loaded = c.CDLL(str(Path(path).resolve()))
    handle, status, number = c.c_void_p, c.c_int, c.POINTER(c.c_double)
    volume, options, error = c.POINTER(Volume), c.POINTER(Options), c.POINTER(Error)
    denser, summary = c.POINTER(DenserOptions), c.POINTER(Summary)
    text, whose = c.POINTER(c.c_char_p), c.POINTER(Structure)
    signatures: dict[str, tuple] = {
        "version": (c.c_char_p,),
        "method_name": (c.c_char_p, c.c_size_t),
        "method_features": (c.c_int, c.c_char_p),
        "context_create": (handle, c.c_int),
        "context_free": (None, handle),
        "device_at": (c.c_int, handle, c.c_size_t, c.POINTER(Device)),
        "plan_create": (status, handle, volume, options, c.POINTER(handle), error),
        "plan_free": (None, handle),
        "plan_gaps": (c.POINTER(Gap), handle, c.POINTER(c.c_size_t)),
        "plan_gained": (c.c_int, handle),
        "plan_run": (status, handle, handle, volume, volume, options, error),
        "plan_report": (status, handle, handle, volume, c.POINTER(c.c_char_p), error),
        "keep_relations": (status, handle, c.POINTER(Layer), c.c_size_t, error),
        "slice_checksums": (status, handle, volume, c.c_int64, handle, c.c_int, handle, error),
        "resample": (status, volume, handle, volume, error),
        "grid_match": (c.c_int, handle, handle, handle, c.POINTER(GridMap)),
        "record_create": (status, c.POINTER(Layout), c.POINTER(handle), error),
        "record_free": (None, handle),
        "record_read": (status, handle, c.c_char_p, whose, error),
        "record_text": (status, handle, whose, text, error),
        "record_recall": (status, handle, options, c.POINTER(c.c_int), error),
        "record_forget_options": (None, handle),
        "record_compare": (status, handle, handle, c.c_int, volume, text, error),
        "record_amend": (status, handle, handle, c.c_int, volume, error),
        "plan_sample": (status, handle, handle, volume, options, SampleSink, handle, error),
        "sample_links": (status, handle, volume, options, LinkSink, handle, error),
        "generated_mark_write": (None, c.c_int, c.c_int, c.c_char_p),
        "generated_mark_find": (c.c_int, c.c_char_p, c.POINTER(c.c_int)),
        "denser_grid": (status, volume, denser, c.POINTER(Grid), error),
        "upsample": (status, handle, volume, volume, denser, summary, error),
        "ducts": (status, handle, volume, volume, denser, summary, error),
        "nominal_hounsfield": (status, volume, number, number, error),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(loaded, f"slicefill_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded
