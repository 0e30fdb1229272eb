"""The editor's Masking section: where it and the other segments let a segment change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .patch import Patch


@dataclass(frozen=True)
class Masking:
    """As segment IDs. No setting lets a fill erase another segment."""

    inside: tuple[str, ...] | None = None  # fill only within these
    outside: tuple[str, ...] = ()  # never fill within these
    may_overlap: tuple[str, ...] = ()
    intensity_range: tuple[float, float] | None = None
    settings: str = ""  # unaffected by segments that come and go, and empty for the defaults

    def shareable(self, overlapped: set[str]) -> set[str]:
        """The segments that a fill may enter, given those that its segment overlaps already."""
        return {*overlapped, *self.may_overlap} - {*self.outside}

    def protected(
        self, own: str, remaining: Patch, masks: Mapping[str, Patch], image: np.ndarray | None
    ) -> Patch:
        """The voxels that a segment would lose, but that no effect may erase."""
        if self.inside is None and not self.outside and self.intensity_range is None:
            return Patch(np.zeros((0, 0, 0), bool))
        erasable = lost = masks[own].without(remaining)
        for name in set(self.outside) - {own}:
            erasable = erasable.without(masks[name])
        if self.inside is not None:
            beyond = erasable
            for name in self.inside:
                beyond = beyond.without(masks[name])
            erasable = erasable.without(beyond)
        if self.intensity_range is not None and image is not None:
            (low, high), values = self.intensity_range, image[erasable.box]
            erasable = Patch(erasable.values & (values >= low) & (values <= high), erasable.corner)
        return lost.without(erasable)
