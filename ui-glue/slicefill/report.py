"""What a fill planned and did."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Gap:
    """The slices strictly between two drawn ones. `verdict` is "fill", or why it was not."""

    axis: int
    low: int
    high: int
    verdict: str
    filled_voxels: int
    blocked_by: int | None = None


@dataclass(frozen=True)
class NextSlice:
    """The slice that is most worth drawing, and the Dice that its label should gain by it."""

    label: int
    axis: int
    slice: int
    dice_gain: float


@dataclass(frozen=True)
class LabelReport:
    drawn: dict[int, list[int]]  # slices, by axis
    gaps: list[Gap]
    filled_voxels: int
    notes: list[str]
    doubt: dict[int, dict[int, float]]  # the expected 1 - Dice, by axis and filled slice
    next_slice: NextSlice | None

    @property
    def axis(self) -> int:
        """The axis that it is drawn across; the first, if there are several."""
        return next(iter(self.drawn))


class Report:
    """Axes are numbered as the labels number them, except in `json`, which counts from x."""

    def __init__(self, text: str, reverse_axes: bool, uncertainty: Any = None) -> None:
        def axis_of(entry: dict) -> int:
            return 2 - entry["axis"] if reverse_axes else entry["axis"]

        def next_slice(parent: dict) -> NextSlice | None:
            entry = parent.get("next_slice")
            return entry and NextSlice(**entry | {"axis": axis_of(entry)})

        self.uncertainty = uncertainty
        self.json = text
        root = json.loads(text)
        self.method: str = root["method"]
        self.backend: str | None = root["backend"]
        self.filled_voxels: int = root["filled_voxels"]
        self.notes: list[str] = root["notes"]
        self.next_slice = next_slice(root)
        self.labels: dict[int, LabelReport] = {}
        for label in root["labels"]:
            axes = {axis_of(entry): entry for entry in label["axes"]}
            self.labels[label["label"]] = LabelReport(
                {axis: entry["drawn"] for axis, entry in axes.items()},
                [Gap(axis, **gap) for axis, entry in axes.items() for gap in entry["gaps"]],
                label["filled_voxels"],
                label["notes"],
                {
                    axis: {s["slice"]: s["doubt"] for s in entry["generated"] if "doubt" in s}
                    for axis, entry in axes.items()
                },
                next_slice(label),
            )

    def __str__(self) -> str:
        lines = [f"{self.method} filled {self.filled_voxels} voxels", *self.notes]
        for value, label in self.labels.items():
            drawn = "; ".join(f"axis {axis}, slices {on}" for axis, on in label.drawn.items())
            lines.append(f"label {value}: {label.filled_voxels} voxels from {drawn}")
            lines += [f"  {note}" for note in label.notes]
        return "\n".join(lines)
