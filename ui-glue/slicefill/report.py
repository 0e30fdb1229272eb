"""What a fill planned and did."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from typing import Any

from .advice import Wording, in_cc, remarks
from .record import Edits, Record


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
class Tip:
    """A part was extended from slice `drawn` as far as `to`, and was allowed as far as `reach`."""

    axis: int
    drawn: int
    to: int
    reach: int
    filled_voxels: int


@dataclass(frozen=True)
class NextSlice:
    """The slice that is most worth drawing, and the Dice that its label should gain by it."""

    label: int
    axis: int
    slice: int
    dice_gain: float


@dataclass(frozen=True)
class Finding:
    """Something in the drawing or the result that is worth a look (docs/report.md)."""

    code: str
    what: str
    remedy: str
    weight: float
    label: int | None = None
    axis: int | None = None
    first: int | None = None  # slices
    last: int | None = None
    at: tuple[int, ...] | None = None  # a voxel
    cc: float | None = None
    blocked_by: int | None = None

    def __str__(self) -> str:
        return Wording().finding(self).text


def _known(kind: type, entry: dict) -> dict:
    """Without the fields that a later release has added."""
    return {each.name: entry[each.name] for each in fields(kind) if each.name in entry}


@dataclass(frozen=True)
class LabelReport:
    drawn: dict[int, list[int]]  # slices, by axis
    gaps: list[Gap]
    filled_voxels: int
    notes: list[str]
    doubt: dict[int, dict[int, float]]  # the expected 1 - Dice, by axis and filled slice
    next_slice: NextSlice | None
    causes: list[dict]  # one for each note, as the report has them
    edits: Edits | None  # None unless it was refilled
    drawn_cc: float | None
    filled_cc: float | None
    tips: list[Tip]  # none without `extend`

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
            return entry and NextSlice(**_known(NextSlice, entry) | {"axis": axis_of(entry)})

        def finding(entry: dict) -> Finding:
            own = _known(Finding, entry)
            if "axis" in entry:
                own["axis"] = axis_of(entry)
            if "at" in entry:
                own["at"] = tuple(entry["at"][:: -1 if reverse_axes else 1])
            return Finding(**own)

        self.uncertainty = uncertainty
        self.json = text
        root = json.loads(text)
        self.method: str = root["method"]
        self.backend: str | None = root["backend"]
        self.filled_voxels: int = root["filled_voxels"]
        self.notes: list[str] = root["notes"]
        self.findings = [finding(entry) for entry in root.get("findings", [])]
        self.record = Record.from_library(root["record"])
        self.next_slice = next_slice(root)
        self.labels: dict[int, LabelReport] = {}
        for label in root["labels"]:
            axes = {axis_of(entry): entry for entry in label["axes"]}
            self.labels[label["label"]] = LabelReport(
                {axis: entry["drawn"] for axis, entry in axes.items()},
                [
                    Gap(**_known(Gap, gap), axis=axis)
                    for axis, entry in axes.items()
                    for gap in entry["gaps"]
                ],
                label["filled_voxels"],
                label["notes"],
                {
                    axis: {s["slice"]: s["doubt"] for s in entry["generated"] if "doubt" in s}
                    for axis, entry in axes.items()
                },
                next_slice(label),
                label["causes"],
                Edits.from_json(label["edits"], reverse_axes) if "edits" in label else None,
                label.get("drawn_cc"),
                label.get("filled_cc"),
                [
                    Tip(**_known(Tip, tip), axis=axis)
                    for axis, entry in axes.items()
                    for tip in entry.get("tips", [])
                ],
            )

    def __str__(self) -> str:
        lines = [remark.text for remark in remarks(self)]
        lines.append(f"{self.method} filled {self.filled_voxels} voxels")
        for value, label in self.labels.items():
            drawn = "; ".join(f"axis {axis}, slices {on}" for axis, on in label.drawn.items())
            volume = f" ({in_cc(label.filled_cc)})" if label.filled_cc else ""
            lines.append(f"label {value}: {label.filled_voxels} voxels{volume} from {drawn}")
            if label.edits and label.edits.corrected:
                lines.append(f"  taken as corrected: slices {label.edits.corrected}")
        return "\n".join(lines)
