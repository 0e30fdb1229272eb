"""Fills the slices between contours drawn on a CT or MR scan, and between thick slices."""

from itertools import count, takewhile

from ._calls import Cancelled, NoDeviceError
from ._denser import NoLiverWarning, Summary, TreeSummary, ducts, upsample
from ._devices import Device, devices
from ._fill import NothingFilledWarning, fill
from ._layers import Layer, Layers, fill_layers
from ._library import library as _loaded
from ._surface import Surface, surface
from .record import Edits, Record
from .report import Finding, Report

__all__ = [
    "METHODS",
    "Cancelled",
    "Device",
    "Edits",
    "Finding",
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
    "surface",
    "upsample",
]

__version__: str = _loaded().slicefill_version().decode()
METHODS: tuple[str, ...] = tuple(
    name.decode() for name in takewhile(bool, map(_loaded().slicefill_method_name, count()))
)
