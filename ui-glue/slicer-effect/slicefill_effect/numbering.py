"""Slices as Slicer names them: by the Data Probe's index, and the slice controller's position."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Numbering:
    """The matrices start from array indices of the segmentation's grid, counted from `middle`."""

    middle: np.ndarray
    to_world: np.ndarray  # RAS millimetres
    to_volume: np.ndarray  # the source volume's IJK, which the Data Probe shows

    def _centre(self, axis: int, index: int) -> np.ndarray:
        return np.append(np.eye(3)[axis] * (index - self.middle[axis]), 1)

    def number(self, axis: int, index: int) -> int:
        along = np.abs(self.to_volume[:, axis]).argmax()
        return round(self.to_volume[along] @ self._centre(axis, index))

    def position(self, axis: int, index: int) -> tuple[str, float]:
        """Along the slice's normal, with the direction that the normal comes nearest to."""
        normal = np.cross(*np.delete(self.to_world[:, :3], axis, 1).T)
        nearest = np.abs(normal).argmax()
        normal *= np.sign(normal[nearest]) / np.linalg.norm(normal)
        return "RAS"[nearest], float(normal @ self.to_world @ self._centre(axis, index))

    def name(self, axis: int, first: int, last: int) -> str:
        """Such as "slices 8 to 10 (S 20.0 to 25.0 mm)"."""
        (side, start), (_, end) = self.position(axis, first), self.position(axis, last)
        if first == last:
            return f"slice {self.number(axis, first)} ({side} {start:.1f} mm)"
        numbers = f"{self.number(axis, first)} to {self.number(axis, last)}"
        return f"slices {numbers} ({side} {start:.1f} to {end:.1f} mm)"
