"""Where masking and the other segments let a segment change."""

import numpy as np

from .patch import Patch
from .record import Span, array_axis
from .work import Segment, Work

_MOST_CONTACTS = 32  # for one gap


def protected(work: Work, segment: Segment, remaining: Patch) -> Patch:
    """The voxels that the segment would lose, but that masking lets no effect erase."""
    masking = work.masking
    if masking.inside is None and not masking.outside and masking.intensity_range is None:
        return Patch(np.zeros((0, 0, 0), bool))
    erasable = lost = segment.mask.without(remaining)
    for name in set(masking.outside) - {segment.id}:
        erasable = erasable.without(work.segments[name].mask)
    if masking.inside is not None:
        beyond = erasable
        for name in masking.inside:
            beyond = beyond.without(work.segments[name].mask)
        erasable = erasable.without(beyond)
    if masking.intensity_range is not None and work.image is not None:
        (low, high), values = masking.intensity_range, work.image[erasable.box]
        erasable = Patch(erasable.values & (values >= low) & (values <= high), erasable.corner)
    return lost.without(erasable)


def _may_enter(work: Work, segment: Segment, other: Segment) -> bool:
    overlapped = {other.id} if other.mask.overlaps(segment.mask) else set()
    return other is not segment and other.id in work.masking.shareable(overlapped)


def note_contacts(filled: np.ndarray, label: int, mask: Patch, axes: list[dict]) -> None:
    """Gives each newly filled gap a sample of the occupied voxels that its fill stopped at."""
    around = [slice(max(side.start - 1, 0), side.stop + 1) for side in mask.box]
    for axis, gap in ((array_axis(entry), gap) for entry in axes for gap in entry["gaps"]):
        if not gap["filled_voxels"] or "contacts" in gap:
            continue
        gap["contacts"] = []
        box = (*around[:axis], slice(gap["low"], gap["high"] + 1), *around[axis + 1 :])
        own = filled[box] == label
        taken = (filled[box] != 0) ^ own
        np.moveaxis(taken, axis, 0)[[0, -1]] = False
        if not taken.any():
            continue
        beside = np.zeros_like(own)
        for direction in range(3):
            to, source = np.moveaxis(beside, direction, 0), np.moveaxis(own, direction, 0)
            to[1:] |= source[:-1]
            to[:-1] |= source[1:]
        found = np.flatnonzero(beside & taken)
        sample = np.unravel_index(found[:: found.size // _MOST_CONTACTS + 1], own.shape)
        gap["contacts"] = (np.transpose(sample) + [side.start for side in box]).tolist()


def gaps_with_new_room(work: Work, segment: Segment) -> set[Span]:
    """Those with a contact that the segment may now take."""
    contacts = [
        (gap["low"], gap["high"], *voxel)
        for axis in segment.axes
        for gap in axis["gaps"]
        for voxel in gap.get("contacts", [])
    ]
    if not contacts:
        return set()
    spans, voxels = np.hsplit(np.array(contacts), [2])
    free = np.full(len(voxels), work.masking.inside is None)
    for name in work.masking.inside or ():
        free |= work.segments[name].mask.at(voxels)
    for other in work.segments.values():
        held = free & other.mask.at(voxels)
        if held.any() and not _may_enter(work, segment, other):
            free &= ~held
    return {(low, high) for low, high in spans[free].tolist()}
