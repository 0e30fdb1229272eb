"""What a report has to tell its user: findings first, each with its place and its remedy."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, ClassVar

import numpy as np

if TYPE_CHECKING:
    from .report import Finding, LabelReport, Report

MUCH_DOUBT = 0.1  # an expected Dice below 0.9
LOST = "it or its grid has changed too much to tell filled slices; they now count as drawn"

# Any other cause is a verdict that parts two things.
_REMEDY_OF_CAUSE = {"blocked": "over", "empty": "draw", "tilted-planes": "align", "no-gaps": ""}
_TOLD_ELSEWHERE = {"declined", "tilted"}
_EDIT_WEIGHT = 0.95  # what became of the user's own work comes before most findings


@dataclass(frozen=True)
class Remark:
    text: str
    weight: float = 0  # up to 1, for the gravest
    label: int | None = None
    axis: int | None = None
    slice: int | None = None
    at: Sequence[float] | None = None  # a voxel


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def in_cc(cc: float) -> str:
    return f"{cc:.0f} cc" if cc >= 100 else f"{cc:.3g} cc"


class Wording:
    """Python's terms. A host overrides those that it has others for."""

    # {name} and {label} are the structure's, and {other} and {other_label} the one's in its way.
    remedies: ClassVar[Mapping[str, str]] = {
        "join": "if it is one structure, give join={label}",
        "draw": "draw it there and fill again",
        "extend": "draw its tip, or give extend=True",
        "erase": "erase it, unless it is meant",
        "scan": "give the scan as image",
        "over": "allow painting over it with over={other_label}",
        "align": "align the view with the scan's slices, and draw again",
        "review": "look at it, and correct it if need be",
        "redo": "to have it filled, give redo_erased=True",
    }

    def name(self, label: int) -> str:
        return f"label {label}"

    def slices(self, axis: int, first: int, last: int) -> str:
        return f"slice {first}" if first == last else f"slices {first} to {last}"

    def volume(self, cc: float) -> str:
        return in_cc(cc)

    def remedy(self, code: str, label: int | None, other: int | None) -> str:
        names = [self.name(each) if each else "" for each in (label, other)]
        template = self.remedies.get(code, "")
        return template.format(name=names[0], label=label, other=names[1], other_label=other)

    def remark(
        self,
        what: str,
        label: int | None,
        span: tuple[int, int, int] | None = None,
        *,
        remedy: str = "",
        other: int | None = None,
        weight: float = 0,
        at: Sequence[float] | None = None,
    ) -> Remark:
        """`span` is an axis, and the first and last slice across it."""
        whose, where = self.name(label) if label else "", self.slices(*span) if span else ""
        place = ", ".join(filter(None, [whose, where]))
        what = f"{self.name(other)} is in the way" if other else what
        text = "; ".join(filter(None, [what, self.remedy(remedy, label, other)]))
        axis, middle = (span[0], (span[1] + span[2]) // 2) if span else (None, None)
        return Remark(f"{place}: {text}" if place else text, weight, label, axis, middle, at)

    def finding(self, found: Finding) -> Remark:
        span = None
        if found.axis is not None and found.first is not None:
            span = (found.axis, found.first, max(found.first, found.last or 0))
        return self.remark(
            f"{found.what} ({self.volume(found.cc)})" if found.cc else found.what,
            found.label,
            span,
            remedy=found.remedy,
            other=found.blocked_by,
            weight=found.weight,
            at=found.at,
        )


def _notes(value: int, label: LabelReport, found: set[tuple], words: Wording) -> Iterator[Remark]:
    """Those on what was not filled, unless a finding has said it."""
    axes = {(gap.low + 1, gap.high - 1): gap.axis for gap in label.gaps}
    for note, cause in zip(label.notes, label.causes):
        what, remedy = cause["what"], _REMEDY_OF_CAUSE.get(cause["code"], "join")
        if cause["code"] in _TOLD_ELSEWHERE:
            continue
        if gap := re.fullmatch(r"slices? (\d+)-?(\d*) (.*)", what):
            ends = int(gap[1]), int(gap[2] or gap[1])
            if (value, remedy, *ends) not in found:
                span, why = (axes[ends], *ends), gap[3] + note[len(what) :]
                yield words.remark(why, value, span, remedy=remedy, other=cause.get("blocked_by"))
        elif (value, remedy) not in found:
            yield words.remark(what, value, remedy=remedy)


def _runs(slices: Sequence[int]) -> Iterator[tuple[int, int]]:
    for _, members in groupby(enumerate(slices), lambda pair: pair[1] - pair[0]):
        run = [index for _, index in members]
        yield run[0], run[-1]


def _edits(value: int, label: LabelReport, words: Wording) -> Iterator[Remark]:
    if not (edits := label.edits):
        return
    if edits.axis is None:
        yield words.remark(LOST, value, weight=1)
        return
    for slices, what, remedy in (
        (edits.removed, "the earlier fill is removed, as no gap is filled there now", "draw"),
        (edits.erased, "you erased it, so it stays empty", "redo"),
    ):
        for ends in _runs(slices):
            yield words.remark(what, value, (edits.axis, *ends), remedy=remedy, weight=_EDIT_WEIGHT)


def remarks(report: Report, words: Wording | None = None) -> list[Remark]:
    """The gravest first."""
    words = words or Wording()
    found: set[tuple] = {(each.label, each.remedy) for each in report.findings}
    found |= {(each.label, each.remedy, each.first, each.last) for each in report.findings}
    result = [*map(words.finding, report.findings), *map(Remark, report.notes)]
    for value, label in report.labels.items():
        result += [*_edits(value, label, words), *_notes(value, label, found, words)]
    return sorted(result, key=lambda remark: -remark.weight)


def least_certain(
    mask: np.ndarray,
    axis: int,
    drawn: Sequence[int],
    doubts: Mapping[int, float | None],
    corner: Sequence[int] = (0, 0, 0),
) -> list[float] | None:
    """The centre of the generated slice that is most worth drawing. `mask` lies at `corner`.

    Of the doubtful slices, it has most voxels in doubt. For a method with no doubt, it is the one
    farthest from a drawn slice.
    """
    planes = dict(enumerate(np.moveaxis(mask, axis, 0), corner[axis]))
    candidates = sorted(doubts.keys() & planes.keys() - set(drawn))

    def worth(index: int) -> tuple[float, float]:
        doubt, area = doubts[index], np.count_nonzero(planes[index])
        if not area:
            return -math.inf, 0
        if doubt is None:
            return 0, np.abs(np.subtract(drawn, index)).min()
        return doubt > MUCH_DOUBT, doubt * area

    best = max(candidates, key=worth, default=None)
    if best is None or not planes[best].any():
        return None
    centre = np.argwhere(planes[best]).mean(axis=0) + np.delete(corner, axis)
    return np.insert(centre, axis, best).tolist()
