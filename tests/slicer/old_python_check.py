"""Imports the whole effect, and fills, corrects and clears, in a Python that has only NumPy."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

sys.modules.update({name: MagicMock() for name in ("qt", "slicer", "vtk", "vtk.util")})

import slicefill_effect  # noqa: E402
from slicefill_effect import filling, strip  # noqa: E402
from slicefill_effect.masking import Masking  # noqa: E402
from slicefill_effect.numbering import Numbering  # noqa: E402
from slicefill_effect.patch import Patch  # noqa: E402
from slicefill_effect.tags import Tags  # noqa: E402
from slicefill_effect.work import Segment, Work  # noqa: E402

import slicefill  # noqa: E402

for package in (slicefill, slicefill_effect):
    for source in Path(package.__file__).parent.glob("*.py"):
        if source.stem not in ("__init__", "cluster"):  # which needs Dask
            importlib.import_module(f"{package.__name__}.{source.stem}")


def apply(operation, work, stroke=False):
    (new,) = operation(work, lambda _done: False).changes.values()
    labels = np.zeros(drawn.shape, np.uint8)
    new.mask.paint(labels, 1)
    segment = replace(work.segments["a"], layer=Patch(labels | stroke), tags=Tags(new.tag))
    return replace(work, segments={"a": segment}), labels


k, j, i = np.indices((12, 32, 32))
drawn = np.isin(k, [2, 6, 10]) & (np.hypot(j - 16, i - 16) < 7)
correction = (k == 4) & (np.hypot(j - 16, i - 16) < 11)
work = Work(
    SimpleNamespace(shape=drawn.shape, spacing=(1, 1, 1), frame=np.eye(4).tolist()),
    Numbering(np.zeros(3), np.eye(3, 4), np.eye(3, 4)),
    {"a": Segment("a", "Liver", Patch(drawn.astype(np.uint8)), 1, Tags())},
    ("a",),
    100 * (np.hypot(j - 16, i - 16) < 7).astype(np.int16),
    "deep",
    None,
    "cpu",
    Masking(),
)
work, filled = apply(filling.interpolate, work, correction)
assert filled[2:11, 16, 16].all()
work, _ = apply(filling.interpolate, work)
assert "slices 2 to 10" in strip.survey(work, work.segments["a"]).caption
assert np.array_equal(apply(filling.clear, work)[1], drawn | correction)
print(sys.version)
