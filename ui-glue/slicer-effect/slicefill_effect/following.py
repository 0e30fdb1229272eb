"""Keeps a record true when the grid changes under its segment, or the segment moves."""

from __future__ import annotations

import numpy as np

from .grid import Grid
from .patch import Patch
from .record import Record, array_axis

Offset = tuple[int, ...]  # from a record's array indices to the present ones

_NO_OFFSET = (0, 0, 0)
_TOLERANCE = 1e-3  # voxels


def _shifted(axis: dict, offset: Offset, grid: Grid) -> dict:
    """Without the slices that leave the grid."""
    step, size = offset[array_axis(axis)], grid.shape[array_axis(axis)]
    kept = range(-step, size - step)
    gaps = [
        gap
        | {"low": gap["low"] + step, "high": gap["high"] + step}
        | {"contacts": [np.add(voxel, offset).tolist() for voxel in gap.get("contacts", [])]}
        for gap in axis["gaps"]
        if gap["low"] in kept and gap["high"] in kept
    ]
    generated = [e | {"slice": e["slice"] + step} for e in axis["generated"] if e["slice"] in kept]
    listed = {
        key: [index + step for index in axis.get(key, []) if index in kept]
        for key in ("drawn", "cleared")
    }
    return axis | listed | {"gaps": gaps, "generated": generated}


def _moved(record: Record, mask: Patch, grid: Grid, offset: Offset) -> Record:
    """The same record in the present grid's indices. Edited slices stay edited."""
    edited = []
    for number, axis in enumerate(map(array_axis, record.axes)):
        changed = record.changed_slices(mask.moved_back(offset), number)
        edited.append({index + offset[axis] for index in changed} & {*range(grid.shape[axis])})
    axes = [_shifted(axis, offset, grid) for axis in record.axes]
    return Record.of(mask, grid, record.conditions, axes, edited)


def _offsets(record: Record, mask: Patch, grid: Grid) -> dict[Offset, set[int]]:
    """Where the recorded voxels may be now, each with the slices that would have been edited.

    Geometry alone cannot tell: a new grid leaves the segment in place, while hardening a transform
    takes it along.
    """
    to_grid = np.linalg.solve(grid.frame, record.frame)
    turn, shift = to_grid[:3, :3], to_grid[:3, 3]
    corner, size = np.array(record.box)
    axis = array_axis(record.axes[0])

    def edits(offset: Offset) -> set[int]:
        return record.changed_slices(mask.moved_back(offset))

    found = {}
    drift = (turn - np.eye(3)) * record.shape
    if max(np.abs(drift).max(), np.abs(shift - shift.round()).max()) < _TOLERANCE:
        in_place = tuple(shift.round().astype(int).tolist())
        found[in_place] = edits(in_place)
    centre = mask.corner + (np.array(mask.values.shape) - 1) / 2
    in_same_place = np.abs(turn @ (corner + (size - 1) / 2) + shift - centre).max() < 1
    if in_same_place and turn[axis, axis] < 0.5:
        return {}  # resampled in another order, which a symmetric segment would not show

    carried = tuple((mask.corner - corner).tolist())
    if carried not in found and np.array_equal(mask.values.shape, size) and not edits(carried):
        found[carried] = set()
    if _NO_OFFSET not in found and tuple(record.shape) == grid.shape:
        first, last = corner[axis], corner[axis] + size[axis] - 1
        # Slices can be alike, so many matches prove nothing: it must beat a rival, or its ends fit.
        if found or mask.slices(axis) & {first - 1, first, last, last + 1} == {first, last}:
            found[_NO_OFFSET] = edits(_NO_OFFSET)
    return found


def follow(record: Record, mask: Patch, grid: Grid) -> tuple[Record | None, set[int]]:
    """The record on the present grid and the slices edited since, or None if it no longer fits."""
    ranked = sorted(_offsets(record, mask, grid).items(), key=lambda found: len(found[1]))
    if not ranked or (len(ranked) > 1 and len(ranked[0][1]) == len(ranked[1][1])):
        return None, set()
    offset, changed = ranked[0]
    if (checked := record.checked_slices()) and checked <= changed:
        return None, set()
    if offset == _NO_OFFSET and tuple(record.shape) == grid.shape:
        return record, changed
    record = _moved(record, mask, grid, offset)
    return record, record.changed_slices(mask)
