"""Masks that are stored only where they have voxels."""

from dataclasses import dataclass

import numpy as np

Box = tuple[slice, ...]


def bounds(values: np.ndarray) -> Box:
    """The smallest box around the voxels above 0."""

    def span(present: np.ndarray) -> slice:
        found = np.flatnonzero(present)
        return slice(int(found[0]), int(found[-1]) + 1) if found.size else slice(0, 0)

    first = span(values.max(axis=tuple(range(1, values.ndim)), initial=0))
    return (first, *(bounds(values[first].max(axis=0, initial=0)) if values.ndim > 1 else ()))


@dataclass(frozen=True, eq=False)
class Patch:
    """Part of a volume, indexed [k, j, i], that is 0 elsewhere."""

    values: np.ndarray
    corner: tuple[int, ...] = (0, 0, 0)

    @property
    def box(self) -> Box:
        return tuple(slice(c, c + n) for c, n in zip(self.corner, self.values.shape))

    def cropped(self) -> "Patch":
        box = bounds(self.values)
        corner = tuple(c + side.start for c, side in zip(self.corner, box))
        return Patch(self.values[box], corner)

    def mask_of(self, label: int) -> "Patch":
        tight = Patch(self.values == label, self.corner).cropped()
        return Patch(tight.values.copy(), tight.corner)

    def _shared_with(self, other: "Patch") -> np.ndarray:
        """A view of the voxels that lie in the other's box."""
        sides = zip(other.box, self.corner)
        return self.values[tuple(slice(max(s.start - c, 0), max(s.stop - c, 0)) for s, c in sides)]

    def overlaps(self, other: "Patch") -> bool:
        planes = zip(self._shared_with(other), other._shared_with(self))
        return any((own & theirs).any() for own, theirs in planes)

    def without(self, other: "Patch") -> "Patch":
        rest = Patch(self.values.copy(), self.corner)
        rest._shared_with(other)[other._shared_with(self)] = False
        return rest.cropped()

    def joined(self, other: "Patch") -> "Patch":
        corner = tuple(np.minimum(self.corner, other.corner).tolist())
        parts = [part.moved_back(corner) for part in (self, other)]
        values = np.zeros(np.max([[side.stop for side in part.box] for part in parts], 0), bool)
        for part in parts:
            values[part.box] |= part.values
        return Patch(values, corner).cropped()

    def moved_back(self, offset: tuple[int, ...]) -> "Patch":
        return Patch(self.values, tuple(np.subtract(self.corner, offset).tolist()))

    def slices(self, axis: int) -> set[int]:
        """Those that have voxels."""
        present = np.moveaxis(self.values, axis, 0).any(axis=(1, 2))
        return set((np.flatnonzero(present) + self.corner[axis]).tolist())

    def equals(self, other: "Patch") -> bool:
        return self.corner == other.corner and np.array_equal(self.values, other.values)

    def paint(self, volume: np.ndarray, label: int) -> None:
        np.copyto(volume[self.box], volume.dtype.type(label), where=self.values)
