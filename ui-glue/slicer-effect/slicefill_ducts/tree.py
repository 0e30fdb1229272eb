"""The slow part, which touches nothing of Slicer's: from a scan to segments and findings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from slicefill_effect.patch import Patch

import slicefill

from .pull import Inputs

_FACTOR = 2
_LIVER_COLOUR = (0.87, 0.51, 0.4)


@dataclass(frozen=True)
class Part:
    name: str
    colour: Sequence[float]
    mask: Patch


@dataclass(frozen=True)
class Finding:
    text: str
    at: tuple[float, ...] | None  # on its real slice, in the millimetres of `Inputs.to_local`


@dataclass(frozen=True, eq=False)
class Tree:
    shape: tuple[int, ...]  # of the denser grid
    to_local: np.ndarray
    parts: list[Part]
    liver: Part
    findings: list[Finding]
    summary: str


def _finding(found: dict, names: dict[int, str], axis: int, to_local: np.ndarray) -> Finding:
    place = [names[found["label"]]] if found.get("label") in names else []
    at = None
    if "at" in found:
        place.append(f"slice {found['slice']}")
        index = list(found["at"])
        index[axis] = found["slice"] * _FACTOR
        at = tuple((to_local @ [*index[::-1], 1])[:3].tolist())
    text = f"{', '.join(place)}: {found['what']}" if place else found["what"]
    return Finding(f"{text} ({found['size']})" if "size" in found else text, at)


def find_tree(inputs: Inputs, target: str, progress: Callable[[float], bool]) -> Tree:
    labels, summary = slicefill.ducts(
        inputs.scan,
        inputs.liver,
        factor=_FACTOR,
        target=target,
        spacing=inputs.spacing,
        progress=progress,
        return_summary=True,
    )
    axis, to_local = summary.axis, inputs.to_local.copy()
    to_local[:, 2 - axis] /= _FACTOR
    whole = Patch(labels, (0, 0, 0))
    present = [label for label in summary.labels if label["mm3"]]
    parts = [Part(own["name"], own["colour"], whole.mask_of(own["value"])) for own in present]
    liver = np.take(summary.liver, np.arange(labels.shape[axis]) // _FACTOR, axis)
    names = {label["value"]: label["name"] for label in summary.labels}
    amounts = ", ".join(f"{label['name']} {label['mm3'] / 1000:.3g} mL" for label in present)
    return Tree(
        labels.shape,
        to_local,
        parts,
        Part("Liver", _LIVER_COLOUR, Patch(liver, (0, 0, 0)).mask_of(1)),
        [_finding(found, names, axis, to_local) for found in summary.findings],
        "\n".join([*summary.notes, f"Found: {amounts or 'nothing'}.", summary.validation]),
    )
