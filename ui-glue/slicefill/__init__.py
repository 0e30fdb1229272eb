"""Fills the slices between contours drawn on a CT or MR scan, and between thick slices."""

from itertools import count, takewhile

from ._calls import Cancelled, NoDeviceError
from ._denser import NoLiverWarning, Summary, TreeSummary, ducts, upsample
from ._devices import Device, devices
from ._files import read, write
from ._fill import NothingFilledWarning, fill
from ._images import Image
from ._layers import Layer, Layers, fill_layers
from ._library import library as _loaded
from ._surface import Surface, surface
from .record import Edits, Record
from .report import Finding, Report

__all__ = [
    "CUDA_REQUIREMENTS",
    "METHODS",
    "Cancelled",
    "Device",
    "Edits",
    "Finding",
    "Image",
    "Layer",
    "Layers",
    "NoDeviceError",
    "NoLiverWarning",
    "NothingFilledWarning",
    "Record",
    "Report",
    "Summary",
    "Surface",
    "TreeSummary",
    "__version__",
    "devices",
    "ducts",
    "fill",
    "fill_layers",
    "read",
    "surface",
    "upsample",
    "write",
]

__version__: str = _loaded().slicefill_version().decode()
METHODS: tuple[str, ...] = tuple(
    name.decode() for name in takewhile(bool, map(_loaded().slicefill_method_name, count()))
)
# NVIDIA's wheels, which the GPU library looks for beside this package: the extra `cuda`.
CUDA_REQUIREMENTS = ("nvidia-cudnn-cu13>=9.14,<10", "nvidia-cublas>=13,<14")
