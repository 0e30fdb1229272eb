"""Asks the library to fill, clear or read the chosen segments. It never touches the scene."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import slicefill

from .patch import Patch
from .record import Record, Span, array_axis
from .strip import Strip
from .wording import reword
from .work import Segment, Work

Progress = Callable[[float], bool]  # takes the share done; True cancels


@dataclass
class Outcome:
    segments: dict[str, Segment] = field(default_factory=dict)  # only those that changed
    slices: int = 0  # that were filled or cleared
    notes: list[str] = field(default_factory=list)


def _call_library(
    work: Work, batch: Sequence[Segment], labels: np.ndarray, **options: Any
) -> tuple[np.ndarray, list[dict]]:
    """Paints the batch as labels 1, 2, ..., fills them, and returns each one's report."""
    records = []
    for label, segment in enumerate(batch, 1):
        segment.mask.paint(labels, label)
        if segment.record:
            records.append({"label": label, "axes": segment.record.axes})
    filled, report = slicefill.fill(
        labels,
        spacing=work.grid.spacing,
        axis=work.axis,
        label=range(1, len(batch) + 1),
        refill=json.dumps({"version": 1, "size": labels.shape[::-1], "labels": records}),
        return_report=True,
        **options,
    )
    entries = {entry["label"]: entry for entry in json.loads(report.json)["labels"]}
    erased = {"axes": [], "notes": ["nothing is drawn"]}
    return filled, [entries.get(label, erased) for label in range(1, len(batch) + 1)]


def _drawn_only(work: Work, segment: Segment) -> tuple[np.ndarray, list[dict]]:
    """A refill that declines every gap."""
    labels = np.zeros(work.grid.shape, np.uint8)
    drawn, (entry,) = _call_library(work, [segment], labels, method="sbi", only=lambda *_: False)
    return drawn, entry["axes"]


def survey(work: Work, segment: Segment) -> Strip | None:
    _, axes = _drawn_only(work, segment)
    return Strip.of(segment, axes[0]) if axes and axes[0]["drawn"] else None


def clear(work: Work, progress: Progress) -> Outcome:
    outcome = Outcome()
    for done, segment in enumerate(work.segments[name] for name in work.chosen):
        if progress(done / len(work.chosen)):
            raise slicefill.Cancelled
        if segment.record:
            drawn = Patch(_drawn_only(work, segment)[0]).cropped().mask_of(1)
            outcome.segments[segment.id] = replace(segment, mask=drawn, record=None)
            axis = array_axis(segment.record.axes[0])
            outcome.slices += len(segment.mask.without(drawn).checksums(axis))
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
        kept: set[Span] = set()
        if segment.record:
            kept = segment.record.sound_gaps(segment.changed, work.conditions)
            if not segment.changed and kept == segment.record.spans():
                continue
            kept = kept if len(segment.record.axes) == 1 else set()
        others = [other for other in work.segments.values() if other is not segment]
        overlapped = {other.id for other in others if other.mask.overlaps(segment.mask)}
        free = {*overlapped, *work.masking.may_overlap} - {*work.masking.outside, segment.id}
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

    filled, entries = _call_library(
        work,
        batch.segments,
        labels,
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
    for label, (old, entry) in enumerate(zip(batch.segments, entries, strict=True), 1):
        outcome.notes += [f"{old.name}: {note}" for note in reword(entry["notes"], names)]
        axes, mask = entry["axes"], occupied.mask_of(label)
        record = None
        if any(gap["filled_voxels"] for axis in axes for gap in axis["gaps"]):
            record = Record.of(mask, list(work.grid.shape), work.conditions, axes)
        if record != old.record or not mask.equals(old.mask):
            outcome.segments[old.id] = Segment(old.id, old.name, mask, record)


def interpolate(work: Work, progress: Progress) -> Outcome:
    """Fills the gaps that are new, or that lie beside an edit."""
    outcome = Outcome()
    batches = _batches(work, outcome.notes)
    for done, batch in enumerate(batches):

        def overall(share: float, done: int = done) -> bool:
            return progress((done + share) / len(batches))

        _fill_batch(work, batch, outcome, overall)
    return outcome
