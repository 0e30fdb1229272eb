"""Upsampled scans, and trees of ducts or vessels, from thick slices."""

from __future__ import annotations

import ctypes as c
import json
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _library
from ._calls import call, kept_context, readable, set_geometry, view, zeros_ordered_like
from ._images import Voxels, on_grid_of, voxels_of
from ._progress import relayed


class NoLiverWarning(UserWarning):
    """No liver was found, so the tree is empty."""


@dataclass(frozen=True)
class Summary:
    """The axis and spacing are the result's, in the scan's own index order."""

    axis: int
    spacing: tuple[float, ...]
    backend: str | None
    notes: list[str]


@dataclass(frozen=True)
class TreeSummary(Summary):
    tree_mm3: float  # of label 1
    pieces: int  # voxels are joined by faces, edges or corners
    liver_mm3: float
    validation: str  # what the model has, and has not, been checked on
    liver: Any = field(repr=False)  # 0 or 1, like the scan and on its grid
    # As docs/ducts.md describes it. Places are the result's voxels, in the scan's own index order.
    report: dict[str, Any] = field(repr=False)

    @property
    def labels(self) -> list[dict[str, Any]]:
        return list(self.report["labels"])

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(self.report["findings"])

    @property
    def branches(self) -> list[dict[str, Any]]:
        return list(self.report["branches"])

    def __str__(self) -> str:
        sizes = f"{self.tree_mm3 / 1000:.1f} mL, in a liver of {self.liver_mm3 / 1000:.0f} mL"
        blockages = [
            f"real slice {it['slice']}: {it['what']} ({it['length_mm']:g} mm)"
            for it in self.findings
            if it["code"] in ("stone", "interruption")
        ]
        tree = f"tree: {sizes}; pieces: {self.pieces}"
        return "\n".join([*self.notes, tree, *blockages, self.validation])


class _Call:
    def __init__(
        self,
        scan: Any,
        factor: int,
        spacing: Sequence[float] | None,
        axis: int | None,
        model: str | os.PathLike[str] | None,
        device: str,
    ) -> None:
        self.source = voxels_of(scan)
        self.scan = readable(self.source.array, "scan")
        if factor not in (1, 2, 4):  # ctypes would wrap a large one
            raise ValueError(f"the factor must be 1, 2 or 4, not {factor!r}")
        self.options = _library.DenserOptions(
            struct_size=c.sizeof(_library.DenserOptions),
            factor=int(factor),
            model=None if model is None else os.fsencode(model),
            device=device.encode(),
        )
        set_geometry(self.options, *self.source.in_array_order(spacing, axis))
        self.real_step = int(factor)
        remarks, marked_axis = self.source.remarks.encode(errors="replace"), c.c_int()
        if step := _library.library().slicefill_generated_mark_find(remarks, marked_axis):
            self._carry_on(marked_axis.value, step)
        self.grid = _library.Grid()
        call("denser_grid", view(self.scan), self.options, self.grid)
        self.scale = [1 / factor if along == self.grid.axis else 1 for along in range(3)]
        self.summary = _library.Summary(struct_size=c.sizeof(_library.Summary))

    def _carry_on(self, axis: int, step: int) -> None:
        """From the scan's own mark."""
        if (self.scan.shape[2 - axis] - 1) % step:  # cropped or turned since
            unknown = "the scan holds generated slices, but its header no longer tells which"
            warnings.warn(f"{unknown}; all are marked as real", stacklevel=4)
            return
        if self.options.axis not in (_library.FIND_AXIS, axis):
            raise ValueError(
                f"the scan has generated slices along {'xyz'[axis]}, "
                f"and cannot get more along {'xyz'[self.options.axis]}"
            )
        self.options.axis = axis
        self.real_step *= step

    def new_output(self, dtype: np.dtype | type) -> np.ndarray:
        return zeros_ordered_like(self.scan, self.grid.size[::-1], dtype)

    def run(
        self,
        name: str,
        output: np.ndarray,
        threads: int,
        progress: Callable[[float], object] | None,
    ) -> Summary:
        with kept_context(threads) as context, relayed(self.options, progress):
            call(name, context, view(self.scan), view(output), self.options, self.summary)
            self.report = json.loads(self.summary.report or "{}")  # the context owns it
        axis, spacing = self.grid.axis, tuple(self.grid.spacing)
        if self.source.affine is None:
            axis, spacing = 2 - axis, spacing[::-1]
            for finding in self.report.get("findings", []):
                finding.get("at", []).reverse()
            for branch in self.report.get("branches", []):
                branch["points"] = [point[::-1] for point in branch["points"]]
        backend = self.summary.backend and self.summary.backend.decode()
        notes = self.summary.notes.decode(errors="replace").splitlines()
        return Summary(axis, spacing, backend, notes)

    def place(self, output: np.ndarray) -> Any:
        mark = c.create_string_buffer(_library.MARK_SIZE)
        if self.real_step > 1:
            _library.library().slicefill_generated_mark_write(self.grid.axis, self.real_step, mark)
        return self.source.place(output, self.scale, mark.value.decode())

    def on_denser_grid(self, output: np.ndarray) -> Voxels:
        affine = self.source.affine
        scaled = None if affine is None else affine @ np.diag([*self.scale, 1])
        return replace(self.source, array=output, affine=scaled)


def _mask_on_grid(scan: Voxels, mask: Voxels) -> np.ndarray:
    if mask.affine is None or scan.affine is None or mask.array.size >= scan.array.size:
        return readable(on_grid_of(scan, mask, ("scan", "mask")), "mask")
    # Editors save a mask cropped to its own extent.
    whole = replace(scan, array=np.zeros(scan.array.shape, np.uint8))
    on_grid_of(mask, whole, ("mask", "scan"))[...] = np.abs(readable(mask.array, "mask")) > 0
    return whole.array


def _pointer(array: np.ndarray | None) -> Any:
    volume = view(array)
    return None if volume is None else c.pointer(volume)


def upsample(
    scan: Any,
    *,
    factor: int = 2,
    spacing: Sequence[float] | None = None,
    axis: int | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    threads: int = 0,
    progress: Callable[[float], object] | None = None,
    return_summary: bool = False,
) -> Any:
    """Generate slices between the real ones, and return a new array or image like `scan`.

    scan: a 3D NumPy array, SimpleITK image or nibabel image.
    factor: 2 or 4. There are then factor * (n - 1) + 1 slices, and the real ones are untouched.
    spacing, axis: in the scan's own index order. An image brings its own spacing. The axis is by
        default the clearly coarsest, or else an array's first and an image's z.
    model, device, threads, progress: as for `fill`.
    return_summary: return (denser scan, `Summary`).
    """
    task = _Call(scan, factor, spacing, axis, model, device)
    denser = task.new_output(task.scan.dtype)
    summary = task.run("upsample", denser, threads, progress)
    result = task.place(denser.astype(task.source.array.dtype, copy=False))
    return (result, summary) if return_summary else result


def ducts(
    scan: Any,
    mask: Any = None,
    *,
    factor: int = 2,
    target: str = "ducts",
    spacing: Sequence[float] | None = None,
    axis: int | None = None,
    upsampled: Any = None,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    threads: int = 0,
    progress: Callable[[float], object] | None = None,
    return_summary: bool = False,
) -> Any:
    """Segment the liver's tree on real and generated slices, on `upsample`'s grid.

    Label 1 is open, 2 a stone, 3 an interruption and 4 a bridge. MR is refused.

    mask: the liver, as non-zero voxels. Without it, the liver is looked for.
    factor: 2 or 4; 1 segments the real slices alone.
    target: "ducts", "vessels" (filled with contrast agent), or "both", with the veins as label 5.
    upsampled: the denser scan, if it is at hand; its slices are then not generated again.
    return_summary: return (tree, `TreeSummary`).
    The other arguments are those of `upsample`.
    """
    task = _Call(scan, factor, spacing, axis, model, device)
    if spacing is None and task.source.spacing is None:
        warnings.warn("no spacing was given, so voxels are taken as 1 mm cubes", stacklevel=2)
    tree = task.new_output(np.uint8)
    liver = zeros_ordered_like(task.scan, task.scan.shape, np.uint8) if return_summary else None
    if mask is not None:
        mask = _mask_on_grid(task.source, voxels_of(mask))
    if upsampled is not None:
        names = ("result", "upsampled scan")
        upsampled = on_grid_of(task.on_denser_grid(tree), voxels_of(upsampled), names)
        upsampled = readable(upsampled, "upsampled")
    options, found = task.options, task.summary
    options.target = target.encode()
    options.mask, options.upsampled, options.liver = map(_pointer, (mask, upsampled, liver))
    summary = task.run("ducts", tree, threads, progress)
    if liver is None:
        if not found.liver_mm3:
            warnings.warn("; ".join(summary.notes), NoLiverWarning, stacklevel=2)
        elif mask is None and task.report["liver"]["doubtful"]:
            warnings.warn(summary.notes[0], stacklevel=2)
        return task.place(tree)
    return task.place(tree), TreeSummary(
        **vars(summary),
        tree_mm3=found.tree_mm3,
        pieces=found.pieces,
        liver_mm3=found.liver_mm3,
        validation=found.validation.decode(),
        liver=task.source.place(liver),
        report=task.report,
    )
