"""Fills with an unpacked archive as Slicer would, and prints the files that the process mapped."""

import ctypes
import sys
from pathlib import Path

# Slicer's executable brings a C++ runtime of its own, whose symbols come before ours.
ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
sys.path[:0] = [sys.argv[1], str(Path(__file__).parent)]

from editing import Editor, discs, occupied, settle  # noqa: E402
from slicefill_effect.controller import Controller  # noqa: E402

import slicefill  # noqa: E402

editor = Editor(100 * discs(range(24)).astype("i2"))
editor.add("Liver", discs([3, 7]))
controller = Controller(editor)
controller.interpolate()
settle(controller)
assert occupied(editor.mask("Liver")) == [3, 4, 5, 6, 7], controller.message
_, report = slicefill.fill(discs([3, 7]), return_report=True)
assert report.backend in ("int8", "onednn")
print(Path("/proc/self/maps").read_text())
