"""Asks the library to fill or clear the chosen segments. It never touches the scene."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import slicefill
from slicefill.advice import LOST, remarks

from .patch import Patch
from .wording import OTHER_AXIS, PROTECTED, Note, Wording
from .work import Segment, Work

Progress = Callable[[float], bool]  # takes the share done; True cancels


@dataclass(frozen=True)
class Change:
    mask: Patch
    tag: str  # its record


@dataclass
class Outcome:
    changes: dict[str, Change] = field(default_factory=dict)  # by segment ID
    slices: int = 0  # that were filled or cleared
    notes: list[Note] = field(default_factory=list)
    has_remainder: bool = False  # some of what was asked for was not done

    def refuse(self, segment: Segment, why: str, weight: float = 1) -> None:
        self.notes.append(Note.on(segment, why, weight))
        self.has_remainder = True


def _options(work: Work, segments: list[Segment]) -> dict[str, Any]:
    """For segments that are painted as labels 1, 2, ... The panel's settings replace a record's."""
    return {
        "spacing": work.grid.spacing,
        "affine": work.grid.frame,
        "label": range(1, len(segments) + 1),
        "join": [label for label, each in enumerate(segments, 1) if each.tags.is_joined],
        "refill": {label: each.record for label, each in enumerate(segments, 1) if each.record},
        "same_options": False,
        "method": work.method,
    }


def drawn_only(work: Work, segment: Segment, **options: Any) -> tuple[np.ndarray, slicefill.Report]:
    """A refill that declines every gap."""
    options = _options(work, [segment]) | options
    labels = work.alone(segment.mask)
    return slicefill.fill(
        labels, only=lambda *_: False, device="cpu", return_report=True, **options
    )


def _masked(
    work: Work, old: Segment, mask: Patch, record: slicefill.Record, label: int, outcome: Outcome
) -> Change | None:
    """The result with the voxels that masking does not let it lose; None if there are none."""
    leftover = work.masking.protected(old.id, mask, work.masks, work.image)
    if not leftover.values.size:
        return None
    outcome.refuse(old, PROTECTED)
    mask = mask.joined(leftover)
    return Change(mask, record.amended(work.alone(mask, label)).tag(label))


def _candidates(work: Work, outcome: Outcome) -> list[Segment]:
    segments = [work.segments[name] for name in work.chosen]
    for segment in segments:
        if segment.tags.is_left_alone:
            outcome.notes.append(Note.on(segment, "Leave it alone is ticked"))
        elif segment.tags.fault:
            outcome.refuse(segment, f"{segment.tags.fault}, so all of it counts as drawn")
    wanted = [segment for segment in segments if not segment.tags.is_left_alone]
    outcome.has_remainder |= not wanted
    return wanted


def clear(work: Work, progress: Progress) -> Outcome:
    outcome = Outcome()
    segments = [
        each for each in _candidates(work, outcome) if each.record and each.mask.values.size
    ]
    for done, old in enumerate(segments):
        if progress(done / len(segments)):
            raise slicefill.Cancelled
        drawn, report = drawn_only(work, old, image=work.image)
        if not (edits := 1 in report.labels and report.labels[1].edits):
            continue
        if edits.axis is None:
            outcome.refuse(old, LOST)
            continue
        mask = Patch(drawn).cropped().mask_of(1)
        new = _masked(work, old, mask, report.record, 1, outcome)
        new = new or Change(mask, report.record.tag(1))
        if not new.mask.equals(old.mask):
            outcome.changes[old.id] = new
            outcome.slices += len(old.mask.without(new.mask).slices(edits.axis))
    return outcome


@dataclass
class _Batch:
    """Segments that may overlap the same others, and so compete for voxels in one fill."""

    segments: list[Segment]
    obstacles: list[Segment]

    def labels(self, work: Work, masks: dict[str, Patch]) -> np.ndarray:
        """The segments, the obstacles and the area that is not editable, as 1, 2, ..."""
        not_editable = len(self.segments) + len(self.obstacles) + 1
        labels = np.zeros(work.grid.shape, np.min_scalar_type(not_editable))
        if work.masking.inside is not None:
            labels.fill(not_editable)
            for name in work.masking.inside:
                masks[name].paint(labels, 0)
        for label, segment in reversed([*enumerate(self.segments + self.obstacles, 1)]):
            masks[segment.id].paint(labels, label)
        return labels


def _is_filled_across_another_axis(work: Work, segment: Segment) -> bool:
    if work.axis is None or not segment.record:
        return False
    edits = segment.record.compare(work.alone(segment.mask), work.grid.frame, 1).get(1)
    return bool(edits and edits.generated and work.axis not in edits.axes)


def _batches(work: Work, outcome: Outcome) -> list[_Batch]:
    """Those that are extended come last, so that a tip takes nothing from another's gap."""
    groups: dict[tuple, list[Segment]] = defaultdict(list)
    for segment in _candidates(work, outcome):
        if not segment.mask.values.size:
            outcome.refuse(segment, "nothing is drawn", weight=0)
        elif _is_filled_across_another_axis(work, segment):
            outcome.refuse(segment, OTHER_AXIS)
        else:
            overlapped = work.overlapped[segment.id]
            free = work.masking.shareable(overlapped) - {segment.id}
            groups[segment.tags.is_extended, frozenset(overlapped), frozenset(free)].append(segment)
    return [
        _Batch(own, [s for s in work.segments.values() if s not in own and s.id not in free])
        for (_, _, free), own in sorted(groups.items(), key=lambda group: group[0][0])
    ]


def _masks_in(filled: np.ndarray, labels: dict[str, int]) -> dict[str, Patch]:
    if not labels:
        return {}
    occupied = Patch(filled).cropped()
    return {name: occupied.mask_of(label) for name, label in labels.items()}


def _collect(
    work: Work, batch: _Batch, filled: np.ndarray, report: slicefill.Report, outcome: Outcome
) -> None:
    words = Wording(work.numbering, batch.segments + batch.obstacles)
    outcome.notes += map(words.note, remarks(report, words))
    outcome.has_remainder |= any(own.notes for own in report.labels.values())
    changed = {
        batch.segments[label - 1].id: label
        for label, own in report.labels.items()
        if (not own.edits.is_idle if own.edits and not own.edits.is_lost else own.filled_voxels)
    }
    tags = report.record.tags(changed.values())
    for name, mask in _masks_in(filled, changed).items():
        old, label = work.segments[name], changed[name]
        own = report.labels[label]
        if own.edits and not own.edits.is_lost:
            outcome.slices += own.edits.redone
        else:
            outcome.slices += len(mask.without(old.mask).slices(own.axis))
        new = _masked(work, old, mask, report.record, label, outcome)
        outcome.changes[name] = new or Change(mask, tags[label])


def interpolate(work: Work, progress: Progress, redo_erased: bool = False) -> Outcome:
    """The library redoes only the gaps that are new, or that lie beside an edit."""
    outcome, masks = Outcome(), dict(work.masks)
    batches = _batches(work, outcome)
    layers = slicefill.Layers(
        work.image,
        axis=work.axis,
        device=work.device,
        intensity_range=work.masking.intensity_range,
        conditions=work.masking.settings,
        redo_erased=redo_erased,
    )
    for done, batch in enumerate(batches):

        def overall(share: float, done: int = done) -> bool:
            return progress((done + share) / len(batches))

        layer = slicefill.Layer(
            batch.labels(work, masks),
            options=_options(work, batch.segments) | {"extend": batch.segments[0].tags.is_extended},
            first_obstacle=len(batch.segments) + 1,
        )
        filled = layers.add(layer, overall)
        avoided = {segment.id for later in batches[done + 1 :] for segment in later.obstacles}
        masks |= _masks_in(
            filled, {s.id: n for n, s in enumerate(batch.segments, 1) if s.id in avoided}
        )
    in_batches = {segment.id for batch in batches for segment in batch.segments}
    for other in work.segments.values():
        is_shared = any(other not in batch.obstacles for batch in batches)
        if is_shared and other.id not in in_batches and other.mask.values.size:
            layers.add(slicefill.Layer(other.mask.values, other.mask.corner, is_fixed=True))
    for batch, (filled, report) in zip(batches, layers.finish()):
        assert report
        _collect(work, batch, filled, report, outcome)
    return outcome
