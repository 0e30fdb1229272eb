"""Asks the library to fill, clear or read the chosen segments. It never touches the scene."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import slicefill

from .library import drawn_only, refill
from .patch import Patch
from .record import Record, Span, array_axis
from .room import gaps_with_new_room, note_contacts, protected
from .strip import Strip
from .wording import FORGOTTEN, OTHER_AXIS, PROTECTED, counted, reword
from .work import Segment, Work

Progress = Callable[[float], bool]  # takes the share done; True cancels


@dataclass
class Outcome:
    segments: dict[str, Segment] = field(default_factory=dict)  # only those that changed
    slices: int = 0  # that were filled or cleared
    notes: list[str] = field(default_factory=list)


def _drawn_only(work: Work, segment: Segment, axis: int | None) -> tuple[np.ndarray, list[dict]]:
    grid = work.grid
    return drawn_only(segment.mask, segment.axes, grid.shape, spacing=grid.spacing, axis=axis)


def survey(work: Work, segment: Segment) -> Strip | None:
    _, axes = _drawn_only(work, segment, work.axis)
    return Strip.of(segment, axes[0], work.numbering) if axes and axes[0]["drawn"] else None


def _still_generated(old: Segment, axes: list[dict], leftover: Patch) -> list[dict]:
    """Slices with voxels of an earlier fill must not pass for drawn, nor lose their axis."""
    across = {axis["axis"] for axis in axes}
    others: list[dict] = [
        axis | {"gaps": [], "generated": []} for axis in old.axes if axis["axis"] not in across
    ]
    result = []
    for axis in axes + others:
        known = {*axis["drawn"], *(entry["slice"] for entry in axis["generated"])}
        more = [{"slice": index} for index in sorted(leftover.slices(array_axis(axis)) - known)]
        result.append(axis | {"generated": axis["generated"] + more})
    return result


def _changed(work: Work, old: Segment, mask: Patch, axes: list[dict], notes: list[str]) -> Segment:
    """The segment with the library's result, as far as masking lets it be erased."""
    leftover = protected(work, old, mask)
    if leftover.values.size:
        notes.insert(0, f"{old.name}: {PROTECTED}")
        mask = mask.joined(leftover)
        axes = _still_generated(old, axes, leftover)
    memorable = leftover.values.size or any(
        axis.get("cleared") or any(gap["filled_voxels"] for gap in axis["gaps"]) for axis in axes
    )
    record = Record.of(mask, work.grid, work.conditions, axes) if memorable else None
    return Segment(old.id, old.name, mask, record)


def clear(work: Work, progress: Progress) -> Outcome:
    outcome = Outcome()
    for done, old in enumerate(work.segments[name] for name in work.chosen):
        if progress(done / len(work.chosen)):
            raise slicefill.Cancelled
        if old.forgotten:
            outcome.notes.append(f"{old.name}: {FORGOTTEN}")
        if old.record:
            drawn, axes = _drawn_only(work, old, None)
            new = _changed(work, old, Patch(drawn).cropped().mask_of(1), axes, outcome.notes)
            if not new.mask.equals(old.mask):
                outcome.segments[old.id] = new
                outcome.slices += len(old.mask.without(new.mask).slices(array_axis(old.axes[0])))
    return outcome


@dataclass
class _Batch:
    """Segments that may overlap the same others, and so compete for voxels in one fill."""

    segments: list[Segment] = field(default_factory=list)
    obstacles: tuple[str, ...] = ()
    kept: set[Span] = field(default_factory=set)  # gaps that stay as they are


def _batches(work: Work, notes: list[str]) -> list[_Batch]:
    batches: dict[tuple, _Batch] = defaultdict(_Batch)
    for segment in (work.segments[name] for name in work.chosen):
        if not segment.mask.values.size:
            notes.append(f"{segment.name}: nothing is drawn")
            continue
        if segment.forgotten:
            notes.insert(0, f"{segment.name}: {FORGOTTEN}")
        has_fill = any(axis["generated"] for axis in segment.axes)
        if has_fill and work.axis not in {None, *map(array_axis, segment.axes)}:
            notes.append(f"{segment.name}: {OTHER_AXIS}")
            continue
        kept: set[Span] = set()
        if segment.record:
            kept = segment.record.sound_gaps(segment.changed, work.conditions)
            kept -= gaps_with_new_room(work, segment)
            if not segment.changed and kept == segment.record.spans():
                continue
            kept = kept if len(segment.record.axes) == 1 else set()
        others = [other for other in work.segments.values() if other is not segment]
        overlapped = {other.id for other in others if other.mask.overlaps(segment.mask)}
        free = work.masking.shareable(overlapped) - {segment.id}
        # A refill empties the kept gaps for a moment, so no rival may be filled alongside.
        batch = batches[frozenset(overlapped), frozenset(free), segment.id if kept else None]
        batch.segments.append(segment)
        batch.kept = kept
        taken = free | {member.id for member in batch.segments}
        batch.obstacles = tuple(name for name in work.segments if name not in taken)
    return list(batches.values())


def _restore_declined_gaps(old: Segment, plan: dict, filled: np.ndarray) -> None:
    for gap in plan["gaps"]:
        if gap["verdict"] == "declined" and old.record:
            old.mask.between(array_axis(plan), gap["low"], gap["high"]).paint(filled, 1)
            old.record.carry_over((gap["low"], gap["high"]), plan)


def _fill_batch(work: Work, batch: _Batch, outcome: Outcome, progress: Progress) -> None:
    current = work.segments | outcome.segments
    present = [*batch.segments, *(current[name] for name in batch.obstacles)]
    not_editable = len(present) + 1
    labels = np.zeros(work.grid.shape, np.min_scalar_type(not_editable))
    if work.masking.inside is not None:
        labels.fill(not_editable)
        for name in work.masking.inside:
            current[name].mask.paint(labels, 0)
    for label in range(len(batch.segments) + 1, not_editable):
        present[label - 1].mask.paint(labels, label)

    filled, entries = refill(
        labels,
        [(segment.mask, segment.axes) for segment in batch.segments],
        spacing=work.grid.spacing,
        axis=work.axis,
        image=work.image,
        method=work.method,
        device=work.device,
        intensity_range=work.masking.intensity_range,
        only=lambda _label, low, high: (low, high) not in batch.kept,
        progress=progress,
    )
    gaps = [gap for entry in entries for axis in entry["axes"] for gap in axis["gaps"]]
    outcome.slices += sum(gap["high"] - gap["low"] - 1 for gap in gaps if gap["filled_voxels"])
    if batch.kept:
        _restore_declined_gaps(batch.segments[0], entries[0]["axes"][0], filled)
    occupied = Patch(filled).cropped()
    names = {label: segment.name for label, segment in enumerate(present, 1)}
    for label, (old, entry) in enumerate(zip(batch.segments, entries), 1):
        outcome.notes += [f"{old.name}: {note}" for note in reword(entry, names)]
        axes, mask = entry["axes"], occupied.mask_of(label)
        note_contacts(filled, label, mask, axes)
        new = _changed(work, old, mask, axes, outcome.notes)
        for axis in map(array_axis, old.axes[:1]):
            if emptied := len(old.mask.slices(axis) - new.mask.slices(axis)):
                outcome.notes.insert(0, f"{old.name}: removed {counted(emptied, 'filled slice')}")
        if new.record != old.record or not new.mask.equals(old.mask):
            outcome.segments[old.id] = new


def interpolate(work: Work, progress: Progress) -> Outcome:
    """Fills the gaps that are new, or that lie beside an edit."""
    outcome = Outcome()
    batches = _batches(work, outcome.notes)
    for done, batch in enumerate(batches):

        def overall(share: float, done: int = done) -> bool:
            return progress((done + share) / len(batches))

        _fill_batch(work, batch, outcome, overall)
    return outcome
